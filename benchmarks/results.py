"""Runs the experiments, and rewrites the tables of docs/results.md, rivals.md and flows.md.

    FLOWSYNTAX_TEST_DATA=FOLDER python benchmarks/results.py --jobs 2 [--only ^paper] [--list]

It can be stopped and resumed: finished runs are kept in benchmarks/cache, in a folder for each
version of the code. A system whose runs are not all finished keeps its figures in the manual.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import caching
import joblib
import pages
import runs
from tables import TABLES

DOCS = Path(__file__).resolve().parent.parent / "docs"
PAGES = [DOCS / "results.md", DOCS / "rivals.md", DOCS / "flows.md"]


def perform_in_parallel(unfinished: list[runs.Run], jobs: int) -> None:
    """Do the runs. Those of one seed and setting go to one process, as they share their inputs."""
    groups = defaultdict(list)
    for run in unfinished:
        groups[run.seed, run.setting].append(run)
    # Seed by seed, so that two processes seldom need one setting's encoder at the same time.
    in_order = sorted(groups.values(), key=lambda group: group[0].seed)
    tasks = [joblib.delayed(runs.perform)(group, caching.VERSION) for group in in_order]
    joblib.Parallel(jobs, batch_size=1)(tasks)


def update_manual() -> None:
    """Rewrite the tables with the runs that are finished."""
    for page in PAGES:
        text = pages.updated_page(page.read_text("utf-8"))
        page.write_text(text, "utf-8", newline="\n")


def report_old_figures() -> None:
    """Print the systems whose figures in the manual were not measured with this version."""
    for name, table in TABLES.items():
        labels = [row.label for row in table.rows if runs.row_scores(name, row) is None]
        if len(labels) == len(table.rows):
            print(f"not measured with this version: all of {name}")
        elif labels:
            print(f"not measured with this version, in {name}: {'; '.join(labels)}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--jobs", type=int, default=1, help="how many runs to do at once")
    parser.add_argument("--only", default="", help="a regular expression for the runs' names")
    parser.add_argument("--list", action="store_true", help="name the runs to do, and stop")
    arguments = parser.parse_args()

    unfinished = runs.unfinished(arguments.only)
    if arguments.list:
        for run in unfinished:
            print(run.name)
        return
    print(f"{len(unfinished)} runs to do, in {caching.path('')}", flush=True)
    perform_in_parallel(unfinished, arguments.jobs)
    update_manual()
    report_old_figures()


if __name__ == "__main__":
    main()
