"""Running tasks on a Dask cluster, whose workers or scheduler may be lost on the way."""

import asyncio
import logging
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ..errors import InputError, TrainingError

if TYPE_CHECKING:
    from distributed import Client, Future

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
    """The results in order. The scheduler gives a lost worker's tasks to the others."""
    from distributed import KilledWorker

    logging.getLogger("distributed.client").addFilter(_is_not_reconnecting)
    with connect(scheduler) as client:
        try:
            yield from _results(client, task, items)
        except KilledWorker as error:
            raise _stopped("one task killed several workers, perhaps for want of memory") from error
        except (OSError, CancelledError) as error:
            raise _stopped(f"lost the Dask scheduler at {scheduler}") from error


def _is_not_reconnecting(record: logging.LogRecord) -> bool:
    """Dask would print tracebacks of a loss that we report in one line."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _results(client: "Client", task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    # The task holds a model or a corpus, and travels once. Unlike scattered data, the result of a
    # task is made again when its worker is lost.
    shared, running = _submit(client, attrgetter("item"), _Opaque(task)), deque["Future"]()
    for item in items:
        running.append(_submit(client, _apply, shared, _Opaque(item)))
        while len(running) > 2 * max(sum(client.nthreads().values()), 1):
            yield _result(client, running.popleft())
    while running:
        yield _result(client, running.popleft())


class _Opaque(Generic[T]):
    """Dask would search a plain list or tuple for its own objects."""

    def __init__(self, item: T) -> None:
        self.item = item


def _apply(task: Callable[[T], R], wrapped: _Opaque[T]) -> R:
    return task(wrapped.item)


def _submit(client: "Client", function: Callable, *arguments: object) -> "Future":
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(function, *arguments, pure=False)


def _result(client: "Client", future: "Future") -> Any:
    staffed = time.monotonic()
    while not future.done():
        if client.status != "running":
            raise ConnectionError
        if client.nthreads():
            staffed = time.monotonic()
        elif time.monotonic() - staffed > PATIENCE:
            raise _stopped(f"the Dask cluster has had no workers for {PATIENCE} seconds")
        time.sleep(0.05)
    return future.result()


def _stopped(cause: str) -> LostCluster:
    return LostCluster(f"{cause}; in training, `resume` goes on from what was finished")
