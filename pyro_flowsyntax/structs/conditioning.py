"""The score of a structure, samples and the k best, from only log Z and the best structure.

All three work by holding a part of z fixed, which is to add -inf to the potentials of every other
value. So they need, for each column of z, a table of potentials [G, T, values].
"""

import heapq
from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import count, islice, product
from typing import Any, ClassVar, Protocol

import torch
from torch import Tensor

from .potentials import of_sentences
from .semiring import expected_counts, valid_positions

Allowed = list[Tensor]  # for each column, a boolean [..., T, values]
_SENTENCES_AT_ONCE = 256


class _Structure(Protocol):
    """What is used here of a `Structure`."""

    columns: ClassVar[Mapping[str, str | None]]

    @property
    def word_shape(self) -> tuple[int, ...]: ...
    def total(self, scores: Any, lengths: Tensor) -> Tensor: ...
    def mode(self, scores: Any, lengths: Tensor) -> Tensor: ...
    def score(self, scores: Any, lengths: Tensor, z: Tensor) -> Tensor: ...
    def blanked(self, z: Tensor, scores: Any, lengths: Tensor) -> Tensor: ...


def score(structure: _Structure, scores: Any, lengths: Tensor, z: Tensor) -> Tensor:
    """Return the scores [N, B] of structures [N, B, T, ...]: log Z when nothing else is allowed."""
    names = _column_tables(structure)
    samples, batch, size = z.shape[:3]
    values = z.reshape(samples * batch, size, len(names))
    sentences = torch.arange(batch, device=z.device).repeat(samples)
    totals = []
    for chunk in torch.arange(len(sentences), device=z.device).split(_SENTENCES_AT_ONCE):
        rows = sentences[chunk]
        is_padding = ~valid_positions(lengths[rows], size)[..., None]
        allowed = [
            _is_value(values[chunk, :, column], getattr(scores, name)) | is_padding
            for column, name in enumerate(names)
        ]
        fixed = _restricted(of_sentences(scores, rows), names, allowed)
        totals.append(structure.total(fixed, lengths[rows]))
    return torch.cat(totals).view(samples, batch)


@torch.no_grad()
def draw(structure: _Structure, scores: Any, lengths: Tensor, samples: int) -> Tensor:
    """Return samples [samples, B, T, ...], drawing each value from its marginal given the earlier.

    This is the chain rule. It takes one gradient of log Z for each word and column.
    """
    names = _column_tables(structure)
    batch, size, _ = scores.emission.shape
    rows = torch.arange(batch, device=lengths.device).repeat(samples)
    given, given_lengths = of_sentences(scores, rows), lengths[rows]
    z = lengths.new_empty(len(rows), size, len(names))

    def total(*tables: Tensor) -> Tensor:
        return structure.total(scores.with_tables(tables), given_lengths)

    for t, (column, name) in product(range(size), enumerate(names)):
        place = scores._fields.index(name)
        _, [marginals] = expected_counts(total, given.tables, len(rows), wanted=[place])
        # Of exponential clocks that run at these rates, the first to ring is a sample.
        clocks = torch.empty_like(marginals[:, t]).exponential_()
        z[:, t, column] = (marginals[:, t] / clocks).argmax(-1)
        allowed = torch.ones_like(marginals, dtype=torch.bool)
        allowed[:, t] = _is_value(z[:, t, column], marginals) | (t >= given_lengths[:, None])
        given = _restricted(given, [name], [allowed])
    return structure.blanked(z.view(samples, batch, size, *structure.word_shape), scores, lengths)


@torch.no_grad()
def k_best(
    structure: _Structure, scores: Any, lengths: Tensor, k: int, names: Sequence[Hashable]
) -> Tensor:
    """Return the k best structures [k, B, T, ...], and -1 where a sentence has fewer."""
    batch, size, _ = scores.emission.shape
    z = lengths.new_full((k, batch, size, *structure.word_shape), -1)
    for b, row in enumerate(torch.arange(batch, device=lengths.device)[:, None]):
        ranked = _best_first(structure, of_sentences(scores, row), lengths[row], k, names)
        for rank, found in enumerate(islice(ranked, k)):
            z[rank, b] = found
    return z


def _best_first(
    structure: _Structure, scores: Any, length: Tensor, k: int, names: Sequence[Hashable]
) -> Iterator[Tensor]:
    """Yield up to k structures [T, ...] of one sentence, from the best down (Lawler 1972).

    Once the best of a set is found, the rest of the set is divided by where it first differs from
    that best one. The next best is the best of one of those parts.
    """
    tables = _column_tables(structure)
    everything = [torch.ones_like(getattr(scores, name)[0], dtype=torch.bool) for name in tables]
    # For each column, which values count as the same: [values, values].
    same = [torch.eye(mask.size(-1), dtype=torch.bool, device=mask.device) for mask in everything]
    same[0] = torch.tensor([[a == b for a in names] for b in names], device=length.device)

    tie_break = count()
    agenda: list[tuple[float, int, Tensor, Allowed]] = []
    parts = [everything]
    while True:
        if parts:
            rows = length.new_zeros(len(parts))
            by_column = [torch.stack(masks) for masks in zip(*parts, strict=True)]
            restricted = _restricted(of_sentences(scores, rows), tables, by_column)
            best = structure.mode(restricted, length[rows])
            [totals] = structure.score(restricted, length[rows], best[None]).tolist()
            for total, z, part in zip(totals, best, parts, strict=True):
                if total > -torch.inf:
                    agenda.append((-total, next(tie_break), z.clone(), part))
        if not agenda:
            return
        (_, _, z, allowed), *agenda = heapq.nsmallest(k, agenda)
        yield z
        parts = list(_divide(allowed, z.view(len(z), -1)[: int(length)], same))


def _divide(allowed: Allowed, values: Tensor, same: Sequence[Tensor]) -> Iterator[Allowed]:
    """For each entry of `values` [T, C], yield the allowed structures that first differ there."""
    agreeing = [mask.clone() for mask in allowed]
    for t, column in product(range(len(values)), range(len(allowed))):
        agrees = same[column][values[t, column]]
        differing = [mask.clone() for mask in agreeing]
        differing[column][t] &= ~agrees
        if differing[column][t].any():
            yield differing
        agreeing[column][t] &= agrees


def _column_tables(structure: _Structure) -> list[str]:
    names = []
    for column, name in structure.columns.items():
        if name is None:
            raise NotImplementedError(
                f"no table scores the column {column!r}, so {type(structure).__name__} must define "
                "`score`, `draw` and `k_best`"
            )
        names.append(name)
    return names


def _is_value(chosen: Tensor, table: Tensor) -> Tensor:
    """Return a boolean [..., values] that is true at each `chosen` [...] value of the table."""
    return chosen[..., None] == torch.arange(table.size(-1), device=chosen.device)


def _restricted(scores: Any, names: Sequence[str], allowed: Allowed) -> Any:
    """Return the scores with -inf in the named tables wherever a value is not allowed."""
    masks = zip(names, allowed, strict=True)
    tables = {name: getattr(scores, name).where(mask, -torch.inf) for name, mask in masks}
    return scores._replace(**tables)
