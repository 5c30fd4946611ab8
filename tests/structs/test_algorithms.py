import brute
import pytest
import torch
from torch.testing import assert_close

from pyro_flowsyntax.structs import chain, eisner, tree, tree_paths
from pyro_flowsyntax.structs.semiring import LOG

LENGTHS = torch.tensor([5, 1, 3, 2, 4])


def random_tables(*shapes, zeros=False):
    tables = [torch.randn(shape, dtype=torch.float64) for shape in shapes]
    if zeros:
        tables[-2][..., 0, :].select(-1, 0).fill_(-torch.inf)
        tables[-1][:, 0, 1] = -torch.inf
    return [table.requires_grad_() for table in tables]


def chain_scores(shared=True, zeros=False, tags=3, size=5, batch=5):
    g = 1 if shared else batch
    shapes = (g, tags), (g, tags, tags), (batch, size, tags)
    return chain.ChainScores(*random_tables(*shapes, zeros=zeros))


def tree_scores(shared=True, zeros=False, valences=2, tags=3, size=5, batch=5):
    g = 1 if shared else batch
    shapes = (g, tags), (g, tags, 2, 2, 2), (g, tags, 2, valences, tags), (batch, size, tags)
    return tree.TreeScores(*random_tables(*shapes, zeros=zeros))


def sentence(scores, b):
    return [table[b % len(table)] for table in scores[:-1]] + [scores[-1][b, : LENGTHS[b]]]


def assert_same_with_gradient(found, expected, tables):
    assert_close(found, expected)
    weights = torch.linspace(-1, 2, len(found), dtype=found.dtype)
    gradients = [
        torch.autograd.grad(total, tables, weights, retain_graph=True)
        for total in (found, expected)
    ]
    assert_close(*gradients)


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("zeros", [False, True])
def test_chain_equals_brute_force(shared, zeros):
    scores = chain_scores(shared, zeros, tags=5)
    everything = [brute.chains(*sentence(scores, b)) for b in range(5)]
    expected = torch.stack([total.logsumexp(0) for _, total in everything])
    assert_same_with_gradient(chain.log_partition(scores, LENGTHS), expected, scores)
    assert_same_with_gradient(chain.forward(scores, LENGTHS, LOG)[0], expected, scores)
    for best in chain.viterbi(scores, LENGTHS), chain.trace_back(scores, LENGTHS)[0]:
        for b, (tags, total) in enumerate(everything):
            assert best[b].tolist() == tags[total.argmax()].tolist() + [-1] * (5 - LENGTHS[b])


@pytest.mark.parametrize("shared, valences, penalty", [(True, 1, 0), (False, 2, 0), (True, 2, 0.3)])
@pytest.mark.parametrize("zeros", [False, True])
def test_tree_equals_brute_force(shared, valences, penalty, zeros):
    scores = tree_scores(shared, zeros, valences)
    everything = [brute.tagged_trees(*sentence(scores, b), penalty) for b in range(5)]
    expected = torch.stack([total.logsumexp(0) for _, total in everything])
    assert_same_with_gradient(tree.log_partition(scores, LENGTHS, penalty), expected, scores)
    assert_same_with_gradient(tree.inside(scores, LENGTHS, LOG, penalty)[0], expected, scores)
    best = tree_paths.trace_back(scores, LENGTHS, None, penalty)[0]
    assert_close(
        tree_paths.score(scores, LENGTHS, best, penalty),
        torch.stack([total.max() for _, total in everything]),
    )
    arcs = torch.zeros(5, 5, 6, dtype=torch.float64)
    for b, (trees, total) in enumerate(everything):
        arcs[b, : LENGTHS[b]] = brute.marginals(trees[..., 1], total.detach(), 6)
        alone = tree.TreeScores(*(table[None] for table in sentence(scores, b)))
        assert_close(
            tree_paths.score(alone, LENGTHS[b, None], trees[:, None], penalty)[:, 0], total
        )
    assert_close(tree.marginals(scores, LENGTHS, penalty)[0], arcs)
    with torch.no_grad():
        assert_close(tree.arc_marginals_by_marking(scores, LENGTHS, penalty), arcs)


def test_uniform_scores_count_the_trees():
    scores = tree.TreeScores(*map(torch.zeros_like, tree_scores(tags=1)))
    counts = tree.log_partition(scores, torch.arange(1, 6)).exp()
    assert counts.round().tolist() == [1, 2, 7, 30, 143]


def test_trees_are_told_from_other_graphs():
    heads = brute.taggings(5, 6)
    expected = [brute.is_tree(row) for row in heads.tolist()]
    assert tree_paths.is_projective_tree(heads, torch.tensor(5)).tolist() == expected


@pytest.mark.parametrize("module, make", [(chain, chain_scores), (tree, tree_scores)])
def test_second_derivatives(module, make):
    scores = make(tags=2, size=3, batch=2)
    lengths = torch.tensor([3, 2])
    assert torch.autograd.gradgradcheck(
        lambda *tables: module.log_partition(type(scores)(*tables), lengths), scores, fast_mode=True
    )


@pytest.mark.parametrize("module, make", [(chain, chain_scores), (tree, tree_scores)])
@pytest.mark.parametrize("zeros", [False, True])
def test_an_impossible_sentence_scores_minus_infinity_and_spares_the_others(module, make, zeros):
    scores = make(zeros=zeros)
    before = module.log_partition(scores, LENGTHS)
    scores.emission.data[2, 1] = -torch.inf
    after = module.log_partition(scores, LENGTHS)
    assert_close(after, before.index_fill(0, torch.tensor(2), -torch.inf))
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(after.sum(), scores))


@pytest.mark.parametrize("sharpness", [1, 300])
def test_float32_agrees_with_float64_on_150_words(sharpness):
    scores = tree_scores(tags=4, size=150, batch=1)
    grammar = [(3 * table.detach()).log_softmax(-1) for table in scores[:3]]
    tables = [*grammar, sharpness * scores.emission.detach() - 100]
    double = tree.TreeScores(*(table.requires_grad_() for table in tables))
    single = tree.TreeScores(*(table.detach().float().requires_grad_() for table in tables))
    lengths = torch.tensor([150])
    expected = tree.inside(double, lengths, LOG)[0]
    counts = torch.autograd.grad(expected, double)
    found = tree.log_partition(single, lengths)
    assert_close(found.double(), expected, rtol=1e-6, atol=1e-2)
    for gradient, count in zip(torch.autograd.grad(found, single), counts, strict=True):
        assert_close(gradient.double(), count, rtol=1e-3, atol=1e-3)
    with torch.no_grad():
        assert_close(tree.inside(single, lengths, LOG)[0].double(), expected, rtol=1e-5, atol=1e-2)


def test_a_far_worse_tag_is_found_when_it_is_the_only_way():
    transition = torch.tensor([[[0.0, -torch.inf], [-torch.inf, 0.0]]])
    emission = torch.tensor([[[0.0, -2000.0], [-torch.inf, 0.0]]])
    scores = chain.ChainScores(torch.zeros(1, 2), transition, emission)
    assert chain.log_partition(scores, torch.tensor([2])).item() == -2000


def test_eisner_equals_brute_force():
    root, stop, arc = scores = eisner.ArcScores(*random_tables((5, 5), (5, 5, 2, 2), (5, 5, 5, 2)))
    totals = []
    for b, size in enumerate(LENGTHS.tolist()):
        options = []
        for heads in brute.trees(size):
            total = root[b, heads.index(0)]
            for h in range(size):
                for side, outwards in enumerate([range(h - 1, -1, -1), range(h + 1, size)]):
                    dependents = [d for d in outwards if heads[d] == h + 1]
                    total = total + sum(arc[b, h, d, min(i, 1)] for i, d in enumerate(dependents))
                    total = total + stop[b, h, side, min(len(dependents), 1)]
            options.append(total)
        totals.append(torch.stack(options))
    expected = torch.stack([options.logsumexp(0) for options in totals])
    assert_same_with_gradient(eisner.log_partition(scores, LENGTHS), expected, scores)
    assert_same_with_gradient(eisner.inside(scores, LENGTHS, LOG), expected, scores)
    assert_close(eisner.best_score(scores, LENGTHS), torch.stack([o.max() for o in totals]))


def test_best_heads_maximise_the_sum_of_arcs_and_break_ties():
    for arcs in torch.rand(5, 5, 6), torch.ones(5, 5, 6):
        for b, found in enumerate(eisner.best_heads(arcs, LENGTHS).tolist()):
            size = int(LENGTHS[b])
            sums = {heads: arcs[b, range(size), heads].sum() for heads in brute.trees(size)}
            assert sums[tuple(found[:size])] == max(sums.values())
            assert found[size:] == [-1] * (5 - size)
