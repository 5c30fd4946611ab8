"""`init` continues the training of any model."""

import copy

import numpy as np
import pyro
import pytest
import torch
from helpers import FIXTURES, TOY, same_weights
from pyro.infer.autoguide import AutoNormal
from pyro.nn import PyroModule, PyroSample

import pyro_flowsyntax as fs

QUIET = {"progress": False}
POINTS = [np.full((10, 2), level) + np.eye(10, 2) / 9 for level in [-3, 0, 3] * 10]


@pytest.fixture(params=["tagger", "parser"])
def trained(request):
    return request.getfixturevalue(f"toy_{request.param}"), getattr(fs, f"train_{request.param}")


def test_init_trains_a_copy_and_with_model_that_very_model(toy, trained):
    before, train = trained
    same = train(toy[:99], init=before, epochs=0, seed=5, **QUIET)
    assert same.model is not before.model and same_weights(same, before)
    assert same.top_k(toy[:5], 2) == before.top_k(toy[:5], 2)
    named = copy.deepcopy(before).with_names({0: "first"})
    in_place = train(toy[:99], init=named, model=named.model, epochs=1, **QUIET)
    assert in_place.model is named.model and in_place.names[0] == "first"
    assert same_weights(in_place, train(toy[:99], init=before, epochs=1, **QUIET))
    assert not same_weights(in_place, before)


def test_a_trained_model_without_init_is_refused_and_left_whole(toy, trained, tmp_path):
    before, train = trained
    before.save(tmp_path / "model.fsx")
    for analyser in copy.deepcopy(before), fs.load(tmp_path / "model.fsx"):
        with pytest.raises(fs.InputError, match="pass that .* as `init`"):
            train(toy, model=analyser.model, labelled=toy[:5])
        assert same_weights(analyser, before)


@pytest.mark.parametrize("released", [False, True])
def test_a_round_of_tags_keeps_function_heads(toy, toy_tagger, released, tmp_path):
    path = FIXTURES / "v2-function-parser.fsx"
    if not released:
        path = tmp_path / "parser.fsx"
        fs.train_parser(toy[:150], tagger=toy_tagger, heads="function", **QUIET).save(path)
    tags_only = [fs.Sentence(s).with_tags(s.upos) for s in toy[:6]]
    again = fs.train_parser(toy[:150], init=path, labelled=tags_only, **QUIET)
    stated = {"heads": "function", "start": "roles"} if released else {"heads": "function"}
    expected = fs.train_parser(toy[:150], init=path, labelled=tags_only, **stated, **QUIET)
    assert again.options["heads"] == "function" and same_weights(again, expected)
    assert again.options["start"] == "roles" and again.teacher is None


def test_a_round_of_labels_keeps_the_given_and_the_estimated_word_order(toy, toy_tagger):
    first = fs.train_parser(toy[:150], tagger=toy_tagger, word_order="noun-adjective", **QUIET)
    reversed_text = [sentence[::-1] for sentence in toy[:150]]  # It suggests the opposite.
    heads_only = [fs.Sentence(toy[0]).with_heads(toy[0].heads)]
    second = fs.train_parser(reversed_text, init=first, labelled=heads_only, **QUIET)
    assert second.word_order == first.word_order and len(first.word_order) > 1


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
@pytest.mark.parametrize("way", ["init", "init and guide", "file"])
def test_a_model_with_a_guide_continues_from_its_medians(prior, way, tmp_path):
    def build():
        return fs.TagModel(prior(), fs.GaussianEmission(3, 2, variance=0.5))

    model = build()
    guide = AutoNormal(model)
    first = fs.train_tagger(POINTS, model=model, guide=guide, epochs=10, learning_rate=0.2, **QUIET)
    [before] = model.medians.values()
    first.save(tmp_path / "first.fsx")
    options = {"init": first}
    options |= {"guide": guide} if "guide" in way else {}
    if way == "file":
        options = {"init": tmp_path / "first.fsx", "model": build()}
    [same] = fs.train_tagger(POINTS, epochs=0, **options, **QUIET).model.medians.values()
    assert same == before > 3
    further = fs.train_tagger(POINTS, epochs=3, learning_rate=0.05, **options, **QUIET)
    [after] = further.model.medians.values()
    assert 0 < abs(after - before) < 0.2


def test_a_vocabulary_that_cannot_act_is_reported(toy, toy_vectors):
    discrete = fs.train_tagger(toy[:50], emission="discrete", **TOY)
    for options in {"init": discrete}, {"vectors": toy_vectors, "states": 8}:
        with pytest.warns(UserWarning, match="ignoring `vocabulary`"):
            fs.train_tagger(toy[:50], vocabulary=["owl"], epochs=0, **options, **QUIET)


def test_a_model_that_a_callback_saves_has_its_options(toy, toy_tagger, tmp_path):
    def save(epoch, parser):
        parser.save(tmp_path / "best.fsx")

    fs.train_parser(toy[:50], tagger=toy_tagger, heads="function", callback=save, **QUIET)
    plan = fs.plan_parser(toy[:50], init=tmp_path / "best.fsx", labelled=toy[:5])
    assert plan.options["heads"] == "function"


def test_a_stage_that_wraps_the_initialisation_leaves_a_trained_model_alone(toy, trained):
    before, train = trained
    build, start, *_ = fs.stages.TAGGER if before.kind == "tagger" else fs.stages.PARSER
    same = train(toy[:50], init=before, stages=[build, lambda run: start(run)], **QUIET)
    assert same_weights(same, before)
