"""Where the arcs of a sentence go, for every way of drawing it."""

from typing import NamedTuple

from .corpus import Sentence


class Arc(NamedTuple):
    head: int  # counting from 0
    dependent: int
    level: int  # from 1, and above every arc that it spans or crosses


def stack_arcs(sentence: Sentence) -> list[Arc]:
    """The arcs between words, shortest first. The root's is left to the caller."""
    pairs = [(head - 1, word) for word, head in enumerate(sentence.heads) if head]
    gaps = [0] * len(sentence)  # the highest level so far between each word and the next
    arcs = []
    for head, word in sorted(pairs, key=lambda pair: abs(pair[0] - pair[1])):
        left, right = sorted((head, word))
        level = 1 + max(gaps[left:right], default=0)
        gaps[left:right] = [level] * (right - left)
        arcs.append(Arc(head, word, level))
    return arcs


def shown_tags(sentence: Sentence) -> list[str]:
    """XPOS, where induced classes go, or else UPOS."""
    return [tag or "" for tag in (sentence.xpos if any(sentence.xpos) else sentence.upos)]
