"""Telling punctuation from words, and attaching it to a tree that was built without it."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from ..errors import InputError

# Unicode calls these symbols, but they are typed as quotes, brackets and rules.
_SYMBOLS_USED_AS_MARKS = "`´<>|~ "
# Unicode calls these punctuation, but they are read aloud as words.
_MARKS_USED_AS_WORDS = "%％﹪٪‰‱؉؊&＆﹠#＃@＠§¶"
_MARK = rf"[[\p{{P}}\p{{Cf}}{_SYMBOLS_USED_AS_MARKS}]--[{_MARKS_USED_AS_WORDS}]]"
_RULE = "={2,}+"
_PENN_BRACKET = "(?i:-[LR][RSC]B-)"
_PUNCTUATION = regex.compile(f"(?V1)(?:{_MARK}|{_RULE})++|{_PENN_BRACKET}")


@lru_cache(maxsize=1 << 16)
def is_punctuation(word: str) -> bool:
    """Return whether the word is nothing but punctuation, in any script or as a Penn escape.

    >>> [word for word in ["।", "``", "-LRB-", "%", "&", "$", "#", "U.S."] if is_punctuation(word)]
    ['।', '``', '-LRB-']
    """
    return _PUNCTUATION.fullmatch(word) is not None


def attach_punctuation(words: Sequence[str], heads_of_kept: Sequence[int]) -> list[int]:
    """Extend a tree over the words that are not punctuation to the whole sentence.

    A mark between two words is attached to their lowest common ancestor. If that would cross an
    arc, which UD forbids, it is attached to the word before it. A mark at either end is attached
    to the root word. If there is only punctuation, the first mark is the root.

    >>> attach_punctuation(["Well", ",", "owls", "hunt", "."], [3, 3, 0])
    [4, 4, 4, 0, 4]

    Args:
        words: All the sentence's words, with the punctuation.
        heads_of_kept: The heads of the words that are not punctuation, counted among those words
            from 1, with 0 for the root.

    Returns:
        The heads of all the words.
    """
    kept = [number for number, word in enumerate(words, 1) if not is_punctuation(word)]
    if len(kept) != len(heads_of_kept):
        raise InputError(f"got {len(heads_of_kept)} heads for {len(kept)} words")
    if not kept:
        return [0 if index == 0 else 1 for index in range(len(words))]

    head_of = {}
    for word, head in zip(kept, heads_of_kept, strict=True):
        head_of[word] = kept[head - 1] if head else 0
    root = _path_to_root(kept[0], head_of)[-1]

    heads = [head_of.get(number, root) for number in range(1, len(words) + 1)]
    for left, right in pairwise(kept):
        marks_between = range(left + 1, right)
        if marks_between:
            ancestor = _lowest_common_ancestor(left, right, head_of) or root
            if ancestor not in (left, right) and _crosses_an_arc(left + 1, ancestor, head_of):
                ancestor = left
            for mark in marks_between:
                heads[mark - 1] = ancestor
    return heads


def _crosses_an_arc(mark: int, head: int, head_of: dict[int, int]) -> bool:
    """Return whether an arc has one end between the mark and this head, and the other outside."""
    first, last = sorted((mark, head))
    for word, its_head in head_of.items():
        start, end = (word, its_head) if word < its_head else (its_head, word)
        if start < first < end < last or first < start < last < end:
            return True
    return False


def _lowest_common_ancestor(left: int, right: int, head_of: dict[int, int]) -> int | None:
    """Return the lowest word that is or governs both words, or None if there is none."""
    left_path = set(_path_to_root(left, head_of))
    for word in _path_to_root(right, head_of):
        if word in left_path:
            return word
    return None


def _path_to_root(word: int, head_of: dict[int, int]) -> list[int]:
    """Return the word and then its ancestors, ending with the root word."""
    path = [word]
    while head_of[word] != 0:
        word = head_of[word]
        path.append(word)
        if len(path) > len(head_of):
            raise InputError("the heads form a cycle, not a tree")
    return path
