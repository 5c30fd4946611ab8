"""The network that gives each word UD's tag and relation, as well as its head."""

import torch
from torch import Tensor, nn

from ..models.devices import CPU
from .arc_network import DISTANCES, ArcNetwork, distance_buckets
from .labels import RELATIONS, TAGS

Weights = dict[str, Tensor]  # a network's `state_dict`

_RELATION_WIDTH = 64


class SyntaxNetwork(ArcNetwork):
    """An `ArcNetwork` with two more outputs, which can also read a vector for each word.

    With linear maps of the encoded words, and h the head of the word d,

        P(tag of d)      = softmax(T · encoded_d)
        P(relation of d) = softmax(R · relu(u_d + v_h + distance(h - d)))

    Args:
        width: The size of the LSTM's state in each direction.
        pair_width: The size of the vectors that score an arc.
        vector_size: The size of each word's vector, which may be 0.
        tags: The number of tags.
        relations: The number of relations.
    """

    def __init__(
        self,
        width: int,
        pair_width: int,
        vector_size: int = 0,
        tags: int = len(TAGS),
        relations: int = len(RELATIONS),
    ) -> None:
        super().__init__(width, pair_width)
        encoded_width = 3 * width
        self.read_vectors = nn.Parameter(torch.zeros(2 * width, vector_size))
        self.tag = nn.Linear(encoded_width, tags)
        self.relation_ends = nn.Linear(encoded_width, 2 * _RELATION_WIDTH)  # u and v
        self.relation_distance = nn.Embedding(DISTANCES, _RELATION_WIDTH)
        self.relation = nn.Linear(_RELATION_WIDTH, relations)  # R

    def encode_with_vectors(self, words: Tensor, facts: Tensor, vectors: Tensor) -> Tensor:
        """As `encode`, given also the words' vectors [B, T, vector_size]."""
        return self.encode(words, facts, vectors @ self.read_vectors.T)

    def tags(self, encoded: Tensor) -> Tensor:
        """Return log P(tag) as [..., tags], from the encoded words [..., 3 × width]."""
        return self.tag(encoded).log_softmax(-1)

    def relations(self, encoded: Tensor, offsets: Tensor) -> Tensor:
        """Return log P(relation) of each word's arc as [N, relations].

        Args:
            encoded: [N, 3 × width], the words of whole sentences, end to end.
            offsets: [N], the position of each word's head minus its own. It is 0 for a root.
        """
        as_dependent, as_head = self.relation_ends(encoded).chunk(2, -1)
        heads = torch.arange(len(offsets), device=offsets.device) + offsets
        hidden = as_dependent + as_head[heads] + self.relation_distance(distance_buckets(offsets))
        return self.relation(hidden.relu()).log_softmax(-1)


def build_network(weights: Weights, device: torch.device = CPU) -> ArcNetwork:
    """Return a network with a copy of these weights, which also say what kind and size it has."""
    width, pair_width = weights["lstm.weight_hh_l0"].size(1), weights["arc.weight"].size(1)
    with torch.random.fork_rng([]):  # A new module draws its weights.
        if "tag.bias" in weights:
            tags, relations = len(weights["tag.bias"]), len(weights["relation.bias"])
            vector_size = weights["read_vectors"].size(1)
            network: ArcNetwork = SyntaxNetwork(width, pair_width, vector_size, tags, relations)
        else:
            network = ArcNetwork(width, pair_width)
    network.float().load_state_dict(weights)
    return network.to(device)


def offsets_of(heads: Tensor) -> Tensor:
    """Turn heads [B, T], which count from 1, into `offsets` [B × T]. An unknown head gives 0."""
    positions = 1 + torch.arange(heads.size(1), device=heads.device)
    return (heads - positions).where(heads > 0, 0).flatten()
