"""Eisner's algorithm for decoding, over the few tags that each word still has, compiled.

A *sense* is a word with one of its tags. With a sentence's N senses laid end to end, every inner
loop runs over adjacent ones, O(TN²) in all. The chart fills from the right. Each word's weight is
scaled so that its widest right half is 1, which keeps the rest in range if no arc is far below 1.
"""

from functools import partial
from typing import Any

import numpy as np

from . import compiled

kernel = partial(compiled.kernel, finite=True)
_U: Any = np.uint64  # An index that cannot be negative lets a loop vectorise.


@kernel
def _dot(a: np.ndarray, i: int, b: np.ndarray, j: int, low: int, high: int, best: bool) -> float:
    total = 0.0
    if best:
        for n in range(_U(low), _U(high)):
            total = max(total, a[_U(i), n] * b[_U(j), n])
    else:
        for n in range(_U(low), _U(high)):
            total += a[_U(i), n] * b[_U(j), n]
    return total


@kernel
def _add(a: np.ndarray, i: int, factor: float, b: np.ndarray, j: int, low: int, best: bool) -> None:
    """Row i of `a` takes in row j of `b`, from column `low` on."""
    if best:
        for n in range(_U(low), _U(a.shape[1])):
            a[_U(i), n] = max(a[_U(i), n], factor * b[_U(j), n])
    else:
        for n in range(_U(low), _U(a.shape[1])):
            a[_U(i), n] += factor * b[_U(j), n]


@kernel
def _both(
    x: np.ndarray, i: int, dx: np.ndarray, factor: float, slope: np.ndarray, j: int, low: int
) -> float:
    """Reverses an `_add` of `factor` × row i of `x`, whose result has row j of `slope`."""
    total = 0.0
    for n in range(_U(low), _U(x.shape[1])):
        total += slope[_U(j), n] * x[_U(i), n]
        dx[_U(i), n] += factor * slope[_U(j), n]
    return total


@kernel
def _inside(senses: tuple, tables: tuple, chart: tuple, best: bool) -> None:
    first, word, tag, weight = senses
    _, stop, link, arcs = tables
    # Halves are [far end, head], closed once the head stops. Arcs are [earlier, later sense].
    left, right, closed_left, closed_right, left_arc, right_arc, later = chart
    size, count = len(first) - 1, len(word)
    for i in range(size - 1, -1, -1):
        low, widest = first[i + 1], 0.0
        for h in range(first[i], low):
            later[0, low:], right[i, h], own = 0, weight[h], tag[h]
            for j in range(i + 1, size):
                for d in range(first[j], first[j + 1]):
                    one = link[1, 0, own, tag[d]] * weight[h] * closed_left[i + 1, d]
                    more = link[1, 1, own, tag[d]] * later[0, d]
                    right_arc[h, d] = arcs[j, i + 1] * (max(one, more) if best else one + more)
                right[j, h] = _dot(right_arc, h, closed_right, j, low, first[j + 1], best)
                _add(later, 0, right[j, h], closed_left, j + 1, first[j + 1], best)
            widest = max(widest, right[size - 1, h])
        shrink = 1 / widest
        for h in range(first[i], low):
            for d in range(low, _U(count)):
                right_arc[h, d] *= shrink
            for j in range(i, size):
                right[j, h] *= shrink
                closed_right[j, h] = right[j, h] * stop[1, min(j - i, 1), tag[h]]
        for d in range(first[i], low):
            later[0, low:], own = 0, tag[d]
            for m in range(i, size - 2):
                _add(later, 0, closed_right[m, d], left, m + 1, first[m + 2], best)
            for h in range(low, _U(count)):
                one = link[0, 0, own, tag[h]] * closed_right[word[h] - _U(1), d]
                more = link[0, 1, own, tag[h]] * later[0, h]
                left_arc[d, h] = arcs[i, word[h] + _U(1)] * (max(one, more) if best else one + more)
        for d in range(first[i], _U(count)):
            closed_left[i, d] = stop[0, 0, tag[d]] if d < low else left[i, d] * stop[0, 1, tag[d]]
            _add(left, i, closed_left[i, d], left_arc, d, first[word[d] + _U(1)], best)


@kernel
def _outside(
    senses: tuple, tables: tuple, chart: tuple, rooted: np.ndarray, heads: np.ndarray
) -> np.ndarray:
    """Reverses `_inside`, adding up the marginals of arcs in `heads`. Returns those of senses."""
    first, word, tag, _ = senses
    _, stop, link, arcs = tables
    left, right, closed_left, closed_right, left_arc, right_arc, d_later = chart
    size, count, shares = len(first) - 1, len(word), rooted / rooted.sum()
    d_left, d_closed_left = np.zeros_like(left), np.zeros_like(left)
    d_closed_right, d_left_arc, d_arc = (
        np.zeros_like(left),
        np.zeros_like(left_arc),
        np.empty(count),
    )
    for n in range(count):
        heads[word[n], 0] += shares[n]
        if shares[n]:
            d_closed_left[0, n] = shares[n] / closed_left[0, n]
            d_closed_right[size - 1, n] = shares[n] / closed_right[size - 1, n]
    for i in range(size):
        low = first[i + 1]
        for back in range(count - np.int64(first[i])):
            d = _U(count - 1 - back)
            beyond = first[word[d] + _U(1)]
            pull = _both(left_arc, d, d_left_arc, closed_left[i, d], d_left, i, beyond)
            d_left[i, d] += (d_closed_left[i, d] + pull) * stop[0, 1, tag[d]]
        for d in range(first[i], low):
            own = tag[d]
            for h in range(low, _U(count)):
                share, pull = d_left_arc[d, h] * left_arc[d, h], d_left_arc[d, h]
                heads[i, word[h] + _U(1)] += share
                shares[d] += share
                pull *= arcs[i, word[h] + _U(1)]
                d_closed_right[word[h] - _U(1), d] += pull * link[0, 0, own, tag[h]]
                d_later[0, h] = pull * link[0, 1, own, tag[h]]
            for m in range(i, size - 2):
                factor, beyond = closed_right[m, d], first[m + 2]
                d_closed_right[m, d] += _both(left, m + 1, d_left, factor, d_later, 0, beyond)
        for h in range(first[i], low):
            d_arc[low:], own = 0, tag[h]
            for j in range(size - 1, i, -1):
                high = first[j + 1]
                pull = _both(closed_left, j + 1, d_closed_left, right[j, h], d_later, 0, high)
                pull += d_closed_right[j, h] * stop[1, 1, own]
                for d in range(low, high):
                    d_arc[d] += pull * closed_right[_U(j), d]
                    d_closed_right[_U(j), d] += pull * right_arc[h, d]
                for d in range(first[j], high):
                    share, pull = d_arc[d] * right_arc[h, d], d_arc[d] * arcs[j, i + 1]
                    heads[j, i + 1] += share
                    shares[d] += share
                    d_closed_left[i + 1, d] += pull * link[1, 0, own, tag[d]] * right[i, h]
                    d_later[0, d] = pull * link[1, 1, own, tag[d]]
    return shares


@kernel
def _trace_back(senses: tuple, link: np.ndarray, chart: tuple, root: int, tree: np.ndarray) -> None:
    first, word, tag = [values.astype(np.int64) for values in senses[:3]]
    left, right, closed_left, closed_right, left_arc, right_arc, _ = chart
    tree[word[root], 0], tree[word[root], 1] = tag[root], 0
    halves = [(root, 0), (root, len(first) - 2)]
    while halves:
        h, end = halves.pop()
        i, step = word[h], 1 if end > word[h] else -1
        if end == i:
            continue
        d, split, top = 0, i, -1.0
        for n in range(first[i + 1], first[end + 1]) if step > 0 else range(first[end], first[i]):
            if step > 0:
                score = right_arc[h, n] * closed_right[end, n]
            else:
                score = left_arc[n, h] * closed_left[end, n]
            if score > top:
                d, top = n, score
        top = -1.0
        for m in range(i, word[d], step):  # where the head's earlier dependents end
            if step > 0:
                score = link[1, int(m != i), tag[h], tag[d]] * right[m, h] * closed_left[m + 1, d]
            else:
                score = link[0, int(m != i), tag[d], tag[h]] * closed_right[m - 1, d]
                score *= left[m, h] if m != i else 1.0
            if score > top:
                split, top = m, score
        tree[word[d], 0], tree[word[d], 1] = tag[d], i + 1
        for half in (d, end), (h, split), (d, split + step):
            halves.append(half)


@kernel
def decode(
    sentences: np.ndarray,
    lengths: np.ndarray,
    root: np.ndarray,  # [K] weights
    stop: np.ndarray,  # [side, valence, K]
    link: np.ndarray,  # [side, valence, K earlier, K later]: going on, and taking the dependent
    emission: np.ndarray,  # [B, T, K], zero for the tags to leave out
    arcs: np.ndarray,  # [G, T, T + 1]
    best: bool,
    trees: np.ndarray,  # out, if `best`: [B, T, 2]
    arc_marginals: np.ndarray,  # out, otherwise: [B, T, T + 1]
    tag_marginals: np.ndarray,  # and [B, T, K]
) -> None:
    for b in sentences:
        size, first, count = lengths[b], np.zeros(lengths[b] + 1, _U), 0
        word, tag = np.empty(size * len(root), _U), np.empty(size * len(root), _U)
        weight = np.empty(len(word))
        for t in range(size):
            for k in range(len(root)):
                word[count], tag[count], weight[count] = t, k, emission[b, t, k]
                count += emission[b, t, k] > 0
            first[t + 1] = count
        senses, own = (first, word[:count], tag, weight), arcs[b % len(arcs)]
        halves, pairs = np.zeros((4, size + 1, count)), np.empty((2, count, count))
        chart = halves[0], halves[1], halves[2], halves[3], pairs[0], pairs[1], np.empty((1, count))
        _inside(senses, (root, stop, link, own), chart, best)
        rooted = np.empty(count)
        for n in range(count):
            rooted[n] = root[tag[n]] * own[word[n], 0] * halves[2, 0, n] * halves[3, size - 1, n]
        if best:
            _trace_back(senses, link, chart, rooted.argmax(), trees[b])
            continue
        shares = _outside(senses, (root, stop, link, own), chart, rooted, arc_marginals[b])
        for n in range(count):
            tag_marginals[b, word[n], tag[n]] = shares[n]
