"""Accuracy on a real treebank, whose labels are used for scoring and for naming classes alone."""

import re
from collections import Counter

import numpy as np
import pytest

import pyro_flowsyntax as fs
from pyro_flowsyntax.corpus.punctuation import is_punctuation

QUIET = {"progress": False}


@pytest.fixture(scope="module")
def german(real_data):
    return fs.read_corpus(sorted(real_data.glob("ud/de_*.conllu.gz")))


@pytest.fixture(scope="module")
def parser(german):
    """With the default options, but for the restarts, which take time and add little."""
    return fs.train_parser([list(sentence) for sentence in german], restarts=1, **QUIET)


@pytest.fixture(scope="module")
def gold(german):
    return german[::4]


@pytest.fixture(scope="module")
def parsed(parser, gold):
    return parser.parse([list(sentence) for sentence in gold])


def directed(gold, parser, spell=str):
    trees = parser.parse([list(map(spell, sentence)) for sentence in gold])
    trees = [
        s.with_heads(tree.heads) for s, tree in zip(map(fs.Sentence, gold), trees, strict=True)
    ]
    return fs.evaluate_trees(gold, trees)["all"]["directed"]


def test_the_tags_and_the_trees_stay_above_their_floors(gold, parsed):
    assert fs.evaluate_tags(gold, parsed, "upos")["many_to_one"] > 76
    assert fs.evaluate_trees(gold, parsed)["all"]["directed"] > 66  # The next word gets 37.


def test_uds_tags_and_relations_stay_above_their_floors(gold, parsed):
    assert fs.evaluate_tags(gold, parsed, "upos")["upos_accuracy"] > 71
    assert fs.evaluate_trees(gold, parsed)["all"]["labelled"] > 48


def test_tag_and_parse_give_one_answer(parser, gold, parsed):
    words = [list(sentence) for sentence in gold]
    assert parser.tag(words).tags == parsed.tags
    assert [best[0].xpos for best in parser.top_k_tags(words[:40], 3)] == [
        sentence.xpos for sentence in parser.parse(words[:40])
    ]


def test_the_parser_moves_no_word_into_a_class_of_punctuation(parser, gold, parsed):
    first_guesses = parser.features(gold, None, None).tagger_states.tolist()
    tokens = [(word, tag) for s in parsed for word, tag in zip(s, s.xpos, strict=True)]
    marks = Counter(tag for word, tag in tokens if is_punctuation(word))
    of_full_stop_and_comma = {tag for tag, _ in marks.most_common(2)}
    moved = [
        word
        for (word, tag), guess in zip(tokens, first_guesses, strict=True)
        if tag in of_full_stop_and_comma and tag != str(guess)
    ]
    assert moved == []


def test_capitals_cost_no_more_than_lower_case(parser, gold, parsed):
    for spell in str.upper, str.title:
        tags = parser.tag([list(map(spell, sentence)) for sentence in gold]).tags
        assert np.mean(np.concatenate(tags) == np.concatenate(parsed.tags)) > 0.9
    assert directed(gold, parser, str.upper) > directed(gold, parser) - 3


@pytest.mark.parametrize("language", ["zh", "ru", "tr"])
def test_another_language_is_pointed_out_and_gets_no_confidence(parser, real_data, language):
    text = fs.read_corpus(next(real_data.glob(f"ud/{language}_*-test.conllu.gz")))[:30]
    for analyse in parser.parse, parser.tagger.tag:
        with pytest.warns(UserWarning, match="knows hardly any of these words"):
            analyses = analyse(text, confidence=True)
        written = re.findall(r"Confidence=([\d.]+)", "".join(s.to_conllu() for s in analyses))
        assert np.mean(list(map(float, written))) < 0.15


def test_long_sentences_alone_still_teach_a_grammar(parser, german, gold):
    long = [list(s) for s in german if sum(not is_punctuation(word) for word in s) > 20]
    trained = fs.train_parser([["Das", "stimmt"], *long], tagger=parser.tagger, **QUIET)
    assert directed(gold, trained) > directed(gold, parser) - 5


def test_a_variance_per_tag_does_not_spoil_the_parsers_tags(parser, gold):
    words = [list(sentence) for sentence in gold]
    trained = fs.train_parser(words, tagger=parser.tagger, variance="per-tag", epochs=0, **QUIET)
    assert fs.evaluate_tags(gold, trained.tag(words), "upos")["many_to_one"] > 75
