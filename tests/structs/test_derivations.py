import brute
import pytest
import torch
from torch.testing import assert_close

from pyro_flowsyntax.structs import derivations, tree, tree_paths
from pyro_flowsyntax.structs.potentials import TreePotentials
from pyro_flowsyntax.structs.semiring import MAX


@pytest.mark.parametrize("has_ties", [False, True])
def test_every_tree_comes_once_and_in_order_though_few_ways_are_ranked(monkeypatch, has_ties):
    monkeypatch.setattr(derivations, "_FEWEST_RANKED", 2)
    torch.manual_seed(0)
    shapes = (1, 1, 3), (1, 1, 3, 2, 2, 2), (1, 1, 3, 2, 2, 3), (1, 3, 3)
    tables = [torch.randn(shape).double() for shape in shapes]
    scores = TreePotentials(*(table.round() if has_ties else table for table in tables))
    lengths = torch.tensor([3])
    _, expected = brute.tagged_trees(*(table[0] for table in scores.tables), 0)

    [top] = tree.top_items(scores, lengths, MAX)
    found = list(derivations.best_first(top, names="abc"))
    trees = torch.from_numpy(derivations.to_structures([found], (len(found), 1, 3, 2)))
    assert len(trees.unique(dim=0)) == len(expected)
    assert_close(tree_paths.score(scores, lengths, trees)[:, 0], expected.sort(descending=True)[0])
