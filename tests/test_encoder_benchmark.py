"""The encoder's benchmark gives its peer the same work as our encoder."""

import importlib
from pathlib import Path

import numpy as np
import pytest
import torch
from tiny_xlm_r import build_encoder, in_place_of_xlm_r

import pyro_flowsyntax as fs
from pyro_flowsyntax.vectors import hardware
from pyro_flowsyntax.vectors.transformer import Transformer

pytest.importorskip("transformers")


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parent.parent / "benchmarks")
    return importlib.import_module("encoder")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.mark.parametrize("sort", [False, True])
def test_the_peer_computes_our_vectors(benchmark, folder, toy, sort):
    sentences = [[word for word in sentence if word.isalpha()] for sentence in toy[:40]]
    theirs = benchmark.PlainTransformers(folder, torch.float32).read(sentences, sort)
    ours = benchmark.encode(Transformer(folder, progress=False), sentences)
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@pytest.mark.filterwarnings("ignore:the pre-trained vectors")
def test_the_table_has_each_reader_in_each_precision(benchmark, folder, toy, monkeypatch, capsys):
    monkeypatch.setattr(hardware, "_MIN_BFLOAT16_WIDTH", 0)
    monkeypatch.setattr(hardware, "has_bfloat16", lambda _: True)
    monkeypatch.setattr(hardware, "_suits_onednn", lambda _: False)
    small = {"states": 8, "restarts": 1, "dimensions": 8, "epochs": 0, "progress": False}
    with in_place_of_xlm_r(folder):
        parser = fs.train_parser(toy[:40], contextual=True, **small)
        benchmark.print_table(parser, list(toy[:5]), rounds=1)
    names = [line.split(" | ")[0] for line in capsys.readouterr().out.splitlines()[3:]]
    assert names == [
        "| transformers, float32",
        "| transformers, sorted, float32",
        "| our encoder, float32",
        "| `parser.parse`, float32",
        "| transformers, sorted, bfloat16",
        "| our encoder, bfloat16",
        "| `parser.parse`, bfloat16",
    ]
