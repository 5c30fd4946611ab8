"""The inside algorithm of `tree` and its outside pass, compiled.

Chart entries are `scaled` rows over tags. Both halves of a head carry the square root of its
emission, so that its likely tags set their scales. Every entry, and every derivative, is a sum of
products of two other entries. So each function lists its `Terms`, and has `sum_terms` add them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from .compiled import Counts, helper, in_threads, kernel, probabilities, to_array
from .potentials import GO, LEFT, RIGHT, STOP
from .rows_cpu import Terms, add_product, padded_rows, rescale_row, sum_terms
from .scaled import NOTHING, power
from .semiring import centre_emission
from .simd import LANES, add, aligned_zeros, load, store

_NEGLIGIBLE = 1e-9
# Spans are filled for so many neighbouring starts at a time, whose entries then stay in the cache.
_STRIP = 8


class Weights(NamedTuple):
    """The weights of one sentence's trees."""

    root: np.ndarray  # [K]
    decision: np.ndarray  # [side, valence, 2, K]
    attachment: np.ndarray  # [side, V, K head, K dependent]
    by_dependent: np.ndarray  # the same, with the last two axes swapped
    emission: np.ndarray  # [T, K]
    decay: np.ndarray  # [T + 1], the weight of so many words of an arc's length
    # A subtree's weight depends on which side its head is, but only under a length penalty.
    subtree_sides: int  # 2 then, and otherwise 1


class Chart(NamedTuple):
    """Each table has a `_row` for each span and side. A half is a head with some dependents."""

    opened: np.ndarray  # a half, once the head has decided to continue on that side
    closed: np.ndarray  # the same, once it has stopped
    whole: np.ndarray  # a complete subtree, which will be a dependent on that side
    taken: np.ndarray  # that subtree under each tag that its head might have, for each valence
    half_scale: np.ndarray  # the exponents of `opened` and `closed`
    whole_scale: np.ndarray  # those of `whole` and `taken`


class Slopes(NamedTuple):
    """The derivatives of log Z by the chart's rescaled entries."""

    half: np.ndarray  # by a half, before its head decides
    whole: np.ndarray
    taken: np.ndarray  # [V × `_STRIP`, K], for the spans at hand
    decided: np.ndarray  # [2, K]: by the half at hand, once opened and once closed


class Spans(NamedTuple):
    """The spans of one width that start at the words `first` to `end` - 1, of `size` words."""

    size: int
    width: int
    first: int
    end: int


@helper
def _row(size: int, side: int, width: int, start: int, valence: int) -> Any:
    """Return the number of a span's row. Only `taken` has valences.

    The spans of one side make a triangle. With the other upside down, they fill [T + 1, T].
    Spans of one side and width are neighbours. For three words, with each span's width:

        L0 L0 L0
        L1 L1 R2
        L2 R1 R1
        R0 R0 R0
    """
    line, place = (width, start) if side == LEFT else (size - width, start + width)
    return np.uint64((valence * (size + 1) + line) * size + place)


@helper
def _to_edge(side: int, width: int, k: int, size: int, decay: np.ndarray) -> float:
    """Return the penalty on the part of an arc that lies within its dependent's span."""
    if width == size - 1:  # The whole sentence depends on no word.
        return 1.0
    return decay[k] if side == RIGHT else decay[width - k]


@kernel
def _inside(size: int, weights: Weights, chart: Chart, terms: Terms) -> None:
    """Fill the chart from the right, and each strip from the narrowest spans to the widest."""
    for first in range((size - 1) // _STRIP * _STRIP, -1, -_STRIP):
        for width in range(size - first):
            spans = Spans(size, width, first, min(first + _STRIP, size - width))
            for side in range(2):
                _grow_halves(spans, side, weights, chart, terms)
            for side in range(weights.subtree_sides):
                _join_halves(spans, side, weights, chart, terms)
            for side in range(2):
                subtrees = _rows_of(chart.whole, spans, side % weights.subtree_sides, 0)
                for valence in range(weights.attachment.shape[1]):
                    taken = _rows_of(chart.taken, spans, side, valence)
                    taken[:] = 0
                    add_product(taken, subtrees, weights.by_dependent[side, valence])


@helper
def _rows_of(table: np.ndarray, spans: Spans, side: int, valence: int) -> np.ndarray:
    size, width, first, end = spans
    return table[_row(size, side, width, first, valence) : _row(size, side, width, end, valence)]


@helper
def _grow_halves(spans: Spans, side: int, weights: Weights, chart: Chart, terms: Terms) -> None:
    """A half of any narrower width k takes the subtree that fills the rest of the span."""
    size, width, first, end = spans
    opened, closed, _, taken, half_scale, whole_scale = chart
    decision, later, valence = weights.decision, weights.attachment.shape[1] - 1, min(width, 1)
    subtree_side = side % weights.subtree_sides
    for start in range(first, end):
        row = _row(size, side, width, start, 0)
        top = 2 * NOTHING if width else 0
        for k in range(width):
            inner, outer = (start, start + k + 1) if side == RIGHT else (start + width - k, start)
            half = terms.first_row[k] = _row(size, side, k, inner, 0)
            terms.second_row[k] = _row(size, side, width - k - 1, outer, min(k, later))
            subtree = _row(size, subtree_side, width - k - 1, outer, 0)
            terms.exponent[k] = half_scale[half] + whole_scale[subtree]
            top = max(top, terms.exponent[k])
        for k in range(width):
            terms.factor[k] = power(terms.exponent[k] - top) * weights.decay[k + 1]
        sum_terms(terms, 0, width, opened, taken, opened, row)
        if width == 0:
            for n in range(0, opened.shape[1], LANES):
                store(opened, (row, n), load(weights.emission, (start, n)))

        half_scale[row] = rescale_row(opened, row, top)
        for n in range(0, opened.shape[1], LANES):
            undecided = load(opened, (row, n))
            store(opened, (row, n), undecided * load(decision, (side, valence, GO, n)))
            store(closed, (row, n), undecided * load(decision, (side, valence, STOP, n)))


@helper
def _join_halves(spans: Spans, side: int, weights: Weights, chart: Chart, terms: Terms) -> None:
    """A head, any number k of words into the span, joins its two closed halves."""
    size, width, first, end = spans
    _, closed, whole, _, half_scale, whole_scale = chart
    for start in range(first, end):
        row = _row(size, side, width, start, 0)
        top = 2 * NOTHING
        for k in range(width + 1):
            left = terms.first_row[k] = _row(size, LEFT, k, start, 0)
            right = terms.second_row[k] = _row(size, RIGHT, width - k, start + k, 0)
            terms.exponent[k] = half_scale[left] + half_scale[right]
            top = max(top, terms.exponent[k])
        for k in range(width + 1):
            penalty = _to_edge(side, width, k, size, weights.decay)
            terms.factor[k] = power(terms.exponent[k] - top) * penalty
        sum_terms(terms, 0, width + 1, closed, closed, whole, row)
        whole_scale[row] = rescale_row(whole, row, top)


@kernel
def _outside(
    size: int, weights: Weights, chart: Chart, terms: Terms, slopes: Slopes, counts: tuple
) -> None:
    """Reverse `_inside`, given the slope of the whole sentence, and add up the `counts`."""
    decision_counts, attachment_counts, emission_counts = counts
    for first in range(0, size, _STRIP):
        for width in range(size - first - 1, -1, -1):
            spans = Spans(size, width, first, min(first + _STRIP, size - width))
            if width < size - 1:
                for side in range(weights.subtree_sides):
                    _rows_of(slopes.whole, spans, side, 0)[:] = 0
                for side in range(2):
                    _slopes_of_subtrees(
                        spans, side, weights, chart, terms, slopes, attachment_counts
                    )
            for side in range(2):
                _slopes_of_halves(
                    spans, side, weights, chart, terms, slopes, decision_counts, emission_counts
                )


@helper
def _slopes_of_subtrees(
    spans: Spans,
    side: int,
    weights: Weights,
    chart: Chart,
    terms: Terms,
    slopes: Slopes,
    attachment_counts: np.ndarray,
) -> None:
    """A subtree is taken by the neighbouring half of any width k."""
    size, width, first, end = spans
    opened, _, whole, _, half_scale, whole_scale = chart
    valences, subtree_side = weights.attachment.shape[1], side % weights.subtree_sides
    for start in range(first, end):
        own_scale = whole_scale[_row(size, subtree_side, width, start, 0)]
        room = start if side == RIGHT else size - 1 - width - start
        for k in range(room):
            inner = start - k - 1 if side == RIGHT else start + width + 1
            half = terms.first_row[k] = _row(size, side, k, inner, 0)
            grown = terms.second_row[k] = _row(size, side, width + k + 1, min(inner, start), 0)
            scale = half_scale[half] + own_scale - half_scale[grown]
            terms.factor[k] = power(scale) * weights.decay[k + 1]
        for valence in range(valences):
            # The half of width 0 has valence 0. The others have the last valence.
            low = 0 if valence == 0 else 1
            high = room if valence == valences - 1 else min(room, 1)
            row = valence * _STRIP + start - first
            sum_terms(terms, low, high, opened, slopes.half, slopes.taken, row)

    subtrees = _rows_of(whole, spans, subtree_side, 0)
    d_subtrees = _rows_of(slopes.whole, spans, subtree_side, 0)
    for valence in range(valences):
        d_taken = slopes.taken[valence * _STRIP : valence * _STRIP + end - first]
        add_product(d_subtrees, d_taken, weights.attachment[side, valence])
        add_product(attachment_counts[side, valence], d_taken.T, subtrees)


@helper
def _slopes_of_halves(
    spans: Spans,
    side: int,
    weights: Weights,
    chart: Chart,
    terms: Terms,
    slopes: Slopes,
    decision_counts: np.ndarray,
    emission_counts: np.ndarray,
) -> None:
    """A half takes a subtree of any width k, or stops and joins the other half of any width k."""
    size, width, first, end = spans
    opened, closed, _, taken, half_scale, whole_scale = chart
    decision, decay, valence = weights.decision, weights.decay, min(width, 1)
    taken_valence = min(valence, weights.attachment.shape[1] - 1)
    subtree_side = side % weights.subtree_sides
    for start in range(first, end):
        row = _row(size, side, width, start, 0)
        before, after = start, size - 1 - width - start
        outwards, inwards = (after, before) if side == RIGHT else (before, after)

        for k in range(outwards):
            outer = start + width + 1 if side == RIGHT else start - k - 1
            terms.first_row[k] = _row(size, side, k, outer, taken_valence)
            grown = terms.second_row[k] = _row(size, side, width + k + 1, min(start, outer), 0)
            scale = half_scale[row] + whole_scale[_row(size, subtree_side, k, outer, 0)]
            terms.factor[k] = power(scale - half_scale[grown]) * decay[width + 1]
        sum_terms(terms, 0, outwards, taken, slopes.half, slopes.decided, GO)

        count = 0
        for joined_side in range(weights.subtree_sides):
            for k in range(inwards + 1):
                other_start, head = (start - k, k) if side == RIGHT else (start + width, width)
                other = terms.first_row[count] = _row(size, 1 - side, k, other_start, 0)
                joined = _row(size, joined_side, width + k, min(start, other_start), 0)
                terms.second_row[count] = joined
                scale = half_scale[row] + half_scale[other] - whole_scale[joined]
                penalty = _to_edge(joined_side, width + k, head, size, decay)
                terms.factor[count] = power(scale) * penalty
                count += 1
        sum_terms(terms, 0, count, closed, slopes.whole, slopes.decided, STOP)

        for n in range(0, opened.shape[1], LANES):
            d_opened, d_closed = load(slopes.decided, (GO, n)), load(slopes.decided, (STOP, n))
            by_going = d_opened * load(decision, (side, valence, GO, n))
            by_stopping = d_closed * load(decision, (side, valence, STOP, n))
            store(slopes.half, (row, n), by_going + by_stopping)
            goes, stops = d_opened * load(opened, (row, n)), d_closed * load(closed, (row, n))
            add(decision_counts, (side, valence, GO, n), goes)
            add(decision_counts, (side, valence, STOP, n), stops)
            if width == 0 and side == LEFT:
                store(emission_counts, (start, n), goes + stops)


@kernel
def _arcs(size: int, weights: Weights, chart: Chart, slopes: Slopes, arcs: np.ndarray) -> None:
    """Add up the marginals of `arcs`.

    For each span, this pairs every head outside it with every word in it that could head it.
    """
    root, attachment, decay = weights.root, weights.attachment, weights.decay
    opened, closed, whole, _, half_scale, whole_scale = chart
    tags, last_valence = len(root), attachment.shape[1] - 1
    subtrees, heads = np.empty((size, tags)), np.empty((size, tags))
    for width in range(size):
        for start in range(size - width):
            for side in range(2):
                row = _row(size, side % weights.subtree_sides, width, start, 0)
                probability = np.dot(slopes.whole[row], whole[row])  # that the span is a subtree
                if not probability >= _NEGLIGIBLE:  # or NaN
                    continue
                for k in range(width + 1):
                    left = _row(size, LEFT, k, start, 0)
                    right = _row(size, RIGHT, width - k, start + k, 0)
                    factor = power(half_scale[left] + half_scale[right] - whole_scale[row])
                    factor *= _to_edge(side, width, k, size, decay)
                    for a in range(tags):
                        subtrees[k, a] = factor * closed[left, a] * closed[right, a]
                if width == size - 1:
                    arcs[:size, 0] = np.dot(subtrees, root) / np.dot(whole[row], root)
                    continue
                count = start if side == RIGHT else size - start - width - 1
                if count == 0:
                    continue
                for k in range(count):  # The head's half has width k before it takes the span.
                    inner = start - k - 1 if side == RIGHT else start + width + 1
                    half = _row(size, side, k, inner, 0)
                    grown = _row(size, side, width + k + 1, min(inner, start), 0)
                    factor = power(half_scale[half] + whole_scale[row] - half_scale[grown])
                    factor *= decay[k + 1]
                    for a in range(tags):
                        heads[k, a] = factor * slopes.half[grown, a] * opened[half, a]
                wanted = np.dot(heads[:count], attachment[side, last_valence])
                wanted[0] = np.dot(heads[0], attachment[side, 0])
                pairs = np.dot(subtrees[: width + 1], wanted.T)
                for d in range(width + 1):
                    for k in range(count):
                        head = start - k - 1 if side == RIGHT else start + width + 1 + k
                        arcs[start + d, head + 1] += pairs[d, k]


def _run(
    sentences: np.ndarray,
    lengths: np.ndarray,
    tables: list[np.ndarray],
    penalty: float,
    total: np.ndarray,
    used: list[np.ndarray] | None,
    arcs: np.ndarray | None,
) -> None:
    """Write these sentences' log Z to `total`. Add to the counts `used` and `arcs`, if given."""
    longest = int(lengths[sentences].max())
    _, _, attachment, _, _ = tables
    _, _, valences, _, tags = attachment.shape
    rows = (longest + 1) * longest
    subtree_sides = 2 if penalty else 1
    chart = Chart(
        opened=aligned_zeros(rows, tags),
        closed=aligned_zeros(rows, tags),
        whole=aligned_zeros(rows, tags),
        taken=aligned_zeros(valences * rows, tags),
        half_scale=np.zeros(rows, np.int64),
        whole_scale=np.zeros(rows, np.int64),
    )
    slopes = Slopes(
        half=aligned_zeros(rows, tags),
        whole=aligned_zeros(rows, tags),
        taken=aligned_zeros(valences * _STRIP, tags),
        decided=aligned_zeros(2, tags),
    )
    terms = Terms.empty(2 * longest)
    decay = np.exp(-penalty * np.arange(longest + 1.0))
    for b in sentences:
        size = int(lengths[b])
        root, decision, attachment, by_dependent, emission = (t[b % len(t)] for t in tables)
        weights = Weights(root, decision, attachment, by_dependent, emission, decay, subtree_sides)
        _inside(size, weights, chart, terms)
        as_left, as_right = (_row(size, side, size - 1, 0, 0) for side in (LEFT, RIGHT))
        mass = root @ chart.whole[as_left]
        if mass == 0:
            continue
        total[b] = math.log(mass) + chart.whole_scale[as_left] * math.log(2)
        if used is not None:
            # The whole sentence has no head, so only one of its two rows is used.
            root_counts, *other_counts = (count[b] for count in used)
            slopes.whole[as_left], slopes.whole[as_right] = root / mass, 0
            root_counts[:] = slopes.whole[as_left] * chart.whole[as_left]
            _outside(size, weights, chart, terms, slopes, tuple(other_counts))
        if arcs is not None:
            _arcs(size, weights, chart, slopes, arcs[b])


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
    """Return log Z [B] and, if `counting`, each sentence's expected use of the four tables.

    The marginals of arcs are then added to `arcs` [B, T, T + 1], if it is given.
    """
    batch, _, tags = emission.shape
    centred, shift = centre_emission(emission, lengths)
    # The kernels want the tags last, to loop over contiguous memory.
    tables = [root[:, 0], decision[:, 0].movedim(1, -1), attachment[:, 0].movedim(1, -2)]
    weights = [
        padded_rows(np.exp(to_array(t)), axes) for t, axes in zip(tables, (1, 1, 2), strict=True)
    ]
    by_dependent = padded_rows(weights[2].swapaxes(-1, -2), 2)
    words = padded_rows(probabilities(centred / 2), 1)
    total = np.full(batch, -np.inf)
    arguments = lengths.cpu().numpy(), [*weights, by_dependent, words], penalty, total
    if not counting:
        in_threads(_run, batch, *arguments, None, None)
        return total + to_array(shift), []

    used = [aligned_zeros(batch, *table.shape[1:]) for table in (*weights, words)]
    in_threads(_run, batch, *arguments, used, arcs)
    roots, decisions, attachments, emissions = (table[..., :tags] for table in used)
    # For attachments the kernel gave the derivative by the weight, and not by its logarithm.
    attachments = (attachments * weights[2][..., :tags])[..., :tags, :].transpose(0, 3, 1, 2, 4)
    decisions = decisions.transpose(0, 4, 1, 2, 3)
    return total + to_array(shift), [roots, decisions, attachments, emissions]


def marginals(lengths: Tensor, penalty: float, *tables: Tensor) -> tuple[Tensor, Tensor]:
    """Return the marginals of arcs [B, T, T + 1] and of tags [B, T, K], from the four tables."""
    root, decision, attachment, emission = tables
    batch, size, _ = emission.shape
    arcs = np.zeros((batch, size, size + 1))
    _, used = counts(lengths, penalty, root, decision, attachment, emission, True, arcs)
    return torch.from_numpy(arcs).to(emission), torch.from_numpy(used[-1]).to(emission)
