"""Running the experiments and keeping their scores. A *run* is one row, setting and seed."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

import caching
import internals
import numpy as np
from scoring import Scores
from tables import TABLES, Row


class Run(NamedTuple):
    table_name: str
    row: Row
    setting: str
    seed: int

    @property
    def name(self) -> str:
        """The name that `--only` is matched with, such as "suite-trees-word-order-de-3"."""
        owner = TABLES[self.table_name].shares_runs_with or self.table_name
        description = f"{owner} {self.row.label} {self.setting} {self.seed}"
        return re.sub(r"\W+", "-", description, flags=re.ASCII)

    @property
    def _file(self) -> str:
        return f"results/{self.name}.json"

    def is_finished(self) -> bool:
        """Return whether the present version of the code has done this run."""
        return caching.path(self._file).exists()

    def save(self, scores: Scores) -> None:
        caching.write(self._file, json.dumps(scores).encode())

    def load(self) -> Scores:
        return json.loads(caching.path(self._file).read_text("utf-8"))


def runs_of(table_name: str, row: Row) -> Iterator[Run]:
    """Yield the runs behind one row of a table."""
    for setting in TABLES[table_name].settings:
        for seed in row.seeds:
            yield Run(table_name, row, setting, seed)


def unfinished(pattern: str) -> list[Run]:
    """Return the runs still to do whose names match a regular expression, in the tables' order."""
    by_name: dict[str, Run] = {}  # A run that two tables share is done once.
    for table_name, table in TABLES.items():
        for row in table.rows:
            for run in runs_of(table_name, row):
                if re.search(pattern, run.name) and not run.is_finished():
                    by_name.setdefault(run.name, run)
    return list(by_name.values())


def perform(runs: list[Run], version: str) -> None:
    """Do these runs in turn, on one core, and keep and print the scores of each.

    `version` is that of the process that asks for them, which may have started before this one.
    """
    caching.check_unchanged(version)
    for run in runs:
        with internals.one_thread():
            scores = run.row.experiment(run.setting, run.seed)
        run.save(scores)
        figures = ", ".join(f"{measure} {value:.1f}" for measure, value in scores.items())
        print(f"{run.name}: {figures}", flush=True)


def row_scores(table_name: str, row: Row) -> np.ndarray | None:
    """Return a row's scores [settings, seeds, measures], or None if any of its runs is missing."""
    runs = list(runs_of(table_name, row))
    if not all(run.is_finished() for run in runs):
        return None
    table = TABLES[table_name]
    values = []
    for run in runs:
        scores = run.load()
        values.append([scores[measure] for measure in table.measures if measure in scores])
    return np.array(values).reshape(len(table.settings), len(row.seeds), -1)
