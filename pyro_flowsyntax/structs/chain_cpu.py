"""Forward-backward on rescaled probabilities, and Viterbi, compiled."""

import numpy as np
import torch
from torch import Tensor

from .compiled import Counts, helper, in_threads, kernel, probabilities, to_array
from .semiring import valid_positions

# In float32, smaller counts would fill the backward pass with denormal numbers, which are slow.
_SMALLEST_FLOAT32_COUNT = 1e-30


@helper
def _vector_times(
    vector: np.ndarray, matrix: np.ndarray, out: np.ndarray, rows: np.ndarray
) -> None:
    """out = vector @ matrix, skipping the zeros. `rows` is scratch space for K indices."""
    count = 0
    for i in range(len(vector)):
        rows[count] = i
        count += 1 if vector[i] != 0 else 0  # This compiles to no branch.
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
    counting: bool,  # whether to find the expected counts too
    total: np.ndarray,  # out: [B] log Z
    initial_counts: np.ndarray,  # added to: [1 or B, K]
    transition_counts: np.ndarray,  # added to: [1 or B, K, K]; multiply by `transition` after
    emission_counts: np.ndarray,  # added to: [V, K]
) -> None:
    """Compute log Z and the expected counts. Alpha is rescaled to sum to 1 at each word."""
    tags = emission.shape[1]
    alpha = np.empty((lengths.max(), tags))
    ahead = np.empty_like(alpha)  # emission × beta, rescaled
    scale = np.empty(len(alpha))
    beta, rows = np.empty(tags), np.empty(tags, np.uint64)
    transposed = transition[0].T.copy()
    for b in sentences:
        table = transition[b % len(transition)]
        if len(transition) > 1:
            transposed = table.T.copy()
        size, start = lengths[b], starts[b]
        log_z = 0.0
        for k in range(tags):  # Assigning a whole row would take seconds more to compile.
            alpha[0, k] = initial[b % len(initial), k]
        for t in range(size):
            if t > 0:
                _vector_times(alpha[t - 1], table, alpha[t], rows)
            word = words[start + t]
            mass = 0.0
            for k in range(tags):
                alpha[t, k] *= emission[word, k]
                mass += alpha[t, k]
            log_z += np.log(mass)
            if mass == 0:
                break
            factor = 1 / mass
            scale[t] = factor
            for k in range(tags):
                alpha[t, k] *= factor
        total[b] = log_z
        if not counting or log_z == -np.inf:
            continue
        beta[:] = 1
        for t in range(size - 1, -1, -1):
            word, factor = words[start + t], scale[t]
            for k in range(tags):
                emission_counts[word, k] += alpha[t, k] * beta[k]
                ahead[t, k] = beta[k] * emission[word, k] * factor
            if t > 0:
                _vector_times(ahead[t], transposed, beta, rows)
        slot = b % len(initial_counts)
        for k in range(tags):
            initial_counts[slot, k] += alpha[0, k] * beta[k]
        if size > 1:
            pairs = np.dot(alpha[: size - 1].T, ahead[1:size]).ravel()
            counts = transition_counts[slot].ravel()
            for k in range(len(pairs)):
                counts[k] += pairs[k]


def counts(
    lengths: Tensor, initial: Tensor, transition: Tensor, emission: Tensor, counting: bool
) -> Counts:
    """Run forward-backward on a padded batch.

    Args:
        lengths: [B].
        initial: [G, K] log scores.
        transition: [G, 1, K, K] log scores.
        emission: [B, T, K] log scores.
        counting: Whether the expected counts are needed.

    Returns:
        log Z [B], and each sentence's expected counts of the three tables' entries, which are
        the gradient of its log Z. The counts mean nothing unless `counting`.
    """
    batch, size, tags = emission.shape
    valid = valid_positions(lengths, size)
    word_scores = emission.detach()[valid]  # [N, K]
    # Each word's best score is taken out before `exp`, and added to log Z afterwards.
    best_scores = word_scores.amax(-1).nan_to_num(neginf=0)
    taken_out = best_scores.new_zeros(batch, size).masked_scatter(valid, best_scores).sum(1)
    emission_probs = probabilities(word_scores - best_scores[:, None])
    initial_probs = np.exp(to_array(initial))
    transition_probs = np.exp(to_array(transition[:, 0]))

    log_z = np.empty(batch)
    slots = batch if counting else 1
    initial_counts = np.zeros((slots, tags))
    transition_counts = np.zeros((slots, tags, tags))
    word_counts = np.zeros_like(emission_probs)
    sizes = lengths.contiguous().numpy()
    corpus = sizes.cumsum() - sizes, sizes, np.arange(len(word_scores))
    tables = initial_probs, transition_probs, emission_probs
    outputs = log_z, initial_counts, transition_counts, word_counts
    in_threads(forward_backward, batch, *corpus, *tables, counting, *outputs)

    emission_counts = np.zeros(emission.shape)
    if counting:
        transition_counts *= transition_probs
        if emission.dtype == torch.float32:
            word_counts = np.where(word_counts < _SMALLEST_FLOAT32_COUNT, 0, word_counts)
        emission_counts[valid.numpy()] = word_counts
    return log_z + to_array(taken_out), [initial_counts, transition_counts, emission_counts]


@helper
def _argmax(scores: np.ndarray) -> int:
    """Return the index of the first largest score."""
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
    """Write the best tags of these sentences into `path` [N]. An impossible one is left as it is.

    The other arguments are shaped as for `forward_backward`, but the tables hold log scores.
    """
    tags = emission.shape[1]
    best = np.empty((lengths.max(), tags))  # of the best prefix that ends at word t with tag j
    lead = np.empty((tags, tags))  # [top, i]: the most a transition from i gains over one from top
    for b in sentences:
        table = transition[b % len(transition)]
        size, start = lengths[b], starts[b]
        if b == sentences[0] or len(transition) > 1:
            lead[:] = np.nan  # Its rows are filled when they are first needed.
        for j in range(tags):
            best[0, j] = initial[b % len(initial), j] + emission[words[start], j]
        for t in range(1, size):
            top, word = _argmax(best[t - 1]), words[start + t]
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
        tag = _argmax(best[size - 1])
        if best[size - 1, tag] == -np.inf:
            continue
        path[start + size - 1] = tag
        for t in range(size - 2, -1, -1):
            for i in range(tags):
                best[t, i] += table[i, tag]
            tag = _argmax(best[t])
            path[start + t] = tag


@helper
def _fill_lead(table: np.ndarray, top: int, lead: np.ndarray) -> None:
    """Set `lead[i]` to the largest of table[i, j] - table[top, j], over the next tags j."""
    for i in range(len(table)):
        lead[i] = -np.inf
        for j in range(len(table)):
            if table[i, j] - table[top, j] > lead[i]:
                lead[i] = table[i, j] - table[top, j]
