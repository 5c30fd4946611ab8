"""The scorer that lets a parser's arcs cross, if those of its labelled trees do."""

from dataclasses import dataclass
from typing import ClassVar, Self

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ..models.crossing import spanning_trees
from ..state import State
from ..structs.potentials import TreePotentials
from .scorers import Scorer
from .tree_features import TreeFeatures


@dataclass(frozen=True)
class CrossingArcs(Scorer):
    """Decodes a spanning tree, under a mixture of the network's and the grammar's beliefs.

        heads = argmax_spanning trees Σ_d share × P_network(head of d) + (1 - share) × P_DMV(...)

    The DMV gives no probability to a tree whose arcs cross. The network scores each arc by itself,
    so it has learned those of the labelled trees like any others. An arc crosses where the
    network is sure enough to outvote the grammar.
    """

    share: float = 2 / 3

    kind: ClassVar = "crossing_arcs"

    def potentials(self, features: TreeFeatures, sentences: Tensor) -> TreePotentials:
        return TreePotentials()  # Among projective trees it has no preference.

    def for_training(self, features: TreeFeatures) -> None:
        return None

    def best_heads(
        self, features: TreeFeatures, sentences: Tensor, marginals: Tensor, given: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Return the heads [B, T], and the probability [B, T] that the surer model gives to each.

        Args:
            features: The corpus, which the network has read.
            sentences: [B], the numbers of the sentences to decode.
            marginals: [B, T, T + 1], the arcs' probabilities among projective trees.
            given: [B, T], the heads to keep, with -1 for the others.
        """
        assert features.reading is not None
        of_network = features.reading.select(sentences).arcs().exp().to(marginals)
        gains = marginals.lerp(of_network, self.share)
        if given is not None:
            size = gains.size(1)
            is_given = one_hot(given.to(gains.device) + 1, size + 2)[..., 1:]
            gains = gains + size * is_given  # That is more than all the other arcs can gain.
        heads = spanning_trees(gains, features.words.lengths[sentences]).mode[..., 1]
        chosen = heads.clamp(min=0)[..., None]  # Padding has -1.
        return heads, torch.maximum(marginals, of_network).gather(-1, chosen)[..., 0]

    def to_state(self) -> State:
        return {"share": self.share}, {}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state[0])
