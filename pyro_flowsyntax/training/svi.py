"""The minibatch loop that trains taggers and parsers alike."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import pyro
import torch
from pyro.infer import SVI, Trace_ELBO, TraceEnum_ELBO
from pyro.optim import PyroOptim
from pyro.poutine.messenger import Messenger

from ..errors import TrainingError
from ..models.structured import StructuredModel
from .data import Dataset, home
from .isolation import unvalidated


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    batch_size: int = 32
    decay: bool = True  # lower the rate in a straight line to 0
    noise: float = 0.0  # jitter on the vectors, in standard deviations of the data
    emission_rate: float = 1.0  # the emission's learning rate, as a share of the prior's


class FusedAdam(PyroOptim):
    """One Adam for all the parameters, where `pyro.optim.Adam` would keep one for each."""

    def __init__(self, schedule: Schedule, steps: int) -> None:
        super().__init__(torch.optim.Adam, {})
        self.schedule, self.steps, self.step = schedule, steps, 0
        self.adam = torch.optim.Adam([{"params": []}, {"params": []}], fused=True)
        self.seen: set[torch.Tensor] = set()

    def __call__(self, params: Iterable[torch.Tensor], *args: Any, **kwargs: Any) -> None:
        for parameter in set(params) - self.seen:
            name = pyro.get_param_store().param_name(parameter) or ""
            self.adam.param_groups[".emission" in name]["params"].append(parameter)
            self.seen.add(parameter)
        left = 1 - self.step / self.steps if self.schedule.decay else 1
        shares = 1, self.schedule.emission_rate
        for group, share in zip(self.adam.param_groups, shares, strict=True):
            group["lr"] = self.schedule.learning_rate * share * left
        self.adam.step()
        self.step += 1


def no_guide(*args: Any, **kwargs: Any) -> None:
    """With the structure summed out nothing is latent, so SVI is maximum likelihood."""


@contextmanager
def _without_nan_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Encountered (NaN|.inf)")  # Our errors say it better.
        yield


def train_epochs(
    model: StructuredModel,
    data: Dataset,
    schedule: Schedule,
    handler: Messenger | None = None,
    explicit: bool = False,
    guide: Any = None,
    optimiser: PyroOptim | None = None,
    elbo: Any = None,
) -> Iterator[float]:
    """Trains the model in place, yielding each epoch's ELBO per word."""
    steps = math.ceil(len(data) / schedule.batch_size)
    form: Callable[..., Any] = model.explicit if explicit else model  # type: ignore[assignment]
    svi = SVI(
        handler(form) if handler else form,
        no_guide if guide is None else guide,
        optimiser or FusedAdam(schedule, steps * schedule.epochs),
        elbo or (TraceEnum_ELBO(max_plate_nesting=1) if explicit else Trace_ELBO()),
    )
    data, device = data.for_model(model), home(model)[0]
    noise = None
    if schedule.noise and data.values.dim() == 2:
        noise = schedule.noise * data.moments()[1].diagonal().sqrt()

    def step(sentences: torch.Tensor) -> float:
        loss = svi.step(*data.batch(sentences, device, noise), len(data))
        if not math.isfinite(loss):
            raise TrainingError(
                f"the loss became {loss} in epoch {epoch}; try a lower learning rate"
            )
        return loss * len(sentences) / len(data)

    for epoch in range(1, schedule.epochs + 1):
        batches = torch.randperm(len(data)).split(schedule.batch_size)
        with _without_nan_warnings():
            with nullcontext() if epoch == 1 else unvalidated():
                loss = step(batches[0])
            with unvalidated():
                loss += sum(map(step, batches[1:]))
        yield -loss / len(data.rows)
    model.zero_grad()
    # The last update has not been tried yet. This also sets up a guide that has never run.
    with _without_nan_warnings(), unvalidated():
        loss = svi.evaluate_loss(*data.batch(torch.arange(min(len(data), 8)), device), len(data))
    if not math.isfinite(loss):
        raise TrainingError(f"the loss became {loss} at the end; try a lower learning rate")
    if hasattr(guide, "median"):
        model.set_medians(guide.median())
