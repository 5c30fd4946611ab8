"""Training on vectors of any scale and offset.

Learning rates suit vectors of mean 0 and deviation 1. A Gaussian under additive couplings can be
rewritten exactly for other units, so it trains in those, and is kept in the user's.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor

from ..models.architecture import plain_parts
from ..models.structured import StructuredModel
from .data import Dataset


def varying_columns(vectors: Tensor) -> Tensor:
    """[D], false where the vectors [N, D] differ by no more than their rounding."""
    low, high = (bound.double() for bound in vectors.aminmax(dim=0))
    return high - low > 2 * torch.finfo(vectors.dtype).eps * high.abs()


class Units(NamedTuple):
    """x = mean + deviation × u, each [D] in float64."""

    mean: Tensor
    deviation: Tensor

    @classmethod
    def of(cls, vectors: Tensor) -> "Units":
        """Those of per-token vectors [N, D]."""
        deviation, mean = torch.std_mean(vectors.double(), 0, correction=0)
        return cls(mean, deviation.where(varying_columns(vectors), deviation.max() or 1))

    @property
    def need_float64(self) -> bool:
        """Whether a model in these units would lose its digits, or its range, in float32."""
        far = (self.mean.abs() > 100 * self.deviation) | (self.deviation.log10().abs() > 8)
        return bool(far.any())

    @property
    def log_volume(self) -> float:
        """log p(u) - log p(x)."""
        return float(self.deviation.log().sum())

    def standardise(self, data: Dataset) -> Dataset:
        return replace(data, values=(data.values.double() - self.mean) / self.deviation)

    @contextmanager
    def standard(self, model: StructuredModel) -> Iterator[None]:
        """Inside, the model is one of u."""
        _rewrite(model, -self.mean / self.deviation, 1 / self.deviation)
        try:
            yield
        finally:
            _rewrite(model, self.mean, self.deviation)


@torch.no_grad()
def _rewrite(model: StructuredModel, shift: Tensor, scale: Tensor) -> None:
    """Makes a model of v into the same model of shift + scale × v."""
    parts = plain_parts(model.emission)
    assert parts is not None
    gaussian, couplings = parts
    shift, scale = shift.to(model.device), scale.to(model.device)
    gaussian.mean.copy_(shift + scale * gaussian.mean)
    gaussian.base_variance.copy_(scale**2 * gaussian.base_variance)
    for coupling in couplings:
        coupling.rewrite(shift, scale)
