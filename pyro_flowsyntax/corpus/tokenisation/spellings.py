"""Learning how to tokenise the very spellings that the labelled sentences have.

A spelling is the text of one token or of a few adjacent ones. So a rule can split "il-kelb", make
"zum" a multiword token, or join the two tokens of "'yan".
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from .tokens import (
    MAX_CHARACTERS,
    Example,
    Token,
    cut_like,
    fold,
    locate,
    with_capitals_of,
    without_capitals_of,
)

_MOST_TOKENS = 5  # that a spelling has, before or after its correction


class Piece(NamedTuple):
    """One token of a spelling."""

    form: str  # folded
    words: tuple[str, ...] = ()  # of a multiword token

    def __str__(self) -> str:
        return f"{self.form}({'+'.join(self.words)})" if self.words else self.form


SpellingRules = Mapping[str, tuple[Piece, ...]]  # the tokens of each folded spelling


def longest_match(
    rules: SpellingRules, text: str, tokens: Sequence[Token], first: int
) -> tuple[int, list[Token]]:
    """Apply the rule for the longest spelling that starts with the token numbered `first`.

    Returns:
        The number of tokens that the rule replaces, which is 0 if there is none, and the new ones.
    """
    for count, start, end in _stretches_from(first, tokens):
        pieces = rules.get(fold(text[start:end]))
        forms = cut_like(text[start:end], [piece.form for piece in pieces]) if pieces else None
        if pieces is None or forms is None:
            continue
        new_tokens = []
        for piece, form, token in zip(pieces, forms, locate(forms, text[start:end]), strict=True):
            words = with_capitals_of(form, piece.words) if piece.words else ()
            new_tokens.append(Token(start + token.start, start + token.end, words))
        return count, new_tokens
    return 0, []


def learn_spelling_rules(examples: Sequence[Example]) -> dict[str, tuple[Piece, ...]]:
    """Return a rule for each spelling that was corrected, if most of its uses agree on one."""
    corrected = {spelling for example in examples for spelling in _corrected_spellings(example)}
    votes: dict[str, Counter[tuple[Piece, ...]]] = defaultdict(Counter)
    unchanged: dict[str, set[tuple[Piece, ...]]] = defaultdict(set)
    for example in examples:
        text, predicted, _ = example
        for first in range(len(predicted)):
            for count, start, end in _stretches_from(first, predicted):
                spelling = fold(text[start:end])
                if spelling in corrected:
                    votes[spelling][_pieces(text, example.gold_between(start, end))] += 1
                    unchanged[spelling].add(_pieces(text, predicted[first : first + count]))

    rules = {}
    for spelling, counts in sorted(votes.items()):
        [(pieces, count)] = counts.most_common(1)
        has_majority = 2 * count > counts.total()
        changes_something = unchanged[spelling] != {pieces}
        if has_majority and changes_something and 0 < len(pieces) <= _MOST_TOKENS:
            rules[spelling] = pieces
    return rules


def _stretches_from(first: int, tokens: Sequence[Token]) -> Iterator[tuple[int, int, int]]:
    """Yield the number of tokens, the start and the end of each spelling, the longest first."""
    start = tokens[first].start
    for count in range(min(_MOST_TOKENS, len(tokens) - first), 0, -1):
        end = tokens[first + count - 1].end
        if end - start <= 3 * MAX_CHARACTERS:  # Decomposed letters take more characters.
            yield count, start, end


def _corrected_spellings(example: Example) -> Iterator[str]:
    """Yield the shortest stretches of text on whose tokens we and the user disagree."""
    text, predicted, gold = example
    shared_ends = {token.end for token in predicted} & {token.end for token in gold}
    stretch: list[Token] = []
    for token in predicted:
        stretch.append(token)
        if token.end not in shared_ends:
            continue
        start, end = stretch[0].start, token.end
        if end - start <= MAX_CHARACTERS and example.gold_between(start, end) != stretch:
            yield fold(text[start:end])
        stretch = []


def _pieces(text: str, tokens: Sequence[Token]) -> tuple[Piece, ...]:
    pieces = []
    for start, end, words in tokens:
        form = text[start:end]
        pieces.append(Piece(fold(form), without_capitals_of(form, words) if words else ()))
    return tuple(pieces)
