"""Priors over structure. A prior is a module that returns its tables of log-probabilities.

Its `forward` may take a `Context`. Its `m_step`, if it has one, takes expected counts shaped like
those tables.
"""

import torch
from pyro.nn import PyroModule
from torch import Tensor, nn

# Pyro's enumeration underflows in float32 when logits lie far apart, as would our fast kernels.
LOGIT_BOUND = 25.0
SMOOTHING = 0.1


def log_probabilities(logits: Tensor) -> Tensor:
    return logits.clamp(-LOGIT_BOUND, LOGIT_BOUND).log_softmax(-1)


@torch.no_grad()
def set_to_counts(logits: Tensor, counts: Tensor, smoothing: float = SMOOTHING) -> None:
    logits.copy_((counts + smoothing).log().log_softmax(-1))


class MarkovPrior(PyroModule):
    """Returns `initial` [K] and `transition` [K from, K to]; both start uniform."""

    def __init__(self, states: int) -> None:
        super().__init__()
        self.initial = nn.Parameter(torch.zeros(states))
        self.transition = nn.Parameter(torch.zeros(states, states))

    def forward(self) -> tuple[Tensor, Tensor]:
        return log_probabilities(self.initial), log_probabilities(self.transition)

    def m_step(self, initial: Tensor, transition: Tensor) -> None:
        set_to_counts(self.initial, initial)
        set_to_counts(self.transition, transition)


class DMVPrior(PyroModule):
    """Returns `root`, `decision` and `attachment`, shaped as `DMV` takes them; all start uniform.

    If `extended`, a head's first dependent on a side has a table of its own.
    """

    def __init__(self, states: int, extended: bool = False) -> None:
        super().__init__()
        self.root = nn.Parameter(torch.zeros(states))
        self.decision = nn.Parameter(torch.zeros(states, 2, 2, 2))
        self.attachment = nn.Parameter(torch.zeros(states, 2, 2 if extended else 1, states))

    def forward(self) -> tuple[Tensor, ...]:
        return tuple(map(log_probabilities, (self.root, self.decision, self.attachment)))

    def m_step(self, root: Tensor, decision: Tensor, attachment: Tensor) -> None:
        set_to_counts(self.root, root)
        set_to_counts(self.decision, decision)
        if attachment.size(2) > self.attachment.size(2):
            attachment = attachment.sum(2, keepdim=True)
        set_to_counts(self.attachment, attachment)
