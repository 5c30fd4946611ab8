"""Scorers: knowledge from outside the generative model, as potentials that reweight its trees.

To add one, subclass `Scorer`, list it in `SCORERS`, and have a stage put it in `parser.scorers`.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import ClassVar, Self

import pyro
import torch
from torch import Tensor
from torch.nn.functional import one_hot

from ..errors import InputError
from ..models.dmv import TreePosterior
from ..models.tensors import to_arrays, to_tensors
from ..state import State
from ..structs.potentials import TreePotentials
from ..transfer.arc_features import pair_features, word_features
from ..transfer.fitted_network import FLOOR, FittedNetwork
from ..transfer.syntax_network import build_network
from .tree_features import TreeFeatures

_PENALTY = 1000.0  # It is finite, so that a tag that the user clamps is always possible.


class Scorer:
    """Gives log scores to the parts of a tree. They are added to the model's own."""

    kind: ClassVar[str]  # its name in a model file
    # Scores per arc cost the square of the number of tags, so such a scorer limits that number.
    beam: int | None = None

    def potentials(self, features: TreeFeatures, sentences: Tensor) -> TreePotentials:
        """Return the log scores for the sentences with these numbers [B]."""
        raise NotImplementedError

    def for_training(self, features: TreeFeatures) -> "Scorer | None":
        """Return the scorer that SVI uses on these sentences, or None if it is only to decode."""
        return self

    def on_device(self, device: torch.device) -> Self:
        """Return the scorer with any network of its own on this device."""
        return self

    def to_state(self) -> State:
        raise NotImplementedError

    @classmethod
    def from_state(cls, state: State) -> Self:
        raise NotImplementedError


def reweight(
    scorers: Sequence[Scorer], features: TreeFeatures, sentences: Tensor, posterior: TreePosterior
) -> TreePosterior:
    """Return the posterior of the sentences with these numbers [B], under all the scorers."""
    if not scorers:
        return posterior
    potentials = [scorer.potentials(features, sentences) for scorer in scorers]
    posterior = posterior.reweight(reduce(TreePotentials.plus, potentials))
    beams = [scorer.beam for scorer in scorers if scorer.beam is not None]
    return posterior.prune(min(beams)) if beams else posterior


@dataclass(frozen=True, eq=False)
class RolePreferences(Scorer):
    """Fixed log weights on which classes are roots, and on which take which dependents."""

    root: Tensor  # [K]
    attachment: Tensor  # [K head, 2 sides, 2 valences, K dependent]

    kind: ClassVar = "roles"

    def potentials(self, features: TreeFeatures, sentences: Tensor) -> TreePotentials:
        return TreePotentials(root=self.root, attachment=self.attachment)

    def to_state(self) -> State:
        return {}, to_arrays({"root": self.root, "attachment": self.attachment})

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**to_tensors(state[1]))


@dataclass(frozen=True)
class LengthPenalty(Scorer):
    """A preference for short arcs, in decoding only."""

    nats: float  # taken off for each word of an arc's length

    kind: ClassVar = "length_penalty"

    def potentials(self, features: TreeFeatures, sentences: Tensor) -> TreePotentials:
        return TreePotentials(length_penalty=self.nats)

    def for_training(self, features: TreeFeatures) -> None:
        return None

    def to_state(self) -> State:
        return {"nats": self.nats}, {}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state[0])


@dataclass(frozen=True)
class PunctuationClasses(Scorer):
    """Keeps words out of the classes that the tagger uses for punctuation.

    The DMV never sees punctuation, so it would otherwise reuse those classes for words. A word
    may keep such a class if the tagger itself gave it that class.
    """

    is_punctuation: tuple[bool, ...]  # for each of the K states

    kind: ClassVar = "punctuation_classes"

    def potentials(self, features: TreeFeatures, sentences: Tensor) -> TreePotentials:
        positions, _ = features.words.positions(sentences)
        tagger_states = features.tokens.classes[positions]  # [B, T]
        from_tagger = one_hot(tagger_states, len(self.is_punctuation)).bool()
        is_banned = torch.tensor(self.is_punctuation) & ~from_tagger  # [B, T, K]
        return TreePotentials(emission=torch.where(is_banned, -_PENALTY, 0.0))

    def to_state(self) -> State:
        return {"is_punctuation": self.is_punctuation}, {}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(tuple(state[0]["is_punctuation"]))


@dataclass(frozen=True)
class TaggerTags(Scorer):
    """Keeps each word in the state that the tagger gave it, so that the DMV decides only heads."""

    states: int

    kind: ClassVar = "tagger_tags"
    beam: ClassVar = 1  # type: ignore[misc]

    def potentials(self, features: TreeFeatures, sentences: Tensor) -> TreePotentials:
        positions, _ = features.words.positions(sentences)
        from_tagger = one_hot(features.tokens.classes[positions], self.states).bool()
        return TreePotentials(emission=torch.where(from_tagger, 0.0, -_PENALTY))

    def to_state(self) -> State:
        return {"states": self.states}, {}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state[0])


@dataclass(frozen=True)
class TeacherArcs(Scorer):
    """The beliefs about heads of the network that taught the parser's tagger."""

    strength: float  # the power to which they are raised
    beam: int = 2

    kind: ClassVar = "teacher_arcs"

    def arcs(self, features: TreeFeatures, sentences: Tensor) -> Tensor:
        """Return the scores [B, T, T + 1] of the sentences with these numbers."""
        if features.reading is None:
            raise InputError("this parser's trees need its tagger's `ud_tagger`, which is gone")
        return self.strength * features.reading.select(sentences).arcs()

    def potentials(self, features: TreeFeatures, sentences: Tensor) -> TreePotentials:
        return TreePotentials(arcs=self.arcs(features, sentences))

    def for_training(self, features: TreeFeatures) -> "PrecomputedArcs":
        return PrecomputedArcs(self, features)

    def to_state(self) -> State:
        return {"strength": self.strength, "beam": self.beam}, {}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(**state[0])


@dataclass(frozen=True, eq=False)
class ArcScorer(Scorer):
    """Scores for heads from the parser's own network, which reads its tagger's classes.

    It is for a parser whose tagger has no teacher, such as one without word vectors.
    """

    prior: FittedNetwork
    strength: float  # the power to which the prior is raised
    beam: int = 4

    kind: ClassVar = "arc_prior"

    def arcs(self, features: TreeFeatures, sentences: Tensor) -> Tensor:
        """Return the scores [B, T, T + 1] of the sentences with these numbers."""
        tokens = features.tokens.select(sentences)
        return self.strength * self.prior.arcs(tokens, self.prior.encode(tokens))

    def potentials(self, features: TreeFeatures, sentences: Tensor) -> TreePotentials:
        return TreePotentials(arcs=self.arcs(features, sentences))

    def for_training(self, features: TreeFeatures) -> "PrecomputedArcs":
        return PrecomputedArcs(self, features)

    def on_device(self, device: torch.device) -> Self:
        return replace(self, prior=self.prior.on_device(device))

    def to_state(self) -> State:
        meta, arrays = self.prior.to_state()
        return meta | {"strength": self.strength, "beam": self.beam}, arrays

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(FittedNetwork.from_state(state), state[0]["strength"], state[0]["beam"])


class PrecomputedArcs(Scorer):
    """A network's scores for the training sentences, computed once for all the epochs."""

    def __init__(self, scorer: TeacherArcs | ArcScorer, features: TreeFeatures) -> None:
        self.beam = scorer.beam
        self._arcs: dict[int, Tensor] = {}  # by sentence, each [T, T + 1]
        for same_length in features.tokens.by_length():
            arcs = scorer.arcs(features, same_length)
            self._arcs.update(zip(same_length.tolist(), arcs, strict=True))

    def arcs(self, sentences: Tensor) -> Tensor:
        """Return the scores [B, T, T + 1] of the sentences with these numbers."""
        return pad_arcs([self._arcs[number] for number in sentences.tolist()])

    def potentials(self, features: TreeFeatures, sentences: Tensor) -> TreePotentials:
        return TreePotentials(arcs=self.arcs(sentences))


class TrainableArcs(Scorer):
    """An `ArcScorer` with its own copy of the network, which SVI trains on labelled trees."""

    def __init__(self, scorer: ArcScorer) -> None:
        self._scorer = scorer
        self.network = build_network(scorer.prior.weights, scorer.prior.device).train()
        self._inputs: dict[int, tuple[Tensor, Tensor]] = {}  # by sentence

    def potentials(self, features: TreeFeatures, sentences: Tensor) -> TreePotentials:
        prior, arcs = self._scorer.prior, []
        pyro.module("arcs", self.network)
        for number in sentences.tolist():
            if number not in self._inputs:
                sentence = features.tokens.select(torch.tensor([number]))
                self._inputs[number] = (
                    word_features(prior.statistics, sentence)[None],
                    pair_features(prior.statistics, sentence),
                )
            words, pairs = self._inputs[number]
            encoded = prior.run(self.network, words)
            arcs.append(self.network.arcs(encoded, pairs.to(prior.device))[0].clamp(min=FLOOR))
        return TreePotentials(arcs=self._scorer.strength * pad_arcs(arcs))

    def trained(self) -> ArcScorer:
        """Return the scorer with the weights that the network has now."""
        weights = {name: tensor.cpu() for name, tensor in self.network.state_dict().items()}
        prior = replace(self._scorer.prior, weights=weights)
        return replace(self._scorer, prior=prior)


def pad_arcs(arcs: Sequence[Tensor]) -> Tensor:
    """Stack the scores [T, T + 1] of B sentences into one tensor [B, T, T + 1], padded with 0."""
    longest = max(map(len, arcs))
    padded = torch.zeros(len(arcs), longest, longest + 1, device=arcs[0].device)
    for row, scores in enumerate(arcs):
        padded[row, : len(scores), : len(scores) + 1] = scores
    return padded


SCORERS: dict[str, type[Scorer]] = {
    scorer.kind: scorer
    for scorer in (
        RolePreferences,
        LengthPenalty,
        PunctuationClasses,
        TaggerTags,
        TeacherArcs,
        ArcScorer,
    )
}
