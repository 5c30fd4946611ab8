"""Learning whether a mark, such as a hyphen, is split from the letters or digits beside it.

A rule names a place by the mark and the kinds of its two neighbours: "a" for a letter, "0" for a
digit and "_" for anything else. A bar shows the side of the mark. So the place "a-|a" is after a
hyphen between two letters, and "a|'_" is before an apostrophe that ends a word.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

import regex

from .tokens import URL_OR_EMAIL, Example, Token, fold

MarkRules = Mapping[str, bool]  # whether a token ends at each place

_FEWEST_NEIGHBOURS = 3  # different words on each side of the mark; fewer suggest an affix
_FIXES_PER_MISTAKE = 3

_ADDRESS_OR_MARK = regex.compile(rf"{URL_OR_EMAIL}|(?P<mark>[\p{{P}}\p{{S}}])")
_LETTER = regex.compile(r"[\p{L}\p{M}]")
_WORD_BEFORE = regex.compile(r"(?r)\w{0,40}")
_WORD_AFTER = regex.compile(r"\w{0,40}")


def apply_mark_rules(rules: MarkRules, text: str, tokens: list[Token]) -> list[Token]:
    """Return the tokens, split and joined at the places that have a rule."""
    if not rules:
        return tokens
    ends = {token.end for token in tokens}
    for place, offset, _ in _places(text):
        if rules.get(place) is True:
            ends.add(offset)
        elif rules.get(place) is False:
            ends.discard(offset)
    return [
        Token(start + 1 if text[start] == " " else start, end)
        for start, end in pairwise([0, *sorted(ends)])
    ]


def learn_mark_rules(examples: Iterable[Example]) -> dict[str, bool]:
    """Return the rules that correct many different words, and spoil few."""
    # For each possible rule, the pairs of words around the mark that it would fix, or spoil.
    fixed: dict[tuple[str, bool], set[tuple[str, str]]] = defaultdict(set)
    spoiled: dict[tuple[str, bool], set[tuple[str, str]]] = defaultdict(set)
    for text, predicted, gold in examples:
        predicted_ends = {token.end for token in predicted}
        gold_ends = {token.end for token in gold}
        multiword_tokens = [token for token in gold if token.words]
        for place, offset, mark_offset in _places(text):
            if any(token.start < offset < token.end for token in multiword_tokens):
                continue  # The other kinds of correction make these.
            would_end_token = offset not in predicted_ends  # A rule reverses our decision.
            is_right = would_end_token == (offset in gold_ends)
            outcomes = fixed if is_right else spoiled
            outcomes[place, would_end_token].add(_neighbours(text, mark_offset))

    rules = {}
    for (place, ends_token), pairs in sorted(fixed.items()):
        mistakes = len(spoiled[place, ends_token])
        if _are_varied(pairs) and len(pairs) >= _FIXES_PER_MISTAKE * mistakes:
            rules[place] = ends_token
    return rules


def _places(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each place between a mark and a letter or digit, its offset, and the mark's."""
    for match in _ADDRESS_OR_MARK.finditer(text):
        if not match["mark"]:
            continue  # Web addresses stay whole.
        start, end = match.span()
        before, after = _kind(text[start - 1 : start]), _kind(text[end : end + 1])
        mark = fold(match["mark"])
        if before != "_":
            yield f"{before}|{mark}{after}", start, start
        if after != "_":
            yield f"{before}{mark}|{after}", end, start


def _kind(character: str) -> str:
    if character.isdecimal():
        return "0"
    return "a" if _LETTER.match(character) else "_"


def _neighbours(text: str, mark_offset: int) -> tuple[str, str]:
    """Return the runs of letters and digits on the two sides of a mark. Either may be empty."""
    before = _WORD_BEFORE.match(text, 0, mark_offset)[0]
    after = _WORD_AFTER.match(text, mark_offset + 1)[0]
    return fold(before), fold(after)


def _are_varied(pairs: set[tuple[str, str]]) -> bool:
    """Return whether each side of the mark has several different words, if it has any."""
    sides = [set(words) for words in zip(*pairs, strict=True)]
    return all(side == {""} or len(side) >= _FEWEST_NEIGHBOURS for side in sides)
