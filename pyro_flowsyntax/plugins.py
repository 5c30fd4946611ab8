"""Where the zoo's presets and parts live. The layers below it find them by name, and only here."""

from importlib import import_module
from typing import Any

# Each preset's kind, and its file.
PRESETS = {
    "neural-hmm": ("tagger", "neural_hmm"),
    "neural-hmm-conv": ("tagger", "neural_hmm"),
    "neural-hmm-lstm": ("tagger", "neural_hmm"),
    "feature-hmm": ("tagger", "feature_hmm"),
    "brown": ("tagger", "brown"),
    "neural-dmv": ("parser", "neural_dmv"),
    "lexicalised-dmv": ("parser", "lexicalised_dmv"),
    "unambiguous-dmv": ("parser", "unambiguous_dmv"),
    "crf-autoencoder": ("parser", "crf_autoencoder"),
}
# Saved models hold these names, and can have no other class built: never change them.
PARTS = {
    "NeuralPrior": "neural_hmm",
    "LSTMPrior": "neural_hmm",
    "NeuralEmission": "neural_hmm",
    "FeatureEmission": "feature_hmm",
    "NeuralDMVPrior": "neural_dmv",
    "LexicalisedPrior": "lexicalised_dmv",
    "Autoencoder": "crf_autoencoder",
    "ObservedTags": "crf_autoencoder",
}


def from_zoo(file: str, name: str) -> Any:
    """None if the file has no such name."""
    return getattr(import_module(f"{__package__}.zoo.{file}"), name, None)
