"""Naming the arcs of a tree, by logistic regression on the words that they join."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ..state import State

_DISTANCES = 1, 2, 3, 5  # where each range of distances begins
_VECTOR_WEIGHTS = 0.25, 0.1  # of the dependent and of the head, beside flags of 1
_LOOSENESS = 0.7  # the variance of a Gaussian prior on the weights


class Arcs(NamedTuple):
    """N words of whole sentences, each with the arc to its head."""

    latent: Tensor  # [N, D], where D may be 0
    tags: Tensor  # [N, K] flags
    offsets: Tensor  # [N] from a word to its head; 0 for a root

    def features(self) -> Tensor:
        """[N, F]"""
        words = torch.arange(len(self.offsets))
        heads, attached = words + self.offsets, (self.offsets != 0)[:, None]
        after = (self.offsets > 0)[:, None].float()
        ranges = torch.bucketize(self.offsets.abs(), torch.tensor(_DISTANCES), right=True)
        # A case marker or a subordinator says much about the word that it depends on.
        below = torch.zeros_like(self.tags).index_add(0, heads, self.tags * attached).clamp(max=1)
        nearest = [
            self.latent.roll(-step, 0) * (self.offsets.roll(-step) == -step)[:, None]
            for step in (-1, 1)
        ]
        columns = [
            _VECTOR_WEIGHTS[0] * self.latent,
            _VECTOR_WEIGHTS[1] * torch.cat([self.latent[heads], *nearest], 1),
            *(own * side for own in (self.tags, self.tags[heads]) for side in (after, 1 - after)),
            self.tags,
            self.tags[heads],
            below,
            one_hot(ranges * self.offsets.sign() + len(_DISTANCES), 2 * len(_DISTANCES) + 1),
            2 * torch.cat([after, 1 - after, (self.offsets[heads] == 0)[:, None] / 2], 1),
        ]
        return torch.cat(columns, 1).float()


@dataclass(frozen=True, eq=False)
class Relations:
    names: list[str]
    root: str  # what the labelled trees call the root's relation
    weights: Tensor  # [names, F + 1], with the intercept last

    def __call__(self, arcs: Arcs) -> list[str]:
        best = (arcs.features() @ self.weights[:, :-1].T + self.weights[:, -1]).argmax(1)
        pairs = zip(best.tolist(), arcs.offsets.tolist(), strict=True)
        return [self.names[number] if offset else self.root for number, offset in pairs]

    @classmethod
    def fit(cls, arcs: Arcs, relations: Sequence[str | None]) -> Self | None:
        """None if no arc between two words has a relation."""
        from sklearn.linear_model import LogisticRegression

        offsets = arcs.offsets.tolist()
        roots = Counter(r for r, offset in zip(relations, offsets, strict=True) if r and not offset)
        rows = [row for row, relation in enumerate(relations) if relation and offsets[row]]
        if not rows:
            return None
        features, answers = arcs.features()[rows].double(), [str(relations[row]) for row in rows]
        names = sorted(set(answers))
        weights = torch.zeros(len(names), features.size(1) + 1)
        if len(names) > 1:
            fitted = LogisticRegression(C=_LOOSENESS, solver="newton-cg", tol=1e-3)
            fitted.fit(features.numpy(), answers)
            found = torch.cat(
                [torch.tensor(fitted.coef_), torch.tensor(fitted.intercept_)[:, None]], 1
            )
            weights[-len(found) :] = found  # Two classes get one row, for the second.
        return cls(names, max(roots, key=roots.__getitem__, default="root"), weights)

    def to_state(self) -> State:
        return {"names": self.names, "root": self.root}, {"weights": self.weights.numpy()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state[0], weights=torch.tensor(state[1]["weights"]))
