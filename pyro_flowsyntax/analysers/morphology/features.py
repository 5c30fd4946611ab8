"""The labeller of morphological features, such as `Case=Nom|Number=Sing`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from ...corpus import Sentence
from ...state import State
from .labeller import Labels, TaggedText, WordLabeller
from .token_classifier import TokenClassifier

_NO_FEATURES = "_"
_IMPLAUSIBLE = 0.01


@dataclass(frozen=True, eq=False)
class FeatureLabeller(WordLabeller):
    """Fills FEATS. Each feature has its own weights, and votes for the sets that have it.

    It chooses only among the sets of features that labelled words have, so it never combines
    features that the language does not.
    """

    classifier: TokenClassifier

    kind: ClassVar = "features"
    column: ClassVar = "features"

    @classmethod
    def fit(cls, labelled: TaggedText) -> Self | None:
        """Return the labeller, or None if no word has features."""
        if not any(any(sentence.features) for sentence in labelled.sentences):
            return None
        return cls(TokenClassifier.fit(labelled, _labels(labelled.sentences), _parts, listed={}))

    def predict(self, text: TaggedText) -> Labels:
        return [None if name == _NO_FEATURES else name for name in self.classifier.predict(text)]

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


def _labels(sentences: Sequence[Sentence]) -> Labels:
    """Return each word's features, or None if the user has not given that sentence's.

    CoNLL-U has one sign for "none" and for "not known". A sentence without any features counts as
    not known, unless so many words lack them elsewhere that this could be chance.
    """
    with_some = [cell for s in sentences if any(s.features) for cell in s.features]
    share_without = with_some.count(None) / len(with_some)
    labels: list[str | None] = []
    for sentence in sentences:
        is_known = any(sentence.features) or share_without ** len(sentence) > _IMPLAUSIBLE
        labels += [(cell or _NO_FEATURES) if is_known else None for cell in sentence.features]
    return labels
