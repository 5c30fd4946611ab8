"""Where a parser starts: a DMV over given tags, fitted by EM."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ..models.bias import TreeBias
from ..structs import eisner
from ..structs.eisner import ArcScores
from ..structs.tree import GO, STOP
from .data import Dataset

Total = Callable[[ArcScores, Tensor], Tensor]


def _scores(tables: Sequence[Tensor], tags: Tensor) -> ArcScores:
    """The DMV's tables, looked up for the tags [B, T]."""
    root, decision, attachment = tables
    states, positions = len(root), torch.arange(tags.size(1))
    arcs = (attachment + decision[..., GO, None]).transpose(2, 3).reshape(-1, 2)
    side = (positions > positions[:, None]).long()  # [head, dependent]
    rows = (2 * tags[:, :, None] + side) * states + tags[:, None]
    arc = arcs.index_select(0, rows.flatten()).unflatten(0, rows.shape)
    return ArcScores(root[tags], decision[..., STOP][tags], arc)


def _e_step(tables: Sequence[Tensor], data: Dataset, total: Total) -> tuple[list[Tensor], float]:
    """Counts shaped like the tables, which are the gradient of `total`, and its mean per word."""
    tables = [table.detach().requires_grad_() for table in tables]
    score = 0.0
    for group in data.groups(200_000, 2):
        tags, lengths, _ = data.batch(group, torch.device("cpu"))
        summed = total(_scores(tables, tags), lengths).sum()
        summed.backward()
        score += summed.item()
    counts = [torch.zeros_like(table) if table.grad is None else table.grad for table in tables]
    return counts, score / len(data.rows)


def _m_step(counts: Sequence[Tensor], smoothing: float, extended: bool) -> list[Tensor]:
    root, decision, attachment = counts
    attachment = attachment if extended else attachment.sum(2, keepdim=True)
    tables = [(table + smoothing).log().log_softmax(-1) for table in (root, decision, attachment)]
    return [*tables[:2], tables[2].expand(-1, -1, 2, -1)]


def _uniform(states: int) -> list[Tensor]:
    shapes = (states,), (states, 2, 2, 2), (states, 2, 2, states)
    return [torch.zeros(shape).log_softmax(-1) for shape in shapes]


def biased_em(
    data: Dataset, bias: TreeBias, extended: bool, iterations: int
) -> tuple[list[Tensor], list[float]]:
    """Soft EM from the uniform grammar: the last counts, and each iteration's score."""
    root, decision, attachment = _uniform(len(data.values))
    history = []
    for _ in range(iterations):
        tables = root + bias.root, decision, attachment + bias.attachment
        counts, score = _e_step(tables, data, eisner.log_partition)
        root, decision, attachment = _m_step(counts, 0.1, extended)
        history.append(score)
    return counts, history


def viterbi_em(data: Dataset, extended: bool, iterations: int) -> tuple[list[Tensor], list[float]]:
    """The paper's start: hard EM with add-one smoothing, from a preference for short arcs."""

    def harmonic(scores: ArcScores, lengths: Tensor) -> Tensor:
        positions = torch.arange(scores.root.size(1))
        weight = -((positions - positions[:, None]).abs() + 2).log()
        # Chains of neighbours tie wherever their root is. Taking the first would fix every
        # head on the left, which hard EM never undoes, so chance decides.
        root = scores.root + 0.01 * torch.rand_like(scores.root)
        arc = scores.arc + weight[..., None]
        return eisner.best_score(scores._replace(root=root, arc=arc), lengths)

    tables = _uniform(len(data.values))
    tables[1] = torch.tensor([[0.7, 0.3], [0.3, 0.7]]).log().expand_as(tables[1])
    counts, history = _e_step(tables, data, harmonic)[0], []
    for _ in range(iterations):
        counts, score = _e_step(_m_step(counts, 1.0, extended), data, eisner.best_score)
        history.append(score)
    return [table + 0.9 for table in counts], history  # An M-step adds the last 0.1.
