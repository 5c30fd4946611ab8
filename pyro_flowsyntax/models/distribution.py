"""What the Markov and DMV distributions share: batching, padding, clamping and expectations."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import torch
from pyro.distributions import TorchDistribution
from torch import Size, Tensor
from torch import distributions as td

from ..structs.semiring import expected_counts, valid_positions
from .words import SentenceSupport, blank_value, is_blank, keep, sentence_table


def flatten(table: Tensor, dims: int, batch_shape: Size) -> Tensor:
    """A table with `dims` axes of its own as [B, ...], or as [1, ...] if the batch shares it."""
    own = table.shape[table.dim() - dims :]
    shared = table.numel() == own.numel()
    return (table if shared else table.expand(*batch_shape, *own)).reshape(-1, *own)


class Posterior(TorchDistribution):
    """p(z | x), from flat score tables whose last is the emission [B, T, K]."""

    arg_constraints: ClassVar[dict[str, Any]] = {}  # type: ignore[misc]
    word_shape: ClassVar[tuple[int, ...]] = ()  # what z holds for each word

    def __init__(self, tables: Sequence[Tensor], lengths: Tensor, batch_shape: Size) -> None:
        self._tables, self._lengths = tuple(tables), lengths
        event_shape = Size([tables[-1].size(1), *self.word_shape])
        super().__init__(batch_shape, event_shape, validate_args=False)

    def _log_partition(self, *tables: Tensor) -> Tensor:
        raise NotImplementedError

    def _draw(self, samples: int) -> Tensor:
        raise NotImplementedError

    def _score(self, z: Tensor) -> Tensor:
        raise NotImplementedError

    def _unflatten(self, values: Tensor) -> Tensor:
        return values.reshape(self.batch_shape + values.shape[1:])

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Self:
        rows = torch.arange(len(self._lengths), device=self._lengths.device)
        rows = self._unflatten(rows).expand(*batch_shape).flatten()
        new = copy.copy(self)
        grammar = [table if len(table) == 1 else table[rows] for table in self._tables[:-1]]
        new._tables, new._lengths = (*grammar, self._tables[-1][rows]), self._lengths[rows]
        new._batch_shape = Size(batch_shape)
        return new

    @property
    def log_evidence(self) -> Tensor:
        """log p(x), with the structure summed out."""
        return self._unflatten(self._log_partition(*self._tables))

    @property
    def tag_marginals(self) -> Tensor:
        """P(word t has tag k) as [..., T, K], zero on padding."""
        counts = expected_counts(self._log_partition, self._tables, len(self._lengths))[1]
        return self._unflatten(counts[-1])

    def entropy(self) -> Tensor:
        total, counts = expected_counts(self._log_partition, self._tables, len(self._lengths))
        for table, count in zip(self._tables, counts, strict=True):
            total = total - (count * table.nan_to_num(neginf=0)).flatten(1).sum(1)
        return self._unflatten(total)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._draw(Size(sample_shape).numel()).reshape(self.shape(Size(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        shape = torch.broadcast_shapes(value.shape[: -len(self.event_shape)], self.batch_shape)
        if shape[len(shape) - len(self.batch_shape) :] != self.batch_shape:
            return self.expand(shape).log_prob(value)
        z = value.expand(shape + self.event_shape).reshape(
            -1, len(self._lengths), *self.event_shape
        )
        return self._score(z).reshape(shape) - self.log_evidence


class SentenceDistribution(TorchDistribution):
    """p(x) = Σ_z p(z) Π_t p(x_t | z_t), over sentences padded to `max_length`."""

    _posterior: type[Posterior]
    _table_shapes: ClassVar[dict[str, tuple[Any, ...]]]  # "K" or the sizes allowed, per axis

    def __init__(
        self,
        logits: Sequence[Tensor],
        emission: td.Distribution,
        max_length: int,
        lengths: Tensor | None,
        allowed: Tensor | None,
        validate_args: bool | None,
    ) -> None:
        if not emission.batch_shape:
            raise ValueError("the emission's last batch axis must run over the tags")
        tags, shapes = emission.batch_shape[-1], [emission.batch_shape[:-1]]
        for (name, wanted), table in zip(self._table_shapes.items(), logits, strict=True):
            sizes = [(tags,) if size == "K" else size for size in wanted]
            own = table.shape[-len(sizes) :]
            if len(own) < len(sizes) or any(a not in b for a, b in zip(own, sizes, strict=True)):
                expected = ", ".join(" or ".join(map(str, size)) for size in sizes)
                raise ValueError(f"{name} has shape {list(table.shape)}, not [..., {expected}]")
            setattr(self, name, table.log_softmax(-1))
            shapes.append(table.shape[: -len(sizes)])
        if lengths is not None:
            lengths = torch.as_tensor(lengths, device=logits[0].device).long()
            if ((lengths < 1) | (lengths > max_length)).any():
                raise ValueError(f"lengths must lie between 1 and max_length ({max_length})")
            shapes.append(lengths.shape)
        if allowed is not None:
            shapes.append(allowed.shape[:-2])
        self.emission, self.max_length = emission, max_length
        self.lengths, self.allowed = lengths, allowed
        event_shape = Size([max_length, *emission.event_shape])
        super().__init__(torch.broadcast_shapes(*shapes), event_shape, validate_args)

    @property
    def support(self) -> SentenceSupport:
        return SentenceSupport(self.emission.support)  # type: ignore[arg-type]

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Self:
        # The tables broadcast when they are used, so a shared one is never copied.
        if torch.broadcast_shapes(self.batch_shape, batch_shape) != Size(batch_shape):
            raise ValueError(f"cannot expand the batch shape {self.batch_shape} to {batch_shape}")
        new = copy.copy(self)
        new._batch_shape = Size(batch_shape)
        return new

    def _flat_tables(self, batch_shape: Size) -> list[Tensor]:
        return [
            flatten(getattr(self, name), len(own), batch_shape)
            for name, own in self._table_shapes.items()
        ]

    def _lengths_of(self, present: Tensor) -> Tensor:
        """The sentences' lengths [...], given which of their words are not blank [..., T]."""
        if self.lengths is not None:
            return self.lengths
        positions = torch.arange(1, self.max_length + 1, device=present.device)
        return (present * positions).amax(-1).clamp(min=1)

    def posterior(self, value: Tensor) -> Any:
        """The distribution over the structures of the sentences `value`."""
        if value.shape[-len(self.event_shape) :] != self.event_shape:
            raise ValueError(
                f"sentences must have shape [..., {str(list(self.event_shape))[1:]}, "
                f"not {list(value.shape)}"
            )
        shape = torch.broadcast_shapes(value.shape[: -len(self.event_shape)], self.batch_shape)
        value = value.expand(shape + self.event_shape)
        present = ~is_blank(value, len(self.emission.event_shape))
        lengths = self._lengths_of(present).expand(shape)
        observed = present & valid_positions(lengths, self.max_length)
        checking = self._validate_args and observed.any()
        if checking and not self.support.word.check(value[observed]).all():
            raise ValueError("a word is neither in the emission's support nor wholly blank")
        table = sentence_table(self.emission, value, observed)
        if self.allowed is not None:
            table = table.where(self.allowed, -torch.inf)
        tables = [*self._flat_tables(shape), table.reshape(-1, *table.shape[-2:])]
        return self._posterior(tables, lengths.reshape(-1), shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return self.posterior(value).log_evidence

    def sample_with_structure(self, sample_shape: Sequence[int] = ()) -> tuple[Tensor, Tensor]:
        """Sentences x, padded with blanks, and the structures z that generated them."""
        shape = Size(sample_shape) + self.batch_shape
        with torch.no_grad():
            z = self._sample_structures(shape)
            tags = z[..., 0] if self._posterior.word_shape else z
            emission = self.emission.expand(shape + self.emission.batch_shape[-1:])
            words = []
            for tag in tags.clamp(min=0).unbind(-1):
                index = tag.view(shape + (1,) * (1 + len(emission.event_shape)))
                words.append(emission.sample().take_along_dim(index, len(shape)))
            x = torch.cat(words, len(shape))
            return keep(x, tags >= 0, blank_value(x)), z

    def _sample_structures(self, shape: Size) -> Tensor:
        raise NotImplementedError

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self.sample_with_structure(sample_shape)[0]
