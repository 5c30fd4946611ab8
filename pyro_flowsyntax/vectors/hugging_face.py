"""Loading and running an encoder of any architecture, through the package transformers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad
from torch.nn.utils.rnn import pad_sequence

from . import architectures, hardware
from .sources import XLM_R_TYPE, declared_weights

# The arguments that keep transformers from making a request, or running code from a folder.
_LOCAL: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False, "token": False}


class HuggingFaceModel:
    """The lower layers of the model in a folder.

    Args:
        folder: The encoder's folder.
        name: What the user called it.
        trust_pickle: Whether its weights may be a pickle.
        device: Where it runs.
        padding: The id of the piece that fills short rows.

    Attributes:
        device: Where it runs.
        dtype: The precision in which it runs.
        vocabulary_size: How many pieces it has vectors for, or None if it takes any.
        most_positions: How many pieces it can read at once, or None if it has no limit.
        takes_batches: Whether it can read rows of different lengths together.
    """

    def __init__(
        self, folder: Path, name: str, trust_pickle: bool, device: torch.device, padding: int
    ) -> None:
        import transformers

        config = _load_config(folder)
        architectures.check_language(config, name)
        architectures.keep_lower_layers(config)
        kind = transformers.AutoModel
        if type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING:
            # This leaves out T5's decoder, as some files do.
            kind = transformers.AutoModelForTextEncoding
        model = _load_weights(kind, folder, config, trust_pickle, device)
        self._model = model.get_encoder() if config.is_encoder_decoder else model
        self._padding = padding
        self.device, self.dtype = device, model.dtype
        self.vocabulary_size: int | None = getattr(config, "vocab_size", None)
        self.most_positions = architectures.most_positions(self._model.config)
        self.takes_batches = architectures.takes_batches(self._model.config)

    @torch.inference_mode()
    def piece_vectors(self, rows: Sequence[list[int]]) -> Tensor:
        """Return [pieces, layers, width] on the CPU, for these rows of ids end to end."""
        config = self._model.config
        tensors = [torch.tensor(row) for row in rows]
        ids = pad_sequence(tensors, batch_first=True, padding_value=self._padding)
        shortfall = max(architectures.fewest_positions(config) - ids.size(1), 0)
        ids = pad(ids, (0, shortfall), value=self._padding)
        lengths = torch.tensor([len(row) for row in rows])
        is_piece = torch.arange(ids.size(1)) < lengths[:, None]  # [rows, positions]

        has_two_layers = config.model_type == XLM_R_TYPE
        output = self._model(
            input_ids=ids.to(self.device),
            attention_mask=is_piece.long().to(self.device),
            output_hidden_states=has_two_layers,
        )
        layers = [output[0]]
        if has_two_layers:
            lower_layer = architectures.lower_layer(config.num_hidden_layers)
            layers.insert(0, output.hidden_states[lower_layer])
        return torch.stack(layers, -2).cpu()[is_piece]


def load_tokeniser(folder: Path) -> Any:
    """Return the tokeniser of the encoder in a folder."""
    import transformers

    tokeniser = transformers.AutoTokenizer.from_pretrained(folder, **_LOCAL)
    # A folder without a tokeniser's files gives an empty one, and no error.
    if len(tokeniser) <= len(tokeniser.all_special_ids) + 1:
        raise ValueError("it has no tokeniser")
    return tokeniser


def load_masked_language_model(folder: Path, trust_pickle: bool, device: torch.device) -> Any:
    """Return all the model's layers, with the head that predicts masked pieces."""
    import transformers

    kind = transformers.AutoModelForMaskedLM
    return _load_weights(kind, folder, _load_config(folder), trust_pickle, device)


def _load_config(folder: Path) -> Any:
    import transformers

    config = transformers.AutoConfig.from_pretrained(folder, **_LOCAL)
    # config.json can defer to another file, which must not name weights that were not checked.
    config.transformers_weights = declared_weights(folder)
    return config


def _load_weights(
    kind: Any, folder: Path, config: Any, trust_pickle: bool, device: torch.device
) -> Any:
    """Return a model of this kind, ready to use on the device."""
    with torch.random.fork_rng([]):
        model, report = kind.from_pretrained(
            folder,
            config=config,
            use_safetensors=None if trust_pickle else True,
            # A config could otherwise name kernels on the hub, which are code.
            attn_implementation=None,
            experts_implementation=None,
            output_loading_info=True,
            **_LOCAL,
        )
    # Missing weights would be left random. The pooler is not used.
    missing = [key for key in report["missing_keys"] if "pooler" not in key]
    if missing:
        raise ValueError(f"it lacks weights, such as {min(missing)}")
    return model.to(device, hardware.best_dtype(config.hidden_size, device)).eval()


@contextmanager
def quiet_loading(progress: bool) -> Iterator[None]:
    """Hide the warning about the layers that are left out, and progress bars if not wanted."""
    from transformers import logging

    verbosity = logging.get_verbosity()
    hide_bars = logging.is_progress_bar_enabled() and not progress
    logging.set_verbosity_error()
    if hide_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if hide_bars:
            logging.enable_progress_bar()
