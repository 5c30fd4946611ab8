"""`--model MODULE:FUNCTION`."""

import sys
from pathlib import Path

import pytest
from helpers import same_weights

import pyro_flowsyntax as fs

SOURCE = """
import pyro_flowsyntax as fs
from pyro.distributions import ComposeTransformModule, transforms

def emission():
    flow = ComposeTransformModule([fs.AdditiveCoupling(12), transforms.permute(12)])
    return fs.FlowEmission(fs.GaussianEmission(8, 12), flow)

def tagger():
    return fs.TagModel(fs.MarkovPrior(8), emission())

def parser():
    return fs.TreeModel(fs.DMVPrior(8), emission()), None

def both():
    return tagger(), parser()[0]

def sized(states):
    return tagger()

def nothing():
    return 3
"""
TAGGER, PARSER = ["--model", "my_models:tagger"], ["--model", "my_models.py:parser"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, toy, toy_vectors):
    monkeypatch.chdir(tmp_path)
    Path("my_models.py").write_text(SOURCE)
    fs.write_corpus(toy[:40], "toy.conllu")
    toy_vectors.save_word2vec_format("toy.vec")
    yield
    sys.modules.pop("my_models", None)


def test_own_models_are_trained_and_used_and_no_file_names_their_code(run):
    path_before = list(sys.path)
    train = ["train", "tagger", "toy.conllu", "--vectors", "toy.vec"]
    train += ["--restarts", "1", "--epochs", "1", "--seed", "3"]
    for name in "tagger.fsx", "again.fsx":
        assert run(*train, *TAGGER, "-o", name)[0] == 0
    build = sys.modules["my_models"].tagger
    tagger = fs.load("tagger.fsx", model=build())
    assert same_weights(tagger, fs.load("again.fsx", model=build()))
    assert run("tag", "tagger.fsx", "toy.conllu", *TAGGER, "-o", "tagged.conllu")[0] == 0
    tagged = fs.read_corpus("tagged.conllu")
    assert [list(s.xpos) for s in tagged] == tagger.tag(tagged).tags

    train = ["train", "parser", "toy.conllu", "--epochs", "0"]
    options = ["--tagger", "tagger.fsx", "--start", "roles", "-o", "parser.fsx"]
    assert run(*train, *options, *TAGGER, *PARSER)[0] == 0
    assert run(*train, "--init", "parser.fsx", *TAGGER, *PARSER, "-o", "more.fsx")[0] == 0
    Path("names.tsv").write_text("0\tfirst\n")
    for command in "parse more.fsx toy.conllu", "name parser.fsx names.tsv -o named.fsx":
        assert run(*command.split(), *PARSER, *TAGGER)[0] == 0
    assert sys.path == path_before

    del sys.modules["my_models"]
    for name in "tagger.fsx", "parser.fsx":
        assert b"my_models" not in Path(name).read_bytes()
        assert run("info", name)[0] == 0
        status, _, error = run("score", name, "toy.conllu")
        assert status == 1 and "--model MODULE:FUNCTION" in error
    assert "my_models" not in sys.modules


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["my_models"], "takes MODULE:FUNCTION"),
        (["absent:tagger"], "there is no module absent"),
        (["absent.py:tagger"], "no such file"),
        (["my_models:absent"], "has no function absent"),
        (["my_models:nothing"], "must return a model"),
        (["my_models:both"], "or a model and its guide"),
        (["my_models:sized"], "need no arguments"),
        (["my_models:parser"], "use `train parser`"),
        (["my_models:tagger"] * 2, "two models"),
    ],
)
def test_a_wrong_name_is_refused(run, names, message):
    flags = [f"--model={name}" for name in names]
    status, _, error = run("train", "tagger", "toy.conllu", *flags, "-o", "tagger.fsx")
    assert status == 1 and message in error
