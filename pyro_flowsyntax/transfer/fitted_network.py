"""A network that was trained on other languages, with what it needs to know about one text.

`data/build_networks.py` trains the weights. Fitting a network to a new text only counts that
text's statistics, and estimates its word order.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import safetensors.torch
import torch
from torch import Tensor

from ..models.devices import CPU
from ..models.tensors import to_arrays, to_tensors
from ..parallel.sharing import on_threads, serial_torch
from ..state import State, with_prefix, without_prefix
from .arc_features import Tables, fit_statistics, pair_features, word_features
from .arc_network import ArcNetwork
from .labels import RELATIONS, TAGS
from .syntax_network import SyntaxNetwork, Weights, build_network
from .tokens import Tokens
from .word_order import WordOrder

CALIBRATION = Path(__file__).with_name("calibration.json")
FLOOR = -20.0  # the least log-probability of an arc, so that every sentence has a tree
_PAIRS_AT_ONCE = 40_000
_WORDS_AT_ONCE = 4000
_SAMPLE_WORDS = 10_000  # The word order is estimated from about this many.


def weights_path(name: str) -> Path:
    """Return the file of the "statistics" network, or of the "contextual" one."""
    return Path(__file__).with_name(f"{name}.safetensors")


def shipped_weights(name: str) -> Weights:
    """Return the contents of that file."""
    return safetensors.torch.load(weights_path(name).read_bytes())


@dataclass(eq=False)
class FittedNetwork:
    """The network, and its knowledge of one language.

    Its methods take N words as `tokens`, and any `vectors` [N, V] that the network reads. Those,
    the results, the `weights` and the `statistics` are on the CPU, wherever the network runs.

    Attributes:
        weights: Its own copy, so that a saved model outlives the package's weights.
        statistics: The tables of the language's text.
        order: The language's word order.
        tags: The name of each of its tags.
        relations: The name of each of its relations.
        device: Where the network runs.
    """

    weights: Weights
    statistics: Tables
    order: WordOrder
    tags: Sequence[str] = TAGS
    relations: Sequence[str] = RELATIONS
    device: torch.device = CPU
    network: ArcNetwork = field(init=False)

    def __post_init__(self) -> None:
        self.network = build_network(self.weights, self.device).eval()

    @classmethod
    def fit(
        cls, tokens: Tokens, states: int, stated: Sequence[str] = (), device: torch.device = CPU
    ) -> Self:
        """Return the statistics network for a text.

        Args:
            tokens: The text, with a class for each word.
            states: The number of classes.
            stated: The facts of word order that the user gave. The others are estimated.
            device: Where the network is to run.
        """
        statistics = fit_statistics(tokens, states)
        fitted = cls(
            shipped_weights("statistics"), statistics, WordOrder(tuple(stated)), device=device
        )
        return fitted.with_estimated_order(tokens)

    @torch.no_grad()
    def with_estimated_order(self, tokens: Tokens, vectors: Tensor | None = None) -> Self:
        """Return the network with new estimates of the facts that the user has not given."""
        stride = 1 + len(tokens.classes) // _SAMPLE_WORDS
        sample = tokens.lengths.nonzero()[::stride, 0]
        if vectors is not None:
            vectors = vectors[tokens.words_of(sample)]
        unknowing = replace(self, order=WordOrder(self.order.stated))
        encoded = unknowing.encode(tokens.select(sample), vectors)
        as_one_sentence = encoded[None].to(self.device)
        log_odds = self.network.facts(as_one_sentence)[0].cpu()
        return replace(self, order=WordOrder.from_log_odds(self.order.stated, log_odds))

    def on_device(self, device: torch.device) -> Self:
        """Return the same network, to run on this device."""
        return self if device == self.device else replace(self, device=device)

    @property
    def class_count(self) -> int:
        """The number of classes whose statistics it reads."""
        return len(self.statistics["class"])

    @property
    def syntax_network(self) -> SyntaxNetwork:
        """The network, which must be one that gives tags and relations."""
        assert isinstance(self.network, SyntaxNetwork)
        return self.network

    @torch.no_grad()
    def encode(self, tokens: Tokens, vectors: Tensor | None = None) -> Tensor:
        """Return a vector [N, 3 × width] for each word in its sentence."""
        width = self.network.root.in_features
        encoded = torch.empty(len(tokens.classes), width, dtype=torch.float32)

        @torch.no_grad()
        def encode_batch(batch: tuple[Tensor, Tensor]) -> tuple[Tensor, Tensor]:
            sentences, words = batch
            features = word_features(self.statistics, tokens.select(sentences))
            batch_vectors = None if vectors is None else vectors[words]
            on_device = self.run(self.network, features.unflatten(0, words.shape), batch_vectors)
            return words, on_device.cpu()

        with serial_torch():
            batches = list(_batches(tokens, _WORDS_AT_ONCE, power=1))
            for words, of_batch in on_threads(encode_batch, batches):
                encoded[words] = of_batch
        return encoded

    def run(self, network: ArcNetwork, features: Tensor, vectors: Tensor | None = None) -> Tensor:
        """Encode sentences of one length, given as features [B, T, ...], with any such network.

        The network is on the `device`, and the result stays there.
        """
        features = features.to(self.device)
        facts = self.order.facts.to(self.device).expand(len(features), -1)
        if vectors is None:
            return network.encode(features, facts)
        assert isinstance(network, SyntaxNetwork)
        return network.encode_with_vectors(features, facts, vectors.to(self.device, torch.float32))

    @torch.no_grad()
    def arcs(self, tokens: Tokens, encoded: Tensor) -> Tensor:
        """Return log P(head) as [sentences, T dependent, T + 1 head]. The root is head 0.

        T is the longest sentence's length. Padding has `FLOOR`, as has a word for its own head.
        """
        longest = max(tokens.lengths.tolist(), default=0)
        arcs = torch.full((len(tokens.lengths), longest, longest + 1), FLOOR, dtype=torch.float32)
        for sentences, words in _batches(tokens, _PAIRS_AT_ONCE, power=2):
            pairs = pair_features(self.statistics, tokens.select(sentences))
            length = words.size(1)
            scores = self.network.arcs(encoded[words].to(self.device), pairs.to(self.device))
            arcs[sentences, :length, : length + 1] = scores.clamp(min=FLOOR).cpu()
        return arcs

    def to_state(self) -> State:
        arrays = with_prefix("weights/", to_arrays(self.weights))
        arrays |= with_prefix("statistics/", to_arrays(self.statistics))
        names = {"tags": list(self.tags), "relations": list(self.relations)}
        return self.order._asdict() | names, arrays

    @classmethod
    def from_state(cls, state: State) -> Self:
        meta, arrays = state
        weights = to_tensors(without_prefix("weights/", arrays))
        statistics = to_tensors(without_prefix("statistics/", arrays))
        order = WordOrder(tuple(meta["stated"]), tuple(meta["estimates"]))
        return cls(weights, statistics, order, meta["tags"], meta["relations"])


def _batches(tokens: Tokens, budget: int, power: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield the numbers [B] of sentences of one length T, and the numbers [B, T] of their words.

    B × T^power is at most `budget`, unless B is 1.
    """
    for same_length in tokens.by_length():
        length = int(tokens.lengths[same_length[0]])
        for sentences in same_length.split(max(budget // length**power, 1)):
            yield sentences, tokens.words_of(sentences).view(-1, length)
