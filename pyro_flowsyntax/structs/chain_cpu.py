"""Forward-backward on rescaled probabilities, and Viterbi, compiled."""

import numpy as np
from torch import Tensor

from .compiled import Counts, in_threads, kernel, probabilities, to_array
from .semiring import centre_emission, valid_positions


@kernel
def _vector_times(
    vector: np.ndarray, matrix: np.ndarray, out: np.ndarray, rows: np.ndarray
) -> None:
    """out = vector @ matrix, skipping the zeros. `rows` is scratch space for K indices."""
    count = 0
    for i in range(len(vector)):
        rows[count] = i
        count += vector[i] != 0
    out[:] = 0
    for n in range(0, count - count % 4, 4):  # Four rows at a time, to store a quarter as often.
        i, j, k, m = rows[n], rows[n + 1], rows[n + 2], rows[n + 3]
        a, b, c, d = vector[i], vector[j], vector[k], vector[m]
        for t in range(len(out)):
            out[t] += a * matrix[i, t] + b * matrix[j, t] + c * matrix[k, t] + d * matrix[m, t]
    for n in range(count - count % 4, count):
        i = rows[n]
        a = vector[i]
        for t in range(len(out)):
            out[t] += a * matrix[i, t]


@kernel
def forward_backward(
    sentences: np.ndarray,  # which of the B sentences to do
    starts: np.ndarray,  # [B] where each begins in `words`
    lengths: np.ndarray,  # [B]
    words: np.ndarray,  # [N] rows of `emission`
    initial: np.ndarray,  # [G, K] probabilities
    transition: np.ndarray,  # [G, K, K]
    emission: np.ndarray,  # [V, K]
    counting: bool,
    total: np.ndarray,  # out: [B] log Z
    initial_counts: np.ndarray,  # added to: [1 or B, K]
    transition_counts: np.ndarray,  # added to: [1 or B, K, K], still to be times `transition`
    emission_counts: np.ndarray,  # added to: [V, K]
) -> None:
    tags = emission.shape[1]
    alpha = np.empty((lengths.max(), tags))
    ahead = np.empty_like(alpha)  # emission × beta
    scale = np.empty(len(alpha))
    beta, rows = np.empty(tags), np.empty(tags, np.uint64)
    transposed = transition[0].T.copy()
    for b in sentences:
        table = transition[b % len(transition)]
        if len(transition) > 1:
            transposed = table.T.copy()
        size, start, log_z = lengths[b], starts[b], 0.0
        for k in range(tags):  # Assigning a whole row would take seconds more to compile.
            alpha[0, k] = initial[b % len(initial), k]
        for t in range(size):
            if t:
                _vector_times(alpha[t - 1], table, alpha[t], rows)
            word, mass = words[start + t], 0.0
            for k in range(tags):
                alpha[t, k] *= emission[word, k]
                mass += alpha[t, k]
            log_z += np.log(mass)
            if mass == 0:
                break
            scale[t] = shrink = 1 / mass
            for k in range(tags):
                alpha[t, k] *= shrink
        total[b] = log_z
        if not counting or log_z == -np.inf:
            continue
        beta[:] = 1
        for t in range(size - 1, -1, -1):
            word, shrink = words[start + t], scale[t]
            for k in range(tags):
                emission_counts[word, k] += alpha[t, k] * beta[k]
                ahead[t, k] = beta[k] * emission[word, k] * shrink
            if t:
                _vector_times(ahead[t], transposed, beta, rows)
        own = b % len(initial_counts)
        for k in range(tags):
            initial_counts[own, k] += alpha[0, k] * beta[k]
        if size > 1:
            pairs = np.dot(alpha[: size - 1].T, ahead[1:size]).ravel()
            counts = transition_counts[own].ravel()
            for k in range(len(pairs)):
                counts[k] += pairs[k]


def counts(
    lengths: Tensor, initial: Tensor, transition: Tensor, emission: Tensor, counting: bool
) -> Counts:
    """log Z [B] and, if `counting`, each sentence's expected use of the three tables."""
    batch, size, tags = emission.shape
    centred, shift = centre_emission(emission, lengths)
    valid = valid_positions(lengths, size)
    first, moves = np.exp(to_array(initial)), np.exp(to_array(transition[:, 0]))
    weights, sizes = probabilities(centred[valid]), lengths.contiguous().numpy()
    total, kept = np.empty(batch), batch if counting else 1
    used = np.zeros((kept, tags)), np.zeros((kept, tags, tags)), np.zeros_like(weights)
    words = sizes.cumsum() - sizes, sizes, np.arange(len(weights))
    in_threads(forward_backward, batch, *words, first, moves, weights, counting, total, *used)
    padded = np.zeros(emission.shape)
    padded[valid.numpy()] = used[2]
    return total + to_array(shift), [used[0], used[1] * moves, padded]


@kernel
def _best(scores: np.ndarray) -> int:
    top, value = 0, scores[0]
    for k in range(1, len(scores)):
        if scores[k] > value:
            top, value = k, scores[k]
    return top


@kernel
def viterbi(
    sentences: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    words: np.ndarray,
    initial: np.ndarray,
    transition: np.ndarray,
    emission: np.ndarray,
    path: np.ndarray,
) -> None:
    tags = emission.shape[1]
    best, lead = np.empty((lengths.max(), tags)), np.empty((tags, tags))
    for b in sentences:
        table, size, start = transition[b % len(transition)], lengths[b], starts[b]
        if b == sentences[0] or len(transition) > 1:
            lead[:] = np.nan  # [i, j]: the most that a move from j gains over one from i
        for j in range(tags):
            best[0, j] = initial[b % len(initial), j] + emission[words[start], j]
        for t in range(1, size):
            top, word = _best(best[t - 1]), words[start + t]
            if np.isnan(lead[top, 0]):
                _fill_lead(table, top, lead[top])
            score = best[t - 1, top]
            for j in range(tags):
                best[t, j] = score + table[top, j]
            for i in range(tags):
                value = best[t - 1, i]
                if value + lead[top, i] > score:  # Otherwise tag i cannot beat `top` anywhere.
                    for j in range(tags):
                        option = value + table[i, j]
                        best[t, j] = option if option > best[t, j] else best[t, j]
            for j in range(tags):
                best[t, j] += emission[word, j]
        tag = _best(best[size - 1])
        if best[size - 1, tag] == -np.inf:
            continue
        path[start + size - 1] = tag
        for t in range(size - 2, -1, -1):
            for i in range(tags):
                best[t, i] += table[i, tag]
            path[start + t] = tag = _best(best[t])


@kernel
def _fill_lead(table: np.ndarray, top: int, lead: np.ndarray) -> None:
    for i in range(len(table)):
        lead[i] = -np.inf
        for j in range(len(table)):
            if table[i, j] - table[top, j] > lead[i]:
                lead[i] = table[i, j] - table[top, j]
