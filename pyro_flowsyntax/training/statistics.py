"""What an E-step finds. The statistics of two shares of a corpus add up to those of both."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Statistics:
    """Expected counts, in float64."""

    prior: tuple[Tensor, ...]  # shaped like the prior's tables
    words: Tensor  # [V, K]
    total: float  # the log-likelihood
    size: int  # in words

    def __add__(self, other: "Statistics") -> "Statistics":
        prior = tuple(map(torch.add, self.prior, other.prior))
        return Statistics(
            prior, self.words + other.words, self.total + other.total, self.size + other.size
        )

    @property
    def per_word(self) -> float:
        return self.total / self.size
