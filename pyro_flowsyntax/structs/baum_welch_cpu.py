"""The expected counts of many chains that share their tables, compiled.

Sentences of like length advance together, so that each step is one matrix product. The tables
may be float32 if every emission probability is either 0 or far from underflow. The counts are
float64.

The words of a block of sentences are laid out by position, and then by sentence, longest first.
`rows` holds each word's row of the emission table, and `offsets[t]` is where position t begins.
"""

import numpy as np

from .compiled import helper, kernel

_BLOCK_WORDS = 1024  # The two charts of this many words fit in a core's cache.
_MANY_TAGS = 128  # With more, the matrix products are faster on larger blocks.


@helper
def _forward(
    rows: np.ndarray, offsets: np.ndarray, tables: tuple, alpha: np.ndarray, scale: np.ndarray
) -> float:
    """Fill `alpha`, rescaled to sum to 1 at each word, and the `scale` factors. Return log Z."""
    initial, transition, _, emission = tables
    log_z = 0.0
    product = 1.0  # of the masses that are not yet in log_z
    zero = alpha.dtype.type(0)
    for t in range(len(offsets) - 1):
        first, last = offsets[t], offsets[t + 1]
        if t > 0:
            np.dot(alpha[offsets[t - 1] :][: last - first], transition, alpha[first:last])
        for n in range(np.uint64(first), np.uint64(last)):
            word, mass = rows[n], zero
            if t == 0:
                for k in range(len(initial)):
                    alpha[n, k] = initial[k]
            for k in range(len(initial)):
                alpha[n, k] *= emission[word, k]
                mass += alpha[n, k]
            scale[n] = 1 / mass
            factor = scale[n]
            for k in range(len(initial)):
                alpha[n, k] *= factor
            product *= mass
            if product < 1e-100:  # A logarithm for every word would cost a tenth of the time.
                log_z, product = log_z + np.log(product), 1.0
    return log_z + np.log(product)


@helper
def _backward(
    rows: np.ndarray,
    offsets: np.ndarray,
    tables: tuple,
    alpha: np.ndarray,
    scale: np.ndarray,
    ahead: np.ndarray,  # out: the next word's emission × beta, or zeros at a sentence's end
    beta: np.ndarray,  # scratch space, with a row for each sentence
    slots: np.ndarray,  # [V] each word's row of `word_counts`
    initial_counts: np.ndarray,  # added to: [K]
    word_counts: np.ndarray,  # added to: [U, K]
) -> None:
    """Run the backward pass over a block, and add up its initial and emission counts."""
    initial, _, transposed, emission = tables
    beta[: offsets[1]] = 1
    continuing = 0  # the number of sentences that have a word after position t
    for t in range(len(offsets) - 2, -1, -1):
        first, count = offsets[t], offsets[t + 1] - offsets[t]
        ahead[first + continuing : first + count] = 0
        if continuing > 0:
            np.dot(ahead[first : first + continuing], transposed, beta[:continuing])
        for b in range(count):
            n = np.uint64(first + b)  # Unsigned indices need no check for being negative.
            previous = np.uint64(offsets[max(t - 1, 0)] + b)
            word = rows[n]
            slot, factor = slots[word], scale[n]
            for k in range(len(initial)):
                word_counts[slot, k] += alpha[n, k] * beta[b, k]
            if t > 0:
                for k in range(len(initial)):
                    ahead[previous, k] = beta[b, k] * emission[word, k] * factor
            else:
                for k in range(len(initial)):
                    initial_counts[k] += alpha[n, k] * beta[b, k]
        continuing = count


@kernel
def _count_blocks(
    corpus: tuple, tables: tuple, charts: tuple, slots: np.ndarray, counts: tuple
) -> float:
    """Lay out one block of sentences after another, add up its `counts`, and return log Z."""
    words, starts, lengths, order = corpus
    rows, all_offsets, alpha, scale, ahead, beta, pairs = charts
    initial_counts, transition_counts, word_counts = counts
    transition = tables[1]
    log_z = 0.0
    done = 0
    while done < len(order):
        longest = lengths[order[done]]
        block = order[done : done + len(rows) // longest]
        offsets = all_offsets[: longest + 1]
        n = 0
        for t in range(longest):
            for b in block:
                if lengths[b] > t:
                    rows[n] = words[starts[b] + t]
                    n += 1
            offsets[t + 1] = n
        log_z += _forward(rows, offsets, tables, alpha, scale)
        _backward(
            rows, offsets, tables, alpha, scale, ahead, beta, slots, initial_counts, word_counts
        )
        np.dot(alpha[:n].T, ahead[:n], pairs)
        for i in range(len(pairs)):
            for j in range(len(pairs)):
                transition_counts[i, j] += pairs[i, j] * transition[i, j]
        done += len(block)
    return log_z


def expected_counts(
    words: np.ndarray,  # [N] rows of `emission`
    lengths: np.ndarray,  # [B]
    initial: np.ndarray,  # [K] probabilities
    transition: np.ndarray,  # [K, K]
    emission: np.ndarray,  # [V, K]
) -> tuple:
    """Run forward-backward over all the sentences.

    The arrays are made here, since numba takes seconds to compile the making of them.

    Returns:
        The summed log Z, the distinct words [U], and the expected counts of initial tags [K],
        of transitions [K, K] and of the distinct words' tags [U, K].
    """
    words, lengths = np.array(words, np.int32), np.array(lengths, np.int64)
    longest_first = np.argsort(-lengths, kind="stable")[: np.count_nonzero(lengths)]
    corpus = words, lengths.cumsum() - lengths, lengths, longest_first

    is_used = np.zeros(len(emission), bool)
    is_used[words] = True
    distinct_words = is_used.nonzero()[0]
    slots = np.zeros(len(emission), np.uint32)  # each word's place in `distinct_words`
    slots[distinct_words] = np.arange(len(distinct_words))

    tags, dtype = len(initial), initial.dtype
    block_words = 4 * _BLOCK_WORDS if tags > _MANY_TAGS else _BLOCK_WORDS
    capacity = max(block_words, lengths.max(initial=0))
    rows, offsets = np.empty(capacity, np.uint32), np.zeros(capacity + 1, np.int64)
    alpha, ahead, beta = np.empty((3, capacity, tags), dtype)
    charts = rows, offsets, alpha, np.empty(capacity, dtype), ahead, beta, np.empty_like(transition)

    tables = initial, transition, transition.T.copy(), emission
    counts = np.zeros(tags), np.zeros((tags, tags)), np.zeros((len(distinct_words), tags))
    return _count_blocks(corpus, tables, charts, slots, counts), distinct_words, *counts


@kernel
def add_rows(total: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    """Add `values[n]` to `total[rows[n]]` for each n, ignoring any extra columns of `values`."""
    for n in range(len(rows)):
        row = np.uint64(rows[n])
        for k in range(total.shape[1]):
            total[row, k] += values[n, k]
