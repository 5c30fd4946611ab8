"""Arithmetic on the rows of a chart, for `tree_cpu`. A row has a number for each tag.

Rows are padded with zeros to a multiple of `COLUMNS`. The letter n stands for the first column of
a `simd` vector.
"""

from typing import NamedTuple

import numpy as np

from .compiled import helper
from .scaled import SMALLEST, scale_of
from .simd import LANES, aligned_zeros, load, repeat, round_up, store, sum_of, without_small

COLUMNS = 2 * LANES


class Terms(NamedTuple):
    """The terms of a sum. Each is a factor times a row of one table times a row of another."""

    factor: np.ndarray
    first_row: np.ndarray
    second_row: np.ndarray
    exponent: np.ndarray  # of the two rows together, from which the factor is found

    @classmethod
    def empty(cls, count: int) -> "Terms":
        rows = np.zeros((2, count), np.uint64)
        return cls(np.zeros(count), rows[0], rows[1], np.zeros(count, np.int64))


def padded_rows(table: np.ndarray, axes: int) -> np.ndarray:
    """Return the table with zeros that widen its last `axes` axes to a multiple of `COLUMNS`."""
    width = round_up(table.shape[-1], COLUMNS)
    result = aligned_zeros(*table.shape[:-axes], *[width] * axes)
    result[tuple(slice(length) for length in table.shape)] = table
    return result


@helper
def sum_terms(
    terms: Terms,
    low: int,
    high: int,
    first: np.ndarray,
    second: np.ndarray,
    out: np.ndarray,
    row: int,
) -> None:
    """Set `out[row]` to the sum of the terms `low` to `high` - 1, over the two tables."""
    for n in range(0, out.shape[1], COLUMNS):
        lower, upper = repeat(0.0), repeat(0.0)  # Two vectors share the work of finding the rows.
        for k in range(np.uint64(low), np.uint64(high)):
            factor, i, j = terms.factor[k], terms.first_row[k], terms.second_row[k]
            lower += factor * load(first, (i, n)) * load(second, (j, n))
            upper += factor * load(first, (i, n + LANES)) * load(second, (j, n + LANES))
        store(out, (row, n), lower)
        store(out, (row, n + LANES), upper)


@helper
def rescale_row(table: np.ndarray, row: int, exponent: int) -> int:
    """Bring the row's sum near 1, in place, and return its new exponent."""
    mass = repeat(0.0)
    for n in range(0, table.shape[1], LANES):
        mass += load(table, (row, n))
    factor, exponent = scale_of(sum_of(mass), exponent)
    for n in range(0, table.shape[1], LANES):
        store(table, (row, n), without_small(factor * load(table, (row, n)), SMALLEST))
    return exponent


@helper
def add_product(out: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    """Add the matrix product of `left` and `right` to `out`.

    BLAS would first rearrange `right`, which takes as long as multiplying so few rows by it.
    """
    last = len(left) - 1
    for a in range(0, len(left), 4):
        # Four rows share each load from `right`. At the end, the last row stands in for the rest.
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for n in range(0, right.shape[1], LANES):
            sum_a, sum_b = load(out, (a, n)), load(out, (b, n))
            sum_c, sum_d = load(out, (c, n)), load(out, (d, n))
            for k in range(len(right)):
                row = load(right, (k, n))
                sum_a += left[a, k] * row
                sum_b += left[b, k] * row
                sum_c += left[c, k] * row
                sum_d += left[d, k] * row
            store(out, (a, n), sum_a)
            store(out, (b, n), sum_b)
            store(out, (c, n), sum_c)
            store(out, (d, n), sum_d)
