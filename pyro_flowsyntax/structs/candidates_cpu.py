"""Eisner's algorithm over each word's candidate tags, compiled.

A *candidate* is a word with one of its possible tags. With a sentence's N candidates laid end to
end, every inner loop runs over adjacent ones, O(TN²) in all. It takes them a `simd` vector at a
time, and so overruns its range at both ends. That is harmless, since one factor of each product
there is 0: a half that cannot exist, or the weight of an arc that cannot.

The chart fills from the right. Each word's weight is scaled so that its widest right half is 1,
which keeps the rest in range if no arc's weight is far below 1.

The letters i, j and m stand for words, h (head) and d (dependent) for candidates, and n for the
first candidate of a vector. With `viterbi`, the kernels keep the best alternative where they
would otherwise add them all.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .compiled import EXACT, helper, kernel
from .potentials import LEFT, RIGHT
from .simd import (
    LANES,
    add,
    aligned_zeros,
    largest_of,
    load,
    maximum,
    repeat,
    round_up,
    store,
    sum_of,
)


class Weights(NamedTuple):
    """The weights of a batch."""

    root: np.ndarray  # [K]
    stop: np.ndarray  # [side, valence, K]
    link: np.ndarray  # [side, valence, K earlier, K later]: continuing, and taking the dependent
    emission: np.ndarray  # [B, T, K] log scores, of which each word's best is 0
    arcs: np.ndarray  # [G, T, T + 1]


class Sentence(NamedTuple):
    """One sentence's candidates, and its weights by candidate."""

    first: np.ndarray  # [T + 1], each word's first candidate, and then N
    word: np.ndarray  # [N]
    tag: np.ndarray  # [N]
    emission: np.ndarray  # [N]
    root: np.ndarray  # [N]
    belongs: np.ndarray  # [T, N], 1 for the word's own candidates
    # An arc between word i and a later candidate has the product of these two weights.
    link: np.ndarray  # [side, valence, K tag of word i, N]
    arc: np.ndarray  # [side, T word i, N], 0 for the candidates up to word i


class Chart(NamedTuple):
    """A half is a head with its dependents on one side. It is closed once the head stops."""

    half: np.ndarray  # [side, T + 1 far end, N head]; 0 for a left half without dependents
    closed: np.ndarray  # the same
    arc: np.ndarray  # [side, N earlier end, N later end]: an arc, with all between its ends
    # For the heads of one word: all between a head and its dependent, if it has a nearer one too.
    between: np.ndarray  # [K head's tag, N dependent]


class Slopes(NamedTuple):
    """The derivatives of log Z by the chart's entries. Those of arcs are for one word at a time."""

    half: np.ndarray
    closed: np.ndarray
    arc: np.ndarray  # [K, N]
    between: np.ndarray  # [K, N]


def run(
    sentences: np.ndarray,
    algorithm: Callable,
    lengths: np.ndarray,
    weights: Weights,
    *outputs: object,
) -> None:
    """Call one of the two kernels on some of a batch's sentences, with room for the largest."""
    size, tags = int(lengths[sentences].max()), len(weights.root)
    most = max(np.count_nonzero(weights.emission[b, : lengths[b]] > -EXACT) for b in sentences)
    count = round_up(int(most), LANES)
    sentence = Sentence(
        # Unsigned indices need no check for being negative.
        first=np.zeros(size + 1, np.uint32),
        word=np.zeros(count, np.uint32),
        tag=np.zeros(count, np.uint32),
        emission=aligned_zeros(count),
        root=aligned_zeros(count),
        belongs=aligned_zeros(size, count),
        link=aligned_zeros(2, 2, tags, count),
        arc=aligned_zeros(2, size, count),
    )
    halves, of_one_word = (2, size + 1, count), (tags, count)
    chart = Chart(
        half=aligned_zeros(*halves),
        closed=aligned_zeros(*halves),
        arc=aligned_zeros(2, count, count),
        between=aligned_zeros(*of_one_word),
    )
    slopes = Slopes(
        half=aligned_zeros(*halves),
        closed=aligned_zeros(*halves),
        arc=aligned_zeros(*of_one_word),
        between=aligned_zeros(*of_one_word),
    )
    algorithm(sentences, lengths, weights, sentence, chart, slopes, *outputs)


@kernel
def sums(
    sentences: np.ndarray,
    lengths: np.ndarray,
    weights: Weights,
    sentence: Sentence,
    chart: Chart,
    slopes: Slopes,
    outside: bool,
    log_partition: np.ndarray,  # added to: [B]
    arc_marginals: np.ndarray,  # added to, if `outside`: [B, T, T + 1]
    tag_marginals: np.ndarray,  # out, if `outside`: [B, T, K]
) -> None:
    """Find the sentences' log Z, and with `outside` their marginals."""
    first, word, tag = sentence.first, sentence.word, sentence.tag
    for b in sentences:
        size = lengths[b]
        _list_candidates(b, size, weights, sentence)
        log_scale = _inside(size, weights.stop, sentence, chart, False)
        total = 0.0
        for h in range(first[size]):
            total += sentence.root[h] * chart.closed[LEFT, 0, h] * chart.closed[RIGHT, size - 1, h]
        log_partition[b] += math.log(total) + log_scale
        if not outside:
            continue

        _clear(size, first[size], slopes.half, slopes.closed)
        for h in range(first[size]):
            left, right = chart.closed[LEFT, 0, h], chart.closed[RIGHT, size - 1, h]
            slopes.closed[LEFT, 0, h] = sentence.root[h] * right / total
            slopes.closed[RIGHT, size - 1, h] = sentence.root[h] * left / total
            arc_marginals[b, word[h], 0] += slopes.closed[LEFT, 0, h] * left
        for i in range(size):
            _left_halves_backward(i, size, weights.stop, sentence, chart, slopes, arc_marginals[b])
            _right_halves_backward(i, size, weights.stop, sentence, chart, slopes, arc_marginals[b])
            for h in range(first[i], first[i + 1]):  # Every tree uses one of these empty halves.
                tag_marginals[b, i, tag[h]] = slopes.half[RIGHT, i, h] * chart.half[RIGHT, i, h]


@kernel
def maxima(
    sentences: np.ndarray,
    lengths: np.ndarray,
    weights: Weights,
    sentence: Sentence,
    chart: Chart,
    _: Slopes,
    trees: np.ndarray,  # out: [B, T, 2]
) -> None:
    """Find each word's tag and head in the sentences' best trees."""
    for b in sentences:
        size = lengths[b]
        _list_candidates(b, size, weights, sentence)
        _inside(size, weights.stop, sentence, chart, True)
        root, best = 0, -1.0
        for h in range(np.int64(sentence.first[size])):
            score = sentence.root[h] * chart.closed[LEFT, 0, h] * chart.closed[RIGHT, size - 1, h]
            if score > best:
                root, best = h, score
        _trace_back(root, size, sentence, chart, trees[b])


@helper
def _inside(size: int, stop: np.ndarray, sentence: Sentence, chart: Chart, viterbi: bool) -> float:
    """Fill the chart, and return the log of the factor that scaling took out of it."""
    _clear(size, sentence.first[size], chart.half, chart.closed)
    log_scale = 0.0
    for i in range(size - 1, -1, -1):
        _right_halves(i, size, sentence, chart, viterbi)
        log_scale += _rescale_and_close(i, size, stop, sentence, chart)
        _left_halves(i, size, stop, sentence, chart, viterbi)
    return log_scale


@helper
def _list_candidates(b: int, size: int, weights: Weights, sentence: Sentence) -> None:
    """Fill `sentence` with the weights of sentence b."""
    first, word, tag, emission, root, belongs, link, arc = sentence
    g, count = b % len(weights.arcs), 0
    for t in range(size):
        for k in range(len(weights.root)):
            if weights.emission[b, t, k] > -EXACT:
                word[count], tag[count] = t, k
                emission[count] = math.exp(weights.emission[b, t, k])
                root[count] = weights.root[k] * weights.arcs[g, t, 0]
                count += 1
        first[t + 1] = count

    for i in range(size):
        for n in range(0, count, LANES):
            store(belongs, (i, n), repeat(0.0))
            store(arc, (LEFT, i, n), repeat(0.0))
            store(arc, (RIGHT, i, n), repeat(0.0))
        for h in range(first[i], first[i + 1]):
            belongs[i, h] = 1
        for d in range(first[i + 1], count):
            arc[LEFT, i, d] = weights.arcs[g, i, word[d] + 1]
            arc[RIGHT, i, d] = weights.arcs[g, word[d], i + 1]

    for k in range(len(weights.root)):
        earliest = 0  # A tag needs links only from its first candidate on.
        while earliest < count and tag[earliest] != k:
            earliest += 1
        for d in range(earliest, count):
            for side in range(2):
                for valence in range(2):
                    link[side, valence, k, d] = weights.link[side, valence, k, tag[d]]


@helper
def _clear(size: int, count: int, half: np.ndarray, closed: np.ndarray) -> None:
    for side in range(2):
        for end in range(size + 1):
            for n in range(0, count, LANES):
                store(half, (side, end, n), repeat(0.0))
                store(closed, (side, end, n), repeat(0.0))


@helper
def _vectors(low: int, high: int) -> range:
    """Return the first candidate of each vector that holds some of those from `low` to `high`."""
    return range(low & -LANES, high, LANES)  # The mask rounds `low` down to a multiple of `LANES`.


@helper
def _words_in_vector(n: int, i: int, count: int, word: np.ndarray) -> range:
    """Return the words after word i that have a candidate in the vector that starts at n."""
    last_candidate = min(n + LANES, count) - 1
    return range(max(word[n], i + 1), word[last_candidate] + 1)


@helper
def _combine(first: Any, second: Any, viterbi: bool) -> Any:
    return maximum(first, second) if viterbi else first + second


@helper
def _right_halves(i: int, size: int, sentence: Sentence, chart: Chart, viterbi: bool) -> None:
    """Let word i take dependents on its right, from the nearest to the farthest."""
    first, _, tag, emission, _, _, link, arc_weight = sentence
    half, closed, arc, between = chart
    count, after = first[size], first[i + 1]
    of_i = range(first[i], after)
    for h in of_i:
        half[RIGHT, i, h] = emission[h]
        for n in _vectors(after, count):
            store(between, (tag[h], n), repeat(0.0))
    for j in range(i + 1, size):
        at_j, up_to_j = _vectors(first[j], first[j + 1]), _vectors(after, first[j + 1])
        beyond_j = _vectors(first[j + 1], count)
        for h in of_i:
            k = tag[h]
            for n in at_j:
                as_first = load(link, (RIGHT, 0, k, n)) * load(closed, (LEFT, i + 1, n))
                as_later = load(link, (RIGHT, 1, k, n)) * load(between, (k, n))
                either = _combine(emission[h] * as_first, as_later, viterbi)
                store(arc, (RIGHT, h, n), load(arc_weight, (RIGHT, i, n)) * either)
            ways = repeat(0.0)
            for n in up_to_j:
                completed = load(arc, (RIGHT, h, n)) * load(closed, (RIGHT, j, n))
                ways = _combine(ways, completed, viterbi)
            half[RIGHT, j, h] = largest_of(ways) if viterbi else sum_of(ways)
        for h in of_i:
            k, so_far = tag[h], half[RIGHT, j, h]
            for n in beyond_j:
                joined = so_far * load(closed, (LEFT, j + 1, n))
                store(between, (k, n), _combine(load(between, (k, n)), joined, viterbi))


@helper
def _rescale_and_close(
    i: int, size: int, stop: np.ndarray, sentence: Sentence, chart: Chart
) -> float:
    """Finish the right halves of word i, and return the log of the factor taken out of them."""
    first, tag = sentence.first, sentence.tag
    half, closed, arc, _ = chart
    widest = 0.0
    for h in range(first[i], first[i + 1]):
        widest = max(widest, half[RIGHT, size - 1, h])
    shrink = 1 / widest
    for h in range(first[i], first[i + 1]):
        for n in _vectors(first[i + 1], first[size]):
            store(arc, (RIGHT, h, n), shrink * load(arc, (RIGHT, h, n)))
        for j in range(i, size):
            half[RIGHT, j, h] *= shrink
            closed[RIGHT, j, h] = half[RIGHT, j, h] * stop[RIGHT, min(j - i, 1), tag[h]]
    return math.log(widest)


@helper
def _left_halves(
    i: int, size: int, stop: np.ndarray, sentence: Sentence, chart: Chart, viterbi: bool
) -> None:
    """Let word i depend on a later word, and let the left halves reach back to it."""
    first, word, tag, _, _, belongs, link, arc_weight = sentence
    half, closed, arc, _ = chart
    count, after = first[size], first[i + 1]
    of_i = range(first[i], after)
    for d in of_i:
        closed[LEFT, i, d] = stop[LEFT, 0, tag[d]]
    for n in _vectors(after, count):
        heads = _words_in_vector(n, i, count, word)
        farthest = heads.stop - 1
        for d in of_i:
            adjacent, between = repeat(0.0), repeat(0.0)
            for j in heads:
                adjacent += closed[RIGHT, j - 1, d] * load(belongs, (j, n))
            for m in range(i + 1, farthest):
                joined = closed[RIGHT, m - 1, d] * load(half, (LEFT, m, n))
                between = _combine(between, joined, viterbi)
            as_first = load(link, (LEFT, 0, tag[d], n)) * adjacent
            as_later = load(link, (LEFT, 1, tag[d], n)) * between
            either = _combine(as_first, as_later, viterbi)
            store(arc, (LEFT, d, n), load(arc_weight, (LEFT, i, n)) * either)

    for j in range(i, size):  # The halves of word j are complete once the nearer words are done.
        of_j = range(first[j], first[j + 1])
        if j > i:
            for d in of_j:
                closed[LEFT, i, d] = half[LEFT, i, d] * stop[LEFT, 1, tag[d]]
        for n in _vectors(first[j + 1], count):
            ways = load(half, (LEFT, i, n))
            for d in of_j:
                ways = _combine(ways, closed[LEFT, i, d] * load(arc, (LEFT, d, n)), viterbi)
            store(half, (LEFT, i, n), ways)


@helper
def _left_halves_backward(
    i: int,
    size: int,
    stop: np.ndarray,
    sentence: Sentence,
    chart: Chart,
    slopes: Slopes,
    arc_marginals: np.ndarray,
) -> None:
    """Reverse `_left_halves`, and add up the marginals of the heads to the right of word i."""
    first, word, tag, _, _, belongs, link, arc_weight = sentence
    half, closed, arc, _ = chart
    d_half, d_closed, d_arc, d_between = slopes
    count, after = first[size], first[i + 1]
    of_i = range(first[i], after)
    for j in range(size - 1, i, -1):
        of_j, beyond_j = range(first[j], first[j + 1]), _vectors(first[j + 1], count)
        for d in of_j:
            uses = repeat(0.0)
            for n in beyond_j:
                uses += load(d_half, (LEFT, i, n)) * load(arc, (LEFT, d, n))
            d_closed[LEFT, i, d] += sum_of(uses)
        for d in of_j:
            d_half[LEFT, i, d] += d_closed[LEFT, i, d] * stop[LEFT, 1, tag[d]]

    for n in _vectors(after, count):
        probability = repeat(0.0)
        for d in of_i:
            uses = repeat(0.0)
            for end in range(i + 1):
                uses += closed[LEFT, end, d] * load(d_half, (LEFT, end, n))
            probability += uses * load(arc, (LEFT, d, n))
            d_link = uses * load(arc_weight, (LEFT, i, n))
            store(d_arc, (tag[d], n), d_link * load(link, (LEFT, 0, tag[d], n)))
            store(d_between, (tag[d], n), d_link * load(link, (LEFT, 1, tag[d], n)))
        for j in _words_in_vector(n, i, count, word):
            arc_marginals[i, j + 1] += sum_of(probability * load(belongs, (j, n)))

    for m in range(i + 1, size):
        at_m, beyond_m = _vectors(first[m], first[m + 1]), _vectors(first[m + 1], count)
        for d in of_i:
            k, dependent_half = tag[d], closed[RIGHT, m - 1, d]
            uses = repeat(0.0)
            for n in at_m:
                uses += load(d_arc, (k, n)) * load(belongs, (m, n))
            for n in beyond_m:
                slope = load(d_between, (k, n))
                uses += slope * load(half, (LEFT, m, n))
                add(d_half, (LEFT, m, n), dependent_half * slope)
            d_closed[RIGHT, m - 1, d] += sum_of(uses)


@helper
def _right_halves_backward(
    i: int,
    size: int,
    stop: np.ndarray,
    sentence: Sentence,
    chart: Chart,
    slopes: Slopes,
    arc_marginals: np.ndarray,
) -> None:
    """Reverse `_right_halves`, and add up the marginals of the right dependents of word i."""
    first, word, tag, _, _, belongs, link, arc_weight = sentence
    half, closed, arc, _ = chart
    d_half, d_closed, d_arc, d_between = slopes
    count, after = first[size], first[i + 1]
    of_i = range(first[i], after)
    for h in of_i:
        for n in _vectors(after, count):
            store(d_arc, (tag[h], n), repeat(0.0))
            store(d_between, (tag[h], n), repeat(0.0))
    for j in range(size - 1, i, -1):
        at_j, up_to_j = _vectors(first[j], first[j + 1]), _vectors(after, first[j + 1])
        beyond_j = _vectors(first[j + 1], count)
        for h in of_i:
            k, so_far = tag[h], half[RIGHT, j, h]
            uses = repeat(0.0)
            for n in beyond_j:
                slope = load(d_between, (k, n))
                uses += slope * load(closed, (LEFT, j + 1, n))
                add(d_closed, (LEFT, j + 1, n), so_far * slope)
            d_half[RIGHT, j, h] = sum_of(uses) + d_closed[RIGHT, j, h] * stop[RIGHT, 1, k]
        for h in of_i:
            k, d_so_far = tag[h], d_half[RIGHT, j, h]
            for n in up_to_j:
                add(d_arc, (k, n), d_so_far * load(closed, (RIGHT, j, n)))
                add(d_closed, (RIGHT, j, n), d_so_far * load(arc, (RIGHT, h, n)))
            for n in at_j:
                d_link = load(d_arc, (k, n)) * load(arc_weight, (RIGHT, i, n))
                store(d_between, (k, n), d_link * load(link, (RIGHT, 1, k, n)))

    for h in of_i:
        k, uses = tag[h], repeat(0.0)
        for n in _vectors(after, count):
            d_link = load(d_arc, (k, n)) * load(arc_weight, (RIGHT, i, n))
            d_first = d_link * load(link, (RIGHT, 0, k, n))
            uses += d_first * load(closed, (LEFT, i + 1, n))
            add(d_closed, (LEFT, i + 1, n), half[RIGHT, i, h] * d_first)
        d_half[RIGHT, i, h] = sum_of(uses) + d_closed[RIGHT, i, h] * stop[RIGHT, 0, k]
    for n in _vectors(after, count):
        probability = repeat(0.0)
        for h in of_i:
            probability += load(d_arc, (tag[h], n)) * load(arc, (RIGHT, h, n))
        for j in _words_in_vector(n, i, count, word):
            arc_marginals[j, i + 1] += sum_of(probability * load(belongs, (j, n)))


@helper
def _trace_back(root: int, size: int, sentence: Sentence, chart: Chart, tree: np.ndarray) -> None:
    """Write each word's tag and head to `tree` [T, 2], from a chart of maxima."""
    first, word = sentence.first.astype(np.int64), sentence.word.astype(np.int64)
    tag, link = sentence.tag, sentence.link
    half, closed, arc, _ = chart
    tree[word[root], 0] = tag[root]
    tree[word[root], 1] = 0
    halves = [(root, 0), (root, size - 1)]  # each a head and its far end
    while halves:
        h, end = halves.pop()
        i = word[h]
        if end == i:
            continue
        rightwards = end > i
        if rightwards:
            step, low, high = 1, first[i + 1], first[end + 1]
        else:
            step, low, high = -1, first[end], first[i]

        d, best = low, -1.0  # the head's outermost dependent
        for n in range(low, high):
            if rightwards:
                score = arc[RIGHT, h, n] * closed[RIGHT, end, n]
            else:
                score = arc[LEFT, n, h] * closed[LEFT, end, n]
            if score > best:
                d, best = n, score

        split, best = i, -1.0  # where its nearer dependents end
        for m in range(i, word[d], step):
            valence = int(m != i)
            if rightwards:
                score = link[RIGHT, valence, tag[h], d] * half[RIGHT, m, h] * closed[LEFT, m + 1, d]
            else:
                score = link[LEFT, valence, tag[d], h] * closed[RIGHT, m - 1, d]
                if valence:
                    score *= half[LEFT, m, h]
            if score > best:
                split, best = m, score

        tree[word[d], 0] = tag[d]
        tree[word[d], 1] = i + 1
        for pending in (d, end), (h, split), (d, split + step):
            halves.append(pending)
