"""Our own code for XLM-R's layers, against transformers run on one sentence at a time."""

import json

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny_xlm_r import PIECES, build_encoder

from pyro_flowsyntax.errors import InputError
from pyro_flowsyntax.parallel.sharing import using
from pyro_flowsyntax.vectors import hardware
from pyro_flowsyntax.vectors.hugging_face import HuggingFaceModel
from pyro_flowsyntax.vectors.pretrained import pretrained_vectors
from pyro_flowsyntax.vectors.text import Text
from pyro_flowsyntax.vectors.transformer import Transformer
from pyro_flowsyntax.vectors.xlm_r import XlmR

transformers = pytest.importorskip("transformers")

LENGTHS = [7, 7, 7, 3, 256, 7, 1, 1]
ROWS = [
    np.random.default_rng(i).integers(5, len(PIECES), n).tolist() for i, n in enumerate(LENGTHS)
]


def save_model(folder, kind="XLMRobertaForMaskedLM", dtype=torch.float32, shards=False, **settings):
    """Save a model of XLM-R's depth, whose biases and norms are random too, and return it."""
    build_encoder(folder)  # for its tokeniser
    (folder / "model.safetensors").unlink()
    config = transformers.AutoConfig.from_pretrained(folder, num_hidden_layers=12, **settings)
    model = getattr(transformers, kind)(config).eval().requires_grad_(False)
    for name, parameter in model.named_parameters():
        parameter.normal_(float(name.endswith("LayerNorm.weight")), 0.2)
    model.to(dtype).save_pretrained(folder, max_shard_size="50KB" if shards else "1GB")
    return model.float().base_model


def fifth_and_eighth_layers(model):
    """Return [pieces, 2, width] for `ROWS`."""
    by_row = [model(torch.tensor([row]), output_hidden_states=True).hidden_states for row in ROWS]
    return torch.cat([torch.stack([layers[5][0], layers[8][0]], 1) for layers in by_row])


@pytest.mark.parametrize(
    "options, reader",
    [
        ({}, XlmR),
        ({"kind": "XLMRobertaModel"}, XlmR),
        ({"dtype": torch.float16}, XlmR),
        ({"layer_norm_eps": 0.1, "pad_token_id": 3, "num_attention_heads": 4}, XlmR),
        ({"shards": True}, HuggingFaceModel),
        ({"hidden_act": "relu"}, HuggingFaceModel),
        ({"kind": "XLMRobertaModel", "is_decoder": True}, HuggingFaceModel),
    ],
)
def test_any_variant_gives_the_vectors_of_transformers(tmp_path, options, reader):
    expected = fifth_and_eighth_layers(save_model(tmp_path, **options))
    model = Transformer(tmp_path, progress=False).model
    assert isinstance(model, reader)
    torch.testing.assert_close(model.piece_vectors(ROWS), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("may_use_onednn", [True, False])
@pytest.mark.parametrize("dtype, tolerance", [(torch.float32, 1e-5), (torch.bfloat16, 0.03)])
def test_each_kind_of_arithmetic_agrees(tmp_path, monkeypatch, may_use_onednn, dtype, tolerance):
    expected = fifth_and_eighth_layers(save_model(tmp_path))
    monkeypatch.setattr(hardware, "best_dtype", lambda *_: dtype)
    if not may_use_onednn:
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    found = Transformer(tmp_path, progress=False).model.piece_vectors(ROWS)
    assert found.dtype == dtype
    assert (found - expected).norm() < tolerance * expected.norm()


def test_vectors_do_not_depend_on_the_number_of_threads(tmp_path):
    save_model(tmp_path, hidden_size=256, intermediate_size=1024)
    text = Text.index([[f"owl{i}", "hunts", *["mice"] * (i % 9)] for i in range(60)])
    with using(threads=1):
        alone = pretrained_vectors(text, tmp_path, progress=False)
    with using(threads=3):
        shared = pretrained_vectors(text, tmp_path, progress=False)
    np.testing.assert_array_equal(alone, shared)


def test_a_tokeniser_saved_with_padding_and_truncation_does_neither(tmp_path):
    tokeniser = transformers.AutoTokenizer.from_pretrained(build_encoder(tmp_path))
    words = ["the", "owls", "a cat", "ᏣᎳᎩ", "42"]
    expected = tokeniser(words, add_special_tokens=False)["input_ids"]
    tokeniser.backend_tokenizer.enable_padding(length=9, pad_token="<pad>", pad_id=1)
    tokeniser.backend_tokenizer.enable_truncation(3)
    tokeniser.backend_tokenizer.save(str(tmp_path / "tokenizer.json"))
    assert Transformer(tmp_path, progress=False).pieces(words) == expected


def test_a_window_fits_the_models_positions_and_the_tokenisers_limit(tmp_path):
    save_model(tmp_path, max_position_embeddings=34)
    assert Transformer(tmp_path, progress=False).window_size == 30
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"model_max_length": 20}))
    assert Transformer(tmp_path, progress=False).window_size == 18


def test_missing_weights_are_named(tmp_path):
    path = build_encoder(tmp_path) / "model.safetensors"
    weights = {name: tensor.clone() for name, tensor in load_file(path).items()}
    del weights["roberta.encoder.layer.1.output.dense.bias"]
    save_file(weights, path)
    with pytest.raises(InputError, match="lacks weights, such as encoder.layer.1.output.dense"):
        Transformer(tmp_path, progress=False)


@pytest.mark.parametrize("cpu_has_it", [True, False])
def test_the_precision_depends_on_the_device_that_is_used(monkeypatch, cpu_has_it):
    capabilities = {"avx512_bf16": cpu_has_it}
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities, raising=False)
    generations = [(7, 5), (8, 0)]
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda gpu: generations[gpu.index])
    has_it = {"cpu": cpu_has_it, "cuda:0": False, "cuda:1": True, "mps": False}
    for device, expected in has_it.items():
        assert (hardware.best_dtype(768, torch.device(device)) == torch.bfloat16) == expected
