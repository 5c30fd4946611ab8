"""Which experiments make up each table of docs/results.md and docs/rivals.md."""

from typing import NamedTuple

import labels
import rows
from corpora import SEEDS, SUITE
from rows import changed, parse, preset_parser, rival_tagger, tag

from pyro_flowsyntax.stages import PAPER_TAGGER, PARSER

LANGUAGES = tuple(SUITE)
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
    timed: bool = False  # with a column for the time that training took


ONCE, TWICE = SEEDS[:1], SEEDS[:2]
GAUSSIAN = {"emission": "gaussian"}
PAPER_START = GAUSSIAN | {"restarts": 1, "epochs": 0}
PAIRED = "unambiguous-dmv", "neural-dmv", "lexicalised-dmv"  # with the flow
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
    "paper-tags": Table(
        TAGS,
        ("wsj",),
        [
            Row("discrete HMM", tag(emission="discrete"), "62.7 / 53.8"),
            Row("`brown`", rival_tagger("brown"), "76.1"),
            Row("`feature-hmm`", rival_tagger("feature-hmm"), "75.5"),
            Row("`neural-hmm`", rival_tagger("neural-hmm"), "59.8 / 54.2"),
            Row("`neural-hmm-conv`", rival_tagger("neural-hmm-conv"), "74.1 / 66.1", TWICE),
            Row("`neural-hmm-lstm`", rival_tagger("neural-hmm-lstm"), "79.1 / 71.7", TWICE),
            Row("`paper`, Gaussian", tag(PAPER_TAGGER, **PAPER_START), "75.4 / 68.5", TWICE),
            Row("`paper`", tag(PAPER_TAGGER, restarts=1), "80.8 / 74.1", TWICE),
            Row(
                "`paper` on our vectors, Gaussian",
                tag(PAPER_TAGGER, kind="combined", **PAPER_START),
                seeds=TWICE,
            ),
            Row(
                "`paper` on our vectors", tag(PAPER_TAGGER, kind="combined", restarts=1), "", TWICE
            ),
            Row("ours, Gaussian", tag(**GAUSSIAN)),
            Row("**ours**", tag()),
            Row("`neural-hmm`, flow", rival_tagger("neural-hmm", "flow"), seeds=TWICE),
            Row("`neural-hmm-lstm`, flow", rival_tagger("neural-hmm-lstm", "flow"), seeds=TWICE),
        ],
        timed=True,
    ),
    "paper-trees": Table(
        TREES,
        ("wsj",),
        [
            Row("next word", rows.baseline("next_word"), seeds=ONCE),
            Row("`paper`, discrete", preset_parser("paper", emission="discrete"), "49.6 / 35.8"),
            Row("`unambiguous-dmv`", preset_parser("unambiguous-dmv"), "58.9 / 46.1"),
            Row("`neural-dmv`", preset_parser("neural-dmv"), "55.3 / 42.7"),
            Row("`crf-autoencoder`", preset_parser("crf-autoencoder"), "37.2 / 29.5"),
            Row("`lexicalised-dmv`", preset_parser("lexicalised-dmv"), "gold tags: 77.2 / 63.2"),
            Row("`paper`, Gaussian", preset_parser("paper", **GAUSSIAN), "55.4 / 43.1"),
            Row("`paper`", preset_parser("paper"), "60.2 / 47.9"),
            *(
                Row(f"`{name}`, flow", preset_parser(name, emission="flow"), seeds=TWICE)
                for name in PAIRED
            ),
            Row("**ours**, `--heads function`", parse(ROLES)),
            *(
                Row(f"`{name}` on gold tags", preset_parser(name, gold_tags="xpos"), published)
                for name, published in [
                    ("paper", "55.1 / 39.7"),
                    ("unambiguous-dmv", "71.4 / 57.0"),
                    ("neural-dmv", "72.5 / 57.6"),
                    ("crf-autoencoder", "71.7 / 55.7"),
                ]
            ),
        ],
        timed=True,
    ),
    "pairings": Table(
        TAGS,
        LANGUAGES,
        [
            *(
                Row(f"`{name}`, flow", rival_tagger(name, "flow"), seeds=ONCE)
                for name in ("neural-hmm", "neural-hmm-lstm")
            ),
        ],
    ),
    "pairings-trees": Table(
        ("all",),
        LANGUAGES,
        [
            Row(f"`{name}`, flow", preset_parser(name, emission="flow"), seeds=ONCE)
            for name in PAIRED
        ],
    ),
    "tagging": Table(
        TAGS,
        ("ewt",),
        [
            Row("**flow, 4 layers (default)**", tag()),
            Row("Gaussian HMM", tag(**GAUSSIAN)),
            Row("flow, with mBERT", tag(encoder="mbert"), seeds=ONCE),
            Row("Gaussian, with mBERT", tag(encoder="mbert", **GAUSSIAN), seeds=ONCE),
            Row("fastText, Gaussian", tag(kind="fasttext", **GAUSSIAN), seeds=EARLY),
            Row("fastText, flow", tag(kind="fasttext"), seeds=EARLY),
            Row("skip-gram, flow", tag(kind="skipgram"), seeds=EARLY),
        ],
    ),
    "parsing": Table(
        TREES,
        ("ewt",),
        [
            Row("next word", rows.baseline("next_word"), seeds=ONCE),
            Row("previous word", rows.baseline("previous_word"), seeds=ONCE),
            Row("**flow, 4 layers**", parse(ROLES)),
            Row("DMV on induced tags", parse(ROLES, emission="discrete")),
            Row("Gaussian DMV", parse(ROLES, **GAUSSIAN)),
            Row("flow, with mBERT", parse(ROLES, encoder="mbert"), seeds=ONCE),
            Row("DMV on gold tags", parse(gold_tags="xpos"), seeds=ONCE),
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
