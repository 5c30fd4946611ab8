"""Bracketing scores, against spans that were counted from the definition."""

import pytest
from nltk import Tree

import pyro_flowsyntax as fs

# Its spans are "the old owl", "sees a fox" and "a fox".
GOLD = Tree.fromstring(
    "( (S (`` ``) (NP (NP (DT the) (JJ old) (NN owl))) (, ,)"
    " (VP (VBZ sees) (NP (-NONE- *) (DT a) (NN fox)) (S (-NONE- *T*))) (. .)) )"
)


@pytest.mark.parametrize(
    "predicted",
    [
        "(X (X the (X old owl)) (X (X sees a) fox))",
        "(X (X (X `` (X the (X old owl))) ,) (X (X (X sees a) fox) .))",
    ],
)
def test_punctuation_traces_and_trivial_spans_are_not_scored(predicted):
    scores = fs.evaluate_brackets([GOLD], [Tree.fromstring(predicted)])
    assert scores["all"] == scores["up_to_10"]
    assert scores["all"] == pytest.approx(
        {
            "precision": 100 * 2 / 4,
            "recall": 100 * 2 / 3,
            "f1": 100 * 4 / 7,
            "right_branching": 100 * 4 / 7,
            "left_branching": 100 * 2 / 7,
            "sentences": 1,
        }
    )


def test_long_sentences_count_only_in_all():
    long = Tree("S", [Tree("NP", [Tree("NN", ["owl"])] * 5), *[Tree("NN", ["fox"])] * 6])
    scores = fs.evaluate_brackets([long], [long])
    assert (scores["all"]["f1"], scores["up_to_10"]["sentences"]) == (100, 0)


def test_other_words_are_refused():
    with pytest.raises(fs.InputError, match="number 1 have different words"):
        fs.evaluate_brackets([GOLD], [Tree.fromstring("(X the owl)")])
    with pytest.raises(fs.InputError, match="1 gold trees, and 0"):
        fs.evaluate_brackets([GOLD], [])


def test_a_string_is_not_a_tree():
    with pytest.raises(fs.InputError, match="NLTK"):
        fs.evaluate_brackets(["(S (N owls))"], ["(S (N owls))"])
