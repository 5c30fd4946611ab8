"""The chart of `tree` with maxima in place of sums, compiled. The k best trees are read off it.

It holds log scores, and not rescaled weights, since the last of the k best may be very unlikely.
The letter n stands for the first tag of a `simd` vector.
"""

import numpy as np

from .compiled import helper, kernel
from .potentials import GO, LEFT, RIGHT, STOP
from .rows_cpu import padded_rows
from .simd import LANES, aligned_zeros, load, maximum, repeat, store

_NO_WAY = -np.inf


def chart_of_maxima(
    penalty: float, decision: np.ndarray, attachment: np.ndarray, emission: np.ndarray
) -> list[np.ndarray]:
    """Return the first four tables of a sentence's `tree.Chart`, indexed [width, start, ...].

    Args:
        penalty: The cost of each word of an arc's length.
        decision: [K, 2 sides, 2 valences, 2].
        attachment: [K head, 2 sides, V, K dependent].
        emission: [T, K].
    """
    size, tags = emission.shape
    stop = padded_rows(decision[..., STOP].transpose(1, 2, 0), 1)  # [side, valence, K]
    # [side, valence, K dependent, K head]: the head continues, and draws the dependent's tag.
    link = padded_rows((attachment + decision[..., GO, None]).transpose(1, 2, 3, 0), 1)
    columns = stop.shape[-1]
    half, taken = aligned_zeros(2, size, size, columns), aligned_zeros(2, size, size, 2, columns)
    half[RIGHT, 0, :, :tags] = emission
    _fill(penalty, stop, link, half, taken, aligned_zeros(2, columns))
    return [table[side, ..., :tags] for table in (half, taken) for side in (LEFT, RIGHT)]


@kernel
def _fill(
    penalty: float,
    stop: np.ndarray,
    link: np.ndarray,
    half: np.ndarray,  # [side, width, start, K head]
    taken: np.ndarray,  # [side, width, start, valence, K head]
    whole: np.ndarray,  # [side, K], scratch space
) -> None:
    size = half.shape[1]
    for start in range(size - 1, -1, -1):
        for width in range(size - start):
            if width > 0:
                _grow_halves(width, start, penalty, half, taken)
            _join_halves(width, start, penalty, stop, half, whole)
            for side in range(2):
                for valence in range(2):
                    for n in range(0, half.shape[3], LANES):
                        best = repeat(_NO_WAY)
                        for tag in range(link.shape[2]):
                            way = whole[side, tag] + load(link, (side, valence, tag, n))
                            best = maximum(best, way)
                        store(taken, (side, width, start, valence, n), best)


@helper
def _grow_halves(
    width: int, start: int, penalty: float, half: np.ndarray, taken: np.ndarray
) -> None:
    """A half of any narrower width k takes the subtree that fills the rest of the span."""
    for n in range(0, half.shape[3], LANES):
        left, right = repeat(_NO_WAY), repeat(_NO_WAY)
        for k in range(width):
            rest, valence, distance = width - k - 1, min(k, 1), -penalty * (k + 1)
            subtree = distance + load(taken, (LEFT, rest, start, valence, n))
            left = maximum(left, subtree + load(half, (LEFT, k, start + width - k, n)))
            subtree = distance + load(taken, (RIGHT, rest, start + k + 1, valence, n))
            right = maximum(right, subtree + load(half, (RIGHT, k, start, n)))
        store(half, (LEFT, width, start, n), left)
        store(half, (RIGHT, width, start, n), right)


@helper
def _join_halves(
    width: int, start: int, penalty: float, stop: np.ndarray, half: np.ndarray, whole: np.ndarray
) -> None:
    """A head, any number k of words into the span, stops on both sides."""
    for n in range(0, half.shape[3], LANES):
        as_left, as_right = repeat(_NO_WAY), repeat(_NO_WAY)
        for k in range(width + 1):
            rest = width - k
            left = load(half, (LEFT, k, start, n)) + load(stop, (LEFT, min(k, 1), n))
            right = load(half, (RIGHT, rest, start + k, n)) + load(stop, (RIGHT, min(rest, 1), n))
            as_left = maximum(as_left, -penalty * rest + (left + right))
            as_right = maximum(as_right, -penalty * k + (left + right))
        store(whole, (LEFT, n), as_left)
        store(whole, (RIGHT, n), as_right)
