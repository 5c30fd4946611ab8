"""The surroundings of one training run: its messages, its progress bars and its checkpoints."""

import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import joblib
from tqdm import tqdm

from .. import __version__
from ..analysers.archive import Arrays, read_archive, write_archive
from ..errors import InputError
from .options import Options

T = TypeVar("T")
_SUFFIX = ".checkpoint"


class Run:
    def __init__(self, options: Options) -> None:
        self.progress, self.resume = options.progress, options.resume
        self.folder = None if options.checkpoints is None else Path(options.checkpoints)
        if self.folder and self.folder.exists() and not self.folder.is_dir():
            raise InputError(f"cannot keep checkpoints in {self.folder}: it is not a folder")

    def say(self, message: str) -> None:
        if self.progress:
            tqdm.write(message, file=sys.stderr)

    def unused(self, flags: str, reason: str) -> None:
        warnings.warn(f"ignoring {flags}: {reason}", stacklevel=2)

    def track(self, steps: Iterable[T], total: int, label: str) -> Iterator[T]:
        """A progress bar; steps that are numbers show as the log-likelihood per word."""
        # Redrawing suits a terminal or a notebook, but would fill a log file.
        live = sys.stderr.isatty() or "ipykernel" in sys.modules
        with tqdm(
            total=total, desc=label, disable=not (self.progress and total),
            mininterval=0.2 if live else 60, maxinterval=120,
        ) as bar:  # fmt: skip
            for step in steps:
                if isinstance(step, float):
                    bar.set_postfix_str(f"log-likelihood {step:.3f}", refresh=False)
                bar.update()
                yield step

    def fingerprint(self, *inputs: Any) -> str:
        """Tells whether a checkpoint was made from the same inputs."""
        return str(joblib.hash((__version__, inputs))) if self.folder else ""

    def keep(self, name: str, fingerprint: str, meta: dict[str, Any], arrays: Arrays) -> None:
        if self.folder:
            self.folder.mkdir(parents=True, exist_ok=True)
            write_archive(self.folder / f"{name}-{fingerprint}{_SUFFIX}", meta, arrays)

    def kept(self, name: str, fingerprint: str) -> tuple[dict[str, Any], Arrays] | None:
        if self.folder and self.resume:
            with suppress(InputError):  # What is missing or damaged is done again.
                found = read_archive(self.folder / f"{name}-{fingerprint}{_SUFFIX}")
                self.say(f"resuming: kept the {name}")
                return found
        return None


def discard_checkpoints(folder: Path) -> None:
    """Removes our files, and the folder if that empties it."""
    for file in *folder.glob(f"*{_SUFFIX}"), *folder.glob(".*.tmp"):
        file.unlink()
    with suppress(OSError):
        folder.rmdir()
