"""The network that reads a text's statistics, with the weights that the package ships."""

import json
from dataclasses import replace

import pytest
import torch

import pyro_flowsyntax as fs
from pyro_flowsyntax.corpus.punctuation import is_punctuation
from pyro_flowsyntax.structs.eisner import best_heads
from pyro_flowsyntax.transfer.fitted_network import FLOOR, FittedNetwork, weights_path
from pyro_flowsyntax.transfer.positions import Positions
from pyro_flowsyntax.transfer.tokens import describe_tokens
from pyro_flowsyntax.transfer.word_order import WordOrder

ENGLISH = "verb-object", "prepositions", "adjective-noun", "noun-genitive"


def tokens_of(sentences, classes=None):
    words = [word for sentence in sentences for word in sentence]
    if classes is None:
        classes = [len(word) % 8 for word in words]
    kept = torch.tensor([not is_punctuation(word) for word in words], dtype=torch.bool)
    return describe_tokens(sentences, torch.tensor(classes, dtype=torch.long), kept)


def with_gold_tags(sentences):
    tags = [tag for sentence in sentences for tag in sentence.upos]
    names = sorted(set(tags))
    return tokens_of(sentences, [names.index(tag) for tag in tags]), len(names)


def arcs_of(network, tokens):
    return network.arcs(tokens, network.encode(tokens))


@pytest.fixture(scope="module")
def fitted(toy):
    return FittedNetwork.fit(*with_gold_tags(toy))


def test_punctuation_marks_its_neighbours_within_the_sentence():
    tokens = tokens_of([["«", "Owls", "，", "hunt", "。"], ["!"], [], ["Mice", "(", "flee"]])
    assert tokens.lengths.tolist() == [2, 0, 0, 2]
    quote, opening, stop, pause = 0, 1, 3, 4
    assert tokens.marks.nonzero().tolist() == [
        [0, 0, quote],
        [0, 1, pause],
        [1, 0, pause],
        [1, 1, stop],
        [2, 1, opening],
        [3, 0, opening],
    ]


def test_it_finds_the_toy_grammars_heads_and_relations(toy):
    tokens, states = with_gold_tags(toy)
    network = FittedNetwork.fit(tokens, states, ENGLISH)
    encoded = network.encode(tokens)
    heads = best_heads(network.arcs(tokens, encoded).exp(), tokens.lengths)
    gold = torch.tensor([head for sentence in toy for head in sentence.heads])
    assert (heads[heads >= 0] == gold).float().mean() > 0.7

    scores = network.syntax_network.relations(encoded, Positions(tokens.lengths).offsets(gold))
    is_root = scores.argmax(1) == network.relations.index("root")
    assert torch.equal(is_root, gold == 0)


def test_a_sentence_is_scored_alike_in_any_batch(fitted):
    sentences = [["new"], ["."], ["the", "owl", "?", "zzz"], ["a", "b", "c"], ["x", "yy"] * 200]
    tokens = tokens_of(sentences)
    together = arcs_of(fitted, tokens)
    assert together.shape == (5, 400, 401)
    assert together.isfinite().all()
    for arcs, sentence, length in zip(together, sentences, tokens.lengths.tolist(), strict=True):
        alone = arcs_of(fitted, tokens_of([sentence]))[0]
        torch.testing.assert_close(arcs[:length, : length + 1], alone, atol=1e-3, rtol=0)
        torch.testing.assert_close(alone.exp().sum(1), torch.ones(length))
        assert (arcs[length:] == FLOOR).all()


@pytest.mark.parametrize("states", [1, 300])
@pytest.mark.parametrize("text", [[["one"]], [["a", "a"], ["."]], [["\ud800", "1", "語"]]])
def test_any_text_with_a_word_can_be_fitted(text, states):
    tokens = tokens_of(text, [0] * sum(map(len, text)))
    unseen = tokens_of([["other", "words"]], [0, states - 1])
    assert arcs_of(FittedNetwork.fit(tokens, states), unseen).isfinite().all()


def test_a_text_without_words_is_refused():
    with pytest.raises(fs.InputError, match="no words"):
        FittedNetwork.fit(tokens_of([["."]]), 8)


def test_a_saved_network_scores_as_the_original_does(fitted, toy):
    meta, arrays = fitted.to_state()
    again = FittedNetwork.from_state((json.loads(json.dumps(meta)), arrays))
    tokens = tokens_of(toy[:5])
    assert torch.equal(arcs_of(again, tokens), arcs_of(fitted, tokens))
    assert again.order == fitted.order


def test_the_shipped_files_total_at_most_5_mb():
    folder = weights_path("statistics").parent
    files = [*folder.glob("*.safetensors"), *folder.glob("*.json")]
    assert {weights_path("statistics"), weights_path("contextual")} < set(files)
    assert sum(file.stat().st_size for file in files) <= 5_000_000


def test_torch_s_global_state_is_neither_read_nor_changed(fitted, toy):
    expected = arcs_of(fitted, tokens_of(toy[:5]))
    generator_state = torch.get_rng_state()
    torch.set_default_dtype(torch.float64)
    try:
        arcs = arcs_of(FittedNetwork.fit(*with_gold_tags(toy)), tokens_of(toy[:5]))
    finally:
        torch.set_default_dtype(torch.float32)
    torch.testing.assert_close(arcs, expected, atol=0.05, rtol=0)
    assert torch.equal(generator_state, torch.get_rng_state())


def test_only_missing_facts_are_estimated(fitted, toy):
    assert fitted.order.probable[:2] == ["verb-object", "prepositions"]
    partly = FittedNetwork.fit(*with_gold_tags(toy), ["postpositions", "object-verb"]).order
    assert partly.facts[:2].tolist() == [-1, -1]
    assert all(0 < abs(fact) < 1 for fact in partly.facts[2:])
    assert all("noun" in name for name in partly.probable)
    assert FittedNetwork.fit(*with_gold_tags(toy), ENGLISH).order.probable == []


def test_an_estimate_is_the_doubted_expected_value_of_its_fact():
    probabilities = torch.tensor([0.9, 0.5, 0.2, 0.7])
    order = WordOrder.from_log_odds(["genitive-noun"], probabilities.logit())
    assert order.facts.tolist() == pytest.approx([0.8**5, 0, -(0.6**5), -1], rel=1e-4)
    assert order.probable == ["verb-object", "adjective-noun"]
    restated = order.with_stated(["object-verb"]).facts.tolist()
    assert restated == pytest.approx([-1, 0, -(0.6**5), -1], rel=1e-4)


def test_the_word_order_acts_continuously(fitted, toy):
    tokens = with_gold_tags(toy)[0].select(torch.arange(6))

    def head_probabilities(estimate):
        return arcs_of(replace(fitted, order=WordOrder(estimates=(estimate,) * 4)), tokens).exp()

    def largest_step(points):
        path = torch.stack([head_probabilities(x) for x in torch.linspace(-1, 1, points).tolist()])
        return path.diff(dim=0).abs().sum((1, 2, 3)).max()

    # A choice between two orders would make its whole jump in one step, however short.
    assert 0 < largest_step(41) < largest_step(2) / 4


@pytest.mark.parametrize(
    ("order", "message"), [(["sov"], "unknown"), (["prepositions", "postpositions"], "both")]
)
def test_bad_facts_are_refused(toy, order, message):
    with pytest.raises(fs.InputError, match=message):
        FittedNetwork.fit(*with_gold_tags(toy), order)


def test_a_head_final_language_is_recognised(real_data):
    tokens, states = with_gold_tags(fs.read_corpus(real_data / "ud/tr_boun-ud-dev.conllu.gz"))
    assert FittedNetwork.fit(tokens, states).order.probable[:2] == ["object-verb", "postpositions"]
