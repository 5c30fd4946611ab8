"""Saving and loading taggers and parsers. docs/formats.md describes the file."""

import os
from dataclasses import asdict
from typing import Any

import torch

from ..errors import InputError
from ..models.architecture import Architecture, architecture_of
from ..models.bias import TreeBias
from ..models.structured import StructuredModel, TagModel, TreeModel
from ..text.vectors.lexicon import Lexicon
from ..text.vectors.vocabulary import Vocabulary
from ..training.isolation import isolated
from .analyser import Analyser
from .archive import Arrays, prefixed, read_archive, under, write_archive
from .parser import Parser
from .tagger import Tagger

_LEXICONS: dict[str, Any] = {"vectors": Lexicon, "ids": Vocabulary}


def to_arrays(tensors: dict[str, torch.Tensor]) -> Arrays:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def to_tensors(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}


def check_device(name: str | torch.device | None) -> torch.device:
    try:
        device = torch.device(name or "cpu")
    except RuntimeError as error:
        raise InputError(f"unknown device {name!r}; use cpu, cuda or cuda:N") from error
    if device.type not in ("cpu", "cuda"):
        raise InputError(f"the device {name!r} is not supported; use cpu, cuda or cuda:N")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no GPU for the device {name!r}; use --device cpu")
    return device


def _pack(analyser: Analyser) -> tuple[dict[str, Any], Arrays]:
    architecture = architecture_of(analyser.model)
    meta: dict[str, Any] = {
        "kind": "parser" if isinstance(analyser, Parser) else "tagger",
        "architecture": architecture and asdict(architecture),
        "names": analyser.names,
        "history": analyser.history,
    }
    arrays = prefixed("model/", to_arrays(analyser.model.state_dict()))
    arrays |= prefixed("medians/", to_arrays(analyser.model.medians))
    if isinstance(analyser, Parser):
        meta |= {"column": analyser.column, "reads_tags": analyser.reads_tags}
        meta["lower_case"] = sorted(analyser.lower_case)
        if bias := analyser.bias:
            meta["length_penalty"] = bias.length
            arrays |= to_arrays({"bias/root": bias.root, "bias/attachment": bias.attachment})
        if analyser.tagger:  # It holds the lexicon for both.
            meta["tagger"], inner = _pack(analyser.tagger)
            return meta, arrays | prefixed("tagger/", inner)
    if analyser.lexicon is not None:
        state, own = analyser.lexicon.to_state()
        kind = "vectors" if isinstance(analyser.lexicon, Lexicon) else "ids"
        meta["lexicon"] = {"kind": kind, "state": state}
        arrays |= prefixed("lexicon/", own)
    return meta, arrays


def save(analyser: Analyser, path: str | os.PathLike[str]) -> None:
    write_archive(path, *_pack(analyser))


def _restore_model(meta: dict[str, Any], arrays: Arrays, model: Any, argument: str) -> Any:
    state = to_tensors(under("model/", arrays))
    if model is None:
        if meta["architecture"] is None:
            raise InputError(
                f"it holds a {meta['kind']} that its user built; build the same one in Python "
                f"and pass it as load(path, {argument}=...)"
            )
        with isolated(0, dtype=next(iter(state.values())).dtype):
            model = Architecture(**meta["architecture"]).build()
    if not isinstance(model, TreeModel if meta["kind"] == "parser" else TagModel):
        raise InputError(f"it holds a {meta['kind']}, which a {type(model).__name__} cannot be")
    try:
        model.load_state_dict(state)
    except RuntimeError as error:
        raise InputError(f"it does not fit the model: {' '.join(str(error).split())}") from error
    model.set_medians(to_tensors(under("medians/", arrays)))
    return model.eval()


def _unpack(
    meta: dict[str, Any], arrays: Arrays, model: Any, tagger_model: Any, argument: str = "model"
) -> Any:
    model = _restore_model(meta, arrays, model, argument)
    lexicon = tagger = None
    if "tagger" in meta:
        inner = under("tagger/", arrays)
        tagger = _unpack(meta["tagger"], inner, tagger_model, None, "tagger_model")
        lexicon = tagger.lexicon
    elif "lexicon" in meta:
        kind = _LEXICONS[meta["lexicon"]["kind"]]
        lexicon = kind.from_state(meta["lexicon"]["state"], under("lexicon/", arrays))
    shared = model, lexicon, meta["names"], meta["history"]
    if meta["kind"] == "tagger":
        return Tagger(*shared)
    tables = to_tensors(under("bias/", arrays))
    return Parser(
        *shared,
        tagger=tagger,
        column=meta["column"],
        reads_tags=meta["reads_tags"],
        lower_case=frozenset(meta["lower_case"]),
        bias=TreeBias(**tables, length=meta["length_penalty"]) if tables else None,
    )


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
    meta, arrays = read_archive(path)
    try:
        analyser = _unpack(meta, arrays, model, tagger_model)
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from error
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not a tagger or a parser") from error
    if device:
        for part in filter(None, (analyser, getattr(analyser, "tagger", None))):
            part.model.to(target)
    return analyser
