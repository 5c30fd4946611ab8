"""Brown, Della Pietra, deSouza, Lai and Mercer 1992, "Class-Based n-gram Models of Natural
Language", fitted by the exchange algorithm (Kneser and Ney 1993).

Each word has one class, so the HMM's likelihood is, but for a constant,

    Σ N(c, c') log N(c, c') - 2 Σ N(c) log N(c)

Word after word moves to the class that raises it most.
"""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from scipy.special import xlogy

from pyro_flowsyntax import stages


def _growth(counts: np.ndarray, more: np.ndarray) -> np.ndarray:
    return xlogy(counts + more, counts + more) - xlogy(counts, counts)


def class_pairs(pairs: sparse.csr_array, classes: np.ndarray) -> np.ndarray:
    members = sparse.csr_array((np.ones(len(classes)), (np.arange(len(classes)), classes)))
    return (members.T @ pairs @ members).toarray()


def exchange(pairs: sparse.csr_array, classes: np.ndarray, passes: int = 12) -> np.ndarray:
    """Classes [V + 1] from the words' pairs. The last word and class are a sentence's edge."""
    classes, sizes, repeats = classes.copy(), pairs.sum(1), pairs.diagonal()
    table, others = class_pairs(pairs, classes), pairs - sparse.diags_array(repeats)
    totals, sides = table.sum(1), (others.tocsr(), others.T.tocsr())
    for _ in range(passes):
        before = classes.copy()
        for word in np.argsort(-sizes[:-1], kind="stable"):
            spans = (slice(*side.indptr[word : word + 2]) for side in sides)
            right, left = (
                np.bincount(classes[side.indices[span]], side.data[span], len(table))
                for side, span in zip(sides, spans, strict=True)
            )
            for sign in -1, 1:  # It leaves its class, and joins the best.
                own = classes[word]
                table[own] += sign * right
                table[:, own] += sign * left
                table[own, own] += sign * repeats[word]
                totals[own] += sign * sizes[word]
                if sign > 0:
                    break
                gains = _growth(table[:, right > 0], right[right > 0]).sum(1)
                gains += _growth(table[left > 0].T, left[left > 0]).sum(1)
                inside = table.diagonal()  # Both sums have reached this cell.
                gains += _growth(inside + left, right + repeats[word]) - _growth(inside, right)
                classes[word] = (gains - 2 * _growth(totals, sizes[word]))[:-1].argmax()
        if np.array_equal(before, classes):
            break
    return classes


def cluster(run: Any) -> Any:
    tagger, states, edge = run.analyser, len(run.analyser.names), len(run.analyser.vocabulary)
    pairs = sparse.csr_array((edge + 1, edge + 1))
    for x, lengths, _ in run.batches():
        inside = (torch.arange(x.size(1)) < lengths[:, None]) & (x >= 0)
        words = np.pad(x.where(inside, edge).numpy(), [(0, 0), (1, 1)], constant_values=edge)
        first, second = words[:, :-1].ravel(), words[:, 1:].ravel()
        pairs += sparse.csr_array((1.0 * (first + second < 2 * edge), (first, second)), pairs.shape)
    # The commonest words find their classes first, while all the others share one.
    start, common = np.append(np.full(edge, states - 1), states), min(4 * states, edge)
    with run.seeded():
        start[:common] = torch.randint(states - 1, [common]).numpy()
    classes = exchange(pairs, start)
    table = torch.tensor(class_pairs(pairs, classes))
    tagger.model.prior.m_step(table[-1, :-1], table[:-1, :-1])
    # So large a count leaves a word no other class.
    counts = np.eye(states)[classes[:-1]] * 1e4 * pairs.sum(1)[:-1, None]
    tagger.model.emission.m_step(torch.arange(edge), torch.tensor(counts))
    return run


PRESETS = {"brown": (stages.BuildTagger(emission="discrete"), cluster)}
