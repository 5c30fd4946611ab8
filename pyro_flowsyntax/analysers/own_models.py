"""The featuriser of a parser whose Pyro model the user has trained."""

import torch

from ..errors import InputError
from ..models.emissions import GaussianEmission
from ..models.priors import MarkovPrior
from ..models.structured import StructuredModel, TagModel
from ..training.isolation import isolated
from .analyser import Analyser
from .encoded import EncodedCorpus
from .parser_featuriser import ParserFeaturiser, TaggerFeaturiser
from .tagger import Tagger

_SAMPLES = 200  # of each tag's vectors


def parser_featuriser_for(
    model: StructuredModel, data: EncodedCorpus | Analyser | None
) -> ParserFeaturiser:
    """Return a featuriser that reads words as `data` does, and that has the model's states."""
    with isolated(0), torch.no_grad():
        emission = model.outline().emission
        emits_ids, states = not emission.event_shape, emission.batch_shape[-1]
        if data is not None and isinstance(data.featuriser, ParserFeaturiser):
            featuriser = data.featuriser
        elif isinstance(data, Tagger):
            featuriser = TaggerFeaturiser.around(data, emits_ids, frozenset())
        elif emits_ids:
            raise InputError("a parser's discrete emission emits a tagger's classes, so give one")
        else:
            tagger = Tagger.from_model(_nearest_tag_model(emission.sample([_SAMPLES])), data)
            featuriser = TaggerFeaturiser.around(tagger, False, frozenset())

    if isinstance(featuriser, TaggerFeaturiser):
        classes = len(featuriser.tagger.names)
        if classes != states:
            raise InputError(f"the model has {states} states, and the tagger has {classes}")
    return featuriser.without_ud_tagger()


def _nearest_tag_model(samples: torch.Tensor) -> TagModel:
    """Return a model that gives a word the tag whose samples [S, K, D] are nearest to it.

    A parser needs a tagger, but only for the punctuation, which the grammar does not see.
    """
    _, states, dimensions = samples.shape
    gaussian = GaussianEmission(states, dimensions, variance=1.0)
    model = TagModel(MarkovPrior(states), gaussian).to(samples)
    gaussian.mean.copy_(samples.median(0).values)
    return model
