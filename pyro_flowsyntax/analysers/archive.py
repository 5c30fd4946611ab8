"""One file of plain arrays and JSON, with no pickle: safetensors, marked with a format version."""

import json
import os
import re
import zlib
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from ..errors import InputError
from ..files import atomic_write
from ..state import Arrays, Json, State, under

FORMAT_VERSION = 2  # Every version 1 file is a version 2 file that lacks some optional entries.
_MARK = "pyro_flowsyntax"
# An array, since the header's keys come in no fixed order. `meta` says that there is one, so
# damage to its name cannot pass for a file that never had it.
_CHECKSUM = "checksum"
_LOG_SCORES = re.compile(r"bias/|model/prior\.|.*logits$")  # in which -inf forbids something


def write_archive(path: str | os.PathLike[str], meta: Json, arrays: Arrays) -> None:
    if name := _broken_weights(meta, arrays):
        raise InputError(f"cannot save {path}: the weights {name} hold NaN or infinity")
    # As an array, the JSON is not bound by the size limit of the header.
    text = np.frombuffer(json.dumps(meta | {_CHECKSUM: "crc32"}).encode(), np.uint8)
    tensors = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    tensors["meta"] = text
    tensors[_CHECKSUM] = _checksum(tensors, FORMAT_VERSION)
    content = safetensors.numpy.save(tensors, {_MARK: str(FORMAT_VERSION)})
    with atomic_write(path) as file:
        file.write(content)


def read_archive(path: str | os.PathLike[str]) -> State:
    if not Path(path).is_file():
        raise InputError(f"cannot read {path}: there is no such file")
    try:
        meta, arrays = _read(path)
    except InputError:
        raise
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        with Path(path).open("rb") as raw:
            header = raw.read(1 << 20)
        ours = _MARK.encode() in header[:64] or b'"checksum":{"dtype"' in header
        cause = "is truncated or damaged" if ours else "is not a flowsyntax model"
        raise InputError(f"{path} {cause}") from error
    if name := _broken_weights(meta, arrays):
        raise InputError(f"{path} is damaged: the weights {name} hold NaN or infinity")
    return meta, arrays


def _read(path: str | os.PathLike[str]) -> State:
    with safetensors.safe_open(path, "numpy") as file:
        version = int((file.metadata() or {})[_MARK])
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    stored = arrays.pop(_CHECKSUM, None)

    def sound(version: int) -> bool:
        return stored is not None and np.array_equal(stored, _checksum(arrays, version))

    if version > FORMAT_VERSION and not sound(FORMAT_VERSION):  # or only the number was hit
        raise InputError(
            f"{path} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade pyro_flowsyntax"
        )
    if stored is None or sound(version):
        meta = json.loads(arrays.pop("meta").tobytes())
        if not meta.pop(_CHECKSUM, None) or stored is not None:
            return meta, arrays
    raise InputError(f"{path} is damaged: its checksum does not match; get a new copy")


def _checksum(arrays: Arrays, version: int) -> np.ndarray:
    """Of all that the header says and the arrays hold. A CRC notices every flipped bit."""
    crc = version
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name} {array.dtype.name} {array.shape}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).data, crc)
    return np.frombuffer(crc.to_bytes(4, "little"), np.uint8)


def _broken_weights(meta: Json, arrays: Arrays) -> str | None:
    """The name of a tagger's or parser's array that holds a number that it cannot use."""
    if "architecture" not in meta:  # a checkpoint
        return None
    # The buffers of a model that its user built may hold anything.
    ours = meta["architecture"] or "zoo" in meta
    others = ("tagger/",) if ours else ("tagger/", "model/", "medians/")
    for name, array in arrays.items():
        if array.dtype.kind == "f" and not name.startswith(others):
            usable = array < np.inf if _LOG_SCORES.match(name) else np.isfinite(array)
            if not usable.all():
                return name
    inner = _broken_weights(meta.get("tagger") or {}, under("tagger/", arrays))
    return inner and f"tagger/{inner}"
