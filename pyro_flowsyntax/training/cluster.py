"""Running tasks on a Dask cluster, whose workers or scheduler may be lost on the way."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING, TypeVar

from ..errors import InputError, TrainingError

if TYPE_CHECKING:
    from distributed import Client

T = TypeVar("T")
R = TypeVar("R")
TIMEOUT = 10  # seconds for the scheduler to answer
PATIENCE = 300  # seconds for a cluster with no workers to get one


class LostCluster(TrainingError):
    """The fault lies with the machines, so no stage may carry on without their results."""


def connect(scheduler: str) -> "Client":
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("a cluster needs Dask: install this package's [cluster] extra") from error
    try:
        return Client(scheduler, timeout=TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error


def on_cluster(scheduler: str, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """The results as they finish. The scheduler gives a lost worker's tasks to the others."""
    from distributed import KilledWorker

    with connect(scheduler) as client:
        try:
            yield from _results(client, task, items)
        except KilledWorker as error:
            raise _stopped("one task killed several workers, perhaps for want of memory") from error
        except (OSError, CancelledError) as error:
            raise _stopped(f"lost the Dask scheduler at {scheduler}") from error


def _results(client: "Client", task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    waiting, staffed = client.map(task, list(items), pure=False), time.monotonic()
    while waiting:
        for future in [future for future in waiting if future.done()]:
            waiting.remove(future)
            yield future.result()
        if client.status != "running":
            raise ConnectionError
        if client.nthreads():
            staffed = time.monotonic()
        elif time.monotonic() - staffed > PATIENCE:
            raise _stopped(f"the Dask cluster has had no workers for {PATIENCE} seconds")
        time.sleep(0.2)


def _stopped(cause: str) -> LostCluster:
    return LostCluster(f"{cause}; `resume` goes on from what was finished")
