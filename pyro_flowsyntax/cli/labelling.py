"""`flowsyntax suggest` and `name`."""

import sys
from pathlib import Path
from typing import Annotated

from ..errors import InputError
from . import apply
from .own_models import OwnModels
from .reading import Encoding, Reader, reads_corpora
from .shared import Device, Model, Output, Split, argument, check_model_output, check_paths, option

Count = Annotated[int, option("How many sentences. [default: 20]", "-n", metavar="N")]
Names = Annotated[str, argument("NAMES", "A table: a class, its name, and any notes.")]


@reads_corpora
def suggest(
    model: Model,
    inputs: apply.Inputs,
    count: Count = 20,
    output: apply.Output = None,
    split: Split = False,
    device: Device = None,
    own_models: OwnModels = None,
    *,
    reader: Reader,
) -> None:
    """Write, already analysed, the sentences most worth correcting next."""
    analyser = apply.open_model(model, inputs, output, device, own_models)
    if output and Path(output).is_file():
        raise InputError(f"{output} exists, and may hold your corrections; choose another name")
    chosen = analyser.suggest(reader.read(inputs, analyser.cutting), count, split=split)
    apply.warn_if_uncalibrated(analyser.uncalibrated)
    apply.write([chosen], inputs, output)
    reader.say(f"suggested {len(chosen)} sentences of {sum(map(len, chosen)):,} words")


def name(
    model: Model,
    names: Names,
    output: Output,
    encoding: Encoding = "utf-8",
    own_models: OwnModels = None,
) -> None:
    """Give a model's classes names; several may share one."""
    check_model_output(output)
    check_paths([names], output)
    from ..corpus.class_names import read_names

    analyser = apply.open_model(model, [], None, None, own_models)
    named = analyser.with_names(read_names(names, encoding, set(analyser.tag_names)))
    named.save(output)
    message = f"wrote {output}"
    unnamed = [name for name in dict.fromkeys(named.tag_names) if name.isdecimal()]
    if unnamed:
        message += f"; still without a name: {' '.join(unnamed)}"
    print(message, file=sys.stderr)
