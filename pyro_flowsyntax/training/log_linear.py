"""A log-linear classifier for labels that are made of parts, such as `Case=Nom|Number=Sing`.

    p(label | case) ∝ exp(Σ_parts of the label w_part · features(case) + Σ_h u_h hints[label, h])

Labels that share a part share its weights, so a rare label can still be told from the others.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, embedding_bag

from ..state import State

_MOST_WEIGHTS = 2_000_000  # The rarest features are dropped to stay within this.
_ITERATIONS = 50


class Cases(NamedTuple):
    """N things to classify among C labels.

    Attributes:
        features: The names of each case's binary features.
        vectors: [N, D], its real-valued features.
        hints: [N, C, H], facts about the case and a label together.
        allowed: [N, C], the labels that the case may have.
    """

    features: Sequence[Sequence[str]]
    vectors: Tensor
    hints: Tensor
    allowed: Tensor


@dataclass(frozen=True, eq=False, kw_only=True)
class LogLinear:
    """Chooses among C labels, which have P distinct parts.

    Attributes:
        features: The names of the F binary features.
        has_part: [C, P], 1 for the parts of each label.
        feature_weights: [F, P].
        vector_weights: [D, P].
        hint_weights: [H].
    """

    features: Sequence[str]
    has_part: Tensor
    feature_weights: Tensor
    vector_weights: Tensor
    hint_weights: Tensor

    @classmethod
    def fit(
        cls, cases: Cases, labels: Sequence[int], parts: Sequence[Sequence[str]], variance: float
    ) -> Self:
        """Return the most probable weights under a Gaussian prior, found by L-BFGS.

        Args:
            cases: The N examples.
            labels: The number of each one's label.
            parts: The names of the parts of each of the C labels.
            variance: That of the prior.
        """
        part_names = sorted(set(chain.from_iterable(parts)))
        has_part = [[name in of_label for name in part_names] for of_label in map(set, parts)]
        counts = Counter(chain.from_iterable(cases.features))
        features = [name for name, _ in counts.most_common(_MOST_WEIGHTS // len(part_names))]
        weights = {
            "feature_weights": torch.zeros(len(features), len(part_names), dtype=torch.float32),
            "vector_weights": cases.vectors.new_zeros(cases.vectors.size(1), len(part_names)),
            "hint_weights": cases.hints.new_zeros(cases.hints.size(2)),
        }
        model = cls(features=features, has_part=torch.tensor(has_part).float(), **weights)
        if not labels:
            return model
        bags, targets = model._bags(cases), torch.tensor(labels)
        parameters = [tensor.requires_grad_() for tensor in weights.values()]
        optimiser = torch.optim.LBFGS(
            parameters, max_iter=_ITERATIONS, history_size=5, line_search_fn="strong_wolfe"
        )

        def loss() -> Tensor:
            optimiser.zero_grad()
            penalty = sum(tensor.square().sum() for tensor in parameters) / (2 * variance)
            total = cross_entropy(model._scores(cases, bags), targets, reduction="sum") + penalty
            total.backward()
            return total

        optimiser.step(loss)
        for tensor in parameters:
            tensor.grad = None
            tensor.requires_grad_(False).copy_(tensor.half())  # as it will be saved
        return model

    def best(self, cases: Cases) -> list[int]:
        """Return the number of each case's most probable label."""
        return self._scores(cases, self._bags(cases)).argmax(1).tolist()

    def to_state(self) -> State:
        names = "has_part", "feature_weights", "vector_weights", "hint_weights"
        arrays = {name: getattr(self, name).half().numpy() for name in names}
        return {"features": list(self.features)}, arrays

    @classmethod
    def from_state(cls, state: State) -> Self:
        meta, arrays = state
        tensors = {name: torch.tensor(array).float() for name, array in arrays.items()}
        return cls(features=meta["features"], **tensors)

    def _scores(self, cases: Cases, bags: tuple[Tensor, Tensor]) -> Tensor:
        """Return the log scores [N, C]."""
        numbers, starts = bags
        of_parts = embedding_bag(numbers, self.feature_weights, starts, mode="sum")  # [N, P]
        of_parts = of_parts + cases.vectors @ self.vector_weights
        scores = of_parts @ self.has_part.T + cases.hints @ self.hint_weights
        return scores.masked_fill(~cases.allowed, -torch.inf)

    def _bags(self, cases: Cases) -> tuple[Tensor, Tensor]:
        """Return the numbers of all the cases' known features, and where each case's begin."""
        number_of, numbers, starts = self._number_of_feature, list[int](), []
        for names in cases.features:
            starts.append(len(numbers))
            numbers += [number_of[name] for name in names if name in number_of]
        return torch.tensor(numbers, dtype=torch.long), torch.tensor(starts, dtype=torch.long)

    @cached_property
    def _number_of_feature(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.features)}
