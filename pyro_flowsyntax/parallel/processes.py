"""Running tasks in other processes on this machine, through joblib and its process pool, loky."""

import multiprocessing.util
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import TypeVar

import joblib
import psutil
from joblib.externals.loky import ProcessPoolExecutor, reusable_executor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from ..errors import TrainingError
from .forking import after_fork_in_child

Item = TypeVar("Item")
Result = TypeVar("Result")

_IDLE_SECONDS = 300  # after which a thread's own process ends, until it is needed again
_of_this_thread = threading.local()


class LostWorker(TrainingError):
    """A process that did the work is gone. Unlike a restart that diverges, this stops the run."""

    @classmethod
    def because(cls, cause: str) -> "LostWorker":
        return cls(f"{cause}; in training, `resume` continues from the last checkpoint")


def in_processes(
    jobs: int, task: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """Yield `task(item)` for each item in any order, computed by `jobs` processes.

    Raises:
        LostWorker: If one of the processes is killed.
    """
    if multiprocessing.parent_process() is not None:
        # Before it exits, such a process waits for its children, and joblib keeps idle ones.
        multiprocessing.util.Finalize(None, _stop_workers, exitpriority=100)
    in_worker = joblib.delayed(partial(_run_in_worker, os.getpid(), task))
    parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    return _collect(parallel(in_worker(item) for item in items))


def _collect(results: Iterator[Result]) -> Iterator[Result]:
    with _reporting_a_killed_worker("try fewer `jobs`"):
        yield from results


def in_own_process(task: Callable[[Item], Result], item: Item) -> Result:
    """Return `task(item)`, computed by a process that serves this thread alone.

    Raises:
        LostWorker: If that process is killed.
    """
    if not hasattr(_of_this_thread, "executor"):
        _of_this_thread.executor = _start_one_worker()
    with _reporting_a_killed_worker("give each Dask worker fewer threads"):
        try:
            future = _of_this_thread.executor.submit(_run_in_worker, os.getpid(), task, item)
            return future.result()
        except TerminatedWorkerError:
            del _of_this_thread.executor  # It takes no more tasks.
            raise


def _start_one_worker() -> ProcessPoolExecutor:
    # Dask's workers are daemons, which may have no children, lest those be left as orphans.
    # Ours exit with their parent.
    multiprocessing.current_process().daemon = False
    executor = ProcessPoolExecutor(1, timeout=_IDLE_SECONDS)
    # Before it exits, a Dask worker would wait for its idle children.
    stop = partial(executor.shutdown, kill_workers=True)
    multiprocessing.util.Finalize(None, stop, exitpriority=100)
    return executor


@contextmanager
def _reporting_a_killed_worker(advice: str) -> Iterator[None]:
    try:
        yield
    except TerminatedWorkerError as error:
        cause = f"a worker process was killed, perhaps for lack of memory, so {advice}"
        raise LostWorker.because(cause) from error


def _run_in_worker(parent_pid: int, task: Callable[[Item], Result], item: Item) -> Result:
    _exit_with_parent(parent_pid)
    return task(item)


@cache  # One watcher is enough for a worker that runs many tasks.
def _exit_with_parent(parent_pid: int) -> None:
    """Make a worker exit if its parent is killed. It would otherwise wait for tasks for ever."""
    parent = multiprocessing.parent_process()
    is_worker = parent is not None and parent.pid == parent_pid  # One job runs in the parent.
    if is_worker:
        threading.Thread(target=_watch_parent, args=[parent_pid], daemon=True).start()


def _watch_parent(parent_pid: int) -> None:
    # `os.getppid` would not do, since on Windows it stays the same when the parent dies.
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _stop_workers() -> None:
    executor = reusable_executor._executor  # noqa: SLF001
    if executor is not None:
        executor.shutdown()


def _forget_workers_of_parent() -> None:
    """Make a forked child start its own workers. It lacks the thread that feeds its parent's."""
    reusable_executor._executor = None  # noqa: SLF001
    reusable_executor._executor_lock = threading.RLock()  # noqa: SLF001


after_fork_in_child(_forget_workers_of_parent)
