"""The paper's claims, and the test of whether one holds in our version of its two tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Claim(NamedTuple):
    text: str
    table_name: str
    winner: str  # the label of the row that should win
    losers: Sequence[str]  # the labels of the rows that it should beat
    measure: str | None = None  # the score to compare, if it is not the table's first


_RIVAL_TAGGERS = [
    "`brown`",
    "`feature-hmm`",
    "`neural-hmm`",
    "`neural-hmm-conv`",
    "`neural-hmm-lstm`",
]
_RIVAL_PARSERS = ["`unambiguous-dmv`", "`neural-dmv`", "`crf-autoencoder`"]
_FLOW = "`paper`"
_GAUSSIAN = "`paper`, Gaussian"
_FASTTEXT_FLOW = "`paper` on fastText"
_FASTTEXT_EARLY_FLOW = "`paper` on fastText, 5 epochs"
_FASTTEXT_GAUSSIAN = "`paper` on fastText, Gaussian"

CLAIMS = [
    Claim("Vectors beat words, in an HMM", "paper-tags", _GAUSSIAN, ["discrete HMM"]),
    Claim("The flow betters the Gaussian HMM", "paper-tags", _FLOW, [_GAUSSIAN]),
    Claim(
        "It does on fastText, after 50 epochs", "paper-tags", _FASTTEXT_FLOW, [_FASTTEXT_GAUSSIAN]
    ),
    Claim(
        "It does on fastText, after 5 epochs",
        "paper-tags",
        _FASTTEXT_EARLY_FLOW,
        [_FASTTEXT_GAUSSIAN],
    ),
    Claim(
        "It does on fastText, after 5 epochs, in V-measure",
        "paper-tags",
        _FASTTEXT_EARLY_FLOW,
        [_FASTTEXT_GAUSSIAN],
        measure="v_measure",
    ),
    Claim("It does with our recipe", "paper-tags", "**ours**", ["ours, Gaussian"]),
    Claim("The flow HMM beats every rival", "paper-tags", _FLOW, _RIVAL_TAGGERS),
    Claim("It does on fastText", "paper-tags", _FASTTEXT_FLOW, _RIVAL_TAGGERS),
    Claim("Vectors beat induced tags, in a DMV", "paper-trees", _GAUSSIAN, ["`paper`, discrete"]),
    Claim("The flow betters the Gaussian DMV", "paper-trees", _FLOW, [_GAUSSIAN]),
    Claim("The flow DMV beats every rival on induced tags", "paper-trees", _FLOW, _RIVAL_PARSERS),
]


def judge(winner: np.ndarray, losers: Sequence[np.ndarray]) -> tuple[str, str]:
    """Compare the supposed winner with the best of the supposed losers.

    Args:
        winner: Its score with each seed.
        losers: The same for each of them.

    Returns:
        The winner's lead ± its standard error, and a verdict. A lead counts, for or against the
        claim, if it is over twice its standard error.
    """
    best_loser = max(losers, key=np.mean)
    lead = winner.mean() - best_loser.mean()
    standard_error = np.sqrt(_variance_of_mean(winner) + _variance_of_mean(best_loser))
    if lead > 2 * standard_error:
        verdict = "holds"
    elif lead < -2 * standard_error:
        verdict = "fails"
    else:
        verdict = "not shown"
    return f"{lead:+.1f} ±{standard_error:.1f}", verdict


def _variance_of_mean(scores: np.ndarray) -> float:
    return scores.var(ddof=1) / len(scores)
