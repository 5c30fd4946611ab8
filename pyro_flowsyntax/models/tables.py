"""From tables as callers give them, with any batch axes, to the flat ones of `structs`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Size, Tensor

from ..structs.structure import Axes

Partly = Tensor | Sequence  # whole numbers, nested as a batch; None or -1 where not known


def broadcast(*shapes: Sequence[int]) -> Size:
    """Broadcast shapes as `torch.broadcast_shapes` does, but without its slow import of sympy."""
    try:
        return Size(np.broadcast_shapes(*shapes))
    except ValueError as error:
        raise RuntimeError(str(error)) from None


def leading_shape(name: str, table: Tensor, axes: Axes, sizes: dict[str, int]) -> Size:
    """Check a table's last axes, and return the shape of those before them.

    Args:
        name: The table's name, for error messages.
        table: [..., *axes].
        axes: The table's own axes, as a `Structure` declares them.
        sizes: The size of each named axis so far. Any new name is added to it.
    """
    leading = max(table.dim() - len(axes), 0)
    fits = table.dim() >= len(axes)
    expected = []
    for place, axis in enumerate(axes, leading):
        size = table.size(place) if fits else None
        if isinstance(axis, str) and size is not None:
            sizes.setdefault(axis, size)
        allowed = axis if isinstance(axis, tuple) else (sizes.get(str(axis), axis),)
        fits = fits and size in allowed
        expected.append(" or ".join(map(str, allowed)))
    if not fits:
        raise ValueError(f"{name} has shape {list(table.shape)}, not [..., {', '.join(expected)}]")
    return table.shape[:leading]


def flatten(table: Tensor, dims: int, batch_shape: Size) -> Tensor:
    """Flatten all but the last `dims` axes to B, or to 1 if the batch shares the table."""
    table_shape = table.shape[table.dim() - dims :]
    shared = table.numel() == table_shape.numel()
    if not shared:
        table = table.expand(*batch_shape, *table_shape)
    return table.reshape(-1, *table_shape)


def fit(
    name: str, table: Tensor, batch_shape: Size, largest: Sequence[int], is_positional: bool
) -> Tensor:
    """Return `table` as [G, ...]. Each of its axes must be 1, or else the size in `largest`.

    A table that may vary by position has that axis only if that comes after all the batch's axes.
    """
    given, dims = list(table.shape), len(largest)
    lacks_positions = is_positional and dims - 1 <= table.dim() < len(batch_shape) + dims
    if lacks_positions:
        table = table.unsqueeze(-dims)
    full = [*batch_shape, *largest]
    sizes = zip(reversed(table.shape), reversed(full), strict=False)
    if table.dim() > len(full) or any(a not in (1, b) for a, b in sizes):
        raise ValueError(f"{name} has shape {given}, which does not fit {full}")
    return flatten(table[(None,) * (dims - table.dim())], dims, batch_shape)


def _padded(name: str, values: object, lengths: Tensor, size: int) -> list:
    """Return nested lists as wide as the batch, with -1 for what is missing."""
    rows = values.tolist() if hasattr(values, "tolist") else values
    if lengths.dim():
        rows = [None] * len(lengths) if rows is None else rows
        if not isinstance(rows, Sequence) or len(rows) != len(lengths):
            raise ValueError(f"`{name}` takes a row, or None, for each of {len(lengths)} sentences")
        return [_padded(name, row, length, size) for row, length in zip(rows, lengths, strict=True)]
    if not isinstance(rows, Sequence | None) or any(isinstance(v, str) for v in rows or ()):
        raise ValueError(f"`{name}` takes a row of whole numbers, or None, for each sentence")
    row = [-1 if value is None else value for value in rows or ()]
    if any(value != -1 for value in row[int(lengths) :]):
        raise ValueError(f"`{name}` has {len(row)} entries for a sentence of {lengths} positions")
    return (row + [-1] * size)[:size]


def as_mask(name: str, known: Partly, lengths: Tensor, size: int, choices: int) -> Tensor:
    """Return a boolean [..., T, choices] of what each word is allowed.

    Args:
        name: What the caller calls `known`, for error messages.
        known: Such a mask already, or each word's choice [..., T], -1 or None where it is free.
        lengths: [...], the sentences' lengths.
        size: T, the padded length.
        choices: How many tags or heads there are.
    """
    if isinstance(known, Sequence):
        known = _padded(name, known, lengths, size)
    known = torch.as_tensor(known, device=lengths.device)
    if known.dtype == torch.bool:
        return known
    if known.is_floating_point() or ((known < -1) | (known >= choices)).any():
        raise ValueError(f"`{name}` takes whole numbers from 0 to {choices - 1}, and -1 or None")
    if known.shape[-1:] != (size,):
        raise ValueError(f"`{name}` has shape {list(known.shape)}, not [..., {size}]")
    return (known[..., None] == torch.arange(choices).to(known)) | (known[..., None] < 0)
