"""The ways in which some of Hugging Face's architectures differ from BERT."""

from typing import Any

from ..errors import InputError

# These read one window at a time. Padding changes the vectors of CANINE and FNet, and Longformer
# pads every window to 512 pieces, which in a batch would take gigabytes.
_UNBATCHED = frozenset({"canine", "fnet", "longformer", "led"})


def keep_lower_layers(config: Any, share: float) -> None:
    """Change a model's configuration so that it has only this share of its layers."""
    if config.model_type == "canine":  # Only its last layer has a vector for each character.
        return
    layers = max(round(share * config.num_hidden_layers), 1)
    config.num_hidden_layers = layers
    if isinstance(getattr(config, "attention_window", None), list):  # Longformer's, one per layer
        config.attention_window = config.attention_window[:layers]


def most_positions(config: Any) -> int | None:
    """Return how many pieces the model can read at once, or None if it has no limit."""
    positions = getattr(config, "max_position_embeddings", -1)
    if positions < 0:  # T5 has no such setting, and XLNet's is -1.
        return None
    return positions - 2  # RoBERTa reserves two positions.


def fewest_positions(config: Any) -> int:
    """Return the length to which a short input must be padded."""
    return getattr(config, "downsampling_rate", 1)  # CANINE pools so many characters into one.


def takes_batches(config: Any) -> bool:
    """Return whether windows of different lengths may be padded and read together."""
    return config.model_type not in _UNBATCHED


def check_language(config: Any, name: str) -> None:
    """Refuse an X-MOD model that does not say which of its languages' adapters to use."""
    if config.model_type == "xmod" and config.default_language not in config.languages:
        raise InputError(
            f"the encoder {name!r} is an X-MOD model, which must be told the language: download "
            'it, set "default_language" in its config.json to one of the "languages" there, such '
            f'as "{config.languages[0]}", and give its folder as `pretrained`'
        )
