"""Writing decoded tags and heads into the sentences that they belong to."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Literal, TypeVar

from torch import Tensor

from ..corpus import UD_TAGS, Sentence
from ..corpus.sentence import all_tagged
from .inputs import given_tags
from .suggestions import without_suggestions

T = TypeVar("T")


def write_tags(
    sentences: Sequence[Sentence],
    names: Sequence[str],
    states: Tensor,
    confidence: Tensor | None = None,
    keep_labels: bool = False,
) -> list[Sentence]:
    """Return the sentences with tags in XPOS, and in UPOS too if all the names are UD's.

    Args:
        sentences: Sentences of N tokens in all.
        names: The name of each state.
        states: [N], each token's state.
        confidence: [N], the probability that each tag is right, to write to MISC.
        keep_labels: Whether a tag that a token already has stays.
    """
    sentences = [without_suggestions(sentence) for sentence in sentences]
    writes_upos = UD_TAGS.issuperset(names)
    if confidence is None and not keep_labels:
        return list(all_tagged(sentences, names, states.tolist(), writes_upos))
    columns: list[Literal["upos", "xpos"]] = ["upos", "xpos"] if writes_upos else ["xpos"]
    all_tags = [names[state] for state in states.tolist()]
    rows = _with_their_values(sentences, all_tags, confidence)
    result = []
    for sentence, tags, probabilities in rows:
        if keep_labels:
            given = given_tags(sentence, names)
            tags = _filled(given, tags)
            probabilities = _certain_where_given(given, probabilities)
        for column in columns:
            new_tags = _filled(getattr(sentence, column), tags) if keep_labels else tags
            sentence = sentence.with_tags(new_tags, column, probabilities)
        result.append(sentence)
    return result


def write_column(
    sentences: Sequence[Sentence],
    column: Literal["upos", "xpos"],
    tags: Sequence[str],
    confidence: Tensor | None,
) -> list[Sentence]:
    """Return the sentences with a tag, and any confidence [N], for each of their N tokens."""
    return [
        sentence.with_tags(its_tags, column, probabilities)
        for sentence, its_tags, probabilities in _with_their_values(sentences, tags, confidence)
    ]


def write_heads(
    sentences: Sequence[Sentence],
    trees: Sequence[Sequence[int]],
    confidence: Tensor | None = None,
    keep_labels: bool = False,
) -> list[Sentence]:
    """Return the sentences with these heads.

    Args:
        sentences: Sentences of N tokens in all.
        trees: The heads of each sentence.
        confidence: [N], the probability that each head is right, or NaN if a rule chose it.
        keep_labels: Whether the sentences' own relations stay, and their own heads are certain.
    """
    all_heads = list(chain.from_iterable(trees))
    result = []
    for sentence, heads, probabilities in _with_their_values(sentences, all_heads, confidence):
        if not keep_labels:
            sentence = sentence.with_heads(heads, None, probabilities)
        elif None in sentence.heads or None in sentence.relations:
            probabilities = _certain_where_given(sentence.heads, probabilities)
            sentence = sentence.with_heads(heads, sentence.relations, probabilities)
        # Otherwise the tree was complete. It is left alone, and so keeps its enhanced graph.
        result.append(sentence)
    return result


def _with_their_values(
    sentences: Sequence[Sentence], labels: Sequence[T], confidence: Tensor | None
) -> Iterator[tuple[Sentence, Sequence[T], list[float | None] | None]]:
    """Yield each sentence with its part of the N tokens' labels, and of any confidence [N]."""
    probabilities = None
    if confidence is not None:
        probabilities = [None if math.isnan(value) else value for value in confidence.tolist()]
    start = 0
    for sentence in sentences:
        span = slice(start, start + len(sentence))
        start = span.stop
        yield sentence, labels[span], None if probabilities is None else probabilities[span]


def _filled(given: Sequence[str | None], predicted: Sequence[str]) -> list[str]:
    return [tag or prediction for tag, prediction in zip(given, predicted, strict=True)]


def _certain_where_given(labels: Sequence[object], probabilities: list | None) -> list | None:
    if probabilities is None:
        return None
    pairs = zip(labels, probabilities, strict=True)
    return [probability if label is None else 1.0 for label, probability in pairs]
