"""Choosing for each token one of the labels that the labelled words have."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import torch

from ...corpus.word_list import caseless_form
from ...state import State
from ...training.log_linear import Cases, LogLinear
from .labeller import Labels, TaggedText

MOST_EXAMPLES = 20_000
MOST_LABELS = 1000  # Rarer ones are never predicted.
_VARIANCE = 2.0
_LISTED_SCALE = 3.0
_EMPTY = "_"  # the label of a word that has nothing in this column
_IMPLAUSIBLE = 0.01


@dataclass(frozen=True, eq=False)
class TokenClassifier:
    """A classifier that reads a token's spelling, vector and tag, and its neighbours'.

    Attributes:
        names: The labels.
        listed: The labels that a dictionary gives to a word, by its `caseless_form`.
        weights: The classifier's weights.
    """

    names: Sequence[str]
    listed: Mapping[str, Sequence[str]]
    weights: LogLinear

    @classmethod
    def fit(
        cls,
        text: TaggedText,
        column: Sequence[Labels],
        parts_of: Callable[[str], Sequence[str]],
        listed: Mapping[str, Sequence[str]],
    ) -> Self:
        """Train on each sentence's cells of one column. `parts_of` splits a label into parts."""
        labels = _labels_in(column)
        counts = Counter(chain(filter(None, labels), *listed.values()))
        names = sorted(name for name, _ in counts.most_common(MOST_LABELS))
        number_of = {name: number for number, name in enumerate(names)}
        examples = [(row, number_of[name]) for row, name in enumerate(labels) if name in number_of]
        examples = examples[:: math.ceil(len(examples) / MOST_EXAMPLES)]
        cases = _cases(text, [row for row, _ in examples], names, listed)
        parts = [[name, *parts_of(name)] for name in names]
        weights = LogLinear.fit(cases, [number for _, number in examples], parts, _VARIANCE)
        return cls(names, listed, weights)

    def predict(self, text: TaggedText) -> Labels:
        cases = _cases(text, range(len(text.words)), self.names, self.listed)
        names = [None if name == _EMPTY else name for name in self.names]
        return [names[number] for number in self.weights.best(cases)]

    def to_state(self) -> State:
        meta, arrays = self.weights.to_state()
        return meta | {"names": list(self.names), "listed": dict(self.listed)}, arrays

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state[0]["names"], state[0]["listed"], LogLinear.from_state(state))


def _labels_in(column: Sequence[Labels]) -> Labels:
    """Return each token's label, or None if the user has not filled this column of its sentence.

    CoNLL-U has one sign for "none" and for "not known". A sentence whose cells are all empty counts
    as not known, unless so many are empty in the other sentences that this could be chance.
    """
    filled = [cell for cells in column if any(cells) for cell in cells]
    empty_share = filled.count(None) / len(filled)
    labels: list[str | None] = []
    for cells in column:
        is_known = any(cells) or empty_share ** len(cells) > _IMPLAUSIBLE
        labels += [(cell or _EMPTY) if is_known else None for cell in cells]
    return labels


def _cases(
    text: TaggedText, rows: Sequence[int], names: Sequence[str], listed: Mapping[str, Sequence[str]]
) -> Cases:
    """Return the cases of the tokens with these numbers."""
    features = text.features_in_context()
    is_listed = torch.zeros(len(rows), len(names), 1 if listed else 0, dtype=torch.float32)
    if listed:
        number_of = {name: number for number, name in enumerate(names)}
        for case, row in enumerate(rows):
            for name in listed.get(caseless_form(text.words[row]), ()):
                if name in number_of:
                    is_listed[case, number_of[name]] = _LISTED_SCALE
    return Cases(
        features=[features[row] for row in rows],
        vectors=text.vectors_in_context()[torch.tensor(rows, dtype=torch.long)],
        hints=is_listed,
        allowed=torch.ones(1, len(names), dtype=torch.bool),
    )
