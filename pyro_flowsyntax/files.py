"""Writing files so that a failure never leaves half of one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

_COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")


def check_output(path: str | os.PathLike[str]) -> None:
    """Refuse a path that cannot be written, before any long work is spent on it."""
    if _is_stream(Path(path)):
        return
    target = Path(os.path.realpath(path))
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"cannot write {path}: it is a folder; give a file name")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: the folder {target.parent} does not exist")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {path}: the folder {target.parent} is not writable")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"cannot write {path}: the file is read-only")


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Give a binary file that takes the place of `path` once the block ends without an error.

    A symbolic link is followed. Devices and pipes cannot be replaced, so they are written directly.
    """
    check_output(path)
    if _is_stream(Path(path)):
        # Appending keeps what a shell's `>>` or an earlier command has put there.
        with Path(path).open("ab") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    # Not tempfile, whose files are private to their owner whatever the umask says.
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def compressed_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """As `atomic_write`, and compressed if the name's suffix asks for that."""
    from xopen import xopen

    name = os.fspath(path).lower()
    suffix = name.removeprefix(without_compression(name))
    with atomic_write(path) as file:
        if not suffix:
            yield file
            return
        with xopen(file, "wb", 6, threads=0, format=suffix[1:]) as packed:
            yield packed


def without_compression(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(_COMPRESSIONS) else name


def _is_stream(path: Path) -> bool:
    # When standard output is redirected, these names are links to an ordinary file.
    if path.as_posix().startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()
