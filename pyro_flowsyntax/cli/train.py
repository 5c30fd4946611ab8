"""`flowsyntax train`. Each command is a dataclass, whose fields typer reads as its options."""

import sys
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, ClassVar

from ..errors import InputError
from ..plugins import PRESETS
from ..recipes.options import checked_options
from .reading import Columns, Encoding, Field, Format, Language, Quiet, Reader
from .shared import (
    Corpora,
    Device,
    Dimensions,
    Kind,
    Output,
    Pretrained,
    Scheduler,
    Seed,
    Split,
    Threads,
    TrustPickle,
    check_model_output,
    check_paths,
    files_of,
    option,
)

Text = Annotated[list[str] | None, option("More unlabelled text; may be repeated.", metavar="RAW")]
TextFormat = Annotated[
    str | None, option("The format of --text. By default it is detected.", metavar="NAME")
]
Vectors = Annotated[
    str | None, option("Word vectors to use instead of training them.", metavar="FILE")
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
Preset = Annotated[
    str, option(f"default, paper (He et al.), or a rival: {', '.join(PRESETS)}.", metavar="NAME")
]
Init = Annotated[str | None, option("Go on training this model.", metavar="MODEL")]
Labelled = Annotated[
    str | None, option("Sentences with tags, heads or relations to learn.", metavar="FILE")
]
Conditional = Annotated[
    float | None, option("With labels, the weight of p(z | x). [default: 1]", metavar="W")
]
Validate = Annotated[
    str | None, option("Held-out sentences, scored after each epoch.", metavar="FILE")
]
Jobs = Annotated[int, option("Processes for the restarts. [default: 1]", metavar="N")]
Resume = Annotated[bool, option("Keep the vectors and restarts of a broken run.", "--resume")]
TaggerFile = Annotated[
    str | None, option("Start from this tagger instead of training one.", metavar="MODEL")
]
Heads = Annotated[
    str | None,
    option("content (as in UD) or function words head phrases. [default: content]", metavar="NAME"),
]
Start = Annotated[
    str | None,
    option(
        "The first grammar: transfer, which other languages' treebanks taught, or roles or "
        "paper, which saw none. [default: transfer]",
        metavar="NAME",
    ),
]
WordOrder = Annotated[
    list[str] | None,
    option(
        "Any of verb-object or object-verb, prepositions or postpositions, adjective-noun or "
        "noun-adjective, genitive-noun or noun-genitive. [default: estimated]",
        metavar="FACT[,FACT]...",
    ),
]
Extended = Annotated[bool, option("Let attachment depend on valence.", "--extended")]
MaxLength = Annotated[
    int | None, option("Train on sentences of up to this many words.", metavar="N")
]
GoldTags = Annotated[
    str | None, option("Train on the corpus's own upos or xpos tags.", metavar="COLUMN")
]


@dataclass(kw_only=True)
class _Train:
    corpus: Corpora
    output: Output
    text: Text = None
    text_format: TextFormat = None
    vectors: Vectors = None
    pretrained: Pretrained = None
    trust_pickle: TrustPickle = False
    kind: Kind = None
    dimensions: Dimensions = None
    states: States = None
    emission: Emission = None
    layers: Layers = None
    variance: Variance = None
    learn_variance: LearnVariance = False
    epochs: Epochs = None
    batch_size: BatchSize = None
    learning_rate: LearningRate = None
    restarts: Restarts = None
    seed: Seed = 0
    preset: Preset = "default"
    init: Init = None
    labelled: Labelled = None
    conditional: Conditional = None
    validate: Validate = None
    device: Device = None
    threads: Threads = None
    jobs: Jobs = 1
    scheduler: Scheduler = None
    resume: Resume = False
    split: Split = False
    format: Format = None
    columns: Columns = None
    field: Field = None
    language: Language = None
    encoding: Encoding = "utf-8"
    quiet: Quiet = False

    trainer: ClassVar[str]

    def __post_init__(self) -> None:
        reader = Reader(**{option.name: getattr(self, option.name) for option in fields(Reader)})
        own, output = {"corpus", "output", "text_format", *vars(reader)}, Path(self.output)
        checkpoints = Path(f"{self.output}.resume")
        options = {k: v for k, v in vars(self).items() if k not in own and v is not False}
        options = checked_options(
            options | {"checkpoints": checkpoints, "progress": not self.quiet}
        )
        check_model_output(self.output)
        if self.text_format and not self.text:
            raise InputError("--text-format is for --text; the corpus's is --format")
        others = map(options.get, ["vectors", "labelled", "validate", "tagger"])
        check_paths(files_of(self.pretrained), self.output)
        check_paths([*self.corpus, *(self.text or []), *others], self.output)
        check_paths([self.init])
        if output.exists() and not output.is_file():  # such as /dev/null
            options |= {"checkpoints": None, "resume": False}

        from ..recipes import trainers
        from ..recipes.setup import discard_checkpoints

        corpora = self._read(reader, options)
        sentences = corpora.pop("corpus")
        options |= corpora
        try:
            getattr(trainers, self.trainer)(sentences, **options).save(output)
        except KeyboardInterrupt:
            print(
                "stopped; the same command with --resume keeps what was finished", file=sys.stderr
            )
            raise
        discard_checkpoints(checkpoints)
        if not self.quiet:
            print(f"wrote {self.output} ({output.stat().st_size / 1e6:.1f} MB)", file=sys.stderr)

    def _read(self, reader: Reader, options: dict) -> dict:
        """The corpus, and the sentences of each option that names some."""
        from ..analysers.storage import load

        model = options.get("init") or options.get("tagger")
        cutting = load(model).cutting if model else None
        others = [name for name in ("text", "labelled", "validate") if name in options]
        corpora = {"corpus": reader.read(self.corpus, cutting, mixed=bool(others))}
        for name in others:
            own = replace(reader, format=self.text_format if name == "text" else None)
            overrule = "--text-format, " * (name == "text") + "--columns or --field"
            corpora[name] = own.read(options[name], cutting, overrule, mixed=True)
        # The trainer streams the other two to disk.
        return corpora | {n: list(corpora[n]) for n in ("labelled", "validate") if n in corpora}


@dataclass(kw_only=True)
class Tagger(_Train):
    """Induce part-of-speech classes. The corpus's own tags are never read."""

    trainer: ClassVar = "train_tagger"


@dataclass(kw_only=True)
class Parser(_Train):
    """Induce a dependency grammar. The corpus's own trees are never read."""

    tagger: TaggerFile = None
    heads: Heads = None
    start: Start = None
    word_order: WordOrder = None
    extended: Extended = False
    max_length: MaxLength = None
    gold_tags: GoldTags = None

    trainer: ClassVar = "train_parser"
