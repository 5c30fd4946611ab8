"""The sum of `eisner` and its outside pass on plain probabilities, and its best tree, compiled."""

import numpy as np
from torch import Tensor

from .compiled import in_threads, kernel, to_array

# There is no rescaling, but float64 holds a tree of this many words of usual weight.
LONGEST = 30


@kernel
def _run(
    sentences: np.ndarray,
    lengths: np.ndarray,
    roots: np.ndarray,
    stops: np.ndarray,
    arcs: np.ndarray,
    total: np.ndarray,
    d_roots: np.ndarray,
    d_stops: np.ndarray,
    d_arcs: np.ndarray,
) -> None:
    # Charts are [side, head, far end]; a `d_` array is the derivative of log Z by its entries.
    shape = (2, roots.shape[1], roots.shape[1])
    half, stopped, last = np.zeros(shape), np.zeros(shape), np.zeros(shape)
    for b in sentences:
        size, root, stop, arc = lengths[b], roots[b], stops[b], arcs[b]
        for h in range(size):
            for side in range(2):
                half[side, h, h], stopped[side, h, h] = 1, stop[h, side, 0]
        for width in range(1, size):
            for side in range(2):
                step = 2 * side - 1
                for first in range(size - width):
                    h, d = (first, first + width) if side else (first + width, first)
                    later = 0.0
                    for m in range(h + step, d, step):
                        later += half[side, h, m] * stopped[1 - side, d, m + step]
                    grown = stopped[1 - side, d, h + step] * arc[h, d, 0] + later * arc[h, d, 1]
                    last[side, h, d] = grown
                    grown = 0.0
                    for m in range(h + step, d + step, step):
                        grown += last[side, h, m] * stopped[side, m, d]
                    half[side, h, d], stopped[side, h, d] = grown, grown * stop[h, side, 1]
        mass = 0.0
        for h in range(size):
            mass += root[h] * stopped[0, h, 0] * stopped[1, h, size - 1]
        total[b] = np.log(mass)

        d_half, d_stopped, d_last = np.zeros(shape), np.zeros(shape), np.zeros(shape)
        for h in range(size):
            d_roots[b, h] = stopped[0, h, 0] * stopped[1, h, size - 1] / mass
            d_stopped[0, h, 0] = root[h] * stopped[1, h, size - 1] / mass
            d_stopped[1, h, size - 1] = root[h] * stopped[0, h, 0] / mass
        for width in range(size - 1, 0, -1):
            for side in range(2):
                step = 2 * side - 1
                for first in range(size - width):
                    h, d = (first, first + width) if side else (first + width, first)
                    d_stops[b, h, side, 1] += d_stopped[side, h, d] * half[side, h, d]
                    pull = d_half[side, h, d] + d_stopped[side, h, d] * stop[h, side, 1]
                    for m in range(h + step, d + step, step):
                        d_last[side, h, m] += pull * stopped[side, m, d]
                        d_stopped[side, m, d] += pull * last[side, h, m]
                    for m in range(h, d, step):
                        valence = 0 if m == h else 1
                        own, other = half[side, h, m], stopped[1 - side, d, m + step]
                        d_arcs[b, h, d, valence] += d_last[side, h, d] * own * other
                        pull = d_last[side, h, d] * arc[h, d, valence]
                        d_half[side, h, m] += pull * other
                        d_stopped[1 - side, d, m + step] += pull * own
        for h in range(size):
            for side in range(2):
                d_stops[b, h, side, 0] = d_stopped[side, h, h]


def counts(lengths: Tensor, *tables: Tensor, counting: bool) -> tuple[np.ndarray, list[np.ndarray]]:
    """log Z [B] and each sentence's expected use of the root, stop and arc scores."""
    weights = [to_array(table.double().exp()) for table in tables]
    total, slopes = np.empty(len(lengths)), [np.zeros_like(table) for table in weights]
    in_threads(_run, len(total), lengths.contiguous().numpy(), *weights, total, *slopes)
    return total, [slope * weight for slope, weight in zip(slopes, weights, strict=True)]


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
