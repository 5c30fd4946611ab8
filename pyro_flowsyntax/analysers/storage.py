"""Opening a model file, which docs/formats.md describes."""

import os
from typing import Any

import torch

from ..errors import InputError
from ..models.structured import StructuredModel, TagModel
from .archive import read_archive
from .parser import Parser
from .tagger import Tagger


def check_device(name: str | torch.device | None) -> torch.device:
    try:
        device = torch.device(name or "cpu")
    except RuntimeError as error:
        raise InputError(f"unknown device {name!r}; use cpu, cuda or cuda:N") from error
    if device.type not in ("cpu", "cuda"):
        raise InputError(f"the device {name!r} is not supported; use cpu, cuda or cuda:N")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f'torch finds no GPU for the device {name!r}; use `device="cpu"`')
    return device


def load(
    path: str | os.PathLike[str],
    *,
    model: StructuredModel | None = None,
    tagger_model: TagModel | None = None,
    device: str | None = None,
) -> Any:
    """The `Tagger` or `Parser` saved at `path`.

    Args:
        model: For a model that the user built, a new one like it, to receive the weights.
        tagger_model: The same, for the tagger inside a parser.
        device: "cpu" or "cuda". A model saved from either loads on both.
    """
    target = check_device(device)
    state = read_archive(path)
    try:
        if state[0]["kind"] == Tagger.kind:
            analyser: Tagger | Parser = Tagger.from_state(state, model)
        else:
            analyser = Parser.from_state(state, model, tagger_model)
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from error
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not a tagger or a parser") from error
    for part in filter(None, (analyser, getattr(analyser, "tagger", None))):
        # Only now can the parameters of a user's own model be told from its buffers.
        for name, weights in part.model.named_parameters():
            if not (weights < torch.inf).all():
                raise InputError(f"{path} is damaged: the weights {name} hold NaN or infinity")
        if device:
            part.model.to(target)
    return analyser
