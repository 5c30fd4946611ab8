"""Vectors for words that have only ids, from which a discrete HMM can be started."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from ..parallel.shards import shards
from .data import Dataset


def neighbour_vectors(data: Dataset, neighbours: int = 1000, size: int = 100) -> Tensor:
    """[V, at most size]: how often each of the commonest words stands before a word, and after."""
    from sklearn.utils.extmath import randomized_svd

    frequencies = data.frequencies.numpy()
    columns = np.minimum(np.argsort(-frequencies, kind="stable").argsort(), neighbours)
    edge = columns.max() + 1
    counts = sparse.csr_array((len(columns), 2 * edge + 2), dtype=np.float32)
    for rows, lengths in shards(data.rows.numpy(), data.lengths.numpy(), 500_000, 500_000):
        before, after, ends = (
            np.roll(columns[rows], 1),
            np.roll(columns[rows], -1),
            lengths.cumsum(),
        )
        before[ends % len(rows)] = after[ends - 1] = edge
        for side in before, edge + 1 + after:
            counts += sparse.csr_array((np.ones(len(rows), np.float32), (rows, side)), counts.shape)
    # After the square root, Euclidean distance is the Hellinger distance between distributions.
    shares = (sparse.diags_array(1 / np.maximum(frequencies, 1, dtype=np.float32)) @ counts).sqrt()
    left, values, _ = randomized_svd(shares, min(size, *shares.shape), random_state=0)
    vectors = torch.nn.functional.normalize(torch.tensor(left * values, dtype=torch.float32))
    return vectors.where(data.observed[:, None], torch.nan)
