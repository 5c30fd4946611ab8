"""Running tasks on a Dask cluster, whose workers or scheduler may be lost on the way."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ..errors import InputError
from .forking import ignoring_warnings
from .processes import LostWorker, in_own_process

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
    An error in a task, or in reading the items, is raised as it is.

    Raises:
        LostCluster: If the scheduler is lost, there are no workers, or a task keeps killing them.
    """
    logging.getLogger("distributed.client").addFilter(_is_not_reconnecting)
    with connect(scheduler) as client:
        # The task holds a model or a corpus, so it is sent once, as the result of another task.
        # Unlike scattered data, such a result is computed again if its worker is lost.
        with _talking_to(client, scheduler):
            remote_task = _submit(client, attrgetter("item"), _Opaque(task))
        # Items are submitted a few at a time, enough to keep the workers busy.
        pending: deque[Future] = deque()
        for item in items:
            with _talking_to(client, scheduler):
                pending.append(_submit(client, _apply, remote_task, _Opaque(item)))
                most_pending = 2 * _worker_threads(client)
            while len(pending) > most_pending:
                yield _result(client, scheduler, pending.popleft())
        while pending:
            yield _result(client, scheduler, pending.popleft())


@contextmanager
def _talking_to(client: "Client", scheduler: str) -> Iterator[None]:
    """Return a context for calls to Dask alone, in which an OSError means a lost connection."""
    try:
        _check_connection(client)
        yield
    except (OSError, CancelledError) as error:
        raise LostCluster.because(f"lost the Dask scheduler at {scheduler}") from error


def _check_connection(client: "Client") -> None:
    if client.status != "running":
        raise ConnectionError


def _is_not_reconnecting(record: logging.LogRecord) -> bool:
    """Filter out Dask's tracebacks about a lost scheduler, which we report in one line."""
    if not record.exc_info:
        return True
    _, error, _ = record.exc_info
    return not isinstance(error, asyncio.CancelledError)


def _worker_threads(client: "Client") -> int:
    """Return how many tasks the cluster can run at once, and 1 while it has no workers."""
    return max(sum(client.nthreads().values()), 1)


def in_parallel_with_pyro(task: Callable[[T], R], item: T) -> R:
    """Return `task(item)` on a Dask worker, without making its other threads wait for Pyro.

    Pyro's state is global, so the threads of one process must take turns to use it. On a worker
    with several threads, each therefore hands its tasks to a process of its own.
    """
    from distributed import get_worker

    if get_worker().state.nthreads == 1:
        return task(item)
    return in_own_process(task, item)


class _Opaque(Generic[T]):
    """Wraps an argument, since Dask would search a plain list or tuple for its own objects."""

    def __init__(self, item: T) -> None:
        self.item = item


def _apply(task: Callable[[T], R], wrapped: _Opaque[T]) -> R:
    return task(wrapped.item)


def _submit(client: "Client", function: Callable, *arguments: object) -> "Future":
    with ignoring_warnings("Sending large graph"):
        return client.submit(function, *arguments, pure=False)


def _result(client: "Client", scheduler: str, future: "Future") -> Any:
    """Return a future's result, or raise its task's error."""
    from distributed import KilledWorker

    with _talking_to(client, scheduler):
        _wait_for(client, future)
        if future.status != "error":
            return future.result()
        error, traceback = future.exception(), future.traceback()
    if isinstance(error, KilledWorker):
        cause = "one task killed several workers, perhaps for lack of memory"
        raise LostCluster.because(cause) from error
    raise error.with_traceback(traceback)


def _wait_for(client: "Client", future: "Future") -> None:
    """Wait until a future is done, but give up if the scheduler or all the workers are gone."""
    last_seen_workers = time.monotonic()
    while not future.done():
        _check_connection(client)
        if client.nthreads():
            last_seen_workers = time.monotonic()
        elif time.monotonic() - last_seen_workers > PATIENCE:
            raise LostCluster.because(f"the Dask cluster has had no workers for {PATIENCE} seconds")
        time.sleep(0.05)
