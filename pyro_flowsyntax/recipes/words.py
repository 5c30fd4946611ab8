"""The lexicon of a new model: word vectors, trained or from the user's file, or word ids."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from ..errors import InputError
from ..text.corpus import Sentence
from ..text.vectors.folding import folded_forms, normalise
from ..text.vectors.lexicon import Lexicon
from ..text.vectors.vocabulary import Vocabulary
from .options import Options
from .run import Run

LOW_COVERAGE, NO_COVERAGE = 0.8, 0.05


def word_counts(sentences: Sequence[Sentence]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in Counter(chain.from_iterable(sentences)).items():
        counts[normalise(word)] += count
    return counts


def _trained(sentences: Sequence[Sentence], options: Options, run: Run) -> Any:
    kind, dimensions = options.kind or "combined", options.dimensions or 100
    text = "\n".join(map("\t".join, sentences)) if run.folder else ""
    fingerprint = run.fingerprint(text, kind, dimensions, options.seed)
    if kept := run.kept("vectors", fingerprint):
        return kept[0]["words"], kept[1]["vectors"]
    from ..text.vectors.training import train_vectors

    run.say(f"training {kind} vectors on {sum(map(len, sentences)):,} words")
    table = train_vectors(sentences, kind=kind, dimensions=dimensions, seed=options.seed)
    run.keep("vectors", fingerprint, {"words": table.index_to_key}, {"vectors": table.vectors})
    return table.index_to_key, table.vectors


def _given(sentences: Sequence[Sentence], options: Options) -> Any:
    table = options.vectors
    if isinstance(table, str | os.PathLike):
        from ..text.vectors.files import read_vectors

        table = read_vectors(table, word_counts(sentences), trust_pickle=options.trust_pickle)
    if not np.isfinite(table.vectors).all():
        raise InputError("the vectors hold a NaN or an infinity")
    return [str(word) for word in table.index_to_key], table.vectors


def check_coverage(share: float, run: Run) -> None:
    message = f"the vectors cover {share:.1%} of the corpus's words"
    if share < NO_COVERAGE:
        raise InputError(f"{message}; are they for this language and tokenisation?")
    run.say(message)
    if share < LOW_COVERAGE:
        warnings.warn(f"only {share:.1%} of the corpus's words have a vector", stacklevel=2)


def make_lexicon(
    corpus: Sequence[Sentence], text: Sequence[Sentence], options: Options, run: Run
) -> Lexicon:
    """Vectors with zero mean and unit variance over the corpus, to suit one learning rate."""
    if options.vectors is None:
        words, vectors = _trained([*corpus, *text], options, run)
    else:
        words, vectors = _given([*corpus, *text], options)
    counts, weights = word_counts(corpus), np.zeros(len(words))
    row_of = {word: row for row, word in enumerate(words)}
    for word, count in counts.items():
        if rows := [row_of[form] for form in folded_forms(word) if form in row_of]:
            weights[rows[0]] += count
    if options.vectors is not None:
        check_coverage(weights.sum() / counts.total(), run)
    used = weights > 0
    mean = np.average(vectors[used], 0, weights[used])
    deviation = np.sqrt(np.average((vectors[used] - mean) ** 2, 0, weights[used]))
    deviation[deviation <= 1e-6 * deviation.max()] = deviation.max() or 1
    standard = (vectors - mean.astype(np.float32)) / deviation.astype(np.float32)
    return Lexicon.build(words, standard.astype(np.float32))


def make_vocabulary(corpus: Sequence[Sentence], options: Options) -> Vocabulary:
    return Vocabulary(options.vocabulary or [word for word, _ in word_counts(corpus).most_common()])
