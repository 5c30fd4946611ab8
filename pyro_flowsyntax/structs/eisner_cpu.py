"""The sum of `eisner` and its outside pass, compiled.

Chart entries are `scaled` vectors over a word's possible tags, indexed [side, head, far end].
Both halves of a head carry the square root of its emission, as in `tree_cpu`. The letters h, d
and m stand for words, and a and b for the columns of `tags` that hold h's tag and d's.
"""

import math

import numpy as np
from torch import Tensor

from .compiled import Counts, helper, in_threads, kernel, probabilities, to_array
from .potentials import GO, LEFT, RIGHT, STOP
from .scaled import NOTHING, power, rescale
from .semiring import centre_emission


@helper
def _span(side: int, first: int, width: int) -> tuple[int, int, int]:
    """Return the head of a half, its far end, and the step from the one towards the other."""
    if side == RIGHT:
        return first, first + width, 1
    return first + width, first, -1


@helper
def _inside(size: int, tags: np.ndarray, tables: tuple, chart: tuple, pairs: np.ndarray) -> None:
    """Fill the chart, from the narrowest spans to the widest. `pairs` is scratch space."""
    _, decision, _, emission, _, _ = tables
    half, closed, last, scale, last_scale = chart
    most = tags.shape[1]
    for width in range(size):
        for first in range(size - width):
            for side in range(2):
                h, d, step = _span(side, first, width)
                decided = h % len(decision)
                for a in range(most):
                    half[side, h, d, a] = 0 if width else emission[h, tags[h, a]]
                top = 0
                if width:
                    _join(side, h, d, tags, tables, chart, pairs)
                    top = 2 * NOTHING
                    for m in range(h + step, d + step, step):
                        top = max(top, last_scale[h, m] + scale[side, m, d])
                    for m in range(h + step, d + step, step):
                        if last_scale[h, m] == NOTHING:
                            continue
                        factor = power(last_scale[h, m] + scale[side, m, d] - top)
                        for a in range(most):
                            total = 0.0
                            for b in range(most):
                                total += last[h, m, a * most + b] * closed[side, m, d, b]
                            half[side, h, d, a] += factor * total
                scale[side, h, d] = rescale(half[side, h, d], top)
                for a in range(most):
                    stop = decision[decided, tags[h, a], side, min(width, 1), STOP]
                    closed[side, h, d, a] = half[side, h, d, a] * stop


@helper
def _join(
    side: int, h: int, d: int, tags: np.ndarray, tables: tuple, chart: tuple, pairs: np.ndarray
) -> None:
    """Fill the entry of `last` in which d is the outermost dependent of h."""
    _, decision, attachment, _, arcs, arc_scale = tables
    _, _, last, _, last_scale = chart
    if arc_scale[d, h + 1] == NOTHING:  # Given heads rule out most arcs, which then cost nothing.
        last_scale[h, d] = NOTHING
        return
    most, later = tags.shape[1], attachment.shape[3] - 1
    decided, attached = h % len(decision), h % len(attachment)
    top = _pairs(side, h, d, chart, pairs)
    for a in range(most):
        tag = tags[h, a]
        for b in range(most):
            total = 0.0
            for v in range(2):
                go = decision[decided, tag, side, v, GO]
                taken = attachment[attached, tag, side, min(v, later), tags[d, b]]
                total += pairs[v, a, b] * go * taken
            last[h, d, a * most + b] = total * arcs[d, h + 1]
    last_scale[h, d] = rescale(last[h, d], top + arc_scale[d, h + 1])


@helper
def _pairs(side: int, h: int, d: int, chart: tuple, pairs: np.ndarray) -> int:
    """Fill `pairs` [valence, M, M] with all that lies between h and d, and return its exponent."""
    half, closed, _, scale, _ = chart
    most = half.shape[3]
    step = 1 if side == RIGHT else -1
    top = 2 * NOTHING
    for m in range(h, d, step):
        top = max(top, scale[side, h, m] + scale[1 - side, d, m + step])
    pairs[:] = 0
    for m in range(h, d, step):
        factor = power(scale[side, h, m] + scale[1 - side, d, m + step] - top)
        v = int(m != h)
        for a in range(most):
            head_half = factor * half[side, h, m, a]
            for b in range(most):
                pairs[v, a, b] += head_half * closed[1 - side, d, m + step, b]
    return top


@helper
def _outside(
    size: int,
    tags: np.ndarray,
    tables: tuple,
    chart: tuple,
    pairs: np.ndarray,
    slopes: tuple,
    used: tuple,
) -> None:
    """Reverse `_inside`. Each `d_` array is the derivative of log Z by the rescaled entries."""
    _, decision, attachment, _, arcs, arc_scale = tables
    half, closed, last, scale, last_scale = chart
    d_half, d_closed, d_last = slopes
    root_counts, decision_counts, attachment_counts, emission_counts, arc_counts = used
    most, later = tags.shape[1], attachment.shape[3] - 1
    for h in range(size):
        for a in range(most):
            is_root = d_closed[LEFT, h, 0, a] * closed[LEFT, h, 0, a]
            root_counts[h % len(root_counts), tags[h, a]] += is_root
            arc_counts[h, 0] += is_root
    for width in range(size - 1, -1, -1):
        for first in range(size - width):
            for side in range(2):
                h, d, step = _span(side, first, width)
                decided, attached, v = h % len(decision), h % len(attachment), min(width, 1)
                for a in range(most):
                    slope = d_closed[side, h, d, a] * decision[decided, tags[h, a], side, v, STOP]
                    decision_counts[decided, tags[h, a], side, v, STOP] += (
                        slope * half[side, h, d, a]
                    )
                    d_half[side, h, d, a] += slope
                    if width == 0 and side == RIGHT:
                        emission_counts[h, tags[h, a]] += (
                            d_half[side, h, h, a] * half[side, h, h, a]
                        )
                if width == 0 or scale[side, h, d] == NOTHING:
                    continue
                for m in range(h + step, d + step, step):
                    if last_scale[h, m] == NOTHING:
                        continue
                    factor = power(last_scale[h, m] + scale[side, m, d] - scale[side, h, d])
                    for a in range(most):
                        slope = factor * d_half[side, h, d, a]
                        for b in range(most):
                            d_last[h, m, a * most + b] += slope * closed[side, m, d, b]
                            d_closed[side, m, d, b] += slope * last[h, m, a * most + b]
                if last_scale[h, d] == NOTHING:
                    continue
                top = _pairs(side, h, d, chart, pairs)
                arc = arcs[d, h + 1] * power(top + arc_scale[d, h + 1] - last_scale[h, d])
                for v in range(2):
                    for a in range(most):
                        tag, row = tags[h, a], min(v, later)
                        go = arc * decision[decided, tag, side, v, GO]
                        count = 0.0
                        for b in range(most):
                            slope = go * attachment[attached, tag, side, row, tags[d, b]]
                            slope *= d_last[h, d, a * most + b]
                            share = slope * pairs[v, a, b]
                            pairs[v, a, b] = slope  # From here on it holds its own derivative.
                            attachment_counts[attached, tag, side, row, tags[d, b]] += share
                            count += share
                        decision_counts[decided, tag, side, v, GO] += count
                        arc_counts[d, h + 1] += count
                for m in range(h, d, step):
                    factor = power(scale[side, h, m] + scale[1 - side, d, m + step] - top)
                    v = int(m != h)
                    for a in range(most):
                        head_half = factor * half[side, h, m, a]
                        total = 0.0
                        for b in range(most):
                            total += pairs[v, a, b] * closed[1 - side, d, m + step, b]
                            d_closed[1 - side, d, m + step, b] += pairs[v, a, b] * head_half
                        d_half[side, h, m, a] += factor * total


@helper
def _root(size: int, tags: np.ndarray, tables: tuple, chart: tuple, d_closed: np.ndarray) -> float:
    """Return log Z from a filled chart, and set its derivatives by the halves of each root."""
    root, _, _, _, arcs, arc_scale = tables
    _, closed, _, scale, _ = chart
    most, end = tags.shape[1], size - 1
    top = 3 * NOTHING
    for h in range(size):
        top = max(top, scale[LEFT, h, 0] + scale[RIGHT, h, end] + arc_scale[h, 0])
    mass = 0.0
    for h in range(size):
        factor = power(scale[LEFT, h, 0] + scale[RIGHT, h, end] + arc_scale[h, 0] - top)
        for a in range(most):
            rooting = factor * arcs[h, 0] * root[h % len(root), tags[h, a]]
            d_closed[LEFT, h, 0, a] = rooting * closed[RIGHT, h, end, a]
            d_closed[RIGHT, h, end, a] = rooting * closed[LEFT, h, 0, a]
            mass += d_closed[LEFT, h, 0, a] * closed[LEFT, h, 0, a]
    if mass == 0:
        return -np.inf
    for h in range(size):
        for a in range(most):
            d_closed[LEFT, h, 0, a] /= mass
            d_closed[RIGHT, h, end, a] /= mass
    return math.log(mass) + top * math.log(2)


@helper
def _without_filler(size: int, tags: np.ndarray, emission: np.ndarray) -> np.ndarray:
    """Return `tags` [T, M] without the last columns, where no word of this sentence has a tag."""
    columns = 1
    for t in range(size):
        for a in range(columns, tags.shape[1]):
            if emission[t, tags[t, a]] != 0:
                columns = a + 1
    return tags[:, :columns].copy()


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
    """Write these sentences' log Z to `total` and, if `counting`, add their counts to `used`."""
    root, decision, attachment, emission, arcs, arc_scale = tables
    for b in sentences:
        grammar = root[b % len(root)], decision[b % len(decision)], attachment[b % len(attachment)]
        weights = (*grammar, emission[b], arcs[b % len(arcs)], arc_scale[b % len(arcs)])
        size = lengths[b]
        possible = _without_filler(size, tags[b], emission[b])
        most = possible.shape[1]
        halves, pairs = np.empty((2, 2, size, size, most)), np.empty((2, most, most))
        last, scales = np.empty((size, size, most * most)), np.empty((3, size, size), np.int64)
        chart = halves[0], halves[1], last, scales[:2], scales[2]
        _inside(size, possible, weights, chart, pairs)

        d_halves = np.zeros(halves.shape)
        total[b] = _root(size, possible, weights, chart, d_halves[1])
        if counting and total[b] != -np.inf:
            g = b % len(used[0])
            counted = used[0][g], used[1][g], used[2][g], used[3][b], used[4][b]
            slopes = d_halves[0], d_halves[1], np.zeros(last.shape)
            _outside(size, possible, weights, chart, pairs, slopes, counted)


def counts(
    lengths: Tensor, tags: Tensor, *tables: Tensor, counting: bool, pooled: bool = False
) -> Counts:
    """Return log Z [B] and, if `counting`, each sentence's expected use of each table.

    Args:
        lengths: [B].
        tags: [B, T, M], the tags that each word may have.
        tables: The root, decision, attachment, emission and arc scores of `TreePotentials`.
        counting: Whether to run the outside pass.
        pooled: Sum the use of the grammar over the sentences, in one thread.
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
    batch = len(lengths)
    grammar_rows = batch if counting and not pooled else 1
    used = [np.zeros((grammar_rows, *table.shape[1:])) for table in grammar]
    used += [np.zeros((batch, *table.shape[1:])) for table in (emission, arcs)]
    total, sizes = np.empty(batch), lengths.contiguous().numpy()
    arguments = sizes, tags.contiguous().numpy(), weights, tuple(used), counting, total
    if pooled:
        _run(np.arange(batch), *arguments)
    else:
        in_threads(_run, batch, *arguments)
    return total + to_array(shift), used
