"""Experiments with a few labelled sentences of a dev file, scored on the test file.

Each takes the code of a language of the suite and a seed, and returns scores in percent.
"""

import random
import tempfile
from pathlib import Path

import corpora
import internals
import numpy as np
import udpipe
from scoring import Scores, score_morphology, score_parses, words_only
from universal import tagger_with_xlm_r

import pyro_flowsyntax as fs

_FIRST_ROUND_SENTENCES = 10
_SECOND_ROUND_WORDS = 600


def ours(language: str, seed: int, count: int, contextual: bool = False) -> Scores:
    """Score `train parser --labelled` with `count` sentences, and otherwise the defaults."""
    labelled, gold = labelled_sentences(language, count), corpora.ud_file(language, "test")
    with internals.xlm_r_cached(language):
        parser = _train(language, seed, labelled, contextual)
        parsed = parser.parse(words_only(gold), confidence=True)
    return score_parses(gold, parsed) | score_morphology(gold, parsed)


def crossing(language: str, seed: int, count: int) -> Scores:
    """Score one parser's trees twice: as they are, and as they are if no arcs may cross."""
    parser = _train(language, seed, labelled_sentences(language, count))
    gold, scores = corpora.ud_file(language, "test"), {}
    for kind, decoder in ("projective", internals.projective(parser)), ("crossing", parser):
        of_trees = fs.evaluate_trees(gold, decoder.parse(words_only(gold)))["all"]
        scores[f"{kind}_trees"] = of_trees["directed"]
        scores[f"{kind}_recall"] = of_trees["crossing_recall"]
    return scores


def by_udpipe(language: str, seed: int, count: int) -> Scores:
    """Score UDPipe 1.4, with its default tagger and 20 iterations of its parser, on gold words."""
    model = udpipe.train(labelled_sentences(language, count), parser_options="iterations=20")
    return score_parses(corpora.ud_file(language, "test"), _udpipe_output(language, model))


def morphology_by_udpipe(language: str, seed: int, count: int) -> Scores:
    """Score the lemmas, features and XPOS of UDPipe's default tagger."""
    labelled = labelled_sentences(language, count)
    model = udpipe.train(labelled, parser_options="iterations=1", with_morphology=True)
    return score_morphology(corpora.ud_file(language, "test"), _udpipe_output(language, model))


def _udpipe_output(language: str, model: bytes) -> list[fs.Sentence]:
    test_words = words_only(corpora.ud_file(language, "test"))
    test_conllu = "".join(fs.Sentence(words).to_conllu() for words in test_words)
    with tempfile.TemporaryDirectory() as folder:
        model_file = Path(folder, "model")
        parsed_file = Path(folder, "parsed.conllu")
        model_file.write_bytes(model)
        parsed_file.write_text(udpipe.parse(model_file, test_conllu), "utf-8")
        return fs.read_corpus(parsed_file)


def second_round(language: str, seed: int, use_suggest: bool) -> Scores:
    """Label ten sentences and then about 600 more words, chosen by `suggest` or at random."""
    first_round = labelled_sentences(language, _FIRST_ROUND_SENTENCES)
    dev = corpora.ud_file(language, "dev")
    candidates = {sentence.words: sentence for sentence in dev if sentence not in first_round}

    if use_suggest:
        parser = _train(language, seed, first_round)
        more_than_enough = _SECOND_ROUND_WORDS // 4
        suggestions = parser.suggest(candidates.values(), more_than_enough)
        ranked = [candidates[sentence.words] for sentence in suggestions]
    else:
        ranked = random.Random(seed).sample(list(candidates.values()), len(candidates))

    words_so_far = np.cumsum([len(sentence) for sentence in ranked])
    count = np.abs(words_so_far - _SECOND_ROUND_WORDS).argmin() + 1
    parser = _train(language, seed, first_round + ranked[:count])
    gold = corpora.ud_file(language, "test")
    return score_parses(gold, parser.parse(words_only(gold)))


def labelled_sentences(language: str, count: int) -> list[fs.Sentence]:
    """Return `count` sentences, spread evenly through the dev file."""
    dev = corpora.ud_file(language, "dev")
    return [dev[i * len(dev) // count] for i in range(count)]


def _train(
    language: str, seed: int, labelled: list[fs.Sentence], contextual: bool = False
) -> fs.Parser:
    """Train a parser on all of the language's words, and on the labels of these sentences."""
    if contextual:
        vectors = tagger_with_xlm_r(language, seed).word_vectors()
    else:
        vectors = corpora.vectors(language, seed)
    corpus = corpora.training_corpus(language)
    return fs.train_parser(
        corpus, labelled=labelled, vectors=vectors, contextual=contextual, seed=seed, progress=False
    )
