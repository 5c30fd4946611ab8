"""Regenerates the tables of docs/results.md. Finished runs are kept, so it can be resumed.

    FLOWSYNTAX_TEST_DATA=FOLDER python benchmarks/results.py --jobs 2

Delete benchmarks/cache after changing the package.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import corpora
import joblib
import numpy as np
import rows
from rows import PARSER, TAGGER, changed, parse, tag
from threadpoolctl import threadpool_limits

from pyro_flowsyntax.files import atomic_write
from pyro_flowsyntax.stages import PAPER_PARSER, PAPER_TAGGER
from pyro_flowsyntax.training.roles import Roles

PAGE = Path(__file__).parent.parent / "docs/results.md"
BOTH = ("wsj", "ewt")


class Row(NamedTuple):
    label: str
    experiment: rows.Experiment
    published: str = ""
    seeds: int = 3
    settings: tuple[str, ...] = BOTH


def tag_lever(start: dict | None = None, **vectors: float) -> rows.Experiment:
    recipe = changed(TAGGER, **start or {})
    return tag(recipe, vectors, emission="gaussian", epochs=0, restarts=1)


def tree_lever(roles: dict | None = None, **changes) -> rows.Experiment:
    recipe = changed(PARSER, roles=Roles(**roles or {}), **changes)
    return parse(recipe, quarter=True, emission="discrete")


GAUSSIAN = {"emission": "gaussian"}
WSJ = ("wsj",)
TAGS, TREES = ("many_to_one", "v_measure"), ("up_to_10", "all")
TABLES = {
    "tagging": (
        TAGS,
        [
            Row("Gaussian HMM", tag(**GAUSSIAN), "75.4 / 68.5", 5),
            Row("**flow, 4 layers (default)**", tag(), "79.5 / 73.0", 5),
            Row("Gaussian HMM, 8 restarts", tag(restarts=8, **GAUSSIAN)),
            Row("flow, no refit", tag(TAGGER[:3]), seeds=5),
            Row("flow, 8 layers", tag(layers=8), "80.8 / 74.1"),
            Row("flow, 16 layers", tag(layers=16), "73.2 / 70.5"),
            Row("flow, random start", rows.random_start, "78.2 / 71.2"),
            Row("flow, 3 × the epochs", tag(epochs=3 * TAGGER[2].epochs)),
            Row("fastText, Gaussian", tag(kind="fasttext", **GAUSSIAN)),
            Row("fastText, flow", tag(kind="fasttext")),
            Row("skip-gram, flow", tag(kind="skipgram"), "79.5 / 73.0"),
            Row("discrete HMM", tag(emission="discrete", restarts=1), "62.7 / 53.8"),
            Row(
                "`--preset paper --restarts 1`",
                tag(PAPER_TAGGER, restarts=1),
                "80.8 / 74.1",
                settings=WSJ,
            ),
        ],
    ),
    "parsing": (
        TREES,
        [
            Row("next word", rows.baseline("next_word"), seeds=1),
            Row("previous word", rows.baseline("previous_word"), seeds=1),
            Row("DMV on induced tags", parse(emission="discrete"), "49.6 / 35.8", 5),
            Row("extended DMV on induced tags", parse(emission="discrete", extended=True)),
            Row("Gaussian DMV", parse(**GAUSSIAN), "55.4 / 43.1"),
            Row("**flow, 4 layers (default)**", parse(), "58.4 / 46.2", 5),
            Row("flow, 8 layers", parse(layers=8), "60.2 / 47.9"),
            Row("flow, 16 layers", parse(layers=16), "54.1 / 43.9"),
            Row("flow, 3 × the epochs", parse(epochs=3 * PARSER[-1].epochs)),
            Row("flow, with punctuation constraints", parse(decode=rows.between_marks)),
            Row("DMV on gold tags", parse(gold_tags="xpos"), "55.1 / 39.7", 1),
            Row(
                "`--preset paper`, default tagger",
                parse(PAPER_PARSER, decode=rows.viterbi),
                "60.2 / 47.9",
            ),
        ],
    ),
    "other-tags": (TAGS, [Row("tagger", tag(), settings=("ewt-train", "hindi"))]),
    "other-trees": (
        TREES,
        [
            Row("parser", parse(), settings=("ewt-train", "hindi")),
            Row("next word", rows.baseline("next_word"), seeds=1, settings=("ewt-train", "hindi")),
            Row("previous word", rows.baseline("previous_word"), "", 1, ("ewt-train", "hindi")),
        ],
    ),
    "named": (
        ("accuracy", "confidence", "calibration", "sure", "unsure"),
        [
            Row("`--labelled`", rows.named_tags, settings=("ewt-train",)),
            Row("NLTK's perceptron", rows.perceptron, settings=("ewt-train",)),
        ],
    ),
    "tag-levers": (
        TAGS,
        [
            Row("all of them", tag_lever()),
            Row("no fastText block", tag_lever(fasttext=0)),
            Row("no words two places away", tag_lever(far_context=0)),
            Row("no spelling blocks", tag_lever(suffixes=0, shape=0)),
            Row("no shared vector for The and the", tag_lever(true_case=False)),
            Row("no unit length", tag_lever(unit_length=False)),
            Row("no tempering", tag_lever({"tempered": False})),
            Row("no merging from twice the states", tag_lever({"surplus": 1})),
        ],
    ),
    "tree-levers": (
        TREES,
        [
            Row("all of them", tree_lever()),
            Row("closed classes may be heads", tree_lever({"leaf": 0})),
            Row("no lean", tree_lever({"lean": 0, "complement": 0})),
            Row("no reducibility", tree_lever({"reducibility": 0})),
            Row("no prior on the root", tree_lever({"single_root": 0})),
            Row("first words keep their capital", tree_lever(true_case=False)),
            Row("no penalty on long arcs", tree_lever(length_penalty=0)),
            Row("Viterbi decoding", parse(quarter=True, decode=rows.viterbi, emission="discrete")),
        ],
    ),
}
HEADINGS = {"wsj": "WSJ sample", "ewt": "EWT", "ewt-train": "EWT dev, unseen", "hindi": "Hindi"}


def result_file(table: str, row: Row, setting: str, seed: int) -> Path:
    name = re.sub(r"\W+", "-", f"{table} {row.label} {setting} {seed}", flags=re.ASCII)
    return corpora.CACHE / "results" / f"{name}.json"


def run(table: str, index: int, setting: str, seed: int) -> None:
    row = TABLES[table][1][index]
    path = result_file(table, row, setting, seed)
    if not path.exists():
        with threadpool_limits(1):
            scores = row.experiment(setting, seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(json.dumps(scores).encode())
        print(path.stem, {k: round(v, 1) for k, v in scores.items() if k != "column"}, flush=True)


def cell(runs: list[dict], keys: tuple[str, ...], seeds: int) -> str:
    if not runs:
        return "not run"
    columns = [[run[key] for run in runs] for key in keys if key in runs[0]]
    spread = (
        f"{np.mean(c):.1f}" + (f" ±{np.std(c, ddof=1):.1f}" if c[1:] else "") for c in columns
    )
    return " / ".join(spread) + (f" ({len(runs)} of {seeds} seeds)" if len(runs) < seeds else "")


def markdown(table: str) -> Iterator[str]:
    keys, listed = TABLES[table]
    settings, published = listed[0].settings, any(row.published for row in listed)
    headings = ["", *map(HEADINGS.get, settings), *["published"] * published, "seeds", "seconds"]
    yield "| " + " | ".join(headings) + " |"
    yield "|" + " --- |" * len(headings)
    for row in listed:
        cells, times = [], []
        for setting in settings:
            files = (result_file(table, row, setting, seed) for seed in range(row.seeds))
            runs = [json.loads(file.read_text()) for file in files if file.exists()]
            cells.append(cell(runs, keys, row.seeds))
            if runs and "seconds" in runs[0]:
                times.append(f"{np.median([run['seconds'] for run in runs]):.0f}")
        cells += [*[row.published] * published, str(row.seeds), ", ".join(times)]
        yield "| " + " | ".join([row.label, *cells]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="a pattern for the names of the runs")
    arguments = parser.parse_args()
    for table, (_, listed) in TABLES.items():
        joblib.Parallel(arguments.jobs, batch_size=1)(
            joblib.delayed(run)(table, index, setting, seed)
            for index, row in enumerate(listed)
            for setting in row.settings
            for seed in range(row.seeds)
            if re.search(arguments.only, result_file(table, row, setting, seed).stem)
        )
    text = PAGE.read_text("utf-8")
    for table in TABLES:
        before, mark, rest = text.partition(f"<!-- {table} -->\n")
        text = before + mark + "\n".join(markdown(table)) + "\n" + rest[rest.index("<!-- end") :]
    with atomic_write(PAGE) as file:
        file.write(text.encode())


if __name__ == "__main__":
    main()
