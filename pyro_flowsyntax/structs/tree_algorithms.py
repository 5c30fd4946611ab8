"""The one place that chooses among the algorithms over trees.

All of them give the same answers. They differ in the scores that they can take, and in speed.

| module | takes | time |
| --- | --- | --- |
| `tree` | arcs that are scored by their tags and their length | T³K + T²K² |
| `eisner` | any scores, with up to M possible tags for a word | T³M² |
| `candidates` | one grammar, and N pairs of a word and a possible tag; no gradients | TN² |
"""

from collections.abc import Callable
from typing import Any, Literal

import torch

from . import candidates, eisner, tree
from .compiled import kernels_apply
from .potentials import TreePotentials
from .semiring import LARGEST_SAFE_SCORE, rescalable

Query = Literal["log_partition", "marginals", "best_trees", "top_items"]

MOST_CANDIDATES = 4000  # in a sentence, whose chart holds three times their square
_LOWEST_ARC = -150.0  # nats; below this, the chart over candidates could underflow


def choose(query: Query, scores: TreePotentials, *, decoding: bool = False) -> Callable[..., Any]:
    """Return the function that answers a query about these scores.

    Args:
        query: The name of the function that is wanted. Each takes the scores and the lengths,
            and `top_items` a semiring too.
        scores: The potentials of a batch.
        decoding: Whether the caller needs no gradient and expects few possible tags per word.
    """
    if decoding and query != "top_items" and _fits_chart_of_candidates(scores):
        return getattr(candidates, query)

    algorithm = eisner if scores.by_word else tree
    if query == "best_trees":
        return algorithm.best_trees
    if query == "top_items":
        return algorithm.top_items

    compiled = kernels_apply(*scores.grammar)
    if query == "log_partition":
        return algorithm.log_partition if compiled else algorithm.log_partition_in_torch
    if algorithm is tree:
        # Its torch version takes a pass for each word, so the kernel wins even from a GPU.
        compiled = rescalable(*scores.grammar)
    return algorithm.marginals if compiled else algorithm.marginals_in_torch


def _fits_chart_of_candidates(scores: TreePotentials) -> bool:
    """Return whether there is one grammar, no word or arc is ruled out, and candidates are few."""
    one_grammar = all(table.shape[:2] == (1, 1) for table in scores.grammar)
    if not one_grammar or not rescalable(*scores.grammar) or not len(scores.emission):
        return False
    lowest_arc, highest_arc = scores.all_arcs().aminmax()
    arcs_in_range = lowest_arc > _LOWEST_ARC and highest_arc < LARGEST_SAFE_SCORE
    possible = scores.emission.isfinite()
    every_word_has_a_tag = possible.any(-1).all()
    few_candidates = possible.sum((1, 2)).max() <= MOST_CANDIDATES
    are_numbers = (scores.emission < torch.inf).all()  # and not NaN
    return bool(are_numbers and arcs_in_range and every_word_has_a_tag and few_candidates)
