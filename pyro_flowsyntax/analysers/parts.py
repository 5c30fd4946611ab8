"""Saving and loading a list of scorers or of labellers."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol, Self, TypeVar

from ..errors import InputError
from ..state import Arrays, Json, State, with_prefix, without_prefix


class Saved(Protocol):
    """A part that a model file can hold."""

    kind: ClassVar[str]

    def to_state(self) -> State: ...

    @classmethod
    def from_state(cls, state: State) -> Self: ...


Part = TypeVar("Part", bound=Saved)


def parts_to_state(name: str, parts: Sequence[Saved]) -> tuple[list[Json], Arrays]:
    """Return each part's kind and values, and all their arrays under `name`/0/, `name`/1/, ..."""
    entries = []
    arrays: Arrays = {}
    for index, part in enumerate(parts):
        part_meta, part_arrays = part.to_state()
        entries.append({"kind": part.kind, "state": part_meta})
        arrays |= with_prefix(f"{name}/{index}/", part_arrays)
    return entries, arrays


def parts_from_state(name: str, state: State, types: Mapping[str, type[Part]]) -> list[Part]:
    """Return the parts that were saved under `name`, given the class of each kind."""
    meta, arrays = state
    parts = []
    for index, entry in enumerate(meta.get(name, ())):
        if entry["kind"] not in types:
            raise InputError(f"it has the part {entry['kind']}, which this release lacks: upgrade")
        part_state = entry["state"], without_prefix(f"{name}/{index}/", arrays)
        parts.append(types[entry["kind"]].from_state(part_state))
    return parts
