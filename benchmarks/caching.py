"""The folder in which the benchmarks keep their work. Each version of the code has its own.

A version is a hash of the files that can change a result: the package's source and weights, and
the code of the experiments. So an uncommitted edit starts a new folder, and an edit to the manual
does not. Folders of earlier versions are never read, and can be deleted.
"""

import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import pyro_flowsyntax
from pyro_flowsyntax.files import atomic_write

T = TypeVar("T")

BENCHMARKS = Path(__file__).resolve().parent
# The package that Python has imported, which need not be the one in this repository.
PACKAGE = Path(pyro_flowsyntax.__file__).resolve().parent
ROOT = BENCHMARKS / "cache"
# These only present finished runs.
_PRESENTATION = {"claims.py", "pages.py"}


def code_version(package: Path, benchmarks: Path) -> str:
    """Return a hash of the names and contents of the files that can change a result."""
    files = {}
    for path in package.rglob("*"):
        name = path.relative_to(package)
        if path.is_file() and not _is_generated(name):
            files[f"package/{name.as_posix()}"] = path
    for path in benchmarks.glob("*.py"):
        if path.name not in _PRESENTATION:
            files[f"benchmarks/{path.name}"] = path

    version = hashlib.sha256()
    for name in sorted(files):
        content_hash = hashlib.sha256(files[name].read_bytes()).hexdigest()
        version.update(f"{name} {content_hash}\n".encode())
    return version.hexdigest()[:12]


def _is_generated(name: Path) -> bool:
    """Return whether this is bytecode, a compiled kernel, or a hidden file such as an editor's."""
    return any(part == "__pycache__" or part.startswith(".") for part in name.parts)


VERSION = code_version(PACKAGE, BENCHMARKS)


def path(name: str) -> Path:
    """Return where this version of the code keeps the file or folder of this name."""
    return ROOT / VERSION / name


def check_unchanged(version: str) -> None:
    """Raise an error if the code on disk is no longer of this version.

    Modules are imported when they are first used, so after an edit a running process may hold
    parts of two versions. What it computes then belongs to neither.
    """
    if code_version(PACKAGE, BENCHMARKS) != version:
        raise RuntimeError("the code was edited while the benchmark ran; start it again")


def path_to_write(name: str) -> Path:
    """Return `path(name)` with its folder made, provided that the code has not been edited."""
    check_unchanged(VERSION)
    path(name).parent.mkdir(parents=True, exist_ok=True)
    return path(name)


def write(name: str, content: bytes) -> None:
    """Keep a file. An interrupted benchmark never leaves half of one."""
    with atomic_write(path_to_write(name)) as file:
        file.write(content)


def cached(name: str, compute: Callable[[], T]) -> T:
    """Return the result of `compute()`, which is called only once for each version of the code."""
    name = f"{name}.pickle"
    if not path(name).exists():
        write(name, pickle.dumps(compute()))
    return pickle.loads(path(name).read_bytes())
