"""The classifier of relations, when it learns from a teacher's soft labels."""

import torch
from torch.nn.functional import one_hot

from pyro_flowsyntax.training.relations import Arcs, Relations

NAMES = ["det", "amod", "case", "never"]


def test_a_student_is_more_accurate_than_its_erratic_teacher():
    torch.manual_seed(0)
    truth = torch.randint(3, [3000])
    arcs = Arcs(torch.randn(3000, 4), one_hot(truth).float(), torch.zeros(3000, dtype=torch.long))
    guesses = truth.where(torch.rand(3000) < 0.6, torch.randint(3, [3000]))
    labels = one_hot(guesses, len(NAMES)).float()

    student = Relations.fit_soft_labels(arcs, labels, NAMES, "root")
    probabilities = student(arcs).exp()

    assert (guesses == truth).float().mean() < 0.8
    assert probabilities.argmax(1).equal(truth)
    # It learns how often the teacher says each thing: 0.6 + 0.4 / 3 for the true relation.
    assert abs(probabilities.gather(1, truth[:, None]).mean() - 0.733) < 0.03
    assert probabilities[:, NAMES.index("never")].max() < 1e-3
