"""Choosing which of a folder's files to read as a corpus."""

import logging
import os
import re
from pathlib import Path

from ..errors import InputError
from .formats.signatures import format_from_name
from .formats.tables import OUTPUT_MARK
from .lines import open_bytes

logger = logging.getLogger(__name__)

_DOCUMENTATION_NAMES = {"readme", "license", "licence"}
_BACKUP_SUFFIXES = "~", "#", ".bak", ".orig"
_START_SIZE = 10_000  # bytes

# How each kind of file that our commands write starts.
_MARKED_CONLLU = re.escape(OUTPUT_MARK.encode())
_MODEL_OR_CHECKPOINT = rb'.{4}\0{4}\{"'  # safetensors: the header's length, then JSON
_WORD_VECTORS = rb"\d+ \d+\n[^ \n]+ (?:[-+.e\d]+\.[-+e\d]+ |[^\0]{0,400}[\0-\x08])"
_HTML_REPORT = rb"<!DOCTYPE html>.{0,300}max-width: 1150px"
_OUTPUT_START = re.compile(
    b"|".join([_MARKED_CONLLU, _MODEL_OR_CHECKPOINT, _WORD_VECTORS, _HTML_REPORT]), re.DOTALL
)


def list_files(source: str, warn: bool = True) -> list[str]:
    """Return the files to read for one source.

    From a folder, hidden files, documentation and our own earlier output are left out. If it
    holds files whose names mark them as treebanks, only those are read.

    Args:
        source: A file, a folder, or "-" for standard input.
        warn: Whether to log a warning when files of a folder are left out.

    Raises:
        InputError: If the source does not exist, or is a folder with nothing to read.
    """
    if source == "-":
        return [source]
    if not os.path.exists(source):  # noqa: PTH110 (unlike Path.exists, it never raises)
        raise InputError(f"cannot read {source}: no such file or folder")
    if not Path(source).is_dir():
        return [source]

    files = [file for file in walk(source) if not _is_documentation(file)]
    if not files:
        raise InputError(f"the folder {source} holds no corpus files")

    inputs = [file for file in files if not is_output(file)] or files
    if warn:
        _warn_of_left_out(source, "passing over empty files and earlier output", files, inputs)

    # Treebanks ship with logs, statistics and plain-text copies of the same sentences.
    chosen = [file for file in inputs if format_from_name(file.name)] or inputs
    if warn:
        _warn_of_left_out(source, "reading the treebank files only", inputs, chosen)
    return [str(file) for file in chosen]


def list_labelled_files(source: str) -> list[str]:
    """Return the files of labelled sentences for one source, with round-9 before round-10.

    A folder of labels is the user's own, so all its files are read, whatever their format. Only
    documentation, editors' backups, models and reports are left out.

    Raises:
        InputError: If the folder holds output of `tag` or `parse`, which may be uncorrected.
    """
    if not Path(source).is_dir():
        return [source]
    chosen = []
    for file in walk(source):
        if _is_documentation(file) or file.name.endswith(_BACKUP_SUFFIXES):
            continue
        start = _first_bytes(file)
        is_marked = start.startswith(OUTPUT_MARK.encode())
        if is_marked and b"Suggested=" not in start:
            raise InputError(
                f"{file} is a model's output; if you have corrected it, delete its first line, "
                "and otherwise move it out of the folder"
            )
        if is_marked or not is_output(file):
            chosen.append(str(file))
    if not chosen:
        raise InputError(f"the folder {source} holds no labelled files")
    return sorted(chosen, key=_with_numbers_padded)


def _with_numbers_padded(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def walk(folder: str) -> list[Path]:
    """Return the files under a folder, at any depth, that are not hidden, in order of name."""
    files = []
    for parent, subfolders, names in os.walk(folder, onerror=_refuse_folder, followlinks=True):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__MACOSX"))]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files, key=lambda file: file.parts)


def is_output(file: Path) -> bool:
    """Return whether one of our commands wrote this file.

    An empty file counts too, since a shell's > creates one before the command starts.
    """
    if not file.is_file():
        return False
    try:
        start = _first_bytes(file)
    except InputError:  # The fault is reported when the file is read as a corpus.
        return False
    return not start or bool(_OUTPUT_START.match(start))


def _first_bytes(file: Path) -> bytes:
    with open_bytes(str(file)) as stream:
        return stream.read(_START_SIZE)


def _is_documentation(file: Path) -> bool:
    return file.name.partition(".")[0].lower() in _DOCUMENTATION_NAMES


def _warn_of_left_out(folder: str, reason: str, files: list[Path], kept: list[Path]) -> None:
    left_out = set(files) - set(kept)
    if left_out:
        example = min(left_out).name
        logger.warning("%s: %s; left out %d, such as %s", folder, reason, len(left_out), example)


def _refuse_folder(error: OSError) -> None:
    raise InputError(f"cannot read {error.filename}: {error.strerror}")
