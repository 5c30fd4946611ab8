"""The inside algorithm of `tree` and its outside pass, compiled.

Chart entries are `scaled` vectors over tags. Both halves of a head carry the square root of its
emission, so that its likely tags set their scales.
Charts are indexed [side, width, start], side 0 being the left.
"""

import math

import numpy as np
import torch
from torch import Tensor

from .compiled import Counts, in_threads, kernel, probabilities, to_array
from .scaled import NOTHING, power, rescale
from .semiring import centre_emission

_NEGLIGIBLE = 1e-9
_LANES = 16  # Tags are padded to a multiple of this, which vector instructions then cover.


@kernel
def _neighbours(side: int, width: int, start: int, k: int) -> tuple[int, int]:
    """Where the half of width k starts, and where the subtree that completes the span does."""
    return (start, start + k + 1) if side else (start + width - k, start)


@kernel
def _inside(
    size: int, tables: tuple, emission: np.ndarray, decay: np.ndarray, chart: tuple
) -> None:
    _, decision, attachment = tables
    half, closed, opened, whole, taken, half_scale, whole_scale = chart
    tags, last_valence = emission.shape[1], attachment.shape[1] - 1
    for width in range(size):
        count = size - width
        for side in range(2):
            for start in range(count):
                out, top = half[side, width, start], 0
                if width == 0:
                    out[:] = emission[start]
                else:
                    out[:], top = 0, 2 * NOTHING
                    for k in range(width):
                        own, other = _neighbours(side, width, start, k)
                        rest = width - k - 1
                        top = max(top, half_scale[side, k, own] + whole_scale[side, rest, other])
                    for k in range(width):
                        own, other = _neighbours(side, width, start, k)
                        rest, valence = width - k - 1, min(k, last_valence)
                        scale = half_scale[side, k, own] + whole_scale[side, rest, other]
                        factor = power(scale - top) * decay[k + 1]
                        offers = taken[side, valence]
                        for a in range(tags):
                            out[a] += factor * opened[side, k, own, a] * offers[rest, other, a]
                half_scale[side, width, start] = rescale(out, top)
                for a in range(tags):
                    opened[side, width, start, a] = out[a] * decision[side, min(width, 1), 0, a]
                    closed[side, width, start, a] = out[a] * decision[side, min(width, 1), 1, a]
        for start in range(count):
            top = 2 * NOTHING
            for k in range(width + 1):
                top = max(top, half_scale[0, k, start] + half_scale[1, width - k, start + k])
            for side in range(2):
                out = whole[side, width, start]
                if side and decay[1] == 1:
                    out[:] = whole[0, width, start]
                    whole_scale[1, width, start] = whole_scale[0, width, start]
                    continue
                out[:] = 0
                for k in range(width + 1):
                    scale = half_scale[0, k, start] + half_scale[1, width - k, start + k]
                    factor = power(scale - top) * _to_edge(side, width, k, size, decay)
                    for a in range(tags):
                        out[a] += (
                            factor * closed[0, k, start, a] * closed[1, width - k, start + k, a]
                        )
                whole_scale[side, width, start] = rescale(out, top)
        for side in range(2):
            for valence in range(last_valence + 1):
                table = attachment[side, valence].T
                np.dot(whole[side, width, :count], table, taken[side, valence, width, :count])


@kernel
def _to_edge(side: int, width: int, k: int, size: int, decay: np.ndarray) -> float:
    """The penalty on the part of an arc that lies within its dependent's span."""
    return 1.0 if width == size - 1 else decay[k if side else width - k]


@kernel
def _outside(
    size: int, tables: tuple, decay: np.ndarray, chart: tuple, slopes: tuple, counts: tuple
) -> None:
    """Reverses `_inside`. Each `d_` array is the derivative of log Z by the rescaled entries."""
    root, decision, attachment = tables
    half, closed, opened, whole, taken, half_scale, whole_scale = chart
    d_half, d_closed, d_opened, d_whole, d_taken = slopes
    root_counts, decision_counts, attachment_counts, emission_counts = counts
    tags, last_valence = len(root), attachment.shape[1] - 1
    for width in range(size):
        for side in range(2):
            d_closed[side, width, : size - width] = 0
            d_opened[side, width, : size - width] = 0
            d_whole[side, width, : size - width] = 0
            for valence in range(last_valence + 1):
                d_taken[side, valence, width, : size - width] = 0
    d_whole[0, size - 1, 0] = root / np.dot(root, whole[0, size - 1, 0])
    root_counts[:] = d_whole[0, size - 1, 0] * whole[0, size - 1, 0]
    for width in range(size - 1, -1, -1):
        count = size - width
        for side in range(2):
            for valence in range(last_valence + 1):
                slope = d_taken[side, valence, width, :count]
                _add(d_whole[side, width, :count], np.dot(slope, attachment[side, valence]))
                _add(attachment_counts[side, valence], np.dot(slope.T, whole[side, width, :count]))
        for start in range(count):
            for k in range(width + 1):
                scale = half_scale[0, k, start] + half_scale[1, width - k, start + k]
                as_left = power(scale - whole_scale[0, width, start])
                as_left *= _to_edge(0, width, k, size, decay)
                as_right = power(scale - whole_scale[1, width, start])
                as_right *= _to_edge(1, width, k, size, decay)
                for a in range(tags):
                    pull = as_left * d_whole[0, width, start, a]
                    pull += as_right * d_whole[1, width, start, a]
                    d_closed[0, k, start, a] += pull * closed[1, width - k, start + k, a]
                    d_closed[1, width - k, start + k, a] += pull * closed[0, k, start, a]
        for side in range(2):
            table, used = decision[side, min(width, 1)], decision_counts[side, min(width, 1)]
            for start in range(count):
                out = d_half[side, width, start]
                for a in range(tags):
                    go = d_opened[side, width, start, a] * table[0, a]
                    stop = d_closed[side, width, start, a] * table[1, a]
                    out[a] = go + stop
                    used[0, a] += go * half[side, width, start, a]
                    used[1, a] += stop * half[side, width, start, a]
                for k in range(width):
                    own, other = _neighbours(side, width, start, k)
                    rest, valence = width - k - 1, min(k, last_valence)
                    scale = half_scale[side, k, own] + whole_scale[side, rest, other]
                    factor = power(scale - half_scale[side, width, start]) * decay[k + 1]
                    for a in range(tags):
                        pull = factor * out[a]
                        d_opened[side, k, own, a] += pull * taken[side, valence, rest, other, a]
                        d_taken[side, valence, rest, other, a] += pull * opened[side, k, own, a]
    emission_counts[:size] = d_half[0, 0, :size] * half[0, 0, :size]


@kernel
def _add(target: np.ndarray, values: np.ndarray) -> None:
    flat, more = target.ravel(), values.ravel()
    for i in range(len(flat)):
        flat[i] += more[i]


@kernel
def _arcs(
    size: int, tables: tuple, decay: np.ndarray, chart: tuple, slopes: tuple, arcs: np.ndarray
) -> None:
    """For each span, pairs every head outside it with every word in it that could head it."""
    root, _, attachment = tables
    _, closed, opened, whole, _, half_scale, whole_scale = chart
    tags, last_valence = len(root), attachment.shape[1] - 1
    d_half, d_whole = slopes[0], slopes[3]
    subtrees, heads = np.empty((size, tags)), np.empty((size, tags))
    for width in range(size):
        for start in range(size - width):
            for side in range(2):
                chance = 0.0  # that the span is a subtree with its head on this side
                for a in range(tags):
                    chance += d_whole[side, width, start, a] * whole[side, width, start, a]
                if not chance >= _NEGLIGIBLE:  # or NaN
                    continue
                for k in range(width + 1):
                    scale = half_scale[0, k, start] + half_scale[1, width - k, start + k]
                    factor = power(scale - whole_scale[side, width, start])
                    factor *= _to_edge(side, width, k, size, decay)
                    for a in range(tags):
                        subtrees[k, a] = (
                            factor * closed[0, k, start, a] * closed[1, width - k, start + k, a]
                        )
                if width == size - 1:
                    arcs[:size, 0] = np.dot(subtrees, root) / np.dot(whole[side, width, 0], root)
                    continue
                count = start if side else size - start - width - 1
                if count == 0:
                    continue
                for k in range(count):  # The head's half has width k before it takes the span.
                    own = start - k - 1 if side else start + width + 1
                    grown = (side, width + k + 1, own if side else start)
                    scale = half_scale[side, k, own] + whole_scale[side, width, start]
                    factor = power(scale - half_scale[grown]) * decay[k + 1]
                    slope = d_half[grown]
                    for a in range(tags):
                        heads[k, a] = factor * slope[a] * opened[side, k, own, a]
                wanted = np.dot(heads[:count], attachment[side, last_valence])
                wanted[0] = np.dot(heads[0], attachment[side, 0])
                pairs = np.dot(subtrees[: width + 1], wanted.T)
                for d in range(width + 1):
                    for k in range(count):
                        head = start - k - 1 if side else start + width + 1 + k
                        arcs[start + d, head + 1] += pairs[d, k]


@kernel
def _vectors(size: int, tags: int, valences: int) -> tuple:
    shape = (2, size, size, tags)
    taken = np.empty((2, valences, size, size, tags))
    return np.empty(shape), np.empty(shape), np.empty(shape), np.empty(shape), taken


def _run(
    sentences: np.ndarray,
    lengths: np.ndarray,
    tables: list[np.ndarray],
    emission: np.ndarray,
    decay: np.ndarray,
    total: np.ndarray,
    counts: list[np.ndarray] | None,
    arcs: np.ndarray | None,
) -> None:
    size, tags, valences = int(lengths[sentences].max()), emission.shape[2], tables[2].shape[2]
    half_scale, whole_scale = np.empty((2, 2, size, size), dtype=np.int64)
    chart = (*_vectors(size, tags, valences), half_scale, whole_scale)
    slopes = _vectors(size, tags, valences)
    for b in sentences:
        own, length = tuple(table[b % len(table)] for table in tables), lengths[b]
        _inside(length, own, emission[b], decay, chart)
        mass = own[0] @ chart[3][0, length - 1, 0]
        if mass == 0:
            continue
        total[b] = math.log(mass) + whole_scale[0, length - 1, 0] * math.log(2)
        if counts is not None:
            _outside(length, own, decay, chart, slopes, tuple(count[b] for count in counts))
        if arcs is not None:
            _arcs(length, own, decay, chart, slopes, arcs[b])


def _padded(table: np.ndarray, axes: int) -> np.ndarray:
    return np.pad(table, [(0, 0)] * (table.ndim - axes) + [(0, -table.shape[-1] % _LANES)] * axes)


def counts(
    lengths: Tensor,
    penalty: float,
    root: Tensor,
    decision: Tensor,
    attachment: Tensor,
    emission: Tensor,
    counting: bool,
    arcs: np.ndarray | None = None,
) -> Counts:
    """log Z [B] and, if `counting`, each sentence's expected use of the four tables."""
    batch, size, tags = emission.shape
    centred, shift = centre_emission(emission, lengths)
    # The kernels want the tags last, to loop over contiguous memory.
    tables = [root[:, 0], decision[:, 0].movedim(1, -1), attachment[:, 0].movedim(1, -2)]
    weights = [
        _padded(np.exp(to_array(t)), axes) for t, axes in zip(tables, (1, 1, 2), strict=True)
    ]
    words = _padded(probabilities(centred / 2), 1)
    used = [np.zeros((batch, *table.shape[1:])) for table in (*weights, words)]
    total = np.full(batch, -np.inf)
    decay, sizes = np.exp(-penalty * np.arange(size + 1.0)), lengths.cpu().numpy()
    in_threads(_run, batch, sizes, weights, words, decay, total, used if counting else None, arcs)
    used = [table[..., :tags] for table in used]
    attachments = (used[2] * weights[2][..., :tags])[..., :tags, :].transpose(0, 3, 1, 2, 4)
    decisions = used[1].transpose(0, 4, 1, 2, 3)
    return total + to_array(shift), [used[0], decisions, attachments, used[3]]


def marginals(lengths: Tensor, penalty: float, *tables: Tensor) -> tuple[Tensor, Tensor]:
    root, decision, attachment, emission = tables
    batch, size, _ = emission.shape
    arcs = np.zeros((batch, size, size + 1))
    tags = counts(lengths, penalty, root, decision, attachment, emission, True, arcs)[1][-1]
    return torch.from_numpy(arcs).to(emission), torch.from_numpy(tags).to(emission)
