"""XLM-R's lower layers, run on sentences laid end to end.

Nearly all the work is in the linear maps, which treat each piece alone. So a batch needs no
padding, and only attention must know where a sentence ends. The weights come straight from their
file, which saves the seconds that transformers takes to import and build a model.

The layers are those of Vaswani et al. (2017), "Attention Is All You Need".
"""

from collections.abc import Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import LayerNorm, Module
from torch.nn.functional import scaled_dot_product_attention

from ..parallel.sharing import serial_torch
from . import architectures, hardware
from .hardware import Linear
from .sources import XLM_R_TYPE, read_json, weight_files

_WEIGHTS = "model.safetensors"
_TOKENISER = "tokenizer.json"
_TOKENISER_CLASSES = (None, "XLMRobertaTokenizer", "XLMRobertaTokenizerFast")


class _Settings(NamedTuple):
    """The entries of config.json that are needed."""

    hidden_size: int
    num_hidden_layers: int
    num_attention_heads: int
    max_position_embeddings: int
    pad_token_id: int
    layer_norm_eps: float


def is_standard(folder: Path) -> bool:
    """Return whether the folder holds XLM-R's architecture, in the files that this module reads."""
    config = read_json(folder / "config.json")
    has_architecture = (
        config.get("model_type") == XLM_R_TYPE
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type") in (None, "absolute")
        and not config.get("is_decoder")
        and all(name in config for name in _Settings._fields)
    )
    if not has_architecture:
        return False
    tokeniser_class = read_json(folder / "tokenizer_config.json").get("tokenizer_class")
    has_tokeniser = tokeniser_class in _TOKENISER_CLASSES and (folder / _TOKENISER).is_file()
    return has_tokeniser and weight_files(folder) == [_WEIGHTS]


def load_tokeniser(folder: Path) -> Any:
    """Return the tokeniser as it was saved. `AutoTokenizer` takes twice as long to rebuild it."""
    import transformers

    settings = read_json(folder / "tokenizer_config.json")
    return transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / _TOKENISER),
        unk_token="<unk>",
        mask_token="<mask>",
        model_max_length=settings.get("model_max_length"),
    )


class _Weights:
    """A file of weights. It is mapped into memory, so only the parts that are used are read."""

    def __init__(self, path: Path, device: torch.device, dtype: torch.dtype) -> None:
        # A model that was saved with a head has this prefix.
        self._saved = {key.removeprefix("roberta."): x for key, x in load_file(path).items()}
        self._device, self._dtype = device, dtype

    def saved(self, name: str) -> Tensor:
        """Return a tensor as it is in the file."""
        if name not in self._saved:
            raise ValueError(f"it lacks weights, such as {name}")
        return self._saved[name]

    def of(self, *modules: str) -> tuple[Tensor, Tensor]:
        """Return the weight and the bias of a module, or of several stacked, on the device."""
        weight = torch.cat([self.saved(f"{module}.weight") for module in modules])
        bias = torch.cat([self.saved(f"{module}.bias") for module in modules])
        return weight.to(self._device, self._dtype), bias.to(self._device, self._dtype)

    def layer_norm(self, module: str, epsilon: float) -> LayerNorm:
        """Return a saved layer normalisation, on the device."""
        weight, bias = self.of(module)
        norm = LayerNorm(len(weight), epsilon)
        norm.load_state_dict({"weight": weight, "bias": bias}, assign=True)
        return norm


class XlmRLayer(Module):
    """Self-attention and then a feed-forward network, each added to its input and normalised."""

    def __init__(self, weights: _Weights, name: str, settings: _Settings) -> None:
        super().__init__()
        self.heads, epsilon = settings.num_attention_heads, settings.layer_norm_eps
        roles = [f"{name}.attention.self.{role}" for role in ("query", "key", "value")]
        self.query_key_value = Linear(*weights.of(*roles))
        self.join_heads = Linear(*weights.of(f"{name}.attention.output.dense"))
        self.first_norm = weights.layer_norm(f"{name}.attention.output.LayerNorm", epsilon)
        self.widen = Linear(*weights.of(f"{name}.intermediate.dense"), with_gelu=True)
        self.narrow = Linear(*weights.of(f"{name}.output.dense"))
        self.second_norm = weights.layer_norm(f"{name}.output.LayerNorm", epsilon)

    def forward(self, x: Tensor, lengths: list[int]) -> Tensor:
        """Return [pieces, width], given [pieces, width] for sentences of these lengths."""
        attended = self.join_heads(_attend(self.query_key_value(x), lengths, self.heads))
        x = self.first_norm(x + attended)
        return self.second_norm(x + self.narrow(self.widen(x)))


def _attend(projections: Tensor, lengths: list[int], heads: int) -> Tensor:
    """Let each piece attend to those of its own sentence.

    Args:
        projections: [pieces, 3 × width] each piece's query, key and value.
        lengths: The number of pieces in each sentence.
        heads: The number of attention heads.

    Returns:
        [pieces, width] the heads' results, side by side.
    """
    results, start = [], 0
    # Neighbouring sentences of one length make a rectangle, which needs no mask.
    for length, neighbours in groupby(lengths):
        count = len(list(neighbours))
        end = start + count * length
        rectangle = projections[start:end].view(count, length, 3, heads, -1)
        query, key, value = rectangle.permute(2, 0, 3, 1, 4)  # each [count, heads, length, size]
        result = scaled_dot_product_attention(query, key, value)
        results.append(result.transpose(1, 2).reshape(count * length, -1))
        start = end
    return torch.cat(results)


class XlmR:
    """The lower layers of the model in a folder that `is_standard`.

    It has the attributes and the method of `HuggingFaceModel`, and gives the same vectors. Unless
    the `file_may_change`, the tables of embeddings stay in it. The table of pieces is most of the
    model, and a text uses few of its rows.
    """

    takes_batches = True

    def __init__(self, folder: Path, device: torch.device, file_may_change: bool = True) -> None:
        config = read_json(folder / "config.json")
        settings = _Settings(*(config[name] for name in _Settings._fields))
        self.device = device
        self.dtype = hardware.best_dtype(settings.hidden_size, device)
        weights = _Weights(folder / _WEIGHTS, device, self.dtype)

        self._pieces = weights.saved("embeddings.word_embeddings.weight")
        self._segment = weights.saved("embeddings.token_type_embeddings.weight")[0]
        positions = weights.saved("embeddings.position_embeddings.weight")
        self._positions = positions[settings.pad_token_id + 1 :]  # RoBERTa counts from here.
        if file_may_change:
            tables = self._pieces, self._segment, self._positions
            self._pieces, self._segment, self._positions = (table.clone() for table in tables)
        self.vocabulary_size = len(self._pieces)
        self.most_positions = len(self._positions)

        self._norm = weights.layer_norm("embeddings.LayerNorm", settings.layer_norm_eps)
        depth = architectures.layers_kept(settings.num_hidden_layers)
        with serial_torch():  # The weights are arranged for the one thread that will use them.
            self._layers = [
                XlmRLayer(weights, f"encoder.layer.{i}", settings) for i in range(depth)
            ]

    @torch.inference_mode()
    def piece_vectors(self, rows: Sequence[list[int]]) -> Tensor:
        """Return [pieces, 2 layers, width] on the CPU. Rows sorted by length are quickest."""
        lengths = [len(row) for row in rows]
        ids = torch.tensor(list(chain(*rows)))
        positions = torch.cat([torch.arange(length) for length in lengths])
        embeddings = self._pieces[ids].float() + self._segment + self._positions[positions]
        x = embeddings.to(self.device, self.dtype)  # [pieces, width]

        states = [self._norm(x)]
        for layer in self._layers:
            states.append(layer(states[-1], lengths))
        lower = states[architectures.lower_layer(len(self._layers))]
        return torch.stack([lower, states[-1]], 1).cpu()
