"""UD's tags and relations from the shipped network, without labels and with them."""

import pickle
from dataclasses import replace
from itertools import chain
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from helpers import agreement, annotated, column, same_weights, validator_errors

import pyro_flowsyntax as fs
from pyro_flowsyntax.analysers.teacher import Reading
from pyro_flowsyntax.corpus import UD_TAGS
from pyro_flowsyntax.stages import TAGGER, Teach, Transfer

QUICK = {"epochs": 1, "progress": False}
SMALL = {"states": 8, "restarts": 1, "dimensions": 8, **QUICK}
PLACEHOLDERS = {"root", "dep", "punct"}
ODD_SENTENCES = [["!", "?"], ["shepherd"], ["(", "the", ",", "the", "zzz", ")", "7", "%", "."]]


def output(parser, sentences):
    return [sentence.to_conllu() for sentence in parser.parse(sentences, confidence=True)]


def assert_same_arrays(first, second):
    torch.testing.assert_close(first.to_state()[1], second.to_state()[1], rtol=0, atol=0)


@pytest.fixture(scope="module")
def gold(toy):
    return [annotated(sentence) for sentence in toy[:120]]


@pytest.fixture(scope="module")
def text(gold):
    return [fs.Sentence(sentence) for sentence in gold]


@pytest.fixture(scope="module")
def parser(text):
    return fs.train_parser(text, **SMALL)


@pytest.fixture(scope="module")
def tagger(parser):
    return parser.tagger


@pytest.fixture(scope="module")
def refined(text, gold, parser):
    return fs.train_parser(text, init=parser, labelled=gold[:10], **QUICK)


@pytest.fixture(params=["parser", "refined"])
def either_parser(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["tagger", "parser"])
def analyser(request):
    return request.getfixturevalue(request.param)


class TestWithoutLabels:
    def test_upos_stands_beside_the_classes(self, analyser, text, gold):
        tagged = analyser.tag(text)
        assert all(map(str.isdecimal, column(tagged, "xpos")))
        assert UD_TAGS.issuperset(column(tagged, "upos"))
        assert agreement(tagged, gold, "upos") > 0.4  # NOUN everywhere would have 0.3.
        is_mark = [word == "." for word in chain(*text)]
        assert [tag == "PUNCT" for tag in column(tagged, "upos")] == is_mark
        assert analyser.uncalibrated == []

    def test_gold_labels_in_the_input_change_nothing(self, parser, text, gold):
        on_gold = fs.train_parser(gold, **SMALL)
        assert_same_arrays(on_gold, parser)
        assert output(on_gold, gold) == output(parser, text)

    def test_the_classes_owe_nothing_to_the_network(self, text):
        stages = [stage for stage in TAGGER if not isinstance(stage, Transfer | Teach)]
        options = SMALL | {"states": 28}  # With so many, the network reads these very classes.
        taught = fs.train_tagger(text, **options)
        alone = fs.train_tagger(text, stages=stages, **options)
        assert same_weights(taught, alone)
        assert column(taught.tag(text), "xpos") == column(alone.tag(text), "xpos")
        assert not any(column(alone.tag(text), "upos"))

    @pytest.mark.parametrize("options", [{"start": "roles"}, {"preset": "paper"}])
    def test_other_starts_owe_nothing_to_a_treebank(self, tagger, text, options):
        on_default = fs.train_parser(text, tagger=tagger, **options, **QUICK)
        parsed = on_default.parse(text)
        assert not any(column(parsed, "upos"))
        assert set(column(parsed, "relations")) == PLACEHOLDERS
        untaught = replace(tagger, ud_tagger=None)
        assert_same_arrays(on_default, fs.train_parser(text, tagger=untaught, **options, **QUICK))
        assert tagger.ud_tagger is not None

    def test_nor_does_the_tagger_that_they_train(self, text):
        parser = fs.train_parser(text, start="roles", **SMALL)
        assert parser.info()["network"] is None
        assert not any(column(parser.parse(text[:5]), "upos"))
        for plan in fs.plan_tagger, fs.plan_parser:
            assert "Transfer" in str(plan(text))
            assert "Transfer" not in str(plan(text, preset="paper"))

    def test_function_heads_have_upos_but_not_uds_relations(self, tagger, text):
        parsed = fs.train_parser(text, tagger=tagger, heads="function", **QUICK).parse(text)
        assert column(parsed, "upos") == column(tagger.tag(text), "upos")
        assert set(column(parsed, "relations")) == PLACEHOLDERS

    def test_a_class_with_uds_name_decides_upos(self, analyser, text):
        name = analyser.tag(text)[0].xpos[1]
        tagged = analyser.with_names({name: "INTJ"}).tag(text)
        pairs = set(zip(column(tagged, "xpos"), column(tagged, "upos"), strict=True))
        assert {upos for xpos, upos in pairs if xpos == "INTJ"} == {"INTJ"}
        assert UD_TAGS.issuperset(column(tagged, "upos"))
        assert not any(column(analyser.with_names({name: "thing"}).tag(text), "upos"))

    def test_known_tags_may_be_uds_or_classes(self, analyser, text):
        known = [["INTJ", "3", *[None] * (len(text[0]) - 2)], None]
        first, second = analyser.tag(text[:2], known=known, confidence=True)
        assert (first.upos[0], first.xpos[1]) == ("INTJ", "3")
        assert float(first.misc_values("Confidence")[0]) == 1
        assert second.upos == analyser.tag(text[1:2])[0].upos
        from_arrays = analyser.tag(text[:1], known=(np.array(["X"] * len(s)) for s in text[:1]))
        assert set(from_arrays[0].upos) == {"X"}
        with pytest.raises(fs.InputError, match="NOUNS"):
            analyser.tag([["shepherd"]], known=[["NOUNS"]])

    @pytest.mark.parametrize("edited", ["upos", "xpos"])
    def test_corrected_suggestions_are_learned(self, tagger, text, gold, tmp_path, edited):
        tags_of = {sentence.words: sentence.upos for sentence in gold}
        suggested = tagger.suggest(text, 4)
        assert all(column(suggested, "upos"))
        fs.write_corpus([s.with_tags(tags_of[s.words], edited) for s in suggested], tmp_path / "a")
        corrected = fs.read_corpus(tmp_path / "a")
        learned = fs.train_tagger(text, init=tagger, labelled=corrected, **QUICK)
        assert [s.xpos for s in learned.labelled] == [tags_of[s.words] for s in suggested]
        assert agreement(learned.tag(text), gold, "upos") > agreement(
            tagger.tag(text), gold, "upos"
        )


class TestWithOrWithoutLabels:
    def test_info_lists_both_calibrations(self, either_parser):
        assert either_parser.info()["contains"]["calibration"] == ["tags", "heads"]

    def test_relations_are_the_product_of_the_network_and_its_student(self, either_parser, text):
        [labeller] = either_parser.labellers
        student = labeller.student

        def relations_with(weights):
            labellers = [replace(labeller, student=replace(student, weights=weights))]
            return column(replace(either_parser, labellers=labellers).parse(text), "relations")

        of_network = relations_with(torch.zeros_like(student.weights))
        of_student = relations_with(1000 * student.weights)
        of_both = relations_with(student.weights)
        assert of_network != of_both != of_student
        assert np.mean(np.equal(of_network, of_student)) > 0.7

    @pytest.mark.filterwarnings("ignore:.*words")
    def test_output_passes_the_validator_at_level_3(self, either_parser, text):
        scrambled = [[sentence[i] for i in torch.randperm(len(sentence))] for sentence in text[:30]]
        parsed = either_parser.parse([*text[:30], *scrambled, *ODD_SENTENCES], confidence=True)
        assert all(column(parsed, "upos"))
        assert {"nsubj", "det"} < set(column(parsed, "relations"))
        assert validator_errors(parsed) == []

    def test_saving_and_pickling_keep_the_output(self, either_parser, text, tmp_path):
        either_parser.save(tmp_path / "parser.fsx")
        for again in fs.load(tmp_path / "parser.fsx"), pickle.loads(pickle.dumps(either_parser)):
            assert output(again, text[:20]) == output(either_parser, text[:20])
            assert_same_arrays(again, either_parser)

    def test_given_labels_are_kept_and_the_rest_filled_in(self, either_parser, gold):
        sentence = gold[20]
        blanks = [None] * (len(sentence) - 1)
        partly = fs.Sentence(sentence).with_tags(["INTJ", *blanks], "upos")
        partly = partly.with_heads([3, *blanks], ["discourse", *blanks])
        filled, whole = either_parser.parse([partly, sentence], keep_labels=True)
        assert (filled.upos[0], filled.heads[0], filled.relations[0]) == ("INTJ", 3, "discourse")
        assert validator_errors([filled]) == []
        for name in "upos", "heads", "relations":
            assert getattr(whole, name) == getattr(sentence, name)
        assert either_parser.tagger.tag([partly], keep_labels=True)[0].upos[0] == "INTJ"

    def test_top_k_begins_with_the_best_analysis(self, either_parser, text):
        tagger = either_parser.tagger
        [taggings], [trees] = tagger.top_k(text[:1], 3), either_parser.top_k(text[:1], 3)
        [tagged], [parsed] = tagger.tag(text[:1]), either_parser.parse(text[:1], minimum_risk=False)
        assert (taggings[0].upos, taggings[0].xpos) == (tagged.upos, tagged.xpos)
        assert (trees[0].heads, trees[0].relations) == (parsed.heads, parsed.relations)
        assert len(trees) == 3 and validator_errors(trees) == []
        assert either_parser.top_k_tags(text[:1], 2)[0][0].upos == parsed.upos

    def test_top_k_holds_known_ud_tags_fixed(self, either_parser, text):
        known = [["INTJ", *[None] * (len(text[0]) - 1)]]
        for analyser in either_parser, either_parser.tagger:
            [analyses] = analyser.top_k(text[:1], 3, known=known)
            assert [sentence.upos[0] for sentence in analyses] == ["INTJ"] * 3

    def test_the_network_reads_once_for_all_of_the_top_k(self, either_parser, text, monkeypatch):
        read = Mock(wraps=Reading.of)
        monkeypatch.setattr(Reading, "of", read)
        assert len(either_parser.tagger.top_k(text[:1], 5)[0]) == 5
        assert read.call_count == 1

    def test_top_k_tags_looks_words_up_as_tag_does(self, either_parser, text, monkeypatch):
        def backwards(featuriser, sentences):
            return [fs.Sentence(sentence[::-1]) for sentence in sentences]

        monkeypatch.setattr(type(either_parser.featuriser), "respelled", backwards)
        best = [taggings[0] for taggings in either_parser.top_k_tags(text[:5], 2)]
        assert column(best, "xpos") == column(either_parser.tag(text[:5]), "xpos")

    def test_pyros_decoder_agrees_under_a_teacher(self, either_parser, text):
        taught = replace(either_parser.tagger.taught, strength=20.0)
        sentences = [list(reversed(sentence)) for sentence in text[:10]]
        fast = taught.tag(sentences).tags
        assert taught.tag(sentences, explicit=True).tags == fast
        assert replace(taught, teacher=None).tag(sentences).tags != fast

    def test_a_model_in_double_precision_agrees(self, either_parser, text):
        double = pickle.loads(pickle.dumps(either_parser))
        for part in double, double.tagger, double.tagger.taught:
            part.model.double()
        parsed = double.parse(text[:20], confidence=True)
        for name in "upos", "heads", "relations":
            assert agreement(parsed, either_parser.parse(text[:20]), name) > 0.98


class TestWithLabels:
    def test_ten_sentences_improve_every_column(self, parser, refined, text, gold):
        before, after = parser.parse(text[10:]), refined.parse(text[10:])
        for name in "upos", "heads", "relations":
            assert agreement(after, gold[10:], name) > agreement(before, gold[10:], name)
        assert set(refined.tag_names) == UD_TAGS
        assert "obl:arg" in column(after, "relations")

    def test_tags_and_relations_of_the_users_own(self, parser, text, gold, tmp_path):
        def renamed(sentence):
            tags = [tag.lower() for tag in sentence.upos]
            relations = [relation.upper() for relation in sentence.relations]
            return fs.Sentence(sentence).with_tags(tags).with_heads(sentence.heads, relations)

        expected = list(map(renamed, gold))
        fs.train_parser(text, init=parser, labelled=expected[:10], **QUICK).save(tmp_path / "a")
        parsed = fs.load(tmp_path / "a").parse(text)
        assert not any(column(parsed, "upos"))
        for name in "xpos", "relations":
            assert set(column(parsed, name)) <= set(column(expected[:10], name))
            assert agreement(parsed, expected, name) > 0.8
        assert all(s.relations[s.heads.index(0)] == "ROOT" for s in parsed)

    def test_heads_alone_are_learned_and_uds_labels_stay(self, parser, text):
        chains = [sentence.with_heads(range(len(sentence))) for sentence in text]
        learned = fs.train_parser(text, init=parser, labelled=chains[:10], **QUICK)
        before, after = parser.parse(text), learned.parse(text)
        assert agreement(after, chains, "heads") > agreement(before, chains, "heads") + 0.2
        assert same_weights(learned.tagger, parser.tagger)
        assert agreement(after, before, "upos") > 0.7
        assert set(column(after, "relations")) - PLACEHOLDERS
        assert validator_errors(after[:20]) == []

    def test_withdrawn_labels_leave_no_trace(self, parser, refined, text, gold, tmp_path):
        def mislabelled(sentence):
            wrong = sentence.with_tags(sentence.upos[::-1], "upos")
            return wrong.with_heads(range(len(sentence)), ["root", *["x:y"] * (len(sentence) - 1)])

        mistaken = fs.train_parser(text, init=parser, labelled=map(mislabelled, gold[:3]), **QUICK)
        mistaken.save(tmp_path / "a")
        corrected = fs.train_parser(text, init=tmp_path / "a", labelled=gold[:10], **QUICK)
        assert_same_arrays(corrected, refined)
        assert output(corrected, text[:20]) == output(refined, text[:20])

    def test_generative_terms_give_a_tagger_a_better_density(self, parser, refined, text, gold):
        options = {"init": parser.tagger, "labelled": gold[:10], "progress": False}
        generative = fs.train_tagger(text, conditional=0.1, **options)
        assert generative.teacher is None and not generative.uncalibrated
        assert set(generative.names) == set(column(gold[:10], "upos"))
        assert generative.score(text)["per_word"] > refined.tagger.score(text)["per_word"] + 1

    def test_a_network_moves_less_towards_labels_that_it_already_gives(self, parser, text):
        def movement(labelled):
            teacher = fs.train_parser(text, init=parser, labelled=labelled, **QUICK).teacher
            before, after = teacher.before_labels.weights, teacher.network.weights
            return float((after["read.weight"] - before["read.weight"]).float().norm())

        own = [fs.Sentence(s).with_tags(s.upos, "upos") for s in parser.parse(text[:10])]
        wrong = [sentence.with_tags(sentence.upos[::-1], "upos") for sentence in own]
        assert movement(own) < movement(wrong) / 5

    def test_a_stated_word_order_outlasts_the_labels(self, refined):
        teacher = refined.teacher.with_word_order(["object-verb"])
        assert teacher.network.order.stated == ("object-verb",)
        assert teacher.without_labels().network.order == teacher.network.order
