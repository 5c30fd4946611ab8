"""A dictionary, named classes and a related treebank, as guides to the tags."""

import math
from collections import Counter
from itertools import chain

import pytest
import torch
from helpers import agreement, annotated, column

import pyro_flowsyntax as fs
from pyro_flowsyntax.analysers.tag_scorers import WordListScorer
from pyro_flowsyntax.corpus.dictionary import as_word_list
from pyro_flowsyntax.recipes import related

QUICK = {"progress": False}


def commonest_tags(sentences, key):
    """The commonest gold tag of each word or class."""
    pairs = Counter(zip(key, column(sentences, "upos"), strict=True))
    return {name: tag for (name, tag), _ in reversed(pairs.most_common())}


@pytest.fixture(scope="module")
def gold(toy):
    return [annotated(sentence) for sentence in toy[:120]]


@pytest.fixture(scope="module")
def text(gold):
    return [fs.Sentence(sentence) for sentence in gold]


@pytest.fixture(scope="module")
def dictionary(gold):
    return sorted(set(zip(chain(*gold), column(gold, "upos"), strict=True)))


@pytest.fixture(scope="module")
def parser(text):
    return fs.train_parser(text, states=8, restarts=1, dimensions=8, epochs=1, **QUICK)


@pytest.fixture(scope="module")
def guided(text, parser, dictionary):
    return fs.train_parser(text, init=parser, dictionary=dictionary, **QUICK)


def test_the_scores_follow_the_formula():
    entries = as_word_list({"hunt": ["NOUN", "VERB"], "will": "AUX", "May": "PROPN", "may": "AUX"})
    names = ["AUX", "NOUN", "PROPN", "VERB"]
    scorer = WordListScorer(
        source="dictionary",
        entries=entries,
        tags=names,
        meanings=torch.eye(4),
        doubt=0.01,
        confirmed=[("will", 1)],
        proper_names=[2],
    )
    scores = scorer.scores([fs.Sentence(["hunt", "owls", "Hunt", "May", "may", "will"])])
    supported = [[0, 1, 0, 1], [1, 1, 1, 1], [0, 1, 1, 1], [0, 0, 1, 0], [1, 0, 0, 0], [1, 1, 0, 0]]
    torch.testing.assert_close(scores, (1 - torch.tensor(supported)) * math.log(0.01))


class TestDictionary:
    def test_it_corrects_the_tags(self, parser, guided, text, gold):
        assert agreement(parser.parse(text), gold, "upos") < 0.85
        assert agreement(guided.parse(text), gold, "upos") > 0.95

    def test_traditional_names_do_as_well(self, parser, dictionary, text, gold):
        names = {"NOUN": "n.", "VERB": "v.tr.", "ADP": "prep", "DET": "art", "ADJ": "Adjective"}
        rows = [(word, names.get(tag, tag)) for word, tag in dictionary]
        tagger = fs.train_tagger(text, init=parser.tagger, dictionary=rows, **QUICK)
        assert agreement(tagger.tag(text), gold, "upos") > 0.9
        assert column(tagger.tag(text), "xpos") == column(parser.tagger.tag(text), "xpos")

    def test_the_model_keeps_it_and_labels_overrule_it(
        self, parser, dictionary, text, gold, tmp_path
    ):
        wrong = [(word, "VERB" if word == "the" else tag) for word, tag in dictionary]
        tagger = fs.train_tagger(text, init=parser.tagger, dictionary=wrong, **QUICK)
        tagger.save(tmp_path / "model")
        again = fs.train_tagger(text, init=tmp_path / "model", labelled=gold[:3], **QUICK)
        assert again.info()["contains"]["dictionary_words"] == len(set(chain(*text)))
        assert commonest_tags(again.tag(text), chain(*text))["the"] == "DET"
        assert agreement(again.tag(text), gold, "upos") > 0.95

    def test_a_saved_model_decodes_the_same(self, guided, text, tmp_path):
        guided.save(tmp_path / "model")
        assert fs.load(tmp_path / "model").parse(text) == guided.parse(text)

    def test_a_new_one_leaves_no_trace_of_the_old(self, parser, guided, text):
        options = {"dictionary": {"the": "PRON"}, **QUICK}
        first, second = (fs.train_tagger(text, init=p.tagger, **options) for p in (parser, guided))
        assert first.tag(text, confidence=True) == second.tag(text, confidence=True)

    def test_known_tags_overrule_it(self, guided):
        [tagged] = guided.tag([["the", "shepherd"]], known=[["PRON", None]])
        assert tagged.upos[0] == "PRON"

    def test_it_corrects_the_names_of_classes(self, guided, text, gold):
        named = guided.with_names(dict.fromkeys(guided.tag_names, "NOUN"))
        for tagged in named.parse(text), named.tagger.tag(text):
            assert agreement(tagged, gold, "upos") > 0.95
            assert column(tagged, "xpos") == column(tagged, "upos")

    @pytest.mark.parametrize("options", [{"preset": "paper"}, {"start": "roles"}])
    def test_a_model_that_could_not_use_it_is_refused(self, text, dictionary, options):
        with pytest.raises(fs.InputError, match="`dictionary` needs a model with a network"):
            fs.plan_parser(text, dictionary=dictionary, **options)

    @pytest.mark.parametrize("separator", ["\n", "\n\n"])
    def test_it_is_refused_as_labelled_sentences(self, text, dictionary, read, separator):
        rows = read(separator.join(map("\t".join, dictionary)), "words.tsv")
        with pytest.raises(fs.InputError, match=r"words.tsv looks like a list .* `dictionary`"):
            fs.plan_tagger(text, labelled=rows)

    def test_so_is_a_list_that_is_neither_sorted_nor_in_one_piece(self, text):
        words = [f"w{n * 37 % 100}" for n in range(100)]
        halves = [
            fs.Sentence(half).with_tags(25 * ["NOUN", "VERB"]) for half in (words[:50], words[50:])
        ]
        with pytest.raises(fs.InputError, match="looks like a list"):
            fs.plan_tagger(text, labelled=halves)

    def test_one_that_matches_nothing_gets_a_warning(self, parser, text):
        with pytest.warns(UserWarning, match="hardly any word"):
            fs.train_tagger(text, init=parser.tagger, dictionary={"zzz": "X"}, **QUICK)

    def test_running_text_without_breaks_is_no_list(self, text, gold):
        unbroken = fs.Sentence(chain(*gold[:30])).with_tags(column(gold[:30], "upos"))
        assert "Supervise" in str(fs.plan_tagger(text, labelled=[unbroken]))

    def test_on_the_command_line(self, run, parser, guided, text, dictionary, tmp_path):
        fs.write_corpus(text, tmp_path / "text.conllu")
        (tmp_path / "words.csv").write_text("".join(f"{w},{tag}\n" for w, tag in dictionary))
        parser.tagger.save(tmp_path / "model")
        arguments = "--init", tmp_path / "model", "--dictionary", tmp_path / "words.csv"
        status, _, messages = run(
            "train", "tagger", tmp_path / "text.conllu", *arguments, "-o", tmp_path / "new"
        )
        assert status == 0 and "first entry: word '.', tag 'PUNCT'" in messages
        assert fs.load(tmp_path / "new").tag(text) == guided.tagger.tag(text)


def test_names_of_classes_survive_rounds_of_labels(parser, text, gold):
    own = [sentence.with_tags([tag.lower() for tag in sentence.upos], "upos") for sentence in gold]
    own = [sentence.with_tags(sentence.upos) for sentence in own]
    named = parser.tagger.with_names(commonest_tags(own, column(parser.tagger.tag(text), "xpos")))
    without_adp = [fs.Sentence(s).with_tags(s.upos) for s in own if "adp" not in s.upos]
    assert "adp" in named.names

    first = fs.train_tagger(text, init=named, labelled=without_adp[:1], **QUICK)
    second = fs.train_tagger(text, init=first, labelled=without_adp[:3], **QUICK)
    for tagger in first, second:
        assert "adp" in column(tagger.tag(text), "xpos")
        assert agreement(tagger.tag(text), own, "xpos") >= agreement(named.tag(text), own, "xpos")


def test_the_word_order_stays_from_round_to_round(parser, guided, text, gold):
    other_text = [fs.Sentence(sentence[::-1]) for sentence in text]
    refined = fs.train_parser(other_text, init=guided, labelled=gold[:5], **QUICK)
    assert parser.word_order and parser.order == guided.order == refined.order


class TestRelated:
    def test_its_words_help(self, parser, text, gold, toy):
        treebank = [annotated(sentence) for sentence in toy[200:]]
        tagger = fs.train_tagger(text, init=parser.tagger, related=treebank, **QUICK)
        before = agreement(parser.tagger.tag(text), gold, "upos")
        assert agreement(tagger.tag(text), gold, "upos") > before + 0.02
        assert tagger.info()["trained_on"]["labelled_sentences"] == 0

    def test_words_that_are_alike_by_chance_change_little(self, parser, text, gold):
        words = sorted(set(chain(*gold)))
        shuffled = dict(zip(words, words[5:] + words[:5], strict=True))
        treebank = [fs.Sentence(map(shuffled.get, s)).with_tags(s.upos, "upos") for s in gold]
        tagger = fs.train_tagger(text, init=parser.tagger, related=treebank, **QUICK)
        assert agreement(tagger.tag(text), parser.tagger.tag(text), "upos") > 0.95

    @pytest.mark.parametrize(("far", "moves"), [(2.0, True), (0.0, False)])
    def test_the_network_moves_only_towards_a_similar_grammar(
        self, parser, text, gold, monkeypatch, far, moves
    ):
        monkeypatch.setattr(related, "FEWEST_TYPES", 10)
        monkeypatch.setattr(related, "_CLASSES", 8)
        monkeypatch.setattr(related, "_FINE_TUNING", related.FineTuning(steps=10))
        monkeypatch.setattr(related, "_FAR", far)
        tagger = fs.train_tagger(text, init=parser.tagger, related=gold, **QUICK)
        old, new = (t.taught.teacher.network.weights["tag.weight"] for t in (parser.tagger, tagger))
        assert torch.equal(old, new) != moves

        monkeypatch.setattr(fs.stages.Transfer, "_earlier_teacher", lambda *_: None)  # new vectors
        again = fs.train_tagger(text, init=tagger, labelled=gold[:2], **QUICK)
        assert torch.equal(again.teacher.before_labels.weights["tag.weight"], new)

    def test_it_needs_uds_tags(self, text):
        with pytest.raises(fs.InputError, match="needs UD's tags"):
            fs.plan_tagger(text, related=text)
