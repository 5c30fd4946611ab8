"""Running without touching, or depending on, the process's global state."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pyro
import torch
from threadpoolctl import threadpool_limits

# Pyro's handler stack and parameter store are global, so threads must take turns.
_TURN = threading.RLock()


@contextmanager
def own_param_store() -> Iterator[None]:
    with _TURN, pyro.get_param_store().scope():
        yield


@contextmanager
def inference() -> Iterator[None]:
    with own_param_store(), torch.no_grad():
        yield


@contextmanager
def isolated(
    seed: int, device: torch.device | None = None, dtype: torch.dtype = torch.float32
) -> Iterator[None]:
    """Seeds torch and gives it one thread, and puts everything back afterwards.

    Sums round differently when split among threads, so with one thread a seed gives the same
    model on any number of cores. The matrices are too small to gain much from more.
    """
    gpus = [device] if device is not None and device.type == "cuda" else []
    with own_param_store(), torch.random.fork_rng(gpus), torch.enable_grad():
        threads, old_dtype = torch.get_num_threads(), torch.get_default_dtype()
        try:
            torch.set_num_threads(1)
            torch.set_default_dtype(dtype)
            torch.default_generator.manual_seed(seed)
            for gpu in gpus:
                with torch.cuda.device(gpu):
                    torch.cuda.manual_seed(seed)
            with threadpool_limits(1, "blas"):
                yield
        finally:
            torch.set_num_threads(threads)
            torch.set_default_dtype(old_dtype)


@contextmanager
def unvalidated() -> Iterator[None]:
    """Without Pyro's checks, which cost a fifth of a step."""
    checking = torch.distributions.Distribution._validate_args  # noqa: SLF001
    try:
        with pyro.validation_enabled(False):
            yield
    finally:
        torch.distributions.Distribution.set_default_validate_args(checking)
