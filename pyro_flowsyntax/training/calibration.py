"""Calibrating a model's confidence by Platt scaling (Platt 1999).

A model that gives its answer the probability p is right with probability

    sigmoid(slope × logit(p) + shift)

The slope and the shift are fitted by logistic regression, on predictions from cross-validation.
"""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from .data import Dataset

_LOGIT_EPSILON = 1e-5  # float32 cannot tell apart probabilities that are much nearer to 1
_PRIOR_PRECISION = 2.0  # of a Gaussian prior on the slope and the shift, centred on no change
_MIN_SLOPE = 0.05  # A positive slope keeps the order of the probabilities.
_MIN_FOLDS = 2
# A fold's model has seen fewer labels than the final model, and is more overconfident. So the
# final model gets only this share of the correction.
_CORRECTION_SHARE = 0.7


class Calibration(NamedTuple):
    """A linear map from a model's log odds to the log odds that it is right.

    Attributes:
        slope: The factor on the log odds. It is below 1 for an overconfident model.
        shift: What is then added to them.
    """

    slope: float = 1.0
    shift: float = 0.0

    def __call__(self, probabilities: Tensor) -> Tensor:
        """Return the calibrated probabilities, in the same shape."""
        changes_nothing = self == Calibration()
        if changes_nothing:
            return probabilities.clamp(max=1)
        log_odds = probabilities.logit(_LOGIT_EPSILON)
        return (self.slope * log_odds + self.shift).sigmoid()

    @classmethod
    def fit(cls, probabilities: Tensor, right: Tensor) -> Self:
        """Return the most probable calibration, given predictions on held-out words.

        Args:
            probabilities: [N], the probability that the model gave to each of its predictions.
            right: [N], 1 where the prediction was right and 0 where it was wrong.
        """
        from scipy.optimize import minimize

        log_odds = probabilities.double().logit(_LOGIT_EPSILON).numpy()
        signs = np.where(right.numpy(), 1, -1)
        no_change = np.array(cls())

        def negative_log_posterior(parameters: np.ndarray) -> float:
            slope, shift = parameters
            log_loss = np.logaddexp(0, -signs * (slope * log_odds + shift)).sum()
            penalty = _PRIOR_PRECISION / 2 * np.square(parameters - no_change).sum()
            return log_loss + penalty

        bounds = [(_MIN_SLOPE, None), (None, None)]
        slope, shift = minimize(negative_log_posterior, no_change, bounds=bounds).x.tolist()
        return cls(slope, shift)


class _Fold(NamedTuple):
    """The predictions for the N labelled words that one fold held out."""

    probabilities: Tensor  # [N]
    right: Tensor  # [N], a mask


class HeldOutPredictions:
    """A record of the predictions in cross-validation, from which calibrations are fitted."""

    def __init__(self) -> None:
        self._folds: dict[str, list[_Fold]] = {"tags": [], "heads": []}

    def record_tags(self, known: Dataset, states: Tensor, probabilities: Tensor) -> None:
        """Record one fold's predicted tags. Words without a label are left out.

        Args:
            known: The held-out sentences, whose `allowed` holds the states of each word's label.
            states: [N], the predicted state of each word.
            probabilities: [N], the probability that the model gave to each prediction.
        """
        assert known.allowed is not None
        allowed = known.allowed[known.rows]  # [N, K]
        right = allowed.gather(1, states[:, None])[:, 0]
        is_labelled = ~allowed.all(1)
        self._folds["tags"].append(_Fold(probabilities[is_labelled], right[is_labelled]))

    def record_heads(self, known: Tensor, heads: Tensor, probabilities: Tensor) -> None:
        """Record one fold's predicted heads. Words without a label are left out.

        Args:
            known: [N], the labelled head of each word, or a negative number if it has none.
            heads: [N], the predicted head of each word.
            probabilities: [N], the probability that the model gave to each prediction.
        """
        right = heads == known
        is_labelled = known >= 0
        self._folds["heads"].append(_Fold(probabilities[is_labelled], right[is_labelled]))

    def calibration(self) -> dict[str, Calibration]:
        """Return a calibration for each of "tags" and "heads" that has labels in several folds."""
        calibrations = {}
        for name, all_folds in self._folds.items():
            folds = [fold for fold in all_folds if len(fold.right) > 0]
            if len(folds) < _MIN_FOLDS:
                continue
            probabilities = torch.cat([fold.probabilities for fold in folds])
            right = torch.cat([fold.right for fold in folds])
            slope, shift = Calibration.fit(probabilities, right)
            calibrations[name] = Calibration(slope**_CORRECTION_SHARE, shift * _CORRECTION_SHARE)
        return calibrations
