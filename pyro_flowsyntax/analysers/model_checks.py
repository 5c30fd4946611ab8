"""Refusing a model of the user's whose parts do not suit each other, or do not suit the words."""

import torch
from torch.distributions import Categorical, Distribution

from ..errors import InputError
from ..models.emissions import CategoricalEmission, GaussianEmission, base_emission
from ..models.inspection import evaluating, hidden_weights
from ..models.structured import StructuredModel
from ..models.tensors import device_and_dtype
from ..models.words import latent
from ..training.isolation import isolated
from ..vectors.lexicon import Lexicon
from ..vectors.vocabulary import Vocabulary
from .encoded import EncodedCorpus
from .featuriser import Featuriser


def check_parts(model: StructuredModel) -> None:
    """Refuse a model that could not be run, or whose weights could not all be trained and saved."""
    with isolated(0), torch.no_grad(), evaluating(model):
        try:
            emission = model.outline().emission
        except IndexError as error:
            raise InputError("the model's emission has fewer states than its prior") from error
        base = base_emission(model.emission)
        if isinstance(base, GaussianEmission | CategoricalEmission):
            by_state = base.mean if isinstance(base, GaussianEmission) else base.logits
            if len(by_state) > emission.batch_shape[-1]:
                raise InputError("the model's emission has more states than its prior")
        try:
            latent(emission, torch.zeros(1, *emission.event_shape).to(*device_and_dtype(model)))
        except (KeyError, NotImplementedError) as error:  # Pyro looks in a cache, and misses.
            raise InputError("the model's flow has no analytic inverse") from error
        hidden = hidden_weights(model)
    if hidden:
        raise InputError(
            f"the model uses weights of shape {[*hidden[0].shape]} that are none of its "
            "parameters, and would not be trained or saved; make their module an attribute, "
            "or put it in a ModuleList, and use a PyroParam in place of `pyro.param`"
        )


def check_words_suit(emission: Distribution, featuriser: Featuriser, data: object) -> None:
    """Refuse a featuriser whose words the emission cannot take. `data` is what it came from."""
    expected, lexicon = list(emission.event_shape), featuriser.lexicon
    given: list[int] = []
    ids = 0
    if getattr(featuriser, "observes_tags", False):
        ids = emission.batch_shape[-1]
    elif isinstance(lexicon, Vocabulary):
        ids = len(lexicon.words)
    elif isinstance(lexicon, Lexicon):
        given = list(lexicon.vectors.shape[1:])
    elif not expected:
        raise InputError("the model emits ids, so `data` must say which words they stand for")
    elif isinstance(data, EncodedCorpus):
        given = list(data.words.values.shape[1:])
    else:
        return  # The arrays will be checked when they are given.

    if given != expected:
        raise InputError(f"the model takes words of shape {expected}, and `data` has {given}")
    if isinstance(emission, Categorical) and emission.logits.size(-1) < ids:
        raise InputError(f"the emission has {emission.logits.size(-1)} ids, and `data` has {ids}")
