"""The labeller of lemmas. It looks a word up, and otherwise chooses an edit rule for it."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
import torch

from ...corpus import Sentence
from ...corpus.edit_rules import EditRule, letters_of
from ...corpus.word_list import Entry, exact_form
from ...state import State
from ...training.log_linear import Cases, LogLinear
from .labeller import Labels, TaggedText, WordLabeller, word_features
from .token_classifier import MOST_EXAMPLES, MOST_LABELS

_VARIANCE = 1.0
_HINT_SCALE = 2.0
_HARDLY_ANY = 0.05
_LONGEST_WORD = 100  # A longer one is its own lemma.

TaggedWord = tuple[str, str | None]


class Lemma(NamedTuple):
    """A word's lemma when it has this tag. A tag of None stands for any."""

    word: str
    tag: str | None
    lemma: str


@dataclass(frozen=True, eq=False)
class LemmaLabeller(WordLabeller):
    """Fills LEMMA.

    Attributes:
        known: The lemmas that it was given. A word's first one is its usual one.
        rules: The edit rules that those show. The first leaves a word as it is.
        weights: A classifier of rules. It reads the word's spelling and tag, and whether the
            lemma that a rule gives is a word of the text, or the lemma of another word.
    """

    known: Sequence[Lemma]
    rules: Sequence[EditRule]
    weights: LogLinear

    kind: ClassVar = "lemmas"

    @classmethod
    def fit(cls, labelled: TaggedText, listed: Sequence[Entry]) -> Self | None:
        """Learn from the sentences and a dictionary. Return None if neither has a lemma."""
        rows = [
            Entry(exact_form(word), tag, lemma)
            for sentence, tags in labelled.by_sentence(labelled.tags)
            if any(sentence.lemmas)
            for word, tag, lemma in zip(sentence, tags, sentence.lemmas, strict=True)
        ]
        of_sentences = [entry for entry, _ in Counter(_lemmas_in(rows)).most_common()]
        of_dictionary = _lemmas_in(listed)
        known = list(dict.fromkeys([*of_sentences, *of_dictionary]))
        if not known:
            return None
        # A list of headwords alone would teach that words never inflect.
        inflects = any(exact_form(entry.lemma) != entry.word for entry in of_dictionary)
        examples = known if inflects else of_sentences
        examples = examples[:: math.ceil(len(examples) / MOST_EXAMPLES) or 1]
        return cls(known, *_fit_rules(examples, labelled.vocabulary, _words_by_lemma(known)))

    def predict(self, text: TaggedText) -> Labels:
        tokens = list(zip(text.words, text.tags, strict=True))
        lemma_of = {token: self._look_up(*token) for token in dict.fromkeys(tokens)}
        unknown = [token for token, lemma in lemma_of.items() if lemma is None]
        cases = _cases(unknown, self.rules, text.vocabulary, self._words_by_lemma)
        for (word, tag), number in zip(unknown, self.weights.best(cases), strict=True):
            lemma_of[word, tag] = self.rules[number].apply(word) if number else word
        return [lemma_of[token] for token in tokens]

    def completed(self, given: Sentence, predicted: Labels) -> Labels:
        return [old or new for old, new in zip(given.lemmas, predicted, strict=True)]

    def write(self, sentence: Sentence, labels: Labels) -> Sentence:
        return sentence.with_lemmas(labels)

    def to_state(self) -> State:
        meta, arrays = self.weights.to_state()
        tables = {"known": list(map(list, self.known)), "rules": list(map(list, self.rules))}
        return meta | tables, arrays

    @classmethod
    def from_state(cls, state: State) -> Self:
        known = [Lemma(*entry) for entry in state[0]["known"]]
        rules = [EditRule(*rule) for rule in state[0]["rules"]]
        return cls(known, rules, LogLinear.from_state(state))

    def _look_up(self, word: str, tag: str | None) -> str | None:
        """Return the known lemma, preferring the same tag, and then the same capitals."""
        spelled, lowered = exact_form(word), exact_form(letters_of(word))
        for key in (spelled, tag), (lowered, tag), (spelled, None):
            if key in self._lemma_of:
                return self._lemma_of[key]
        return None if tag == "PROPN" else self._lemma_of.get((lowered, None))

    @cached_property
    def _lemma_of(self) -> dict[TaggedWord, str]:
        lemma_of: dict[TaggedWord, str] = {}
        for word, tag, lemma in self.known:
            lemma_of.setdefault((word, tag), lemma)
            lemma_of.setdefault((word, None), lemma)
        return lemma_of

    @cached_property
    def _words_by_lemma(self) -> dict[str, set[str]]:
        return _words_by_lemma(self.known)


def _lemmas_in(entries: Sequence[Entry]) -> list[Lemma]:
    """Return the entries that have a lemma.

    Some people give a lemma only where it differs from the word, which would teach that every word
    changes. The other words, and the lemmas themselves, are then taken to be their own lemmas.
    """
    given = [Lemma(word, tag, lemma) for word, tag, lemma, _ in entries if lemma]
    unchanged = sum(exact_form(lemma) == word for word, _, lemma in given)
    if unchanged >= _HARDLY_ANY * len(given):
        return given
    without_lemma = [(word, tag) for word, tag, lemma, _ in entries if not lemma]
    lemmas = [(exact_form(lemma), tag) for _, tag, lemma in given]
    return given + [Lemma(word, tag, word) for word, tag in dict.fromkeys(without_lemma + lemmas)]


def _words_by_lemma(known: Iterable[Lemma]) -> dict[str, set[str]]:
    words: dict[str, set[str]] = {}
    for word, _, lemma in known:
        words.setdefault(exact_form(lemma), set()).add(word)
    return words


def _fit_rules(
    examples: Sequence[Lemma], vocabulary: Container[str], words_by_lemma: Mapping[str, set[str]]
) -> tuple[list[EditRule], LogLinear]:
    """Return the rules that the examples show, and a classifier that chooses among them."""
    rule_of = {
        (word, tag): EditRule.between(word, exact_form(lemma))
        for word, tag, lemma in reversed(examples)
        if max(len(word), len(lemma)) <= _LONGEST_WORD
    }
    counts = Counter(rule for rule in rule_of.values() if rule is not None)
    commonest = [rule for rule, _ in counts.most_common(MOST_LABELS // 2)]
    # Whatever can happen to a word can happen to it at the start of a sentence too.
    in_both_cases = [rule._replace(lowers=lowers) for rule in commonest for lowers in (False, True)]
    rules = list(dict.fromkeys([EditRule(), *in_both_cases]))
    number_of = {rule: number for number, rule in enumerate(rules)}
    labels = {token: number_of[rule] for token, rule in rule_of.items() if rule in number_of}

    cases = _cases(list(labels), rules, vocabulary, words_by_lemma)
    cases.allowed[torch.arange(len(labels)), list(labels.values())] = True
    parts = [[f"lowers {rule.lowers}", f"{rule[1:3]}-", f"-{rule[3:]}"] for rule in rules]
    return rules, LogLinear.fit(cases, list(labels.values()), parts, _VARIANCE)


def _cases(
    tokens: Sequence[TaggedWord],
    rules: Sequence[EditRule],
    vocabulary: Container[str],
    words_by_lemma: Mapping[str, set[str]],
) -> Cases:
    """Return the words as cases, each allowed the rules that apply to it."""
    by_suffix: dict[str, list[int]] = {}
    for number, rule in enumerate(rules):
        by_suffix.setdefault(letters_of(rule.old_suffix), []).append(number)

    allowed = np.zeros((len(tokens), len(rules)), bool)
    hints = np.zeros((len(tokens), len(rules), 3), np.float32)
    allowed[:, 0] = True
    for case, (word, _) in enumerate(tokens):
        letters = letters_of(word) if len(word) <= _LONGEST_WORD else ""
        for start in range(1, len(letters) + 1):
            for number in by_suffix.get(letters[start:], ()):
                if (lemma := rules[number].apply(word)) is None:
                    continue
                is_in_text = lemma != word and lemma in vocabulary
                is_known = bool(words_by_lemma.get(lemma, set()) - {word})
                allowed[case, number] = True
                hints[case, number] = is_in_text, is_known, len(rules[number].old_suffix) / 3
    return Cases(
        features=[word_features(word, tag) for word, tag in tokens],
        vectors=torch.zeros(len(tokens), 0, dtype=torch.float32),
        hints=_HINT_SCALE * torch.from_numpy(hints),
        allowed=torch.from_numpy(allowed),
    )
