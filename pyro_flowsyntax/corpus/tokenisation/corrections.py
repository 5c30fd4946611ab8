"""The corrections to the tokeniser that are learned from labelled sentences.

They apply in three steps, to the tokens that the tokeniser has found:

1. Marks are split from their neighbours, or joined to them (marks.py).
2. A spelling that the labelled sentences have is tokenised as it is there (spellings.py).
3. Any other token may lose a prefix or a suffix (affixes.py).

As in transformation-based learning, the later steps are learned from the mistakes that remain
after the first.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from .affixes import Affix, AffixRules, find_affix, learn_affix_rules
from .marks import MarkRules, apply_mark_rules, learn_mark_rules
from .spellings import Piece, SpellingRules, learn_spelling_rules, longest_match
from .tokens import MAX_CHARACTERS, Example, Token, fold

_MOST_HOSTS = 30_000


@dataclass(frozen=True, repr=False)
class Corrections:
    """Rules that correct a sentence's tokens. Without any, it is false.

    Attributes:
        marks: Whether a token ends at each kind of place beside a mark.
        spellings: The tokens of each spelling that was corrected, or that keeps its affix.
        affixes: The prefixes and suffixes that are split off.
        known_hosts: The commonest tokens of the training text, if an affix needs them.
        in_tokenised_text: Whether the rules also apply to lines that have spaces between their
            words. They do if the user has corrected such lines.
    """

    marks: MarkRules = field(default_factory=dict)
    spellings: SpellingRules = field(default_factory=dict)
    affixes: AffixRules = field(default_factory=dict)
    known_hosts: frozenset[str] = frozenset()
    in_tokenised_text: bool = False

    def __bool__(self) -> bool:
        return bool(self.marks or self.spellings or self.affixes)

    def __repr__(self) -> str:
        return f"<Corrections: {self.summary() or 'none'}>"

    def summary(self) -> str:
        """Return the number of rules of each kind, in words."""
        return ", ".join(f"{kind}: {len(rules):,}" for kind, rules in self.listed().items())

    def listed(self) -> dict[str, list[str]]:
        """Return the rules of each kind that has any, as `flowsyntax info` shows them."""
        rules = {
            "splits": [place for place, ends_token in self.marks.items() if ends_token],
            "joins": [place for place, ends_token in self.marks.items() if not ends_token],
            "prefixes": list(self.affixes.get("prefix", ())),
            "suffixes": list(self.affixes.get("suffix", ())),
            "spellings": ["|".join(map(str, pieces)) for pieces in self.spellings.values()],
        }
        return {kind: sorted(of_kind) for kind, of_kind in rules.items() if of_kind}

    @classmethod
    def learn(cls, examples: Sequence[Example], vocabulary: Mapping[str, int]) -> Self:
        """Return the corrections that the examples teach.

        Args:
            examples: The labelled sentences.
            vocabulary: How often the unlabelled text has each folded token.
        """
        if all(example.predicted == example.gold for example in examples):
            return cls()
        marks = learn_mark_rules(examples)
        examples = [
            Example(text, apply_mark_rules(marks, text, predicted), gold)
            for text, predicted, gold in examples
        ]
        hosts = _commonest(vocabulary)
        affixes = learn_affix_rules(examples, hosts)
        rules = [rule for of_side in affixes.values() for rule in of_side.values()]
        if not any(rule.needs_known_host for rule in rules):
            hosts = frozenset()
        corrections = cls(marks, learn_spelling_rules(examples), affixes, hosts)
        spellings = corrections._exceptions(examples) | dict(corrections.spellings)
        return replace(corrections, spellings=spellings)

    def apply(self, text: str, tokens: list[Token]) -> list[Token]:
        """Return the corrected tokens of a sentence, whose white space is single spaces."""
        tokens = apply_mark_rules(self.marks, text, tokens)
        corrected = []
        position = 0
        while position < len(tokens):
            count, new_tokens = longest_match(self.spellings, text, tokens, position)
            if count == 0:
                count, new_tokens = 1, self._without_affixes(text, tokens[position])
            corrected += new_tokens
            position += count
        return corrected

    def to_json(self) -> dict[str, Any]:
        return {
            "marks": dict(self.marks),
            "spellings": dict(self.spellings),
            "affixes": {side: dict(rules) for side, rules in self.affixes.items()},
            "known_hosts": sorted(self.known_hosts),
            "in_tokenised_text": self.in_tokenised_text,
        }

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        spellings = {
            spelling: tuple(Piece(form, tuple(words)) for form, words in pieces)
            for spelling, pieces in saved["spellings"].items()
        }
        affixes = {
            side: {affix: Affix(*rule) for affix, rule in rules.items()}
            for side, rules in saved["affixes"].items()
        }
        hosts = frozenset(saved["known_hosts"])
        return cls(saved["marks"], spellings, affixes, hosts, saved["in_tokenised_text"])

    def _without_affixes(self, text: str, token: Token) -> list[Token]:
        """Split an affix off the token, and then correct its host in turn."""
        split = find_affix(self.affixes, self.known_hosts, text[token.start : token.end])
        if split is None:
            return [token]
        if split.side == "prefix":
            affix = Token(token.start, token.start + len(split.affix))
            host = Token(affix.end, token.end)
        else:
            host = Token(token.start, token.start + len(split.host))
            affix = Token(host.end, token.end)
        _, of_host = longest_match(self.spellings, text, [host], 0)
        of_host = of_host or self._without_affixes(text, host)
        if not split.rule.is_multiword:
            return sorted([affix, *of_host])

        words = [word for start, end, words in of_host for word in words or [text[start:end]]]
        words = [split.word, *words] if split.side == "prefix" else [*words, split.word]
        return [token._replace(words=tuple(words))]

    def _exceptions(self, examples: Sequence[Example]) -> dict[str, tuple[Piece, ...]]:
        """Return rules that keep whole the tokens that have an affix, but that the user left."""
        left_whole: Counter[str] = Counter()
        corrected: Counter[str] = Counter()
        for text, predicted, gold in examples:
            for token in predicted:
                form = text[token.start : token.end]
                if find_affix(self.affixes, self.known_hosts, form):
                    outcomes = left_whole if token in gold else corrected
                    outcomes[fold(form)] += 1
        kept = [form for form in sorted(left_whole) if left_whole[form] >= corrected[form]]
        return {form: (Piece(form),) for form in kept}


def _commonest(vocabulary: Mapping[str, int]) -> frozenset[str]:
    short_tokens = [token for token in vocabulary if len(token) <= MAX_CHARACTERS]
    short_tokens.sort(key=lambda token: (-vocabulary[token], token))
    return frozenset(short_tokens[:_MOST_HOSTS])
