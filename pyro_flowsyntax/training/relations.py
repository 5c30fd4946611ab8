"""Labelling the arcs of a tree with relations, by multinomial logistic regression.

    p(relation | arc) ∝ exp(w_relation · features(arc) + b_relation)

An arc's features describe its two words, the dependent's own dependents, and the arc's length and
direction. Saved models number their weights by these features, so their order and scale are fixed.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, one_hot, pad

from ..state import State

_DISTANCE_BUCKETS = 1, 2, 3, 5  # the shortest arc of each bucket
_PRIOR_VARIANCE = 0.7  # of a Gaussian prior on the weights

# All weights share that prior, so a feature with a larger scale is regularised less. The other
# features are 0 or 1.
_DEPENDENT_VECTOR_SCALE = 0.25
_CONTEXT_VECTOR_SCALE = 0.1
_DIRECTION_SCALE = 2

# Training on soft labels.
_SOFT_STEPS = 100
_SOFT_BATCH_WORDS = 300
_SOFT_RATE = 0.02
_LEAST_FREQUENCY = 1e-6


class Arcs(NamedTuple):
    """The N words of whole sentences, each with the arc to its head.

    Attributes:
        latent: [N, D], the words' latent vectors. D is 0 for a model without vectors.
        tags: [N, K], the words' tags, one-hot.
        offsets: [N], the position of each word's head minus its own. It is 0 for a root.
    """

    latent: Tensor
    tags: Tensor
    offsets: Tensor

    def select(self, words: slice) -> "Arcs":
        """Return these words, which must be whole sentences."""
        return Arcs(self.latent[words], self.tags[words], self.offsets[words])

    def features(self) -> Tensor:
        """Return the features [N, F] of each word's arc."""
        heads = torch.arange(len(self.offsets)) + self.offsets  # A root is its own head.
        head_tags = self.tags[heads]
        head_follows = (self.offsets > 0)[:, None].float()
        head_precedes = 1 - head_follows
        head_is_root = (self.offsets[heads] == 0)[:, None].float()
        columns = [
            _DEPENDENT_VECTOR_SCALE * self.latent,
            _CONTEXT_VECTOR_SCALE * self.latent[heads],
            _CONTEXT_VECTOR_SCALE * self._adjacent_dependent(-1),
            _CONTEXT_VECTOR_SCALE * self._adjacent_dependent(1),
            self.tags * head_follows,
            self.tags * head_precedes,
            head_tags * head_follows,
            head_tags * head_precedes,
            self.tags,
            head_tags,
            self._tags_of_dependents(heads),
            self._signed_distances(),
            _DIRECTION_SCALE * head_follows,
            _DIRECTION_SCALE * head_precedes,
            head_is_root,
        ]
        return torch.cat(columns, 1).float()

    def _adjacent_dependent(self, step: int) -> Tensor:
        """Return [N, D], the vector of the word `step` places on if it is a dependent, else 0."""
        is_dependent = self.offsets.roll(-step) == -step
        return self.latent.roll(-step, 0) * is_dependent[:, None].float()

    def _tags_of_dependents(self, heads: Tensor) -> Tensor:
        """Return [N, K], which is 1 for the tags of each word's dependents.

        A case marker or a subordinator says much about the relation of the word that it marks.
        """
        has_head = self.offsets != 0
        counts = torch.zeros_like(self.tags).index_add(0, heads[has_head], self.tags[has_head])
        return counts.clamp(max=1)

    def _signed_distances(self) -> Tensor:
        """Return the arcs' lengths, one-hot, with a set of buckets for each direction."""
        buckets = torch.bucketize(self.offsets.abs(), torch.tensor(_DISTANCE_BUCKETS), right=True)
        buckets_per_side = len(_DISTANCE_BUCKETS)
        return one_hot(buckets * self.offsets.sign() + buckets_per_side, 2 * buckets_per_side + 1)


@dataclass(frozen=True, eq=False)
class Relations:
    """A classifier from arcs to the names of their relations.

    Attributes:
        names: The R relations that an arc between two words can have.
        root: The name that the labelled trees give to the root's relation.
        weights: [R, F + 1], with the intercepts in the last column.
    """

    names: list[str]
    root: str
    weights: Tensor

    def __call__(self, arcs: Arcs) -> Tensor:
        """Return the log-probabilities [N, R] of each word's relation, if it is not a root."""
        coefficients, intercepts = self.weights[:, :-1], self.weights[:, -1]
        return (arcs.features() @ coefficients.T + intercepts).log_softmax(1)

    @classmethod
    def fit(cls, arcs: Arcs, relations: Sequence[str | None]) -> Self | None:
        """Train a classifier on labelled arcs.

        Args:
            arcs: The N words of the labelled trees.
            relations: The relation of each word, or None where it is not labelled.

        Returns:
            The classifier, or None if no arc between two words is labelled.
        """
        root_names: Counter[str] = Counter()
        rows, labels = [], []
        for row, (relation, offset) in enumerate(
            zip(relations, arcs.offsets.tolist(), strict=True)
        ):
            if not relation:
                continue
            if offset == 0:
                root_names[relation] += 1
            else:
                rows.append(row)
                labels.append(str(relation))
        if not rows:
            return None
        root = root_names.most_common(1)[0][0] if root_names else "root"
        weights = _logistic_regression(arcs.features()[rows], labels)
        return cls(sorted(set(labels)), root, weights)

    @classmethod
    def fit_soft_labels(cls, arcs: Arcs, labels: Tensor, names: Sequence[str], root: str) -> Self:
        """Train a classifier on each word's distribution [N, R] over the relations `names`.

        Adam starts from the relations' frequencies and stops early, which regularises the weights.
        It draws from torch's global random generator.
        """
        features = pad(arcs.features(), (0, 1), value=1)  # The last column is the intercept's.
        weights = features.new_zeros(len(names), features.size(1))
        weights[:, -1] = (labels.mean(0) + _LEAST_FREQUENCY).log()
        weights.requires_grad_()
        optimiser = torch.optim.Adam([weights], _SOFT_RATE)
        scheduler = torch.optim.lr_scheduler.LinearLR(optimiser, 1.0, 0.0, _SOFT_STEPS)
        for batch in torch.randint(len(features), (_SOFT_STEPS, _SOFT_BATCH_WORDS)):
            optimiser.zero_grad()
            cross_entropy(features[batch] @ weights.T, labels[batch]).backward()
            optimiser.step()
            scheduler.step()
        return cls(list(names), root, weights.detach())

    def to_state(self) -> State:
        """Return the metadata and the arrays that a model file stores."""
        return {"names": self.names, "root": self.root}, {"weights": self.weights.numpy()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Rebuild a classifier from the result of `to_state`."""
        meta, arrays = state
        return cls(**meta, weights=torch.tensor(arrays["weights"]))


def _logistic_regression(features: Tensor, labels: list[str]) -> Tensor:
    """Return weights [R, F + 1] for features [N, F], with a row for each label in sorted order."""
    from sklearn.linear_model import LogisticRegression

    label_count = len(set(labels))
    weights = torch.zeros(label_count, features.size(1) + 1)
    if label_count > 1:
        regression = LogisticRegression(C=_PRIOR_VARIANCE, solver="newton-cg", tol=1e-3)
        regression.fit(features.double().numpy(), labels)
        fitted = torch.tensor(np.column_stack([regression.coef_, regression.intercept_]))
        # For two labels scikit-learn fits only the second's row, against a first row of zeros.
        weights[-len(fitted) :] = fitted
    return weights
