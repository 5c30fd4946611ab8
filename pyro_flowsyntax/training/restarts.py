"""Several starts, on this machine's cores or on a Dask cluster."""

import multiprocessing
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import joblib
import numpy as np
from torch import Tensor

from ..errors import TrainingError
from ..parallel.cluster import LostCluster
from ..parallel.sharing import alone, on_machines, thread_count
from .isolation import isolated


class Start(NamedTuple):
    state: dict[str, Tensor]
    history: list[float]  # log-likelihood per word, the last of which compares across restarts


Outcome = tuple[int, Start | TrainingError]  # with its seed


def seed_for(seed: int, *stream: int) -> int:
    """A seed of its own for each restart and stage, whatever else runs and in whatever order."""
    return int(np.random.SeedSequence([seed, *stream]).generate_state(1)[0])


def _attempt(start: Callable[[], Start], seed: int) -> Outcome:
    try:
        with isolated(seed):
            return seed, start()
    except LostCluster:
        raise
    except TrainingError as error:
        return seed, error


@cache
def _end_with(parent: int) -> None:
    """A worker of a killed process would otherwise finish its task, and then wait for more."""

    def watch(first: int) -> None:
        while os.getppid() == first:
            time.sleep(0.5)
        os._exit(1)

    if getattr(multiprocessing.parent_process(), "pid", None) == parent:
        threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()


def _as_child(parent: int, task: Callable[[int], Outcome], threads: int, seed: int) -> Outcome:
    _end_with(parent)
    return alone(task, seed, threads=threads)


def _in_processes(jobs: int, task: Callable[[int], Outcome], seeds: Sequence[int]) -> Iterator:
    jobs = min(jobs, len(seeds))
    run = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    child = partial(_as_child, os.getpid(), task, max(thread_count() // jobs, 1))
    return run(map(joblib.delayed(child), seeds))


def run_restarts(
    start: Callable[[], Start], seeds: Sequence[int], jobs: int = 1, large: bool = False
) -> Iterator[Outcome]:
    """Yields each seed with its result, or with the reason why it stopped.

    A `large` start would not fit on a worker, so it runs here, and shares out its E-steps.
    """
    task = partial(_attempt, start)
    if large or not seeds:
        return map(task, seeds)
    return on_machines(task, seeds, partial(_in_processes, jobs))
