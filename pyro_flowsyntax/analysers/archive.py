"""One file of plain arrays and JSON, with no pickle: safetensors, marked with a format version."""

import json
import os
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from ..errors import InputError
from ..files import atomic_write
from ..state import Arrays, Json, State

FORMAT_VERSION = 2  # Every version 1 file is a version 2 file that lacks some optional entries.
_MARK = "pyro_flowsyntax"


def write_archive(path: str | os.PathLike[str], meta: Json, arrays: Arrays) -> None:
    # As an array, the JSON is not bound by the size limit of the header.
    text = np.frombuffer(json.dumps(meta).encode(), np.uint8)
    tensors = {name: np.require(array, requirements="C") for name, array in arrays.items()}
    content = safetensors.numpy.save(tensors | {"meta": text}, {_MARK: str(FORMAT_VERSION)})
    with atomic_write(path) as file:
        file.write(content)


def read_archive(path: str | os.PathLike[str]) -> State:
    if not Path(path).is_file():
        raise InputError(f"cannot read {path}: there is no such file")
    try:
        with safetensors.safe_open(path, "numpy") as file:
            version = (file.metadata() or {}).get(_MARK, "")
            if not version.isdecimal():
                raise InputError(f"{path} is not a flowsyntax model")
            if int(version) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this release reads up to "
                    f"{FORMAT_VERSION}: upgrade pyro_flowsyntax"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        return json.loads(arrays.pop("meta").tobytes()), arrays
    except (safetensors.SafetensorError, json.JSONDecodeError, UnicodeError, KeyError) as error:
        with Path(path).open("rb") as raw:
            ours = _MARK.encode() in raw.read(64)
        cause = "is truncated or damaged" if ours else "is not a flowsyntax model"
        raise InputError(f"{path} {cause}") from error
