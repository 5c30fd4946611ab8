"""Running a model without depending on the process's global state, and without changing it.

Pyro keeps its handlers and its parameters in global variables, and torch does the same with its
random state and default dtype. The contexts here set that state for a while and then put it back.
A process that another thread forks meanwhile puts it back too.
"""

import gc
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import pyro
import torch
from pyro.nn.module import _Context as ModuleContext
from pyro.poutine import runtime

from ..models import devices
from ..parallel.forking import after_fork_in_child, undone_in_children
from ..parallel.sharing import serial_torch
from ..structs.compiled import serial_blas

# Pyro's handler stack and parameter store are global, so threads must take turns to use them.
_pyro_lock = threading.RLock()


def _free_pyro_from_lost_thread() -> None:
    """In a forked child, drop the lock, handlers and plates of a thread that was using Pyro."""
    global _pyro_lock
    if _pyro_lock.acquire(blocking=False):  # It was free, or this very thread has it.
        _pyro_lock.release()
        return
    _pyro_lock = threading.RLock()
    runtime._PYRO_STACK.clear()  # noqa: SLF001
    runtime._DIM_ALLOCATOR._stack.clear()  # noqa: SLF001
    # A PyroModule that seems to be in the middle of a call would never empty its cache again.
    for context in gc.get_objects():
        if issubclass(type(context), ModuleContext):
            context.active = 0
            context.cache.clear()


after_fork_in_child(_free_pyro_from_lost_thread)


@contextmanager
def private_param_store() -> Iterator[None]:
    """Wait for this thread's turn to use Pyro, and give it an empty parameter store."""
    with _pyro_lock, undone_in_children(pyro.get_param_store().scope()):
        yield


@contextmanager
def inference() -> Iterator[None]:
    """Run a trained model: with its own parameter store, one torch thread and no gradients."""
    with private_param_store(), serial_torch(), torch.no_grad():
        yield


@contextmanager
def isolated(seed: int, dtype: torch.dtype = torch.float32) -> Iterator[None]:
    """Train so that the seed alone decides the result, on any number of cores.

    Args:
        seed: The seed of torch's random number generators: the CPU's, and those of any GPUs in use.
        dtype: The default dtype of new tensors.
    """
    with (
        private_param_store(),
        serial_torch(),
        undone_in_children(serial_blas()),
        undone_in_children(_default_dtype(dtype)),
        restoring_random_state(),
        torch.enable_grad(),  # Each thread has a gradient mode of its own.
    ):
        torch.default_generator.manual_seed(seed)
        if devices.started_gpus():
            torch.get_device_module(devices.GPU_TYPE).manual_seed_all(seed)
        yield


@contextmanager
def restoring_random_state() -> Iterator[None]:
    """Put back torch's random state afterwards, on the CPU and on any GPUs in use."""
    everywhere = torch.random.fork_rng(devices.started_gpus(), device_type=devices.GPU_TYPE)
    # A forked child cannot use CUDA, so it restores only the CPU's state.
    with everywhere, undone_in_children(torch.random.fork_rng([])):
        yield


def without_validation() -> AbstractContextManager[None]:
    """Return a context without Pyro's and torch's checks, which cost a fifth of an SVI step."""
    return undone_in_children(_validation_disabled())


@contextmanager
def _validation_disabled() -> Iterator[None]:
    # Pyro would set torch's flag back to the value of its own, which may differ.
    torch_validates = torch.distributions.Distribution._validate_args  # noqa: SLF001
    try:
        with pyro.validation_enabled(False):
            yield
    finally:
        torch.distributions.Distribution.set_default_validate_args(torch_validates)


@contextmanager
def _default_dtype(dtype: torch.dtype) -> Iterator[None]:
    previous = torch.get_default_dtype()
    torch.set_default_dtype(dtype)
    try:
        yield
    finally:
        torch.set_default_dtype(previous)
