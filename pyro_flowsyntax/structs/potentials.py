"""The log scores of a batch's structures. A structure scores the sum of the entries it uses."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import Tensor

LEFT, RIGHT = 0, 1
GO, STOP = 0, 1
_ZERO = torch.zeros(())


class Potentials(SimpleNamespace):
    """Tables of log scores by name, for any structure. Each table is an attribute.

    A `Structure` receives all its tables, each with a leading axis for the sentences, and
    `emission` [B, T, K]. For `reweight`, give only the tables that you want to add to.

    Example:
        >>> Potentials(emission=torch.zeros(1, 3, 2)).emission.shape
        torch.Size([1, 3, 2])
    """

    def __init__(self, **tables: Tensor) -> None:
        super().__init__(**tables)

    @property
    def tables(self) -> tuple[Tensor, ...]:
        """The tables, in the order in which they were given."""
        return tuple(vars(self).values())

    def with_tables(self, tables: Sequence[Tensor]) -> "Potentials":
        """Return potentials that hold these tables, given in the order of `tables`."""
        return Potentials(**dict(zip(self._fields, tables, strict=True)))

    def plus(self, other: "Potentials") -> "Potentials":
        """Return these potentials with each of the other's tables added to its namesake."""
        sums = {name: getattr(self, name) + table for name, table in vars(other).items()}
        return self._replace(**sums)

    # The rest makes it behave like the named tuples below.

    @property
    def _fields(self) -> tuple[str, ...]:
        return tuple(vars(self))

    def _asdict(self) -> dict[str, Tensor]:
        return dict(vars(self))

    def _replace(self, **tables: Tensor) -> "Potentials":
        return Potentials(**(vars(self) | tables))


class ChainPotentials(NamedTuple):
    """Log scores of the parts of a chain of tags.

        score(z) = initial[z_0] + Σ_t>0 transition[t, z_t-1, z_t] + Σ_t emission[t, z_t]

    G is 1 for a table that the B sentences share, or else B. P is 1 for a table that the T
    positions share, or else T. For `reweight`, any table may be left out, and so may the leading
    axes G and P, or P alone.

    Attributes:
        initial: [G, K], the first word's tag.
        transition: [G, P, K from, K to]. Position t scores the step into word t.
        emission: [B, T, K], each word under each tag.
    """

    initial: Tensor = _ZERO
    transition: Tensor = _ZERO
    emission: Tensor = _ZERO

    @property
    def tables(self) -> tuple[Tensor, ...]:
        """The three tables, in the order of the fields."""
        return tuple(self)

    def with_tables(self, tables: Sequence[Tensor]) -> "ChainPotentials":
        """Return potentials that hold these tables, given in the order of `tables`."""
        return ChainPotentials(*tables)

    def plus(self, other: "ChainPotentials") -> "ChainPotentials":
        """Return the potentials under which each chain scores the sum of its two scores."""
        return ChainPotentials(*map(torch.add, self, other))


class TreePotentials(NamedTuple):
    """Log scores of the parts of a tagged dependency tree.

    A tree scores `root` for its root, `emission` for each word, and the "stop" entry of `decision`
    for each side of each word. Each arc adds the "go" entry of `decision`, `attachment` and `arcs`,
    less `length_penalty` times its length. Valence is 0 before a side's first dependent, then 1.

    G is 1 for a table that the B sentences share, or else B. P is 1 for a table that the heads' T
    positions share, or else T. For `reweight`, any table may be left out, and so may the leading
    axes G and P, or P alone.

    Attributes:
        root: [G, P, K], the root's tag.
        decision: [G, P, K head, 2 (left, right), 2 valences, 2 (go, stop)].
        attachment: [G, P, K head, 2 sides, 1 or 2 valences, K dependent].
        emission: [B, T, K], each word under each tag.
        arcs: [G, T dependent, T + 1 head], the root being head 0; or None.
        length_penalty: What is taken off for each word of an arc's length.
    """

    root: Tensor = _ZERO
    decision: Tensor = _ZERO
    attachment: Tensor = _ZERO
    emission: Tensor = _ZERO
    arcs: Tensor | None = None
    length_penalty: float = 0.0

    @property
    def grammar(self) -> tuple[Tensor, Tensor, Tensor]:
        """The root, decision and attachment tables."""
        return self.root, self.decision, self.attachment

    @property
    def tables(self) -> tuple[Tensor, ...]:
        """The grammar's tables, the emission, and the arcs if there are any."""
        if self.arcs is None:
            return *self.grammar, self.emission
        return *self.grammar, self.emission, self.arcs

    def with_tables(self, tables: Sequence[Tensor]) -> "TreePotentials":
        """Return potentials with this length penalty and these tables, in the order of `tables`."""
        root, decision, attachment, emission = tables[:4]
        arcs = tables[4] if len(tables) > 4 else None
        return TreePotentials(root, decision, attachment, emission, arcs, self.length_penalty)

    def plus(self, other: "TreePotentials") -> "TreePotentials":
        """Return the potentials under which each tree scores the sum of its two scores."""
        if self.arcs is None:
            arcs = other.arcs
        elif other.arcs is None:
            arcs = self.arcs
        else:
            arcs = self.arcs + other.arcs
        return TreePotentials(
            self.root + other.root,
            self.decision + other.decision,
            self.attachment + other.attachment,
            self.emission + other.emission,
            arcs,
            self.length_penalty + other.length_penalty,
        )

    @property
    def by_word(self) -> bool:
        """Whether an arc's score depends on which words it joins, and not only on their tags."""
        return self.arcs is not None or any(table.size(1) > 1 for table in self.grammar)

    def all_arcs(self) -> Tensor:
        """Return `arcs` with the length penalty in them, as [G, T dependent, T + 1 head]."""
        words = torch.arange(self.emission.size(1)).to(self.emission)
        arc_lengths = torch.nn.functional.pad((words - words[:, None]).abs(), (1, 0))[None]
        arcs = 0 if self.arcs is None else self.arcs
        return arcs - self.length_penalty * arc_lengths


def look_up(table: Tensor, sentences: Tensor, positions: Tensor, *entry: Tensor | int) -> Tensor:
    """Return entries of a table [G, P, ...], which sentences or positions may share.

    Expanding the table to [B, T, ...] instead would give its gradient that size.
    """
    return table[sentences % table.size(0), positions % table.size(1), *entry]


def select(tables: Sequence[Tensor], sentences: Tensor) -> list[Tensor]:
    """Return the tables [G, ...] of these sentences only."""
    return [table if len(table) == 1 else table[sentences] for table in tables]


def of_sentences(scores: Any, sentences: Tensor) -> Any:
    """Return the potentials, of any kind, of the sentences with these numbers, which may repeat."""
    selected = scores.with_tables(select(scores.tables, sentences))
    return selected._replace(emission=scores.emission[sentences])
