"""The initialisations of taggers and parsers, against answers that are computed directly."""

import itertools
import math
from dataclasses import replace

import brute
import numpy as np
import pytest
import torch
from torch.testing import assert_close

from pyro_flowsyntax.training import em, tree_start
from pyro_flowsyntax.training.data import Dataset, as_observed
from pyro_flowsyntax.training.merging import merge_states
from pyro_flowsyntax.training.neighbours import neighbour_vectors
from pyro_flowsyntax.training.roles import Roles, role_bias
from pyro_flowsyntax.training.statistics import Statistics
from pyro_flowsyntax.training.tag_start import hmm_near_data_mean, temperature

LENGTHS = torch.tensor([3, 1, 4, 2])
GRAMMAR_SHAPES = [(3,), (3, 2, 2, 2), (3, 2, 2, 3)]


def hmm_e_step(data):
    model = hmm_near_data_mean(data, 2, tempered=False)
    return lambda shard: em.e_step(model, shard)


def dmv_e_step(data):
    grammar = [torch.randn(shape) for shape in GRAMMAR_SHAPES]
    return lambda shard: tree_start.e_step(grammar, replace(shard, values=torch.arange(3)), None)


@pytest.mark.parametrize("make_e_step", [hmm_e_step, dmv_e_step])
def test_the_statistics_of_shards_add_up_to_those_of_the_whole(make_e_step):
    data = Dataset(torch.randn(3, 2), torch.randint(3, (10,)), LENGTHS)
    e_step = make_e_step(data)
    first = e_step(replace(data, rows=data.rows[:4], lengths=LENGTHS[:2]))
    second = e_step(replace(data, rows=data.rows[4:], lengths=LENGTHS[2:]))
    assert_close(vars(first + second), vars(e_step(data)))


@pytest.mark.parametrize(("dimensions", "expected"), [(9, 0.12 * 3), (100, 0.6)])
def test_the_temperature_of_uncorrelated_vectors_stays_below_the_critical_one(dimensions, expected):
    # Whatever the variances, every eigenvalue of the correlation matrix is 1.
    covariance = (1 + torch.rand(dimensions)).diag()
    assert temperature(covariance) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("hard", [False, True])
def test_the_trees_e_step_equals_brute_force(hard):
    data = as_observed(torch.randint(3, (10,)), LENGTHS, 3)
    grammar = [
        torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in GRAMMAR_SHAPES
    ]
    total = 0
    for tags in data.rows.split(LENGTHS.tolist()):
        scores = brute.tagged_trees(*grammar, torch.eye(3)[tags].log())[1]
        total = total + (scores[scores.argmax()] if hard else scores.logsumexp(0))
    counts = tree_start.e_step(grammar, data, None, hard)
    assert counts.total == pytest.approx(total.item())
    assert_close(counts.prior, torch.autograd.grad(total, grammar))


def test_merging_joins_the_states_that_are_alike_and_keeps_every_count():
    twins = torch.tensor([0, 1, 2, 1, 0])
    transition = 100 * torch.rand(3, 3).double()[twins][:, twins]
    words = 100 * torch.eye(5).double()
    counts = Statistics((transition[0], transition), words, 0.0, 500)
    merged = merge_states(counts, 3 * torch.eye(3)[twins] + 0.01 * torch.randn(5, 3), 3)
    new_state = merged.words.argmax(1)
    assert all(
        (new_state[a] == new_state[b]) == (twins[a] == twins[b])
        for a, b in itertools.combinations(range(5), 2)
    )
    assert_close(merged.prior[1][new_state[0], new_state[2]], transition[[0, 4], 2].sum())
    assert_close([table.sum() for table in merged.prior], [table.sum() for table in counts.prior])


def test_many_merges_at_once_equal_one_at_a_time():
    transition, means = 50 * torch.rand(14, 14).double() ** 4, 0.2 * torch.randn(14, 3).double()
    counts = Statistics((transition[0], transition), transition.sum(0).diag(), 0.0, 1)
    single = counts
    for states in range(13, 3, -1):
        centres = single.words.T @ means / single.words.sum(0)[:, None]
        single = merge_states(single, centres, states)
    assert_close(merge_states(counts, means, 4).words, single.words)


def test_with_like_transitions_a_merge_adds_the_least_squared_error():
    sizes = torch.tensor([400.0, 300, 20, 10]).double()
    transition = sizes.outer(sizes) / sizes.sum()
    counts = Statistics((sizes, transition), sizes.diag(), 0.0, 730)
    # The two large states are the closest, but joining them would move many more words.
    means = torch.tensor([[0.0], [10], [100], [120]])
    merged = merge_states(counts, means, 3)
    assert merged.words.argmax(1).tolist() == [0, 1, 2, 2]


@pytest.mark.parametrize("mirrored", [False, True])
def test_roles_make_a_closed_class_a_leaf_that_leans_on_its_phrase(mirrored):
    article, noun, verb = range(3)
    tags = torch.tensor([article, noun, verb, article, noun]).repeat(300)
    words = torch.where(tags == article, 0, 1000 * tags + torch.randint(200, tags.shape))
    if mirrored:
        tags, words = tags.flip(0), words.flip(0)
    tagged = as_observed(tags, torch.full([300], 5), 3)
    bias = role_bias(tagged, words, function_heads=False, weights=Roles())
    assert bias.root.argmax() == verb and bias.root.argmin() == article
    assert bias.attachment.mean((1, 2, 3)).argmin() == article
    before, after = bias.attachment[noun, :, 1, article]
    assert (after > before) == mirrored


def test_neighbour_vectors_keep_the_hellinger_affinity_of_contexts():
    sentences = [[0, 1, 2], [3], [0, 3, 1, 1], [2, 0]]
    data = Dataset(torch.arange(4), torch.tensor([*itertools.chain(*sentences)]), LENGTHS)
    counts = torch.zeros(4, 2, 5)  # The last neighbour is the sentence's edge.
    for words in sentences:
        for before, word, after in zip([4, *words], words, [*words[1:], 4], strict=False):
            counts[word, [0, 1], [before, after]] += 1
    square_roots = (counts / counts.sum((1, 2), keepdim=True)).sqrt().flatten(1)
    vectors = neighbour_vectors(data)
    assert_close(vectors @ vectors.T, square_roots @ square_roots.T)


@pytest.mark.parametrize(("length", "root_at_ends"), [(4, True), (5, False)])
def test_viterbi_em_first_keeps_the_root_of_a_long_sentence_off_its_ends(length, root_at_ends):
    # Each word's tag is its position.
    data = as_observed(torch.arange(length).repeat(40), torch.full([40], length), length)
    (root_counts, _, _), _ = tree_start.viterbi_em(data, extended=False, iterations=0)
    was_root = (root_counts > 1).tolist()  # Smoothing alone gives less than 1.
    assert was_root[0] == was_root[-1] == root_at_ends
    assert all(was_root[1:-1])


def log_probability_of_chain(left, right):
    """Score a first tree with so many words on each side of its root, in the order of CKY.

    A head takes its right dependent, stops on the right, takes its left one, and stops on the left.
    """
    stop_at_once, stop_later = math.log(0.3), math.log(1 - 0.3)
    attach = math.log(1 - math.exp(stop_at_once)) + math.log(1 / 3)
    score = stop_at_once
    if right:
        score = stop_later + (attach + log_probability_of_chain(0, right - 1))
    if left:
        return stop_later + (attach + log_probability_of_chain(left - 1, 0) + score)
    return stop_at_once + score


@pytest.mark.parametrize("length", range(2, 11))
def test_viterbi_em_first_takes_the_roots_that_tie_in_floating_point(length):
    places = np.arange(length)
    scores = [log_probability_of_chain(left, length - 1 - left) + math.log(0.02) for left in places]
    assert scores == pytest.approx([scores[0]] * length)
    is_allowed = (length < 5) | ((places > 0) & (places < length - 1))
    expected = is_allowed & np.equal(scores, max(scores))

    data = as_observed(torch.arange(length).repeat(100), torch.full([100], length), length)
    (root_counts, _, _), _ = tree_start.viterbi_em(data, extended=False, iterations=0)
    assert (root_counts > 1).tolist() == expected.tolist()
