"""Running a command, and measuring its wall time and its peak memory (Linux)."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

KILOBYTES_PER_GIGABYTE = 2**20


class Cost(NamedTuple):
    seconds: float
    gigabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def python(*arguments: object, repeats: int = 1) -> Cost:
    """Run Python with these arguments, and return the cost of the run of median time."""
    command = [sys.executable, *map(str, arguments)]
    costs = []
    for _ in range(repeats):
        began = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            raise SystemExit(f"failed: {command}")
        seconds = time.perf_counter() - began
        costs.append(Cost(seconds, usage.ru_maxrss / KILOBYTES_PER_GIGABYTE))
    return statistics.median_low(costs)


def flowsyntax(*arguments: object, repeats: int = 1) -> Cost:
    """Run one of our commands, and return its cost."""
    return python("-m", "pyro_flowsyntax", *arguments, repeats=repeats)


def in_turns(commands: Sequence[Callable[[], Cost]], rounds: int) -> list[Cost]:
    """Return each command's median cost. They take turns, since a machine's speed drifts."""
    by_round = [[command() for command in commands] for _ in range(rounds)]
    return [statistics.median_low(costs) for costs in zip(*by_round, strict=True)]


@contextmanager
def on_one_core() -> Iterator[None]:
    """Keep the commands that start in this context, or under this decorator, to one core."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
