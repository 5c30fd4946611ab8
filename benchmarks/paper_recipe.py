"""The experiments behind docs/flows.md: the paper's recipe, with one thing changed at a time.

The taggers use fastText vectors, four couplings and one restart. All the changes but one begin
from the same Gaussian HMM, which is trained once for each seed.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import caching
import corpora
import unlabelled
from scoring import Scores

import pyro_flowsyntax as fs

GAUSSIAN, EARLY, LATE, LAST = 0, 5, 20, 50  # the numbers of epochs after which a flow is scored

# Each change gives settings of the stages of `PAPER_TAGGER`.
_NO_FLOW_START = {"random_couplings": False, "shift_means": False}
CHANGES: dict[str, dict[str, Any]] = {
    "none": {},
    "gradient clipped at 5": {"clip": 5},
    "couplings start as the identity": {"random_couplings": False},
    "means not shifted": {"shift_means": False},
    "vectors standardised": {"standardise": True},
    "identity, and means not shifted": _NO_FLOW_START,
    "the same, with noise of 0.5": _NO_FLOW_START | {"noise": 0.5},
}

# The default recipe as far as the classes, and the same with the authors' start of the flow.
OUR_CLASSES = fs.stages.TAGGER[:4]
_BUILD, _START, _SVI, _REFIT = OUR_CLASSES
OURS_WITH_FLOW_START = (
    replace(_BUILD, standardise=False),
    _START,
    fs.stages.FlowStart(),
    _SVI,
    _REFIT,
)


def after_epochs(setting: str, seed: int, epochs: int) -> Scores:
    """Return the scores of the unchanged recipe after so many epochs of the flow."""
    return _scores_by_epoch(setting, seed, "none")[epochs]


def effect_of_change(setting: str, seed: int, change: str) -> Scores:
    """Return what the flow adds to its own Gaussian HMM, under one of the `CHANGES`."""
    scores = _scores_by_epoch(setting, seed, change)
    gaussian, early, late = scores[GAUSSIAN], scores[EARLY], scores[LATE]
    return {
        "early_gain": early["v_measure"] - gaussian["v_measure"],
        "late_gain": late["v_measure"] - gaussian["v_measure"],
        "nats_gain": late["nats"] - gaussian["nats"],
    }


def parsing(setting: str, seed: int, emission: str) -> Scores:
    """Score the paper's parser on the tags and the vectors of the paper's Gaussian HMM."""
    tagger = _paper_tagger(setting, seed, preset="paper", emission="gaussian", epochs=0)
    return unlabelled.parsing_by_preset(setting, seed, "paper", tagger=tagger, emission=emission)


def _paper_tagger(setting: str, seed: int, **options: Any) -> fs.Tagger:
    corpus = corpora.training_corpus(setting)
    return fs.train_tagger(
        corpus,
        vectors=unlabelled.of_words_in(corpus, corpora.vectors(setting, seed, "fasttext")),
        restarts=1,
        seed=seed,
        checkpoints=caching.path_to_write(f"checkpoints/{setting}-{seed}"),
        resume=True,
        progress=False,
        **options,
    )


def _scores_by_epoch(setting: str, seed: int, change: str) -> dict[int, Scores]:
    name = f"paper-recipe/{setting}-{seed}-{change.replace(' ', '-')}"
    return caching.cached(name, partial(_train, setting, seed, change))


def _train(setting: str, seed: int, change: str) -> dict[int, Scores]:
    """Train one tagger, and score it on the way. Only the unchanged recipe runs to the end."""
    scores = {}

    def score_gaussian(run: Any) -> Any:
        scores[GAUSSIAN] = _scores(run.analyser, setting)  # Its flow is still the identity.
        return run

    def score_flow(epoch: int, tagger: fs.Tagger) -> None:
        if epoch in (EARLY, LATE, LAST):
            scores[epoch] = _scores(tagger, setting)

    build, start, *later_stages = _changed(fs.stages.PAPER_TAGGER, CHANGES[change])
    stages = [build, start, score_gaussian, *later_stages]
    epochs = LAST if change == "none" else LATE
    _paper_tagger(setting, seed, stages=stages, layers=4, epochs=epochs, callback=score_flow)
    return scores


def _changed(stages: Sequence[Any], settings: dict[str, Any]) -> list[Any]:
    """Return the stages, each with those of the settings that it has."""
    changed = []
    for stage in stages:
        own_settings = {name: value for name, value in settings.items() if hasattr(stage, name)}
        changed.append(replace(stage, **own_settings))
    return changed


def _scores(tagger: fs.Tagger, setting: str) -> Scores:
    corpus = corpora.training_corpus(setting)
    accuracy = fs.evaluate_tags(corpus, tagger.tag(corpus), corpora.tag_column(setting))
    return {
        "many_to_one": accuracy["many_to_one"],
        "v_measure": accuracy["v_measure"],
        "nats": tagger.score(corpus)["per_word"],
    }
