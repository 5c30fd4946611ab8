"""Vectors from counts of a word's neighbours, with left and right kept apart.

Skip-gram pools the two sides, although "follows the" and "precedes the" mark different classes.
"""

import numpy as np
import scipy.linalg
from scipy import sparse

from .projection import principal_components, unit_rows
from .text import Text, fold_number


def context_block(
    text: Text, distance: int, *, neighbours: int = 1000, size: int = 100
) -> np.ndarray:
    """[types, at most size] what stands `distance` words before and after each word type."""
    rows = text.pooled
    # Neighbours are told apart only among the commonest; the rest share one column.
    columns = np.minimum(text.groups(fold_number(w.lower()) for w in text.words), neighbours)
    sides = [neighbour_shares(text, rows, columns, offset) for offset in (-distance, distance)]
    # After the square root, Euclidean distance is the Hellinger distance between distributions.
    features = sparse.hstack(sides, format="csr").sqrt()
    return unit_rows(principal_components(features, np.ones(features.shape[0]), size))[rows]


def neighbour_block(text: Text, distance: int, vectors: np.ndarray) -> np.ndarray:
    """[types, 2 (width + 1)] the mean of the [types, width] vectors found at that distance.

    Unlike counts, this can tell that two rare neighbours are alike.
    """
    rows, own = text.pooled, np.arange(len(text.words))
    with_edge = scipy.linalg.block_diag(vectors, np.float32(1))
    sides = [neighbour_shares(text, rows, own, offset) for offset in (-distance, distance)]
    return unit_rows(np.hstack([side @ with_edge for side in sides]))[rows]


def neighbour_shares(
    text: Text, rows: np.ndarray, columns: np.ndarray, offset: int
) -> sparse.csr_array:
    """For each row, the distribution of the column found `offset` words on.

    `rows` and `columns` map word types to ids. One more column stands for the sentence's edge.
    """
    edge = columns.max() + 1
    target = np.arange(len(text.ids)) - np.repeat(text.starts, text.lengths) + offset
    inside = (target >= 0) & (target < np.repeat(text.lengths, text.lengths))
    found = np.where(inside, np.roll(columns[text.ids], -offset), edge)
    counts = sparse.csr_array(
        (np.ones(len(found)), (rows[text.ids], found)), shape=(rows.max() + 1, edge + 1)
    )
    return (sparse.diags_array(1 / counts.sum(axis=1)) @ counts).astype(np.float32)
