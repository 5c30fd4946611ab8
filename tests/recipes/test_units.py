"""The scale, the offset and the constant columns of vectors do not change the tags."""

import numpy as np
import pytest
import torch
from gensim.models import KeyedVectors
from helpers import TOY

import pyro_flowsyntax as fs

POINTS = fs.samples.bent(100)[0]
CHANGES = {
    "small and far": lambda x: x * 0.001 + 5,
    "tiny": lambda x: x * 1e-20,
    "huge": lambda x: x * 1e20,
    "each its own": lambda x: x * np.float32([300, 0.01]) + np.float32([-40, 0.2]),
    "beyond float32": lambda x: x.astype(float) * 1e-4 + 1e6,
    "constant column": lambda x: np.insert(x, 1, 7.0, axis=1),
}
SETTINGS = {"states": 3, "restarts": 1, "epochs": 3, "batch_size": 25, "progress": False}


def agreement(first, second):
    return np.mean(np.concatenate(first) == np.concatenate(second))


@pytest.fixture(scope="module")
def plain():
    tagger = fs.train_tagger(POINTS, **SETTINGS)
    return tagger, fs.train_parser(POINTS, tagger=tagger, progress=False)


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_per_token_vectors(plain, change, tmp_path):
    points = list(map(change, POINTS))
    tagger = fs.train_tagger(points, **SETTINGS)
    fs.train_parser(points, tagger=tagger, progress=False).save(tmp_path / "parser.fsx")
    parser = fs.load(tmp_path / "parser.fsx")
    assert agreement(parser.tagger.tag(points).tags, plain[0].tag(POINTS).tags) > 0.99
    assert agreement(parser.parse(points).tags, plain[1].parse(POINTS).tags) > 0.97
    further = [
        fs.train_tagger(p, init=t, epochs=2).tag(p).tags
        for p, t in ((points, tagger), (POINTS, plain[0]))
    ]
    assert agreement(*further) > 0.99


def test_the_model_and_its_history_are_in_the_users_units(plain):
    points = [10 * x + 3 for x in POINTS]
    tagger = fs.train_tagger(points, **SETTINGS)
    x = torch.tensor(np.stack(points))
    found = tagger.model.posterior(x).log_evidence
    expected = plain[0].posterior(POINTS).log_evidence - 10 * 2 * np.log(10)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=0)
    for stage in "start", "svi":
        shifted = plain[0].history[stage][-1] - 2 * np.log(10)
        assert tagger.history[stage][-1] == pytest.approx(shifted, rel=1e-3)


def test_word_vectors(toy, toy_vectors, toy_tagger):
    changed = KeyedVectors(13)
    scaled = toy_vectors.vectors * np.logspace(-8, 3, 12, dtype=np.float32)
    changed.add_vectors(toy_vectors.index_to_key, np.insert(scaled, 4, 2.0, axis=1))
    tagger = fs.train_tagger(toy, vectors=changed, **TOY)
    assert agreement(tagger.tag(toy).tags, toy_tagger.tag(toy).tags) > 0.99
    assert agreement(tagger.ud_tagger.tag(toy).tags, toy_tagger.ud_tagger.tag(toy).tags) > 0.97


def test_svi_does_not_ruin_wide_vectors_of_unit_length(toy):
    toy, rng = toy[:200], np.random.default_rng(0)
    centres = {tag: rng.normal(size=768) for tag in sorted({t for s in toy for t in s.upos})}
    common = 3 * rng.normal(size=768)
    raw = [np.stack([common + centres[t] + 2 * rng.normal(size=768) for t in s.upos]) for s in toy]
    vectors = [x / np.linalg.norm(x, axis=1, keepdims=True) for x in raw]
    scores = []
    for epochs in 0, None:
        tagger = fs.train_tagger(
            toy, vectors=vectors, states=8, epochs=epochs, restarts=1, progress=False
        )
        scores.append(fs.evaluate_tags(toy, tagger.tag(toy, vectors=vectors))["many_to_one"])
    assert scores[1] > scores[0] - 1 > 90
