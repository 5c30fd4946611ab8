"""Run as a module, this compiles the kernels of a default parser into numba's cache."""

import numpy as np
import torch

from . import baum_welch_cpu, candidates, chain, eisner
from .potentials import ChainPotentials, TreePotentials


def precompile() -> None:
    """Run each kernel once on a tiny input, in the order in which training needs them."""
    one_word = np.zeros(1), np.ones(1)
    for dtype in np.float32, np.float64:
        probabilities = [np.ones(shape, dtype) for shape in ((2,), (2, 2), (2, 2))]
        baum_welch_cpu.expected_counts(*one_word, *probabilities)

    lengths, emission = torch.tensor([3, 3]), torch.zeros(2, 3, 2)
    initial, transition = torch.zeros(1, 2), torch.zeros(1, 1, 2, 2)
    chain.log_partition(ChainPotentials(initial, transition, emission), lengths)
    words = torch.zeros(10_000, dtype=torch.long)  # Fewer would not need the kernel.
    chain.best_tags(initial, transition[0], emission[0], words, torch.tensor([len(words)]))

    shapes = (1, 1, 2), (1, 1, 2, 2, 2, 2), (1, 1, 2, 2, 1, 2)
    root, decision, attachment = map(torch.zeros, shapes)
    trees = TreePotentials(root, decision, attachment, emission)
    eisner.log_partition(trees, lengths)
    candidates.marginals(trees, lengths)
    eisner.best_heads(torch.zeros(2, 3, 4), lengths)


if __name__ == "__main__":
    precompile()
