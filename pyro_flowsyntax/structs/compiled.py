"""What the numba kernels share: compiling, threads, and their place in autograd."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any

import numba
import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from .semiring import rescalable, under_torch_func

EXACT = 300.0  # a beam that only keeps out denormal numbers, which are slow
Counts = tuple[np.ndarray, list[np.ndarray]]  # log Z [B], and the use of each table [B, ...]


def kernel(function: Callable) -> Callable:
    # The flags let sums vectorise, but keep infinities and NaNs.
    flags = {"reassoc", "contract", "nsz"}
    compiler = partial(numba.njit, nogil=True, fastmath=flags, error_model="numpy")
    try:
        return compiler(cache=True)(function)
    except RuntimeError:  # There is no writable folder for the cache.
        return compiler()(function)


def to_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", torch.float64).contiguous().numpy()


def probabilities(centred: Tensor, beam: float = EXACT) -> np.ndarray:
    """exp, with what lies over `beam` nats below 0 made zero, which a kernel then skips."""
    return to_array(centred.double().clamp(min=-beam).exp().masked_fill(centred < -beam, 0))


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (It loads the BLAS that numba calls.)

    return ThreadpoolController().select(user_api="blas")


def in_threads(function: Callable[..., None], size: int, *arguments: object) -> None:
    """Calls `function(sentences, *arguments)` on a share of `range(size)` per torch thread.

    numba's own `parallel=True` would kill any child process forked afterwards.
    """
    threads = min(torch.get_num_threads(), size)
    if threads <= 1:
        function(np.arange(size), *arguments)
        return
    shares = [np.arange(first, size, threads) for first in range(threads)]
    # The cores are taken, so threads within BLAS would only compete with these.
    with _blas().limit(limits=1), ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(function, share, *arguments) for share in shares[1:]]
        function(shares[0], *arguments)
        for other in others:
            other.result()


class _LogPartition(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, fast: Callable, plain: Callable, counting: bool, *tables: Tensor
    ) -> Tensor:
        total, counts = fast(*tables, counting=counting)
        ctx.plain, ctx.counts = plain, counts
        ctx.save_for_backward(*tables)
        return torch.from_numpy(total).to(tables[-1].dtype)

    @staticmethod
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor | None, ...]:
        tables = ctx.saved_tensors
        if torch.is_grad_enabled():  # Higher derivatives need the torch version's graph.
            inputs = [t if t.requires_grad else t.detach().requires_grad_() for t in tables]
            found = torch.autograd.grad(
                ctx.plain(*inputs), inputs, weights, create_graph=True, materialize_grads=True
            )
            return None, None, None, *found
        gradients: list[Tensor | None] = []
        for table, counts, needed in zip(tables, ctx.counts, ctx.needs_input_grad[3:], strict=True):
            if not needed:
                gradients.append(None)
                continue
            rows = torch.from_numpy(counts).flatten(1)  # [B, entries]
            scale = weights.double()
            gradient = scale @ rows if len(table) == 1 else scale[:, None] * rows
            gradients.append(gradient.view(table.shape).to(table.dtype))
        return None, None, None, *gradients


def fastest(
    fast: Callable[..., Counts],
    plain: Callable[..., Tensor],
    tables: Sequence[Tensor],
    grammar: Sequence[Tensor],
) -> Tensor:
    """log Z [B] from the kernel `fast`, whose expected counts are the gradient, where it can run.

    It needs a CPU, and a `grammar` whose probabilities do not underflow. Otherwise `plain` runs.
    """
    if under_torch_func() or not tables[-1].is_cpu or not rescalable(*grammar):
        return plain(*tables)
    counting = torch.is_grad_enabled() and any(table.requires_grad for table in tables)
    return _LogPartition.apply(fast, plain, counting, *tables)
