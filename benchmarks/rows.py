"""The experiments behind docs/results.md. Each takes a setting and a seed, and gives scores."""

import random
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import corpora
import numpy as np
import torch
from nltk.tag import PerceptronTagger

import pyro_flowsyntax as fs
from pyro_flowsyntax.recipes.run import configured
from pyro_flowsyntax.structs.eisner import best_heads
from pyro_flowsyntax.text.corpus.punctuation import attach_punctuation, is_punctuation
from pyro_flowsyntax.text.vectors.folding import word_counts
from pyro_flowsyntax.text.vectors.training import DEFAULT_RECIPE
from pyro_flowsyntax.training.svi import Schedule

Scores = dict[str, float]
Experiment = Callable[[str, int], Scores]
TAGGER, PARSER = fs.stages.TAGGER, fs.stages.PARSER


def changed(recipe: Any, **settings: Any) -> tuple:
    """The recipe, with these settings in every stage that has them."""
    return tuple(configured(recipe, settings))


def _tagger(setting: str, seed: int, recipe: Any, levers: dict[str, Any], **options: Any) -> Any:
    """The tagger, and the seconds spent on it after the vectors and any start found cached."""
    if options.get("emission") != "discrete":
        kind = options.pop("kind", recipe[0].kind or "combined")
        options["vectors"] = corpora.vectors(setting, kind, seed, replace(DEFAULT_RECIPE, **levers))
        if setting == "wsj" and (options.keys() != {"vectors"} or levers or recipe != TAGGER):
            # No parser will read the extra text with this tagger, so its words can go.
            counts = word_counts(corpora.read(corpora.WSJ))
            words = [word for word in options["vectors"].index_to_key if word in counts]
            options["vectors"] = options["vectors"].vectors_for_all(words)
    corpus, began = corpora.sentences(setting)[0], time.process_time()
    cached = {"checkpoints": corpora.CACHE / "starts", "resume": True}
    tagger = fs.train_tagger(corpus, stages=recipe, seed=seed, progress=False, **cached, **options)
    return tagger, time.process_time() - began


def _tag_scores(tagger: fs.Tagger, setting: str) -> Scores:
    gold = corpora.read(corpora.DEV) if setting == "ewt-train" else corpora.sentences(setting)[0]
    return fs.evaluate_tags(gold, tagger.tag(gold), "xpos" if setting == "wsj" else "upos")


def tag(recipe: Any = TAGGER, levers: dict[str, Any] | None = None, **options: Any) -> Experiment:
    def run(setting: str, seed: int) -> Scores:
        tagger, seconds = _tagger(setting, seed, recipe, levers or {}, **options)
        if recipe == TAGGER and not levers and not options:
            tagger.save(corpora.CACHE / f"{setting}-{seed}.fsx")
        return _tag_scores(tagger, setting) | {"seconds": seconds}

    return run


def default_tagger(setting: str, seed: int) -> fs.Tagger:
    path = corpora.CACHE / f"{setting}-{seed}.fsx"
    if not path.exists():
        tag()(setting, seed)
    return fs.load(path)


def random_start(setting: str, seed: int) -> Scores:
    """SVI alone, from means near the data's, with the paper's variance."""
    recipe = changed(TAGGER[:3], tempered=False, svi=Schedule(epochs=0, learning_rate=1))
    return tag(recipe, restarts=1)(setting, seed)


def _treebank(setting: str) -> list[fs.Sentence]:
    return corpora.read({"wsj": corpora.WSJ, "hindi": corpora.HINDI}.get(setting, corpora.DEV))


def baseline(name: str) -> Experiment:
    def run(setting: str, seed: int) -> Scores:
        scores = fs.evaluate_trees(_treebank(setting), _treebank(setting))
        return {group: scores[group][name] for group in scores}

    return run


def viterbi(parser: fs.Parser, sentences: list[fs.Sentence]) -> Any:
    return parser.parse(sentences, minimum_risk=False)


def between_marks(parser: fs.Parser, sentences: list[fs.Sentence]) -> Any:
    """Minimum risk, where an arc over punctuation costs one head (after Spitkovsky et al. 2011)."""
    parsed = []
    for sentence in sentences:
        marks, heads = torch.tensor([is_punctuation(word) for word in sentence]), []
        if not marks.all():
            fragments = marks.cumsum(0)[~marks]  # [T]
            arcs = parser.posterior([sentence]).arc_marginals  # [1, T, T + 1]
            arcs[0, :, 1:] -= (fragments[:, None] != fragments).float()
            heads = best_heads(arcs, torch.tensor([len(fragments)]))[0].tolist()
        parsed.append(sentence.with_heads(attach_punctuation(sentence, heads)))
    return parsed


def parse(
    recipe: Any = PARSER, quarter: bool = False, decode: Any = fs.Parser.parse, **options: Any
) -> Experiment:
    def run(setting: str, seed: int) -> Scores:
        corpus, text = corpora.sentences(setting)
        own = {"heads": "function" if setting == "wsj" else "content", "seed": seed} | options
        if options.get("gold_tags") or options.get("emission") == "discrete":
            own["epochs"] = 0
        if options.get("gold_tags"):
            own["gold_tags"] = "xpos" if setting == "wsj" else "upos"
        else:
            own |= {"tagger": default_tagger(setting, seed), "text": text or None}
        began = time.process_time()
        parser = fs.train_parser(corpus, progress=False, stages=recipe, **own)
        seconds = time.process_time() - began
        gold = _treebank(setting)[:: 4 if quarter and setting == "wsj" else 1]
        scores = fs.evaluate_trees(gold, decode(parser, gold))
        return {group: scores[group]["directed"] for group in scores} | {"seconds": seconds}

    return run


def _labelled(seed: int) -> tuple[list[fs.Sentence], list[fs.Sentence]]:
    train = random.Random(seed).sample(
        corpora.read(corpora.TRAIN), len(corpora.read(corpora.TRAIN))
    )
    return train[:200], train[200:]


def named_tags(setting: str, seed: int) -> Scores:
    labelled, rest = _labelled(seed)
    vectors, dev = corpora.vectors(setting, "combined", seed), corpora.read(corpora.DEV)
    began = time.process_time()
    tagger = fs.train_tagger(rest, vectors=vectors, labelled=labelled, seed=seed, progress=False)
    seconds = time.process_time() - began
    tagged = tagger.tag(dev, confidence=True)
    notes = "".join(sentence.to_conllu() for sentence in tagged).split("Confidence=")[1:]
    confidence = 100 * np.array([float(note[:5]) for note in notes])
    right = 100 * (np.concatenate([s.upos for s in dev]) == np.concatenate(tagged.tags))
    bins = np.minimum(confidence // 10, 9).astype(int)
    return {
        "accuracy": right.mean(),
        "confidence": confidence.mean(),
        "calibration": np.abs(np.bincount(bins, confidence - right)).sum() / len(right),
        "sure": right[bins == 9].mean(),
        "unsure": right[bins < 9].mean(),
        "seconds": seconds,
    }


def perceptron(setting: str, seed: int) -> Scores:
    def pairs(sentences: list[fs.Sentence]) -> list[list[tuple[str, Any]]]:
        return [list(zip(s, s.upos, strict=True)) for s in sentences]

    random.seed(seed)  # NLTK shuffles with the global generator.
    tagger = PerceptronTagger(load=False)
    tagger.train(pairs(_labelled(seed)[0]))
    return {"accuracy": 100 * tagger.accuracy(pairs(corpora.read(corpora.DEV)))}
