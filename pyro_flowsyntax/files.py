"""Writing files so that a failure never leaves half of one, and always says which it was."""

import errno
import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from .errors import InputError

_COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_STANDARD_STREAM_PATHS = ("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/fd/")


def check_output(path: str | os.PathLike[str]) -> None:
    """Raise an InputError if `path` cannot be written. Call this before any long work."""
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
    """Open a temporary binary file, which replaces `path` if the `with` block ends without error.

    A symbolic link is followed. Devices and pipes cannot be replaced, so they are written directly.

    Raises:
        InputError: If `check_output` refuses `path`.
        OSError: If writing fails, as on a full disk. Its `filename` is `path`.
    """
    check_output(path)
    if _is_stream(Path(path)):
        # Appending keeps what a shell's `>>` or an earlier command has put there.
        with open_for_writing(path, "ab") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    # `tempfile` is not used, since its files are private to their owner whatever the umask says.
    temporary = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.tmp")
    try:
        with open_for_writing(temporary, "xb", name=path) as file:
            with naming_errors(path):
                if target.exists():
                    shutil.copymode(target, temporary)
            yield file
            with naming_errors(path):
                file.flush()
                os.fsync(file.fileno())
        with naming_errors(path):
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def compressed_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file as `atomic_write` does, and compress it if its name ends in a suffix like .gz."""
    from xopen import xopen

    name = os.fspath(path).lower()
    suffix = name.removeprefix(without_compression(name))
    with atomic_write(path) as file:
        if suffix:
            compression = suffix.removeprefix(".")
            with xopen(file, "wb", compresslevel=6, threads=0, format=compression) as compressed:
                yield compressed
        else:
            yield file


def open_for_writing(
    path: str | os.PathLike[str], mode: str = "wb", name: str | os.PathLike[str] | None = None
) -> BinaryIO:
    """Open a binary file whose errors all name it, by `name` if that is given."""
    return io.BufferedWriter(_NamedFile(path, mode, name or path))


class _NamedFile(io.FileIO):
    """An unbuffered file that puts a name in its errors. Python's do so only when they open."""

    def __init__(
        self, path: str | os.PathLike[str], mode: str, name: str | os.PathLike[str]
    ) -> None:
        self._name_in_errors = name
        with naming_errors(name):
            super().__init__(os.fspath(path), mode)

    def write(self, content: Any) -> int:
        with naming_errors(self._name_in_errors):
            return super().write(content)

    def close(self) -> None:
        with naming_errors(self._name_in_errors):  # A network disk may fail only now.
            super().close()


@contextmanager
def naming_errors(name: str | os.PathLike[str]) -> Iterator[None]:
    """Make `name` the `filename` of any error from the operating system inside the block."""
    try:
        yield
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(name)) from error


def is_lack_of_space(error: BaseException) -> bool:
    """Return whether the error is that of a full disk, a quota, or a limit on a file's size."""
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def without_compression(name: str) -> str:
    """Return a file name without its suffix .gz, .bz2, .xz or .zst, if it has one."""
    if name.endswith(_COMPRESSION_SUFFIXES):
        return name.rpartition(".")[0]
    return name


def _is_stream(path: Path) -> bool:
    """Return whether the path is a device or a pipe, which cannot be replaced by another file."""
    # When standard output is redirected, these names are links to an ordinary file.
    if path.as_posix().startswith(_STANDARD_STREAM_PATHS):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()
