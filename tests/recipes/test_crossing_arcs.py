"""Learning and decoding trees whose arcs cross."""

import random
from itertools import combinations

import pytest
from helpers import agreement, annotated, is_tree, validator_errors

import pyro_flowsyntax as fs
from pyro_flowsyntax.corpus.heads import crossing_words
from pyro_flowsyntax.corpus.labels import count_crossing_arcs
from pyro_flowsyntax.corpus.punctuation import attach_punctuation


def with_floating_word(sentence):
    """End the sentence with a word that modifies its subject, across the verb."""
    subject = sentence.relations.index("nsubj") + 1
    tags = [*sentence.upos[:-1], "ADJ", "PUNCT"]
    heads = [*sentence.heads[:-1], subject, sentence.heads[-1]]
    relations = [*sentence.relations[:-1], "amod", "punct"]
    words = fs.Sentence([*sentence[:-1], "alone", "."])
    return words.with_tags(tags, "upos").with_heads(heads, relations)


def random_tree(generator, size):
    order = generator.sample(range(1, size + 1), size)
    head_of = {word: generator.choice(order[:n] or [0]) for n, word in enumerate(order)}
    return [head_of[word] for word in range(1, size + 1)]


@pytest.fixture(scope="module")
def gold(toy):
    trees = [annotated(sentence) for sentence in toy[:140]]
    return [with_floating_word(tree) if n % 2 else tree for n, tree in enumerate(trees)]


@pytest.fixture(scope="module")
def text(gold):
    return [fs.Sentence(sentence) for sentence in gold]


@pytest.fixture(scope="module")
def parser(text, gold):
    return fs.train_parser(text, labelled=gold[:60], dimensions=8, progress=False)


def test_they_are_found_in_new_sentences(parser, text, gold):
    parsed, projective = parser.parse(text[60:]), parser.parse(text[60:], minimum_risk=False)
    assert fs.evaluate_trees(gold[60:], parsed)["all"]["crossing_recall"] > 80
    assert count_crossing_arcs(projective) == 0
    assert agreement(parsed, gold[60:], "heads") > agreement(projective, gold[60:], "heads")
    assert all(is_tree(sentence.heads) for sentence in parsed)
    assert validator_errors(parsed) == []


def test_they_have_a_confidence_and_are_saved(parser, text, tmp_path):
    parser.save(tmp_path / "model")
    parsed = fs.load(tmp_path / "model").parse(text, confidence=True)
    assert parsed == parser.parse(text, confidence=True)
    values = [float(s.misc_values("HeadConfidence")[-2]) for s in parsed if "alone" in s]
    assert sum(values) / len(values) > 0.5


def test_given_heads_are_kept(parser, text):
    generator = random.Random(0)
    trees = [[*random_tree(generator, len(s) - 1), None] for s in text[:20]]
    partial = [[head if generator.random() < 0.6 else None for head in tree] for tree in trees]
    given = [s.with_heads(heads) for s, heads in zip(text, partial, strict=False)]
    for heads, parsed in zip(partial, parser.parse(given, keep_labels=True), strict=True):
        assert is_tree(parsed.heads)
        assert all(old in (None, new) for old, new in zip(heads, parsed.heads, strict=True))


def test_long_and_empty_sentences_are_trees(parser, text):
    long = [word for sentence in text[:70] for word in sentence]
    parsed = parser.parse([long, ["."], ["alone"]], split=True)
    assert len(long) > 400 and all(is_tree(sentence.heads) for sentence in parsed)


def test_a_tree_has_such_words_just_when_two_arcs_cross():
    generator = random.Random(0)
    for _ in range(300):
        heads = random_tree(generator, generator.randint(1, 7))
        spans = [sorted(arc) for arc in enumerate(heads, 1)]
        cross = any(a < c < b < d for (a, b), (c, d) in combinations(sorted(spans), 2))
        assert bool(crossing_words(heads)) == cross
        partial = [head if generator.random() < 0.7 else -1 for head in heads]
        assert set(crossing_words(partial)) <= set(crossing_words(heads))


def test_punctuation_is_valid_in_any_tree():
    generator, sentences = random.Random(0), []
    for _ in range(150):
        words = ["w", *generator.choices(["w", "w", ","], k=8)]
        heads = attach_punctuation(words, random_tree(generator, words.count("w")))
        tags = ["NOUN" if word == "w" else "PUNCT" for word in words]
        sentences.append(fs.Sentence(words).with_tags(tags, "upos").with_heads(heads))
    assert count_crossing_arcs(sentences) > 100
    assert validator_errors(sentences) == []
