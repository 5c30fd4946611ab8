"""The paper's initialisation of the flow, and when it is left out."""

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors
from helpers import same_weights

import pyro_flowsyntax as fs
from pyro_flowsyntax import stages

QUICK = {"states": 8, "restarts": 1, "progress": False}
BUILD = stages.BuildTagger(standardise=False)
SVI = stages.SVI(epochs=1, learning_rate=0.01)


@pytest.fixture
def off_centre(toy_vectors):
    vectors = KeyedVectors(toy_vectors.vector_size)
    vectors.add_vectors(toy_vectors.index_to_key, toy_vectors.vectors + 2)
    return vectors


def around_flow_start(corpus, flow_start, **options):
    """Return the tags' means, and the corpus's x and e, just before the stage and just after."""
    records = []

    def record(run):
        model = run.analyser.model
        x = torch.tensor(run.analyser.word_vectors()[[word for s in corpus for word in s]])
        records.append((model.emission.base.mean.detach().clone(), x, model.latent(x).detach()))
        return run

    recipe = [BUILD, stages.TagStart(), record, flow_start, record, SVI]
    fs.train_tagger(corpus, stages=recipe, **options)
    return records


@pytest.mark.parametrize("random_couplings", [False, True])
@pytest.mark.parametrize("shift_means", [False, True])
def test_the_couplings_are_drawn_and_the_means_shifted(
    toy, off_centre, random_couplings, shift_means
):
    stage = stages.FlowStart(random_couplings=random_couplings, shift_means=shift_means)
    before, after = around_flow_start(toy[:40], stage, vectors=off_centre, **QUICK)
    (old_means, _, _), (means, x, e) = before, after
    np.testing.assert_array_equal(x[0], off_centre[toy[0][0]])  # They are not standardised.
    assert torch.equal(e, x) != random_couplings
    shift = e.mean(0) if shift_means else 0
    torch.testing.assert_close(means, old_means + shift, atol=1e-4, rtol=0)


def test_a_trained_flow_is_left_alone(toy, toy_tagger):
    before, after = around_flow_start(toy[:40], stages.FlowStart(), init=toy_tagger, progress=False)
    torch.testing.assert_close(before, after, atol=0, rtol=0)


def test_a_flow_that_is_added_to_a_gaussian_tagger_is_initialised(toy, off_centre):
    corpus = toy[:40]
    recipe = [BUILD, stages.TagStart()]
    gaussian = fs.train_tagger(
        corpus, stages=recipe, vectors=off_centre, emission="gaussian", **QUICK
    )
    options = {"init": gaussian, "layers": 2, "progress": False}
    _, (_, x, e) = around_flow_start(corpus, stages.FlowStart(), **options)
    assert not torch.equal(e, x)


def test_without_epochs_the_model_is_not_disturbed(toy, off_centre):
    options = {"vectors": off_centre, "epochs": 0, **QUICK}
    taggers = [
        fs.train_tagger(toy[:40], stages=[BUILD, stages.TagStart(), *start, SVI], **options)
        for start in ([], [stages.FlowStart()])
    ]
    assert same_weights(*taggers)
