"""The precision, the batch size and the matrix products that suit an encoder's device."""

import torch
from torch import Tensor
from torch.nn import Module, Parameter
from torch.nn.functional import gelu, linear

from ..errors import InputError

Device = str | torch.device

_CPU_BATCH_PIECES = 512  # for each thread. Larger batches are no faster, and harder to share out.
_GPU_BATCH_PIECES = 8192
_MIN_BFLOAT16_WIDTH = 256  # A narrower model is quick in any precision.


def full_name(device: Device) -> torch.device:
    """Return the device with its number, so that "cuda" and "cuda:0" compare equal."""
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError) as error:  # A build without CUDA asserts.
        reason = str(error).partition("\n")[0]
        raise InputError(f"torch cannot use the device {str(device)!r}: {reason}") from error


def batch_pieces(device: torch.device) -> int:
    """Return how many pieces a batch should have."""
    return _CPU_BATCH_PIECES if device.type == "cpu" else _GPU_BATCH_PIECES


def best_dtype(width: int, device: torch.device) -> torch.dtype:
    """Return bfloat16 where it is faster, since its precision is enough for averages."""
    if width >= _MIN_BFLOAT16_WIDTH and has_bfloat16(device):
        return torch.bfloat16
    return torch.float32


def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device's hardware multiplies in bfloat16. Emulating it is slow."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)  # Ampere or later
    if device.type != "cpu" or not hasattr(torch.cpu, "get_capabilities"):
        return False
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


class Linear(Module):
    """The map x ↦ weight · x + bias, followed by GELU if `with_gelu`. It has no gradient.

    On an x86 processor it calls the library oneDNN, as `torch.compile` would. That arranges the
    weights for the processor once, and not in every product. In float32 on AMD's processors it can
    also be twice as fast as MKL, which torch would use.

    Args:
        weight: [outputs, inputs], on the device and in the dtype of the inputs to come.
        bias: [outputs].
        with_gelu: Whether to apply that activation.
    """

    def __init__(self, weight: Tensor, bias: Tensor, with_gelu: bool = False) -> None:
        super().__init__()
        self._uses_onednn = _suits_onednn(weight)
        if self._uses_onednn:
            arrange = torch.ops.mkldnn._reorder_linear_weight  # noqa: SLF001
            weight = arrange(weight, _CPU_BATCH_PIECES)
        self.weight = Parameter(weight, requires_grad=False)
        self.bias = Parameter(bias, requires_grad=False)
        self._with_gelu = with_gelu

    def forward(self, x: Tensor) -> Tensor:
        """Return [pieces, outputs], given [pieces, inputs]."""
        if self._uses_onednn:
            multiply = torch.ops.mkldnn._linear_pointwise  # noqa: SLF001
            activation = "gelu" if self._with_gelu else "none"
            # The last two arguments ask for no constants, and no approximation of GELU.
            return multiply(x, self.weight, self.bias, activation, [], "none")
        y = linear(x, self.weight, self.bias)
        return gelu(y) if self._with_gelu else y


def _suits_onednn(weight: Tensor) -> bool:
    """Return whether oneDNN can multiply by this matrix. torch does not promise its operators."""
    if weight.device.type != "cpu":
        return False
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    has_dtype = weight.dtype == torch.float32 or has_bfloat16(weight.device)
    operators = "_reorder_linear_weight", "_linear_pointwise"
    return is_x86 and has_dtype and all(hasattr(torch.ops.mkldnn, name) for name in operators)
