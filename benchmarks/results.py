"""Regenerates the tables of docs/results.md and docs/rivals.md. Finished runs are kept.

    FLOWSYNTAX_TEST_DATA=FOLDER python benchmarks/results.py --jobs 2 [--only ^paper]

Delete benchmarks/cache after changing the package.
"""

import argparse
import json
import re
from collections.abc import Iterator
from pathlib import Path

import claims
import corpora
import curve
import joblib
import numpy as np
from tables import TABLES, Row
from threadpoolctl import threadpool_limits

from pyro_flowsyntax.files import atomic_write
from pyro_flowsyntax.parallel.sharing import using

DOCS = Path(__file__).parent.parent / "docs"
HEADINGS = {"wsj": "WSJ sample", "ewt": "EWT"}


def result_file(table: str, row: Row, setting: str, seed: int) -> Path:
    name = re.sub(
        r"\W+", "-", f"{TABLES[table].runs or table} {row.label} {setting} {seed}", flags=re.ASCII
    )
    return corpora.CACHE / "results" / f"{name}.json"


def waiting(setting: str, seed: int, pattern: str) -> Iterator[tuple[Row, Path]]:
    for name, table in TABLES.items():
        for row in table.rows:
            path = result_file(name, row, setting, seed)
            listed = setting in (row.settings or table.settings) and seed in row.seeds
            if listed and re.search(pattern, path.stem) and not path.exists():
                yield row, path


def run(setting: str, seed: int, pattern: str) -> None:
    """One corpus and seed in one process, since their rows share vectors, starts and taggers."""
    for row, path in waiting(setting, seed, pattern):
        with threadpool_limits(1), using(1):
            scores = row.experiment(setting, seed)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(json.dumps(scores).encode())
        print(path.stem, {k: round(v, 1) for k, v in scores.items() if k != "column"}, flush=True)


def scores_of(table: str, row: Row, settings: tuple[str, ...]) -> np.ndarray | None:
    """[settings, seeds, scores], or None until every run is done."""
    files = [[result_file(table, row, s, seed) for seed in row.seeds] for s in settings]
    if not all(file.exists() for own in files for file in own):
        return None
    runs = [[json.loads(file.read_text()) for file in own] for own in files]
    keys = TABLES[table].scores
    return np.array([[[run[key] for key in keys if key in run] for run in own] for own in runs])


def cell(table: str, row: Row, *settings: str) -> str:
    """The mean over the settings, as its mean and deviation over the seeds."""
    if (scores := scores_of(table, row, settings)) is None:
        return "not run"
    by_seed = scores.mean(0).T
    return " / ".join(
        f"{c.mean():.1f}" + (f" ±{c.std(ddof=1):.1f}" if c[1:].size else "") for c in by_seed
    ).replace("nan", "–")


def by_language(name: str) -> Iterator[list[str]]:
    _, settings, rows, *_ = TABLES[name]
    yield ["", *(row.label for row in rows)]
    for setting in settings:
        yield [corpora.SUITE[setting][0], *(cell(name, row, setting) for row in rows)]
    yield ["**mean**", *(cell(name, row, *settings) for row in rows)]
    first, *others = (scores_of(name, row, settings) for row in rows)
    margins = (
        "not run"
        if first is None or s is None
        else f"{(s.mean(1) - first.mean(1))[:, 0].min():+.1f}"
        for s in others
    )
    if TABLES[name].margins:
        yield [f"worst language, against {rows[0].label}", "", *margins]
    yield ["seeds", *(str(len(row.seeds)) for row in rows)]


def by_row(name: str) -> Iterator[list[str]]:
    _, settings, rows, *_ = TABLES[name]
    groups = [[s] for s in settings] if settings[0] in HEADINGS else [settings]
    published = any(row.published for row in rows)
    headings = (HEADINGS.get(group[0], f"mean of {len(group)} languages") for group in groups)
    timed = TABLES[name].timed
    yield ["", *headings, *["published"] * published, "seeds", *["seconds"] * timed]
    for row in rows:
        cells = (cell(name, row, *group) for group in groups)
        extra = [*[row.published] * published, str(len(row.seeds))]
        yield [row.label, *cells, *extra, *([seconds(name, row)] if timed else [])]


def seconds(table: str, row: Row) -> str:
    files = (result_file(table, row, TABLES[table].settings[0], seed) for seed in row.seeds)
    times = [json.loads(file.read_text()).get("seconds", 0) for file in files if file.exists()]
    return f"{max(times):.0f}" if any(times) else ""


def first_scores(table: str, label: str) -> np.ndarray | None:
    """[seeds]"""
    row = next(row for row in TABLES[table].rows if row.label == label)
    scores = scores_of(table, row, TABLES[table].settings)
    return None if scores is None else scores[0, :, 0]


def markdown(name: str, old: str) -> str:
    """A cell with a run missing stays as the page has it."""
    if name == "claims":
        first, *rest = claims.table(first_scores)
    else:
        first, *rest = (by_language if TABLES[name].by_language else by_row)(name)
    kept = {cells[0]: cells for cells in (line[2:-2].split(" | ") for line in old.splitlines())}
    lines = []
    for cells in first, ["---"] * len(first), *rest:
        shown = dict(enumerate(kept.get(cells[0], [])))
        cells = [shown.get(n, c) if c in ("not run", "") else c for n, c in enumerate(cells)]
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--only", default="", help="a pattern for the names of the runs")
    arguments = parser.parse_args()
    seeds = sorted({seed for table in TABLES.values() for row in table.rows for seed in row.seeds})
    joblib.Parallel(arguments.jobs, batch_size=1)(
        joblib.delayed(run)(setting, seed, arguments.only)
        for seed in seeds
        for setting in corpora.SETTINGS
        if any(waiting(setting, seed, arguments.only))
    )
    for page in DOCS / "results.md", DOCS / "rivals.md":
        text = page.read_text("utf-8")
        for name in *TABLES, "claims":
            before, mark, rest = text.partition(f"<!-- {name} -->\n")
            old, end, after = rest.partition("<!-- end")
            text = before + mark + markdown(name, old) + end + after if mark else text
        with atomic_write(page) as file:
            file.write(text.encode())
    points = {
        row.label: scores_of("curve", row, TABLES["curve"].settings) for row in TABLES["curve"].rows
    }
    if all(scores is not None for scores in points.values()):
        curve.draw(points, DOCS / "images/curve.png")


if __name__ == "__main__":
    main()
