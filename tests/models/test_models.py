import copy
import pickle

import brute
import pyro
import pyro.distributions as dist
import pytest
import torch
from helpers import shaken
from pyro import poutine
from pyro.infer import SVI, Predictive, Trace_ELBO, TraceEnum_ELBO
from pyro.nn import PyroModule
from torch.testing import assert_close

from pyro_flowsyntax.models.dmv import DMV
from pyro_flowsyntax.models.emissions import CategoricalEmission, FlowEmission, GaussianEmission
from pyro_flowsyntax.models.priors import DMVPrior, MarkovPrior
from pyro_flowsyntax.models.structured import TagModel, TreeModel
from pyro_flowsyntax.models.transforms import nice
from pyro_flowsyntax.structs.potentials import TreePotentials
from pyro_flowsyntax.training.reweighting import ReweightTrees

K = 3
LENGTHS = torch.tensor([4, 1, 3])
EMISSIONS = {
    "categorical": lambda: CategoricalEmission(K, 6),
    "gaussian": lambda: GaussianEmission(K, 5, 2.0),
    "per-tag": lambda: GaussianEmission(K, 5, per_tag=True, learn_variance=True),
    "flow": lambda: FlowEmission(GaussianEmission(K, 5, learn_variance=True), nice(5, 3)),
    "affine": lambda: FlowEmission(GaussianEmission(K, 5), dist.transforms.affine_coupling(5)),
}


@pytest.fixture(params=EMISSIONS)
def emission(request):
    return EMISSIONS[request.param]()


@pytest.fixture
def float64():
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


def no_guide(*args, **kwargs):
    pass


def flow_hmm():
    return shaken(TagModel(MarkovPrior(K), EMISSIONS["flow"]()))


def gradient(loss, model):
    return torch.autograd.grad(loss, list(model.parameters()), materialize_grads=True)


@pytest.mark.parametrize("total", [None, 30])
@pytest.mark.parametrize("clamped", [False, True])
def test_the_taggers_forms_agree(float64, emission, total, clamped):
    model = shaken(TagModel(MarkovPrior(K), emission))
    x = model(lengths=LENGTHS)
    x[0, 2] = x[1, 3]  # a blank inside a sentence
    allowed = torch.rand(3, 4, K).argsort(-1) > 0 if clamped else None
    arguments = x, LENGTHS, allowed, total
    elbo = TraceEnum_ELBO(max_plate_nesting=1)
    explicit = elbo.differentiable_loss(model.explicit, no_guide, *arguments)
    collapsed = Trace_ELBO().differentiable_loss(model, no_guide, *arguments)
    assert_close(explicit, collapsed)
    assert_close(gradient(explicit, model), gradient(collapsed, model))
    posterior = model.posterior(x, LENGTHS, allowed)
    assert_close(collapsed, -posterior.log_evidence.sum() * (10 if total else 1))
    assert_close(model.explicit_mode(x, LENGTHS, allowed), posterior.mode)


@pytest.mark.parametrize("size", [1, 3])
def test_the_forms_agree_on_a_batch_of_one(size):
    model, lengths = flow_hmm(), torch.tensor([size])
    x = model.explicit(lengths=lengths)
    explicit = TraceEnum_ELBO(max_plate_nesting=1).loss(model.explicit, no_guide, x, lengths)
    assert explicit == pytest.approx(Trace_ELBO().loss(model, no_guide, x, lengths), rel=1e-5)
    assert_close(model.explicit_mode(x, lengths), model.posterior(x).mode)


@pytest.mark.parametrize("extended", [False, True])
def test_the_explicit_parser_summed_over_trees_is_the_collapsed_one(float64, emission, extended):
    model = shaken(TreeModel(DMVPrior(K, extended), emission))
    x = model.explicit(None, [2, 0, 2, 3]).detach()
    elbo = TraceEnum_ELBO(max_plate_nesting=0)
    losses = [elbo.differentiable_loss(model.explicit, no_guide, x, h) for h in brute.trees(4)]
    explicit = -(-torch.stack(losses)).logsumexp(0)
    collapsed = Trace_ELBO().differentiable_loss(model, no_guide, x[None])
    assert_close(explicit, collapsed)
    assert_close(gradient(explicit, model), gradient(collapsed, model))
    with pytest.raises(ValueError, match="projective"):
        model.explicit(x, [3, 4, 0, 3])


def test_both_forms_generate_the_same_data():
    model = shaken(TagModel(MarkovPrior(K), CategoricalEmission(K, 2)), 2.0)
    lengths = torch.tensor([2] * 4000 + [1])
    expected = model.distribution(lengths=lengths[:1]).log_prob(brute.taggings(2, 2)).exp()
    for form in model, model.explicit:
        x = form(lengths=lengths)
        assert x[-1, 1] == -1
        assert_close((2 * x[:-1, 0] + x[:-1, 1]).bincount() / 4000, expected, atol=0.03, rtol=0)
        assert form().shape == (1, 10)


def test_pyros_tools_work_on_the_explicit_form():
    model = flow_hmm()
    x = model(lengths=torch.tensor([3, 3]))
    draws = Predictive(model.explicit, num_samples=7)(lengths=torch.tensor([3, 3]))
    assert draws["x_2"].shape == (7, 2, 5)
    assert_close(model.emission.flow(draws["e_1"]).reshape(7, 2, 5), draws["x_1"])
    fixed = poutine.condition(model.explicit, {"z_1": torch.tensor([2, 0])})
    allowed = torch.ones(2, 3, K, dtype=torch.bool)
    allowed[:, 1] = torch.eye(K, dtype=torch.bool)[[2, 0]]
    loss = TraceEnum_ELBO(max_plate_nesting=1).loss(fixed, no_guide, x)
    assert loss == pytest.approx(Trace_ELBO().loss(model, no_guide, x, None, allowed), rel=1e-5)


def steps(model, x):
    svi = SVI(model, no_guide, pyro.optim.Adam({"lr": 0.01}), Trace_ELBO())
    return [svi.step(x) for _ in range(5)]


def test_models_and_their_copies_do_not_share_parameters(emission):
    first = shaken(TagModel(MarkovPrior(K), emission))
    second = copy.deepcopy(first)
    x = first(lengths=LENGTHS)
    losses = steps(first, x)
    assert losses == sorted(set(losses), reverse=True)  # no stale cache, either
    assert steps(second, x) == losses
    assert steps(second, x) == steps(first, x)


def test_a_part_can_serve_in_a_second_model():
    first = flow_hmm()
    x = first()
    second = TreeModel(DMVPrior(K), first.emission)
    for model in first, second, first:
        before = first.emission.base.mean.clone()
        steps(model, x)
        assert not torch.equal(first.emission.base.mean, before)


def test_a_learned_variance_keeps_its_floor():
    emission = GaussianEmission(2, 3, variance=4.0, learn_variance=True)
    assert_close(emission.variance, torch.full((2, 3), 4.0))
    emission.log_ratio.data.fill_(-100)
    assert_close(emission.variance, torch.full((2, 3), 0.4))


def test_an_unpickled_model_trains_beside_its_original():
    original = TagModel(MarkovPrior(3), GaussianEmission(3, 2))
    twin = pickle.loads(pickle.dumps(original))
    x = original(torch.randn(4, 5, 2))
    pyro.infer.SVI(twin, lambda x: None, pyro.optim.Adam({}), pyro.infer.Trace_ELBO()).step(x)
    assert not torch.equal(twin.emission.mean, original.emission.mean)


class BySentence(PyroModule):
    def __init__(self):
        super().__init__()
        self.tables = torch.nn.ParameterList([torch.randn(3, K), torch.randn(3, K, K)])

    def forward(self):
        return tuple(self.tables)


class Flat(PyroModule):
    def forward(self, context):
        return torch.zeros(K), torch.zeros(len(context.x), K, K)


class ByWord(PyroModule):
    """Each word's vector shifts the transition into it, or its attachments and its arcs."""

    def __init__(self, tree):
        super().__init__()
        self.base, self.net = DMVPrior(K) if tree else MarkovPrior(K), torch.nn.Linear(5, K * K)

    def forward(self, context):
        *tables, last = self.base()
        shift = self.net(context.x).unflatten(-1, (K, K))
        if len(tables) == 1:
            return *tables, last + shift
        arcs = torch.nn.functional.pad(context.x @ context.x.mT, (1, 0))
        return *tables, last + shift[..., None, None, :], arcs


@pytest.mark.parametrize("prior", [BySentence, lambda: ByWord(tree=False)])
@pytest.mark.parametrize("size", [3, 4])
def test_the_taggers_forms_agree_on_tables_that_vary(float64, prior, size):
    model = shaken(TagModel(prior(), EMISSIONS["flow"]()))
    x, lengths = torch.randn(3, size, 5), torch.tensor([size, 1, 3])
    x[1, 1:] = x[2, 1] = x[2, 3:] = torch.nan
    elbo = TraceEnum_ELBO(max_plate_nesting=1)
    explicit = elbo.differentiable_loss(model.explicit, no_guide, x, lengths)
    collapsed = Trace_ELBO().differentiable_loss(model, no_guide, x)
    assert_close(explicit, collapsed)
    assert_close(gradient(explicit, model), gradient(collapsed, model))
    assert_close(model.explicit_mode(x, lengths), model.posterior(x).mode)


def test_the_parsers_forms_agree_on_a_prior_that_sees_the_words(float64):
    model, x = shaken(TreeModel(ByWord(tree=True), EMISSIONS["flow"]())), torch.randn(4, 5)
    elbo = TraceEnum_ELBO(max_plate_nesting=0)
    losses = [elbo.differentiable_loss(model.explicit, no_guide, x, h) for h in brute.trees(4)]
    explicit = -(-torch.stack(losses)).logsumexp(0)
    collapsed = Trace_ELBO().differentiable_loss(model, no_guide, x[None])
    assert_close(explicit, collapsed)
    assert_close(gradient(explicit, model), gradient(collapsed, model))
    with pytest.raises(ValueError, match="one batch axis"):
        TagModel(Flat(), GaussianEmission(K, 5)).posterior(x)
    with pytest.raises(ValueError, match="reads the words"):
        model()


@pytest.mark.filterwarnings("ignore")
def test_tracing_the_collapsed_form_is_refused():
    model = flow_hmm()
    with pytest.raises(NotImplementedError, match="use Trace_ELBO"):
        pyro.infer.JitTrace_ELBO().loss_and_grads(model, no_guide, model().detach())


def test_reweighting_keeps_a_subclass_of_the_dmv():
    class Doubled(DMV):
        def log_prob(self, value):
            return 2 * super().log_prob(value)

    model = shaken(TreeModel(DMVPrior(K), GaussianEmission(K, 5)))
    bias, x = (
        TreePotentials(torch.randn(K), attachment=torch.randn(K, 2, 2, K)),
        torch.randn(2, 3, 5),
    )
    expected = 2 * model.posterior(x).reweight(bias).log_partition
    model._distribution = Doubled
    handler = ReweightTrees(lambda _, trees: trees.reweight(bias), torch.arange(2))
    site = poutine.trace(handler(model)).get_trace(x).nodes["x"]["fn"]
    assert type(site) is Doubled
    assert_close(site.log_prob(x), expected)
