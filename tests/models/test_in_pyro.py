"""The models under Pyro's own tools: pictures, interventions, particles and names."""

import copy

import pyro
import pyro.distributions as dist
import pytest
import torch
from helpers import shaken
from pyro import poutine
from pyro.contrib.autoname import scope
from pyro.infer import SVI, Trace_ELBO, TraceEnum_ELBO
from pyro.infer.autoguide import AutoDelta
from pyro.infer.inspect import get_model_relations
from pyro.nn import PyroModule, PyroParam, PyroSample
from torch import nn
from torch.testing import assert_close

import pyro_flowsyntax as fs

K, D = 3, 2
LENGTHS = torch.tensor([2, 2, 2])


@pytest.fixture(autouse=True)
def empty_param_store():
    with pyro.get_param_store().scope():
        yield


def emission(flow=None):
    flow = dist.transforms.affine_coupling(D) if flow is None else flow
    return shaken(fs.FlowEmission(fs.GaussianEmission(K, D), flow))


def hmm(prior=None):
    return fs.TagModel(prior or shaken(fs.MarkovPrior(K)), emission())


def sites(model, *arguments, **keywords):
    trace = poutine.trace(model).get_trace(*arguments, **keywords)
    return {name: site for name, site in trace.nodes.items() if site["type"] in ("sample", "param")}


def changed_by_a_step(model, x, modules):
    """Whether one step of SVI changes every parameter of the modules."""
    weights = [parameter for module in modules for parameter in module.parameters()]
    before = copy.deepcopy(weights)
    SVI(model, lambda x: None, pyro.optim.Adam({"lr": 0.1}), Trace_ELBO()).step(x)
    return all(not torch.equal(old, new) for old, new in zip(before, weights, strict=True))


@pytest.mark.parametrize("observed", [False, True])
@pytest.mark.parametrize("part", [emission, lambda: fs.GaussianEmission(K, D)])
def test_the_picture_is_the_papers(part, observed):
    x = torch.randn(3, 2, D) if observed else None
    expected = {"z_0": [], "e_0": ["z_0"], "x_0": ["e_0"]}
    expected |= {"z_1": ["z_0"], "e_1": ["z_1"], "x_1": ["e_1"]}
    chain = fs.TagModel(fs.MarkovPrior(K), part())
    assert get_model_relations(chain.explicit, (x, LENGTHS))["sample_sample"] == expected
    tree = fs.TreeModel(fs.DMVPrior(K), part())
    parents = get_model_relations(tree.explicit, (x[0] if observed else None, [0, 1]))
    assert expected.items() <= parents["sample_sample"].items()


@pytest.mark.parametrize("handler", [pyro.do, pyro.condition])
def test_setting_e_sets_x(handler):
    model, e = hmm(), torch.randn(3, D)
    x = handler(model.explicit, {"e_1": e})(lengths=LENGTHS)
    assert_close(x[:, 1], model.emission.flow(e))


def test_data_that_an_intervention_contradicts_are_impossible():
    model, x = hmm(), torch.randn(3, 2, D)
    nodes = sites(pyro.do(model.explicit, {"e_1": torch.randn(3, D)}), x)
    assert nodes["x_1"]["fn"].log_prob(x[:, 1]).isneginf().all()
    assert nodes["x_0"]["fn"].log_prob(x[:, 0]).isfinite().all()


def test_conditioning_on_x_equals_observing_it():
    model, x = hmm(), torch.randn(3, 2, D)
    given = pyro.condition(model.explicit, {"x_0": x[:, 0], "x_1": x[:, 1]})
    loss = TraceEnum_ELBO(max_plate_nesting=1).loss(given, lambda *_: None, None, LENGTHS)
    assert loss == pytest.approx(-model.distribution(x).log_prob(x).sum().item(), rel=1e-5)


def test_unconditioning_generates_new_words():
    model, x = hmm(), torch.randn(3, 2, D)
    nodes = sites(poutine.uncondition(model.explicit), x)
    assert_close(nodes["x_1"]["value"], model.emission.flow(nodes["e_1"]["value"]))
    assert not torch.allclose(nodes["x_1"]["value"], x[:, 1])


class WithContext(fs.MarkovPrior):
    def forward(self, context):
        return super().forward()


def with_latent(model, path):
    *owners, name = path.split(".")
    owner = model.get_submodule(".".join(owners))
    shape = getattr(owner, name).shape
    setattr(owner, name, PyroSample(dist.Normal(torch.zeros(shape), 1.0).to_event(len(shape))))
    return model


BAYESIAN = {
    "prior.transition": hmm,
    "prior.initial": lambda: with_latent(hmm(WithContext(K)), "prior.transition"),
    "emission.base.mean": hmm,
    "emission.logits": lambda: fs.TagModel(fs.MarkovPrior(K), fs.CategoricalEmission(K, 4)),
    "emission.log_ratio": lambda: fs.TreeModel(
        fs.DMVPrior(K), fs.GaussianEmission(K, D, learn_variance=True)
    ),
    "prior.attachment": lambda: fs.TreeModel(fs.DMVPrior(K), emission()),
}


@pytest.mark.parametrize("site", BAYESIAN)
def test_each_vectorised_particle_has_the_likelihood_of_its_own_draw(site):
    model = with_latent(BAYESIAN[site](), site)
    # With as many particles as sentences and tags, mistaking one axis for another raises no error.
    x = torch.randint(4, [3, 2]) if "logits" in site else torch.randn(3, 2, D)
    particles = pyro.plate("particles", 3, dim=-2)
    nodes = sites(particles(model), x)
    draws = {name: node["value"] for name, node in nodes.items() if name.startswith(("pri", "emi"))}
    expected = []
    for particle in range(3):
        model.set_medians({name: value[particle, 0] for name, value in draws.items()})
        expected.append(model.distribution(x).log_prob(x))
    assert_close(nodes["x"]["fn"].log_prob(x), torch.stack(expected))

    if isinstance(model, fs.TagModel):

        def guide(x):
            for name, value in draws.items():
                pyro.sample(name, dist.Delta(value, event_dim=value.dim() - 2))

        settings = {"num_particles": 3, "vectorize_particles": True, "max_plate_nesting": 1}
        explicit = TraceEnum_ELBO(**settings).loss(model.explicit, guide, x)
        assert explicit == pytest.approx(Trace_ELBO(**settings).loss(model, guide, x), rel=1e-4)


def test_sites_are_named_by_their_paths():
    first, second = (with_latent(hmm(), "prior.transition") for _ in range(2))
    x = torch.randn(3, 2, D)
    for model, name in (first, "TagModel"), (second, "TagModel_2"), (first, "TagModel"):
        assert {"prior.transition", f"{name}.emission.base.mean"} <= sites(model, x).keys()
    assert pyro.param("TagModel_2.emission.base.mean") is second.emission.base.mean
    assert "prior.transition" in sites(copy.deepcopy(first), x)
    assert list(AutoDelta(second)(x)) == ["prior.transition"]


class Constrained(PyroModule):
    def __init__(self):
        super().__init__()
        self.initial = PyroParam(torch.rand(K).softmax(0), dist.constraints.simplex)
        self.transition = nn.Parameter(torch.randn(K, K).T)  # which is not contiguous

    def forward(self):
        return self.initial.log(), self.transition


def test_models_of_one_form_keep_their_own_weights_in_one_pyro_model():
    models = [hmm(Constrained()), hmm(Constrained())]

    def both(x):
        for number, model in enumerate(models):
            with scope(prefix=str(number)):
                model(x)

    assert changed_by_a_step(both, torch.randn(3, 2, D), models)
    assert not torch.allclose(models[0].prior.initial, models[1].prior.initial)


class Holder(PyroModule):
    def __init__(self, part):
        super().__init__()
        self.part = part

    def forward(self, x):
        if isinstance(self.part, fs.TagModel):
            return self.part(x)
        return pyro.factor("x", self.part(torch.tensor(0)).log_prob(x).sum())


def assigned(part):
    model = hmm()
    model.emission = part
    return model


@pytest.mark.parametrize(
    "reuse",
    [
        lambda old: fs.TreeModel(fs.DMVPrior(K), old.emission),
        lambda old: assigned(old.emission),
        lambda old: fs.TagModel(old.prior, fs.FlowEmission(old.emission, fs.nice(D, 2))),
        lambda old: Holder(old.emission),
        Holder,
    ],
)
def test_a_trained_emission_serves_in_a_new_model_and_in_its_old_one(reuse):
    old, x = hmm(), torch.randn(3, 2, D)
    assert changed_by_a_step(old, x, [old])
    new = reuse(old)
    for model in new, old, new:
        assert changed_by_a_step(model, x, [old.emission])


def test_the_latent_vectors_of_padding_are_blank_and_have_no_gradient():
    model = fs.TagModel(fs.MarkovPrior(K), emission(dist.transforms.spline_coupling(D)))
    x = model(lengths=torch.tensor([2, 1])).detach()
    e = model.latent(x)
    assert torch.equal(e.isnan(), x.isnan())
    gradients = torch.autograd.grad(e.nansum(), list(model.emission.flow.parameters()))
    assert all(gradient.isfinite().all() for gradient in gradients)
