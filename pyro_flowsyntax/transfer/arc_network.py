"""The network that turns the features of a sentence into a distribution over each word's head."""

import torch
from torch import Tensor, nn

from .arc_features import PAIR_FEATURES, WORD_FEATURES

FACTS = 4  # the number of facts of word order; see `word_order.py`

_DISTANCE_BUCKETS = 1, 2, 3, 4, 5, 7, 10, 15  # the shortest arc of each bucket
DISTANCES = 2 * len(_DISTANCE_BUCKETS) + 1
_FACT_SCALE = 2
_FACT_HIDDEN_UNITS = 32
_SELF_ARC_SCORE = -1e4  # A word cannot be its own head.


def distance_buckets(offsets: Tensor) -> Tensor:
    """Return a number below `DISTANCES` for each arc, given its head's position minus its own."""
    buckets = torch.bucketize(offsets.abs(), offsets.new_tensor(_DISTANCE_BUCKETS), right=True)
    return buckets * offsets.sign() + len(_DISTANCE_BUCKETS)


class ArcNetwork(nn.Module):
    """A graph-based dependency parser that reads features in place of words.

    A BiLSTM encodes the words. With linear maps u, v, q and k of its outputs, the arc from head h
    to dependent d has the score

        w · relu(u_d + v_h + pair(d, h) + distance(h - d)) + q_d · k_h / 2

    and a softmax over h, with the root as one more choice, gives P(head of d = h).

    All the sentences of a batch have the same length T, so there is no padding. The names of the
    layers are stored in saved parsers.

    Args:
        width: The size of the LSTM's state in each direction.
        pair_width: The size of u, v, q and k.
        dropout: The rate of dropout on the LSTM's input, in training.
    """

    def __init__(self, width: int = 64, pair_width: int = 24, dropout: float = 0.1) -> None:
        super().__init__()
        hidden_width = 2 * width
        encoded_width = 3 * width  # the word's embedding, and the LSTM's two directions

        # The encoder.
        self.read = nn.Linear(WORD_FEATURES, hidden_width)
        self.adapt = nn.Sequential(  # from the word order to a scale and a shift
            nn.Linear(FACTS, _FACT_HIDDEN_UNITS),
            nn.ReLU(),
            nn.Linear(_FACT_HIDDEN_UNITS, 2 * hidden_width),
        )
        self.narrow = nn.Sequential(nn.ReLU(), nn.Linear(hidden_width, width), nn.Tanh())
        self.drop = nn.Dropout(dropout)
        self.lstm = nn.LSTM(
            width + FACTS, width, num_layers=2, batch_first=True, bidirectional=True
        )

        # The scores of arcs.
        self.ends = nn.Linear(encoded_width, 4 * pair_width)  # u, v, q and k
        self.pair = nn.Linear(PAIR_FEATURES, pair_width, bias=False)
        self.distance = nn.Embedding(DISTANCES, pair_width)
        self.arc = nn.Linear(pair_width, 1, bias=False)  # w
        self.root = nn.Linear(encoded_width, 1)

        # The estimate of the word order.
        self.order = nn.Linear(encoded_width, FACTS)

    def encode(self, words: Tensor, facts: Tensor, extra: Tensor | float = 0.0) -> Tensor:
        """Return a vector [B, T, 3 × width] for each word in its context.

        Args:
            words: [B, T, WORD_FEATURES], from `word_features`.
            facts: [B, FACTS], the word order. Each is from -1 to 1, and 0 if it is unknown.
            extra: [B, T, 2 × width], what a subclass knows about each word besides.
        """
        facts = _FACT_SCALE * facts[:, None]
        # A feature can mean opposite things in opposite word orders, so the facts must be able to
        # multiply the features, and not only add to them.
        scale, shift = self.adapt(facts).chunk(2, -1)
        embedded = self.narrow(self.read(words) * (1 + scale) + shift + extra)
        lstm_input = torch.cat([self.drop(embedded), facts.expand(-1, words.size(1), -1)], -1)
        in_context, _ = self.lstm(lstm_input)
        return torch.cat([embedded, in_context], -1)

    def arcs(self, encoded: Tensor, pairs: Tensor) -> Tensor:
        """Return log P(head) as [B, T dependent, T + 1 head], in which the root is head 0.

        Args:
            encoded: The result of `encode`.
            pairs: [B, T, T, PAIR_FEATURES], from `pair_features`.
        """
        as_dependent, as_head, query, key = self.ends(encoded).chunk(4, -1)
        positions = torch.arange(encoded.size(1), device=encoded.device)
        offsets = positions - positions[:, None]  # [T dependent, T head]
        hidden = self.pair(pairs)  # [B, T, T, pair_width], which is large, so it changes in place
        hidden += self.distance(distance_buckets(offsets))
        hidden += as_dependent[:, :, None]
        hidden += as_head[:, None]
        additive_scores = self.arc(hidden.relu_())[..., 0]
        bilinear_scores = query @ key.mT / 2
        word_scores = (additive_scores + bilinear_scores).where(offsets != 0, _SELF_ARC_SCORE)
        return torch.cat([self.root(encoded), word_scores], -1).log_softmax(-1)

    def facts(self, encoded: Tensor) -> Tensor:
        """Return the log odds [B, FACTS] that each fact of word order is 1, and not -1.

        Only the facts that `encode` was given as 0 are meaningful.
        """
        return self.order(encoded.mean(1))
