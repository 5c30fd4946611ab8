"""Predicted UPOS and relations are scored, and gold ones that were passed through are not."""

import json

import pytest

import pyro_flowsyntax as fs
from pyro_flowsyntax import Sentence, evaluate_tags, evaluate_trees
from pyro_flowsyntax.cli import evaluate
from pyro_flowsyntax.evaluation.copied_labels import why_upos_is_not_scored

WORDS = Sentence(["My", "owls", "hunt", "mice"])
RIGHT = ["PRON", "NOUN", "VERB", "NOUN"]
ONE_WRONG = ["DET", "NOUN", "VERB", "NOUN"]
WITH_A_GAP = [None, "NOUN", "VERB", "NOUN"]
CLASSES = ["0", "1", "2", "1"]
EMPTY = [None] * 4
HEADS = [2, 3, 0, 3]
RELATIONS = ["nmod:poss", "nsubj", "root", "obj"]
GOLD = WORDS.with_tags(RIGHT, "upos").with_heads(HEADS, RELATIONS)


def tagged(upos, xpos):
    return WORDS.with_tags(upos, "upos").with_tags(xpos)


@pytest.mark.parametrize("xpos", [CLASSES, ONE_WRONG, EMPTY])
def test_predicted_upos_is_scored_whatever_xpos_holds(xpos):
    assert evaluate_tags([GOLD], [tagged(ONE_WRONG, xpos)])["upos_accuracy"] == 75


@pytest.mark.parametrize("column", [None, "upos", "xpos"])
def test_upos_changes_no_score_of_the_classes(column):
    gold = [GOLD.with_tags(["PRP$", "NNS", "VBP", "NN"])]
    classes_alone = evaluate_tags(gold, [tagged(EMPTY, CLASSES)], column)
    both = evaluate_tags(gold, [tagged(ONE_WRONG, CLASSES)], column)
    assert both == classes_alone | {"upos_accuracy": 75}


def test_upos_is_scored_on_the_words_that_have_a_gold_one():
    gold = tagged(["PRON", None, None, "NOUN"], EMPTY)
    assert evaluate_tags([gold], [tagged(ONE_WRONG, CLASSES)])["upos_accuracy"] == 50


@pytest.mark.filterwarnings("ignore:every predicted tag")
@pytest.mark.parametrize("sentence_count", [1, 30])
@pytest.mark.parametrize(
    "gold, predicted, reason",
    [
        (GOLD, tagged(RIGHT, CLASSES), "all the tags equal"),
        (GOLD, tagged(RIGHT, RIGHT), "all the tags equal"),
        (GOLD, tagged(RIGHT, EMPTY), "all the tags equal"),
        (tagged(WITH_A_GAP, EMPTY), tagged(WITH_A_GAP, CLASSES), "some words have no"),
        (tagged(WITH_A_GAP, EMPTY), tagged(ONE_WRONG, CLASSES), "all the tags equal"),
        (GOLD, tagged(EMPTY, CLASSES), "predicted file has no UPOS"),
        (tagged(EMPTY, "PNVN"), tagged(RIGHT, CLASSES), "gold file has no UPOS"),
        (tagged("PNVN", EMPTY), tagged(RIGHT, CLASSES), "gold file's UPOS does not hold"),
        (GOLD, tagged(CLASSES, EMPTY), "predicted file's UPOS does not hold"),
    ],
)
def test_upos_is_not_scored_for_a_stated_reason(gold, predicted, reason, sentence_count):
    corpora = [gold] * sentence_count, [predicted] * sentence_count
    assert "upos_accuracy" not in evaluate_tags(*corpora)
    assert reason in why_upos_is_not_scored(*corpora)


def test_a_nearly_exact_upos_is_a_copy_only_beside_other_tags():
    def accuracy(wrong_count, holds_classes):
        rows = [ONE_WRONG] * wrong_count + [RIGHT] * (25 - wrong_count)
        predicted = [tagged(row, CLASSES if holds_classes else row) for row in rows]
        return evaluate_tags([GOLD] * 25, predicted).get("upos_accuracy")

    assert accuracy(2, holds_classes=True) is None
    assert accuracy(3, holds_classes=True) == pytest.approx(97)
    assert accuracy(2, holds_classes=False) == pytest.approx(98)


def test_kept_tags_draw_a_warning_though_the_gold_file_has_gaps():
    with pytest.warns(UserWarning, match="tag is the same as the gold file's own"):
        evaluate_tags([tagged(WITH_A_GAP, EMPTY)] * 4, [tagged(RIGHT, RIGHT)] * 4)


@pytest.mark.filterwarnings("ignore:every predicted head")
@pytest.mark.parametrize(
    "gold, predicted",
    [
        (GOLD, GOLD.with_tags(CLASSES)),
        (GOLD, WORDS.with_heads([3, 3, 0, 3], RELATIONS)),
        (GOLD, WORDS.with_heads([2, 0, 2, 3], ["nmod:poss", "root", "acl", "obj"])),
        (WORDS.with_heads([2, 3, 0, 3], ["_", "nsubj", "root", "obj"]), GOLD),
    ],
)
def test_relations_that_were_passed_through_get_no_labelled_score(gold, predicted):
    for scores in evaluate_trees([gold], [predicted]).values():
        assert "directed" in scores and "labelled" not in scores


def test_predicted_relations_need_no_subtypes():
    predicted = WORDS.with_heads(HEADS, ["nmod", "nsubj:pass", "root", "obl"])
    assert evaluate_trees([GOLD], [predicted])["all"]["labelled"] == 75


def test_the_commands_give_the_score_or_the_reason(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    fs.write_corpus([GOLD], "gold.conllu")
    fs.write_corpus([tagged(ONE_WRONG, CLASSES)], "predicted.conllu")
    fs.write_corpus([GOLD.with_tags(CLASSES)], "copied.conllu")

    evaluate.tags("gold.conllu", "predicted.conllu")
    assert capsys.readouterr().out.endswith("\nUPOS accuracy 75.0, against gold UPOS\n")
    evaluate.tags("gold.conllu", "copied.conllu")
    assert "\nUPOS is not scored: all the tags equal the gold" in capsys.readouterr().out
    evaluate.tags("gold.conllu", "copied.conllu", as_json=True)
    output, errors = capsys.readouterr()
    assert "upos_accuracy" not in json.loads(output) and "UPOS is not scored" in errors
    with pytest.warns(UserWarning, match="head is the same"):
        evaluate.trees("gold.conllu", "copied.conllu")
    assert "\nRelations are not scored: all the relations equal" in capsys.readouterr().out
