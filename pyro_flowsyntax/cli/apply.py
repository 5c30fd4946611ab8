"""`flowsyntax tag` and `flowsyntax parse`, which stream their input."""

from collections.abc import Callable, Iterable, Iterator, Sized
from functools import partial
from typing import Annotated, Any

from ..errors import InputError
from .shared import Device, Encoding, Format, Model, Split, argument, check_paths, option

_CHUNK_WORDS = 20_000

Inputs = Annotated[
    list[str], argument("INPUT", "Files, folders, .gz files, or - for standard input.")
]
Output = Annotated[
    str | None, option("Write here, not to standard output.", "--output", "-o", metavar="FILE")
]
Confidence = Annotated[
    bool, option("Write each tag's posterior probability to MISC.", "--confidence")
]
Viterbi = Annotated[
    bool, option("The most probable tree, not the one of minimum risk.", "--viterbi")
]


def _chunks(sentences: Iterable[Sized]) -> Iterator[list[Any]]:
    chunk, words = [], 0
    for sentence in sentences:
        chunk.append(sentence)
        words += len(sentence)
        if words >= _CHUNK_WORDS:
            yield chunk
            chunk, words = [], 0
    yield chunk


def _stream(analyse: Callable[..., Any], inputs: list[str], output: Any, **reading: Any) -> None:
    from ..text.corpus import iter_corpus, write_corpus

    chunks = _chunks(iter_corpus(inputs, **reading))
    write_corpus((sentence for chunk in chunks for sentence in analyse(chunk)), output)


def _open(model: str, inputs: list[str], output: str | None, device: str | None) -> Any:
    check_paths([model, *inputs], output)
    from ..analysers.storage import load

    return load(model, device=device)


def tag(
    model: Model,
    inputs: Inputs,
    output: Output = None,
    confidence: Confidence = False,
    split: Split = False,
    format: Format = None,
    encoding: Encoding = "utf-8",
    device: Device = None,
) -> None:
    """Tag text and write CoNLL-U, with each word's class in XPOS."""
    loaded = _open(model, inputs, output, device)
    tagger = getattr(loaded, "tagger", loaded)
    if tagger is None:
        raise InputError(f"{model} is a parser on a file's own tags, so it cannot tag")
    analyse = partial(tagger.tag, confidence=confidence, split=split)
    _stream(analyse, inputs, output, format=format, encoding=encoding)


def parse(
    model: Model,
    inputs: Inputs,
    output: Output = None,
    viterbi: Viterbi = False,
    split: Split = False,
    format: Format = None,
    encoding: Encoding = "utf-8",
    device: Device = None,
) -> None:
    """Parse text and write CoNLL-U, with XPOS, HEAD and DEPREL filled."""
    parser = _open(model, inputs, output, device)
    if not hasattr(parser, "parse"):
        raise InputError(f"{model} is a tagger; `train parser --tagger` makes a parser from it")
    analyse = partial(parser.parse, minimum_risk=not viterbi, split=split)
    _stream(analyse, inputs, output, format=format, encoding=encoding)
