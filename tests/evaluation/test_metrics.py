import itertools
import random
import subprocess
import sys
import warnings
from collections import Counter
from math import log

import pytest

from pyro_flowsyntax import evaluate_tags, evaluate_trees
from pyro_flowsyntax.corpus import Sentence, read_corpus
from pyro_flowsyntax.errors import InputError

BARE = Sentence(["Owls", "hunt", "café", "mice"])
UD = ["NOUN", "VERB", "NOUN", "NOUN"]
GOLD = BARE.with_tags(UD, "upos").with_tags(["NNS", "VBP", "NN", "NNS"])


def test_tag_scores_equal_their_definitions():
    homogeneity = 1 - (log(2) / 2) / -(0.75 * log(0.75) + 0.25 * log(0.25))
    completeness = 1 - 0.75 * log(3) / (1.5 * log(2))
    assert evaluate_tags([GOLD], [BARE.with_tags("0012")], "upos") == {
        "many_to_one": 75,
        "one_to_one": 50,
        "v_measure": pytest.approx(200 / (1 / homogeneity + 1 / completeness)),
        "words": 4,
        "column": "upos",
    }


def test_gold_upos_left_in_the_prediction_is_not_scored():
    predicted = [GOLD.with_tags("0000")]
    assert evaluate_tags([GOLD], predicted)["column"] == "xpos"
    assert evaluate_tags([GOLD], predicted, "upos")["v_measure"] == 0


@pytest.mark.parametrize("column", ["upos", "xpos"])
def test_ud_names_are_scored_against_upos_with_accuracy(column):
    scores = evaluate_tags([GOLD], [BARE.with_tags(["NOUN", "VERB", "ADJ", "NOUN"], column)])
    assert (scores["column"], scores["accuracy"]) == ("upos", 75)


def test_words_without_a_gold_tag_are_not_scored():
    scores = evaluate_tags([BARE.with_tags("N_VN", "upos")], [BARE.with_tags("0010")])
    assert (scores["words"], scores["many_to_one"], scores["column"]) == (3, 100, "upos")


def test_accents_may_be_decomposed():
    predicted = Sentence(["Owls", "hunt", "cafe\u0301", "mice"]).with_tags("0120")
    assert evaluate_tags([GOLD], [predicted])["one_to_one"] == 100


@pytest.mark.parametrize(
    "evaluate, gold, predicted, message",
    [
        (evaluate_tags, [GOLD], [Sentence(["Owls", "fly"])], "word 2: .*'hunt'.*'fly'"),
        (evaluate_trees, [GOLD], [Sentence(["Owls"])], "word 2: .*sentence's end"),
        (evaluate_tags, [GOLD, GOLD], [GOLD], "2 sentences but predicted has 1"),
        (evaluate_tags, [], [], "no sentences"),
        (evaluate_tags, [BARE], [GOLD], "gold file has no tags"),
        (evaluate_tags, [GOLD], [BARE], "predicted file has no tags"),
        (evaluate_tags, [GOLD], [GOLD.with_tags("0_00")], "no XPOS for 'hunt'"),
        (evaluate_trees, [GOLD], [GOLD.with_heads(range(4))], "gold file has no HEAD"),
        (evaluate_trees, [GOLD.with_heads(range(4))], [GOLD], "predicted file has no HEAD"),
    ],
)
def test_refusals(evaluate, gold, predicted, message):
    with pytest.raises(InputError, match=message):
        evaluate(gold, predicted)


def test_tree_scores_lift_the_dependents_of_punctuation():
    words = Sentence(["It", "cost", "$", "5", "."])
    gold = words.with_tags(["PRP", "VBD", "$", "CD", "."]).with_heads([2, 0, 2, 3, 2])
    # Without $ and the full stop, gold is 2 0 2 and the prediction is 0 1 2.
    scores = evaluate_trees([gold], [words.with_heads([0, 1, 2, 5, 2])])
    thirds = {"directed": 1, "undirected": 2, "next_word": 1, "previous_word": 1}
    expected = {name: pytest.approx(100 * n / 3) for name, n in thirds.items()} | {"words": 3}
    assert scores == {"up_to_10": expected, "all": expected}


def test_labelled_attachment_needs_the_head_and_the_relation_but_not_its_subtype():
    words = Sentence(["My", "owls", "hunt", "mice", "."])
    gold = words.with_heads([2, 3, 0, 3, 3], ["nmod:poss", "nsubj", "root", "obj", "punct"])
    guess = words.with_heads([2, 3, 0, 2, 1], ["nmod", "obj", "root", "obj", "punct"])
    for group in evaluate_trees([gold], [guess]).values():
        assert (group["directed"], group["labelled"], group["words"]) == (75, 50, 4)
    bare = words.with_heads([2, 3, 0, 3, 3])
    assert "labelled" not in evaluate_trees([gold], [bare])["all"]
    assert "labelled" not in evaluate_trees([bare], [guess])["all"]
    assert "labelled_with_subtypes" not in evaluate_trees([gold], [bare])["all"]


def test_subtypes_are_scored_too():
    words = Sentence(["Owls", "have", "caught", "mice"])
    gold = words.with_heads([2, 0, 2, 3], ["subj", "root", "comp:aux", "comp:obj"])
    guess = words.with_heads([2, 0, 2, 3], ["subj", "root", "comp:obj", "comp:obj"])
    for group in evaluate_trees([gold], [guess]).values():
        assert (group["labelled"], group["labelled_with_subtypes"]) == (100, 75)


def test_crossing_arcs_are_counted_and_recalled(run, tmp_path):
    words = Sentence(list("abcdefghijk"))
    gold = words.with_heads([3, 4, 0, 3, 3, 3, 5, 3, 3, 3, 3])  # The arcs to b and g cross others.
    guess = words.with_heads([3, 4, 0, 3, 3, 3, 6, 3, 3, 3, 3])
    short, every = evaluate_trees([gold], [guess]).values()
    assert (every["crossing_arcs"], every["crossing_recall"], short["crossing_arcs"]) == (2, 50, 0)
    for name, tree in ("gold", gold), ("guess", guess):
        (tmp_path / name).write_text(tree.to_conllu())
    table = run("evaluate", "trees", tmp_path / "gold", tmp_path / "guess")[1]
    assert "recall of crossing arcs - 50.0 crossing arcs 0 2 " in " ".join(table.split())


def test_an_arc_that_passes_only_over_punctuation_is_not_crossing():
    words = Sentence(["old", ",", "owls", "hunt"])
    scores = evaluate_trees([words.with_heads([3, 4, 4, 0])], [words.with_heads([0, 1, 1, 1])])
    assert not {"crossing_arcs", "crossing_recall"} & scores["all"].keys()


def test_gold_heads_and_tags_that_were_only_passed_through_draw_a_warning():
    gold = [GOLD.with_heads([2, 0, 4, 2], ["nsubj", "root", "compound", "obj"])] * 3
    tagged = [sentence.with_tags("0120") for sentence in gold]
    parsed = [sentence.with_heads(sentence.heads) for sentence in gold]
    for size in 1, 3:
        with pytest.warns(UserWarning, match="head is the same as the gold file's own"):
            evaluate_trees(gold[:size], tagged[:size])
    for predicted in parsed, [sentence.with_tags(UD) for sentence in gold]:
        with pytest.warns(UserWarning, match="tag is the same as the gold file's own"):
            evaluate_tags(gold, predicted)
    with warnings.catch_warnings(action="error"):
        assert evaluate_trees(gold, parsed)["all"]["directed"] == 100
        assert evaluate_tags(gold, tagged, "xpos")["many_to_one"] == 100


@pytest.mark.parametrize("column", ["xpos", "upos"])
@pytest.mark.parametrize(
    "words, tags, scored",
    [
        ("鸟 ， 飞 ～ 。", "NN PU VV PU PU", 2),  # The tag decides, even for a sign.
        ("Eulen , ( ja ) .", "NN $, $( ITJ $( $.", 2),
        ("ya - da - bu .", "Conj Conj Conj Punc Det Punc", 4),
        ("owls ' * .", "NNS POS SYM .", 3),
        ("owls / mice !", "NOUN SYM NOUN PUNCT", 3),
    ],
)
def test_punctuation_is_told_in_any_tag_set(words, tags, scored, column):
    gold = Sentence(words.split()).with_tags(tags.split(), column)
    gold = [gold.with_heads(range(len(gold)))]
    assert evaluate_trees(gold, gold)["all"]["words"] == scored


@pytest.mark.filterwarnings("ignore:every predicted head")
def test_length_is_counted_without_punctuation():
    corpus = [Sentence(["w"] * n + ["."]).with_heads(range(n + 1)) for n in (0, 1, 10, 11)]
    for skip, counts in ((False, [11, 22]), (True, [10, 21])):
        scores = evaluate_trees(corpus, corpus, skip_single_words=skip)
        assert [scores[group]["words"] for group in ("up_to_10", "all")] == counts


@pytest.mark.filterwarnings("ignore:every predicted head")
@pytest.mark.parametrize(
    "name, score", [("wsj-sample.conll", 36.9), ("en_ewt-ud-dev.conllu", 37.9)]
)
def test_next_word_baseline_on_real_treebanks(real_data, name, score):
    corpus = read_corpus(real_data / name)
    assert evaluate_trees(corpus, corpus)["up_to_10"]["next_word"] == pytest.approx(score, abs=0.05)


def entropy(labels):
    return -sum(n / len(labels) * log(n / len(labels)) for n in Counter(labels).values())


@pytest.mark.parametrize("tag_count, class_count", [(1, 3), (3, 1), (4, 4), (3, 5), (5, 3)])
def test_the_matching_and_the_v_measure_equal_a_direct_calculation(tag_count, class_count):
    rng = random.Random(0)
    gold = rng.choices("ABCDE"[:tag_count], k=40)
    classes = rng.choices("01234"[:class_count], k=40)
    words = Sentence(["w"] * 40)
    scores = evaluate_tags([words.with_tags(gold)], [words.with_tags(classes)])

    pairs = list(zip(gold, classes, strict=True))
    best_matching = max(
        sum(pairs.count(pair) for pair in zip(tags, "01234", strict=True))
        for tags in itertools.permutations("ABCDE")
    )
    mutual_information = entropy(gold) + entropy(classes) - entropy(pairs)
    mean_entropy = (entropy(gold) + entropy(classes)) / 2
    assert scores["one_to_one"] == 100 * best_matching / 40
    assert scores["v_measure"] == pytest.approx(100 * mutual_information / mean_entropy, abs=1e-9)


def test_scoring_trees_imports_neither_scipy_nor_scikit_learn():
    code = (
        "import sys, pyro_flowsyntax as fs;"
        "trees = [fs.Sentence(['Owls', 'hunt']).with_heads([2, 0])];"
        "fs.evaluate_trees(trees, trees);"
        "print(sorted({'scipy', 'sklearn', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
