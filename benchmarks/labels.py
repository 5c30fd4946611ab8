"""Experiments with a few labelled sentences of a dev file, scored on the test file."""

import random
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import corpora
import numpy as np
import udpipe as peer
from rows import Experiment, Scores, default_tagger

import pyro_flowsyntax as fs
from pyro_flowsyntax.stages import PARSER

UNCALIBRATED = (*PARSER[:-1], replace(PARSER[-1], folds=1))  # as accurate, and quicker


def _file(setting: str, part: str) -> list[fs.Sentence]:
    return corpora.read(f"ud/{setting}_*-{part}.conllu*")


def _labelled(setting: str, count: int) -> list[fs.Sentence]:
    dev = _file(setting, "dev")
    return [dev[i * len(dev) // count] for i in range(count)]


def _scores(setting: str, analysed: list[fs.Sentence]) -> Scores:
    gold = _file(setting, "test")
    trees = fs.evaluate_trees(gold, analysed)["all"]
    upos = 100 * _same(gold, analysed, "upos").mean()
    return {"upos": upos, "trees": trees["directed"], "labelled": trees.get("labelled", 0)}


def _same(gold: list[fs.Sentence], analysed: list[fs.Sentence], column: str) -> np.ndarray:
    return np.equal(*([v for s in own for v in getattr(s, column)] for own in (gold, analysed)))


def _calibration_error(analysed: list[fs.Sentence], note: str, right: np.ndarray) -> float:
    """The expected gap between confidence and accuracy, over ten bins."""
    rows = re.findall(r"(?m)^\d+\t.*", "".join(sentence.to_conllu() for sentence in analysed))
    found = [re.search(rf"\b{note}=([\d.]+)", row) for row in rows]
    chances = np.array([float(match[1]) for match in found if match])
    gaps = chances - right[[bool(match) for match in found]]
    return 100 * np.abs(np.bincount((10 * chances).clip(max=9).astype(int), gaps)).sum() / len(gaps)


def _train(
    setting: str, seed: int, labelled: list[fs.Sentence], encoder: str = "", **options: Any
) -> fs.Parser:
    vectors = corpora.vectors(setting, "combined", seed, encoder=encoder)
    corpus = corpora.sentences(setting)[0]
    options = {"vectors": vectors, "seed": seed, "progress": False} | options
    return fs.train_parser(corpus, labelled=labelled, **options)


def ours(
    count: int, encoder: str = "", text: bool = True, flow: bool = True, **options: Any
) -> Experiment:
    """The tags are those that `parse` writes."""

    def run(setting: str, seed: int) -> Scores:
        gold, labelled = _file(setting, "test"), _labelled(setting, count)
        own, began = dict(options), time.process_time()
        if options or not flow or count > 50:
            own |= {"stages": UNCALIBRATED, "epochs": 0}
        if not flow:
            tagger = {"vectors": corpora.vectors(setting, "combined", seed), "emission": "gaussian"}
            own |= {"emission": "gaussian", "vectors": None}
            own["tagger"] = fs.train_tagger(labelled, labelled=labelled, progress=False, **tagger)
        if not count:
            tagger = default_tagger(setting, seed, encoder)
            parser = fs.train_parser(corpora.sentences(setting)[0], tagger=tagger, progress=False)
            return _scores(setting, parser.parse([*map(list, gold)])) | {"upos": np.nan}
        if text:
            parser = _train(setting, seed, labelled, encoder, **own)
        else:
            parser = fs.train_parser(labelled, labelled=labelled, seed=seed, progress=False)
        seconds = time.process_time() - began
        parsed = parser.parse([*map(list, gold)], confidence=True)
        return _scores(setting, parsed) | {
            "tag_error": _calibration_error(parsed, "Confidence", _same(gold, parsed, "upos")),
            "head_error": _calibration_error(
                parsed, "HeadConfidence", _same(gold, parsed, "heads")
            ),
            "seconds": seconds,
        }

    return run


def bare(sentences: list[fs.Sentence]) -> Iterator[str]:
    """For UDPipe to learn. Lemmas and features would cost it points of UPOS."""
    for own in sentences:
        tagged = fs.Sentence(own).with_tags(own.upos if any(own.upos) else own.xpos, "upos")
        yield tagged.with_heads(own.heads, own.relations).to_conllu()


def udpipe(count: int) -> Experiment:
    """UDPipe 1.4 with its default tagger and 20 iterations of its parser, on gold words."""

    def run(setting: str, seed: int) -> Scores:
        trained = peer.train(bare(_labelled(setting, count)), "", "iterations=20")
        words = "".join(fs.Sentence(s.words).to_conllu() for s in _file(setting, "test"))
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "model").write_bytes(trained)
            parsed = peer.parse(f"{folder}/model", words)
            Path(folder, "parsed.conllu").write_text(parsed, "utf-8")
            return _scores(setting, fs.read_corpus(f"{folder}/parsed.conllu"))

    return run


@lru_cache(1)
def _from_ten(setting: str, seed: int) -> fs.Parser:
    return _train(setting, seed, _labelled(setting, 10))


def suggested(wisely: bool, words: int = 600) -> Experiment:
    """From ten labelled sentences, one round of this many more words from the dev file."""

    def run(setting: str, seed: int) -> Scores:
        first = _labelled(setting, 10)
        gold = {s.words: s for s in _file(setting, "dev") if s not in first}
        if wisely:
            order = [s.words for s in _from_ten(setting, seed).suggest(gold.values(), words // 4)]
        else:
            order = random.Random(seed).sample(list(gold), len(gold))
        count = np.abs(np.cumsum([*map(len, order)]) - words).argmin() + 1
        labelled = first + [gold[sentence] for sentence in order[:count]]
        parser = _train(setting, seed, labelled, stages=UNCALIBRATED, epochs=0)
        return _scores(setting, parser.parse([*map(list, _file(setting, "test"))]))

    return run
