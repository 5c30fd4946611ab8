"""A tiny, random masked language model of XLM-R's type, which can stand in for XLM-R."""

import socket
import string
from contextlib import contextmanager
from unittest.mock import Mock

import pytest
import torch

from pyro_flowsyntax.transfer.fitted_network import shipped_weights
from pyro_flowsyntax.vectors import contextual, familiarity
from pyro_flowsyntax.vectors.transformer import Transformer

NAME, REVISION = "owner/tiny-xlm-r", 40 * "a"
WIDTH = 16
SPECIAL_PIECES = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
# Only some words begin with a piece that includes the space, as in XLM-R.
PIECES = [*SPECIAL_PIECES, "▁", "▁the", "▁a", "▁s", "▁c", "er", "es", "語"]
PIECES += [*string.ascii_letters, *string.digits, *".,!?()"]


def build_encoder(folder, seed=0):
    """Save the encoder in a new folder, and return that folder."""
    transformers = pytest.importorskip("transformers")
    config = transformers.XLMRobertaConfig(
        vocab_size=len(PIECES),
        hidden_size=WIDTH,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=WIDTH,
        max_position_embeddings=514,
        initializer_range=0.3,
    )
    torch.manual_seed(seed)
    transformers.XLMRobertaForMaskedLM(config).save_pretrained(folder)
    transformers.XLMRobertaTokenizer([(piece, -1.0) for piece in PIECES]).save_pretrained(folder)
    return folder


def forget_loaded_encoder():
    contextual._load.cache_clear()


@contextmanager
def in_place_of_xlm_r(folder):
    """Make this encoder XLM-R, on a fake hub. It seems to know any language that it can read."""
    weights = shipped_weights("contextual")
    generator = torch.Generator().manual_seed(0)
    projection = torch.randn(len(weights["projection"]), 2 * WIDTH, generator=generator)
    weights["projection"] = projection / WIDTH
    weights["probe"] = torch.tensor(contextual.probe(Transformer(folder, progress=False)))

    def download(name, *, revision, **_):
        if (name, revision) != (NAME, REVISION):
            raise OSError("not on the hub")
        return str(folder)

    network = Mock(side_effect=AssertionError("the network was used"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", network)
        patch.setattr(socket.socket, "connect", network)
        patch.setattr("huggingface_hub.snapshot_download", download)
        patch.setattr(contextual, "XLM_R", contextual.EncoderName(NAME, REVISION))
        patch.setattr(familiarity, "KNOWN_LANGUAGE", -100)
        for module in "transfer", "encoders":
            target = f"pyro_flowsyntax.recipes.{module}.shipped_weights"
            patch.setattr(target, lambda _: dict(weights))
        try:
            yield
        finally:
            forget_loaded_encoder()
    network.assert_not_called()
