"""The posterior over any structure: marginals, decoding, sampling and constraints."""

import operator
from collections.abc import Hashable, Iterable, Sequence
from types import GenericAlias
from typing import Any, ClassVar, Generic, Self, TypeVar

import torch
from pyro.distributions import TorchDistribution, constraints
from torch import Size, Tensor
from torch.distributions import register_kl

from ..structs.potentials import ChainPotentials, Potentials, TreePotentials, of_sentences
from ..structs.semiring import centre_emission, expected_counts
from ..structs.structure import Structure
from .tables import Partly, as_mask, broadcast, fit

Scores = TypeVar("Scores", ChainPotentials, TreePotentials, Potentials)


class Posterior(TorchDistribution, Generic[Scores]):
    """The distribution over the structures z of given sentences x.

        p(z | x) = exp(score(z)) / Z,  where score(z) is the sum of the potentials that z uses

    A posterior never changes: `reweight` and `constrain` return new ones. In shapes, `...` is the
    batch. A chain is [..., T], a dependency tree is [..., T, 2], and a structure with C columns is
    [..., T, C].

    Args:
        scores: Flat potentials, for B sentences.
        lengths: [B].
        batch_shape: How the B sentences are laid out.
        unweighted: The model's own potentials, if `scores` has been reweighted.
        beam: How many tags of each word to consider, if not all.
        structure: The kind of z, unless a subclass has set it.
    """

    # Pyro's base is a `Callable`, and would take a subscript for its own.
    __class_getitem__: ClassVar = classmethod(GenericAlias)  # type: ignore[arg-type, var-annotated]
    arg_constraints: ClassVar[dict[str, constraints.Constraint]] = {}  # type: ignore[misc]
    structure: Structure

    def __init__(
        self,
        scores: Scores,
        lengths: Tensor,
        batch_shape: Size,
        unweighted: Scores | None = None,
        beam: int | None = None,
        structure: Structure | None = None,
    ) -> None:
        if structure is not None:
            self.structure = structure
        self._unpruned: Scores = scores
        self._beam = beam
        self._scores: Scores = self._pruned(scores)
        self._unweighted: Scores = unweighted or scores
        self._lengths = lengths
        self._size: int = scores.emission.size(1)
        self._states: int = scores.emission.size(2)
        event_shape = Size([self._size, *self.structure.word_shape])
        super().__init__(batch_shape, event_shape, validate_args=False)

    def _pruned(self, scores: Scores, evidence: bool = False) -> Scores:
        """Return the scores with the beam applied; `evidence` says they are for `log_evidence`."""
        return scores

    def _fitted(self, potentials: Scores) -> Scores:
        """Return a caller's potentials, checked and with the batch flattened."""
        given = potentials._asdict()
        fitted: dict[str, Any] = {}
        for name, own in zip(self._scores._fields, self._scores.tables, strict=False):
            _, *largest = own.shape
            if name in self.structure.positional:
                largest[0] = self._size
            if name in given:
                fitted[name] = self._fit(name, given[name], *largest)
        return potentials._replace(**fitted)

    @property
    def support(self) -> constraints.Constraint:
        """Whole numbers from -1 up."""
        return constraints.independent(constraints.integer_interval(-1, torch.inf), self.event_dim)

    @property
    def mode(self) -> Tensor:
        """The most probable structure [..., T, ...]; all -1 for a sentence that has none."""
        if not len(self._lengths):
            return self._lengths.new_empty(self.shape())
        return self._unflatten(self.structure.mode(self._scores, self._lengths))

    @torch.no_grad()
    def minimum_risk(self) -> Tensor:
        """Return the structure [..., T, ...] with the most correct parts in expectation.

        Each word gets its likeliest tag. A tree's parts are its heads or its spans. This often
        scores better than `mode`, although the model may find the whole unlikely, or impossible.
        """
        if not len(self._lengths):
            return self.mode

        def flat_counts(*tables: str) -> list[Tensor]:
            return self._counts(self._scores, [*map(self._scores._fields.index, tables)])

        z = self.structure.minimum_risk(flat_counts, self._lengths)
        return self._unflatten(self.structure.blanked(z, self._scores, self._lengths))

    @property
    def log_evidence(self) -> Tensor:
        """log p(x) as [...], or with constraints log p(x, what is known). `reweight` keeps it."""
        return self._unflatten(self._total(self._pruned(self._unweighted, evidence=True)))

    @property
    def log_partition(self) -> Tensor:
        """log Z = log Σ_z exp(score(z)) as [...]. Without `reweight`, it is `log_evidence`."""
        return self._unflatten(self._total(self._scores))

    @property
    def tag_marginals(self) -> Tensor:
        """P(word t has tag k) as [..., T, K], zero on padding."""
        return self.counts("emission")

    def counts(self, table: str) -> Tensor:
        """Return how often z is expected to use each entry of a table of potentials.

            counts = ∂ log Z / ∂ table

        For an entry that z can use only once, such as an arc, this is its marginal probability.

        Args:
            table: The table's name, such as "transition", "arcs" or "spans".

        Returns:
            The batch's axes, and then the table's own.
        """
        self._check_tables([table], self._scores._fields[: len(self._scores.tables)])
        [counts] = self._counts(self._scores, [self._scores._fields.index(table)])
        return self._unflatten(counts)

    @property
    def has_nan(self) -> bool:
        """Whether any score is not a number, which would make the answers arbitrary."""
        return any(table.isnan().any() for table in self._scores.tables)

    def reweight(self, potentials: Scores | Potentials) -> Self:
        """Return the posterior q(z) ∝ p(z | x) × exp(the score of z under `potentials`).

        Args:
            potentials: Log scores to add, in which -inf rules an entry out. `Potentials` suit any
                structure. A chain also takes `ChainPotentials`, and a DMV `TreePotentials`.

        Raises:
            TypeError: If the potentials are for another kind of structure.
            ValueError: If a table does not fit the batch, or holds NaN or +inf.
        """
        kind = type(self._scores)
        if not isinstance(potentials, kind | Potentials):
            raise TypeError(f"a {type(self).__name__} takes {kind.__name__}")
        tables = potentials._asdict()
        self._check_tables(tables, self._scores._fields)
        given = (torch.as_tensor(table) for table in tables.values() if table is not None)
        if any(table.isnan().any() or table.isposinf().any() for table in given):
            raise ValueError("potentials may not hold NaN or +inf")
        return self._with(self._unpruned.plus(self._fitted(kind(**tables))), self._unweighted)

    def constrain(self, tags: Partly | None = None, **columns: Partly | None) -> Self:
        """Return the posterior given some tags, or some values of z's other columns.

        Args:
            tags: [..., T], with -1 or None where a tag is not known; or a boolean [..., T, K]
                of the tags that are allowed.
            columns: The same for another column, such as `heads`.
        """
        posterior = self
        for column, known in {"tags": tags, **columns}.items():
            if known is None:
                continue
            table = "emission" if column == "tags" else self.structure.columns.get(column)
            if table is None:
                raise ValueError(f"a {type(self.structure).__name__} cannot be given `{column}`")
            choices = getattr(self._scores, table).size(-1)
            bans: dict[str, Any] = {table: self._bans(column, known, choices)}
            posterior = posterior._given(type(self._scores)(**bans))
        return posterior

    def top_k(self, k: int, names: Sequence[Hashable] | None = None) -> tuple[Tensor, Tensor]:
        """Return the k likeliest structures of each sentence, from the best down.

        Args:
            k: How many to find.
            names: Each tag's name. Structures that differ only in tags of one name then count
                once, as the likeliest of them.

        Returns:
            The structures [k, ..., T, ...], and their log-probabilities [k, ...].
            Where a sentence has fewer than k, the rest are -1 and -inf.
        """
        k = operator.index(k)
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        labels = range(self._states) if names is None else names
        if not len(self._lengths):
            z = self._lengths.new_empty(self.shape(Size([k])))
            return z, self.log_prob(z)
        total = self._total(self._scores)  # first, so that only one chart is in memory at a time
        z = self.structure.k_best(self._scores, self._lengths, k, labels)
        log_probabilities = self._log_prob(z, total).reshape(k, *self.batch_shape)
        return z.reshape(self.shape(Size([k]))), log_probabilities

    def entropy(self) -> Tensor:
        """Return -Σ_z p(z) log p(z) as [...], in nats."""
        return self.cross_entropy(self)

    def cross_entropy(self, other: Self) -> Tensor:
        """Return -Σ_z p(z) log q(z) as [...], in nats.

        Args:
            other: q, a posterior of the same kind over the same sentences and tags.
        """
        alike = isinstance(other, Posterior) and type(other.structure) is type(self.structure)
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
        """Return KL(p ‖ q) = Σ_z p(z) log(p(z) / q(z)) as [...], in nats.

        Args:
            other: q, a posterior of the same kind over the same sentences and tags.
        """
        return self.cross_entropy(other) - self.entropy()

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Return exact, independent draws [*sample_shape, ..., T, ...].

        They are -1 on padding, and throughout a sentence that has no possible structure.
        """
        shape = self.shape(Size(sample_shape))
        if not shape.numel():
            return self._lengths.new_empty(shape)
        z = self.structure.draw(self._scores, self._lengths, Size(sample_shape).numel())
        return z.reshape(shape)

    def log_prob(self, value: Tensor) -> Tensor:
        """Return log p(z | x) = score(z) - log Z as [...]; -inf for an impossible structure.

        Args:
            value: Structures [..., T, ...], which broadcast against the batch.
        """
        shape = broadcast(value.shape[: -len(self.event_shape)], self.batch_shape)
        if shape[len(shape) - len(self.batch_shape) :] != self.batch_shape:
            return self.expand(shape).log_prob(value)
        samples = shape[: len(shape) - len(self.batch_shape)].numel()
        z = value.to(self._lengths.device).expand(shape + self.event_shape)
        z = z.reshape(samples, len(self._lengths), *self.event_shape)
        if not z.numel():
            return self._scores.emission.new_empty(shape)
        return self._log_prob(z, self._total(self._scores)).reshape(shape)

    def expand(self, batch_shape: Sequence[int], _instance: object = None) -> Self:
        """Return the posterior with its sentences repeated to fill this batch shape."""
        if Size(batch_shape) == self.batch_shape:
            return self
        rows = torch.arange(len(self._lengths), device=self._lengths.device)
        rows = self._unflatten(rows).expand(batch_shape).flatten()
        scores, unweighted = (of_sentences(s, rows) for s in (self._unpruned, self._unweighted))
        lengths, shape = self._lengths[rows], Size(batch_shape)
        return type(self)(scores, lengths, shape, unweighted, self._beam, self.structure)

    def _log_prob(self, z: Tensor, total: Tensor) -> Tensor:
        """Return [N, B] for structures [N, B, T, ...], given log Z [B]."""
        score = self.structure.score(self._scores, self._lengths, z)
        return (score - total).where(~score.isneginf(), score)

    def _with(self, scores: Scores, unweighted: Scores) -> Self:
        lengths, shape = self._lengths, self.batch_shape
        return type(self)(scores, lengths, shape, unweighted, self._beam, self.structure)

    def _check_tables(self, names: Iterable[str], known: Sequence[str]) -> None:
        for name in names:
            if name not in known:
                raise ValueError(f"there is no table {name!r}; the tables are {', '.join(known)}")

    def _unflatten(self, values: Tensor) -> Tensor:
        return values.reshape(self.batch_shape + values.shape[1:])

    def _total(self, scores: Scores) -> Tensor:
        if not len(self._lengths):
            return sum(table.sum() for table in scores.tables) * self._lengths
        return self.structure.total(scores, self._lengths)

    def _counts(self, scores: Scores, wanted: Sequence[int] | None = None) -> list[Tensor]:
        def total(*tables: Tensor) -> Tensor:
            return self._total(scores.with_tables(tables))

        return expected_counts(total, scores.tables, len(self._lengths), wanted)[1]

    def _expected(self, scores: Scores) -> Tensor:
        """Return as [B] the mean of these scores over the posterior's structures."""
        # Adding zeros gives our tables any axes that only theirs have.
        widened = self._scores.plus(scores.with_tables([*map(torch.zeros_like, scores.tables)]))
        return sum(map(expected_score, self._counts(widened), scores.tables))  # type: ignore[return-value]

    def _fit(self, name: str, table: Tensor, *largest: int) -> Tensor:
        table = torch.as_tensor(table).to(self._scores.emission)
        return fit(name, table, self.batch_shape, largest, name in self.structure.positional)

    def _bans(self, name: str, known: Partly, choices: int) -> Tensor:
        mask = as_mask(name, known, self._unflatten(self._lengths), self._size, choices)
        return mask.to(self._scores.emission).log()

    def _given(self, bans: Scores) -> Self:
        bans = self._fitted(bans)
        return self._with(self._unpruned.plus(bans), self._unweighted.plus(bans))


def expected_score(counts: Tensor, table: Tensor) -> Tensor:
    """Return Σ counts × table as [B], in which a banned entry costs nothing unless it is used."""
    total = (counts * table.nan_to_num(neginf=0)).flatten(1).sum(1)
    return total.masked_fill(((counts > 0) & table.isneginf()).flatten(1).any(1), -torch.inf)


register_kl(Posterior, Posterior)(Posterior.kl)
