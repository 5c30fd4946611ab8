"""The seam for a new kind of z. docs/structures.md walks through writing one.

Shapes: B sentences, T positions and K tags. G is 1 for a table that the sentences share, or else B.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar, Protocol

import numpy as np
import torch
from torch import Tensor

from ..errors import InputError
from . import conditioning
from .derivations import Fact, Item, best_first, derive, to_structures
from .potentials import Potentials
from .semiring import (
    LOG,
    MAX,
    Semiring,
    centre_emission,
    floor,
    restore_infinity,
    valid_positions,
)
from .tree_paths import torch_seed

# A table's own axes. Each is a name that stands for one size, or else the sizes that it may have.
Axes = tuple[str | int | tuple[int, ...], ...]
Tables = Mapping[str, Tensor]


class Words(Protocol):
    """The emission, as a structure sees it when it generates sentences."""

    def draw(self, tags: Tensor) -> Tensor:
        """Return a word [B, T, ...] from each tag [B, T], and a blank where the tag is -1."""

    def log_prob(self, x: Tensor) -> Tensor:
        """Return log p(word | tag) as [B, T, K] for words [B, T, ...], and 0 for a blank."""


class Structure:
    """A kind of latent structure z, in which every word has one tag.

        p(x) = Σ_z exp(score(z)),  where score(z) is the sum of the potentials that z uses

    A subclass declares its `tables`, and writes `log_partition` and `best`. It then has a
    distribution, a posterior and a model. The other methods have exact defaults, which ask those
    two again with a part of z held fixed. Override them if you know a faster way.

    The methods take `scores`, the `Potentials` of B sentences, and their `lengths` [B]. Each table
    has a leading axis of size B, or of size 1 if the sentences share it.

    Attributes:
        tables: The prior's tables, in the order in which a prior returns them, each with its axes.
            "K" is the number of tags. Any other name is a size on which the tables must agree.
        columns: What z holds for each word, the tag first. With one column z is [B, T], and with C
            columns it is [B, T, C]. Each column names the table of potentials [B, T, values] that
            scores its values, or None. The default methods need such a table for every column.
        positional: The tables that may vary by position. They come with a second leading axis, of
            size T, or of size 1 if the positions share them.
        unnormalised: Tables of scores, which are used as they are, and which a prior may leave out.
        handles_infinity: If false, `log_partition` and `best` are spared the awkward cases. They
            get -1e30 in place of -inf, whose gradient would be NaN, and an emission of 0 on
            padding. What `best` says of padding or of an impossible sentence is ignored.
        longest: The most words that a sentence may have, or None for any number.

    Example:
        >>> class IndependentTags(Structure):
        ...     tables = {"tag": ("K",)}
        ...
        ...     def log_partition(self, scores, lengths):
        ...         return (scores.tag[:, None] + scores.emission).logsumexp(-1).sum(-1)
        ...
        ...     def best(self, scores, lengths):
        ...         return (scores.tag[:, None] + scores.emission).argmax(-1)
    """

    tables: ClassVar[Mapping[str, Axes]]
    columns: ClassVar[Mapping[str, str | None]] = {"tags": "emission"}
    positional: ClassVar[frozenset[str]] = frozenset()
    unnormalised: ClassVar[frozenset[str]] = frozenset()
    handles_infinity: ClassVar[bool] = False
    longest: ClassVar[int | None] = None

    def log_partition(self, scores: Any, lengths: Tensor) -> Tensor:
        """Return log Z = log Σ_z exp(score(z)) as [B]. Its gradient gives the marginals."""
        raise NotImplementedError(f"{type(self).__name__} must define `log_partition`")

    def best(self, scores: Any, lengths: Tensor) -> Tensor:
        """Return the structure with the highest score, as [B, T] or [B, T, C]."""
        raise NotImplementedError(f"{type(self).__name__} must define `best`")

    def potentials(self, tables: Tables, emission: Tensor, lengths: Tensor) -> Any:
        """Return the scores of a batch. By default they are the tables and the emission.

        Args:
            tables: The prior's log-probabilities [G, ...], by name.
            emission: log p(word | tag) as [B, T, K].
            lengths: [B].
        """
        return Potentials(**tables, emission=emission)

    def score(self, scores: Any, lengths: Tensor, z: Tensor) -> Tensor:
        """Return the scores [N, B] of structures [N, B, T, ...]; -inf for an impossible one."""
        return conditioning.score(self, scores, lengths, z)

    def draw(self, scores: Any, lengths: Tensor, samples: int) -> Tensor:
        """Return structures [samples, B, T, ...], each with the probability exp(score(z)) / Z."""
        return conditioning.draw(self, scores, lengths, samples)

    def k_best(self, scores: Any, lengths: Tensor, k: int, names: Sequence[Hashable]) -> Tensor:
        """Return the k best structures [k, B, T, ...], and -1 where a sentence has fewer.

        Structures that differ only in tags that have the same entry in `names` count once.
        """
        return conditioning.k_best(self, scores, lengths, k, names)

    def minimum_risk(self, counts: Callable[..., list[Tensor]], lengths: Tensor) -> Tensor:
        """Return the structure [B, T, ...] with the most correct parts in expectation.

        By default it is each word's likeliest tag, so a structure with more columns must define it.

        Args:
            counts: A function from names of tables of potentials to their marginals [B, ...].
            lengths: [B].
        """
        if self.word_shape:
            raise NotImplementedError(f"{type(self).__name__} does not define `minimum_risk`")
        [tags] = counts("emission")
        return tags.argmax(-1)

    def generate(
        self, tables: Tables, lengths: Tensor, size: int, words: Words
    ) -> tuple[Tensor, Tensor]:
        """Draw sentences x [B, T, ...] of these lengths, and return them with their structures.

        Args:
            tables: The prior's log-probabilities [G, ...], by name.
            lengths: [B].
            size: T, the padded length.
            words: The emission: `words.draw(tags)` gives words, and `words.log_prob(x)` their
                table of log p(word | tag).
        """
        # With no word observed, the posterior is the prior.
        any_table = next(iter(tables.values()))
        no_evidence = any_table.new_zeros(len(lengths), size, self.count_tags(tables))
        [z] = self.draw(self.potentials(tables, no_evidence, lengths), lengths, 1)
        return words.draw(self.tags_of(z)), z

    def normalise(self, name: str, logits: Tensor) -> Tensor:
        """Return a table's log-probabilities. By default they sum to 1 along its last axis."""
        return logits if name in self.unnormalised else logits.log_softmax(-1)

    def count_tags(self, tables: Tables) -> int:
        """Return K. By default it is the size of the first axis that is named "K"."""
        for name, table in tables.items():
            axes = self.tables[name]
            if "K" in axes and table.dim() >= len(axes):
                return table.size(axes.index("K") - len(axes))
        raise ValueError(f"no table of {type(self).__name__} has an axis for the K tags")

    # The rest is for the other parts of this package.

    @property
    def word_shape(self) -> tuple[int, ...]:
        """The shape of what z holds for each word."""
        return () if len(self.columns) == 1 else (len(self.columns),)

    def check_length(self, size: int) -> None:
        """Refuse sentences that are padded to more words than `longest`."""
        if self.longest is not None and size > self.longest:
            name = type(self).__name__
            raise InputError(f"{name} takes sentences of at most {self.longest} words, not {size}")

    def tags_of(self, z: Tensor) -> Tensor:
        """Return the tags [..., T] of structures."""
        return z[..., 0] if self.word_shape else z

    def total(self, scores: Any, lengths: Tensor) -> Tensor:
        """Return `log_partition` for scores that may hold -inf."""
        if self.handles_infinity:
            return self.log_partition(scores, lengths)
        finite, taken_out = _finite(scores, lengths)
        return restore_infinity(self.log_partition(finite, lengths) + taken_out)

    @torch.no_grad()
    def mode(self, scores: Any, lengths: Tensor) -> Tensor:
        """Return `best`, with -1 on padding and throughout a sentence that has no structure."""
        if self.handles_infinity:
            return self.best(scores, lengths)
        finite, _ = _finite(scores, lengths)
        return self.blanked(self.best(finite, lengths), scores, lengths)

    def blanked(self, z: Tensor, scores: Any, lengths: Tensor) -> Tensor:
        """Return z [..., B, T, ...], with -1 on padding and throughout any impossible sentence."""
        lengths = lengths.masked_fill(self.total(scores, lengths).isneginf(), 0)
        valid = valid_positions(lengths, scores.emission.size(1))
        return z.where(valid[..., None] if self.word_shape else valid, -1)


class ChartStructure(Structure):
    """A structure that reads its best, its k best and its samples off a dynamic program's chart.

    A subclass writes `log_partition` and `top_items`.
    """

    def top_items(self, scores: Any, lengths: Tensor, ring: Semiring) -> Iterator[Item | None]:
        """Yield the item, as `derivations` defines it, that stands for each whole sentence.

        Yield None for a sentence that has no possible structure.
        """
        raise NotImplementedError(f"{type(self).__name__} must define `top_items`")

    def best(self, scores: Any, lengths: Tensor) -> Tensor:
        tops = self._tops(scores, lengths, MAX)
        [z] = self._as_tensor(([derive(top)] if top else [] for top in tops), 1, scores, lengths)
        return z

    def draw(self, scores: Any, lengths: Tensor, samples: int) -> Tensor:
        rng = np.random.default_rng(torch_seed())
        tops = self._tops(scores, lengths, LOG)
        drawn = ([derive(top, rng) for _ in range(samples) if top] for top in tops)
        return self._as_tensor(drawn, samples, scores, lengths)

    def k_best(self, scores: Any, lengths: Tensor, k: int, names: Sequence[Hashable]) -> Tensor:
        tops = self._tops(scores, lengths, MAX)
        best = (islice(best_first(top, names), k) if top else () for top in tops)
        return self._as_tensor(best, k, scores, lengths)

    @torch.no_grad()
    def _tops(self, scores: Any, lengths: Tensor, ring: Semiring) -> Iterator[Item | None]:
        if not self.handles_infinity:
            scores, _ = _finite(scores, lengths)
        yield from self.top_items(scores, lengths, ring)

    def _as_tensor(
        self, sentences: Iterable[Iterable[list[Fact]]], count: int, scores: Any, lengths: Tensor
    ) -> Tensor:
        """Return [count, B, T, ...], from up to `count` derivations of each sentence."""
        batch, size, _ = scores.emission.shape
        z = to_structures(sentences, (count, batch, size, len(self.columns)))
        return torch.from_numpy(z).to(lengths).reshape(count, batch, size, *self.word_shape)


def _finite(scores: Any, lengths: Tensor) -> tuple[Any, Tensor]:
    """Return the scores without -inf and with the emission centred, and what that took out [B]."""
    emission, taken_out = centre_emission(scores.emission, lengths)
    centred = scores._replace(emission=emission)
    return centred.with_tables([floor(table) for table in centred.tables]), taken_out
