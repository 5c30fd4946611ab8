"""`flowsyntax train`."""

import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from ..errors import InputError
from ..recipes.options import Options, ParserOptions
from .shared import (
    Corpora,
    Device,
    Dimensions,
    Encoding,
    Format,
    Kind,
    Output,
    Seed,
    Split,
    check_paths,
    option,
)

Text = Annotated[list[str] | None, option("More unlabelled text; may be repeated.", metavar="RAW")]
Vectors = Annotated[
    str | None, option("Word vectors to use instead of training them.", metavar="FILE")
]
TrustPickle = Annotated[
    bool, option("Let --vectors be a pickle, which can run code.", "--trust-pickle")
]
States = Annotated[int | None, option("The number of classes. [default: 45]", metavar="N")]
Emission = Annotated[
    str | None, option("flow, gaussian or discrete. [default: flow]", metavar="NAME")
]
Layers = Annotated[int | None, option("The flow's coupling layers. [default: 4]", metavar="N")]
Variance = Annotated[str | None, option("shared or per-tag. [default: shared]", metavar="NAME")]
LearnVariance = Annotated[bool, option("Let SVI change the variance.", "--learn-variance")]
Epochs = Annotated[int | None, option("Passes of SVI over the corpus.", metavar="N")]
BatchSize = Annotated[int | None, option("Sentences in a step of SVI.", metavar="N")]
LearningRate = Annotated[float | None, option("The rate at which SVI begins.", metavar="X")]
Restarts = Annotated[
    int | None, option("Starts of the tagger; the likeliest is kept.", metavar="N")
]
Preset = Annotated[str, option("default, or paper for the recipe of He et al.", metavar="NAME")]
Init = Annotated[str | None, option("Go on training this model.", metavar="MODEL")]
Labelled = Annotated[
    str | None, option("Tagged sentences, whose tag names are learned.", metavar="FILE")
]
Jobs = Annotated[int, option("Processes for the restarts. [default: 1]", metavar="N")]
Scheduler = Annotated[
    str | None, option("Run the restarts on this Dask cluster.", metavar="ADDRESS")
]
Resume = Annotated[bool, option("Keep the vectors and restarts of a broken run.", "--resume")]
Quiet = Annotated[bool, option("Show no progress.", "--quiet")]
TaggerFile = Annotated[
    str | None, option("Start from this tagger instead of training one.", metavar="MODEL")
]
Heads = Annotated[
    str | None,
    option("content (as in UD) or function words head phrases. [default: content]", metavar="NAME"),
]
Start = Annotated[
    str | None, option("The first grammar: roles or paper. [default: roles]", metavar="NAME")
]
Extended = Annotated[bool, option("Let attachment depend on valence.", "--extended")]
MaxLength = Annotated[
    int | None, option("Train on sentences of up to this many words.", metavar="N")
]
GoldTags = Annotated[
    str | None, option("Train on the corpus's own upos or xpos tags.", metavar="COLUMN")
]


def _train(
    trainer: str,
    own: dict[str, Any],
    corpus: Corpora,
    output: Output,
    text: Text = None,
    vectors: Vectors = None,
    trust_pickle: TrustPickle = False,
    kind: Kind = None,
    dimensions: Dimensions = None,
    states: States = None,
    emission: Emission = None,
    layers: Layers = None,
    variance: Variance = None,
    learn_variance: LearnVariance = False,
    epochs: Epochs = None,
    batch_size: BatchSize = None,
    learning_rate: LearningRate = None,
    restarts: Restarts = None,
    seed: Seed = 0,
    preset: Preset = "default",
    init: Init = None,
    labelled: Labelled = None,
    device: Device = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    resume: Resume = False,
    split: Split = False,
    format: Format = None,
    encoding: Encoding = "utf-8",
    quiet: Quiet = False,
) -> None:
    options = {name: value for name, value in locals().items() if name in Options.__annotations__}
    checkpoints = Path(f"{output}.resume")
    options |= {"checkpoints": checkpoints, "progress": not quiet}
    options["learn_variance"] = learn_variance or None
    (ParserOptions if own else Options)(**options, **own)
    if output == "-":
        raise InputError("a model cannot go to standard output; give -o a file name")
    check_paths([*corpus, *(text or []), vectors, labelled, own.get("tagger")], output)
    check_paths([init])
    if Path(output).exists() and not Path(output).is_file():  # such as /dev/null
        options |= {"checkpoints": None, "resume": False}

    import pyro_flowsyntax as fs

    from ..recipes.run import discard_checkpoints

    sentences = fs.read_corpus(corpus, format=format, encoding=encoding)
    for name in "text", "labelled":
        if options[name]:
            options[name] = fs.read_corpus(options[name], encoding=encoding)
    try:
        getattr(fs, trainer)(sentences, **options, **own).save(output)
    except KeyboardInterrupt:
        print("stopped; the same command with --resume keeps what was finished", file=sys.stderr)
        raise
    discard_checkpoints(checkpoints)
    if not quiet:
        print(f"wrote {output} ({Path(output).stat().st_size / 1e6:.1f} MB)", file=sys.stderr)


def _with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Shows typer the options of `_train` in the place of the command's `**shared`."""
    shared = list(inspect.signature(_train).parameters.values())[2:]
    own = list(inspect.signature(command).parameters.values())[:-1]
    ordered = [*shared[:2], *own, *shared[2:]]
    command.__signature__ = inspect.Signature(ordered)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in ordered}
    return command


@_with_shared_options
def tagger(**shared: Any) -> None:
    """Induce part-of-speech classes. The corpus's own tags are never read."""
    _train("train_tagger", {}, **shared)


@_with_shared_options
def parser(
    tagger: TaggerFile = None,
    heads: Heads = None,
    start: Start = None,
    extended: Extended = False,
    max_length: MaxLength = None,
    gold_tags: GoldTags = None,
    **shared: Any,
) -> None:
    """Induce a dependency grammar. The corpus's own trees are never read."""
    own = {name: value for name, value in locals().items() if name != "shared"}
    own["extended"] = extended or None
    _train("train_parser", own, **shared)
