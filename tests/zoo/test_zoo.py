"""Each rival against an independent answer, and as a preset that saves and loads."""

import ast
import itertools
import math
from collections import Counter
from pathlib import Path

import brute
import numpy as np
import pytest
import torch
from helpers import same_weights, shaken
from hmmlearn.hmm import CategoricalHMM
from scipy import sparse
from torch.testing import assert_close

import pyro_flowsyntax as fs
from pyro_flowsyntax.plugins import PRESETS
from pyro_flowsyntax.zoo import (
    brown,
    crf_autoencoder,
    feature_hmm,
    harmonic,
    lexicalised_dmv,
    neural_dmv,
    neural_hmm,
    unambiguous_dmv,
)

WORDS = ["a", "owl", "Owls", "x-2", "internationalisation"]
LENGTHS = torch.tensor([3, 2])


def test_the_zoo_imports_only_public_names():
    for file in Path(brown.__file__).parent.glob("*.py"):
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("pyro_flowsyntax"):
                assert node.module == "pyro_flowsyntax"
                assert {alias.name for alias in node.names} <= set(fs.__all__)
            assert getattr(node, "level", 0) < 2
            assert not (getattr(node, "attr", "").startswith("_") and node.attr != "__init__")


@pytest.mark.parametrize(
    "emission",
    [
        lambda: neural_hmm.NeuralEmission(3, WORDS, spelling=False),
        lambda: neural_hmm.NeuralEmission(3, WORDS, spelling=True),
        lambda: feature_hmm.FeatureEmission(3, WORDS),
    ],
)
def test_the_hmms_equal_hmmlearn_on_their_tables(emission):
    model, peer = shaken(fs.TagModel(neural_hmm.NeuralPrior(3), emission()), 0.1), CategoricalHMM(3)
    tables = *model.tables(), model.emission(torch.arange(3)).logits
    peer.startprob_, peer.transmat_, peer.emissionprob_ = (
        table.detach().double().softmax(-1).numpy() for table in tables
    )
    x = torch.tensor([[0, 4, 2, 2, 1, 3]])
    assert model.posterior(x).log_evidence.item() == pytest.approx(peer.score(x.T.numpy()), 1e-5)


def test_the_convolutions_equal_torchs():
    ours = neural_hmm.Convolutions(WORDS, 6)
    for word, found in zip(
        ["<a>", "<owl>", "<Owls>", "<x-2>", "<intelisation>"], ours.pooled(), strict=True
    ):
        expected = []
        for size, layer in zip((2, 3, 4), ours.filters, strict=True):
            letters = ours.embed(torch.tensor([ours.letters[c] for c in word.ljust(size)]))
            weight = layer.weight.unflatten(1, (size, -1)).mT
            expected.append(torch.conv1d(letters.T, weight, layer.bias).amax(1))
        assert_close(found, torch.cat(expected).tanh())


def test_the_features_logits_are_sums_of_weights():
    emission = shaken(feature_hmm.FeatureEmission(2, ["ab", "Cb"]))
    own = [["=ab", ">b", ">ab"], ["=Cb", ">b", ">Cb", "capital"]]
    logits = torch.stack([sum(emission.weights[emission.rows[f]] for f in row) for row in own])
    assert_close(emission(torch.arange(2)).logits, logits.T.log_softmax(-1))


def test_the_lstm_hmm_sums_to_one_over_all_sentences():
    prior = neural_hmm.LSTMPrior(2, 3, vectors=False)
    model = shaken(fs.TagModel(prior, fs.CategoricalEmission(2, 3)), 1).eval()
    assert model.posterior(brute.taggings(4, 3)).log_evidence.exp().sum().item() == pytest.approx(1)


def test_no_single_move_betters_browns_classes():
    rng = np.random.default_rng(0)
    text = [rng.integers(8, size=5).tolist() for _ in range(30)]
    pairs = Counter(pair for words in text for pair in itertools.pairwise([8, *words, 8]))

    def likelihood(classes):
        moves, sizes = Counter(), Counter()
        for (first, second), count in pairs.items():
            moves[classes[first], classes[second]] += count
            sizes[classes[first]] += count
        return sum(n * math.log(n / sizes[a] / sizes[b]) for (a, b), n in moves.items())

    table = sparse.csr_array(([*map(float, pairs.values())], tuple(zip(*pairs, strict=True))))
    start = np.array([0, 1, 2, 0, 1, 2, 0, 1, 3])
    found = brown.exchange(table, start).tolist()
    assert likelihood(found) > likelihood(start)
    for word, other in itertools.product(range(8), range(3)):
        assert likelihood([*found[:word], other, *found[word + 1 :]]) <= likelihood(found) + 1e-9


def test_the_harmonic_counts_are_expectations_over_each_words_choice_of_head():
    x, shapes = torch.tensor([[0, 1, 1, 0], [1, 0, 0, 0]]), [(2,), (2, 2, 2, 2), (2, 2, 2, 2)]
    root, decision, attachment = expected = [*map(torch.zeros, shapes)]
    for tags in x[0].tolist(), x[1, :2].tolist():
        words = range(len(tags))
        for heads in itertools.product(words, repeat=len(tags)):  # A root is its own head.
            near = [[1 / abs(h - d) if h != d else 0 for h in words] for d in words]
            chance = math.prod(
                (near[d][h] / sum(near[d]) * (len(tags) - 1) or 1) / len(tags)
                for d, h in enumerate(heads)
            )
            for h, tag in enumerate(tags):
                root[tag] += chance * (heads[h] == h)
                for side, others in enumerate([words[:h], words[h + 1 :]]):
                    own = [d for d in others if heads[d] == h]
                    decision[tag, side, min(len(own), 1), 1] += chance
                    for number, d in enumerate(own):
                        decision[tag, side, min(number, 1), 0] += chance
                        attachment[tag, side, :, tags[d]] += chance
    assert_close(harmonic.harmonic_counts(x, torch.tensor([4, 2]), 2), expected)


def test_the_neural_dmv_learns_the_counts_that_it_is_given():
    prior = neural_dmv.NeuralDMVPrior(2)
    counts = [100 + 900 * torch.rand(table.shape) for table in prior()]
    prior.m_step(*counts)
    for logits, table in zip(prior(), counts, strict=True):
        assert_close(logits.softmax(-1), table / table.sum(-1, keepdim=True), atol=0.03, rtol=0)


def test_a_lexicalised_head_has_the_neural_tables_of_its_tag_moved_by_its_word():
    prior, x = lexicalised_dmv.LexicalisedPrior(2, 4), torch.randn(1, 3, 4)
    model, plain = (
        shaken(fs.TreeModel(prior, fs.GaussianEmission(2, 4))),
        neural_dmv.NeuralDMVPrior(2),
    )
    by_word = []
    for word in x[0]:
        plain.load_state_dict(prior.state_dict(), strict=False)
        plain.tags.data += prior.words(word / 2)
        by_word.append([table.log_softmax(-1) for table in plain()])
    emission = model.emission(torch.arange(2)).log_prob(x[0, :, None])
    scores = brute.tagged_trees(*map(torch.stack, zip(*by_word, strict=True)), emission)[1]
    assert_close(model.posterior(x).log_evidence[0], scores.logsumexp(0))


@pytest.mark.parametrize("sigma", [0, 0.6, 0.95])
def test_softmax_em_counts_by_the_sharpened_posterior(sigma):
    model = shaken(fs.TreeModel(fs.DMVPrior(2, True), crf_autoencoder.ObservedTags(2)), 1)
    x, tables = torch.tensor([[0, 1, 1, 0]]), [t.detach().requires_grad_() for t in model.tables()]
    scores = brute.tagged_trees(*tables, torch.eye(2)[x[0]].log())[1]
    scores = scores[scores.isfinite()]
    expected = torch.autograd.grad(scores, tables, (scores / (1 - sigma)).softmax(0))
    found = unambiguous_dmv.softmax_counts(model, x, torch.tensor([4]), sigma)
    assert_close(found, list(expected), atol=1e-4, rtol=1e-3)


def test_the_autoencoder_sums_reconstructions_over_the_crfs_trees():
    prior = shaken(crf_autoencoder.Autoencoder(3), 1)
    model, x = (
        fs.TreeModel(prior, crf_autoencoder.ObservedTags(3)),
        torch.tensor([[0, 2, 1], [1, 1, 0]]),
    )
    root, attachment = prior.root.softmax(-1), prior.attachment.softmax(-1)
    for tags, size, found in zip(x, LENGTHS, model.posterior(x, LENGTHS).log_evidence, strict=True):
        arcs, trees = (
            prior.encoder(tags[None, :size], tags[None, :size] >= 0)[0],
            brute.trees(int(size)),
        )
        encoded = torch.stack([arcs[range(size), heads].sum() for heads in trees]).softmax(0)
        decoded = [
            math.prod(
                attachment[tags[h - 1], int(d >= h), 0, tags[d]] if h else root[tags[d]]
                for d, h in enumerate(heads)
            )
            for heads in trees
        ]
        assert_close(found, (encoded @ torch.stack(decoded)).log())


PAIRED = ["neural-hmm-lstm", "neural-dmv", "lexicalised-dmv", "unambiguous-dmv"]


@pytest.mark.parametrize(
    "preset, emission", [*((name, None) for name in PRESETS), *((name, "flow") for name in PAIRED)]
)
def test_a_preset_trains_saves_and_loads(preset, emission, toy, toy_vectors, toy_tagger, tmp_path):
    corpus, options = toy[:40], {"preset": preset, "emission": emission, "progress": False}
    if preset not in ("brown", "unambiguous-dmv"):
        options["epochs"] = 1
    if PRESETS[preset][0] == "parser":
        trained = fs.train_parser(corpus, tagger=toy_tagger, **options)
    else:
        options |= {"vectors": toy_vectors, "restarts": 1} if emission else {}
        trained = fs.train_tagger(corpus, states=8, **options)
        assert emission or same_weights(trained, fs.train_tagger(corpus, states=8, **options))
    assert isinstance(trained.model.emission, fs.FlowEmission) == bool(emission)
    trained.save(tmp_path / "rival.fsx")
    loaded, held_out = fs.load(tmp_path / "rival.fsx"), [*toy[40:45], ["an", "unseen", "owl"]]
    assert same_weights(loaded, trained) and loaded.score(held_out) == trained.score(held_out)
    decode = getattr(type(loaded), "parse", None) or type(loaded).tag
    assert decode(loaded, held_out) == decode(trained, held_out)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"preset": "neural-dmv"}, "is for a parser, not a tagger"),
        ({"preset": "brown", "emission": "flow"}, "an emission of its own"),
        ({"preset": "brown", "epochs": 3}, "no use for `epochs`"),
        ({"preset": "brown", "known": []}, "cannot be combined with `known`"),
        ({"preset": "brown", "init": "flow.fsx"}, "cannot be combined with `init`"),
        ({"preset": "neural-hmm", "layers": 2}, "`layers` needs"),
    ],
)
def test_options_that_a_preset_cannot_take(toy, options, message):
    with pytest.raises(fs.InputError, match=message):
        fs.train_tagger(toy, **options)
