"""A sentence whose tags form a Markov chain."""

from typing import Any, ClassVar

import torch
from pyro.distributions import constraints
from torch import Size, Tensor
from torch import distributions as td

from ..structs import chain
from .distribution import Posterior, SentenceDistribution


class ChainPosterior(Posterior):
    """The tags [..., T] of given sentences, -1 on padding."""

    @property
    def support(self) -> Any:
        return constraints.independent(
            constraints.integer_interval(-1, self._tables[0].size(-1) - 1), 1
        )

    @property
    def mode(self) -> Tensor:
        """The Viterbi tags."""
        return self._unflatten(chain.viterbi(chain.ChainScores(*self._tables), self._lengths))

    def _log_partition(self, *tables: Tensor) -> Tensor:
        return chain.log_partition(chain.ChainScores(*tables), self._lengths)

    def _draw(self, samples: int) -> Tensor:
        return chain.trace_back(chain.ChainScores(*self._tables), self._lengths, samples)

    def _score(self, z: Tensor) -> Tensor:
        return chain.score(chain.ChainScores(*self._tables), self._lengths, z)


class MarkovChain(SentenceDistribution):
    """A hidden Markov model, given the lengths; `log_prob` is the forward algorithm.

        p(x) = Σ_z p(z_1) Π_t p(z_t | z_t-1) Π_t p(x_t | z_t)

    Args:
        initial_logits: [..., K], the first word's tag.
        transition_logits: [..., K from, K to].
        emission: A distribution over one word, of batch shape [..., K].
        max_length: T, the padded length.
        lengths: [...]. By default samples have T words, and a given sentence ends at its
            last word that is not blank (NaN, or -1 for integers).
        allowed: Boolean [..., T, K], to clamp tags: `log_prob` and `posterior` cover only the
            structures that it allows.

    >>> emission = td.Normal(torch.tensor([-1.0, 1.0]), 0.5)
    >>> hmm = MarkovChain(torch.zeros(2), torch.eye(2), emission, max_length=3)
    >>> hmm.posterior(torch.tensor([-1.2, 0.9, 1.1])).mode
    tensor([0, 1, 1])
    """

    arg_constraints: ClassVar[dict[str, Any]] = {  # type: ignore[misc]
        "initial_logits": constraints.real_vector,
        "transition_logits": constraints.independent(constraints.real, 2),
    }
    _table_shapes: ClassVar = {"initial_logits": ("K",), "transition_logits": ("K", "K")}
    _posterior = ChainPosterior

    def __init__(
        self,
        initial_logits: Tensor,
        transition_logits: Tensor,
        emission: td.Distribution,
        max_length: int,
        lengths: Tensor | None = None,
        allowed: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        logits = initial_logits, transition_logits
        super().__init__(logits, emission, max_length, lengths, allowed, validate_args)

    def _sample_structures(self, shape: Size) -> Tensor:
        initial, transition = self._flat_tables(shape)
        # With no word observed, the posterior is the prior.
        nothing = initial.new_zeros(shape.numel(), self.max_length, initial.size(-1))
        lengths = self._lengths_of(torch.ones_like(nothing[0, :, 0], dtype=torch.bool))
        return ChainPosterior(
            [initial, transition, nothing], lengths.expand(shape).reshape(-1), shape
        ).sample()
