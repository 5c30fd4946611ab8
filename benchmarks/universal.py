"""Experiments that score UD's tags, heads and relations, with no labels in the language.

Each takes the code of a language of the suite and a seed, and returns scores in percent.
"""

from dataclasses import replace
from functools import lru_cache
from typing import Any

import caching
import corpora
import internals
from scoring import Scores, score_parses, words_only
from unlabelled import default_tagger

import pyro_flowsyntax as fs


def tagger_with_xlm_r(language: str, seed: int) -> fs.Tagger:
    """Return the tagger of `--pretrained` XLM-R. `--contextual` trains the same classes."""
    name = f"taggers/{language}-xlmr-{seed}.fsx"
    if not caching.path(name).exists():
        corpus, encoder = corpora.training_corpus(language), corpora.ENCODERS["xlmr"]
        with internals.xlm_r_cached(language):
            tagger = fs.train_tagger(corpus, pretrained=encoder, seed=seed, progress=False)
        tagger.save(caching.path_to_write(name))
    return fs.load(caching.path(name))


@lru_cache(maxsize=4)
def _parser(language: str, seed: int, network: str) -> fs.Parser:
    """Return the parser with the "statistics", the "distilled" or the "contextual" network."""
    corpus = corpora.training_corpus(language)
    if network == "statistics":
        tagger = default_tagger(language, seed)
    else:
        tagger = tagger_with_xlm_r(language, seed)
    options: dict[str, Any] = {"contextual": network == "contextual", "progress": False}
    with internals.xlm_r_cached(language):
        return fs.train_parser(corpus, tagger=tagger, seed=seed, **options)


def ours(language: str, seed: int, network: str = "statistics", part: str | None = None) -> Scores:
    """Score the default parser on all the language's files, or on one `part` of them."""
    gold = corpora.ud_file(language, part) if part else corpora.training_corpus(language)
    return _score(language, _parser(language, seed, network), gold)


def network_alone(language: str, seed: int, network: str = "statistics") -> Scores:
    """Score that parser's network, without the HMM and the DMV that it has taught."""
    parser = internals.with_network_alone(_parser(language, seed, network))
    return _score(language, parser, corpora.training_corpus(language))


def taught_again(
    language: str, seed: int, emission: str = "flow", rounds: int = 1, word_order: bool = False
) -> Scores:
    """Score a parser on the same classes and network, whose taught models differ in one way."""
    corpus = corpora.training_corpus(language)
    tagger = replace(default_tagger(language, seed), ud_tagger=None)
    options: dict[str, Any] = {"stages": internals.parser_stages_teaching(emission, rounds)}
    if word_order:
        options["word_order"] = corpora.SUITE[language].word_order
    parser = fs.train_parser(
        corpus, tagger=tagger, emission=emission, seed=seed, progress=False, **options
    )
    return _score(language, parser, corpus)


def _score(language: str, parser: fs.Parser, gold: list[fs.Sentence]) -> Scores:
    with internals.xlm_r_cached(language):
        return score_parses(gold, parser.parse(words_only(gold), confidence=True))
