"""The choice of algorithm, as a table."""

import pytest
import torch

from pyro_flowsyntax.structs.potentials import TreePotentials
from pyro_flowsyntax.structs.tree_algorithms import choose

B, T, K = 2, 3, 4


def scores(**changes):
    shapes = (1, 1, K), (1, 1, K, 2, 2, 2), (1, 1, K, 2, 1, K), (B, T, K)
    return TreePotentials(*map(torch.zeros, shapes))._replace(**changes)


def one_entry(value, *shape):
    table = torch.zeros(shape)
    table.view(-1)[1] = value
    return table


SCORES = {
    "plain": scores(),
    "length penalty": scores(length_penalty=0.2),
    "arcs": scores(arcs=torch.zeros(B, T, T + 1)),
    "a banned arc": scores(arcs=one_entry(-torch.inf, B, T, T + 1)),
    "arcs far apart": scores(arcs=one_entry(-400, B, T, T + 1)),
    "grammar by sentence": scores(root=torch.zeros(B, 1, K)),
    "grammar by position": scores(root=torch.zeros(1, T, K)),
    "a banned rule": scores(root=one_entry(-torch.inf, 1, 1, K)),
    "a banned rule, arcs": scores(root=one_entry(-torch.inf, 1, 1, K), arcs=torch.zeros(1, T, 4)),
    "a banned tag": scores(emission=one_entry(-torch.inf, B, T, K)),
    "an infinite tag": scores(emission=one_entry(torch.inf, B, T, K)),
    "not a number": scores(emission=one_entry(torch.nan, B, T, K)),
    "no possible tag": scores(emission=torch.full((B, T, K), -torch.inf)),
    "4,004 candidates": scores(emission=torch.zeros(1, 1001, K)),
}
# The module, whether its kernel runs, and the module when decoding.
TABLE = [
    ("plain", "tree", True, "candidates"),
    ("length penalty", "tree", True, "candidates"),
    ("arcs", "eisner", True, "candidates"),
    ("a banned arc", "eisner", True, "eisner"),
    ("arcs far apart", "eisner", True, "eisner"),
    ("grammar by sentence", "tree", True, "tree"),
    ("grammar by position", "eisner", True, "eisner"),
    ("a banned rule", "tree", False, "tree"),
    ("a banned rule, arcs", "eisner", False, "eisner"),
    ("a banned tag", "tree", True, "candidates"),
    ("an infinite tag", "tree", True, "tree"),
    ("not a number", "tree", True, "tree"),
    ("no possible tag", "tree", True, "tree"),
    ("4,004 candidates", "tree", True, "tree"),
]


def chosen(query, potentials, **options):
    function = choose(query, potentials, **options)
    return function.__module__.rpartition(".")[2], function.__name__


@pytest.mark.parametrize(("kind", "module", "compiled", "decoder"), TABLE)
def test_the_choice_of_algorithm(kind, module, compiled, decoder):
    suffix = "" if compiled else "_in_torch"
    for query in "log_partition", "marginals":
        assert chosen(query, SCORES[kind]) == (module, query + suffix)
        assert chosen(query, SCORES[kind], decoding=True) == (decoder, query + suffix)
    assert chosen("best_trees", SCORES[kind]) == (module, "best_trees")
    assert chosen("best_trees", SCORES[kind], decoding=True) == (decoder, "best_trees")
    assert chosen("top_items", SCORES[kind], decoding=True) == (module, "top_items")


def test_torch_func_gets_the_torch_version():
    def total(emission):
        assert chosen("log_partition", scores()) == ("tree", "log_partition_in_torch")
        potentials = scores(emission=emission)
        return choose("log_partition", potentials)(potentials, torch.tensor([T, T])).sum()

    marginals = torch.func.grad(total)(torch.zeros(B, T, K))
    torch.testing.assert_close(marginals, torch.full((B, T, K), 1 / K))
