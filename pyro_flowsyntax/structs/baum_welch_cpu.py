"""The expected counts of many chains that share their tables, compiled.

Sentences of like length advance together, so that each step is one matrix product. The tables
may be float32 if no emission is tiny but for zeros; the counts are float64.
"""

import numpy as np

from .compiled import kernel

# Words, whose two charts then fit in a core's own cache. Many tags need taller products.
_BLOCK = 1024


@kernel
def _forward(
    rows: np.ndarray, offsets: np.ndarray, tables: tuple, alpha: np.ndarray, scale: np.ndarray
) -> float:
    """Words are laid out by position, then by sentence; `offsets` is where each position begins."""
    initial, transition, _, emission = tables
    log_z, product, zero = 0.0, 1.0, alpha.dtype.type(0)
    for t in range(len(offsets) - 1):
        first, last = offsets[t], offsets[t + 1]
        if t:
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
            shrink = scale[n]
            for k in range(len(initial)):
                alpha[n, k] *= shrink
            product *= mass
            if product < 1e-100:  # A logarithm for every word would cost a tenth of the time.
                log_z, product = log_z + np.log(product), 1.0
    return log_z + np.log(product)


@kernel
def _backward(
    rows: np.ndarray,
    offsets: np.ndarray,
    tables: tuple,
    alpha: np.ndarray,
    scale: np.ndarray,
    ahead: np.ndarray,  # out: the next word's emission × beta, or zeros at a sentence's end
    slots: np.ndarray,
    counts: tuple,
) -> None:
    initial, _, transposed, emission = tables
    initial_counts, _, word_counts = counts
    beta = np.ones((offsets[1], len(initial)), alpha.dtype)
    going_on = 0
    for t in range(len(offsets) - 2, -1, -1):
        first, count = offsets[t], offsets[t + 1] - offsets[t]
        ahead[first + going_on : first + count] = 0
        if going_on:
            np.dot(ahead[first : first + going_on], transposed, beta[:going_on])
        for b in range(count):
            n, before = np.uint64(first + b), np.uint64(offsets[max(t - 1, 0)] + b)
            word, slot, shrink = rows[n], slots[rows[n]], scale[n]
            for k in range(len(initial)):
                word_counts[slot, k] += alpha[n, k] * beta[b, k]
            if t:
                for k in range(len(initial)):
                    ahead[before, k] = beta[b, k] * emission[word, k] * shrink
            else:
                for k in range(len(initial)):
                    initial_counts[k] += alpha[n, k] * beta[b, k]
        going_on = count


@kernel
def expected_counts(
    words: np.ndarray,  # [N] rows of `emission`
    lengths: np.ndarray,  # [B]
    order: np.ndarray,  # the sentences that have words, from the longest down
    initial: np.ndarray,  # [K] probabilities
    transition: np.ndarray,  # [K, K]
    emission: np.ndarray,  # [V, K]
) -> tuple:
    """log Z, the distinct words [U], and the counts of initial, transition and those [U, K]."""
    tags, distinct = len(initial), np.empty(min(len(words), len(emission)), np.int64)
    slots, used = np.zeros(len(emission), np.uint32), np.zeros(len(emission), np.bool_)
    size = 0
    for word in words:
        if not used[word]:
            used[word], slots[word], distinct[size] = True, size, word
            size += 1
    counts = np.zeros(tags), np.zeros((tags, tags)), np.zeros((size, tags))
    tables, starts = (initial, transition, transition.T.copy(), emission), lengths.cumsum()
    room = max(_BLOCK * (4 if tags > 128 else 1), lengths.max())
    alpha, ahead = np.empty((room, tags), initial.dtype), np.empty((room, tags), initial.dtype)
    rows, scale = np.empty(room, np.uint32), np.empty(room, initial.dtype)
    done, log_z = 0, 0.0
    while done < len(order):
        longest = lengths[order[done]]
        block, offsets = order[done : done + room // longest], np.zeros(longest + 1, np.int64)
        n = 0
        for t in range(longest):
            for b in block:
                if lengths[b] > t:
                    rows[n] = words[starts[b] - lengths[b] + t]
                    n += 1
            offsets[t + 1] = n
        log_z += _forward(rows, offsets, tables, alpha, scale)
        _backward(rows, offsets, tables, alpha, scale, ahead, slots, counts)
        pairs = np.dot(alpha[:n].T, ahead[:n])
        for i in range(tags):
            for j in range(tags):
                counts[1][i, j] += pairs[i, j] * transition[i, j]
        done += len(block)
    return log_z, distinct[:size], counts[0], counts[1], counts[2]


@kernel
def add_rows(total: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    for n in range(len(rows)):
        row = np.uint64(rows[n])
        for k in range(total.shape[1]):
            total[row, k] += values[n, k]
