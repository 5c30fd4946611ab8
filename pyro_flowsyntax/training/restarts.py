"""Several starts, on this machine's cores or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import joblib
import numpy as np
from torch import Tensor

from ..errors import InputError, TrainingError
from .isolation import isolated


class Start(NamedTuple):
    state: dict[str, Tensor]
    history: list[float]  # log-likelihood per word, the last of which compares across restarts


def seed_for(seed: int, *stream: int) -> int:
    """A seed of its own for each restart and stage, whatever else runs and in whatever order."""
    return int(np.random.SeedSequence([seed, *stream]).generate_state(1)[0])


def _attempt(start: Callable[[], Start], seed: int) -> tuple[int, Start | TrainingError]:
    try:
        with isolated(seed):
            return seed, start()
    except TrainingError as error:
        return seed, error


def connect(scheduler: str) -> ExitStack:
    """A context in which joblib uses the Dask scheduler at this address."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("a cluster needs Dask: install this package's [cluster] extra") from error
    stack = ExitStack()
    try:
        client = stack.enter_context(Client(scheduler, timeout=10))
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error
    stack.enter_context(joblib.parallel_config(backend="dask", client=client))
    return stack


def run_restarts(
    start: Callable[[], Start], seeds: Sequence[int], jobs: int = 1, scheduler: str | None = None
) -> Iterator[tuple[int, Start | TrainingError]]:
    """Yields each seed with its result, or with the reason why it stopped, as they finish."""
    if not seeds:
        return
    with connect(scheduler) if scheduler else ExitStack():
        workers = -1 if scheduler else min(jobs, len(seeds))
        run = joblib.Parallel(
            workers, return_as="generator_unordered", batch_size=1, max_nbytes=None
        )
        yield from run(joblib.delayed(_attempt)(start, seed) for seed in seeds)
