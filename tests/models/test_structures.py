"""Every structure keeps the contract, and the contract catches a structure that does not."""

import itertools

import brute
import pytest
import torch
from helpers import shaken
from torch.testing import assert_close

import pyro_flowsyntax as fs
from pyro_flowsyntax.models import crossing, pcfg, second_order
from pyro_flowsyntax.models.dmv import ProjectiveTrees
from pyro_flowsyntax.models.markov import Chain
from pyro_flowsyntax.structs.semiring import LOG

K = 2
# Each structure, its tables' shapes, and its enumeration.
KINDS = {
    "chain": (Chain(), {"initial": [K], "transition": [K, K]}, brute.chains),
    "dmv": (
        ProjectiveTrees(),
        {"root": [K], "decision": [K, 2, 2, 2], "attachment": [K, 2, 2, K]},
        brute.tagged_trees,
    ),
    "second order": (
        fs.SecondOrderChain(),
        {"initial": [3], "second": [3, 3], "transition": [3, 3, 3]},
        brute.second_order_chains,
    ),
    "crossing": (
        fs.CrossingTrees(),
        {"root": [K], "attachment": [K, 2, K], "distance": [2, 2]},
        brute.crossing_trees,
    ),
    "pcfg": (fs.PCFG(), {"root": [2 + K], "rules": [2, 2 + K, 2 + K]}, brute.phrase_trees),
}
NEW = ["second order", "crossing", "pcfg"]


def randn(*shape):
    return torch.randn(shape, dtype=torch.float64)


def check(structure, kind):
    _, shapes, every = KINDS[kind]

    def brute_force(tables, emission):
        return zip(*every(**tables, emission=emission), strict=True)

    fs.check_structure(structure, shapes, brute_force)


def sentence(kind, size, change=lambda logits: None):
    """One sentence's posterior, with all its structures, their scores, and the logits."""
    structure, shapes, every = KINDS[kind]
    logits = {name: randn(*shape) for name, shape in shapes.items()}
    change(logits)
    tables = {name: structure.normalise(name, t.requires_grad_()) for name, t in logits.items()}
    emission, x = torch.distributions.Normal(randn(structure.count_tags(logits)), 1), randn(size)
    posterior = fs.SentenceDistribution(structure, logits, emission, size).posterior(x)
    return posterior, *every(**tables, emission=emission.log_prob(x[:, None])), [*logits.values()]


@pytest.mark.parametrize("kind", KINDS)
def test_the_contract_holds(kind):
    check(KINDS[kind][0], kind)


class IgnoresPadding(Chain):
    def log_partition(self, scores, lengths):
        return super().log_partition(scores, lengths.clamp(min=2))


class Greedy(Chain):
    def best(self, scores, lengths):
        return super().best(scores._replace(transition=0 * scores.transition), lengths)


class DrawsTooEvenly(Chain):
    def draw(self, scores, lengths, samples):
        return super().draw(scores.with_tables([t / 2 for t in scores.tables]), lengths, samples)


class Unnormalised(Chain):
    def normalise(self, name, logits):
        return logits


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (IgnoresPadding, "`tag_marginals` is"),
        (Greedy, "the score of `best`"),
        (DrawsTooEvenly, "`sample` does not draw"),
        (Unnormalised, "the probability of all sentences"),
    ],
)
def test_the_contract_names_what_is_wrong(wrong, message):
    with pytest.raises(AssertionError, match=message):
        check(wrong(), "chain")


@pytest.mark.parametrize("kind", NEW)
def test_zeros_in_a_table_rule_structures_out(kind):
    def with_zeros(logits):
        table = logits[{"pcfg": "rules", "crossing": "distance"}.get(kind, "transition")]
        table[..., 0, 0] = -torch.inf

    posterior, z, scores, logits = sentence(kind, 4, with_zeros)
    assert scores.isneginf().any()
    assert_close(posterior.log_evidence, scores.logsumexp(0))
    assert_close(posterior.log_prob(posterior.mode), scores.log_softmax(0).max())
    assert_close(posterior.entropy(), brute.entropy(scores))
    assert all(g.isfinite().all() for g in torch.autograd.grad(posterior.log_evidence, logits))


@pytest.mark.parametrize("kind", NEW)
def test_top_k_counts_states_of_one_name_once(kind):
    posterior, z, scores, _ = sentence(kind, 3)
    likeliest = {}
    for value, log_probability in zip(z, scores.log_softmax(0).tolist(), strict=True):
        read = str(value[:, 1:].tolist()) if z.dim() == 3 else ""
        likeliest[read] = max(likeliest.get(read, -torch.inf), log_probability)
    expected = sorted(likeliest.values(), reverse=True) + [-torch.inf]
    names = ["N"] * posterior.tag_marginals.size(-1)
    assert posterior.top_k(len(expected), names)[1].tolist() == pytest.approx(expected)


@pytest.mark.parametrize("kind", NEW)
def test_only_structures_have_a_probability(kind):
    posterior, z, _, _ = sentence(kind, 3)
    changed = z[torch.randint(len(z), [2000])].flatten(1)
    changed[range(2000), torch.randint(changed.size(1), [2000])] = torch.randint(-1, 5, [2000])
    is_listed = (changed[:, None] == z.flatten(1)).all(-1).any(-1)
    assert_close(posterior.log_prob(changed.view(-1, *z.shape[1:])).isfinite(), is_listed)


@pytest.mark.parametrize("kind", NEW)
def test_a_batch_of_one_word(kind):
    posterior, z, scores, _ = sentence(kind, 1)
    assert_close(posterior.mode, z[scores.argmax()])
    assert_close(posterior.minimum_risk(), z[scores.argmax()])
    assert_close(posterior.log_prob(z), scores.log_softmax(0))
    assert_close(posterior.entropy(), brute.entropy(scores))


@pytest.mark.parametrize("kind", NEW)
def test_kl_equals_brute_force(kind):
    (p, _, p_scores, _), (q, _, q_scores, _) = sentence(kind, 3), sentence(kind, 3)
    log_ratios = p_scores.log_softmax(0) - q_scores.log_softmax(0)
    assert_close(p.kl(q), p_scores.softmax(0) @ log_ratios)


def test_arc_marginals_and_given_heads_of_crossing_trees():
    posterior, z, scores, _ = sentence("crossing", 4)
    assert_close(posterior.counts("arcs"), brute.marginals(z[..., 1], scores, 5))
    gains = posterior.counts("arcs")[range(4), z[..., 1]].sum(-1)
    assert_close(posterior.minimum_risk()[:, 1], z[gains.argmax(), :, 1])
    agrees = (z[:, 0, 1] == 3) & (z[:, 1, 1] == 4) & (z[:, 2, 0] == 1)  # two arcs that cross
    given = posterior.constrain(tags=[None, None, 1], heads=[3, 4])
    assert_close(given.log_evidence, scores[agrees].logsumexp(0))
    assert_close(given.mode, z[agrees][scores[agrees].argmax()])
    for heads in [0, 0], [2, 1], [1]:  # two roots, a cycle, and a word that is its own head
        assert posterior.constrain(heads=heads).log_evidence == -torch.inf
        assert (posterior.constrain(heads=heads).mode == -1).all()


def test_span_marginals_and_span_scores_of_the_pcfg():
    posterior, z, scores, _ = sentence("pcfg", 5)  # the shortest with two ways to join phrases
    _, labels, firsts, lasts = z[:, :-1].unbind(-1)
    weights = scores.softmax(0)[:, None].expand_as(labels)
    expected = torch.zeros(5, 5, 2).double().index_put((firsts, lasts, labels), weights, True)
    assert_close(posterior.counts("spans"), expected)
    gains = expected.sum(-1)[firsts, lasts].sum(1)
    safest = posterior.minimum_risk()
    assert_close(safest[:, 2:], z[gains.argmax(), :, 2:])
    assert_close(safest[:, 0], posterior.tag_marginals.argmax(-1))
    assert_close(safest[:-1, 1], expected[safest[:-1, 2], safest[:-1, 3]].argmax(-1))
    spans = randn(5, 5, 2)
    scores = scores + spans[firsts, lasts, labels].sum(1)
    reweighted = posterior.reweight(fs.Potentials(spans=spans))
    assert_close(reweighted.log_prob(z), scores.log_softmax(0))
    assert_close(reweighted.mode, z[scores.argmax()])


@pytest.mark.parametrize("scale", [1, 300])
@pytest.mark.parametrize("banned", [0, 0.6])
def test_spanning_trees_equal_brute_force_however_sharp_the_scores(scale, banned):
    lengths = torch.tensor([5, 4, 1, 5, 3] * 10)
    arcs = (scale * torch.randn(50, 5, 6)).masked_fill(torch.rand(50, 5, 6) < banned, -torch.inf)
    trees = fs.spanning_trees(arcs, lengths)
    total, marginals, best = trees.log_partition, trees.counts("arcs"), trees.mode[..., 1]
    for b, size in enumerate(lengths.tolist()):
        heads = torch.tensor(brute.trees(size, crossing=True))
        scores = arcs[b, range(size), heads].sum(-1)
        assert_close(total[b], scores.logsumexp(0), atol=1e-3, rtol=1e-5)
        if total[b].isfinite():
            assert_close(best[b, :size], heads[scores.argmax()])
            assert_close(marginals[b, :size], brute.marginals(heads, scores, 6), atol=1e-3, rtol=0)
        else:
            assert (best[b] == -1).all()


def test_spanning_trees_equal_the_laplacians_determinant_and_cayleys_count():
    arcs = randn(60, 61)
    weights = arcs[:, 1:].exp().fill_diagonal_(0).T  # [head, dependent]
    laplacian = weights.sum(0).diag() - weights
    laplacian[0] = arcs[:, 0].exp()
    assert_close(fs.spanning_trees(arcs[None]).log_partition[0], laplacian.logdet())
    uniform = fs.spanning_trees(torch.zeros(1, 3, 4))
    assert uniform.log_partition.exp().item() == pytest.approx(3**2)


def test_a_second_order_chain_equals_a_chain_over_pairs_of_tags():
    model = shaken(fs.TagModel(fs.SecondOrderPrior(3), fs.GaussianEmission(3, 2)), 1).double()
    initial, second, transition = model.tables()
    pairs = list(itertools.product(range(3), repeat=2))
    dense = torch.full((9, 9), -torch.inf).double()
    for (row, (i, j)), k in itertools.product(enumerate(pairs), range(3)):
        dense[row, pairs.index((j, k))] = transition[i, j, k]
    x = randn(2, 40, 2)
    x[:, 0] = torch.nan  # The chain of pairs begins at the second word.
    first_pair = (initial[:, None] + second).flatten()
    peer = fs.MarkovChain(first_pair, dense, model.emission(torch.arange(9) % 3), 39)
    assert_close(model.distribution(x).log_prob(x), peer.log_prob(x[:, 1:]))
    assert_close(model.posterior(x).mode[:, 1:], peer.posterior(x[:, 1:]).mode % 3)


def test_the_pcfgs_fast_sums_equal_those_in_log_space():
    grammar = {"root": torch.randn(7), "rules": torch.randn(3, 7, 7) - 4}
    grammar = {name: table[None] for name, table in grammar.items()}
    lengths = torch.tensor([40, 25])
    scores = fs.PCFG().potentials(grammar, 50 * torch.randn(2, 40, 4), lengths)
    assert_close(*(pcfg.inside(scores, lengths, ring)[0] for ring in (LOG, LOG._replace())))


@pytest.mark.parametrize("module", [second_order, crossing, pcfg])
def test_a_batch_that_is_computed_in_groups_equals_its_sentences(module, monkeypatch):
    prior = {second_order: fs.SecondOrderPrior, crossing: fs.CrossingPrior, pcfg: fs.PCFGPrior}
    model = shaken(fs.TagModel(prior[module](3), fs.GaussianEmission(3, 2))).double()
    x, lengths = randn(4, 15, 2), torch.tensor([2, 15, 1, 14])
    alone = [model.posterior(x[b, None, :size]).log_evidence for b, size in enumerate(lengths)]
    monkeypatch.setattr(module, "_BUDGET", 100)
    totals = torch.cat(alone), model.posterior(x, lengths).log_evidence
    assert_close(*totals)
    assert_close(*(torch.autograd.grad(total.sum(), [*model.parameters()]) for total in totals))


@pytest.mark.parametrize(("branching", "column", "edge"), [("right", 3, 5), ("left", 2, 0)])
def test_an_untrained_pcfg_branches_as_it_is_asked(branching, column, edge):
    model = fs.TagModel(fs.PCFGPrior(3, branching=branching), fs.GaussianEmission(3, 2))
    assert (model.posterior(torch.zeros(1, 6, 2)).minimum_risk()[0, :-1, column] == edge).all()
    # Sentences begin with the tag 0 and end with the tag 2.
    model.prior.m_step(torch.tensor([9.0, 0, 0]), torch.tensor([[0.0, 9, 0], [0, 0, 9], [0, 0, 0]]))
    rules = model.tables()[1].exp()
    at_edge = rules.sum((0, 1))[-3:] if branching == "right" else rules.sum((0, 2))[-3:].flip(0)
    assert at_edge[2] > 10 * at_edge[:2].sum()


def test_mistakes_are_refused():
    posterior, *_ = sentence("pcfg", 2)
    emission = torch.distributions.Normal(torch.zeros(K), 1)
    grammar = {"root": torch.zeros(4), "rules": torch.zeros(2, 4, 4)}

    def build(size=3, **changes):
        return fs.SentenceDistribution(fs.PCFG(), grammar | changes, emission, size)

    forgetful = type("Prior", (fs.PCFGPrior,), {"structure": fs.PCFG})(2)
    mismatched = type("Prior", (fs.MarkovPrior,), {"structure": fs.SecondOrderChain()})(2)
    for attempt, message in [
        (lambda: fs.TagModel(forgetful, fs.GaussianEmission(2, 2))(), "an instance of Structure"),
        (lambda: fs.TagModel(mismatched, fs.GaussianEmission(2, 2))(), "transition, not 2 tables"),
        (lambda: build(size=251), "at most 250 words"),
        (lambda: build(root=torch.zeros(5)), r"rules_logits has shape \[2, 4, 4\], not .*2, 5, 5"),
        (lambda: build(rules=torch.zeros(1, 4, 4)), "3 tags, and the emission 2"),
        (lambda: build(rule=torch.zeros(1)), "takes the tables root, rules"),
        (lambda: posterior.counts("arcs"), "the tables are root, rules, spans, emission"),
        (lambda: posterior.reweight(fs.Potentials(arcs=torch.zeros(2, 3))), "no table 'arcs'"),
        (lambda: posterior.constrain(heads=[0]), "cannot be given `heads`"),
        (lambda: posterior.kl(sentence("crossing", 2)[0]), "same structures"),
        (lambda: fs.PCFG.tree(["one"], posterior.mode), "over 2 words, not 1"),
        (lambda: fs.spanning_trees(torch.zeros(1, 3, 3)), "not .B, T, T . 1."),
        (lambda: fs.spanning_trees(torch.zeros(1, 3, 4), [4]), "between 1 and 3"),
        (lambda: fs.TreeModel(fs.CrossingPrior(2), fs.GaussianEmission(2, 2)), "TagModel"),
    ]:
        with pytest.raises(ValueError, match=message):
            attempt()
