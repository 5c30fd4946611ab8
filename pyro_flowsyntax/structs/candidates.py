"""Decoding trees over each word's candidate tags: those whose emission score is not -inf.

This is Eisner's algorithm with one chart column for each of a sentence's N pairs of a word and a
candidate tag. It takes O(TN²) time, so it is the quickest decoder when words have few tags. It
has no torch version and no gradients. `tree_algorithms.choose` says when it applies.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from .compiled import in_threads, to_array
from .potentials import GO, LEFT, RIGHT, STOP, TreePotentials
from .semiring import centre_emission


def log_partition(scores: TreePotentials, lengths: Tensor) -> Tensor:
    """Return the log of the summed weight of all tagged trees [B], without a gradient."""
    from .candidates_cpu import sums

    totals, unused = np.zeros(len(lengths)), np.zeros((0, 0, 0))
    outside = False
    taken_out = _run_kernel(sums, scores, lengths, outside, totals, unused, unused)
    return torch.from_numpy(totals + taken_out).to(scores.emission)


def best_trees(scores: TreePotentials, lengths: Tensor) -> Tensor:
    """Return each word's tag and head in the best tree [B, T, 2], -1 on padding."""
    from .candidates_cpu import maxima

    trees = np.full((*scores.emission.shape[:2], 2), -1)
    _run_kernel(maxima, scores, lengths, trees)
    return torch.from_numpy(trees).to(lengths.device)


def marginals(scores: TreePotentials, lengths: Tensor) -> tuple[Tensor, Tensor]:
    """Return the marginals of arcs [B, T dependent, T + 1 head] and of tags [B, T, K]."""
    from .candidates_cpu import sums

    batch, size, _ = scores.emission.shape
    arcs, tags = np.zeros((batch, size, size + 1)), np.zeros(scores.emission.shape)
    outside = True
    _run_kernel(sums, scores, lengths, outside, np.zeros(batch), arcs, tags)
    return torch.from_numpy(arcs).to(scores.emission), torch.from_numpy(tags).to(scores.emission)


def _run_kernel(
    kernel: Callable, scores: TreePotentials, lengths: Tensor, *outputs: object
) -> np.ndarray:
    """Let the kernel fill its outputs, and return what was taken out of the scores first [B]."""
    from .candidates_cpu import Weights, run

    root, decision, attachment = (table[0, 0].double() for table in scores.grammar)
    stop = decision[..., STOP].movedim(0, 2)  # [side, valence, K]
    # [side, valence, K head, K dependent]: the head continues, and draws the dependent's tag.
    attach = (attachment + decision[..., GO, None]).permute(1, 2, 0, 3)
    link = torch.stack([attach[LEFT].mT, attach[RIGHT]])  # by the earlier word's tag first
    emission, taken_out = centre_emission(scores.emission, lengths)
    weights = Weights(
        root=to_array(root.exp()),
        stop=to_array(stop.exp()),
        link=to_array(link.exp()),
        emission=to_array(emission),
        arcs=np.exp(to_array(scores.all_arcs())),
    )
    sizes = lengths.cpu().contiguous().numpy()
    in_threads(run, len(sizes), kernel, sizes, weights, *outputs)
    return to_array(taken_out)
