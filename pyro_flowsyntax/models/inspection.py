"""Finding out what a model of the user's draws and trains, without changing it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import cast

import pyro
import torch
from pyro import poutine
from torch import Tensor, nn

from .structured import StructuredModel
from .tensors import device_and_dtype


def latent_values(trace: poutine.Trace) -> dict[str, Tensor]:
    """Return the value of each site that was drawn, and not observed."""
    sites = poutine.util.prune_subsample_sites(trace).iter_stochastic_nodes()
    return {name: cast(Tensor, site["value"]) for name, site in sites}


def draws_latents(run: Callable[[], object]) -> bool:
    """Whether calling `run` draws any latent variable."""
    with torch.random.fork_rng([]), poutine.block(), poutine.trace() as tracer:
        run()
    return bool(latent_values(tracer.trace))


def emission_draws_latents(model: StructuredModel) -> bool:
    """Whether the emission has a Bayesian prior on any of its parameters."""
    return draws_latents(lambda: model.emission(torch.tensor([0], device=model.device)))


@torch.enable_grad()
def hidden_weights(model: StructuredModel) -> list[Tensor]:
    """Return the tensors that the likelihood has a gradient for, but that are not the model's.

    They may belong to a module in a plain list, or in the closure of a function, where SVI does not
    find them. SVI does train a bare `pyro.param`, but that is lost with its parameter store.
    """
    with pyro.validation_enabled(False):  # The word need not be in the emission's support.
        emission = model.outline().emission
        dtype = device_and_dtype(model)[1] if emission.event_shape else torch.long
        x = torch.zeros(1, 2, *emission.event_shape).to(model.device, dtype)
        outputs = [*model.tables(x), emission.log_prob(x[0, 0])]
    found = set(map(id, model.parameters()))
    return [leaf for leaf in _leaves(outputs) if id(leaf) not in found]


def _leaves(outputs: list[Tensor]) -> Iterator[Tensor]:
    """Yield the tensors in which a backward pass from these outputs would leave a gradient."""
    waiting, seen = [output.grad_fn for output in outputs], set()
    while waiting:
        step = waiting.pop()
        if step is None or step in seen:
            continue
        seen.add(step)
        if hasattr(step, "variable"):
            yield step.variable
        waiting += [earlier for earlier, _ in step.next_functions]


@contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Put a module in evaluation mode for a while, so that no running statistic changes."""
    modes = {part: part.training for part in module.modules()}
    module.eval()
    try:
        yield
    finally:
        for part, was_training in modes.items():
            part.training = was_training
