"""Opening a model file, which docs/formats.md describes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from ..errors import InputError
from ..models.devices import check_device
from ..models.structured import StructuredModel, TagModel
from ..state import Json, State
from .archive import FORMAT_VERSION, read_archive
from .description import describe
from .migration import migrate
from .parser import Parser
from .tagger import Tagger


def load(
    path: str | os.PathLike[str],
    *,
    model: StructuredModel | None = None,
    tagger_model: TagModel | None = None,
    device: str | None = None,
) -> Any:
    """Return the `Tagger` or `Parser` that is saved at `path`, by this release or an earlier one.

    Args:
        path: The model file.
        model: If the user built the saved model, a new one of the same form, to load it into.
        tagger_model: The same, for the tagger inside a parser.
        device: "cpu", "cuda" or "cuda:N". A model that was saved from one loads on any.
    """
    target = check_device(device)
    analyser: Tagger | Parser
    with _opened(path) as (meta, arrays):
        if meta["kind"] == Tagger.kind:
            analyser = Tagger.from_state((meta, arrays), model)
        else:
            analyser = Parser.from_state((meta, arrays), model, tagger_model)
    tagger = analyser.tagger if isinstance(analyser, Parser) else analyser
    parts = [analyser, tagger, tagger and tagger.ud_tagger]
    for loaded in {part.model for part in parts if part is not None}:
        # Only now can the parameters of a user's own model be told from its buffers.
        for name, weights in loaded.named_parameters():
            if not (weights < torch.inf).all():
                raise InputError(f"{path} is damaged: the weights {name} hold NaN or infinity")
        if device:
            loaded.to(target)  # in place, since it may be the user's own
    return analyser.on_device(target) if device else analyser


def describe_file(path: str | os.PathLike[str]) -> Json:
    """Return the `info` of a saved model, even if it has parts that its user built."""
    with _opened(path) as state:
        return describe(state)


@contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[State]:
    """Give the file's contents in the present format, and name the file in any error."""
    meta, arrays, version = read_archive(path)
    try:
        yield migrate((meta, arrays), version) if version < FORMAT_VERSION else (meta, arrays)
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from error
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not a tagger or a parser") from error
