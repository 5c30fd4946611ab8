"""The devices that a model can run on. One rule says what lives where:

    Modules live on the device. A corpus's tensors live on the CPU, and move a batch at a time.

The modules are the Pyro models, the networks from other languages, and an encoder. So a function
that takes a corpus also returns its results on the CPU.
"""

import copy
from typing import TypeVar

import torch

from ..errors import InputError
from .tensors import device_and_dtype

M = TypeVar("M", bound=torch.nn.Module)

CPU = torch.device("cpu")
GPU_TYPE = "cuda"


def check_device(name: str | torch.device | None) -> torch.device:
    """Return the device with this name, after checking that it exists. None is the CPU.

    A GPU gets its number. Each thread has a current GPU of its own, so plain "cuda" could mean
    another one on the threads that share the work.
    """
    try:
        device = torch.device(name or CPU)
    except RuntimeError as error:
        raise InputError(f"unknown device {name!r}; use cpu, cuda or cuda:N") from error
    if device.type == "cpu":
        return CPU
    if device.type != GPU_TYPE:
        raise InputError(f"the device {name!r} is not supported; use cpu, cuda or cuda:N")
    if (device.index or 0) >= torch.get_device_module(GPU_TYPE).device_count():
        raise InputError(f'torch finds no GPU for the device {name!r}; use `device="cpu"`')
    try:
        return torch.empty(0, device=device).device
    except RuntimeError as error:  # as in a process that was forked after CUDA had started
        reason = str(error).partition("\n")[0]
        raise InputError(f"torch cannot start the device {name!r}: {reason}") from error


def module_on(module: M, device: torch.device) -> M:
    """Return the module if it is on this device, or else a copy that is."""
    present, _ = device_and_dtype(module)
    return module if present == device else copy.deepcopy(module).to(device)


def started_gpus() -> range:
    """Return the numbers of the GPUs, or none if this process has not started to use them."""
    gpus = torch.get_device_module(GPU_TYPE)
    return range(gpus.device_count() if gpus.is_initialized() else 0)
