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
from .cluster import on_cluster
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


def _as_child(parent: int, task: Callable[[int], Outcome], seed: int) -> Outcome:
    _end_with(parent)
    return task(seed)


def run_restarts(
    start: Callable[[], Start], seeds: Sequence[int], jobs: int = 1, scheduler: str | None = None
) -> Iterator[Outcome]:
    """Yields each seed with its result, or with the reason why it stopped, as they finish."""
    task = partial(_attempt, start)
    if seeds and scheduler:
        yield from on_cluster(scheduler, task, seeds)
    elif seeds:
        run = joblib.Parallel(
            min(jobs, len(seeds)), return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        yield from run(joblib.delayed(_as_child)(os.getpid(), task, seed) for seed in seeds)
