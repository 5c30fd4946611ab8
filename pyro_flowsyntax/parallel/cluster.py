"""Running tasks on a Dask cluster, whose workers or scheduler may be lost on the way."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ..errors import InputError
from .forking import ignoring_warnings
from .processes import LostWorker

if TYPE_CHECKING:
    from distributed import Client, Future

T = TypeVar("T")
R = TypeVar("R")
TIMEOUT = 10  # seconds for the scheduler to answer
PATIENCE = 300  # seconds for a cluster with no workers to get one


class LostCluster(LostWorker):
    """The cluster has lost its scheduler or its workers."""


def connect(scheduler: str) -> "Client":
    """Return a Dask client for the scheduler at this address.

    Raises:
        InputError: If Dask is not installed, or the scheduler does not answer.
    """
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("a cluster needs Dask: install this package's [cluster] extra") from error
    try:
        return Client(scheduler, timeout=TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from error


def on_cluster(scheduler: str, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield `task(item)` for each item in order, computed by the workers of a Dask scheduler.

    The scheduler gives the tasks of a worker that is lost to the other workers.

    Raises:
        LostCluster: If the scheduler is lost, there are no workers, or a task keeps killing them.
    """
    from distributed import KilledWorker

    logging.getLogger("distributed.client").addFilter(_is_not_reconnecting)
    with connect(scheduler) as client:
        try:
            yield from _results(client, task, items)
        except KilledWorker as error:
            cause = "one task killed several workers, perhaps for lack of memory"
            raise LostCluster.because(cause) from error
        except (OSError, CancelledError) as error:
            raise LostCluster.because(f"lost the Dask scheduler at {scheduler}") from error


def _is_not_reconnecting(record: logging.LogRecord) -> bool:
    """Filter out Dask's tracebacks about a lost scheduler, which we report in one line."""
    if not record.exc_info:
        return True
    _, error, _ = record.exc_info
    return not isinstance(error, asyncio.CancelledError)


def _results(client: "Client", task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Submit the items a few at a time, enough to keep the workers busy, and yield the results."""
    # The task holds a model or a corpus, so it is sent once, as the result of another task.
    # Unlike scattered data, such a result is computed again if its worker is lost.
    remote_task = _submit(client, attrgetter("item"), _Opaque(task))
    pending: deque[Future] = deque()
    for item in items:
        pending.append(_submit(client, _apply, remote_task, _Opaque(item)))
        while len(pending) > 2 * _worker_threads(client):
            yield _wait_for(client, pending.popleft())
    while pending:
        yield _wait_for(client, pending.popleft())


def _worker_threads(client: "Client") -> int:
    """Return how many tasks the cluster can run at once, and 1 while it has no workers."""
    return max(sum(client.nthreads().values()), 1)


class _Opaque(Generic[T]):
    """Wraps an argument, since Dask would search a plain list or tuple for its own objects."""

    def __init__(self, item: T) -> None:
        self.item = item


def _apply(task: Callable[[T], R], wrapped: _Opaque[T]) -> R:
    return task(wrapped.item)


def _submit(client: "Client", function: Callable, *arguments: object) -> "Future":
    with ignoring_warnings("Sending large graph"):
        return client.submit(function, *arguments, pure=False)


def _wait_for(client: "Client", future: "Future") -> Any:
    """Return a future's result, or give up if the scheduler or all the workers are gone."""
    last_seen_workers = time.monotonic()
    while not future.done():
        if client.status != "running":
            raise ConnectionError
        if client.nthreads():
            last_seen_workers = time.monotonic()
        elif time.monotonic() - last_seen_workers > PATIENCE:
            raise LostCluster.because(f"the Dask cluster has had no workers for {PATIENCE} seconds")
        time.sleep(0.05)
    return future.result()
