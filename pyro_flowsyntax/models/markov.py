"""A sentence whose tags form a Markov chain."""

from collections.abc import Collection, Iterator
from typing import ClassVar

from pyro.distributions import constraints
from torch import Tensor
from torch import distributions as td

from ..structs import chain
from ..structs.derivations import Item
from ..structs.potentials import ChainPotentials
from ..structs.semiring import Semiring
from ..structs.structure import ChartStructure, Tables
from .distribution import SentenceDistribution
from .posterior import Posterior


class Chain(ChartStructure):
    """A first-order chain of tags. Its algorithms are in `structs/chain.py`."""

    tables: ClassVar = {"initial": ("K",), "transition": ("K", "K")}
    positional = frozenset({"transition"})
    handles_infinity = True

    def potentials(self, tables: Tables, emission: Tensor, lengths: Tensor) -> ChainPotentials:
        return ChainPotentials(**tables, emission=emission)

    def log_partition(self, scores: ChainPotentials, lengths: Tensor) -> Tensor:
        return chain.log_partition(scores, lengths)

    def best(self, scores: ChainPotentials, lengths: Tensor) -> Tensor:
        return chain.viterbi(scores, lengths)

    def score(self, scores: ChainPotentials, lengths: Tensor, z: Tensor) -> Tensor:
        return chain.score(scores, lengths, z)

    def draw(self, scores: ChainPotentials, lengths: Tensor, samples: int) -> Tensor:
        return chain.trace_back(scores, lengths, samples)

    def top_items(
        self, scores: ChainPotentials, lengths: Tensor, ring: Semiring
    ) -> Iterator[Item | None]:
        return chain.top_items(scores, lengths, ring)


class ChainPosterior(Posterior[ChainPotentials]):
    """The distribution over the tags of given sentences, under a hidden Markov model.

        p(z | x) ∝ p(z_1) Π_t p(z_t | z_t-1) Π_t p(x_t | z_t)

    A value z holds a tag for each word, as [..., T], with -1 on padding. Get one of these from
    `MarkovChain.posterior` or `TagModel.posterior`.

    Example:
        >>> import torch
        >>> emission = td.Normal(torch.tensor([-1.0, 1.0]), 0.5)
        >>> hmm = MarkovChain(torch.zeros(2), torch.eye(2), emission, max_length=3)
        >>> posterior = hmm.posterior(torch.tensor([-1.2, 0.9, 1.1]))
        >>> posterior.tag_marginals.shape
        torch.Size([3, 2])
        >>> posterior.constrain(tags=[1, None, None]).mode
        tensor([1, 1, 1])
    """

    structure = Chain()

    @property
    def support(self) -> constraints.Constraint:
        """Sequences of whole numbers from -1 to K - 1."""
        return constraints.independent(constraints.integer_interval(-1, self._states - 1), 1)


class MarkovChain(SentenceDistribution[ChainPosterior]):
    """A hidden Markov model: a distribution over sentences of given lengths.

        p(x) = Σ_z p(z_1) Π_t p(z_t | z_t-1) Π_t p(x_t | z_t)

    `log_prob` sums over the tags z by the forward algorithm, and `posterior` gives p(z | x).

    Args:
        initial_logits: [..., K], the logits of the first word's tag.
        transition_logits: [..., K from, K to], the logits of a tag given the one before it.
        emission: A distribution over one word, of batch shape [..., K].
        max_length: T, the padded length.
        lengths: [...], the numbers of words. By default samples have T words, and a given
            sentence ends at its last word that is not blank (NaN, or -1 for integers).
        allowed: Boolean [..., T, K], to clamp tags: `log_prob` and `posterior` cover only the
            structures that it allows.
        validate_args: Whether to check arguments and values, as in any torch distribution.
        by_position: `["transition"]` if that table is [..., T, K, K], position t leading into
            word t.

    Example:
        >>> import torch
        >>> emission = td.Normal(torch.tensor([-1.0, 1.0]), 0.5)
        >>> hmm = MarkovChain(torch.zeros(2), torch.eye(2), emission, max_length=3)
        >>> hmm.posterior(torch.tensor([-1.2, 0.9, 1.1])).mode
        tensor([0, 1, 1])
    """

    _posterior_type = ChainPosterior
    arg_constraints: ClassVar[dict[str, constraints.Constraint]] = {  # type: ignore[misc]
        "initial_logits": constraints.real_vector,
        "transition_logits": constraints.independent(constraints.real, 2),
    }

    def __init__(
        self,
        initial_logits: Tensor,
        transition_logits: Tensor,
        emission: td.Distribution,
        max_length: int,
        lengths: Tensor | None = None,
        allowed: Tensor | None = None,
        validate_args: bool | None = None,
        *,
        by_position: Collection[str] | None = None,
    ) -> None:
        logits = {"initial": initial_logits, "transition": transition_logits}
        super().__init__(
            Chain(), logits, emission, max_length, lengths, allowed, validate_args, by_position
        )
