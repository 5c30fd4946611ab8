"""`flowsyntax tag`, `parse` and `score`, which stream their input."""

import gc
import json
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Annotated, Any

from ..errors import InputError
from .own_models import OwnModels, build_models, load_with
from .reading import Reader, reads_corpora
from .shared import (
    AsJson,
    Device,
    Model,
    Scheduler,
    Split,
    argument,
    check_paths,
    lands_among,
    option,
)

if TYPE_CHECKING:
    from ..analysers.parser import Parser
    from ..analysers.tagger import Tagger
    from ..corpus import Sentence

_CHUNK_WORDS = 100_000

Inputs = Annotated[
    list[str], argument("INPUT", "Files (compressed or not), folders, or - for standard input.")
]
Output = Annotated[
    str | None, option("Write here, not to standard output.", "--output", "-o", metavar="FILE")
]
Confidence = Annotated[
    bool, option("Write the probability that each answer is right to MISC.", "--confidence")
]
KeepLabels = Annotated[
    bool, option("Hold fixed the labels that the input has, and fill in the rest.", "--keep-labels")
]
Viterbi = Annotated[
    bool, option("The most probable tree, not the one of minimum risk.", "--viterbi")
]
Best = Annotated[
    int | None, option("Write each sentence's K most probable analyses, in order.", metavar="K")
]


def _chunks(sentences: Iterable["Sentence"], best: int | None) -> Iterator[list["Sentence"]]:
    """Yield the sentences in lists whose analyses have about `_CHUNK_WORDS` words."""
    chunk, words = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        words += (best or 1) * len(sentence)
        if words >= _CHUNK_WORDS:
            yield chunk
            chunk, words = [], 0
    yield chunk


def write(chunks: Iterable[Iterable["Sentence"]], inputs: list[str], output: str | None) -> None:
    """Write CoNLL-U. In an input folder it is marked, so that it is never read as input."""
    from ..corpus.formats.tables import OUTPUT_MARK
    from ..corpus.writing import conllu_blocks, write_blocks

    mark = f"{OUTPUT_MARK}\n" if lands_among(inputs, output) else ""
    blocks = enumerate(conllu_blocks(chain.from_iterable(chunks)))
    write_blocks((mark + block if number == 0 else block for number, block in blocks), output)


def _analyse_and_write(
    analyse: Callable[[list["Sentence"]], Iterable["Sentence"]],
    chunks: Iterable[list["Sentence"]],
    scheduler: str | None,
    inputs: list[str],
    output: str | None,
) -> None:
    from ..parallel.sharing import on_machines, using

    with using(scheduler=scheduler):
        analysed = on_machines(analyse, chunks, local=map, uses_pyro=True)
    write(analysed, inputs, output)


def _k_best(top_k: Callable, k: int, chunk: list["Sentence"]) -> list["Sentence"]:
    return list(chain.from_iterable(top_k(chunk, k)))


def _check_options(best: int | None, options: dict[str, bool]) -> None:
    for name, is_given in options.items():
        if is_given and best is not None:
            raise InputError(f"`best` cannot be combined with `{name}`")


def warn_if_uncalibrated(answers: list[str]) -> None:
    """Warn that the confidence of these answers, "tags" or "heads", is not calibrated."""
    if answers:
        warnings.warn(
            f"the confidence of the {' and '.join(answers)} is uncalibrated, and far too high; "
            "training with two or more `labelled` sentences calibrates it",
            stacklevel=2,
        )


def open_model(
    model: str, inputs: list[str], output: str | None, device: str | None, own: list[str] | None
) -> "Tagger | Parser":
    check_paths([model, *inputs], output)
    with _without_garbage_collection():
        return load_with(model, build_models(own), device)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Spare the collector the objects that importing torch makes, since they are all in use."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # That moves them, unsearched, to the generation that is seldom searched.
        gc.enable()


@reads_corpora
def tag(
    model: Model,
    inputs: Inputs,
    output: Output = None,
    confidence: Confidence = False,
    best: Best = None,
    split: Split = False,
    device: Device = None,
    keep_labels: KeepLabels = False,
    scheduler: Scheduler = None,
    own_models: OwnModels = None,
    *,
    reader: Reader,
) -> None:
    """Tag text and write CoNLL-U, with UD's tags in UPOS and classes in XPOS. Parsers tag too."""
    analyser = open_model(model, inputs, output, device, own_models)
    if getattr(analyser, "column", None):
        raise InputError(f"{model} is a parser on a file's own tags, so it cannot tag")
    options: dict[str, Any] = {"confidence": confidence, "keep_labels": keep_labels, "split": split}
    _check_options(best, options)
    if confidence and "tags" in analyser.uncalibrated:
        warn_if_uncalibrated(["tags"])
    analyse: Callable = partial(analyser.tag, **options)
    if best is not None:
        analyse = partial(_k_best, getattr(analyser, "top_k_tags", analyser.top_k), best)
    chunks = _chunks(reader.read(inputs, analyser.cutting), best)
    _analyse_and_write(analyse, chunks, scheduler, inputs, output)


@reads_corpora
def parse(
    model: Model,
    inputs: Inputs,
    output: Output = None,
    viterbi: Viterbi = False,
    best: Best = None,
    split: Split = False,
    device: Device = None,
    confidence: Confidence = False,
    keep_labels: KeepLabels = False,
    scheduler: Scheduler = None,
    own_models: OwnModels = None,
    *,
    reader: Reader,
) -> None:
    """Parse text and write CoNLL-U, with UPOS, XPOS, HEAD and DEPREL filled."""
    parser = open_model(model, inputs, output, device, own_models)
    if not hasattr(parser, "parse"):
        raise InputError(f"{model} is a tagger; `train parser --tagger` makes a parser from it")
    options: dict[str, Any] = {"confidence": confidence, "keep_labels": keep_labels, "split": split}
    _check_options(best, options)
    if confidence:
        warn_if_uncalibrated(parser.uncalibrated)
    analyse: Callable = partial(parser.parse, minimum_risk=not viterbi, **options)
    if best is not None:
        analyse = partial(_k_best, parser.top_k, best)
    chunks = _chunks(reader.read(inputs, parser.cutting), best)
    _analyse_and_write(analyse, chunks, scheduler, inputs, output)


@reads_corpora
def score(
    model: Model,
    inputs: Inputs,
    as_json: AsJson = False,
    split: Split = False,
    device: Device = None,
    own_models: OwnModels = None,
    *,
    reader: Reader,
) -> None:
    """The log-likelihood of text, in nats: of each sentence, per sentence and per word."""
    analyser = open_model(model, inputs, None, device, own_models)
    scores = analyser.score(list(reader.read(inputs, analyser.cutting)), split=split)
    if as_json:
        print(json.dumps(scores))
        return
    print("sentence", "words", "log-likelihood", sep="\t")
    for number, sentence in enumerate(scores["each"], 1):
        print(number, sentence["words"], f"{sentence['log_likelihood']:.3f}", sep="\t")
    print(
        "\nlog-likelihood {log_likelihood:.3f}: {per_sentence:.3f} per sentence, "
        "{per_word:.3f} per word\n"
        "{sentences:,} sentences of {words:,} words; {guessed:,} guessed from their spelling, "
        "{unknown:,} unknown and charged as rare words".format(**scores)
    )
