"""Any kind of flow is trained, saved, copied and moved with its model."""

import copy

import pyro
import pyro.distributions as dist
import pytest
import torch
import zuko
from helpers import shaken
from pyro.distributions import transforms
from pyro.infer import SVI, Trace_ELBO
from torch import nn
from torch.distributions import AffineTransform, ComposeTransform, IndependentTransform
from torch.testing import assert_close

import pyro_flowsyntax as fs
from pyro_flowsyntax.models.architecture import model_from_state, model_to_state

# Importing zuko turns torch's checks off, for the tests of other files too.
torch.distributions.Distribution.set_default_validate_args(True)

D = 5


def coupling():
    return shaken(fs.AdditiveCoupling(D))


def affine(scale):
    return IndependentTransform(AffineTransform(torch.randn(D), scale), 1)


def maf():
    return zuko.flows.MAF(D, transforms=2, randperm=True, hidden_features=[8])


FLOWS = {
    "permutation": lambda: dist.ComposeTransformModule([coupling(), transforms.permute(D)]),
    "composition": lambda: ComposeTransform([coupling(), transforms.permute(D), coupling()]),
    "nested": lambda: dist.ComposeTransformModule([ComposeTransform([coupling()]), coupling()]),
    "inverse": lambda: transforms.affine_autoregressive(D, hidden_dims=[8]).inv,
    "parameter": lambda: affine(nn.Parameter(1 + torch.rand(D))),
    "leaf": lambda: affine((1 + torch.rand(D)).requires_grad_()),
    "zuko's flow": maf,
    "zuko's lazy transform": lambda: maf().transform.inv,
    "zuko's transform": lambda: maf().transform().inv,
}


def model_with(flow):
    return fs.TagModel(fs.MarkovPrior(3), fs.FlowEmission(fs.GaussianEmission(3, D), flow))


def log_prob(model, x):
    return model.distribution(x).log_prob(x)


@pytest.mark.parametrize("kind", FLOWS)
def test_a_flow_is_trained_saved_copied_and_moved(kind):
    model, x = model_with(FLOWS[kind]()), torch.randn(4, 3, D)
    untrained = model.latent(x).detach()
    svi = SVI(model, lambda x: None, pyro.optim.Adam({"lr": 0.01}), Trace_ELBO())
    assert svi.step(x) > svi.step(x)
    with torch.no_grad():
        assert not torch.allclose(model.latent(x), untrained)
        expected = log_prob(model, x)

        other = model_with(FLOWS[kind]())
        assert not torch.allclose(log_prob(other, x), expected)
        assert_close(log_prob(model_from_state(model_to_state(model), other), x), expected)

        twin = copy.deepcopy(model)
        shaken(model.emission)
        assert_close(log_prob(twin, x), expected)
        assert_close(log_prob(twin.double(), x.double()).float(), expected)


def test_a_whole_flow_of_zukos_has_the_density_that_zuko_gives_it():
    flow, x = maf(), torch.randn(4, 1, D)
    standard_normal = fs.GaussianEmission(1, D)
    nn.init.zeros_(standard_normal.mean)
    model = fs.TagModel(fs.MarkovPrior(1), fs.FlowEmission(standard_normal, flow))
    assert_close(log_prob(model, x), flow().log_prob(x[:, 0]))


def test_replacing_a_flow_replaces_its_weights():
    model = model_with(fs.nice(D, 2))
    names = set(model.state_dict())
    model.emission.flow = ComposeTransform([new := coupling()])
    assert set(model.emission.parameters()) == {model.emission.base.mean, *new.parameters()}
    model.emission.flow = fs.nice(D, 2)
    assert set(model.state_dict()) == names


def test_the_latent_vectors_of_two_flows_lie_under_both():
    inner, outer, x = coupling(), shaken(fs.AdditiveCoupling(D, flip=True)), torch.randn(3, D)
    emission = fs.FlowEmission(fs.FlowEmission(fs.GaussianEmission(3, D), inner), outer)
    assert_close(fs.TagModel(fs.MarkovPrior(3), emission).latent(x), inner.inv(outer.inv(x)))


@pytest.mark.parametrize(
    ("flow", "message"),
    [
        (lambda: affine(nn.Parameter(torch.ones(D)).exp()), "would not follow"),
        (lambda: [coupling()], "a list is neither"),
        (lambda: nn.Linear(D, D), "a Linear is neither"),
        (lambda: transforms.conditional_affine_coupling(D, 2), "is neither"),
    ],
)
def test_a_flow_that_cannot_be_trained_is_refused(flow, message):
    with pytest.raises(TypeError, match=message):
        model_with(flow())


def test_an_older_file_opens_without_its_permutation_and_a_new_one_does_not():
    model = model_with(FLOWS["permutation"]())
    meta, arrays = model_to_state(model)
    older = {name: array for name, array in arrays.items() if "permutation" not in name}
    assert len(older) == len(arrays) - 1
    with pytest.warns(UserWarning, match="permutation"):
        assert model_from_state((meta | {"format_version": 2}, older), model) is model
    with pytest.raises(fs.InputError, match="permutation"):
        model_from_state((meta, older), model)


@pytest.mark.parametrize(
    "flow",
    [
        lambda: ComposeTransform([transforms.affine_coupling(D), transforms.permute(D)]),
        lambda: transforms.affine_autoregressive(D, hidden_dims=[8]).inv,
        lambda: transforms.spline_coupling(D, hidden_dims=[8]),
    ],
)
def test_a_flow_of_pyros_is_copied_straight_after_a_pass_with_gradients(flow):
    model, x = model_with(flow()), torch.randn(4, 3, D)
    expected = log_prob(model, x)
    assert_close(log_prob(copy.deepcopy(model), x), expected)


def test_batch_normalisation_learns_from_the_words_of_a_batch():
    flow, x = transforms.batchnorm(D, momentum=1.0), 3 + torch.randn(4, 3, D)
    model = model_with(flow)
    in_training = log_prob(model, x)
    assert_close(flow.moving_mean, x.mean((0, 1)))
    assert_close(log_prob(model.eval(), x), in_training)
