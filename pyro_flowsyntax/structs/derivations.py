"""Reading structures off a filled chart, from the top down: the best, samples, and the k best.

An item of a chart is a function with its arguments. Called, it gives the scores of the ways to
build it, and a function from the way chosen to what that settles and to the items it leaves.
"""

import heapq
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np

from .semiring import IMPOSSIBLE

Item = tuple  # (function, *arguments)
Fact = tuple[int, ...]  # a word and its tag and, in a tree, its head; or empty
Ways = tuple[np.ndarray, Callable[[int], tuple[Fact, tuple[Item, ...]]]]
_FEWEST_RANKED = 32  # So many of an item's ways are sorted at first, and more if they are needed.


def ways_of(item: Item) -> Ways:
    """Return the scores of the ways to build an item, and the function that follows one."""
    function, *arguments = item
    return function(*arguments)


def derive(top: Item, rng: np.random.Generator | None = None) -> list[Fact]:
    """Return the best structure in a chart of maxima or, given `rng`, a draw from one of sums."""
    facts, pending = [], [top]
    while pending:
        scores, follow = ways_of(pending.pop())
        noise = 0 if rng is None else rng.gumbel(size=scores.shape)
        fact, parts = follow(int((scores + noise).argmax()))
        if fact:
            facts.append(fact)
        pending += parts
    return facts


def to_structures(
    sentences: Iterable[Iterable[list[Fact]]], shape: tuple[int, int, int, int]
) -> np.ndarray:
    """Return each sentence's derivations as one array, with -1 wherever they say nothing.

    Args:
        sentences: For each sentence, its derivations.
        shape: [most derivations, B, T, numbers that a fact gives about its word].
    """
    structures = np.full(shape, -1)
    for b, derivations in enumerate(sentences):
        for number, facts in enumerate(map(np.array, derivations)):
            structures[number, b, facts[:, 0]] = facts[:, 1:]
    return structures


def best_trees(tops: Iterable[Item | None], batch: int, size: int) -> np.ndarray:
    """Return the best tree [B, T, 2] in each sentence's chart of maxima; -1 where it has none."""
    derivations = ([derive(top)] if top else [] for top in tops)
    return to_structures(derivations, (1, batch, size, 2))[0]


class _Path(NamedTuple):
    """A derivation so far."""

    fact: Fact
    before: "_Path | None"
    reading: int  # the same for paths that differ only in tags of one name
    pending: tuple[Item, ...]


def best_first(top: Item, names: Sequence[Hashable]) -> Iterator[list[Fact]]:
    """Yield every structure in a chart of maxima, from the best down.

    The chart tells exactly what each departure from the best way costs, so the cheapest is tried
    next. Of structures that differ only in tags of one name, just the best is given.
    """
    ranked = cache(_best_ways)
    tie_break = count()
    readings: dict[tuple, int] = {}
    seen: set[tuple] = set()
    # Each entry: the score lost so far, a tie-break, a path, and the rank of its next choice.
    agenda = [(0.0, next(tie_break), _Path((), None, -1, (top,)), 0)]
    while agenda:
        regret, _, path, rank = heapq.heappop(agenda)
        while path.pending:
            # An item may have thousands of ways, of which few are ever tried.
            wanted = _FEWEST_RANKED
            while wanted <= rank + 1:
                wanted *= 2
            scores, order, follow = ranked(path.pending[-1], wanted)
            if rank + 1 < len(order):
                further = regret + float(scores[rank] - scores[rank + 1])
                heapq.heappush(agenda, (further, next(tie_break), path, rank + 1))
            fact, parts = follow(int(order[rank]))
            named_fact = (fact[0], names[fact[1]], *fact[2:]) if fact else ()
            reading = readings.setdefault((path.reading, named_fact), len(readings))
            path = _Path(fact, path, reading, path.pending[:-1] + parts)
            rank = 0
            if (reading, path.pending) in seen:  # A better path has been here.
                break
            seen.add((reading, path.pending))
        else:
            yield list(_facts(path))


def _best_ways(item: Item, wanted: int) -> tuple[np.ndarray, np.ndarray, Callable]:
    """As `ways_of`, for the `wanted` best ways in order. Their numbers come after their scores."""
    scores, follow = ways_of(item)
    scores = scores.ravel()
    ways = (scores > IMPOSSIBLE / 2).nonzero()[0]
    if len(ways) > wanted:
        lowest = np.partition(scores[ways], -wanted)[-wanted]
        ways = ways[scores[ways] >= lowest]
    order = ways[np.argsort(-scores[ways], kind="stable")]
    return scores[order], order, follow


def _facts(path: _Path | None) -> Iterator[Fact]:
    while path:
        if path.fact:
            yield path.fact
        path = path.before
