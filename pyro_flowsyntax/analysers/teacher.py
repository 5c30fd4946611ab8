"""The teacher: a network that has learned from other languages, and all that it needs to read.

words ──> classes ──> statistics ─┐
words ──> encoder's vectors ──────┼─> network ──> P(tag), P(head), P(relation)
words ──> word vectors ───────────┘
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple, Self

import torch
from torch import Tensor

from ..corpus import UD_TAGS, Sentence
from ..corpus.punctuation import is_punctuation
from ..models.architecture import model_from_state, model_to_state
from ..models.devices import CPU, module_on
from ..models.structured import TagModel
from ..state import Arrays, State, with_prefix, without_prefix
from ..training.data import Dataset, piece_lengths
from ..training.densities import viterbi_states
from ..transfer.fitted_network import FittedNetwork
from ..transfer.tokens import Tokens, describe_tokens
from ..vectors.casing import lower_first_words
from ..vectors.contextual import ContextualVectors
from .featuriser import Features

# The network never sees punctuation, so these log scores take its place among UD's tags.
_MARK_AS_ANOTHER_TAG = -8.0
_WORD_AS_PUNCT = -100.0


class NetworkInput(NamedTuple):
    """Sentences of N tokens, of which W are words and the rest punctuation."""

    is_word: Tensor  # [N]
    tokens: Tokens  # the W words
    vectors: Tensor  # [W, V], where V may be 0


@dataclass(frozen=True)
class Reading:
    """What a network has made of W words. Its beliefs about them are quick to compute from this."""

    network: FittedNetwork
    tokens: Tokens
    encoded: Tensor  # [W, any]

    @classmethod
    def of(cls, network: FittedNetwork, words: NetworkInput) -> Self:
        return cls(network, words.tokens, network.encode(words.tokens, words.vectors))

    def select(self, sentences: Tensor) -> "Reading":
        """Return the reading of the sentences with these numbers."""
        words = self.tokens.words_of(sentences)
        return Reading(self.network, self.tokens.select(sentences), self.encoded[words])

    def in_pieces(self, limit: int) -> "Reading":
        """Return the same words, in non-empty sentences of at most `limit` words."""
        lengths = piece_lengths(self.tokens.lengths, limit)
        return replace(self, tokens=self.tokens._replace(lengths=lengths))

    @torch.no_grad()
    def tags(self) -> Tensor:
        """Return log P(tag) as [W, the network's tags]."""
        network, device = self.network.syntax_network, self.network.device
        return network.tags(self.encoded.to(device)).cpu()

    def arcs(self) -> Tensor:
        """Return log P(head) as [sentences, T dependent, T + 1 head]. The root is head 0."""
        return self.network.arcs(self.tokens, self.encoded)

    @torch.no_grad()
    def relations(self, offsets: Tensor, words: slice = slice(None)) -> Tensor:
        """Return log P(relation) [words, R] for the words of some whole sentences.

        `offsets` [W] has each word's head's position minus its own.
        """
        network, device = self.network.syntax_network, self.network.device
        return network.relations(self.encoded[words].to(device), offsets[words].to(device)).cpu()


@dataclass(frozen=True)
class TagFeatures(Features):
    """The features of N tokens. All but the `words` are None for a tagger without a teacher."""

    is_word: Tensor | None = None  # [N], false for punctuation
    reading: Reading | None = None
    scores: Tensor | None = None  # [N, K], the teacher's log score for each state
    best_states: Tensor | None = None  # [N], if they are kept for many analyses of the sentences


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkFeaturiser:
    """Turns sentences into a network's input.

    Attributes:
        classifier: An HMM that was fitted without labels. The statistics are those of its classes.
        lower_case: The words that lose their capital at the start of a sentence.
        contextual: What gives each token a vector from an encoder, if the network reads one.
        reads_word_vectors: Whether the network has been trained to read the word vectors too.
    """

    classifier: TagModel
    lower_case: frozenset[str]
    contextual: ContextualVectors | None = None
    reads_word_vectors: bool = False

    def __call__(
        self, sentences: Sequence[Sentence], words: Dataset, device: torch.device = CPU
    ) -> NetworkInput:
        """Return the input, given the sentences and their word vectors.

        `device` is where an encoder runs.
        """
        words = replace(words, allowed=None)
        tokens = chain.from_iterable(sentences)
        is_word = torch.tensor([not is_punctuation(token) for token in tokens], dtype=torch.bool)
        classes = viterbi_states(self.classifier, words)
        blocks = [torch.zeros(int(is_word.sum()), 0, dtype=torch.float32)]
        if self.contextual is not None:
            blocks.append(torch.from_numpy(self.contextual(sentences, device))[is_word])
        if self.reads_word_vectors:
            blocks.append(words.values.nan_to_num().float()[words.rows[is_word]])
        respelled = lower_first_words(sentences, self.lower_case)
        return NetworkInput(
            is_word, describe_tokens(respelled, classes, is_word), torch.cat(blocks, 1)
        )


@dataclass(frozen=True, eq=False)
class Teacher:
    """A network, and the way from sentences to its input.

    Attributes:
        featuriser: Gives the network its input.
        network: The network.
        kind: "statistics", "contextual", or "distilled" from the contextual network.
        tag_of_state: The number of the network's tag for each state of the tagger that it teaches.
        labelled_words: How many words' "tags" and "heads" it has learned.
        before_labels: The network before it learned any labels. Each new round starts from it.
    """

    featuriser: NetworkFeaturiser
    network: FittedNetwork
    kind: str = "statistics"
    tag_of_state: Sequence[int] = ()
    labelled_words: Mapping[str, int] = field(default_factory=lambda: {"tags": 0, "heads": 0})
    before_labels: FittedNetwork | None = None

    def state_scores(self, reading: Reading, is_word: Tensor) -> Tensor:
        """Return the log score [N, K] of each state for each token, given the words' reading."""
        tags = reading.network.tags
        scores = torch.zeros(len(is_word), len(tags), dtype=torch.float32)
        scores[is_word] = reading.tags()
        if "PUNCT" in tags and UD_TAGS.issuperset(tags):
            scores[~is_word] = _MARK_AS_ANOTHER_TAG
            scores[:, tags.index("PUNCT")] = torch.where(is_word, _WORD_AS_PUNCT, 0.0).float()
        return scores[:, list(self.tag_of_state)]

    def after_learning(self, network: FittedNetwork, tags: int, heads: int) -> "Teacher":
        """Return the teacher with a network that has learned this many more words' labels."""
        counts = self.labelled_words
        learned = {"tags": counts["tags"] + tags, "heads": counts["heads"] + heads}
        before_labels = self.before_labels or self.network
        return replace(self, network=network, before_labels=before_labels, labelled_words=learned)

    def without_labels(self) -> "Teacher":
        """Return the teacher as it was before it learned any labels."""
        return Teacher(self.featuriser, self.before_labels or self.network, self.kind)

    def with_word_order(self, stated: Sequence[str]) -> "Teacher":
        """Return the teacher that has been told these facts."""

        def told(network: FittedNetwork) -> FittedNetwork:
            return replace(network, order=network.order.with_stated(stated))

        before_labels = None if self.before_labels is None else told(self.before_labels)
        return replace(self, network=told(self.network), before_labels=before_labels)

    def on_device(self, device: torch.device) -> "Teacher":
        """Return the teacher if it is on this device, or else a copy that is."""
        if self.network.device == device:
            return self
        classifier = module_on(self.featuriser.classifier, device)
        return replace(
            self,
            featuriser=replace(self.featuriser, classifier=classifier),
            network=self.network.on_device(device),
            before_labels=self.before_labels and self.before_labels.on_device(device),
        )

    def to_state(self) -> State:
        featuriser = self.featuriser
        parts = {
            "classifier": model_to_state(featuriser.classifier),
            "network": self.network.to_state(),
        }
        if featuriser.contextual is not None:
            parts["encoder"] = featuriser.contextual.to_state()
        if self.before_labels is not None:
            parts["before_labels"] = replace(self.before_labels, statistics={}).to_state()
        meta = {
            "kind": self.kind,
            "tag_of_state": list(self.tag_of_state),
            "labelled_words": dict(self.labelled_words),
            "lower_case": sorted(featuriser.lower_case),
            "reads_word_vectors": featuriser.reads_word_vectors,
        }
        arrays: Arrays = {}
        for name, (part_meta, part_arrays) in parts.items():
            meta[name] = part_meta
            arrays |= with_prefix(f"{name}/", part_arrays)
        return meta, arrays

    @classmethod
    def from_state(cls, state: State) -> Self:
        meta, arrays = state

        def part(name: str) -> State:
            return meta[name], without_prefix(f"{name}/", arrays)

        classifier = model_from_state(part("classifier"), None)
        assert isinstance(classifier, TagModel)
        featuriser = NetworkFeaturiser(
            classifier=classifier,
            lower_case=frozenset(meta["lower_case"]),
            contextual=ContextualVectors.from_state(part("encoder")) if "encoder" in meta else None,
            reads_word_vectors=meta["reads_word_vectors"],
        )
        network, before_labels = FittedNetwork.from_state(part("network")), None
        if "before_labels" in meta:
            before_labels = FittedNetwork.from_state(part("before_labels"))
            before_labels.statistics = network.statistics
        values = {key: meta[key] for key in ("kind", "tag_of_state", "labelled_words")}
        return cls(featuriser, network, before_labels=before_labels, **values)
