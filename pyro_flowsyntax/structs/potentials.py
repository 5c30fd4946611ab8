"""The log scores of a batch's structures. A structure scores the sum of the entries it uses."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

LEFT, RIGHT = 0, 1
GO, STOP = 0, 1
_ZERO = torch.zeros(())


class ChainPotentials(NamedTuple):
    """Log scores of the parts of a chain of tags.

    For `reweight`, any may be left out, and so may the leading axes G and P, or P alone.
    """

    initial: Tensor = _ZERO  # [G, K]
    transition: Tensor = _ZERO  # [G, P, K from, K to]; position t leads into word t
    emission: Tensor = _ZERO  # [B, T, K]

    @property
    def tables(self) -> tuple[Tensor, ...]:
        return tuple(self)

    def with_tables(self, tables: Sequence[Tensor]) -> "ChainPotentials":
        return ChainPotentials(*tables)

    def plus(self, other: "ChainPotentials") -> "ChainPotentials":
        return ChainPotentials(*map(torch.add, self, other))


class TreePotentials(NamedTuple):
    """Log scores of the parts of a tagged tree; P runs over the heads' positions.

    Valence is 0 before a side's first dependent and 1 after. For `reweight`, any table may be
    left out, and so may the leading axes G and P, or P alone.
    """

    root: Tensor = _ZERO  # [G, P, K]
    decision: Tensor = _ZERO  # [G, P, K head, 2 sides, 2 valences, 2 (go, stop)]
    attachment: Tensor = _ZERO  # [G, P, K head, 2 sides, 1 or 2 valences, K dependent]
    emission: Tensor = _ZERO  # [B, T, K]
    arcs: Tensor | None = None  # [G, T dependent, T + 1 head], the root being head 0
    length_penalty: float = 0.0  # taken off for each word of an arc's length

    @property
    def tables(self) -> tuple[Tensor, ...]:
        return self[:4] if self.arcs is None else (*self[:4], self.arcs)

    def with_tables(self, tables: Sequence[Tensor]) -> "TreePotentials":
        root, decision, attachment, emission, arcs = (*tables, None)[:5]
        return TreePotentials(root, decision, attachment, emission, arcs, self.length_penalty)  # type: ignore[arg-type]

    def plus(self, other: "TreePotentials") -> "TreePotentials":
        arcs = [table for table in (self.arcs, other.arcs) if table is not None]
        summed = self.with_tables([*map(torch.add, self[:4], other[:4])])
        return summed._replace(
            arcs=sum(arcs[1:], arcs[0]) if arcs else None,
            length_penalty=self.length_penalty + other.length_penalty,
        )

    @property
    def by_word(self) -> bool:
        """Whether an arc's score depends on which words it joins, and not only on their tags."""
        return self.arcs is not None or any(table.size(1) > 1 for table in self[:3])

    def all_arcs(self) -> Tensor:
        """[G, T, T + 1]: `arcs` with the length penalty in them."""
        words = torch.arange(self.emission.size(1)).to(self.emission)
        spanned = torch.nn.functional.pad((words - words[:, None]).abs(), (1, 0))[None]
        return (0 if self.arcs is None else self.arcs) - self.length_penalty * spanned


def look_up(table: Tensor, sentences: Tensor, positions: Tensor, *entry: Tensor | int) -> Tensor:
    """Entries of a table [G, P, ...]. Expanding it instead would give its gradient that size."""
    return table[sentences % table.size(0), positions % table.size(1), *entry]


def select(tables: Sequence[Tensor], sentences: Tensor) -> list[Tensor]:
    """The tables of these sentences only."""
    return [table if len(table) == 1 else table[sentences] for table in tables]
