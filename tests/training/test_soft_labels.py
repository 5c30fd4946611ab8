"""Training on soft labels, against enumeration."""

import brute
import pytest
import torch
from helpers import shaken

from pyro_flowsyntax.models.architecture import Architecture
from pyro_flowsyntax.training.data import Dataset
from pyro_flowsyntax.training.soft_labels import (
    SoftSchedule,
    initialise_from_soft_labels,
    train_on_soft_labels,
)

LENGTHS = [4, 3, 4]  # They make one batch, with padding.
STATES = 3


@pytest.fixture
def text():
    return Dataset(torch.randn(6, 4), torch.arange(sum(LENGTHS)) % 6, torch.tensor(LENGTHS))


@pytest.fixture
def model():
    architecture = Architecture(prior="markov", emission="flow", states=STATES, size=4, layers=2)
    return shaken(architecture.build())


@torch.no_grad()
def expected_log_posterior(model, text, labels):
    """Return the sum over sentences and their taggings z of q(z) log p(z | x)."""
    chain, total = model.distribution(), 0.0
    tables = chain.table("initial"), chain.table("transition")
    for x, q in zip(text.values[text.rows].split(LENGTHS), labels.split(LENGTHS), strict=True):
        z, scores = brute.chains(*tables, chain.emission.log_prob(x[:, None]))
        total += (q[torch.arange(len(q)), z].prod(1) @ scores.log_softmax(0)).item()
    return total


@pytest.mark.parametrize("kind", ["soft", "one-hot"])
def test_the_objective_is_the_expected_conditional_log_likelihood(model, text, kind):
    labels = torch.randn(sum(LENGTHS), STATES).softmax(1)
    if kind == "one-hot":
        labels = torch.eye(STATES)[labels.argmax(1)]
    before = expected_log_posterior(model, text, labels)
    schedule = SoftSchedule(steps=5, batch_words=20, noise=0)
    history = train_on_soft_labels(model, text, labels, schedule)
    assert history[0] == pytest.approx(before / schedule.batch_words, rel=1e-4)
    assert expected_log_posterior(model, text, labels) > before


def test_the_first_transitions_are_counted_within_sentences(model):
    # Each sentence is 0 1 2, so only a count across two sentences could join 2 to 0.
    text = Dataset(torch.randn(3, 4), torch.arange(300) % 3, torch.full((100,), 3))
    initialise_from_soft_labels(model, text, torch.eye(STATES)[text.rows], SoftSchedule())
    chain = model.distribution()
    expected = torch.tensor([[0, 1, 0], [0, 0, 1], [1 / 3, 1 / 3, 1 / 3]])
    torch.testing.assert_close(chain.table("transition")[0].exp(), expected, atol=0.05, rtol=0)
    assert chain.table("initial").exp()[0] > 0.95
