"""What taggers and parsers share."""

import copy
import re
from pathlib import Path

import pytest
import torch
from helpers import TOY, is_tree, shaken, tagger_of
from torch.testing import assert_close

import pyro_flowsyntax as fs
from pyro_flowsyntax.vectors.vocabulary import Vocabulary

MARKED = [["“", "she", ",", "finds", "a", "fox", "!"], ["the", "owl"]]


@pytest.fixture(params=["tagger", "parser"])
def analyser(request):
    return request.getfixturevalue(f"toy_{request.param}")


def best(analyser, sentences, **options):
    if isinstance(analyser, fs.Tagger):
        return analyser.tag(sentences, **options)
    return analyser.parse(sentences, minimum_risk=False, **options)


def test_positions_lead_back_to_the_sentence(toy_tagger, toy_parser):
    assert toy_parser.positions(MARKED).tolist() == [[1, 3, 4, 5], [0, 1, -1, -1]]
    assert toy_tagger.positions(MARKED).tolist() == [[*range(7)], [0, 1, *[-1] * 5]]


def test_decode_is_the_way_back_from_a_posterior(analyser):
    z = analyser.posterior(MARKED).mode
    assert analyser.decode(MARKED, z) == best(analyser, MARKED)
    with pytest.raises(fs.InputError, match="have shape"):
        analyser.decode(MARKED, z[:1])
    with pytest.raises(fs.InputError, match="no tag"):
        analyser.decode(MARKED, torch.full_like(z, -1))


def test_a_known_head_comes_back_in_the_sentences_own_numbers(toy_parser):
    given = toy_parser.posterior(MARKED).constrain(heads=[[4, None, None, 0], None])
    heads = toy_parser.decode(MARKED, given.minimum_risk()).heads[0]
    assert (heads[1], heads[5]) == (6, 0) and is_tree(heads)


def test_top_k_ranks_distinct_analyses(analyser, toy):
    sentences = [*MARKED, ["owl"], ["!"], *toy[:3]]
    found = analyser.top_k(sentences, 10)
    assert [own[0].xpos for own in found] == [s.xpos for s in best(analyser, sentences)]
    # A parser considers 2 tags for each word, and two words have 2 trees.
    counts = [10, 10, 8] if analyser.kind == "tagger" else [10, 2 * 2 * 2, 2]
    assert [len(own) for own in found[:3]] == counts
    assert all(len({(s.xpos, s.heads) for s in own}) == len(own) for own in found)
    written = re.findall(r"log_probability = (.*)", "".join(s.to_conllu() for s in found[0]))
    expected = analyser.posterior(MARKED[:1]).top_k(10)[1][:, 0].tolist()
    assert list(map(float, written)) == pytest.approx(expected, abs=1e-3)


def test_top_k_does_not_repeat_itself_where_states_share_names(analyser, toy):
    analyser = copy.copy(analyser)
    analyser.names = list("AABBBCCC")
    [found] = analyser.top_k([toy[0][:5]], 20)
    assert len({(s.xpos, s.heads) for s in found}) == 20


def test_a_parsers_evidence_is_its_models_and_leaves_out_the_preferences(toy, toy_parser):
    posterior, batch = toy_parser.posterior(toy[:5]), toy_parser.encode(toy[:5])
    assert_close(posterior.log_evidence, toy_parser.model.distribution(*batch).log_prob(batch.x))
    assert (posterior.log_partition - posterior.log_evidence).abs().min() > 0.01


def test_score_is_the_evidence_of_each_sentence(analyser, toy):
    scores, expected = analyser.score(toy[:30]), analyser.posterior(toy[:30]).log_evidence
    assert [own["log_likelihood"] for own in scores["each"]] == pytest.approx(
        expected.tolist(), rel=1e-5
    )
    assert scores["per_word"] == pytest.approx(
        expected.sum().item() / sum(map(len, toy[:30])), rel=1e-5
    )
    assert scores["per_sentence"] == pytest.approx(expected.mean().item(), rel=1e-5)
    assert (scores["unknown"], scores["guessed"]) == (0, 0)


def test_an_unknown_word_is_counted_and_charged(analyser):
    sentence = [["she", "finds", "a", "उल्लू"]]
    scores = analyser.score(sentence)
    assert (scores["words"], scores["unknown"]) == (4, 1)
    rare = torch.tensor(analyser.lexicon.vectors[-(len(analyser.lexicon.words) // 10 + 1) :])
    cost = (
        analyser.model.emission(torch.arange(8)).log_prob(rare[:, None]).exp().mean(1).log().mean()
    )
    expected = analyser.posterior(sentence).log_evidence + cost
    assert scores["log_likelihood"] == pytest.approx(expected.item(), rel=1e-4)


def test_an_unknown_word_does_not_flatter_a_discrete_model(toy):
    tagger = fs.train_tagger(toy, emission="discrete", **TOY)
    common, unknown = tagger.score([["she", "finds", w, "fox"] for w in ("a", "zzz")])["each"]
    assert unknown["log_likelihood"] < common["log_likelihood"]


def test_a_long_sentence_is_scored_in_pieces(toy, toy_parser):
    words = [word for sentence in toy for word in sentence][:402]
    whole = toy_parser.score([["!"], words], split=True)
    halves = toy_parser.score([words[:201], words[201:]])
    assert [own["log_likelihood"] for own in whole["each"]] == pytest.approx(
        [0, halves["log_likelihood"]]
    )


def test_new_names_are_written_saved_and_known(analyser, toy, tmp_path):
    before, analyser = best(analyser, MARKED).tags, copy.copy(analyser)
    analyser.names = list("abcdefgh")
    analyser.save(tmp_path / "named.fsx")
    expected = [["abcdefgh"[int(tag)] for tag in row] for row in before]
    assert best(fs.load(tmp_path / "named.fsx"), MARKED).tags == expected
    assert best(analyser, [["owl"]], known=[["c"]]).tags == [["c"]]
    analyser.names = ["too", "few"]
    with pytest.raises(fs.InputError, match="2 names for 8 states"):
        best(analyser, MARKED)


@pytest.mark.parametrize(
    "wrong", [{"the": 1, "owl": 2}, b"the owl", bytearray(b"a"), {"the", "owl"}]
)
def test_what_only_iterates_is_not_a_sentence(analyser, wrong):
    for attempt in (
        lambda: best(analyser, [wrong]),
        lambda: best(analyser, wrong),
        lambda: best(analyser, [["the", "owl"]], known=[wrong]),
        lambda: fs.Sentence(wrong),
        lambda: fs.train_vectors([wrong]),
    ):
        with pytest.raises(fs.InputError):
            attempt()


def test_none_leaves_a_word_without_its_tag_or_head():
    sentence = fs.Sentence(["owls", "hunt"]).with_tags([None, "N"]).with_heads([2, None])
    assert (sentence.xpos, sentence.heads) == ((None, "N"), (2, None))
    assert fs.Analyses([sentence]).tags == [[None, "N"]]
    assert "None" not in sentence.to_conllu() + str(fs.Analyses([sentence]))


def test_only_the_command_line_speaks_of_flags():
    package = Path(fs.__file__).parent
    sources = [path for path in package.rglob("*.py") if path.parent.name != "cli"]
    assert [p.name for p in sources if re.search(r"[ \"'(]--[a-z]{2}", p.read_text("utf-8"))] == []


def test_a_parser_without_names_of_its_own_writes_its_taggers(toy_parser):
    parser = copy.deepcopy(toy_parser)
    parser.tagger.names = list("abcdefgh")
    assert set(parser.parse(MARKED).tags[0]) <= set("abcdefgh")
    with pytest.raises(fs.InputError, match="no projective tree"):
        parser.decode([["the", "owl"]], [[[0, 2], [0, 1]]])


@pytest.mark.parametrize("emission", ["flow", "discrete"])
def test_encoded_sentences_have_their_likelihood_without_their_lengths(toy, toy_tagger, emission):
    tagger = toy_tagger
    if emission == "discrete":
        model = shaken(fs.TagModel(fs.MarkovPrior(2), fs.CategoricalEmission(2, 3)))
        tagger = tagger_of(model, Vocabulary(["the", "owl", "a"]), ["0", "1"])
    sentences = [["the", "owl", "a", "owl"], ["the"]]
    x, _, _ = tagger.encode(sentences)
    expected = torch.cat([tagger.posterior([sentence]).log_evidence for sentence in sentences])
    assert_close(tagger.model.distribution(x).log_prob(x), expected)
