"""How many threads and which cluster the current work may use, and handing tasks to them."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache, partial
from typing import NamedTuple, TypeVar

from .forking import after_fork_in_child, undone_in_children

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Resources(NamedTuple):
    """What the current work may use. None means the default."""

    threads: int | None = None
    scheduler: str | None = None  # the address of a Dask scheduler


_resources = ContextVar("resources", default=_Resources())  # noqa: B039


@cache
def _thread_pool(threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads)


after_fork_in_child(_thread_pool.cache_clear)  # A child has none of its parent's threads.


def thread_count() -> int:
    """Return the number of threads that the current work may use.

    That is the number given to `using`, or else torch's number, or else one for each core.
    """
    requested = _resources.get().threads
    if requested:
        return requested
    if "torch" in sys.modules:
        return sys.modules["torch"].get_num_threads()
    from joblib import cpu_count

    return cpu_count()


@contextmanager
def using(threads: int | None = None, scheduler: str | None = None) -> Iterator[None]:
    """Set the threads and the cluster for the work inside this context.

    Args:
        threads: The number of threads. None keeps the current number.
        scheduler: The address of a Dask scheduler. None keeps the current one, and an empty
            string means no cluster.
    """
    current = _resources.get()
    if scheduler is None:
        scheduler = current.scheduler
    token = _resources.set(_Resources(threads or current.threads, scheduler))
    try:
        yield
    finally:
        _resources.reset(token)


@contextmanager
def serial_torch() -> Iterator[None]:
    """Run torch on one thread, and give the threads that it had to `on_threads` instead.

    When torch splits a sum among threads, the rounding depends on how many there are.
    """
    with using(thread_count()), undone_in_children(_one_torch_thread()):
        yield


@contextmanager
def _one_torch_thread() -> Iterator[None]:
    torch = sys.modules["torch"]
    previous = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(previous)


def run_with_threads(task: Callable[..., Result], *arguments: object, threads: int = 1) -> Result:
    """Return `task(*arguments)`, computed with at most `threads` threads.

    Workers run their tasks through this, so that a task does not share out its own parts again.
    """
    with using(threads):
        return task(*arguments)


def beside(task: Callable[..., Result], *arguments: object) -> "Future[Result]":
    """Start `task(*arguments)` on another thread, and return its future.

    If only one thread may be used, the task runs now, and the future is already done.
    """
    threads = thread_count()
    if threads > 1:
        return _thread_pool(threads).submit(copy_context().run, run_with_threads, task, *arguments)
    future: Future[Result] = Future()
    future.set_result(task(*arguments))
    return future


def on_threads(task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `task(item)` for each item in order, computing several at once on threads.

    This is faster than `map` only if the task releases the GIL. Only a few items are read
    ahead, so `items` may be larger than memory.
    """
    threads = thread_count()
    has_one_item = isinstance(items, list | tuple) and len(items) == 1
    if threads == 1 or has_one_item:
        yield from map(task, items)
        return
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(beside(task, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # After an error or an early stop, leave no task running.
        already_started = [future for future in pending if not future.cancel()]
        wait(already_started)


def on_machines(
    task: Callable[[Item], Result],
    items: Iterable[Item],
    local: Callable = on_threads,
    uses_pyro: bool = False,
) -> Iterator[Result]:
    """Map a task over items on the cluster that was given to `using`.

    Args:
        task: A function of one item, which can be pickled.
        items: The items.
        local: What to call as `local(task, items)` if there is no cluster.
        uses_pyro: Whether the task runs a model. A process can run only one such task at a time.

    Returns:
        The results. A cluster gives them in the order of the items.
    """
    scheduler = _resources.get().scheduler
    if not scheduler:
        return local(task, items)
    from .cluster import in_parallel_with_pyro, on_cluster

    task = partial(run_with_threads, task)
    if uses_pyro:
        task = partial(in_parallel_with_pyro, task)
    return on_cluster(scheduler, task, items)
