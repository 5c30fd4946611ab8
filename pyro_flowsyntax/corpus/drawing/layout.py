"""What every drawing of a sentence shares: which tags are shown, and where the arcs go."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from ..sentence import Sentence

LONGEST = 200  # the greatest number of words in one drawing


class Arc(NamedTuple):
    """One arc of a drawn tree.

    Attributes:
        head: The index of the head word, from 0.
        dependent: The index of the dependent word, from 0.
        level: The arc's height, from 1. It lies above every arc that it spans or crosses.
    """

    head: int
    dependent: int
    level: int


class LabelledWord(NamedTuple):
    """A word with the labels that are drawn beside it. A label that is not drawn is "".

    Attributes:
        word: The word.
        tag: Its main tag.
        word_class: Its XPOS, if the main tag is its UPOS and the two columns differ.
        relation: Its relation to its head.
    """

    word: str
    tag: str = ""
    word_class: str = ""
    relation: str = ""


def stack_arcs(sentence: Sentence, over_phrases: bool = False) -> list[Arc]:
    """Give each arc between two words a level, so that no two arcs overlap.

    Args:
        sentence: A sentence with heads.
        over_phrases: Whether an arc must also lie above the arcs among its dependent's descendants.

    Returns:
        The arcs, inner ones first. The arc to the root word is not among them.
    """
    head_of = {word: head - 1 for word, head in enumerate(sentence.heads) if head}
    if over_phrases:
        words_under = _subtrees(head_of, len(sentence))
    else:
        words_under = [{word} for word in range(len(sentence))]

    # The gaps that each arc must clear. Gap i lies between word i and the next.
    gaps_under = {}
    for dependent, head in head_of.items():
        words = words_under[dependent] | {head}
        gaps_under[dependent] = range(min(words), max(words))

    highest_level = [0] * len(sentence)  # of the arcs so far, over each gap
    arcs = []
    for dependent in sorted(head_of, key=lambda word: len(gaps_under[word])):
        head = head_of[dependent]
        level = 1 + max((highest_level[gap] for gap in gaps_under[dependent]), default=0)
        for gap in range(min(head, dependent), max(head, dependent)):
            highest_level[gap] = level
        arcs.append(Arc(head, dependent, level))
    return arcs


def _subtrees(head_of: dict[int, int], length: int) -> list[set[int]]:
    """Return, for each word, the set of that word and its descendants."""
    subtrees = [{word} for word in range(length)]
    for word in range(length):
        ancestor = head_of.get(word)
        # A treebank's heads may form a cycle, which leads back to a subtree that has the word.
        while ancestor is not None and word not in subtrees[ancestor]:
            subtrees[ancestor].add(word)
            ancestor = head_of.get(ancestor)
    return subtrees


def class_names(sentence: Sentence) -> list[str]:
    """Return each word's class: from XPOS, where induced classes go, or else UPOS."""
    tags = sentence.xpos if any(sentence.xpos) else sentence.upos
    return [tag or "" for tag in tags]


def runs_leftwards(words: Iterable[str]) -> bool:
    """Return whether most letters are of a script that is read from right to left.

    >>> runs_leftwards(["CNN", "گزارش", "داد"]), runs_leftwards(["12", "owls"])
    (True, False)
    """
    directions = Counter(
        unicodedata.bidirectional(letter) for word in words for letter in word[:40]
    )
    right_to_left = directions["R"] + directions["AL"]  # AL is Unicode's class for Arabic letters.
    return right_to_left > directions["L"]


def has_tree(sentence: Sentence) -> bool:
    """Return whether every word has a head, and there are few enough words to draw the tree."""
    return 0 < len(sentence) <= LONGEST and None not in sentence.heads


def labelled_words(sentence: Sentence, show_upos: bool, show_relations: bool) -> list[LabelledWord]:
    """Return each word with its labels. Words beyond `LONGEST` are replaced by a count of them.

    Args:
        sentence: An analysed sentence.
        show_upos: Whether UPOS is the main tag. Otherwise the word's class is.
        show_relations: Whether the words get their relations.
    """
    blanks = [""] * len(sentence)
    tags = class_names(sentence)
    word_classes = blanks
    if show_upos and any(sentence.upos):
        tags = [tag or "" for tag in sentence.upos]
        if sentence.xpos != sentence.upos:
            word_classes = [tag or "" for tag in sentence.xpos]
    relations = blanks
    if show_relations:
        relations = [relation or "" for relation in sentence.relations]

    words = list(map(LabelledWord, sentence, tags, word_classes, relations))
    if len(words) <= LONGEST:
        return words
    return [*words[:LONGEST], LabelledWord(f"... and {len(words) - LONGEST:,} more")]
