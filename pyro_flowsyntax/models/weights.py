"""Telling weights that have been trained or set from those that a module was built with."""

import zlib

import torch
from torch import Tensor, nn

_RECORD = "_first_weights"


def note_first_weights(module: nn.Module) -> None:
    """Record a checksum of each of the module's own parameters, unless that has been done."""
    if _RECORD not in vars(module):
        parameters = module.named_parameters(recurse=False)
        vars(module)[_RECORD] = {name: _checksum(weights) for name, weights in parameters}


def has_changed(module: nn.Module) -> bool:
    """Whether any weight has been trained, loaded or set since its module first joined another."""
    for part in module.modules():
        first = vars(part).get(_RECORD, {})
        for name, weights in part.named_parameters(recurse=False):
            if first.get(name) not in (None, _checksum(weights)):
                return True
    return False


def _checksum(weights: Tensor) -> int | None:
    if nn.parameter.is_lazy(weights):
        return None
    # In float32, so that a change of dtype or device is not taken for training.
    return zlib.crc32(weights.detach().to("cpu", torch.float32).numpy().tobytes())
