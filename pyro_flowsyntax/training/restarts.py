"""Running an initialisation from several seeds, in local processes or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from torch import Tensor

from ..errors import TrainingError
from ..parallel.processes import LostWorker, in_processes
from ..parallel.sharing import on_machines, run_with_threads, thread_count
from .isolation import isolated


class Restart(NamedTuple):
    """The result of one restart.

    Attributes:
        state: The model's `state_dict`.
        history: The log-likelihood per word at each iteration. Restarts are compared by the last.
    """

    state: dict[str, Tensor]
    history: list[float]


Outcome = tuple[int, Restart | TrainingError]  # a seed, and its result or the error that ended it


def seed_for(seed: int, *stream: int) -> int:
    """Derive an independent seed from the user's `seed`, for the part of training `stream` names.

    Each restart and stage has a stream, so its result does not depend on what ran before it.
    """
    return int(np.random.SeedSequence([seed, *stream]).generate_state(1)[0])


def run_restarts(
    start: Callable[[], Restart], seeds: Sequence[int], jobs: int = 1, large: bool = False
) -> Iterator[Outcome]:
    """Run an initialisation once for each seed, on the current cluster if there is one.

    Args:
        start: Initialises a model at random, trains it, and returns the result.
        seeds: The seeds of the restarts.
        jobs: The number of local processes, if there is no cluster.
        large: Whether the corpus is too large to send to a worker. The restarts then run in this
            process, one after another, and share out their E-steps instead.

    Returns:
        Each seed with its result, or with the error that ended it, in any order.
    """
    task = partial(_run_one, start)
    if large or not seeds:
        return map(task, seeds)
    return on_machines(task, seeds, local=partial(_on_this_machine, jobs), uses_pyro=True)


def _run_one(start: Callable[[], Restart], seed: int) -> Outcome:
    """Run one restart. If it diverges, return the error, so that the others can go on."""
    try:
        with isolated(seed):
            return seed, start()
    except LostWorker:
        raise
    except TrainingError as error:
        return seed, error


def _on_this_machine(
    jobs: int, task: Callable[[int], Outcome], seeds: Sequence[int]
) -> Iterator[Outcome]:
    """Run the task for each seed in `jobs` processes, which share the threads equally."""
    jobs = min(jobs, len(seeds))
    threads_per_job = max(thread_count() // jobs, 1)
    return in_processes(jobs, partial(run_with_threads, task, threads=threads_per_job), seeds)
