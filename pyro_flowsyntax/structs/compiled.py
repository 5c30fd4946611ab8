"""What the numba kernels share: compiling, threads, and their place in autograd."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    # The flags let sums vectorise, but keep infinities and NaNs.
    options: dict[str, Any] = {
        "nogil": True,
        "fastmath": {"reassoc", "contract", "nsz"},
        "error_model": "numpy",
    }
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # There is no writable folder for the cache.
        return numba.njit(**options)(function)


def to_array(tensor: Tensor) -> np.ndarray:
    return tensor.detach().to("cpu", torch.float64).contiguous().numpy()


@cache
def _blas() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  (It loads the BLAS that numba calls.)

    return ThreadpoolController().select(user_api="blas")


def in_threads(function: Callable[..., None], size: int, *arguments: Any) -> None:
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
    def forward(ctx: Any, fast: Any, plain: Any, counting: bool, *tables: Tensor) -> Tensor:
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
        gradients = []
        for table, counts in zip(tables, ctx.counts, strict=True):
            rows = torch.from_numpy(counts).flatten(1)  # [B, entries]
            scale = weights.double()
            gradient = scale @ rows if len(table) == 1 else scale[:, None] * rows
            gradients.append(gradient.view(table.shape).to(table.dtype))
        return None, None, None, *gradients


def with_gradient(
    fast: Callable[..., tuple[np.ndarray, Sequence[np.ndarray]]],
    plain: Callable[..., Tensor],
    tables: Sequence[Tensor],
) -> Tensor:
    """log Z [B] from the kernel `fast`, whose expected counts per sentence are the gradient."""
    counting = torch.is_grad_enabled() and any(table.requires_grad for table in tables)
    return _LogPartition.apply(fast, plain, counting, *tables)
