"""Which experiments make up each table of docs/results.md."""

from typing import NamedTuple

import labels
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
    margins: bool = True  # with each column's worst language against the first column
    runs: str = ""  # the table whose runs it shares


ONCE = SEEDS[:1]
GAUSSIAN = {"emission": "gaussian"}
ROLES = changed(PARSER, start="roles")
ENCODED = {"": "defaults", "mbert": "mBERT"}
ORDERED = {
    "defaults": {},
    "word order": {"facts": True},
    "and mBERT": {"facts": True, "encoder": "mbert"},
}


# Learning from labels was tuned on seed 3, and on other sentences of the dev files.
LATE, LABELLED = (4, 5, 6), ("upos", "trees")
FOUR, SIZES = ("ko", "tr", "de", "ru"), (10, 50, 100, 200, 400)


def _ours(count: int, encoder: str = "") -> Row:
    label = f"ours, {count}" + f" and {ENCODED[encoder]}" * bool(encoder)
    return Row(label, labels.ours(count, encoder), seeds=LATE)


def _udpipe(count: int) -> Row:
    return Row(f"UDPipe, {count}", labels.udpipe(count), seeds=LATE[:1])


TABLES = {
    "suite-tags": Table(
        TAGS,
        LANGUAGES,
        [Row(name, tag(encoder=key)) for key, name in ENCODED.items()],
        by_language=True,
    ),
    "suite-trees": Table(
        ("all",),
        LANGUAGES,
        [
            Row("baseline", rows.baseline("next_word", "previous_word"), seeds=ONCE),
            Row("no treebank", parse(ROLES)),
            *(Row(name, parse(**own)) for name, own in ORDERED.items()),
        ],
        by_language=True,
    ),
    "suite-gaussian": Table(
        TAGS,
        LANGUAGES,
        [Row(n, tag(encoder=key, **GAUSSIAN)) for key, n in ENCODED.items()],
    ),
    "suite-shares": Table(
        ("all",),
        LANGUAGES,
        [
            Row(f"{name}: {part}", parse(**own, **change))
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
        [Row(name, rows.unseen(key)) for key, name in ENCODED.items()],
    ),
    "suite-xlmr": Table(
        (*TAGS, "all"),
        ("ko", "tr", "ug", "de", "ru"),
        [
            Row("tags, flow", tag(encoder="xlmr"), seeds=ONCE),
            Row("tags, Gaussian", tag(encoder="xlmr", **GAUSSIAN), seeds=ONCE),
            Row("trees, flow", parse(facts=True, encoder="xlmr"), seeds=ONCE),
            Row("trees, Gaussian", parse(facts=True, encoder="xlmr", **GAUSSIAN), seeds=ONCE),
        ],
        by_language=True,
        margins=False,
    ),
    "tagging": Table(
        TAGS,
        ENGLISH,
        [
            Row("**flow, 4 layers (default)**", tag(), "79.5 / 73.0"),
            Row("Gaussian HMM", tag(**GAUSSIAN), "75.4 / 68.5"),
            Row("flow, with mBERT", tag(encoder="mbert"), seeds=ONCE),
            Row("Gaussian, with mBERT", tag(encoder="mbert", **GAUSSIAN), seeds=ONCE),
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
            Row("flow, with mBERT", parse(ROLES, encoder="mbert"), seeds=ONCE),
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
            Row("flow, with mBERT", parse(encoder="mbert"), seeds=ONCE),
        ],
    ),
    "labels": Table(
        LABELLED,
        LANGUAGES,
        [_udpipe(10), _ours(10), _udpipe(50), _ours(50), _ours(50, "mbert")],
        by_language=True,
        margins=False,
    ),
    "labels-relations": Table(
        ("labelled", "tag_error", "head_error"),
        LANGUAGES,
        [_udpipe(10), _ours(10), _udpipe(50), _ours(50), _ours(50, "mbert")],
        runs="labels",
    ),
    "labels-parts": Table(
        LABELLED,
        FOUR,
        [
            _ours(50),
            Row("no unlabelled text", labels.ours(50, text=False), seeds=LATE[:1]),
            Row("no flow", labels.ours(50, flow=False), seeds=LATE[:1]),
            Row("`--conditional 0.9`", labels.ours(50, conditional=0.9), seeds=LATE[:1]),
            Row("`--conditional 0`", labels.ours(50, conditional=0), seeds=LATE[:1]),
            Row("`--start roles`", labels.ours(50, start="roles"), seeds=LATE[:1]),
        ],
        runs="labels",
    ),
    "curve": Table(
        LABELLED,
        ("tr", "de"),
        [
            *(_ours(count)._replace(seeds=LATE[:1]) for count in (0, *SIZES)),
            *map(_udpipe, SIZES),
        ],
        runs="labels",
    ),
    "suggest": Table(
        LABELLED,
        FOUR,
        [
            Row(name, labels.suggested(name == "`suggest`"), seeds=LATE)
            for name in ("random", "`suggest`")
        ],
    ),
}
