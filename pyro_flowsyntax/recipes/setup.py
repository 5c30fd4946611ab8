"""The surroundings of a training run: its seed, its machines, its messages and its checkpoints."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

import torch
from tqdm import tqdm

from ..errors import format_message, show_progress
from ..models.devices import CPU
from ..parallel.cluster import connect
from ..parallel.sharing import using
from ..training.restarts import seed_for
from .checkpoints import Checkpoints
from .options import Options

T = TypeVar("T")


class Stream(IntEnum):
    """Each job has its own stream of random numbers, so none depends on what ran before it."""

    BUILDING = 0
    RESTARTS = 1
    EPOCHS = 2
    SAMPLING = 3
    LABELS = 4
    USER_STAGES = 5
    TRANSFER = 6
    TEACHING = 7


@dataclass(frozen=True)
class Setup:
    """The options that concern a whole run, and no single stage."""

    options: Options
    seed: int
    device: torch.device = CPU

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.options.checkpoints, self.options.resume, self.say)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Return a context in which work is shared as the options ask.

        It first finds the mistakes that would otherwise show only after the vectors are trained.
        """
        self.checkpoints.check_folder()
        if self.options.scheduler:
            connect(self.options.scheduler).close()
        token = show_progress.set(self.options.progress)
        try:
            with using(self.options.threads, self.options.scheduler):
                yield
        finally:
            show_progress.reset(token)

    def seed_for(self, stream: Stream, *numbers: int) -> int:
        return seed_for(self.seed, int(stream), *numbers)

    def say(self, message: str) -> None:
        if self.options.progress:
            tqdm.write(format_message.get()(message), file=sys.stderr)

    def track(self, steps: Iterable[T], total: int, label: str) -> Iterator[T]:
        """Yield the steps under a progress bar. A step that is a float is a log-likelihood."""
        # Redrawing often suits a terminal or a notebook, but would fill a log file.
        is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        interval = 0.2 if is_watched else 60
        hidden = not self.options.progress or total == 0
        with tqdm(None, label, total, disable=hidden, mininterval=interval, maxinterval=120) as bar:
            for step in steps:
                if isinstance(step, float):
                    bar.set_postfix_str(f"log-likelihood {step:.3f}", refresh=False)
                bar.update()
                yield step
