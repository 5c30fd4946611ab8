"""What the numba kernels share: compiling, threads, and their place in autograd."""

import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib.resources import files
from typing import Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from ..errors import show_progress
from ..parallel.forking import undone_in_children
from ..parallel.sharing import on_threads, thread_count
from .semiring import rescalable, under_torch_func

EXACT = 300.0  # a beam that only keeps out denormal numbers, which are slow
Counts = tuple[np.ndarray, list[np.ndarray]]  # log Z [B], and the use of each table [B, ...]
# Beside the `*_cpu.py` files, these hold functions, constants or flags that kernels are built from.
_SHARED_SOURCES = "compiled.py", "potentials.py", "scaled.py", "simd.py"
# These flags let sums vectorise.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


@cache
def _announce_compiling() -> None:
    from numba.core import event

    class Listener(event.Listener):
        said = False

        def on_start(self, compiling: event.Event) -> None:
            if show_progress.get() and not self.said:
                self.said = True
                print("compiling the kernels, once after installing", file=sys.stderr, flush=True)

        def on_end(self, compiling: event.Event) -> None:
            pass

    event.register("numba:compile", Listener())


@cache
def _digest_of_sources() -> str:
    """Return a short hash of the content of every file that kernels are built from."""
    digest = hashlib.sha256()
    for file in sorted(files(__package__).iterdir(), key=lambda file: file.name):
        if file.name.endswith("_cpu.py") or file.name in _SHARED_SOURCES:
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]


def kernel(function: Callable) -> Callable:
    """Return the function as numba compiles it on first use: cached, and free of the GIL.

    numba takes a second to load, so the modules that use this are imported only when needed.
    They are the `*_cpu.py` files of this folder.
    """
    import numba

    _announce_compiling()
    # numba's cache notices a change to a kernel's own file, but not to what the kernel calls.
    # It names its files after the function, so this gives each version of the sources its own.
    function.__qualname__ += f"_{_digest_of_sources()}"
    compiler = partial(numba.njit, nogil=True, **_OPTIONS)
    try:
        return compiler(cache=True)(function)
    except RuntimeError:  # There is no writable folder for the cache.
        return compiler()(function)


def helper(function: Callable) -> Callable:
    """Let kernels call this function. That compiles much faster than making it a kernel too."""
    from numba.extending import register_jitable

    return register_jitable(**_OPTIONS)(function)


def to_array(tensor: Tensor) -> np.ndarray:
    """Return the tensor as the contiguous float64 array that kernels take."""
    return tensor.detach().to("cpu", torch.float64).contiguous().numpy()


def probabilities(centred: Tensor, beam: float = EXACT) -> np.ndarray:
    """Return exp(`centred`), with zeros for scores under -`beam`, which a kernel then skips."""
    return to_array(centred.double().clamp(min=-beam).exp().masked_fill(centred < -beam, 0))


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (It loads the BLAS that numba calls.)

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS to one thread. More would compete with ours, and would change its rounding."""
    with _blas().limit(limits=1):
        yield


def in_threads(function: Callable[..., None], size: int, *arguments: object) -> None:
    """Call `function(sentences, *arguments)` on a share of `range(size)` per thread.

    numba's own `parallel=True` would kill any child process forked afterwards.
    """
    threads = min(thread_count(), size)
    if threads <= 1:
        function(np.arange(size), *arguments)
        return
    shares = [np.arange(first, size, threads) for first in range(threads)]
    with undone_in_children(serial_blas()):
        list(on_threads(lambda share: function(share, *arguments), shares))


class _LogPartition(torch.autograd.Function):
    """A kernel's log Z, whose gradient is the expected counts that the kernel found with it."""

    @staticmethod
    def forward(
        ctx: Any, in_kernel: Callable, in_torch: Callable, counting: bool, *tables: Tensor
    ) -> Tensor:
        total, ctx.counts = in_kernel(*tables, counting=counting)
        ctx.in_torch = in_torch
        ctx.save_for_backward(*tables)
        return torch.from_numpy(total).to(tables[-1].dtype)

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        tables = ctx.saved_tensors
        if torch.is_grad_enabled():  # Higher derivatives need the torch version's graph.
            inputs = [t if t.requires_grad else t.detach().requires_grad_() for t in tables]
            differentiable = torch.autograd.grad(
                ctx.in_torch(*inputs), inputs, weights, create_graph=True, materialize_grads=True
            )
            return None, None, None, *differentiable
        gradients: list[Tensor | None] = []
        for table, counts, needed in zip(tables, ctx.counts, ctx.needs_input_grad[3:], strict=True):
            if not needed:
                gradients.append(None)
                continue
            rows = torch.from_numpy(counts).flatten(1)  # [B, entries]
            scale = weights.double()
            shared = len(table) == 1
            gradient = scale @ rows if shared else scale[:, None] * rows
            gradients.append(gradient.view(table.shape).to(table.dtype))
        return None, None, None, *gradients


def kernels_apply(*grammar: Tensor) -> bool:
    """Return whether kernels can read these tables, and use them without underflow."""
    on_cpu = all(table.is_cpu for table in grammar)
    return on_cpu and not under_torch_func() and rescalable(*grammar)


def differentiable_kernel(
    in_kernel: Callable[..., Counts], in_torch: Callable[..., Tensor], tables: Sequence[Tensor]
) -> Tensor:
    """Return log Z [B] from a kernel, as a tensor that autograd can differentiate.

    Args:
        in_kernel: Takes the tables and `counting`, and returns log Z and the expected counts.
        in_torch: Takes the tables and returns log Z. Only second derivatives run it.
        tables: Log scores [G, ...].
    """
    counting = torch.is_grad_enabled() and any(table.requires_grad for table in tables)
    return _LogPartition.apply(in_kernel, in_torch, counting, *tables)


def fastest(
    fast: Callable[..., Counts],
    plain: Callable[..., Tensor],
    tables: Sequence[Tensor],
    grammar: Sequence[Tensor],
) -> Tensor:
    """Return a chain's log Z [B] from the kernel `fast` where it applies, or from `plain`."""
    if kernels_apply(*grammar):
        return differentiable_kernel(fast, plain, tables)
    return plain(*tables)
