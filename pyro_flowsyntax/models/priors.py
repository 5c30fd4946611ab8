"""Priors over structure. A prior is a module that returns its tables of log-probabilities.

Its `forward` may take a `Context`. Its `m_step`, if it has one, takes expected counts shaped like
those tables.
"""

import torch
from torch import Tensor, nn

from .naming import Part

# Pyro's enumeration underflows in float32 when logits lie far apart, as would our fast kernels.
LOGIT_BOUND = 25.0
SMOOTHING = 0.1


def log_probabilities(logits: Tensor) -> Tensor:
    """Return the logits normalised over their last axis, once clamped to ±`LOGIT_BOUND`."""
    return logits.clamp(-LOGIT_BOUND, LOGIT_BOUND).log_softmax(-1)


@torch.no_grad()
def set_to_counts(logits: Tensor, counts: Tensor, smoothing: float = SMOOTHING) -> None:
    """Set `logits`, in place, to the log relative frequencies of `counts` + `smoothing`."""
    logits.copy_((counts + smoothing).log().log_softmax(-1))


class MarkovPrior(Part):
    """The prior of a hidden Markov model, over chains of tags. It is uniform until it is trained.

        p(z) = p(z_0) Π_t>0 p(z_t | z_t-1)

    Args:
        states: K, the number of tags.

    Attributes:
        initial: Logits [K] of the first word's tag.
        transition: Logits [K from, K to].
    """

    def __init__(self, states: int) -> None:
        super().__init__()
        self.initial = nn.Parameter(torch.zeros(states))
        self.transition = nn.Parameter(torch.zeros(states, states))

    def forward(self) -> tuple[Tensor, Tensor]:
        """Return the log-probabilities `initial` [K] and `transition` [K from, K to]."""
        return log_probabilities(self.initial), log_probabilities(self.transition)

    def m_step(self, initial: Tensor, transition: Tensor) -> None:
        """Set the tables from expected counts of the same shapes, with 0.1 added to each."""
        set_to_counts(self.initial, initial)
        set_to_counts(self.transition, transition)


class DMVPrior(Part):
    """The Dependency Model with Valence (Klein and Manning 2004), a prior over tagged trees.

        p(z) = p(root's tag) × Π over words and sides of p(stop | tag, side, valence)
               × Π over arcs of p(continue | head's tag, side, valence) p(tag | head's tag, side)

    Valence is 0 before a side's first dependent and 1 after. The tables are uniform until they
    are trained.

    Args:
        states: K, the number of tags.
        extended: Let a dependent's tag depend on the valence too (Headden et al. 2009).

    Attributes:
        root: Logits [K].
        decision: Logits [K head, 2 (left, right), 2 valences, 2 (continue, stop)].
        attachment: Logits [K head, 2 sides, V, K dependent]. V is 2 if `extended`, or else 1.
    """

    def __init__(self, states: int, extended: bool = False) -> None:
        super().__init__()
        self.root = nn.Parameter(torch.zeros(states))
        self.decision = nn.Parameter(torch.zeros(states, 2, 2, 2))
        valences = 2 if extended else 1
        self.attachment = nn.Parameter(torch.zeros(states, 2, valences, states))

    def forward(self) -> tuple[Tensor, ...]:
        """Return the log-probabilities `root`, `decision` and `attachment`, as `DMV` takes them."""
        return tuple(map(log_probabilities, (self.root, self.decision, self.attachment)))

    def m_step(self, root: Tensor, decision: Tensor, attachment: Tensor) -> None:
        """Set the tables from expected counts of the same shapes, with 0.1 added to each.

        The counts of attachments may be by valence even if the table is not.
        """
        set_to_counts(self.root, root)
        set_to_counts(self.decision, decision)
        if attachment.size(2) > self.attachment.size(2):
            attachment = attachment.sum(2, keepdim=True)
        set_to_counts(self.attachment, attachment)
