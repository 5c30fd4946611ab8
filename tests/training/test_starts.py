import itertools
from dataclasses import replace

import brute
import pytest
import torch
from torch.testing import assert_close

from pyro_flowsyntax.training import em, tree_start
from pyro_flowsyntax.training.data import Dataset, as_observed
from pyro_flowsyntax.training.merging import merge_states
from pyro_flowsyntax.training.neighbours import neighbour_vectors
from pyro_flowsyntax.training.roles import Roles, role_bias
from pyro_flowsyntax.training.statistics import Statistics
from pyro_flowsyntax.training.tag_start import near_the_mean

LENGTHS = torch.tensor([3, 1, 4, 2])
GRAMMAR = [(3,), (3, 2, 2, 2), (3, 2, 2, 3)]


def test_the_statistics_of_shares_add_up_to_those_of_the_whole():
    data = Dataset(torch.randn(3, 2), torch.randint(3, (10,)), LENGTHS)
    model, grammar = near_the_mean(data, 2, False), [torch.randn(shape) for shape in GRAMMAR]
    for e_step in (
        lambda share: em.e_step(model, share),
        lambda share: tree_start.e_step(grammar, replace(share, values=torch.arange(3)), None),
    ):
        first = e_step(replace(data, rows=data.rows[:4], lengths=LENGTHS[:2]))
        second = e_step(replace(data, rows=data.rows[4:], lengths=LENGTHS[2:]))
        assert_close(vars(first + second), vars(e_step(data)))


@pytest.mark.parametrize("hard", [False, True])
def test_the_trees_e_step_equals_brute_force(hard):
    data = as_observed(torch.randint(3, (10,)), LENGTHS, 3)
    grammar = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in GRAMMAR]
    total = 0
    for tags in data.rows.split(LENGTHS.tolist()):
        scores = brute.tagged_trees(*grammar, torch.eye(3)[tags].log())[1]
        total = total + (scores[scores.argmax()] if hard else scores.logsumexp(0))
    found = tree_start.e_step(grammar, data, None, hard)
    assert found.total == pytest.approx(total.item())
    assert_close(found.prior, torch.autograd.grad(total, grammar))


def test_merging_joins_the_states_that_are_alike_and_keeps_every_count():
    twins = torch.tensor([0, 1, 2, 1, 0])
    transition = 100 * torch.rand(3, 3).double()[twins][:, twins]
    words = 100 * torch.eye(5).double()
    counts = Statistics((transition[0], transition), words, 0.0, 500)
    merged = merge_states(counts, 3 * torch.eye(3)[twins] + 0.01 * torch.randn(5, 3), 3)
    owner = merged.words.argmax(1)
    assert all(
        (owner[a] == owner[b]) == (twins[a] == twins[b])
        for a, b in itertools.combinations(range(5), 2)
    )
    assert_close(merged.prior[1][owner[0], owner[2]], transition[[0, 4], 2].sum())
    assert_close([table.sum() for table in merged.prior], [table.sum() for table in counts.prior])


def test_many_merges_at_once_equal_one_at_a_time():
    transition, means = 50 * torch.rand(14, 14).double() ** 4, 0.2 * torch.randn(14, 3).double()
    counts = single = Statistics((transition[0], transition), transition.sum(0).diag(), 0.0, 1)
    for states in range(13, 3, -1):
        centres = single.words.T @ means / single.words.sum(0)[:, None]
        single = merge_states(single, centres, states)
    assert_close(merge_states(counts, means, 4).words, single.words)


@pytest.mark.parametrize("mirrored", [False, True])
def test_roles_make_a_closed_class_a_leaf_that_leans_on_its_phrase(mirrored):
    article, noun, verb = range(3)
    tags = torch.tensor([article, noun, verb, article, noun]).repeat(300)
    words = torch.where(tags == article, 0, 1000 * tags + torch.randint(200, tags.shape))
    if mirrored:
        tags, words = tags.flip(0), words.flip(0)
    bias = role_bias(as_observed(tags, torch.full([300], 5), 3), words, False, Roles())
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
    roots = (counts / counts.sum((1, 2), keepdim=True)).sqrt().flatten(1)
    vectors = neighbour_vectors(data)
    assert_close(vectors @ vectors.T, roots @ roots.T)


@pytest.mark.parametrize("size, ends", [(4, True), (5, False)])
def test_the_papers_first_pass_keeps_a_long_sentences_root_off_its_ends(size, ends):
    data = as_observed(torch.arange(size).repeat(40), torch.full([40], size), size)
    (roots, _, _), _ = tree_start.viterbi_em(data, False, 0)
    assert (roots > 1).tolist() == [ends, *[True] * (size - 2), ends]
