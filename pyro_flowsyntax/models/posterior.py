"""What the posteriors over chains and over trees share."""

import operator
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice
from types import GenericAlias
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
import torch
from pyro.distributions import TorchDistribution, constraints
from torch import Size, Tensor
from torch.distributions import register_kl

from ..structs.derivations import Fact, Item, best_first
from ..structs.potentials import ChainPotentials, TreePotentials, select
from ..structs.semiring import MAX, Semiring, centre_emission, expected_counts
from .tables import Partly, as_mask, broadcast, fit

Potentials = TypeVar("Potentials", ChainPotentials, TreePotentials)


class Posterior(TorchDistribution, Generic[Potentials]):
    """p(z | x) ∝ exp(the sum of the scores that z uses). It never changes once it is made.

    Args:
        scores: Flat potentials, for B sentences.
        lengths: [B].
        batch_shape: How the B sentences are laid out.
        unweighted: The model's own potentials, if `scores` has been reweighted.
        beam: How many tags of each word to consider, if not all.
    """

    # Pyro's base is a `Callable`, and would take a subscript for its own.
    __class_getitem__: ClassVar = classmethod(GenericAlias)  # type: ignore[arg-type, var-annotated]
    arg_constraints: ClassVar[dict[str, constraints.Constraint]] = {}  # type: ignore[misc]
    word_shape: ClassVar[tuple[int, ...]] = ()  # what z holds for each word

    def __init__(
        self,
        scores: Potentials,
        lengths: Tensor,
        batch_shape: Size,
        unweighted: Potentials | None = None,
        beam: int | None = None,
    ) -> None:
        self._unpruned: Potentials = scores
        self._beam = beam
        self._scores: Potentials = self._pruned(scores)
        self._unweighted: Potentials = unweighted or scores
        self._lengths = lengths
        _, self._size, self._states = scores.emission.shape
        super().__init__(batch_shape, Size([self._size, *self.word_shape]), validate_args=False)

    def _log_partition(self, scores: Potentials) -> Tensor:
        raise NotImplementedError

    def _top_items(self, ring: Semiring) -> Iterator[Item | None]:
        raise NotImplementedError

    def _draw(self, samples: int) -> Tensor:
        raise NotImplementedError

    def _score(self, z: Tensor) -> Tensor:
        raise NotImplementedError

    def _pruned(self, scores: Potentials, evidence: bool = False) -> Potentials:
        return scores

    def _fitted(self, potentials: Potentials) -> Potentials:
        """A caller's potentials, flat."""
        raise NotImplementedError

    @property
    def log_evidence(self) -> Tensor:
        """log p(x), or with constraints log p(x, what is known). `reweight` does not change it."""
        return self._unflatten(self._total(self._pruned(self._unweighted, evidence=True)))

    @property
    def log_partition(self) -> Tensor:
        """log Σ_z p(z, x) × z's weight: `log_evidence`, until there is a `reweight`."""
        return self._unflatten(self._total(self._scores))

    @property
    def tag_marginals(self) -> Tensor:
        """P(word t has tag k) as [..., T, K], zero on padding."""
        scores = self._scores
        place = scores._fields.index("emission")
        return self._unflatten(self._counts(scores)[place])

    @property
    def has_nan(self) -> bool:
        """Whether any score is not a number, which would make the answers arbitrary."""
        return any(table.isnan().any() for table in self._scores.tables)

    def reweight(self, potentials: Potentials) -> Self:
        """The posterior with these log scores added to its own."""
        if not isinstance(potentials, type(self._scores)):
            raise TypeError(f"a {type(self).__name__} takes {type(self._scores).__name__}")
        given = (torch.as_tensor(field) for field in potentials if field is not None)
        if any(table.isnan().any() or table.isposinf().any() for table in given):
            raise ValueError("potentials may not hold NaN or +inf")
        scores = self._unpruned.plus(self._fitted(potentials))
        return type(self)(scores, self._lengths, self.batch_shape, self._unweighted, self._beam)

    def constrain(self, tags: Partly | None = None) -> Self:
        """The posterior given some tags: [..., T] with -1 or None, or boolean [..., T, K]."""
        if tags is None:
            return self
        return self._given(type(self._scores)(emission=self._bans("tags", tags, self._states)))

    def top_k(self, k: int, names: Sequence[Hashable] | None = None) -> tuple[Tensor, Tensor]:
        """The k likeliest structures [k, ..., T] and their log-probabilities [k, ...].

        Where a sentence has fewer, the rest are -1 and -inf. Given each state's name, structures
        that read the same count once, as the likeliest of them.
        """
        if (k := operator.index(k)) < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        labels = range(self._states) if names is None else names
        found = (islice(best_first(top, labels), k) if top else () for top in self._items(MAX))
        z = self._structures(found, k).reshape(self.shape(Size([k])))
        return z, self.log_prob(z)

    def entropy(self) -> Tensor:
        return self.cross_entropy(self)

    def cross_entropy(self, other: Self) -> Tensor:
        """-Σ_z p(z) log q(z), for a posterior q over the same sentences and states."""
        alike = isinstance(other, Posterior) and type(other._scores) is type(self._scores)
        if not alike or (other.event_shape, other._states) != (self.event_shape, self._states):
            raise ValueError("the posteriors must be over the same structures, padded alike")
        shape = broadcast(self.batch_shape, other.batch_shape)
        p, q = self.expand(shape), other.expand(shape)
        if not torch.equal(p._lengths, q._lengths):
            raise ValueError("the posteriors must be over sentences of the same lengths")
        # What all of a word's tags share cancels, and would only cost digits.
        scores = q._scores._replace(emission=centre_emission(q._scores.emission, q._lengths)[0])
        total = q._total(scores)
        return p._unflatten((total - p._expected(scores)).masked_fill(total.isneginf(), torch.nan))

    def kl(self, other: Self) -> Tensor:
        """KL(self ‖ other)."""
        return self.cross_entropy(other) - self.entropy()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self.shape(Size(sample_shape))
        if not shape.numel():
            return self._lengths.new_empty(shape)
        return self._draw(Size(sample_shape).numel()).reshape(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        shape = broadcast(value.shape[: -len(self.event_shape)], self.batch_shape)
        if shape[len(shape) - len(self.batch_shape) :] != self.batch_shape:
            return self.expand(shape).log_prob(value)
        samples = shape[: len(shape) - len(self.batch_shape)].numel()
        z = value.expand(shape + self.event_shape)
        score = self._score(z.reshape(samples, len(self._lengths), *self.event_shape))
        return (score - self._total(self._scores)).where(~score.isneginf(), score).reshape(shape)

    def expand(self, batch_shape: Sequence[int], _instance: object = None) -> Self:
        if Size(batch_shape) == self.batch_shape:
            return self
        rows = torch.arange(len(self._lengths), device=self._lengths.device)
        rows = self._unflatten(rows).expand(batch_shape).flatten()
        scores, unweighted = (
            s.with_tables(select(s.tables, rows))._replace(emission=s.emission[rows])
            for s in (self._unpruned, self._unweighted)
        )
        return type(self)(scores, self._lengths[rows], Size(batch_shape), unweighted, self._beam)

    def _unflatten(self, values: Tensor) -> Tensor:
        return values.reshape(self.batch_shape + values.shape[1:])

    def _total(self, scores: Potentials) -> Tensor:
        if not len(self._lengths):
            return sum(table.sum() for table in scores.tables) * self._lengths
        return self._log_partition(scores)

    def _items(self, ring: Semiring) -> Iterable[Item | None]:
        return self._top_items(ring) if len(self._lengths) else ()

    def _counts(self, scores: Potentials) -> list[Tensor]:
        def total(*tables: Tensor) -> Tensor:
            return self._total(scores.with_tables(tables))

        return expected_counts(total, scores.tables, len(self._lengths))[1]

    def _expected(self, scores: Potentials) -> Tensor:
        """[B]: the mean of these scores over the posterior's structures."""
        # Adding zeros gives our tables any axes that only theirs have.
        widened = self._scores.plus(scores.with_tables([*map(torch.zeros_like, scores.tables)]))
        return sum(map(expected_score, self._counts(widened), scores.tables))  # type: ignore[return-value]

    def _fit(self, name: str, table: Tensor, *largest: int) -> Tensor:
        return fit(
            name, torch.as_tensor(table).to(self._scores.emission), self.batch_shape, largest
        )

    def _bans(self, name: str, known: Partly, choices: int) -> Tensor:
        mask = as_mask(name, known, self._unflatten(self._lengths), self._size, choices)
        return mask.to(self._scores.emission).log()

    def _given(self, bans: Potentials) -> Self:
        bans = self._fitted(bans)
        scores, unweighted = self._unpruned.plus(bans), self._unweighted.plus(bans)
        return type(self)(scores, self._lengths, self.batch_shape, unweighted, self._beam)

    def _structures(self, sentences: Iterable[Iterable[list[Fact]]], count: int) -> Tensor:
        """[count, B, T, ...], from up to `count` derivations of each sentence."""
        z = np.full((count, len(self._lengths), self._size, Size(self.word_shape).numel()), -1)
        for b, derivations in enumerate(sentences):
            for number, facts in enumerate(map(np.array, derivations)):
                z[number, b, facts[:, 0]] = facts[:, 1:]
        return torch.from_numpy(z).to(self._lengths).reshape(z.shape[:2] + self.event_shape)


def expected_score(counts: Tensor, table: Tensor) -> Tensor:
    """[B]: Σ counts × table, in which a banned entry costs nothing unless it is used."""
    total = (counts * table.nan_to_num(neginf=0)).flatten(1).sum(1)
    return total.masked_fill(((counts > 0) & table.isneginf()).flatten(1).any(1), -torch.inf)


register_kl(Posterior, Posterior)(Posterior.kl)
