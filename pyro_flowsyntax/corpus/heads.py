"""Partial dependency trees: checking them, restricting them to some words, and completing them.

Words and heads count from 1. The root word's head is 0, and a head that is not known is None.
"""

from collections.abc import Sequence

from ..errors import InputError
from .sentence import Sentence

Heads = Sequence[int | None]


def word_location(sentence: Sentence, index: int, number: int) -> str:
    """Return where a word is, for an error message: its file and line, or else its position.

    Args:
        sentence: The word's sentence.
        index: The word's index in the sentence, from 0.
        number: The sentence's index in its corpus, from 0.
    """
    return sentence.location_of(index) or f"sentence {number + 1}, word {index + 1}"


def check_heads(sentence: Sentence, number: int) -> None:
    """Check that some tree has all the heads that the sentence gives.

    Args:
        sentence: A sentence in which any heads may be missing.
        number: Its index in its corpus, from 0, for the error message.

    Raises:
        InputError: If the sentence has two roots, or its heads form a cycle.
    """
    heads = sentence.heads
    roots = [index for index, head in enumerate(heads) if head == 0]
    if len(roots) > 1:
        raise InputError(
            f"{word_location(sentence, roots[1], number)}: {sentence[roots[1]]!r} is a second "
            f"root, after {sentence[roots[0]]!r}; write _ for a head that is not known"
        )
    for word in range(1, len(heads) + 1):
        ancestors = _ancestors(word, heads)
        if word in ancestors:
            cycle = [word, *ancestors[: ancestors.index(word)], word]
            path = " -> ".join(repr(sentence[member - 1]) for member in cycle)
            place = word_location(sentence, word - 1, number)
            raise InputError(f"{place}: the heads form a cycle: {path}")


def heads_among(heads: Heads, kept: Sequence[bool]) -> list[int]:
    """Restrict a tree to some of its words. A word whose head goes takes its nearest kept ancestor.

    >>> heads_among([2, 3, 0, None], [True, False, True, True])
    [2, 0, -1]

    Args:
        heads: Each word's head. They must form no cycle.
        kept: Whether each word is kept.

    Returns:
        The head of each kept word, counted among the kept words, or -1 if it is not known.
    """
    kept_words = [word for word, is_kept in enumerate(kept, 1) if is_kept]
    new_number = {old: new for new, old in enumerate([0, *kept_words])}
    new_heads = []
    for word in kept_words:
        head = heads[word - 1]
        while head is not None and head not in new_number:
            head = heads[head - 1]
        new_heads.append(-1 if head is None else new_number[head])
    return new_heads


def crossing_words(heads: Sequence[int]) -> list[int]:
    """Return the words whose arcs are not projective. A head that is not known is -1.

    Such an arc passes over a word that is known not to descend from its head.

    >>> crossing_words([3, 4, 0, 3]), crossing_words([2, 0, 2])
    ([2], [])
    """
    known = [None if head < 0 else head for head in heads]
    ancestors = [_ancestors(word, known) for word in range(1, len(heads) + 1)]

    def may_descend(word: int, head: int) -> bool:
        top = (ancestors[word - 1] or [word])[-1]
        could_join = known[top - 1] is None and top not in ancestors[head - 1]
        return could_join or head in ancestors[word - 1]

    crossing = []
    for word, head in enumerate(heads, 1):
        between = range(min(word, head) + 1, max(word, head))
        if head > 0 and not all(may_descend(other, head) for other in between):
            crossing.append(word)
    return crossing


def complete_tree(given: Heads, proposed: Sequence[int]) -> list[int]:
    """Complete a partial tree.

    A word with no given head takes the proposed one, unless that would make a cycle or a second
    root. It then takes the nearest word that makes no cycle, or else becomes the root.

    >>> complete_tree([2, None, None], [0, 1, 2])
    [2, 0, 2]

    Args:
        given: The heads to keep, which `check_heads` accepts.
        proposed: A head for every word, such as a parser's.

    Returns:
        The heads of one tree.
    """
    heads = list(given)
    words = range(1, len(heads) + 1)
    for word in words:
        if heads[word - 1] is None and _can_attach(word, proposed[word - 1], heads):
            heads[word - 1] = proposed[word - 1]
    for word in words:
        if heads[word - 1] is None:
            nearest_first = sorted(words, key=lambda head: abs(head - word))
            candidates = [*nearest_first, 0]
            heads[word - 1] = next(head for head in candidates if _can_attach(word, head, heads))
    return [head or 0 for head in heads]


def _can_attach(word: int, head: int, heads: Heads) -> bool:
    """Return whether giving `word` this head makes neither a second root nor a cycle."""
    if head == 0:
        return 0 not in heads
    return head != word and word not in _ancestors(head, heads)


def _ancestors(word: int, heads: Heads) -> list[int]:
    """Return a word's known ancestors, nearest first. A cycle is followed at least once round."""
    ancestors: list[int] = []
    head = heads[word - 1]
    while head and len(ancestors) < len(heads):
        ancestors.append(head)
        head = heads[head - 1]
    return ancestors
