"""Eisner's algorithm for the best tree over plain arcs, compiled.

The charts are indexed [head, far end]. A `half` ends anywhere, and a `last` ends at the head's
outermost dependent. The letters h, d and m stand for words.
"""

import numpy as np

from .compiled import helper, kernel


@kernel
def best_heads(
    sentences: np.ndarray, lengths: np.ndarray, arcs: np.ndarray, heads: np.ndarray
) -> None:
    """Write to `heads` [B, T] the projective trees with the greatest sums of `arcs`."""
    longest = arcs.shape[1]
    half, last = np.zeros((longest, longest)), np.zeros((longest, longest))
    for b in sentences:
        _fill(lengths[b], arcs[b], half, last)
        _trace_back(lengths[b], arcs[b], half, last, heads[b])


@helper
def _fill(size: int, arcs: np.ndarray, half: np.ndarray, last: np.ndarray) -> None:
    """Fill the charts. They keep no pointers back, whose branches would take most of the time."""
    for width in range(1, size):
        for first in range(size - width):
            end = first + width
            between = -np.inf
            for m in range(first, end):
                between = max(between, half[first, m] + half[end, m + 1])
            last[first, end] = between + arcs[end, first + 1]
            last[end, first] = between + arcs[first, end + 1]
            rightwards = leftwards = -np.inf
            for m in range(first, end):
                rightwards = max(rightwards, last[first, m + 1] + half[m + 1, end])
                leftwards = max(leftwards, last[end, m] + half[m, first])
            half[first, end], half[end, first] = rightwards, leftwards


@helper
def _trace_back(
    size: int, arcs: np.ndarray, half: np.ndarray, last: np.ndarray, heads: np.ndarray
) -> None:
    """Write the heads [T] of the best tree. Of ways that tie, the nearest to the head wins."""
    root, best = 0, -np.inf
    for h in range(size):
        score = arcs[h, 0] + half[h, 0] + half[h, size - 1]
        if score > best:
            root, best = h, score
    heads[root] = 0

    halves = [(root, 0), (root, size - 1)]
    while halves:
        h, end = halves.pop()
        if h == end:
            continue
        step = 1 if end > h else -1
        d, best = end, -np.inf  # the head's outermost dependent
        for m in range(h + step, end + step, step):
            if last[h, m] + half[m, end] > best:
                d, best = m, last[h, m] + half[m, end]
        split, best = h, -np.inf  # where its nearer dependents end
        for m in range(h, d, step):
            if half[h, m] + half[d, m + step] > best:
                split, best = m, half[h, m] + half[d, m + step]
        heads[d] = h + 1
        for pending in (d, end), (h, split), (d, split + step):
            halves.append(pending)
