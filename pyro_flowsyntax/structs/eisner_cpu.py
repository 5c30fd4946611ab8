"""The sum of `eisner` and its outside pass, and the best tree over plain arcs, compiled.

Chart entries are `scaled` vectors over a word's possible tags, indexed [side, head, far end].
Both halves of a head carry the square root of its emission, as in `tree_cpu`.
"""

import math

import numpy as np
from torch import Tensor

from .compiled import Counts, in_threads, kernel, probabilities, to_array
from .scaled import NOTHING, power, rescale
from .semiring import centre_emission


@kernel
def _inside(size: int, tags: np.ndarray, tables: tuple, chart: tuple, pairs: np.ndarray) -> None:
    _, decision, attachment, emission, arcs, arc_scale = tables
    half, closed, last, scale, last_scale = chart
    most, later = tags.shape[1], attachment.shape[3] - 1
    for width in range(size):
        for first in range(size - width):
            for side in range(2):
                step = 2 * side - 1
                h, d = (first, first + width) if side else (first + width, first)
                decided, attached = h % len(decision), h % len(attachment)
                for a in range(most):
                    half[side, h, d, a] = 0 if width else emission[h, tags[h, a]]
                top = 0
                if width:
                    top = _pairs(side, h, d, chart, pairs)
                    for a in range(most):
                        tag = tags[h, a]
                        for b in range(most):
                            total = 0.0
                            for v in range(2):
                                go = decision[decided, tag, side, v, 0]
                                taken = attachment[attached, tag, side, min(v, later), tags[d, b]]
                                total += pairs[v, a, b] * go * taken
                            last[h, d, a * most + b] = total * arcs[d, h + 1]
                    last_scale[h, d] = rescale(last[h, d], top + arc_scale[d, h + 1])
                    top = 2 * NOTHING
                    for m in range(h + step, d + step, step):
                        top = max(top, last_scale[h, m] + scale[side, m, d])
                    for m in range(h + step, d + step, step):
                        factor = power(last_scale[h, m] + scale[side, m, d] - top)
                        for a in range(most):
                            total = 0.0
                            for b in range(most):
                                total += last[h, m, a * most + b] * closed[side, m, d, b]
                            half[side, h, d, a] += factor * total
                scale[side, h, d] = rescale(half[side, h, d], top)
                for a in range(most):
                    stop = decision[decided, tags[h, a], side, min(width, 1), 1]
                    closed[side, h, d, a] = half[side, h, d, a] * stop


@kernel
def _pairs(side: int, h: int, d: int, chart: tuple, pairs: np.ndarray) -> int:
    """Fills `pairs` [valence, M, M] with all that lies between h and d. Returns its exponent."""
    half, closed, _, scale, _ = chart
    step, top, most = 2 * side - 1, 2 * NOTHING, half.shape[3]
    for m in range(h, d, step):
        top = max(top, scale[side, h, m] + scale[1 - side, d, m + step])
    pairs[:] = 0
    for m in range(h, d, step):
        factor, v = power(scale[side, h, m] + scale[1 - side, d, m + step] - top), int(m != h)
        for a in range(most):
            own = factor * half[side, h, m, a]
            for b in range(most):
                pairs[v, a, b] += own * closed[1 - side, d, m + step, b]
    return top


@kernel
def _outside(
    size: int,
    tags: np.ndarray,
    tables: tuple,
    chart: tuple,
    pairs: np.ndarray,
    slopes: tuple,
    used: tuple,
) -> None:
    """Reverses `_inside`. Each `d_` array is the derivative of log Z by the rescaled entries."""
    _, decision, attachment, _, arcs, arc_scale = tables
    half, closed, last, scale, last_scale = chart
    d_half, d_closed, d_last = slopes
    _, decision_counts, attachment_counts, emission_counts, arc_counts = used
    most, later = tags.shape[1], attachment.shape[3] - 1
    for width in range(size - 1, -1, -1):
        for first in range(size - width):
            for side in range(2):
                step = 2 * side - 1
                h, d = (first, first + width) if side else (first + width, first)
                decided, attached, v = h % len(decision), h % len(attachment), min(width, 1)
                for a in range(most):
                    pull = d_closed[side, h, d, a] * decision[decided, tags[h, a], side, v, 1]
                    decision_counts[decided, tags[h, a], side, v, 1] += pull * half[side, h, d, a]
                    d_half[side, h, d, a] += pull
                    if width == 0 and side:
                        emission_counts[h, tags[h, a]] += d_half[1, h, h, a] * half[1, h, h, a]
                if width == 0 or scale[side, h, d] == NOTHING:
                    continue
                for m in range(h + step, d + step, step):
                    factor = power(last_scale[h, m] + scale[side, m, d] - scale[side, h, d])
                    for a in range(most):
                        pull = factor * d_half[side, h, d, a]
                        for b in range(most):
                            d_last[h, m, a * most + b] += pull * closed[side, m, d, b]
                            d_closed[side, m, d, b] += pull * last[h, m, a * most + b]
                if last_scale[h, d] == NOTHING:
                    continue
                top = _pairs(side, h, d, chart, pairs)
                arc = arcs[d, h + 1] * power(top + arc_scale[d, h + 1] - last_scale[h, d])
                for v in range(2):
                    for a in range(most):
                        tag, row = tags[h, a], min(v, later)
                        go, count = arc * decision[decided, tag, side, v, 0], 0.0
                        for b in range(most):
                            pull = go * attachment[attached, tag, side, row, tags[d, b]]
                            pull *= d_last[h, d, a * most + b]
                            share, pairs[v, a, b] = pull * pairs[v, a, b], pull
                            attachment_counts[attached, tag, side, row, tags[d, b]] += share
                            count += share
                        decision_counts[decided, tag, side, v, 0] += count
                        arc_counts[d, h + 1] += count
                for m in range(h, d, step):
                    factor = power(scale[side, h, m] + scale[1 - side, d, m + step] - top)
                    v = int(m != h)
                    for a in range(most):
                        own, total = factor * half[side, h, m, a], 0.0
                        for b in range(most):
                            total += pairs[v, a, b] * closed[1 - side, d, m + step, b]
                            d_closed[1 - side, d, m + step, b] += pairs[v, a, b] * own
                        d_half[side, h, m, a] += factor * total


@kernel
def _sentence(size: int, tags: np.ndarray, tables: tuple, used: tuple, counting: bool) -> float:
    root, _, _, _, arcs, arc_scale = tables
    most, end = tags.shape[1], size - 1
    half, closed = np.empty((2, size, size, most)), np.empty((2, size, size, most))
    last, pairs = np.empty((size, size, most * most)), np.empty((2, most, most))
    scale = np.empty((2, size, size), np.int64)
    chart = half, closed, last, scale, np.empty((size, size), np.int64)
    _inside(size, tags, tables, chart, pairs)
    scales = scale[0, :, 0] + scale[1, :, end] + arc_scale[:size, 0]
    top, rooting = scales.max(), np.empty((size, most))
    for h in range(size):
        for a in range(most):
            rooting[h, a] = power(scales[h] - top) * arcs[h, 0] * root[h % len(root), tags[h, a]]
    rooted = rooting * closed[0, :, 0] * closed[1, :, end]
    mass = rooted.sum()
    if mass == 0:
        return -np.inf
    if counting:
        d_closed = np.zeros_like(closed)
        for h in range(size):
            for a in range(most):
                d_closed[0, h, 0, a] = rooting[h, a] * closed[1, h, end, a] / mass
                d_closed[1, h, end, a] = rooting[h, a] * closed[0, h, 0, a] / mass
                used[0][h % len(root), tags[h, a]] += rooted[h, a] / mass
                used[4][h, 0] += rooted[h, a] / mass
        slopes = np.zeros_like(half), d_closed, np.zeros_like(last)
        _outside(size, tags, tables, chart, pairs, slopes, used)
    return math.log(mass) + top * math.log(2)


@kernel
def _run(
    sentences: np.ndarray,
    lengths: np.ndarray,
    tags: np.ndarray,
    tables: tuple,
    used: tuple,
    counting: bool,
    total: np.ndarray,
) -> None:
    root, decision, attachment, emission, arcs, arc_scale = tables
    for b in sentences:
        grammar = root[b % len(root)], decision[b % len(decision)], attachment[b % len(attachment)]
        own = (*grammar, emission[b], arcs[b % len(arcs)], arc_scale[b % len(arcs)])
        g = b % len(used[0])
        counted = used[0][g], used[1][g], used[2][g], used[3][b], used[4][b]
        total[b] = _sentence(lengths[b], tags[b], own, counted, counting)


def counts(
    lengths: Tensor, tags: Tensor, *tables: Tensor, counting: bool, pooled: bool = False
) -> Counts:
    """log Z [B] and, if `counting`, each sentence's expected use of the five tables.

    With `pooled`, the use of the grammar is summed over the sentences, in one thread.
    """
    *grammar, emission, arcs = tables
    centred, shift = centre_emission(emission, lengths)
    bits = to_array(arcs) / math.log(2)
    exponents = np.nan_to_num(np.floor(bits), neginf=NOTHING).clip(NOTHING, -NOTHING)
    weights = (
        *(np.exp(to_array(table)) for table in grammar),
        probabilities(centred / 2),
        np.exp2(bits - exponents),
        exponents.astype(np.int64),
    )
    batch, kept = len(lengths), len(lengths) if counting and not pooled else 1
    used = [np.zeros((kept, *table.shape[1:])) for table in grammar]
    used += [np.zeros((batch, *table.shape[1:])) for table in (emission, arcs)]
    total, sizes = np.empty(batch), lengths.contiguous().numpy()
    arguments = sizes, tags.contiguous().numpy(), weights, tuple(used), counting, total
    if pooled:
        _run(np.arange(batch), *arguments)
    else:
        in_threads(_run, batch, *arguments)
    return total + to_array(shift), used


@kernel
def best_heads(
    sentences: np.ndarray, lengths: np.ndarray, arcs: np.ndarray, heads: np.ndarray
) -> None:
    # [head, far end]: `half` ends anywhere, and `last` at the head's outermost dependent.
    shape = (arcs.shape[1], arcs.shape[1])
    half, last = np.zeros(shape), np.zeros(shape)
    half_split, last_split = np.zeros(shape, np.int64), np.zeros(shape, np.int64)
    for b in sentences:
        size = lengths[b]
        for width in range(1, size):
            for first in range(size - width):
                for h, d, step in (first, first + width, 1), (first + width, first, -1):
                    last[h, d] = half[h, d] = -np.inf
                    last_split[h, d], half_split[h, d] = h, d
                    for m in range(h, d, step):
                        score = half[h, m] + half[d, m + step] + arcs[b, d, h + 1]
                        if score > last[h, d]:
                            last[h, d], last_split[h, d] = score, m
                    for m in range(h + step, d + step, step):
                        if last[h, m] + half[m, d] > half[h, d]:
                            half[h, d], half_split[h, d] = last[h, m] + half[m, d], m
        root = (arcs[b, :size, 0] + half[:size, 0] + half[:size, size - 1]).argmax()
        heads[b, root] = 0
        halves = [(root, 0), (root, size - 1)]
        while halves:
            h, end = halves.pop()
            if h != end:
                d = half_split[h, end]
                m = last_split[h, d]
                heads[b, d] = h + 1
                halves.extend([(d, end), (h, m), (d, m + (1 if d > h else -1))])
