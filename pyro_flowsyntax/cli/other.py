"""`flowsyntax demo`, `vectors`, `report` and `data get`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from subprocess import DEVNULL, Popen
from typing import Annotated

from ..errors import InputError
from ..parallel.sharing import thread_count
from ..recipes.options import TaggerOptions
from .own_models import OwnModels, build_models, load_with
from .reading import Reader, reads_corpora
from .shared import (
    Corpora,
    Device,
    Dimensions,
    Kind,
    Model,
    Output,
    Pretrained,
    Scheduler,
    Seed,
    Split,
    Threads,
    TrustPickle,
    argument,
    check_paths,
    computing,
    files_of,
    option,
)

DatasetName = Annotated[
    str,
    argument("NAME", "wsj-sample, ud-english-ewt, ud-suite, ud-other, ud-more or ud-hindi-pud."),
]
Folder = Annotated[
    str | None, option("Where to keep it. [default: the user's cache]", metavar="FOLDER")
]


def demo(seed: Seed = 0, threads: Threads = None) -> None:
    """Learn classes and trees from a little news text, with no download."""
    TaggerOptions(seed=seed)  # This checks the value.
    with _compiling_in_background(threads):
        from .demo import run_demo

        with computing(threads):
            run_demo(seed)


@contextmanager
def _compiling_in_background(threads: int | None) -> Iterator[None]:
    """Let a second process fill numba's cache while the block runs, if there is a core for it.

    In a new installation, compiling is half of the demo's work.
    """
    if (threads or thread_count()) == 1:
        yield
        return
    compiler = Popen([sys.executable, "-m", "pyro_flowsyntax.structs.precompile"], stderr=DEVNULL)
    try:
        yield
    finally:
        compiler.kill()
        compiler.wait()


@reads_corpora
def vectors(
    corpus: Corpora,
    output: Output,
    kind: Kind = None,
    dimensions: Dimensions = None,
    pretrained: Pretrained = None,
    trust_pickle: TrustPickle = False,
    seed: Seed = 0,
    scheduler: Scheduler = None,
    device: Device = None,
    *,
    reader: Reader,
) -> None:
    """Train word vectors and write them in word2vec format (binary, if FILE ends in .bin)."""
    # The trainers have the same options, and check their values.
    TaggerOptions(kind=kind, dimensions=dimensions, seed=seed)  # type: ignore[arg-type]
    if output == "-":
        raise InputError("give -o a file name")
    check_paths([*corpus, *files_of(pretrained)], output)
    from ..corpus.stored import StoredCorpus
    from ..vectors.files import write_vectors
    from ..vectors.training import train_vectors

    if device:  # Only then is torch worth its import.
        from ..models.devices import check_device

        device = str(check_device(device))
    sentences = StoredCorpus.of(reader.read(corpus))
    reader.say(f"training vectors on {len(sentences.ids):,} words")
    table = train_vectors(
        sentences,
        kind=kind or "combined",
        dimensions=dimensions or 100,
        seed=seed,
        pretrained=pretrained,
        trust_pickle=trust_pickle,
        scheduler=scheduler,
        device=device,
    )
    write_vectors(table, output)
    reader.say(f"wrote {len(table):,} vectors to {output}")


@reads_corpora
def report(
    model: Model,
    corpus: Corpora,
    output: Output,
    split: Split = False,
    device: Device = None,
    own_models: OwnModels = None,
    *,
    reader: Reader,
) -> None:
    """Write one self-contained HTML page on what a model has learned."""
    if output == "-":
        raise InputError("give -o a file name")
    check_paths([model, *corpus], output)
    from ..viz.report import write_report

    analyser = load_with(model, build_models(own_models), device)
    sentences = list(reader.read(corpus, analyser.cutting))
    write_report(
        analyser,
        sentences,
        output,
        split,
        reader.language,
        model_name=_name_for_readers(model),
        corpus_names=[_name_for_readers(source) for source in corpus],
    )
    reader.say(f"wrote {output}")


def _name_for_readers(source: str) -> str:
    """Return a file's name without its folders, which a page that is passed on should not show."""
    return "standard input" if source == "-" else (Path(source).name or source)


def get(name: DatasetName, folder: Folder = None) -> None:
    """Download a treebank, show its licence and print its paths."""
    from ..corpus.datasets import DATASETS, fetch

    if dataset := DATASETS.get(name):
        print(f"{dataset.description}\nLicence: {dataset.licence}", file=sys.stderr)
    print(*fetch(name, folder), sep="\n")
