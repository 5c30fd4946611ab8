"""The labeller of morphological features, such as `Case=Nom|Number=Sing`."""

from dataclasses import dataclass
from typing import ClassVar, Self

from ...corpus import Sentence
from ...state import State
from .labeller import Labels, TaggedText, WordLabeller
from .token_classifier import TokenClassifier


@dataclass(frozen=True, eq=False)
class FeatureLabeller(WordLabeller):
    """Fills FEATS. Each feature has its own weights, and votes for the sets that have it.

    It chooses only among the sets of features that labelled words have, so it never combines
    features that the language does not.
    """

    classifier: TokenClassifier

    kind: ClassVar = "features"

    @classmethod
    def fit(cls, labelled: TaggedText) -> Self | None:
        """Return the labeller, or None if no word has features."""
        column = [sentence.features for sentence in labelled.sentences]
        if not any(map(any, column)):
            return None
        return cls(TokenClassifier.fit(labelled, column, _parts, listed={}))

    def predict(self, text: TaggedText) -> Labels:
        return self.classifier.predict(text)

    def completed(self, given: Sentence, predicted: Labels) -> Labels:
        """In a sentence with features, a tagged word that has none is meant to have none."""
        has_features = any(given.features)
        rows = zip(given.features, given.upos, given.xpos, predicted, strict=True)
        return [old if old or (has_features and any(tags)) else new for old, *tags, new in rows]

    def write(self, sentence: Sentence, labels: Labels) -> Sentence:
        return sentence.with_features(labels)

    def to_state(self) -> State:
        return self.classifier.to_state()

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(TokenClassifier.from_state(state))


def _parts(features: str) -> list[str]:
    """Return each feature with its value, and each feature's name alone."""
    pairs = features.split("|")
    return [*pairs, *(pair.partition("=")[0] for pair in pairs)]
