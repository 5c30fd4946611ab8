"""Quick decoding of trees whose words have few tags each: what `senses_cpu` can take, and how."""

import numpy as np
import torch
from torch import Tensor

from .compiled import in_threads, probabilities, to_array
from .potentials import GO, LEFT, RIGHT, STOP, TreePotentials
from .semiring import SAFE_RANGE, centre_emission, rescalable

MOST = 4000  # senses in a sentence, whose chart holds three times their square
_ARC_RANGE = 150.0  # nats


def suits(scores: TreePotentials) -> bool:
    """Whether there is one grammar, no word or arc is ruled out, and the senses are few."""
    possible = scores.emission > scores.emission.amax(-1, keepdim=True) - SAFE_RANGE
    low, high = scores.all_arcs().aminmax()
    return (
        all(table.shape[:2] == (1, 1) for table in scores[:3])
        and rescalable(*scores[:3])
        and bool(low > -_ARC_RANGE and high < SAFE_RANGE / 10)
        and bool(possible.any(-1).all() and possible.sum((1, 2)).max() <= MOST)
    )


def _decode(scores: TreePotentials, lengths: Tensor, best: bool) -> list[Tensor]:
    from . import senses_cpu

    root, decision, attachment = (table[0, 0].double() for table in scores[:3])
    taken = (attachment + decision[..., GO, None]).permute(1, 2, 0, 3)  # [side, valence, K, K]
    link = torch.stack([taken[LEFT].mT, taken[RIGHT]])
    grammar = (to_array(table.exp()) for table in (root, decision[..., STOP].movedim(0, 2), link))
    emission = probabilities(centre_emission(scores.emission, lengths)[0], SAFE_RANGE)
    arcs, (batch, size, _) = np.exp(to_array(scores.all_arcs())), emission.shape
    found = (
        np.full((batch, size, 2), -1),
        np.zeros((batch, size, size + 1)),
        np.zeros_like(emission),
    )
    tables = *grammar, emission, arcs
    in_threads(senses_cpu.decode, batch, lengths.cpu().contiguous().numpy(), *tables, best, *found)
    return [torch.from_numpy(array).to(lengths.device) for array in found]


def best_trees(scores: TreePotentials, lengths: Tensor) -> Tensor:
    """[B, T, 2]: each word's tag and head, -1 on padding."""
    return _decode(scores, lengths, best=True)[0]


def marginals(scores: TreePotentials, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """As `eisner.marginals`."""
    _, arcs, tags = _decode(scores, lengths, best=False)
    return arcs.to(scores.emission), tags.to(scores.emission)
