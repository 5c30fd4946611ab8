"""Options that several commands take, and checks to run before any long work."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from ..files import check_output


def option(help: str, *names: str, metavar: str | None = None) -> object:
    return typer.Option(*names, help=help, metavar=metavar, show_default=False)


def argument(metavar: str, help: str) -> object:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


_PLACES = "files, folders, .gz files, or - for standard input"
Corpora = Annotated[list[str], argument("CORPUS", f"Sentences: {_PLACES}.")]
Model = Annotated[str, argument("MODEL", "A file written by `train`.")]
Output = Annotated[str, option("The file to write.", "--output", "-o", metavar="FILE")]
Format = Annotated[
    str | None,
    option(
        "conllu, conllx, columns, mrg, text (tokenised) or prose. By default it is detected.",
        metavar="NAME",
    ),
]
Encoding = Annotated[str, option("The encoding of the corpora. [default: utf-8]", metavar="NAME")]
Device = Annotated[str | None, option("cpu, cuda or cuda:N. [default: cpu]", metavar="NAME")]
Seed = Annotated[int, option("The same seed gives the same result. [default: 0]", metavar="N")]
Kind = Annotated[
    str | None, option("combined, fasttext or skipgram. [default: combined]", metavar="NAME")
]
Dimensions = Annotated[
    int | None, option("The size of trained vectors. [default: 100]", metavar="N")
]
Pretrained = Annotated[
    str | None,
    option("A Hugging Face encoder, or a file of vectors, to join to ours.", metavar="NAME|PATH"),
]
TrustPickle = Annotated[
    bool, option("Let a file of vectors be a pickle, which can run code.", "--trust-pickle")
]
Split = Annotated[
    bool, option("Work through over-long sentences in pieces, instead of stopping.", "--split")
]
AsJson = Annotated[bool, option("Print the figures as JSON.", "--json")]


def files_of(name: str | None) -> list[str]:
    """Those behind --pretrained: a file, a folder's, or none for an encoder's name."""
    return [str(p) for p in (Path(name), *Path(name).glob("*")) if p.is_file()] if name else []


def check_paths(inputs: Iterable[str | None], output: str | None = None) -> None:
    """Refuses a missing input, and an output that is unwritable or is one of the `inputs`."""
    named = [name for name in inputs if name is not None]
    if named.count("-") > 1:
        raise InputError("standard input (-) can be read only once")
    if output not in (None, "-"):
        check_output(str(output))
    for path in (Path(name) for name in named if name != "-"):
        if not path.exists():
            raise InputError(f"cannot read {path}: there is no such file")
        if output and Path(output).is_file() and path.samefile(output):
            raise InputError(f"-o {output} would overwrite an input; choose another name")
