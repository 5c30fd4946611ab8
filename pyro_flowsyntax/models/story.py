"""The generative story of He, Neubig and Berg-Kirkpatrick (2018), site by site.

    z   ~ p(z)                     a chain of tags, or a tree of them
    e_t ~ Normal(mu[z_t], Sigma)   the latent word vector
    x_t = f(e_t)                   the observed one, f being invertible

When x_t is observed, e_t = f⁻¹(x_t) is known too. Its site then holds that value, and the site of
x_t adds the rest of the change of variables. Pyro sums the tags out by enumeration.
"""

from collections.abc import Callable, Sequence

import pyro
import torch
from pyro import poutine
from pyro.distributions import Categorical, Delta
from pyro.ops.indexing import Vindex
from torch import Tensor
from torch.distributions import Distribution

from ..structs.potentials import GO, LEFT, RIGHT, STOP
from .projection import conditioned_value, split_flow
from .words import invert

Emission = Callable[[Tensor], Distribution]
ENUMERATE = {"enumerate": "parallel"}


def emit(t: int, z: Tensor, emission: Emission, x: Tensor | None) -> Tensor:
    """Generate or observe word t, given its tag `z`: first e_t, and then x_t = f(e_t)."""
    base, f = split_flow(emission(z))  # Without a flow, f is the identity.
    if not base.event_shape and not f.parts:  # A word id has no latent vector.
        return pyro.sample(f"x_{t}", base, obs=x)

    x = conditioned_value(f"x_{t}", x)
    if x is None:
        e = pyro.sample(f"e_{t}", base)
        return pyro.deterministic(f"x_{t}", f(e), event_dim=base.event_dim)

    inverse, log_det = invert(f.parts, x, base.event_dim)
    e = pyro.sample(f"e_{t}", base, obs=inverse)
    # f(f⁻¹(x)) is x, but would be rounded. So f runs only if a handler has changed e.
    f_of_e = x.where(e == inverse, x if torch.equal(e, inverse) else f(e))
    log_det = log_det.expand(f_of_e.shape[: f_of_e.dim() - base.event_dim])
    return pyro.sample(f"x_{t}", Delta(f_of_e, -log_det, base.event_dim), obs=x)


def markov_story(
    initial: Tensor,  # [..., K] log-probabilities
    transition: Tensor,  # [..., T, K, K]
    emission: Emission,
    x: Tensor | None,  # [B, T, ...], or None to generate
    observed: Tensor,  # [B, T], false for padding and unknown words
    valid: Tensor,  # [B, T], false for padding
    known: Tensor | None,  # [B, T, K], log potentials, such as -inf for a tag that is ruled out
) -> list[Tensor]:
    """Run the hidden Markov model: z_0 ~ initial, z_t ~ transition[z_t-1], and each tag emits.

    Returns:
        For each position t, the words [B, ...] at the site `x_t`.
    """
    z, words = None, []
    for t in pyro.markov(range(valid.size(1))):
        logits = initial if z is None else Vindex(transition[..., t, :, :])[..., z, :]
        with poutine.mask(mask=valid[:, t]):
            z = pyro.sample(f"z_{t}", Categorical(logits=logits), infer=ENUMERATE)
            if known is not None:
                pyro.factor(f"known_{t}", known[torch.arange(len(known)), t, z])
        with poutine.mask(mask=observed[:, t]):
            words.append(emit(t, z, emission, None if x is None else x[:, t]))
    return words


def dmv_story(
    root: Tensor,  # [T, K] log-probabilities
    decision: Tensor,  # [T, K, side, valence, (go, stop)]
    attachment: Tensor,  # [T, K, side, 1 or 2 valences, K]
    emission: Emission,
    x: Tensor | None,  # [T, ...], or None to generate
    heads: Sequence[int],  # from 1; the root's is 0
) -> list[Tensor]:
    """Run the DMV on one tree: each head takes dependents outwards until it decides to stop.

    Returns:
        For each position t, the word at the site `x_t`.
    """
    words = {}
    go, stop = torch.tensor([GO, STOP], device=root.device)
    last_valence = attachment.size(-2) - 1

    @pyro.markov
    def subtree(t: int, logits: Tensor) -> None:
        z = pyro.sample(f"z_{t}", Categorical(logits=logits), infer=ENUMERATE)
        words[t] = emit(t, z, emission, None if x is None else x[t])
        for side, outwards in (LEFT, range(t - 1, -1, -1)), (RIGHT, range(t + 1, len(heads))):
            valence = 0
            dependents = [d for d in outwards if heads[d] == t + 1]
            for d in dependents:
                choice = Categorical(logits=decision[t, z, side, valence])
                pyro.sample(f"go_{t}_{d}", choice, obs=go)
                subtree(d, attachment[t, z, side, min(valence, last_valence)])
                valence = 1
            choice = Categorical(logits=decision[t, z, side, valence])
            pyro.sample(f"stop_{t}_{'left' if side == LEFT else 'right'}", choice, obs=stop)

    subtree(heads.index(0), root[heads.index(0)])
    return [words[t] for t in range(len(heads))]
