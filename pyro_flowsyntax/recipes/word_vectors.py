"""The lexicon of a new model: word vectors that are trained, or read from the user's file."""

import os
import warnings
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch

from ..corpus import Sentence
from ..corpus.stored import StoredCorpus
from ..errors import InputError
from ..training.units import varying_columns
from ..vectors.folding import folded_forms, word_counts
from ..vectors.lexicon import Lexicon
from ..vectors.text import Text, fold_number
from .options import FilePath, VectorKind
from .setup import Setup
from .validation import AtLeastTwo, Validated

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

DEFAULT_KIND: VectorKind = "combined"
DEFAULT_DIMENSIONS = 100
LOW_COVERAGE, NO_COVERAGE = 0.8, 0.05
MOST_WORDS = 150_000  # that get a trained vector; rarer ones are guessed from their spelling


class _Table(NamedTuple):
    words: list[str]
    vectors: np.ndarray  # [words, dimensions]


@dataclass(frozen=True, kw_only=True)
class VectorSettings(Validated):
    """The settings of a stage that needs word vectors. `plan` fills in the kind and the size."""

    vectors: "FilePath | KeyedVectors | None" = None  # None trains them
    pretrained: FilePath | None = None  # joined to the trained ones
    contextual: bool | None = None  # XLM-R is then the default for `pretrained`
    trust_pickle: bool = False
    kind: VectorKind | None = None
    dimensions: AtLeastTwo | None = None


def make_lexicon(
    settings: VectorSettings,
    corpus: Sequence[Sentence],
    text: Sequence[Sentence],
    setup: Setup,
    *,
    keep_all_columns: bool,
    one_number: bool,
    standardise: bool,
) -> Lexicon:
    """Return the vectors that a model will read.

    Args:
        settings: Where the vectors come from.
        corpus: The sentences that the model will be trained on.
        text: More sentences, for the vectors alone.
        setup: The run's seed, messages and checkpoints.
        keep_all_columns: Whether constant columns stay, as a model of a given size needs.
        one_number: Whether every number gets the vector of "0".
        standardise: Whether the vectors get zero mean and unit variance over the corpus, so that
            one learning rate suits vectors from any source.
    """
    counts = word_counts(corpus)
    all_text = StoredCorpus.of(corpus) + StoredCorpus.of(text)
    if settings.vectors is None:
        table = _train(settings, all_text, counts, setup)
    else:
        table = _read(settings, all_text)
    if one_number and "0" in table.words:
        table = _with_one_number(table, counts)
    frequencies = _frequencies(table.words, counts)
    if settings.vectors is not None:
        _check_coverage(frequencies.sum() / counts.total(), setup)
    standardised, varies = _standardised(table.vectors, frequencies)
    vectors = standardised if standardise else table.vectors.copy()
    if varies.any() and not keep_all_columns:
        vectors = vectors[:, varies]
    return Lexicon.build(table.words, vectors)


def _train(
    settings: VectorSettings, text: StoredCorpus, corpus_words: Container[str], setup: Setup
) -> _Table:
    kind, dimensions = settings.kind or DEFAULT_KIND, settings.dimensions or DEFAULT_DIMENSIONS
    contents = "\t".join(text.words), text.ids, text.lengths, MOST_WORDS
    encoder = _sizes_and_dates(settings.pretrained)
    fingerprint = setup.checkpoints.fingerprint(contents, kind, dimensions, setup.seed, encoder)
    if checkpoint := setup.checkpoints.load("vectors", fingerprint):
        meta, arrays = checkpoint
        return _Table(meta["words"], arrays["vectors"])
    from ..vectors.training import train_vectors

    setup.say(f"training {kind} vectors on {len(text.ids):,} words")
    trained = train_vectors(
        Text.index(text, MOST_WORDS, corpus_words),
        kind=kind,
        dimensions=dimensions,
        seed=setup.seed,
        pretrained=settings.pretrained,
        trust_pickle=settings.trust_pickle,
        progress=setup.options.progress,
        device=str(setup.device),
    )
    words, vectors = trained.index_to_key, trained.vectors
    setup.checkpoints.save("vectors", fingerprint, {"words": words}, {"vectors": vectors})
    return _Table(words, vectors)


def _sizes_and_dates(source: FilePath | None) -> object:
    """Return a value that changes when this file does, or any file in this folder."""
    if not isinstance(source, str | os.PathLike):
        return str(source)
    files = [path for path in [Path(source), *Path(source).glob("*")] if path.is_file()]
    return str(source), [(file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(files)]


def _read(settings: VectorSettings, text: Sequence[Sentence]) -> _Table:
    given = settings.vectors
    if isinstance(given, str | os.PathLike):
        from ..vectors.files import read_vectors

        given = read_vectors(given, word_counts(text), trust_pickle=settings.trust_pickle)
    assert given is not None
    if not np.isfinite(given.vectors).all():
        raise InputError("the vectors hold a NaN or an infinity")
    return _Table([str(word) for word in given.index_to_key], given.vectors)


def _with_one_number(table: _Table, corpus_words: Iterable[str]) -> _Table:
    """Return the table in which its own numbers, and the corpus's, have the vector of "0"."""
    row_of = {word: row for row, word in enumerate(table.words)}
    row_of_zero = table.words.index("0")
    for word in [*table.words, *sorted(corpus_words)]:
        if fold_number(word) == "0":
            row_of[word] = row_of_zero
    return _Table(list(row_of), table.vectors[list(row_of.values())])


def _frequencies(words: Sequence[str], counts: Mapping[str, int]) -> np.ndarray:
    """Return how many of the corpus's tokens are looked up as each of the table's words."""
    frequencies = np.zeros(len(words))
    row_of = {word: row for row, word in enumerate(words)}
    for word, count in counts.items():
        forms = [word] if word in row_of else folded_forms(word)
        rows = [row_of[form] for form in forms if form in row_of]
        if rows:
            frequencies[rows[0]] += count
    return frequencies


def _check_coverage(share: float, setup: Setup) -> None:
    message = f"the vectors cover {share:.1%} of the corpus's words"
    if share < NO_COVERAGE:
        raise InputError(f"{message}; are they for this language and tokenisation?")
    setup.say(message)
    if share < LOW_COVERAGE:
        warnings.warn(f"only {share:.1%} of the corpus's words have a vector", stacklevel=2)


def _standardised(vectors: np.ndarray, frequencies: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the vectors standardised over the corpus, and which columns [D] vary in it."""
    occurs = frequencies > 0
    used, weights = vectors[occurs], frequencies[occurs]
    varies = varying_columns(torch.from_numpy(used)).numpy()
    mean = np.average(used, 0, weights)
    deviation = np.sqrt(np.average((used - mean) ** 2, 0, weights))
    deviation[~varies] = deviation.max() or 1
    dtype = np.promote_types(vectors.dtype, np.float32)
    return (vectors - mean.astype(dtype)) / deviation.astype(dtype), varies
