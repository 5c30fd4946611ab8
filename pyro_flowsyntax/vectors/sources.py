"""Finding out what `pretrained` names: a file of vectors, an encoder's folder, or a hub name.

Only `encoder_folder` uses the network. It downloads an encoder itself and transformers sees only
the resulting folder, since given a name, transformers sends the user's token with some of its
requests, and may ask the hub to convert the model.
"""

import difflib
import importlib.util
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from ..files import is_lack_of_space
from .files import check_vector_file

XLM_R_TYPE = "xlm-roberta"  # its `model_type`

_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)  # "model" or "owner/model"
_FILE_SUFFIXES = frozenset(
    {".vec", ".vecs", ".vectors", ".w2v", ".emb", ".txt", ".tsv", ".csv", ".json", ".npy", ".npz"}
    | {".bin", ".kv", ".model", ".pkl", ".pickle", ".pt", ".pth", ".safetensors", ".fsx"}
    | {".gz", ".bz2", ".xz", ".zst", ".zip", ".tar"}
)
_VECTOR_SUFFIXES = _FILE_SUFFIXES - {".fsx", ".json"}
_MIN_SIMILARITY = 0.8  # of a mistyped name to the right one, by difflib's ratio

# An encoder's settings, its tokeniser's files, and any index of its weights.
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.spm", "*.codes", "*.tokenizer"]
# Both in the order in which transformers looks for them.
_MODEL_WEIGHTS = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
]
_ADAPTER_WEIGHTS = ["adapter_model.safetensors", "adapter_model.bin"]


def check_pretrained(source: str | os.PathLike[str], trust_pickle: bool = False) -> None:
    """Refuse a value of `pretrained` that cannot be used, quickly and without the network.

    Args:
        source: A file of vectors, an encoder's folder, or an encoder's name on the Hugging Face
            hub. Only a string can be a name.
        trust_pickle: Whether the file, or the encoder's weights, may be a pickle.

    Raises:
        InputError: If it looks like a path but does not exist, if it is a local pickle that is not
            trusted, or if it is an encoder and transformers is not installed.
    """
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise InputError(
            f"`pretrained` takes an encoder's name or folder, or a file of vectors, not {source!r}"
        )
    name = os.fspath(source)
    is_folder = os.path.isdir(name)  # noqa: PTH112 (`Path.is_dir` raises for a very long name)
    if not is_folder:
        if os.path.exists(name):  # noqa: PTH110
            check_vector_file(name, trust_pickle)
            return
        _check_hub_name(source)
    if importlib.util.find_spec("transformers") is None:
        raise InputError(
            f"`pretrained` is {name!r}, which is not a file of vectors, and an encoder needs "
            "the transformers package: install this package's [pretrained] extra"
        )
    if is_folder:
        with reporting_load_errors(name):
            _check_weights(Path(name), name, trust_pickle)


def encoder_folder(
    source: str | os.PathLike[str], trust_pickle: bool, revision: str | None = None
) -> Path:
    """Return a folder that holds the encoder, downloading it if `source` is a hub name.

    Requests go without the user's token, so only public encoders can be named. Pickled weights
    that are not trusted are never downloaded.

    Args:
        source: An encoder's folder or name that has passed `check_pretrained`.
        trust_pickle: Whether its weights may be a pickle.
        revision: The commit of an encoder on the hub. None is its latest.
    """
    if Path(source).is_dir():
        return Path(source)
    name = os.fspath(source)
    patterns = [*_SMALL_FILES, "model.safetensors", "adapter_model.safetensors"]
    folder = _download(name, revision, patterns)
    if trust_pickle and _model_weights(folder) is None:
        folder = _download(name, revision, ["pytorch_model.bin"])
    if _model_weights(folder) is None:
        raise InputError(
            f"the encoder {name!r} has no weights in the safetensors format. Pickled weights can "
            "run any code when loaded; if it has those and you trust it, give `trust_pickle=True`"
        )
    _check_weights(folder, name, trust_pickle)
    missing = [file for file in weight_files(folder) if not (folder / file).exists()]
    if missing:
        folder = _download(name, revision, missing)
        _check_weights(folder, name, trust_pickle)  # The encoder may have changed meanwhile.
    return folder


def model_type(folder: Path) -> str | None:
    """Return the kind of model in an encoder's folder, such as "bert"."""
    return read_json(folder / "config.json").get("model_type")


def declared_weights(folder: Path) -> str | None:
    """Return the file of weights that the encoder's config.json names, as few of them do."""
    return read_json(folder / "config.json").get("transformers_weights")


@contextmanager
def reporting_load_errors(name: str) -> Iterator[None]:
    """Turn any failure to load the encoder into an InputError, but for a lack of memory."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The hub, the file system and each model raise their own kinds.
        if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":  # torch's
            raise
        reason = " ".join(str(error).split())[:200]
        raise InputError(
            f"`pretrained` is {name!r}, which is neither a file of vectors nor an encoder that "
            f"can be loaded ({reason})"
        ) from error


def _check_hub_name(source: str | os.PathLike[str]) -> None:
    """Refuse a missing source that was probably meant as a path, so that it is sent nowhere."""
    name = os.fspath(source)
    missing = f"`pretrained` is {name!r}, but there is no such file or folder"
    if not isinstance(source, str) or not _HUB_NAME.fullmatch(name):
        raise InputError(missing)

    first_part, slash, _ = name.partition("/")
    suffix = Path(name).suffix.lower()
    # The hub's names without an owner have no suffix, though they may end in a version, like v1.1.
    has_file_suffix = suffix in _FILE_SUFFIXES or (not slash and suffix[1:2].isalpha())
    is_in_local_folder = bool(slash) and os.path.lexists(first_part)
    is_broken_link = os.path.lexists(name)
    if has_file_suffix or is_in_local_folder or is_broken_link:
        raise InputError(missing)

    similar = _similar_local_name(first_part, folders_only=bool(slash))
    if similar is not None:
        raise InputError(
            f"{missing}; did you mean {similar + name.removeprefix(first_part)!r}? If you meant "
            "an encoder on the Hugging Face hub, download it and give its folder"
        )


def _similar_local_name(name: str, folders_only: bool) -> str | None:
    """Return the entry of the current folder for which `name` may be a slip, or None."""
    entries: dict[str, str] = {}  # by the spellings that are compared
    for entry in sorted(Path().glob("*")):
        # A model or a log may well be named after its encoder, so other suffixes do not count.
        may_hold_vectors = entry.suffix.lower() in _VECTOR_SUFFIXES or not entry.suffix
        if entry.suffix != ".resume" and entry.is_dir():
            entries[entry.name.lower()] = entry.name
        elif may_hold_vectors and not folders_only:
            entries[entry.name.lower()] = entry.name
            entries[entry.name.lower().partition(".")[0]] = entry.name
    matches = difflib.get_close_matches(name.lower(), entries, n=1, cutoff=_MIN_SIMILARITY)
    return entries[matches[0]] if matches else None


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    """Fetch the matching files at the top of a hub repository, and return their cache folder."""
    import huggingface_hub
    from huggingface_hub.errors import RepositoryNotFoundError

    try:
        folder = huggingface_hub.snapshot_download(
            name, revision=revision, allow_patterns=patterns, ignore_patterns=["*/*"], token=False
        )
    except RepositoryNotFoundError as error:  # which includes a gated one
        raise InputError(
            f"`pretrained` is {name!r}, which is neither a file, a folder, nor a public encoder on "
            "the Hugging Face hub. If it is private or gated, download it and give its folder"
        ) from error
    except OSError as error:
        if not is_lack_of_space(error):
            raise
        raise InputError(
            f"cannot download {name} into {huggingface_hub.constants.HF_HUB_CACHE}: "
            f"{error.strerror}; set HF_HOME to use another folder"
        ) from error
    return Path(folder)


def _check_weights(folder: Path, name: str, trust_pickle: bool) -> None:
    # transformers unpickles any file of weights whose name has another ending.
    pickles = [file for file in weight_files(folder) if not file.endswith(".safetensors")]
    if pickles and not trust_pickle:
        raise InputError(
            f"the weights of {name!r} are in {pickles[0]}, a pickle, which can run any code when "
            "loaded; if you trust its source, give `trust_pickle=True`"
        )


def weight_files(folder: Path) -> list[str]:
    """Return the names of the files from which transformers would load the encoder's weights."""
    files = []
    weights = _model_weights(folder)
    if weights is not None and weights.endswith(".index.json"):
        files += sorted(set(read_json(folder / weights)["weight_map"].values()))
    elif weights is not None:
        files.append(weights)
    if (folder / "adapter_config.json").is_file():
        files.append(_first_present(folder, _ADAPTER_WEIGHTS) or _ADAPTER_WEIGHTS[-1])
    return files


def _model_weights(folder: Path) -> str | None:
    """Return the name of the file of weights, or of the index of their shards, or None."""
    return declared_weights(folder) or _first_present(folder, _MODEL_WEIGHTS)


def _first_present(folder: Path, names: list[str]) -> str | None:
    return next((name for name in names if (folder / name).is_file()), None)


def read_json(path: Path) -> dict:
    """Return the file's content, or an empty dictionary if there is no such file."""
    return json.loads(path.read_bytes()) if path.is_file() else {}
