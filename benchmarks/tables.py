"""Which experiments make up each table of docs/results.md."""

from typing import NamedTuple

import rows
from corpora import SEEDS, SUITE
from rows import changed, parse, tag

from pyro_flowsyntax.stages import PAPER_PARSER, PAPER_TAGGER, PARSER

ENGLISH, LANGUAGES = ("wsj", "ewt"), tuple(SUITE)
TAGS, TREES = ("many_to_one", "v_measure"), ("up_to_10", "all")
# Nothing in these rows was tuned since they were measured.
EARLY = 0, 1, 2


class Row(NamedTuple):
    label: str
    experiment: rows.Experiment
    published: str = ""
    seeds: tuple[int, ...] = SEEDS
    settings: tuple[str, ...] | None = None  # if not all of its table's


class Table(NamedTuple):
    scores: tuple[str, ...]
    settings: tuple[str, ...]
    rows: list[Row]
    by_language: bool = False  # a line for each language and a column for each row; else the mean


ONCE = SEEDS[:1]
GAUSSIAN = {"emission": "gaussian"}
ROLES = changed(PARSER, start="roles")
ENCODED = {"": "defaults", "mbert": "mBERT", "xlmr": "XLM-R"}
ORDERED = {
    "defaults": {},
    "word order": {"facts": True},
    "and mBERT": {"facts": True, "encoder": "mbert"},
    "and XLM-R": {"facts": True, "encoder": "xlmr"},
}


def _seeds(label: str) -> tuple[int, ...]:
    return ONCE if "XLM-R" in label else SEEDS


TABLES = {
    "suite-tags": Table(
        TAGS,
        LANGUAGES,
        [Row(name, tag(encoder=key), seeds=_seeds(name)) for key, name in ENCODED.items()],
        by_language=True,
    ),
    "suite-trees": Table(
        ("all",),
        LANGUAGES,
        [
            Row("baseline", rows.baseline("next_word", "previous_word"), seeds=ONCE),
            Row("no treebank", parse(ROLES)),
            *(Row(name, parse(**own), seeds=_seeds(name)) for name, own in ORDERED.items()),
        ],
        by_language=True,
    ),
    "suite-gaussian": Table(
        TAGS,
        LANGUAGES,
        [Row(n, tag(encoder=key, **GAUSSIAN), seeds=_seeds(n)) for key, n in ENCODED.items()],
    ),
    "suite-shares": Table(
        ("all",),
        LANGUAGES,
        [
            Row(f"{name}: {part}", parse(**own, **change), seeds=_seeds(name))
            for name, own in ORDERED.items()
            for part, change in [
                ("the prior alone", {"decode": rows.prior_alone, "emission": "discrete"}),
                ("with a Gaussian DMV", GAUSSIAN),
            ]
        ],
    ),
    "suite-unseen": Table(
        ("own", "guessed"),
        LANGUAGES,
        [Row(name, rows.unseen(key), seeds=_seeds(name)) for key, name in ENCODED.items()],
    ),
    "tagging": Table(
        TAGS,
        ENGLISH,
        [
            Row("**flow, 4 layers (default)**", tag(), "79.5 / 73.0"),
            Row("Gaussian HMM", tag(**GAUSSIAN), "75.4 / 68.5"),
            Row("flow, with mBERT", tag(encoder="mbert")),
            Row("Gaussian, with mBERT", tag(encoder="mbert", **GAUSSIAN)),
            Row("flow, 8 layers", tag(layers=8), "80.8 / 74.1"),
            Row("flow, 16 layers", tag(layers=16), "73.2 / 70.5"),
            Row("flow, random start", rows.random_start, "78.2 / 71.2"),
            Row("fastText, Gaussian", tag(kind="fasttext", **GAUSSIAN), seeds=EARLY),
            Row("fastText, flow", tag(kind="fasttext"), seeds=EARLY),
            Row("skip-gram, flow", tag(kind="skipgram"), "79.5 / 73.0", EARLY),
            Row("discrete HMM", tag(emission="discrete", restarts=1), "62.7 / 53.8", EARLY),
            Row(
                "`--preset paper --restarts 1`",
                tag(PAPER_TAGGER, restarts=1),
                "80.8 / 74.1",
                EARLY,
                ("wsj",),
            ),
        ],
    ),
    "parsing": Table(
        TREES,
        ENGLISH,
        [
            Row("next word", rows.baseline("next_word"), seeds=ONCE),
            Row("previous word", rows.baseline("previous_word"), seeds=ONCE),
            Row("**flow, 4 layers**", parse(ROLES), "58.4 / 46.2"),
            Row("DMV on induced tags", parse(ROLES, emission="discrete"), "49.6 / 35.8"),
            Row("Gaussian DMV", parse(ROLES, **GAUSSIAN), "55.4 / 43.1"),
            Row("flow, with mBERT", parse(ROLES, encoder="mbert")),
            Row("flow, 8 layers", parse(ROLES, layers=8), "60.2 / 47.9"),
            Row("flow, 16 layers", parse(ROLES, layers=16), "54.1 / 43.9"),
            Row("DMV on gold tags", parse(gold_tags="xpos"), "55.1 / 39.7", ONCE),
            Row(
                "`--preset paper`, default tagger", parse(PAPER_PARSER, rows.viterbi), "60.2 / 47.9"
            ),
        ],
    ),
    "parsing-ewt": Table(
        TREES,
        ("ewt",),
        [
            Row("**flow (default)**", parse()),
            Row("Gaussian DMV", parse(**GAUSSIAN)),
            Row("flow, with mBERT", parse(encoder="mbert")),
        ],
    ),
    "unseen-tags": Table(TAGS, ("ewt-train",), [Row("tagger", tag())]),
    "unseen-trees": Table(TREES, ("ewt-train",), [Row("parser", parse())]),
    "named": Table(
        ("accuracy", "confidence", "calibration", "sure", "unsure"),
        ("ewt-train",),
        [Row("`--labelled`", rows.named_tags), Row("NLTK's perceptron", rows.perceptron)],
    ),
}
