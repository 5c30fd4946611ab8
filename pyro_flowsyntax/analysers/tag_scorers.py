"""Scorers of tags: knowledge about words that reweights a taught tagger's posterior.

To add one, subclass `TagScorer`, list it in `TAG_SCORERS`, and have a stage put it in the
`scorers` of the tagger that has the teacher.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import ClassVar, Literal, Self

import torch
from torch import Tensor

from ..corpus import Sentence
from ..corpus.word_list import Entry, WordList, caseless_form, exact_form
from ..state import Json, State

ListSource = Literal["dictionary", "classes", "related"]


class TagScorer:
    """Gives each token a log score for each state. They are added to the teacher's."""

    kind: ClassVar[str]  # its name in a model file

    def scores(self, sentences: Sequence[Sentence]) -> Tensor:
        """Return the log scores [N, K] of the sentences' tokens."""
        raise NotImplementedError

    def to_state(self) -> State:
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: State) -> Self:
        raise NotImplementedError


@dataclass(frozen=True, eq=False, kw_only=True)
class WordListScorer(TagScorer):
    """Penalises the states that a list of words does not give to a word.

        score(word, k) = log(doubt + (1 - doubt) × support(word, k))
        support(word, k) = min(1, Σ_entries of the word  weight × meanings[entry's tag, k])

    So a wrong entry costs the right tag only -log(doubt), which the context can outweigh. A word
    that is not listed scores 0 in every state. Capitals count only if the list has that spelling.

    Attributes:
        source: The user's "dictionary", the "classes" that they named, or a "related" treebank.
        entries: The list. The next round of training reads it again.
        tags: The T tags of the list.
        meanings: [T, K], how well each state agrees with each of those, from 0 to 1.
        doubt: The score, before the logarithm, of a state that has no support.
        confirmed: The words and states that labelled sentences show together. They have full
            support, whatever the list says.
        proper_names: The states that a capital suggests, which a lower-case entry leaves open.
    """

    source: ListSource
    entries: WordList
    tags: Sequence[str]
    meanings: Tensor
    doubt: float
    confirmed: Sequence[tuple[str, int]] = ()
    proper_names: Sequence[int] = ()

    kind: ClassVar = "word_list"

    def scores(self, sentences: Sequence[Sentence]) -> Tensor:
        return (self.doubt + (1 - self.doubt) * self.support(sentences)).log()

    def support(self, sentences: Sequence[Sentence]) -> Tensor:
        """Return the support [N, K] for each state of each token. It is 1 for an unlisted word."""
        types: dict[str, int] = {}
        tokens = [types.setdefault(word, len(types)) for word in chain.from_iterable(sentences)]
        support = (self.tag_weights(list(types)) @ self.meanings).clamp(max=1)  # [V, K]
        support[~support.any(1)] = 1
        for row, word in enumerate(types):
            states = list(self._confirmed_states.get(caseless_form(word), ()))
            if word[:1].isupper() and exact_form(word) not in self._by_exact_form:
                states += self.proper_names
            if states:
                support[row, states] = 1
        return support[torch.tensor(tokens, dtype=torch.long)]

    def tag_weights(self, words: Sequence[str]) -> Tensor:
        """Return [V, T], the weight that the list gives to each of its tags for each word."""
        weights = torch.zeros(len(words), len(self.tags), dtype=torch.float32).numpy()
        for row, word in enumerate(words):
            in_any_case = self._by_caseless_form.get(caseless_form(word), [])
            for tag, weight in self._by_exact_form.get(exact_form(word), in_any_case):
                weights[row, tag] = max(weights[row, tag], weight)
        return torch.from_numpy(weights)

    def to_state(self) -> State:
        meta = {
            "source": self.source,
            "entries": [list(entry) for entry in self.entries],
            "tags": list(self.tags),
            "doubt": self.doubt,
            "confirmed": [list(pair) for pair in self.confirmed],
            "proper_names": list(self.proper_names),
        }
        return meta, {"meanings": self.meanings.numpy()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        meta, arrays = state
        values: Json = meta | {"entries": tuple(Entry(*entry) for entry in meta["entries"])}
        return cls(**values, meanings=torch.tensor(arrays["meanings"]))

    @cached_property
    def _by_exact_form(self) -> dict[str, list[tuple[int, float]]]:
        """Each listed word's tags, by their numbers, with their weights."""
        number_of = {tag: number for number, tag in enumerate(self.tags)}
        listed: dict[str, list[tuple[int, float]]] = {}
        for word, tag, _, weight in self.entries:
            if tag is not None:
                listed.setdefault(word, []).append((number_of[tag], weight))
        return listed

    @cached_property
    def _by_caseless_form(self) -> dict[str, list[tuple[int, float]]]:
        listed: dict[str, list[tuple[int, float]]] = {}
        for word, tags in self._by_exact_form.items():
            listed.setdefault(caseless_form(word), []).extend(tags)
        return listed

    @cached_property
    def _confirmed_states(self) -> dict[str, list[int]]:
        states: dict[str, list[int]] = {}
        for word, state in self.confirmed:
            states.setdefault(word, []).append(state)
        return states


TAG_SCORERS: dict[str, type[TagScorer]] = {WordListScorer.kind: WordListScorer}
