"""A corpus as tensors: a table of its distinct words, and padded batches of its sentences.

Shapes: V distinct words, N words in all, B sentences in a batch, T words in its longest sentence,
D dimensions and K tags.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..models.tensors import device_and_dtype
from ..models.words import blank_value, is_blank
from ..parallel.forking import delaying_forks
from ..structs.semiring import valid_positions


class Batch(NamedTuple):
    """The arguments of a model, for some sentences. Padding is blank: NaN, or -1 for ids."""

    x: Tensor  # [B, T, D] vectors or [B, T] ids
    lengths: Tensor  # [B]
    allowed: Tensor | None  # boolean [B, T, K], the tags that each word may have


@dataclass(frozen=True)
class Dataset:
    """A corpus in which each distinct word is stored once. Its `len` is its number of sentences.

    Attributes:
        values: The distinct words, as vectors [V, D] or ids [V]. A word that has neither is blank
            (NaN, or -1), and the model treats it as unobserved.
        rows: [N], the row of `values` for every word of the corpus, in order. They are int32 if
            they are mapped from disk.
        lengths: The number of words in each sentence.
        allowed: Boolean [V, K], the tags that each row may have, or None for all of them. A word
            that is clamped differently in different places has a row for each way.
    """

    values: Tensor
    rows: Tensor
    lengths: Tensor
    allowed: Tensor | None = None

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Tensor:
        """Where each sentence begins in `rows`."""
        return self.lengths.cumsum(0) - self.lengths

    @cached_property
    def sentence_of_word(self) -> Tensor:
        """[N], the number of the sentence that each word is in."""
        return torch.arange(len(self)).repeat_interleave(self.lengths)

    @cached_property
    def observed(self) -> Tensor:
        """Boolean [V], false for blank words."""
        return ~is_blank(self.values, self.values.dim() - 1)

    @cached_property
    def frequencies(self) -> Tensor:
        """[V], how often each distinct word occurs; 0 for blank words."""
        return self.rows.bincount(minlength=len(self.values)).where(self.observed, 0)

    def contents(self) -> list[np.ndarray | None]:
        """Return the fields as numpy arrays, which have the same hash in any process."""
        tensors = self.values, self.rows, self.lengths, self.allowed
        return [None if tensor is None else tensor.numpy() for tensor in tensors]

    def moments(self) -> tuple[Tensor, Tensor]:
        """Return the mean [D] and covariance [D, D] of the vectors, over all observed words."""
        vectors = self.values.nan_to_num()
        weights = self.frequencies.to(vectors) / self.frequencies.sum()
        mean = weights @ vectors
        centred = vectors - mean
        covariance = (centred.T * weights) @ centred
        return mean, covariance

    def for_model(self, model: torch.nn.Module) -> "Dataset":
        """Return the same corpus, with any vectors in the model's dtype."""
        _, dtype = device_and_dtype(model)
        if not self.values.is_floating_point() or self.values.dtype == dtype:
            return self
        return replace(self, values=self.values.to(dtype))

    def positions(self, sentences: Tensor) -> tuple[Tensor, Tensor]:
        """Locate the words of the sentences with these numbers [B].

        Returns:
            Each word's index [B, T] in `rows`, where padding repeats a sentence's last index,
            and a boolean mask [B, T] that is false on padding.
        """
        lengths = self.lengths[sentences]
        longest = int(lengths.max())
        offsets = torch.arange(longest).minimum(lengths[:, None] - 1)
        return self.starts[sentences, None] + offsets, valid_positions(lengths, longest)

    def batch(self, sentences: Tensor, device: torch.device, noise: Tensor | None = None) -> Batch:
        """Gather some sentences into a padded batch.

        Args:
            sentences: [B], the numbers of the sentences.
            device: Where to put the batch.
            noise: [D], the standard deviation of Gaussian noise to add to the vectors. It is
                drawn once for each distinct word of the batch.
        """
        positions, is_word = self.positions(sentences)
        rows = self.rows[positions]
        allowed = None if self.allowed is None else self.allowed[rows].to(device)
        values = self.values
        if noise is not None:
            distinct_rows, rows = rows.unique(return_inverse=True)
            with delaying_forks():  # Torch locks its generator while it draws.
                standard_normal = torch.randn(len(distinct_rows), len(noise))
            values = values[distinct_rows] + noise * standard_normal
        x = values.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        x[~is_word] = blank_value(x)
        return Batch(x.to(device), self.lengths[sentences].to(device), allowed)

    def groups(self, budget: int, power: int = 1) -> Iterator[Tensor]:
        """Split the sentences into batches of similar length, leaving out empty sentences.

        Args:
            budget: The largest cost of a batch, unless one sentence alone costs more.
            power: A batch of B sentences costs B × T^power.

        Yields:
            The numbers [B] of each batch's sentences, from the longest sentences to the shortest.
        """
        lengths, order = self.lengths.sort(descending=True, stable=True)
        start = 0
        while start < len(self) and lengths[start] > 0:
            longest = int(lengths[start])
            affordable = max(budget // longest**power, 1)
            # Sentences of over two thirds the longest's length need little padding.
            similar = int((3 * lengths[start:] > 2 * longest).sum())
            size = min(affordable, similar)
            yield order[start : start + size]
            start += size

    def filter_words(self, kept: Tensor) -> "Dataset":
        """Return only the words for which `kept` [N] is true. Sentences may become empty."""
        lengths = self.sentence_of_word[kept].bincount(minlength=len(self))
        return replace(self, rows=self.rows[kept], lengths=lengths)

    def in_pieces(self, limit: int) -> "Dataset":
        """Return the same words in sentences of 1 to `limit` words.

        Empty sentences are dropped, and a longer one is cut into pieces of nearly equal length.
        """
        if len(self) and self.lengths.min() > 0 and self.lengths.max() <= limit:
            return self
        return replace(self, lengths=piece_lengths(self.lengths, limit))

    def select(self, sentences: Tensor) -> "Dataset":
        """Return the sentences with these numbers [B], with a table of their words only."""
        lengths = self.lengths[sentences]
        new_starts = lengths.cumsum(0) - lengths
        shifts = (self.starts[sentences] - new_starts).repeat_interleave(lengths)
        old_positions = torch.arange(len(shifts)) + shifts
        used_rows, new_rows = self.rows[old_positions].unique(return_inverse=True)
        allowed = None if self.allowed is None else self.allowed[used_rows]
        return Dataset(self.values[used_rows], new_rows, lengths, allowed)


def piece_lengths(lengths: Tensor, limit: int) -> Tensor:
    """Return the lengths of the pieces into which `Dataset.in_pieces` cuts these sentences."""
    result = []
    for length in lengths.tolist():
        pieces = math.ceil(length / limit)
        result += [(length + piece) // pieces for piece in range(pieces)]
    return torch.tensor(result, dtype=torch.long)


def as_observed(states: Tensor, lengths: Tensor, count: int) -> Dataset:
    """Return a corpus whose words are tags, for a model with a categorical emission.

    Args:
        states: [N], every word's tag.
        lengths: The number of words in each sentence.
        count: K, the number of tags.
    """
    return Dataset(torch.arange(count), states, lengths)
