"""What the trainers do with a model of the user's: its guide, its trained parts, its mistakes."""

import copy

import numpy as np
import pyro
import pyro.distributions as dist
import pytest
import torch
from helpers import shaken, tagger_of
from pyro.infer import SVI, Trace_ELBO
from pyro.infer.autoguide import AutoDelta, AutoNormal
from pyro.nn import PyroModule, PyroSample
from torch import nn
from torch.testing import assert_close

import pyro_flowsyntax as fs

K = 3
CENTRES = torch.tensor([[-4.0, 0.0], [0.0, 4.0], [4.0, 0.0]])
QUICK = {"epochs": 0, "progress": False}


def cycles():
    """Sentences whose tags go round in a cycle, so that each tag has one successor."""
    noise = np.random.default_rng(0).normal(0, 0.3, (30, 6, 2)).astype(np.float32)
    return [CENTRES.numpy()[(start + np.arange(6)) % K] + noise[start] for start in range(30)]


POINTS = cycles()


def hmm(prior=None):
    return fs.TagModel(prior or fs.MarkovPrior(K), fs.GaussianEmission(K, 2, variance=0.1))


def successors(model):
    """The transition probabilities between the states that lie at the three centres, in order."""
    states = torch.cdist(CENTRES, model.outline().emission.mean.detach()).argmin(1)
    return model.tables()[1].exp()[states][:, states].detach()


class Dirichlet(PyroModule):
    def forward(self):
        transition = pyro.sample("transition", dist.Dirichlet(torch.full((K, K), 3.0)).to_event(1))
        return torch.zeros(K), transition.log()


def test_em_gives_a_guide_the_posterior_mode_of_a_dirichlet_prior():
    model = hmm(Dirichlet())
    fs.train_tagger(POINTS, model=model, guide=AutoDelta(model), restarts=1, **QUICK)
    # Each tag is followed 50 times by the next, and the mode is ∝ count + concentration - 1.
    assert_close(successors(model), (50 * torch.eye(K).roll(1, 1) + 2) / 56, atol=0.01, rtol=0)


def test_em_reaches_a_guide_for_the_means_in_a_loop_of_the_users_own():
    model, data = hmm(), fs.encode(POINTS)
    model.emission.mean = PyroSample(dist.Normal(torch.zeros(K, 2), 5.0).to_event(2))
    guide = AutoNormal(model)
    with pyro.get_param_store().scope():
        fs.initialise(model, data, guide=guide, restarts=1)
        with pytest.raises(fs.InputError, match="give its trained `guide`"):
            fs.Tagger.from_model(model, data)
        fs.Tagger.from_model(model, data, guide=guide)
    assert torch.cdist(CENTRES, model.medians["emission.mean"]).amin(1).max() < 0.3
    assert successors(model).diagonal(1).min() > 0.9


def test_em_reaches_a_parsers_guide(toy, untaught_tagger):
    def grammar(prior, guide):
        model = fs.TreeModel(prior, fs.GaussianEmission(8, 12))
        options = {"tagger": untaught_tagger, "start": "roles", "guide": guide and guide(model)}
        return fs.train_parser(toy[:50], model=model, **options, **QUICK).model.tables()

    bayesian = fs.DMVPrior(8)
    bayesian.root = PyroSample(dist.Normal(torch.zeros(8), 10.0).to_event(1))
    expected, found = grammar(fs.DMVPrior(8), None), grammar(bayesian, AutoDelta)
    assert expected[0].exp().max() > 0.4
    assert_close(found[0].exp(), expected[0].exp(), atol=0.03, rtol=0)


def test_a_guide_that_has_run_is_left_as_it_is():
    model = hmm(Dirichlet())
    guide = AutoDelta(model)
    with pyro.get_param_store().scope():
        before = guide(torch.randn(2, 3, 2))["transition"].detach().clone()
    with pytest.warns(UserWarning, match="not new"):
        fs.train_tagger(POINTS, model=model, guide=guide, restarts=1, **QUICK)
    assert_close(model.medians["transition"], before)


@pytest.mark.parametrize("kind", ["tagger", "parser"])
def test_no_epochs_leave_a_model_that_the_user_has_trained_as_it_is(kind):
    model, train, options = hmm(), fs.train_tagger, {}
    if kind == "parser":
        model, train = fs.TreeModel(fs.DMVPrior(K), fs.GaussianEmission(K, 2)), fs.train_parser
        options = {"tagger": tagger_of(shaken(hmm()), None, ["0", "1", "2"])}
    with pyro.get_param_store().scope():
        svi = SVI(model, lambda x: None, pyro.optim.Adam({"lr": 0.1}), Trace_ELBO())
        svi.step(torch.tensor(np.stack(POINTS)))
    before = copy.deepcopy(model.state_dict())
    with pytest.warns(UserWarning, match="keeping the weights .* emission and prior"):
        train(POINTS, model=model, **options, **QUICK)
    assert_close(model.state_dict(), before, rtol=0, atol=0)


def test_a_new_prior_is_fitted_to_the_states_of_a_trained_emission():
    emission = hmm().emission
    emission.mean.data.copy_(CENTRES.flip(0))
    model = fs.TagModel(fs.MarkovPrior(K), emission)
    with pytest.warns(UserWarning, match="model's emission,"):
        fs.train_tagger(POINTS, model=model, **QUICK)
    assert torch.equal(emission.mean, CENTRES.flip(0))
    assert_close(successors(model), torch.eye(K).roll(1, 1), atol=0.01, rtol=0)


def test_a_trained_emission_is_refused_new_word_vectors(toy, toy_tagger, toy_vectors):
    model = fs.TagModel(fs.MarkovPrior(8), copy.deepcopy(toy_tagger.model.emission))
    with pytest.raises(fs.InputError, match="new word vectors would not suit it"):
        fs.plan_tagger(toy, model=model)
    assert "keeping the weights" in str(fs.plan_tagger(toy, model=model, vectors=toy_vectors))


def test_a_trained_discrete_emission_is_refused_new_ids():
    model, corpus = fs.TagModel(fs.MarkovPrior(2), fs.CategoricalEmission(2, 2)), [["b", "b", "a"]]
    model.emission.logits.data = 25 * torch.eye(2)  # The ids were those of "a" and "b".
    with pytest.raises(fs.InputError, match="give its `vocabulary`"):
        fs.plan_tagger(corpus, model=model)
    with pytest.warns(UserWarning, match="keeping the weights"):
        tagger = fs.train_tagger(corpus, model=model, vocabulary=["a", "b"], **QUICK)
    assert tagger.tag(corpus).tags == [["1", "1", "0"]]


def test_moving_a_model_does_not_count_as_training_it():
    assert not fs.plan_tagger(POINTS, model=copy.deepcopy(hmm()).double()).notes


class InAList(PyroModule):
    def __init__(self):
        super().__init__()
        self.layers = [nn.Linear(K, K)]

    def forward(self):
        return torch.zeros(K), self.layers[0](torch.eye(K))


class BareParam(PyroModule):
    def forward(self):
        return torch.zeros(K), pyro.param("transition", torch.zeros(K, K))


def test_weights_that_would_not_be_trained_are_refused():
    network = nn.Linear(2, 2)

    class Shift(dist.transforms.AffineTransform):
        def _inverse(self, y):
            return y - network.bias

    in_a_closure = fs.FlowEmission(fs.GaussianEmission(K, 2), Shift(0.0, 1.0))
    for model in hmm(InAList()), hmm(BareParam()), fs.TagModel(fs.MarkovPrior(K), in_a_closure):
        with pytest.raises(fs.InputError, match="would not be trained"):
            fs.plan_tagger(POINTS, model=model)
        with pytest.raises(fs.InputError, match="would not be trained"):
            fs.Tagger.from_model(model)


def test_checking_a_model_leaves_its_running_statistics_alone():
    flow = dist.transforms.batchnorm(2)
    fs.plan_tagger(
        POINTS, model=fs.TagModel(fs.MarkovPrior(K), fs.FlowEmission(hmm().emission, flow))
    )
    assert flow.training and torch.equal(flow.moving_variance, torch.ones(2))
