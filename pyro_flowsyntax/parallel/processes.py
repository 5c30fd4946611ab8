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
from joblib.externals.loky import reusable_executor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from ..errors import TrainingError
from .forking import after_fork_in_child
from .sharing import run_with_threads, thread_count

Item = TypeVar("Item")
Result = TypeVar("Result")


class LostWorker(TrainingError):
    """A process that did the work is gone. Unlike a restart that diverges, this stops the run."""

    @classmethod
    def because(cls, cause: str) -> "LostWorker":
        return cls(f"{cause}; in training, `resume` continues from the last checkpoint")


def in_processes(
    jobs: int, task: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """Yield `task(item)` for each item in any order, from processes that share the threads.

    Raises:
        LostWorker: If one of the `jobs` processes is killed.
    """
    jobs = min(jobs, len(items))
    threads_per_job = max(thread_count() // jobs, 1)
    if multiprocessing.parent_process() is not None:
        # Before it exits, such a process waits for its children, and joblib keeps idle ones.
        multiprocessing.util.Finalize(None, _stop_workers, exitpriority=100)
    in_worker = joblib.delayed(partial(_run_in_worker, os.getpid(), task, threads_per_job))
    parallel = joblib.Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    return _collect(parallel(in_worker(item) for item in items))


def _collect(results: Iterator[Result]) -> Iterator[Result]:
    with _reporting_a_killed_worker("try fewer `jobs`"):
        yield from results


@contextmanager
def _reporting_a_killed_worker(advice: str) -> Iterator[None]:
    try:
        yield
    except TerminatedWorkerError as error:
        cause = f"a worker process was killed, perhaps for lack of memory, so {advice}"
        raise LostWorker.because(cause) from error


def _run_in_worker(
    parent_pid: int, task: Callable[[Item], Result], threads: int, item: Item
) -> Result:
    _exit_with_parent(parent_pid)
    return run_with_threads(task, item, threads=threads)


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
