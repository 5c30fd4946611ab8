"""From tables as callers give them, with any batch axes, to the flat ones of `structs`."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Size, Tensor

# Each table's own axes: "K", or the sizes that it may have.
AXES: dict[str, tuple[str | tuple[int, ...], ...]] = {
    "initial": ("K",),
    "transition": ("K", "K"),
    "root": ("K",),
    "decision": ("K", (2,), (2,), (2,)),
    "attachment": ("K", (2,), (1, 2), "K"),
}
POSITIONAL = frozenset({"transition", "root", "decision", "attachment"})
Partly = Tensor | Sequence  # whole numbers, nested as a batch; None or -1 where not known


def broadcast(*shapes: Sequence[int]) -> Size:
    """`torch.broadcast_shapes`, whose first call spends a second on importing sympy."""
    try:
        return Size(np.broadcast_shapes(*shapes))
    except ValueError as error:
        raise RuntimeError(str(error)) from None


def leading_shape(name: str, table: Tensor, tags: int) -> Size:
    """The axes before a table's own, which are checked."""
    sizes = [(tags,) if isinstance(size, str) else size for size in AXES[name]]
    own = table.shape[-len(sizes) :]
    if len(own) < len(sizes) or any(a not in b for a, b in zip(own, sizes, strict=True)):
        expected = ", ".join(" or ".join(map(str, size)) for size in sizes)
        raise ValueError(f"{name}_logits has shape {list(table.shape)}, not [..., {expected}]")
    return table.shape[: -len(sizes)]


def flatten(table: Tensor, dims: int, batch_shape: Size) -> Tensor:
    """A table with `dims` axes of its own as [B, ...], or as [1, ...] if the batch shares it."""
    own = table.shape[table.dim() - dims :]
    shared = table.numel() == own.numel()
    return (table if shared else table.expand(*batch_shape, *own)).reshape(-1, *own)


def fit(name: str, table: Tensor, batch_shape: Size, largest: Sequence[int]) -> Tensor:
    """`table` as [G, ...], given the sizes [...] that each of its axes must have unless it is 1.

    It has a position axis only if that comes after all the batch's axes.
    """
    given, dims = list(table.shape), len(largest)
    if name in POSITIONAL and dims - 1 <= table.dim() < len(batch_shape) + dims:
        table = table.unsqueeze(-dims)
    full = [*batch_shape, *largest]
    sizes = zip(reversed(table.shape), reversed(full), strict=False)
    if table.dim() > len(full) or any(a not in (1, b) for a, b in sizes):
        raise ValueError(f"{name} has shape {given}, which does not fit {full}")
    return flatten(table[(None,) * (dims - table.dim())], dims, batch_shape)


def _padded(name: str, values: object, lengths: Tensor, size: int) -> list:
    """Nested lists as wide as the batch, with -1 for what is missing."""
    rows = values.tolist() if hasattr(values, "tolist") else values
    if lengths.dim():
        rows = [None] * len(lengths) if rows is None else rows
        if not isinstance(rows, Sequence) or len(rows) != len(lengths):
            raise ValueError(f"`{name}` takes a row, or None, for each of {len(lengths)} sentences")
        return [_padded(name, *own, size) for own in zip(rows, lengths, strict=True)]
    if not isinstance(rows, Sequence | None) or any(isinstance(v, str) for v in rows or ()):
        raise ValueError(f"`{name}` takes a row of whole numbers, or None, for each sentence")
    row = [-1 if value is None else value for value in rows or ()]
    if any(value != -1 for value in row[int(lengths) :]):
        raise ValueError(f"`{name}` has {len(row)} entries for a sentence of {lengths} positions")
    return (row + [-1] * size)[:size]


def as_mask(name: str, known: Partly, lengths: Tensor, size: int, choices: int) -> Tensor:
    """Boolean [..., T, choices], from itself or from each word's choice; `lengths` is [...]."""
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
