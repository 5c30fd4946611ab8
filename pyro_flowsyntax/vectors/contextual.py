"""A short vector for each token in its sentence, from an encoder's two layers."""

import importlib.util
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from ..errors import InputError, show_progress
from ..parallel.sharing import serial_torch
from ..state import State

if TYPE_CHECKING:  # These import scipy and torch, and loading a model must be quick.
    from .hardware import Device
    from .text import Text
    from .transformer import Transformer

_SAMPLE_WORDS = 6500
_MIN_DEVIATION = 1e-6
_PROBE_TOLERANCE = 0.05  # which allows for bfloat16


class EncoderName(NamedTuple):
    """An encoder's name on the Hugging Face hub, or its folder, and any commit on the hub."""

    name: str
    revision: str | None = None

    def load(self, trust_pickle: bool = False, device: "Device" = "cpu") -> "Transformer":
        """Return the encoder on a device, or say what is missing. The last one stays in memory."""
        from .hardware import full_name  # imports torch

        return _load(self, trust_pickle, full_name(device))

    def check_installed(self) -> None:
        if importlib.util.find_spec("transformers") is None:
            raise InputError(
                f"a `contextual` model reads sentences with the encoder {self.name}, which needs "
                "the transformers package: install this package's [pretrained] extra"
            )


# The encoder that the contextual network was trained on.
XLM_R = EncoderName("FacebookAI/xlm-roberta-base", "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089")


@lru_cache(maxsize=1)
def _load(encoder: EncoderName, trust_pickle: bool, device: "Device") -> "Transformer":
    encoder.check_installed()
    from .transformer import Transformer  # imports torch

    try:
        return Transformer(
            encoder.name, show_progress.get(), trust_pickle, encoder.revision, device
        )
    except InputError as error:
        if encoder.revision is None:  # It is the user's `pretrained`, which the error names.
            raise
        reason = " ".join(str(error.__cause__ or error).split())[:200]
        raise InputError(
            f"a `contextual` model reads sentences with the encoder {encoder.name} at revision "
            f"{encoder.revision}, which is missing and cannot be downloaded; connect to the "
            f"Hugging Face hub once, or set HF_HOME to a cache that has it ({reason})"
        ) from error


def probe(encoder: "Transformer") -> np.ndarray:
    """Return [2 × width], the encoder's vector for one word. It tells encoders apart."""
    return encoder.encode([encoder.pieces(["a"])]).ravel()


def matches_probe(encoder: "Transformer", expected: np.ndarray) -> bool:
    """Return whether this is the encoder that gave a `probe`, whatever its name or folder."""
    vector, expected = probe(encoder), expected.astype(np.float32)
    if vector.shape != expected.shape:
        return False
    return bool(np.linalg.norm(vector - expected) < _PROBE_TOLERANCE * np.linalg.norm(expected))


def token_vectors(
    text: "Text", encoder: "Transformer", sentences: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """As `encode_tokens`, but with the two layers side by side: [tokens, 2 × width]."""
    from .transformer import encode_tokens

    with serial_torch():
        for positions, vectors in encode_tokens(text, encoder, sentences, show_progress.get()):
            yield positions, vectors.reshape(-1, 2 * encoder.width)


def moments(text: "Text", encoder: "Transformer") -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the standard deviation [2 × width] of the vectors of a sample.

    An encoder gives each language a region of its own. Standardising brings them together.
    """
    sample = np.arange(0, len(text.lengths), 1 + len(text.ids) // _SAMPLE_WORDS)
    vectors = np.concatenate([batch for _, batch in token_vectors(text, encoder, sample)])
    return vectors.mean(0), vectors.std(0) + _MIN_DEVIATION


@dataclass(frozen=True, eq=False)
class ContextualVectors:
    """Gives each token the vector  projection · (encoder's vector - mean).

    Attributes:
        encoder: Which encoder it reads.
        mean: [2 × width], over the language's text.
        projection: [V, 2 × width]. It includes the division by the standard deviation.
        trust_pickle: Whether the encoder's weights may be a pickle. That is never saved.
    """

    encoder: EncoderName
    mean: np.ndarray
    projection: np.ndarray
    trust_pickle: bool = False

    @classmethod
    def fit(
        cls,
        encoder: EncoderName,
        projection: np.ndarray,
        text: "Text",
        trust_pickle: bool,
        device: "Device" = "cpu",
    ) -> Self:
        """Return the vectors for this text's language, given the projection of standard vectors."""
        mean, deviation = moments(text, encoder.load(trust_pickle, device))
        return cls(encoder, mean, (projection / deviation).astype(np.float32), trust_pickle)

    def __call__(self, sentences: Sequence[Sequence[str]], device: "Device" = "cpu") -> np.ndarray:
        """Return [tokens, V]. A token that the encoder cannot read has zeros."""
        from .text import Text

        vectors = np.zeros((sum(map(len, sentences)), len(self.projection)), np.float32)
        if len(vectors):
            encoder, text = self.encoder.load(self.trust_pickle, device), Text.index(sentences)
            for positions, batch in token_vectors(text, encoder, np.arange(len(text.lengths))):
                vectors[positions] = (batch - self.mean) @ self.projection.T
        return vectors

    def to_state(self) -> State:
        return self.encoder._asdict(), {"mean": self.mean, "projection": self.projection}

    @classmethod
    def from_state(cls, state: State) -> Self:
        meta, arrays = state
        return cls(EncoderName(**meta), arrays["mean"], arrays["projection"])
