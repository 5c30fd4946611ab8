"""Scoring the columns and the confidence of parsed sentences."""

import numpy as np

import pyro_flowsyntax as fs

Scores = dict[str, float]

_CALIBRATION_BINS = 10


def words_only(sentences: list[fs.Sentence]) -> list[list[str]]:
    return [list(sentence) for sentence in sentences]


def score_parses(gold: list[fs.Sentence], parsed: list[fs.Sentence]) -> Scores:
    """Return the accuracy of the UPOS, the heads, and the heads with relations, in percent.

    If the sentences have a confidence, the calibration errors of tags and heads are there too.
    """
    tree_scores = fs.evaluate_trees(gold, parsed)["all"]
    tag_is_right, head_is_right = _is_right(gold, parsed, "upos"), _is_right(gold, parsed, "heads")
    scores = {
        "upos": 100 * tag_is_right.mean(),
        "trees": tree_scores["directed"],
        "labelled": tree_scores.get("labelled", 0),
    }
    if any(parsed[0].misc_values("Confidence")):
        scores["tag_error"] = _calibration_error(parsed, "Confidence", tag_is_right)
        scores["head_error"] = _calibration_error(parsed, "HeadConfidence", head_is_right)
    return scores


def score_morphology(gold: list[fs.Sentence], parsed: list[fs.Sentence]) -> Scores:
    """Return the accuracy of lemmas, features and XPOS. Words with no gold lemma are left out."""
    has_lemma = [lemma is not None for sentence in gold for lemma in sentence.lemmas]
    return {
        "lemmas": 100 * _is_right(gold, parsed, "lemmas")[has_lemma].mean(),
        "features": accuracy(gold, parsed, "features"),
        "xpos": accuracy(gold, parsed, "xpos"),
    }


def accuracy(gold: list[fs.Sentence], parsed: list[fs.Sentence], column: str) -> float:
    return 100 * _is_right(gold, parsed, column).mean()


def _is_right(gold: list[fs.Sentence], parsed: list[fs.Sentence], column: str) -> np.ndarray:
    """Return, for every word, whether its value in a column, such as "upos", is the gold one."""
    answers = [value for sentence in gold for value in getattr(sentence, column)]
    predictions = [value for sentence in parsed for value in getattr(sentence, column)]
    return np.array([a == b for a, b in zip(answers, predictions, strict=True)])


def _calibration_error(parsed: list[fs.Sentence], key: str, is_right: np.ndarray) -> float:
    """Return the expected gap between confidence and accuracy, over ten bins of confidence.

    Args:
        parsed: Sentences parsed with `confidence=True`.
        key: The key in MISC that holds the confidence. Words without it are left out.
        is_right: For every word, whether the prediction was right.
    """
    values = [value or "nan" for sentence in parsed for value in sentence.misc_values(key)]
    confidence = np.array(values, dtype=float)
    is_given = ~np.isnan(confidence)
    confidence, is_right = confidence[is_given], is_right[is_given]
    bins = np.minimum(confidence * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    gap_in_bin = np.bincount(bins, weights=confidence - is_right)
    return 100 * np.abs(gap_in_bin).sum() / len(confidence)
