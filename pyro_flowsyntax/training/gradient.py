"""The gradient of the usual tagger's loss, by hand: what Pyro's SVI finds, in a third of the time.

By Fisher's identity, the gradient of log p(x) is that of Σ expected counts × log-probabilities.
"""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from ..models.architecture import architecture_of, plain_parts
from ..models.priors import LOGIT_BOUND, log_probabilities
from ..models.structured import StructuredModel, TagModel
from ..models.tensors import home
from ..models.transforms import AdditiveCoupling
from .data import Dataset
from .em import count_shard

_BEAM = 200.0  # nats; what is further behind would make denormal numbers, which are slow
_HOOKS = "_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_post_accumulate_grad_hooks"


def is_usual(model: StructuredModel) -> bool:
    """Whether it is built in, with one fixed variance, and has no frozen, tied or hooked part."""
    form = architecture_of(model) if type(model) is TagModel else None
    if not form or form.emission == "discrete" or form.per_tag or form.learn_variance:
        return False
    weights = [weight for _, weight in model.named_parameters(remove_duplicate=False)]
    free = len({id(weight) for weight in weights if weight.requires_grad}) == len(weights)
    hooked = any(
        getattr(part, name, None) for part in (*weights, *model.modules()) for name in _HOOKS
    )
    return free and not hooked and home(model) == (torch.device("cpu"), torch.float32)


def _set(parameter: Tensor, gradient: np.ndarray) -> None:
    parameter.grad = torch.from_numpy(gradient.astype(np.float32, copy=False))


def _invert(coupling: AdditiveCoupling, halves: list[np.ndarray]) -> Callable[[list], None]:
    """Changes the halves [U, D / 2], and returns what takes their gradients back through it."""
    kept, shifted = (1, 0) if coupling.flip else (0, 1)
    layers = [layer for layer in coupling.net if isinstance(layer, nn.Linear)]
    weights, values = [layer.weight.detach().numpy() for layer in layers], [halves[kept]]
    for layer, weight in zip(layers, weights, strict=True):
        out = values[-1] @ weight.T.copy()
        out += layer.bias.detach().numpy()
        values.append(out if layer is layers[-1] else np.maximum(out, np.float32(0), out=out))
    halves[shifted] = halves[shifted] - values.pop()

    def back(slopes: list[np.ndarray]) -> None:
        slope, ones = -slopes[shifted], np.ones(len(values[0]), np.float32)
        for layer, weight, given in zip(layers[::-1], weights[::-1], values[::-1], strict=True):
            _set(layer.weight, slope.T @ given)
            _set(layer.bias, ones @ slope)
            slope = slope @ weight
            if layer is not layers[0]:
                slope *= given > 0
        slopes[kept] += slope

    return back


def _set_table(logits: Tensor, chances: np.ndarray, counts: np.ndarray) -> None:
    slope = counts - counts.sum(-1, keepdims=True) * chances
    _set(logits, slope * (np.abs(logits.detach().numpy()) <= LOGIT_BOUND))


@np.errstate(all="ignore")  # A loss that is not finite is reported by the caller.
def set_gradient(
    model: StructuredModel, data: Dataset, sentences: Tensor, noise: Tensor | None
) -> float:
    """Returns these sentences' loss. The gradient is scaled to the corpus, as a plate's is."""
    lengths, starts = data.lengths[sentences].numpy(), data.starts[sentences].numpy()
    places = np.arange(lengths.sum()) + np.repeat(starts - lengths.cumsum() + lengths, lengths)
    distinct, words = np.unique(data.rows.numpy()[places], return_inverse=True)
    x, blank = data.values.numpy()[distinct], ~data.observed.numpy()[distinct]
    if noise is not None:
        x += (noise * torch.randn(x.shape)).numpy()
    x[blank] = 0

    gaussian, couplings = plain_parts(model.emission)  # type: ignore[misc]
    cut = x.shape[1] // 2
    halves = [x[:, :cut].copy(), x[:, cut:].copy()]
    backs = [_invert(coupling, halves) for coupling in reversed(couplings)]
    variance, mean = gaussian.base_variance[0].numpy(), gaussian.mean.detach().numpy()
    centre, deviation = mean.mean(0), np.sqrt(variance)
    e, means = (np.hstack(halves) - centre) / deviation, (mean - centre) / deviation
    table = e @ means.T - np.square(means).sum(1) / 2  # [U, K], less what all tags share
    shared = -(np.einsum("ud,ud->u", e, e) + np.log(2 * math.pi * variance).sum()) / 2
    table[blank] = shared[blank] = 0
    if data.allowed is not None:
        table[~data.allowed.numpy()[distinct]] = -np.inf

    best, logits = table.max(1), (model.prior.initial, model.prior.transition)
    weights = np.exp(behind := (table - best[:, None]).astype(np.float64)) * (behind > -_BEAM)
    chances = [log_probabilities(own.detach()).double().exp().numpy() for own in logits]
    total, rows, *prior, found = count_shard([*chances, weights], (words, lengths))

    scale, counts = -len(data) / len(sentences), np.empty_like(table)
    for own, chance, used in zip(logits, chances, prior, strict=True):
        _set_table(own, chance, scale * used)
    counts[rows] = scale * found * (found > 1e-15)
    counts[blank] = 0
    _set(gaussian.mean, (counts.T @ e - counts.sum(0)[:, None] * means) / deviation)
    slope = (counts @ means - counts.sum(1)[:, None] * e) / deviation
    slopes = [slope[:, :cut].copy(), slope[:, cut:].copy()]
    for back in reversed(backs):
        back(slopes)
    return -float(total + np.bincount(words) @ (best + shared).astype(np.float64))
