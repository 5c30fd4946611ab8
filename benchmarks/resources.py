"""Experiments with what a linguist has besides labels: a dictionary, names and a related treebank.

Each takes the code of a language of the suite and a seed, and scores the test file in percent.
"""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import corpora
from labelled import labelled_sentences
from scoring import Scores, accuracy, score_parses, words_only
from unlabelled import default_tagger

import pyro_flowsyntax as fs

_DICTIONARY_WORDS = 300


def with_dictionary(language: str, seed: int, count: int, wrong: float = 0) -> Scores:
    """Score `--dictionary` with the dev file's commonest words, and all their tags there.

    `count` sentences are labelled, and the share `wrong` of the words has one random tag instead.
    """
    tags_of = defaultdict(Counter)
    for sentence in corpora.ud_file(language, "dev"):
        for word, tag in zip(sentence, sentence.upos, strict=True):
            tags_of[word][tag] += 1
    commonest = sorted(tags_of, key=lambda word: -tags_of[word].total())[:_DICTIONARY_WORDS]
    dictionary = {word: sorted(tags_of[word]) for word in commonest}

    generator, all_tags = random.Random(seed), set().union(*dictionary.values())
    for word in generator.sample(commonest, round(wrong * len(commonest))):
        dictionary[word] = [generator.choice(sorted(all_tags - set(dictionary[word])))]
    return _score_parser(language, seed, count, dictionary=dictionary)


def with_related(language: str, seed: int, count: int) -> Scores:
    """Score `--related`, with `count` labelled sentences."""
    return _score_parser(language, seed, count, related=corpora.read(corpora.RELATIVES[language]))


def with_names(language: str, seed: int, count: int) -> Scores:
    """Name each class by its commonest UPOS in the dev file, and then label `count` sentences."""
    tagger, dev = default_tagger(language, seed), corpora.ud_file(language, "dev")
    tags_of = defaultdict(Counter)
    for sentence, classes in zip(dev, replace(tagger, ud_tagger=None).tag(dev).tags, strict=True):
        for number, tag in zip(classes, sentence.upos, strict=True):
            tags_of[number][tag] += 1
    tagger = tagger.with_names(
        {number: max(tags, key=tags.get) for number, tags in tags_of.items()}
    )
    if count:
        corpus, labelled = corpora.training_corpus(language), labelled_sentences(language, count)
        tagger = fs.train_tagger(corpus, init=tagger, labelled=labelled, seed=seed, progress=False)
    gold = corpora.ud_file(language, "test")
    return {"upos": accuracy(gold, tagger.tag(words_only(gold)), "upos")}


def _score_parser(language: str, seed: int, count: int, **options: Any) -> Scores:
    """Train as the rows without these options are trained."""
    if count:
        options["labelled"] = labelled_sentences(language, count)
        options["vectors"] = corpora.vectors(language, seed)
    else:
        options["tagger"] = default_tagger(language, seed)
    corpus, gold = corpora.training_corpus(language), corpora.ud_file(language, "test")
    parser = fs.train_parser(corpus, seed=seed, progress=False, **options)
    return score_parses(gold, parser.parse(words_only(gold), confidence=True))
