"""log p(word | tag) for the distinct words of a corpus."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.distributions import Distribution

from ..models.architecture import plain_parts
from ..models.structured import StructuredModel
from ..models.words import distinct_table
from ..parallel.sharing import on_threads
from .data import Dataset

_ROWS = 1024  # whose activations fit in a core's own cache


def densities(
    model: StructuredModel,
    emission: Distribution,
    data: Dataset,
    finish: Callable[[Tensor], Tensor] = lambda table: table,
) -> Tensor:
    """[V, K] on the CPU, 0 for a blank and -inf where not allowed; `finish` maps blocks of rows."""
    values, device = data.for_model(model).values, model.device

    @torch.no_grad()
    def block(rows: slice) -> Tensor:
        observed = data.observed[rows]
        if observed.all():
            table = distinct_table(emission, values[rows].to(device)).cpu()
        else:
            found = distinct_table(emission, values[rows][observed].to(device)).cpu()
            table = found.new_zeros(len(observed), found.size(1)).index_put((observed,), found)
        if data.allowed is not None:
            table = table.where(data.allowed[rows], -torch.inf)
        return finish(table)

    blocks = [slice(first, first + _ROWS) for first in range(0, len(values), _ROWS)]
    # A flow of the user's own may remember its last input.
    return torch.cat([*(on_threads if plain_parts(model.emission) else map)(block, blocks)])
