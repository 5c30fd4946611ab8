"""Which of an encoder's layers are read, and how some architectures differ from BERT."""

from typing import Any

from ..errors import InputError

_DEPTH = 2 / 3  # Lower layers hold spelling, and the last ones their training task.
_LOWER_DEPTH = 5 / 12  # of a second layer, which the contextual network also reads

# These read one window at a time. Padding changes the vectors of CANINE and FNet, and Longformer
# pads every window to 512 pieces, which in a batch would take gigabytes.
_UNBATCHED = frozenset({"canine", "fnet", "longformer", "led"})


def layers_kept(layers: int) -> int:
    """Return how many of a model's layers are run."""
    return max(round(_DEPTH * layers), 1)


def lower_layer(kept: int) -> int:
    """Return the number of the second layer that is read from XLM-R, if so many are run."""
    return round(kept * _LOWER_DEPTH / _DEPTH)


def keep_lower_layers(config: Any) -> None:
    """Change a model's configuration so that it has only the layers that are run."""
    if config.model_type == "canine":  # Only its last layer has a vector for each character.
        return
    layers = layers_kept(config.num_hidden_layers)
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
