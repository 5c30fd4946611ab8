"""A model of any structure is trained, saved and decoded as a tagger."""

import pyro
import pyro.distributions as dist
import pytest
import torch
from helpers import same_weights
from pyro.nn import PyroSample
from torch.testing import assert_close

import pyro_flowsyntax as fs

K, D = 6, 12
PRIORS = {
    "second order": lambda: fs.SecondOrderPrior(K),
    "crossing": lambda: fs.CrossingPrior(K, reach=3),
    "pcfg": lambda: fs.PCFGPrior(K, labels=3, branching="left"),
}
QUICK = {"restarts": 1, "progress": False}


@pytest.mark.parametrize(
    ("kind", "emission"),
    [*((kind, "flow") for kind in PRIORS), ("crossing", "discrete"), ("pcfg", "discrete")],
)
def test_training_saving_and_decoding(kind, emission, toy, toy_vectors, tmp_path):
    corpus = sorted(toy, key=len)[:60]
    if emission == "flow":
        options = {"vectors": toy_vectors}
        emission = fs.FlowEmission(fs.GaussianEmission(K, D), fs.nice(D, 2))
    else:
        options = {}
        emission = fs.CategoricalEmission(K, len({word for s in corpus for word in s}))
    model = fs.TagModel(PRIORS[kind](), emission)
    untrained = fs.train_tagger(corpus, model=model, epochs=0, **options, **QUICK)
    tagger = fs.train_tagger(corpus, init=untrained, epochs=3, progress=False)
    assert tagger.score(corpus)["per_word"] > untrained.score(corpus)["per_word"]
    for before, after in zip(model.tables(), tagger.model.tables(), strict=True):
        assert not torch.equal(before, after)

    tagger.save(tmp_path / "tagger.fsx")
    loaded = fs.load(tmp_path / "tagger.fsx")
    assert same_weights(loaded, tagger) and loaded.model.prior.settings == model.prior.settings
    assert loaded.info()["model"]["prior"] == type(model.prior).__name__

    sentences = [toy[0], [], corpus[0], toy[1]]
    tagged = loaded.tag(sentences, confidence=True)
    for sentence, z, tags in zip(sentences, loaded.structures(sentences), tagged.tags, strict=True):
        assert [str(tag) for tag in model.structure.tags_of(z).tolist()] == list(tags)
        if sentence:
            assert_close(z, tagger.posterior([sentence]).mode[0])
    assert loaded.decode(toy[:2], loaded.posterior(toy[:2]).mode).tags == loaded.tag(toy[:2]).tags
    [safest] = loaded.structures(toy[:1], minimum_risk=True)
    assert_close(safest, tagger.posterior(toy[:1]).minimum_risk()[0])
    assert loaded.tag([toy[0][:2]], known=[[None, 4]]).tags[0][1] == "4"


def test_a_second_order_chain_learns_what_a_first_order_one_cannot():
    tags = torch.tensor([0, 0, 1, 1]).repeat(3)
    points = [(3.0 * tags[:, None] + 0.3 * torch.randn(12, 2)).numpy() for _ in range(20)]
    scores = []
    for prior in fs.MarkovPrior(2), fs.SecondOrderPrior(2):
        model = fs.TagModel(prior, fs.GaussianEmission(2, 2, variance=0.09))
        tagger = fs.train_tagger(points, model=model, epochs=15, learning_rate=0.2, **QUICK)
        scores.append(tagger.score(points)["per_word"])
    assert scores[1] - scores[0] > 0.4  # Each tag costs the first-order chain log 2.
    assert len(tagger.top_k(points[:1], 3)[0]) == 3


def test_what_a_structure_lacks_is_refused(toy, toy_vectors):
    def train(corpus, **options):
        model = fs.TagModel(PRIORS["pcfg"](), fs.GaussianEmission(K, D))
        return fs.train_tagger(corpus, model=model, vectors=toy_vectors, **options, **QUICK)

    tagger = train(toy[:30], epochs=0)
    for attempt, message in [
        (lambda: train([*toy[:30], ["the"] * 251]), "at most 250 words"),
        (lambda: tagger.tag([["the"] * 251]), "at most 250 words"),
        (lambda: tagger.tag(toy[:1], explicit=True), "no explicit form"),
        (lambda: tagger.top_k(toy[:1], 2), "more than tags"),
        (lambda: fs.PCFGPrior(K, labels=0), "at least 1"),
        (lambda: fs.CrossingPrior(K, reach=0), "at least 1"),
        (lambda: fs.plots.transitions(tagger), "no table of transitions"),
    ]:
        with pytest.raises(fs.InputError, match=message):
            attempt()


@pytest.mark.parametrize(("kind", "table"), [("second order", "bigram"), ("pcfg", "rules")])
def test_each_particle_has_its_own_tables(kind, table):
    prior = PRIORS[kind]()
    shape = getattr(prior, table).shape
    setattr(prior, table, PyroSample(dist.Normal(torch.zeros(shape), 1.0).to_event(len(shape))))
    particles = torch.randn(2, 1, *shape)
    *_, together = pyro.condition(prior, {table: particles})()
    for particle, found in zip(particles, together, strict=True):
        *_, expected = pyro.condition(prior, {table: particle[0]})()
        assert_close(found[0], expected)
