"""Training goes on from any trained model."""

import copy

import numpy as np
import pyro
import pytest
import torch
from helpers import TOY, same_weights
from pyro.infer.autoguide import AutoNormal
from pyro.nn import PyroModule, PyroSample

import pyro_flowsyntax as fs

QUIET = {"progress": False}
POINTS = [np.full((10, 2), level) + np.eye(10, 2) / 9 for level in [-3, 0, 3] * 10]


@pytest.mark.parametrize("loaded", [False, True])
def test_a_trained_model_is_not_started_again(toy, toy_tagger, toy_parser, loaded, tmp_path):
    for before, train in (toy_tagger, fs.train_tagger), (toy_parser, fs.train_parser):
        before.save(tmp_path / "model.fsx")
        model = fs.load(tmp_path / "model.fsx").model if loaded else copy.deepcopy(before.model)
        same = train(toy[:99], model=model, epochs=0, seed=5, **QUIET)
        assert same.model is model and same_weights(same, before)
        assert same.top_k(toy[:5], 2) == before.top_k(toy[:5], 2)
        further = train(toy[:99], model=model, epochs=1, **QUIET)
        assert same_weights(further, train(toy[:99], init=before, epochs=1, **QUIET))
        assert not same_weights(further, before)


def test_only_other_vectors_or_another_tagger_start_it_again(
    toy, toy_vectors, toy_tagger, toy_parser
):
    def again(train, analyser, **options):
        return train(toy, model=copy.deepcopy(analyser.model), epochs=0, **QUIET, **options)

    assert "start" not in again(fs.train_tagger, toy_tagger, vectors=toy_vectors).history
    assert "start" not in again(fs.train_parser, toy_parser, tagger=toy_tagger).history
    other = again(fs.train_tagger, toy_tagger, vectors=fs.train_vectors(toy, dimensions=12, seed=1))
    assert fs.evaluate_tags(toy, other.tag(toy), "upos")["many_to_one"] > 70
    assert "start" in again(fs.train_parser, toy_parser, tagger=other).history


class Sampled(PyroModule):
    def forward(self):
        stickiness = pyro.sample("stickiness", pyro.distributions.Normal(0.0, 2.0))
        return torch.zeros(3), stickiness * torch.eye(3)


class Attribute(PyroModule):
    def __init__(self):
        super().__init__()
        self.stickiness = PyroSample(pyro.distributions.Normal(0.0, 2.0))

    def forward(self):
        return torch.zeros(3), self.stickiness * torch.eye(3)


@pytest.mark.parametrize("prior", [Sampled, Attribute])
@pytest.mark.parametrize("way", ["init", "init and guide", "model", "model and guide", "file"])
def test_a_model_with_a_guide_goes_on_from_its_medians(prior, way, tmp_path):
    def build():
        return fs.TagModel(prior(), fs.GaussianEmission(3, 2, variance=0.5))

    model = build()
    guide = AutoNormal(model)
    first = fs.train_tagger(POINTS, model=model, guide=guide, epochs=10, learning_rate=0.2, **QUIET)
    [before] = model.medians.values()
    first.save(tmp_path / "first.fsx")
    options = {"init": first} if "init" in way else {"model": model}
    options |= {"guide": guide} if "guide" in way else {}
    if way == "file":
        options = {"init": tmp_path / "first.fsx", "model": build()}
    [same] = fs.train_tagger(POINTS, epochs=0, **options, **QUIET).model.medians.values()
    assert same == before > 0.5
    further = fs.train_tagger(POINTS, epochs=3, learning_rate=0.05, **options, **QUIET)
    [after] = further.model.medians.values()
    assert before < after < before + 0.2


def test_a_vocabulary_that_cannot_act_is_reported(toy, toy_vectors):
    discrete = fs.train_tagger(toy[:50], emission="discrete", **TOY)
    for options in {"init": discrete}, {"vectors": toy_vectors, "states": 8}:
        with pytest.warns(UserWarning, match="ignoring `vocabulary`"):
            fs.train_tagger(toy[:50], vocabulary=["owl"], epochs=0, **options, **QUIET)


def test_options_of_a_start_or_another_language_start_it_again(toy, toy_tagger, toy_parser):
    parser = fs.train_parser(
        toy[:99], model=copy.deepcopy(toy_parser.model), tagger=toy_tagger, start="paper", **QUIET
    )
    assert not parser.bias.root.any()
    other = [[word[::-1] + "zz" for word in sentence] for sentence in toy[:150]]
    tagger = fs.train_tagger(other, model=copy.deepcopy(toy_tagger.model), epochs=0, **QUIET)
    assert "lwozz" in tagger.word_vectors() and "start" in tagger.history
    with pytest.warns(UserWarning, match="ignoring `restarts`"):
        fs.train_tagger(other, model=tagger.model, epochs=0, restarts=2, **QUIET)


def test_a_copy_goes_on_with_its_own_names(toy, toy_tagger):
    twin = copy.deepcopy(toy_tagger)
    twin.names = list("abcdefgh")
    assert fs.train_tagger(toy[:9], model=twin.model, epochs=0, **QUIET).names == twin.names
