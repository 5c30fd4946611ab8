"""A prior and an emission joined into a Pyro model, in its collapsed and its explicit form."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import pyro
import torch
from pyro import poutine
from pyro.infer import infer_discrete
from pyro.nn import PyroModule, pyro_method
from pyro.poutine.runtime import get_plates
from torch import Tensor
from torch.distributions import Distribution

from ..errors import InputError
from ..structs.semiring import valid_positions
from ..structs.structure import Structure
from ..structs.tree_paths import is_projective_tree
from . import story
from .context import Context, takes_context
from .distribution import SentenceDistribution
from .dmv import DMV, ProjectiveTrees, TreePosterior
from .markov import Chain, ChainPosterior, MarkovChain
from .naming import Part, give_own_scope
from .posterior import Posterior
from .tensors import device_and_dtype
from .words import any_word, blank_value, is_blank, keep, latent, lengths_of


class StructuredModel(Part):
    """Calling the model runs its collapsed form: one observed site, "x", per sentence.

    Args:
        prior: A module that returns the tables of logits over structures.
        emission: A module that maps tags to a distribution over words.

    Attributes:
        prior: The prior.
        emission: The emission.
        medians: The values at which any global latent variables are fixed for decoding.

    Both forms take these arguments:
        x: Padded sentences [B, T, ...], or None to generate them.
        lengths: [B].
        allowed: Boolean [B, T, K], the tags that each word may have.
        total: The number of sentences in the corpus, if `x` is a minibatch of it.
    """

    _distribution: Callable[..., SentenceDistribution]  # of the default structure
    _default_structure: Structure
    _default_length: int
    prior: PyroModule
    emission: PyroModule
    is_trained = False  # The trainers refuse to initialise such a model again.

    def __init__(self, prior: PyroModule, emission: PyroModule) -> None:
        super().__init__()
        give_own_scope(self)
        self.add_module("prior", prior)
        self.add_module("emission", emission)
        self.medians: dict[str, Tensor] = {}  # of the global latent sites

    @property
    def structure(self) -> Structure:
        """The kind of z. It is the prior's attribute `structure`, if the prior has one."""
        structure = getattr(self.prior, "structure", self._default_structure)
        if not isinstance(structure, Structure):
            raise InputError(f"a prior's `structure` is an instance of Structure, not {structure}")
        return structure

    @property
    def device(self) -> torch.device:
        return device_and_dtype(self)[0]

    def _sentences(self, size: int, total: int | None) -> pyro.plate:
        # A subsampled plate only rescales the loss; the caller has sliced the data.
        subsample = None if total is None else torch.arange(size)
        return pyro.plate("sentences", total or size, subsample=subsample, dim=-1)

    def _prior_tables(self, x: Tensor | None, lengths: Tensor | None) -> dict[str, Tensor]:
        if takes_context(self.prior):
            if x is None and lengths is None:
                lengths = torch.tensor([self._default_length])
            lengths = None if lengths is None else torch.as_tensor(lengths, device=self.device)
            tables = self.prior(Context(x, lengths))
        else:
            tables = self.prior()
        if isinstance(tables, Tensor):
            tables = [tables]
        names = self.structure.tables
        if not len(names) - len(self.structure.unnormalised) <= len(tables) <= len(names):
            raise InputError(f"the prior must return {', '.join(names)}, not {len(tables)} tables")
        return dict(zip(names, tables, strict=False))

    def _collapsed(
        self, x: Tensor | None, lengths: Tensor | None, allowed: Tensor | None
    ) -> SentenceDistribution:
        structure, tables = self.structure, self._prior_tables(x, lengths)
        device = next(iter(tables.values())).device
        emission = self.emission(torch.arange(structure.count_tags(tables), device=device))
        if x is not None and takes_context(self.prior) and x.dim() != 2 + len(emission.event_shape):
            raise InputError(f"a prior with a context needs one batch axis, not x of {[*x.shape]}")
        if x is not None:
            size = x.size(-1 - len(emission.event_shape))
        elif lengths is not None:
            size = int(max(lengths))
        else:
            size = self._default_length
        varying = None
        if takes_context(self.prior):
            axes = {name: len(structure.tables[name]) for name in structure.positional}
            varying = [name for name in axes if _has_positions(tables[name], axes[name])]
        arguments = emission, size, lengths, allowed
        if structure is not self._default_structure:
            return SentenceDistribution(structure, tables, *arguments, by_position=varying)
        extras = {"arcs": tables.pop("arcs")} if "arcs" in tables else {}
        return self._distribution(*tables.values(), *arguments, by_position=varying, **extras)

    def forward(
        self,
        x: Tensor | None = None,
        lengths: Tensor | None = None,
        allowed: Tensor | None = None,
        total: int | None = None,
    ) -> Tensor:
        """Run the collapsed form, and return the sentences that it observed or generated."""
        sentences = self._collapsed(x, lengths, allowed)
        with self._sentences(_batch_size(x, lengths), total):
            return pyro.sample("x", sentences, obs=x)

    def set_medians(self, values: Mapping[str, Tensor]) -> None:
        """Fix the global latent sites for decoding, as from `guide.median()`."""
        prefix = f"{self._pyro_name}."
        self.medians = {name.removeprefix(prefix): v.detach().clone() for name, v in values.items()}

    def medians_by_site(self) -> dict[str, Tensor]:
        """Inside a user's module, the site of a `PyroSample` begins with the model's path."""
        prefixes = "", f"{self._pyro_name}."
        return {
            p + name: v.to(self.device, copy=True)
            for name, v in self.medians.items()
            for p in prefixes
        }

    def at_medians(self) -> poutine.messenger.Messenger:
        """Return a handler that conditions the global latent sites on their medians."""
        return poutine.condition(data=self.medians_by_site())

    @pyro_method
    def tables(self, x: Tensor | None = None, lengths: Tensor | None = None) -> tuple[Tensor, ...]:
        """Return the prior's log-probabilities. Give the arguments if the prior reads the words."""
        with self.at_medians():
            tables = self._prior_tables(x, lengths)
        return tuple(self.structure.normalise(name, table) for name, table in tables.items())

    @pyro_method
    def distribution(
        self, x: Tensor | None = None, lengths: Tensor | None = None, allowed: Tensor | None = None
    ) -> SentenceDistribution:
        """Return the collapsed distribution, padded like `x` or else to the longest length."""
        with self.at_medians():
            return self._collapsed(x, lengths, allowed)

    @pyro_method
    def outline(self) -> SentenceDistribution:
        """Return the distribution of an arbitrary sentence, to read its shapes and emission."""
        if not takes_context(self.prior):
            return self.distribution()
        with poutine.block(), self.at_medians():
            word: Distribution = self.emission(torch.tensor([0], device=self.device))
        dtype = device_and_dtype(self)[1] if word.event_shape else torch.long
        return self.distribution(torch.zeros(1, 2, *word.event_shape).to(self.device, dtype))

    def posterior(
        self, x: Tensor, lengths: Tensor | None = None, allowed: Tensor | None = None
    ) -> Posterior:
        """Return p(z | x), the distribution over the sentences' structures."""
        return self.distribution(x, lengths, allowed).posterior(x)

    def latent(self, x: Tensor) -> Tensor:
        """Return the latent vectors e = f⁻¹(x) of observed vectors [..., D]. Blanks stay blank."""
        emission = self.outline().emission
        if emission.event_shape and x.shape[-1:] != emission.event_shape:
            raise InputError(
                f"the model takes words of shape {[*emission.event_shape]}, not {[*x.shape[-1:]]}; "
                "a tagger's or a parser's `encode` gives them"
            )
        x = x.to(device_and_dtype(self)[1]) if x.is_floating_point() else x
        present = ~is_blank(x, len(emission.event_shape))
        if present.all():
            return latent(emission, x)
        e = latent(emission, keep(x, present, any_word(emission, x, present)))
        return keep(e, present, blank_value(e))


class TagModel(StructuredModel):
    """Tags from a prior, each emitting a word.

    The tags form a Markov chain, unless the prior names another `Structure` in its attribute
    `structure`. Only the chain has an explicit form.

    >>> from pyro_flowsyntax import FlowEmission, GaussianEmission, MarkovPrior, nice
    >>> model = TagModel(MarkovPrior(3), FlowEmission(GaussianEmission(3, 2), nice(2, 4)))
    >>> x = model(lengths=torch.tensor([5, 5]))
    >>> model.posterior(x).mode.shape
    torch.Size([2, 5])
    """

    posterior: Callable[..., ChainPosterior]
    _distribution = MarkovChain
    _default_structure = Chain()
    _default_length = 10

    @property
    def is_chain(self) -> bool:
        """Whether z is a first-order chain of tags."""
        return self.structure is self._default_structure

    @property
    def is_hmm(self) -> bool:
        """Whether z is a first-order chain whose tables are the same for every sentence."""
        return self.is_chain and not takes_context(self.prior)

    @pyro_method
    def explicit(
        self,
        x: Tensor | None = None,
        lengths: Tensor | None = None,
        allowed: Tensor | None = None,
        total: int | None = None,
        scores: Tensor | None = None,
    ) -> Tensor:
        """Run the explicit form, with sites z_t, e_t and x_t, whose tags Pyro can enumerate.

        Any `scores` [B, T, K] are log potentials of each word's tags, added as factors.
        """
        if not self.is_chain:
            raise InputError(f"{type(self.structure).__name__} has no explicit form")
        # Built before the plate, so that any global latent variables are drawn outside it.
        hmm = self._collapsed(x, lengths, allowed)
        initial, transition = hmm.table("initial"), hmm.table("transition")
        transition = transition.expand(*transition.shape[:-3], hmm.max_length, -1, -1)
        if x is None:
            shape = (_batch_size(x, lengths), hmm.max_length)
            present = initial.new_ones(shape, dtype=torch.bool)
        else:
            present = ~is_blank(x, len(hmm.emission.event_shape))
        ends = lengths_of(present) if hmm.lengths is None else hmm.lengths
        valid = valid_positions(ends, hmm.max_length)
        observed = valid & present
        filled = None if x is None else keep(x, observed, any_word(hmm.emission, x, observed))
        known = None if allowed is None else allowed.to(initial).log()
        if scores is not None:
            known = scores.to(initial) if known is None else known + scores.to(initial)
        with self._sentences(len(valid), total):
            words = story.markov_story(
                initial, transition, self.emission, filled, observed, valid, known
            )
        if x is not None:
            return x
        sampled = torch.stack(torch.broadcast_tensors(*words), -1 - len(hmm.emission.event_shape))
        valid = valid.expand(sampled.shape[: sampled.dim() - len(hmm.emission.event_shape)])
        return keep(sampled, valid, blank_value(sampled))

    def explicit_mode(
        self,
        x: Tensor,
        lengths: Tensor,
        allowed: Tensor | None = None,
        scores: Tensor | None = None,
    ) -> Tensor:
        """Return the best tags [B, T] by Pyro's `infer_discrete`. They equal `posterior.mode`."""
        explicit = self.explicit if scores is None else partial(self.explicit, scores=scores)
        best = infer_discrete(self.at_medians()(explicit), first_available_dim=-2, temperature=0)
        sites = poutine.trace(best).get_trace(x, lengths, allowed).nodes
        tags = torch.stack([sites[f"z_{t}"]["value"].expand(len(x)) for t in range(x.size(1))], 1)
        return tags.where(valid_positions(lengths, x.size(1)), -1)


class TreeModel(StructuredModel):
    """A dependency tree of tags from a DMV prior, each tag emitting a word.

    When it generates, the longest of `lengths` is an upper limit, 40 by default.
    """

    posterior: Callable[..., TreePosterior]
    _distribution = DMV
    _default_structure = ProjectiveTrees()
    _default_length = 40

    def __init__(self, prior: PyroModule, emission: PyroModule) -> None:
        super().__init__(prior, emission)
        if self.structure is not self._default_structure:
            name = type(self.structure).__name__
            raise InputError(f"a TreeModel is a DMV; a prior over {name} goes in a TagModel")

    @pyro_method
    def explicit(self, x: Tensor | None, heads: Sequence[int]) -> Tensor:
        """Run the explicit form on one sentence [T, ...] with the given heads.

        Its sum over all trees equals the collapsed form.
        """
        heads = [int(head) for head in heads]
        if not is_projective_tree(torch.tensor(heads), torch.tensor(len(heads))):
            raise ValueError(f"the heads {heads} are not a projective tree with one root")
        if x is not None and len(x) != len(heads):
            raise ValueError(f"{len(x)} words cannot have {len(heads)} heads")
        size = len(heads)
        given = self._prior_tables(None if x is None else x[None], torch.tensor([size]))
        root, decision, attachment = (
            _by_word(name, given[name], size) for name in ("root", "decision", "attachment")
        )
        words = story.dmv_story(root, decision, attachment, self.emission, x, heads)
        if "arcs" in given:
            pyro.factor("arcs", given["arcs"].reshape(size, size + 1)[range(size), heads].sum())
        return torch.stack(torch.broadcast_tensors(*words)) if x is None else x


def _batch_size(x: Tensor | None, lengths: Tensor | None) -> int:
    if x is not None:
        return len(x)
    return 1 if lengths is None else len(lengths)


def _has_positions(table: Tensor, axes: int) -> bool:
    """Whether a table from a prior with a context is [..., B, T] before its own `axes`.

    Under `vectorize_particles`, a table that is drawn for each particle is [particles, 1].
    """
    leading = table.shape[:-axes]
    around_model = sorted((plate.dim, plate.size) for plate in get_plates() if plate.vectorized)
    by_particle = (*(size for _, size in around_model), 1)
    return len(leading) >= 2 and leading != by_particle


def _by_word(name: str, table: Tensor, size: int) -> Tensor:
    """Return one sentence's table with an axis for its `size` words, as [T, ...]."""
    entry_shape = table.shape[-len(ProjectiveTrees.tables[name]) :]
    if table.dim() > len(entry_shape) and len(table) > 1:
        raise InputError(f"the explicit form takes one sentence, but {name} is for {len(table)}")
    return table.reshape(-1, *entry_shape).expand(size, *entry_shape)
