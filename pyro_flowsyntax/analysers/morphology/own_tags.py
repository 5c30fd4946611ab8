"""The labeller of a language's own tags, for a model whose states are UD's tags."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import ClassVar, Self

from ...corpus import UD_TAGS, Sentence
from ...corpus.labels import own_tags_of
from ...corpus.word_list import WordList, caseless_form, tags_in
from ...state import State
from .labeller import Labels, TaggedText, WordLabeller
from .token_classifier import TokenClassifier


@dataclass(frozen=True, eq=False)
class OwnTagLabeller(WordLabeller):
    """Fills XPOS with the tags that the labelled sentences have there, beside UD's in UPOS."""

    classifier: TokenClassifier

    kind: ClassVar = "own_tags"

    @classmethod
    def fit(cls, labelled: TaggedText, dictionary: WordList) -> Self | None:
        """Return the labeller, or None if no word has such a tag."""
        column = [own_tags_of(sentence) for sentence in labelled.sentences]
        in_use = set(filter(None, chain.from_iterable(column)))
        if not in_use:
            return None
        return cls(TokenClassifier.fit(labelled, column, _parts, _listed(dictionary, in_use)))

    def predict(self, text: TaggedText) -> Labels:
        return self.classifier.predict(text)

    def completed(self, given: Sentence, predicted: Labels) -> Labels:
        """The number of a class, which an earlier model wrote, is no label."""
        pairs = zip(given.xpos, predicted, strict=True)
        return [old if old and not old.isdecimal() else new for old, new in pairs]

    def write(self, sentence: Sentence, labels: Labels) -> Sentence:
        confidence = sentence.misc_values("Confidence")  # It is that of UPOS, so it stays.
        sentence = sentence.with_tags(labels)
        return sentence.with_misc_values("Confidence", confidence) if any(confidence) else sentence

    def to_state(self) -> State:
        return self.classifier.to_state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(TokenClassifier.from_state(state))


def _parts(tag: str) -> list[str]:
    """Return the first and the last piece of a tag such as NNG+JKS, and its first letter."""
    pieces = re.findall(r"[^\W_]+", tag) or [tag]
    return [f"first {pieces[0]}", f"last {pieces[-1]}", f"letter {tag[0]}"]


def _listed(dictionary: WordList, in_use: set[str]) -> dict[str, Sequence[str]]:
    """Return each word's tags in the dictionary, if most of its entries use the labels' tag set."""
    tagged = [(entry.word, entry.tag) for entry in dictionary if entry.tag]
    has_that_set = 2 * sum(tag in in_use for _, tag in tagged) > len(tagged)
    if not has_that_set or tags_in(dictionary) <= UD_TAGS:
        return {}
    listed: dict[str, set[str]] = {}
    for word, tag in tagged:
        listed.setdefault(caseless_form(word), set()).add(tag)
    return {word: sorted(tags) for word, tags in listed.items()}
