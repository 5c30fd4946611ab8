"""The pieces of a training loop of the user's own, and what can be done with its model."""

import copy

import pyro
import pytest
import torch
from helpers import assert_frequencies, is_tree, same_weights, shaken, tagger_of
from pyro.infer import SVI, Trace_ELBO
from torch.testing import assert_close

import pyro_flowsyntax as fs
from pyro_flowsyntax.vectors.lexicon import Lexicon


@pytest.fixture(scope="module")
def data(toy, toy_vectors):
    return fs.encode(toy, toy_vectors)


def train(model, data):
    with pyro.get_param_store().scope():
        fs.initialise(model, data, restarts=1)
        svi = SVI(model, lambda *args: None, pyro.optim.Adam({"lr": 0.005}), Trace_ELBO())
        for batch in data.batches(128, noise=0.7):
            svi.step(*batch, len(data))
    return model


def emission():
    return fs.FlowEmission(fs.GaussianEmission(8, 12), fs.nice(12, layers=2))


@pytest.fixture(scope="module")
def tagger(data):
    torch.manual_seed(0)
    return fs.Tagger.from_model(train(fs.TagModel(fs.MarkovPrior(8), emission()), data), data)


def test_a_loop_learns_what_the_trainer_learns(toy, tagger, untaught_tagger):
    ours, trainers = (fs.evaluate_tags(toy, t.tag(toy)) for t in (tagger, untaught_tagger))
    assert ours["many_to_one"] > trainers["many_to_one"] - 3
    assert_close(tagger.encode(toy[:5]).x, untaught_tagger.encode(toy[:5]).x, equal_nan=True)


def test_its_tagger_is_saved_and_continued(toy, tagger, tmp_path):
    tagger.save(tmp_path / "own.fsx")
    assert fs.load(tmp_path / "own.fsx").tag(toy[:20]).tags == tagger.tag(toy[:20]).tags
    stages = fs.stages.TAGGER[:3]
    same = fs.train_tagger(toy[:20], init=tagger, stages=stages, epochs=0, progress=False)
    assert same_weights(same, tagger)


def test_a_loop_for_trees_begins_with_the_trainers_grammar(toy, tagger, tmp_path):
    data, model = fs.encode(toy, tagger=tagger), fs.TreeModel(fs.DMVPrior(8), emission())
    fs.initialise(model, data)
    options = {"start": "roles", "epochs": 0, "layers": 2, "progress": False}
    expected = fs.train_parser(toy, tagger=tagger, **options)
    assert_close(model.tables(), expected.model.tables(), atol=1e-3, rtol=0)
    assert_close(model.emission.base.variance, expected.model.emission.base.variance)

    expected.bias = None
    fs.Parser.from_model(model, data).save(tmp_path / "own.fsx")
    assert fs.load(tmp_path / "own.fsx").parse(toy[:20]).heads == expected.parse(toy[:20]).heads


def test_a_parser_needs_no_tagger(toy, data, tagger, tmp_path):
    model = fs.TreeModel(shaken(fs.DMVPrior(8)), copy.deepcopy(tagger.model.emission))
    fs.Parser.from_model(model, data).save(tmp_path / "own.fsx")
    parser, sentence = fs.load(tmp_path / "own.fsx"), [["the", "owl", "finds", "a", "fox"]]
    [parsed] = parser.parse(sentence, minimum_risk=False)
    assert list(parsed.heads) == model.posterior(*tagger.encode(sentence)).mode[0, :, 1].tolist()


def test_an_epoch_has_each_sentence_once_with_noise_of_the_size_asked_for(toy, data):
    lengths = torch.cat([batch.lengths for batch in data.batches(64)])
    assert lengths.tolist() != list(map(len, toy))
    assert sorted(lengths.tolist()) == sorted(map(len, toy))
    x = []
    for noise in 0.0, 0.5:
        torch.manual_seed(0)
        x.append(next(data.batches(len(data), noise=noise)).x)
    assert (x[1] - x[0]).square().nanmean().sqrt() == pytest.approx(0.5, abs=0.05)


def test_vectors_can_stay_as_they_are(toy_vectors):
    x, _, _ = next(fs.encode([["the", "owl"]], toy_vectors, standardise=False).batches(1))
    assert_close(x[0], torch.tensor(toy_vectors[["the", "owl"]]))


def test_mistakes_are_refused(toy, toy_vectors, data, tagger):
    discrete = fs.TagModel(fs.MarkovPrior(8), fs.CategoricalEmission(8, 5))
    narrow = fs.TagModel(fs.MarkovPrior(3), fs.GaussianEmission(3, 2))
    tree = fs.TreeModel(fs.DMVPrior(3), fs.GaussianEmission(3, 12))
    uneven = fs.TagModel(fs.MarkovPrior(3), fs.GaussianEmission(8, 12))
    ids, classes = fs.encode(toy, discrete=True), fs.encode(toy[:5], tagger=tagger, discrete=True)
    mistakes = {
        "give either `vectors`": lambda: fs.encode(toy),
        "cannot be combined": lambda: fs.encode(toy, toy_vectors, tagger=tagger),
        "no words": lambda: fs.encode([], discrete=True),
        "at least 1": lambda: data.batches(0),
        "not be negative": lambda: data.batches(1, noise=torch.nan),
        "for trees": lambda: fs.initialise(tree, data),
        r"shape \[2\], and `data` has \[12\]": lambda: fs.initialise(narrow, data),
        "has 5 ids": lambda: fs.initialise(discrete, ids),
        "standardise=False": lambda: fs.Tagger.from_model(tagger.model, toy_vectors),
        "which words": lambda: fs.Tagger.from_model(discrete),
        "5 ids, and `data` has": lambda: fs.Tagger.from_model(discrete, ids),
        "more states than its prior": lambda: fs.Tagger.from_model(uneven, data),
        r"shape \[\], and `data` has \[12\]": lambda: fs.Tagger.from_model(discrete, classes),
        "needs a TagModel": lambda: fs.Tagger.from_model(tree, data),
        "3 states, and the tagger has 8": lambda: fs.Parser.from_model(tree, tagger),
        "has no words": lambda: fs.Tagger.from_model(narrow).sample(),
        "must be at least 1": lambda: tagger.sample(0),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(fs.InputError, match=message):
            mistake()


def test_sampled_words_are_the_nearest_to_what_the_flow_gives():
    flow, gaussian = shaken(fs.nice(2, 2), 0.5), fs.GaussianEmission(2, 2, variance=1e-6)
    gaussian.mean.data = torch.tensor([[3.0, 0.0], [0.0, 3.0]])
    model = fs.TagModel(shaken(fs.MarkovPrior(2), 1.0), fs.FlowEmission(gaussian, flow))
    vectors = torch.cat([flow(gaussian.mean) + 0.05, gaussian.mean]).detach().numpy()
    tagger = tagger_of(model, Lexicon.build(["a", "b", "no", "nor"], vectors), ["A", "B"])
    sentences = tagger.sample(1000, length=2)
    assert all([word.upper() for word in s] == list(s.xpos) for s in sentences)

    initial, transition = model.tables()
    drawn = torch.tensor([[word == "b" for word in sentence] for sentence in sentences]).long()
    pairs = torch.cartesian_prod(torch.arange(2), torch.arange(2))
    assert_frequencies(drawn, pairs, (initial[:, None] + transition).double().exp().flatten())


def test_a_parser_samples_trees_and_a_discrete_tagger_its_own_words(toy, toy_parser):
    sentences = toy_parser.sample(20, length=6)
    assert all(len(s) <= 6 and is_tree(s.heads) for s in sentences)
    assert len({len(s) for s in sentences}) > 1

    data = fs.encode([["b", "a", "a"]], discrete=True)
    model = fs.TagModel(fs.MarkovPrior(2), fs.CategoricalEmission(2, 2))
    model.emission.logits.data = 25 * torch.eye(2)
    [sentence] = fs.Tagger.from_model(model, data).sample(1, length=30)
    assert list(sentence) == [data.vocabulary[int(tag)] for tag in sentence.xpos]


@pytest.mark.parametrize("prior", [fs.CrossingPrior, fs.PCFGPrior])
def test_another_structure_samples_heads_only_if_it_has_them(toy, toy_vectors, prior):
    data, model = fs.encode(toy[:30], toy_vectors), fs.TagModel(prior(8), emission())
    fs.initialise(model, data, restarts=1)
    [sentence] = fs.Tagger.from_model(model, data).sample(1, length=8)
    assert is_tree(sentence.heads) if prior is fs.CrossingPrior else not any(sentence.heads)


def test_an_id_that_has_no_word_is_sampled_as_an_underscore():
    model = fs.TagModel(fs.MarkovPrior(2), fs.CategoricalEmission(2, 2))
    model.emission.logits.data = 25 * torch.eye(2)
    [sentence] = fs.Tagger.from_model(model, fs.encode([["a"]], discrete=True)).sample(1, 30)
    assert list(sentence) == ["a_"[int(tag)] for tag in sentence.xpos]
