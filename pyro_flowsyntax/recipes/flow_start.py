"""The stage that initialises a tagger's flow as the code of He et al. (2018) does."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import nn

from ..analysers.tagger import Tagger
from ..models.architecture import plain_parts
from ..models.transforms import AdditiveCoupling
from ..training.initialisation import latent_vectors
from ..training.isolation import isolated
from .run import Run
from .setup import Stream
from .validation import Validated


@dataclass(frozen=True, kw_only=True)
class FlowStart(Validated):
    """Moves a new flow away from the identity, and the means away from their words.

    The model is worse afterwards, so `SVI` must follow. From this start, a flow that is trained
    without noise keeps its good tags for longer; docs/flows.md has the measurements. The stage
    leaves alone a trained flow, a model of your own, and per-token vectors.

    Attributes:
        random_couplings: Draw the last layer of each coupling as torch does, instead of zeros.
        shift_means: Add the mean of all the latent vectors to every tag's mean. That has an effect
            only if the word vectors are not centred.
    """

    random_couplings: bool = True
    shift_means: bool = True

    @torch.no_grad()
    def __call__(self, run: Run) -> Run:
        tagger, data = run.analyser_and_data(Tagger)
        parts = plain_parts(tagger.model.emission)
        if parts is None or run.source == "own" or run.arrays:
            return run
        gaussian, couplings = parts
        if not couplings or not _is_identity(couplings):
            return run

        with isolated(run.setup.seed_for(Stream.BUILDING, 1)):
            if self.random_couplings:
                for coupling in couplings:
                    _last_layer(coupling).reset_parameters()
            latent = replace(data, values=latent_vectors(tagger.model, data))
        if self.shift_means:
            mean, _ = latent.moments()
            gaussian.mean.add_(mean.to(gaussian.mean))
        return run


def _last_layer(coupling: AdditiveCoupling) -> nn.Linear:
    layer = coupling.net[-1]
    assert isinstance(layer, nn.Linear)
    return layer


def _is_identity(couplings: Sequence[AdditiveCoupling]) -> bool:
    return not any(_last_layer(coupling).weight.any() for coupling in couplings)
