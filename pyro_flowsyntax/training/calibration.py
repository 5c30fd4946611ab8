"""Turning a model's probabilities into chances of being right (Platt 1999)."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from .data import Dataset

_SUREST = 1e-5  # float32 cannot tell probabilities apart that are much nearer to 1
_CAUTION = 2.0  # the precision of a Gaussian prior around no change
# A fold's model has seen fewer labels than the final one, and overrates itself more.
_SHARE = 0.7  # of its correction


class Calibration(NamedTuple):
    """A line from the model's log odds to the true ones."""

    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, probabilities: Tensor) -> Tensor:
        if self == Calibration():
            return probabilities.clamp(max=1)
        return (self.slope * probabilities.logit(_SUREST) + self.shift).sigmoid()

    @classmethod
    def fit(cls, probabilities: Tensor, right: Tensor) -> Self:
        """From answers [N] that the model was not trained on, and whether each was right."""
        from scipy.optimize import minimize

        odds, signs = probabilities.double().logit(_SUREST).numpy(), 2 * right.numpy() - 1

        def loss(line: np.ndarray) -> float:
            surprise = np.logaddexp(0, -signs * (line[0] * odds + line[1])).sum()
            return surprise + _CAUTION / 2 * np.square(line - cls()).sum()

        return cls(*minimize(loss, cls(), bounds=[(0.05, None), (None, None)]).x.tolist())


class Answers:
    """What each fold's model said of its held-out words, and whether that was right."""

    def __init__(self) -> None:
        self._folds: dict[str, list[Tensor]] = {"tags": [], "heads": []}  # each [N, 2]

    def note_tags(self, known: Dataset, states: Tensor, chances: Tensor) -> None:
        assert known.allowed is not None
        allowed = known.allowed[known.rows]
        right = allowed.gather(1, states[:, None])[:, 0]
        self._folds["tags"].append(torch.stack([chances, right], 1)[~allowed.all(1)])

    def note_heads(self, known: Tensor, heads: Tensor, chances: Tensor) -> None:
        self._folds["heads"].append(torch.stack([chances, heads == known], 1)[known >= 0])

    def calibration(self) -> dict[str, Calibration]:
        lines = {}
        for name, folds in self._folds.items():
            if sum(len(fold) > 0 for fold in folds) > 1:
                slope, shift = Calibration.fit(*torch.cat(folds).T)
                lines[name] = Calibration(slope**_SHARE, shift * _SHARE)
        return lines
