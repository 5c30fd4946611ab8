"""What a prior may see of the sentences."""

import inspect

from torch import Tensor, nn

from ..errors import InputError
from ..structs.semiring import valid_positions
from .words import is_blank, keep, lengths_of


class Context:
    """The batch, for a prior whose `forward` takes it.

    Attributes:
        lengths: [B].
        size: T, the padded length.
    """

    def __init__(self, x: Tensor | None, lengths: Tensor | None) -> None:
        self._x = x
        if lengths is None:
            lengths = lengths_of(self._present())
        self.lengths, self.size = lengths, int(lengths.max()) if x is None else x.size(1)

    def _words(self) -> Tensor:
        if self._x is None:
            raise InputError(
                "this prior reads the words, so it scores given sentences and cannot generate any"
            )
        return self._x

    def _present(self) -> Tensor:
        return ~is_blank(self._words(), self._words().dim() - 2)

    @property
    def observed(self) -> Tensor:
        """[B, T], false for padding and unknown words."""
        return self._present() & valid_positions(self.lengths, self.size)

    @property
    def x(self) -> Tensor:
        """[B, T, ...], zero where not `observed`, so that no NaN reaches a network."""
        return keep(self._words(), self.observed, 0)


def takes_context(prior: nn.Module) -> bool:
    """Whether `forward` has an argument that is required, or that is named for it."""
    return any(
        p.name == "context" or (p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD)
        for p in inspect.signature(prior.forward).parameters.values()
    )
