"""How many threads and which cluster the present work may use, and handing shards to them."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import NamedTuple, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class _Machines(NamedTuple):
    threads: int | None = None
    scheduler: str | None = None


_MACHINES = ContextVar("machines", default=_Machines())  # noqa: B039
_pool = cache(ThreadPoolExecutor)
if hasattr(os, "register_at_fork"):  # A child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_count() -> int:
    """As asked for, or else as torch has it: one for each core, unless its user says otherwise."""
    if threads := _MACHINES.get().threads:
        return threads
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    from joblib import cpu_count

    return cpu_count()


@contextmanager
def using(threads: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """What is None stays as it was, and an empty `scheduler` leaves the cluster."""
    old = _MACHINES.get()
    new = _Machines(threads or old.threads, old.scheduler if scheduler is None else scheduler)
    token = _MACHINES.set(new)
    try:
        yield
    finally:
        _MACHINES.reset(token)


@contextmanager
def serial_torch() -> Iterator[None]:
    """Sums round differently when torch splits them, so its threads go to our shards instead."""
    torch = sys.modules["torch"]
    threads = torch.get_num_threads()
    with using(thread_count()):
        try:
            torch.set_num_threads(1)
            yield
        finally:
            torch.set_num_threads(threads)


def alone(task: Callable[..., R], *arguments: object, threads: int = 1) -> R:
    """Runs a task that has been handed out, and so must not hand out its own parts again."""
    with using(threads):
        return task(*arguments)


def beside(task: Callable[..., R], *arguments: object) -> "Future[R]":
    """Starts the task on another thread or, if there is none, does it now."""
    if (threads := thread_count()) > 1:
        return _pool(threads).submit(copy_context().run, alone, task, *arguments)
    done: Future[R] = Future()
    done.set_result(task(*arguments))
    return done


def on_threads(task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map`, for a task that releases the GIL. Only a few items are taken ahead."""
    threads = thread_count()
    if threads == 1 or (isinstance(items, list | tuple) and len(items) == 1):
        yield from map(task, items)
        return
    running: deque[Future[R]] = deque()
    try:
        for item in items:
            running.append(beside(task, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        wait([future for future in running if not future.cancel()])


def on_machines(
    task: Callable[[T], R], items: Iterable[T], local: Callable = on_threads
) -> Iterator[R]:
    """`map` on the cluster, or by `local` if there is none."""
    if not (scheduler := _MACHINES.get().scheduler):
        return local(task, items)
    from .cluster import on_cluster

    return on_cluster(scheduler, partial(alone, task), items)
