"""A prior and an emission joined into a Pyro model, in its collapsed and its explicit form."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any

import pyro
import torch
from pyro import poutine
from pyro.infer import infer_discrete
from pyro.nn import PyroModule, pyro_method
from torch import Tensor

from ..structs.semiring import valid_positions
from ..structs.tree_paths import is_projective_tree
from . import story
from .distribution import SentenceDistribution
from .dmv import DMV
from .markov import MarkovChain
from .words import any_word, blank_value, is_blank, keep, latent


def _unique_name() -> str:
    # Modules of one name would share, and overwrite, their entries in Pyro's parameter store.
    return f"model_{uuid.uuid4().hex[:8]}"


class StructuredModel(PyroModule):
    """Calling the model runs its collapsed form: one observed site, "x", per sentence.

    The forms take these arguments:
        x: Padded sentences [B, T, ...], or None to generate them.
        lengths: [B].
        allowed: Boolean [B, T, K], the tags that each word may have.
        total: The number of sentences in the corpus, if `x` is a minibatch of it.
    """

    _distribution: Callable[..., SentenceDistribution]
    _default_length: int
    prior: PyroModule
    emission: PyroModule

    def __init__(self, prior: PyroModule, emission: PyroModule) -> None:
        super().__init__(name=_unique_name())
        self._modules.update(prior=prior, emission=emission)
        self._adopt()
        self.medians: dict[str, Tensor] = {}  # of the global latent sites, without the prefix

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A copy, or an unpickled model, needs a name of its own."""
        super().__setstate__(state)
        self._pyro_name = _unique_name()
        self._adopt()

    def _adopt(self) -> None:
        """Names the parts after this model. Pyro's own way refuses parts that have run before."""
        for path, part in self.named_modules(prefix=self._pyro_name):
            if isinstance(part, PyroModule):
                part._pyro_name, part._pyro_context = path, self._pyro_context

    @property
    def device(self) -> torch.device:
        return next(chain(self.parameters(), self.buffers()), torch.empty(0)).device

    def _sentences(self, size: int, total: int | None) -> pyro.plate:
        # A subsampled plate only rescales the loss; the caller has sliced the data.
        subsample = None if total is None else torch.arange(size)
        return pyro.plate("sentences", total or size, subsample=subsample, dim=-1)

    def _collapsed(
        self, x: Tensor | None, lengths: Tensor | None, allowed: Tensor | None
    ) -> SentenceDistribution:
        self._adopt()  # Another model may share a part, and have run since.
        tables = self.prior()
        emission = self.emission(torch.arange(tables[0].size(-1), device=tables[0].device))
        if x is not None:
            size = x.size(-1 - len(emission.event_shape))
        else:
            size = self._default_length if lengths is None else int(max(lengths))
        return self._distribution(*tables, emission, size, lengths, allowed)

    def forward(
        self,
        x: Tensor | None = None,
        lengths: Tensor | None = None,
        allowed: Tensor | None = None,
        total: int | None = None,
    ) -> Tensor:
        sentences = self._collapsed(x, lengths, allowed)
        size = len(x) if x is not None else 1 if lengths is None else len(lengths)
        with self._sentences(size, total):
            return pyro.sample("x", sentences, obs=x)

    def set_medians(self, values: Mapping[str, Tensor]) -> None:
        """Fixes the global latent sites for decoding, as from `guide.median()`."""
        prefix = f"{self._pyro_name}."
        self.medians = {name.removeprefix(prefix): v.detach().clone() for name, v in values.items()}

    def at_medians(self) -> poutine.messenger.Messenger:
        """A handler that conditions the global latent sites on their medians."""
        values = {}
        for name, value in self.medians.items():
            values[name] = values[f"{self._pyro_name}.{name}"] = value.to(self.device)
        return poutine.condition(data=values)

    @pyro_method
    def tables(self) -> tuple[Tensor, ...]:
        """The prior's log-probabilities."""
        self._adopt()
        with self.at_medians():
            return tuple(table.log_softmax(-1) for table in self.prior())

    @pyro_method
    def distribution(
        self, x: Tensor | None = None, lengths: Tensor | None = None, allowed: Tensor | None = None
    ) -> SentenceDistribution:
        """The collapsed distribution, padded to the size of `x` or else to the longest length."""
        with self.at_medians():
            return self._collapsed(x, lengths, allowed)

    def posterior(
        self, x: Tensor, lengths: Tensor | None = None, allowed: Tensor | None = None
    ) -> Any:
        """p(z | x), as a `ChainPosterior` or a `TreePosterior`."""
        return self.distribution(x, lengths, allowed).posterior(x)

    def latent(self, x: Tensor) -> Tensor:
        """e = f⁻¹(x), for vectors [..., D]."""
        return latent(self.distribution().emission, x)


class TagModel(StructuredModel):
    """Tags from a Markov prior, each emitting a word.

    >>> from pyro_flowsyntax import FlowEmission, GaussianEmission, MarkovPrior, nice
    >>> model = TagModel(MarkovPrior(3), FlowEmission(GaussianEmission(3, 2), nice(2, 4)))
    >>> x = model(lengths=torch.tensor([5, 5]))
    >>> model.posterior(x).mode.shape
    torch.Size([2, 5])
    """

    _distribution = MarkovChain
    _default_length = 10

    @pyro_method
    def explicit(
        self,
        x: Tensor | None = None,
        lengths: Tensor | None = None,
        allowed: Tensor | None = None,
        total: int | None = None,
    ) -> Tensor:
        """The form with the sites z_t, e_t and x_t, for `TraceEnum_ELBO` and `infer_discrete`."""
        # Built before the plate, so that any global latent variables are drawn outside it.
        hmm = self._collapsed(x, lengths, allowed)
        initial, transition = (table[0] for table in hmm._flat_tables(hmm.batch_shape))
        if x is None:
            shape = (1 if lengths is None else len(lengths), hmm.max_length)
            present = initial.new_ones(shape, dtype=torch.bool)
        else:
            present = ~is_blank(x, len(hmm.emission.event_shape))
        valid = valid_positions(hmm._lengths_of(present), hmm.max_length)
        observed = valid & present
        filled = None if x is None else keep(x, observed, any_word(hmm.emission, x, observed))
        known = None if allowed is None else allowed.to(initial).log()
        with self._sentences(len(valid), total):
            words = story.markov_story(
                initial, transition, self.emission, filled, observed, valid, known
            )
        if x is not None:
            return x
        sampled = torch.stack(torch.broadcast_tensors(*words), -1 - len(hmm.emission.event_shape))
        valid = valid.expand(sampled.shape[: sampled.dim() - len(hmm.emission.event_shape)])
        return keep(sampled, valid, blank_value(sampled))

    def explicit_mode(self, x: Tensor, lengths: Tensor, allowed: Tensor | None = None) -> Tensor:
        """The best tags [B, T] by Pyro's `infer_discrete`; equal to `posterior(...).mode`."""
        fixed = self.at_medians()(self.explicit)
        best = infer_discrete(fixed, first_available_dim=-2, temperature=0)
        sites = poutine.trace(best).get_trace(x, lengths, allowed).nodes
        tags = torch.stack([sites[f"z_{t}"]["value"].expand(len(x)) for t in range(x.size(1))], 1)
        return tags.where(valid_positions(lengths, x.size(1)), -1)


class TreeModel(StructuredModel):
    """A dependency tree of tags from a DMV prior, each tag emitting a word.

    When it generates, the longest of `lengths` is an upper limit, 40 by default.
    """

    _distribution = DMV
    _default_length = 40

    @pyro_method
    def explicit(self, x: Tensor | None, heads: Sequence[int]) -> Tensor:
        """One sentence [T, ...] with its heads; summed over all heads, the collapsed form."""
        heads = [int(head) for head in heads]
        if not is_projective_tree(torch.tensor(heads), torch.tensor(len(heads))):
            raise ValueError(f"the heads {heads} are not a projective tree with one root")
        if x is not None and len(x) != len(heads):
            raise ValueError(f"{len(x)} words cannot have {len(heads)} heads")
        self._adopt()
        root, decision, attachment = self.prior()
        words = story.dmv_story(root, decision, attachment, self.emission, x, heads)
        return torch.stack(torch.broadcast_tensors(*words)) if x is None else x
