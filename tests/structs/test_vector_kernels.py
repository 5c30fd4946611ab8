"""The kernels that work on `simd` vectors, at sizes that fill several vectors and strips."""

import numba
import numpy as np
import pytest
import torch
from torch.testing import assert_close

from pyro_flowsyntax.parallel.sharing import using
from pyro_flowsyntax.structs import candidates, eisner, simd, tree, tree_paths
from pyro_flowsyntax.structs.potentials import TreePotentials, select
from pyro_flowsyntax.structs.semiring import MAX
from pyro_flowsyntax.structs.tree_maxima_cpu import chart_of_maxima

LENGTHS = torch.tensor([19, 1, 8, 17, 2, 9])


def random_scores(seed, tags, valences=2, sharpness=1):
    torch.manual_seed(seed)
    shapes = (1, 1, tags), (1, 1, tags, 2, 2, 2), (1, 1, tags, 2, valences, tags)
    grammar = [torch.randn(shape).double().log_softmax(-1) for shape in shapes]
    return TreePotentials(*grammar, sharpness * torch.randn(6, 19, tags).double())


def with_few_candidates(scores, most):
    """Leave each word from 1 to `most` tags."""
    rank = torch.rand(scores.emission.shape).argsort(-1)
    kept = rank < torch.randint(1, most + 1, (6, 19, 1))
    return scores._replace(emission=scores.emission.where(kept, -torch.inf))


def test_vectors_compute_what_numpy_does():
    @numba.njit
    def compute(table, out):
        first, second = simd.load(table, (0, 3)), simd.load(table, (1, 0))
        simd.store(out, (0, 0), 2.0 * first + first * second)
        simd.store(out, (1, 0), simd.maximum(first, second))
        simd.add(out, (2, 0), simd.without_small(first, 0.1) + simd.repeat(5.0))
        return simd.sum_of(first), simd.largest_of(second)

    table, out = np.random.default_rng(0).normal(size=(2, 11)), np.ones((3, 9))
    first, second = table[0, 3:], table[1, :8]
    assert compute(table, out) == pytest.approx((first.sum(), second.max()))
    expected = 2 * first + first * second, np.maximum(first, second), first * (first >= 0.1) + 6
    np.testing.assert_allclose(out[:, :8], expected)
    assert (out[:, 8] == 1).all()


@pytest.mark.parametrize("shape", [(1,), (3, 5), (0, 8), (100, 48)])
def test_aligned_zeros_begin_at_a_cache_line(shape):
    zeros = simd.aligned_zeros(*shape)
    assert zeros.shape == shape and not zeros.any()
    assert zeros.size == 0 or zeros.ctypes.data % 64 == 0


@pytest.mark.parametrize(
    "tags, valences, penalty", [(17, 1, 0), (33, 2, 0), (5, 2, 0.4), (16, 1, 1)]
)
def test_the_tree_kernel_equals_torch(tags, valences, penalty):
    scores = random_scores(0, tags, valences, sharpness=5)._replace(length_penalty=penalty)
    tables = [table.requires_grad_() for table in scores.tables]
    weights = torch.linspace(-1, 2, 6).double()
    results = []
    for log_partition in tree.log_partition, tree.log_partition_in_torch:
        total = log_partition(scores, LENGTHS)
        results.append([total, *torch.autograd.grad(total, tables, weights)])
    assert_close(*results)
    assert_close(tree.marginals(scores, LENGTHS), eisner.marginals(scores, LENGTHS))


@pytest.mark.parametrize("most, sharpness", [(1, 1), (2, 40), (5, 1), (12, 40)])
def test_the_kernel_over_candidates_equals_torch(most, sharpness):
    scores = with_few_candidates(random_scores(most, 12, sharpness=sharpness), most)
    # Sharp scores reach the lowest arc that `choose` gives to this kernel.
    arcs = (-sharpness * 4 * torch.rand(6, 19, 20).double()).clamp(min=-149)
    scores = scores._replace(arcs=arcs)
    total = eisner.log_partition_in_torch(scores, LENGTHS)
    assert_close(candidates.log_partition(scores, LENGTHS), total)
    assert_close(candidates.marginals(scores, LENGTHS), eisner.marginals_in_torch(scores, LENGTHS))
    best = candidates.best_trees(scores, LENGTHS)
    assert_close(tree_paths.score(scores, LENGTHS, best), eisner.inside(scores, LENGTHS, MAX)[0])


@pytest.mark.parametrize("module", [tree, candidates])
def test_a_sentence_leaves_nothing_in_the_chart_for_the_next(module):
    scores = with_few_candidates(random_scores(0, 12), 7)
    with using(threads=1):
        together = module.marginals(scores, LENGTHS)
    for b in torch.arange(6)[:, None]:
        alone = module.marginals(scores.with_tables(select(scores.tables, b)), LENGTHS[b])
        assert_close(alone, (together[0][b], together[1][b]), rtol=0, atol=0)


@pytest.mark.parametrize("tags, valences, penalty", [(17, 1, 0), (5, 2, 0.4)])
def test_the_kernel_of_maxima_fills_the_chart_that_torch_does(tags, valences, penalty):
    scores = random_scores(0, tags, valences)._replace(length_penalty=penalty)
    scores.emission.sub_(scores.emission.amax(-1, keepdim=True))
    _, chart = tree.inside(scores, LENGTHS, MAX)
    decision, attachment = (table[0, 0].numpy() for table in scores.grammar[1:])
    found = chart_of_maxima(float(penalty), decision, attachment, scores.emission[0].numpy())
    for table, by_width in zip(found, chart[:4], strict=True):
        for width, entries in enumerate(by_width):
            assert_close(torch.tensor(table[width, : 19 - width]), entries[0])


def test_many_trees_are_scored_a_few_at_a_time(monkeypatch):
    scores = random_scores(0, 3)
    other_scores = [scores._replace(length_penalty=penalty) for penalty in range(6)]
    trees = torch.stack([tree.best_trees(other, LENGTHS) for other in other_scores])
    expected = torch.stack([tree_paths.score(scores, LENGTHS, one) for one in trees])
    monkeypatch.setattr(tree_paths, "_PAIRS_AT_ONCE", 4 * 6 * 19**2)
    found = tree_paths.score(scores, LENGTHS, trees.unflatten(0, (2, 3)))
    assert_close(found, expected.view(2, 3, 6))
