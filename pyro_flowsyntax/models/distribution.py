"""The distribution over sentences, for any structure: batching, padding and clamping."""

import copy
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from types import GenericAlias
from typing import ClassVar, Generic, Self, TypeVar, cast

import torch
from pyro.distributions import TorchDistribution, constraints
from torch import Size, Tensor
from torch import distributions as td

from ..structs.semiring import valid_positions
from ..structs.structure import Structure
from .posterior import Posterior
from .tables import broadcast, flatten, leading_shape
from .words import SentenceSupport, blank_value, is_blank, keep, lengths_of, sentence_table

P = TypeVar("P", bound=Posterior)


class SentenceDistribution(TorchDistribution, Generic[P]):
    """A distribution over padded sentences, with their latent structure z summed out.

        p(x) = Σ_z p(z) Π_t p(x_t | z_t)

    `MarkovChain` and `DMV` are two of these, which take their tables as separate arguments.

    Args:
        structure: The kind of z.
        logits: The structure's tables by name, whose leading axes are batch axes. Each is
            normalised, and stored as the attribute `{name}_logits`.
        emission: A distribution over one word, of batch shape [..., K].
        max_length: T, the padded length.
        lengths: [...], or None if each sentence ends at its last word that is not blank.
        allowed: Boolean [..., T, K], the tags that each word may have, or None for all.
        validate_args: Whether to check arguments and values, as in any torch distribution.
        by_position: The names of the tables that have an axis of T positions.

    Example:
        >>> from pyro_flowsyntax import SecondOrderChain
        >>> logits = {"initial": torch.zeros(2), "second": torch.eye(2)}
        >>> logits["transition"] = torch.zeros(2, 2, 2)
        >>> emission = td.Normal(torch.tensor([-1.0, 1.0]), 0.5)
        >>> hmm = SentenceDistribution(SecondOrderChain(), logits, emission, max_length=3)
        >>> hmm.posterior(torch.tensor([-1.2, 0.9, 1.1])).mode
        tensor([0, 1, 1])
    """

    # Pyro's base is a `Callable`, and would take a subscript for its own.
    __class_getitem__: ClassVar = classmethod(GenericAlias)  # type: ignore[arg-type, var-annotated]
    arg_constraints: ClassVar[dict[str, constraints.Constraint]] = {}  # type: ignore[misc]
    _posterior_type: ClassVar[type[Posterior]] = Posterior
    _reweight: Callable[[P], P] | None = None

    def __init__(
        self,
        structure: Structure,
        logits: Mapping[str, Tensor],
        emission: td.Distribution,
        max_length: int,
        lengths: Tensor | None = None,
        allowed: Tensor | None = None,
        validate_args: bool | None = None,
        by_position: Collection[str] | None = None,
    ) -> None:
        if torch.jit.is_tracing():
            raise NotImplementedError(
                "the collapsed form cannot be traced, since its steps depend on the sentences; "
                "use Trace_ELBO, under which it is compiled already"
            )
        if not emission.batch_shape:
            raise ValueError("the emission's last batch axis must run over the tags")
        max_length = int(max_length)
        structure.check_length(max_length)
        self.structure = structure
        self._names = _table_names(structure, logits)
        self._by_position = [by_position] if isinstance(by_position, str) else by_position
        may_vary = [name for name in self._names if name in structure.positional]
        if not set(self._by_position or ()) <= set(may_vary):
            raise ValueError(f"`by_position` takes a list of names from {may_vary}")

        shapes = [emission.batch_shape[:-1]]
        sizes = {"K": emission.batch_shape[-1], "T": max_length, "T + 1": max_length + 1}
        for name in self._names:
            table = logits[name]
            label = name if name in structure.unnormalised else f"{name}_logits"
            shape = leading_shape(label, table, structure.tables[name], sizes)
            if self._varies_by_position(name):
                if shape[-1:] not in [(1,), (max_length,)]:
                    raise ValueError(f"{name}_logits needs an axis of {max_length} positions")
                shape = shape[:-1]
            setattr(self, f"{name}_logits", structure.normalise(name, table))
            shapes.append(shape)
        if structure.count_tags(logits) != sizes["K"]:
            tags = structure.count_tags(logits)
            raise ValueError(f"the tables have {tags} tags, and the emission {sizes['K']}")
        if lengths is not None:
            lengths = torch.as_tensor(lengths, device=table.device).long()
            if ((lengths < 1) | (lengths > max_length)).any():
                raise ValueError(f"lengths must lie between 1 and max_length ({max_length})")
            shapes.append(lengths.shape)
        if allowed is not None:
            shapes.append(allowed.shape[:-2])

        self.emission = emission
        self.max_length = max_length
        self.lengths = lengths
        self.allowed = allowed
        for shape in shapes:
            self._check_positions(shape)
        event_shape = Size([max_length, *emission.event_shape])
        super().__init__(broadcast(*shapes), event_shape, validate_args)

    @property
    def support(self) -> SentenceSupport:
        """Sentences whose words are each blank or in the emission's support."""
        return SentenceSupport(self.emission.support)  # type: ignore[arg-type]

    def expand(self, batch_shape: Sequence[int], _instance: object = None) -> Self:
        """Return the same distribution with a larger batch shape, without copying its tables."""
        if broadcast(self.batch_shape, batch_shape) != Size(batch_shape):
            raise ValueError(f"cannot expand the batch shape {self.batch_shape} to {batch_shape}")
        new = copy.copy(self)
        new._batch_shape = Size(batch_shape)  # noqa: SLF001
        return new

    def reweighted_by(self, reweight: Callable[[P], P]) -> Self:
        """Return a copy whose posteriors pass through the function `reweight`.

        The copy's `log_prob` includes the weights, so it is not normalised.
        """
        new = copy.copy(self)
        new._reweight = reweight  # noqa: SLF001
        return new

    def table(self, name: str) -> Tensor:
        """Return the log-probabilities of one of the prior's tables, such as "transition".

        A kind of table that may vary by position always has that axis, of size 1 if it does not.
        """
        table = getattr(self, f"{name}_logits")
        if name in self.structure.positional and not self._varies_by_position(name):
            return table.unsqueeze(-1 - len(self.structure.tables[name]))
        return table

    def _varies_by_position(self, name: str) -> bool:
        return self._by_position is not None and name in self._by_position

    def _flat_tables(self, shape: Size) -> dict[str, Tensor]:
        """Return the prior's tables with one batch axis, for a batch of this shape."""
        tables = {}
        for name in self._names:
            axes = len(self.structure.tables[name])
            if name in self.structure.positional:
                axes += 1
            tables[name] = flatten(self.table(name), axes, shape)
        return tables

    def _check_positions(self, batch_shape: Size) -> None:
        """Refuse a table with an axis that might be the positions or might belong to the batch.

        Such a table has one leading axis more than the batch, and that axis has size T.
        """
        if self._by_position is not None or not batch_shape or self.max_length <= 1:
            return
        for name in self.structure.positional.intersection(self._names):
            table = getattr(self, f"{name}_logits")
            leading = table.shape[: -len(self.structure.tables[name])]
            has_extra_axis = len(leading) == len(batch_shape) + 1
            fits_batch = leading[:-1] in (batch_shape, (1,))
            if has_extra_axis and fits_batch and leading[-1] == self.max_length:
                raise ValueError(
                    f"{name}_logits has shape {list(table.shape)}: pass by_position=[{name!r}] if "
                    f"{self.max_length} is its positions, or by_position=[] if that is an axis "
                    "of the batch"
                )

    def posterior(self, value: Tensor) -> P:
        """Return p(z | x), the distribution over the structures of given sentences.

        Args:
            value: Sentences x, as [..., T, D] vectors or [..., T] ids. A blank word inside a
                sentence is unobserved.
        """
        sentence_axes = len(self.event_shape)
        if value.shape[-sentence_axes:] != self.event_shape:
            expected = ", ".join(map(str, self.event_shape))
            raise ValueError(
                f"sentences must have shape [..., {expected}], not {list(value.shape)}"
            )
        self._check_positions(value.shape[:-sentence_axes])
        shape = broadcast(value.shape[:-sentence_axes], self.batch_shape)
        value = value.expand(shape + self.event_shape)

        present = ~is_blank(value, len(self.emission.event_shape))
        lengths = lengths_of(present) if self.lengths is None else self.lengths
        lengths = lengths.expand(shape)
        observed = present & valid_positions(lengths, self.max_length)
        should_validate = self._validate_args and observed.any()
        if should_validate and not self.support.word.check(value[observed]).all():
            raise ValueError("a word is neither in the emission's support nor wholly blank")

        table = sentence_table(self.emission, value, observed)
        flat_table, lengths = table.reshape(-1, *table.shape[-2:]), lengths.reshape(-1)
        scores = self.structure.potentials(self._flat_tables(shape), flat_table, lengths)
        if self.allowed is not None:
            allowed = self.allowed.expand(table.shape).reshape(flat_table.shape)
            scores = scores._replace(emission=scores.emission.where(allowed, -torch.inf))
        posterior = cast(P, self._posterior_type(scores, lengths, shape, structure=self.structure))
        return posterior if self._reweight is None else self._reweight(posterior)

    def log_prob(self, value: Tensor) -> Tensor:
        """Return log p(x) as [...], summed over all structures, for sentences [..., T, *event]."""
        return self.posterior(value).log_partition

    def sample_with_structure(self, sample_shape: Sequence[int] = ()) -> tuple[Tensor, Tensor]:
        """Draw sentences x, padded with blanks, and return them with their structures z."""
        shape = Size(sample_shape) + self.batch_shape
        z_shape = shape + (self.max_length, *self.structure.word_shape)
        tables = self._flat_tables(shape)
        device = next(iter(tables.values())).device
        if not shape.numel():
            x = self.emission.sample().new_empty(shape + self.event_shape)
            return x, torch.empty(z_shape, dtype=torch.long, device=device)
        lengths = self.lengths
        if lengths is None:
            lengths = torch.tensor(self.max_length, device=device)
        lengths = lengths.expand(shape).reshape(-1)
        words = _Words(self.emission, shape)
        with torch.no_grad():
            x, z = self.structure.generate(tables, lengths, self.max_length, words)
        return x.reshape(shape + self.event_shape), z.reshape(z_shape)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        """Draw sentences [*sample_shape, ..., T, *event], padded with blanks."""
        x, _ = self.sample_with_structure(sample_shape)
        return x


@dataclass(frozen=True)
class _Words:
    """An emission, as `Structure.generate` takes it: for a batch of this shape, flattened to B."""

    emission: td.Distribution
    shape: Size

    def draw(self, tags: Tensor) -> Tensor:
        emission = self.emission.expand(self.shape + self.emission.batch_shape[-1:])
        sentences = torch.arange(len(tags), device=tags.device)
        words = []
        for tag in tags.clamp(min=0).unbind(1):
            word_for_every_tag = emission.sample().reshape(len(tags), -1, *emission.event_shape)
            words.append(word_for_every_tag[sentences, tag])
        x = torch.stack(words, 1)
        return keep(x, tags >= 0, blank_value(x))

    def log_prob(self, x: Tensor) -> Tensor:
        laid_out = x.reshape(self.shape + x.shape[1:])
        observed = ~is_blank(laid_out, len(self.emission.event_shape))
        return sentence_table(self.emission, laid_out, observed).reshape(*x.shape[:2], -1)


def _table_names(structure: Structure, logits: Mapping[str, Tensor]) -> list[str]:
    """Return the names of the given tables in the structure's order, after checking them."""
    required = structure.tables.keys() - structure.unnormalised
    if not required <= logits.keys() <= structure.tables.keys():
        raise ValueError(
            f"a {type(structure).__name__} takes the tables {', '.join(structure.tables)}, "
            f"not {', '.join(logits)}"
        )
    return [name for name in structure.tables if name in logits]
