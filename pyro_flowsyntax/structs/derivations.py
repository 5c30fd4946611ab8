"""Reading structures off a filled chart, from the top down: the best, samples, and the k best.

An item of a chart is a function with its arguments. Called, it gives the scores of the ways to
build it, and a function from the way chosen to what that settles and to the items it leaves.
"""

import heapq
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np

from .semiring import IMPOSSIBLE

Item = tuple  # (function, *arguments)
Fact = tuple[int, ...]  # a word and its tag and, in a tree, its head; or empty
Ways = tuple[np.ndarray, Callable[[int], tuple[Fact, tuple[Item, ...]]]]


def derive(top: Item, rng: np.random.Generator | None = None) -> list[Fact]:
    """The best structure in a chart of maxima or, given `rng`, a draw from a chart of sums."""
    facts, pending = [], [top]
    while pending:
        function, *arguments = pending.pop()
        scores, follow = function(*arguments)
        noise = 0 if rng is None else rng.gumbel(size=scores.shape)
        fact, parts = follow(int((scores + noise).argmax()))
        facts += [fact] if fact else []
        pending += parts
    return facts


class _Path(NamedTuple):
    """A derivation so far."""

    fact: Fact
    before: "_Path | None"
    shown: int  # the same for paths that differ only in tags of one name
    pending: tuple[Item, ...]


def best_first(top: Item, names: Sequence[Hashable]) -> Iterator[list[Fact]]:
    """Every structure in a chart of maxima, from the best down.

    The chart tells exactly what each departure from the best way costs, so the cheapest is tried
    next. Of structures that differ only in tags of one name, just the best is given.
    """

    @cache
    def ranked(item: Item) -> tuple[np.ndarray, np.ndarray, Callable]:
        scores, follow = item[0](*item[1:])
        scores = scores.ravel()
        order = np.argsort(-scores, kind="stable")[: (scores > IMPOSSIBLE / 2).sum()]
        return scores[order], order, follow

    tie_break, shown, seen = count(), {}, set()  # type: ignore[var-annotated]
    agenda = [(0.0, next(tie_break), _Path((), None, -1, (top,)), 0)]
    while agenda:
        regret, _, path, rank = heapq.heappop(agenda)
        while path.pending:
            scores, order, follow = ranked(path.pending[-1])
            if rank + 1 < len(order):
                further = regret + float(scores[rank] - scores[rank + 1])
                heapq.heappush(agenda, (further, next(tie_break), path, rank + 1))
            fact, parts = follow(int(order[rank]))
            key = path.shown, fact and (fact[0], names[fact[1]], *fact[2:])
            number, rank = shown.setdefault(key, len(shown)), 0
            path = _Path(fact, path, number, path.pending[:-1] + parts)
            if (number, path.pending) in seen:  # A better path has been here.
                break
            seen.add((number, path.pending))
        else:
            yield list(_facts(path))


def _facts(path: _Path | None) -> Iterator[Fact]:
    while path:
        if path.fact:
            yield path.fact
        path = path.before
