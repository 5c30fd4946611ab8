"""The steps that training a tagger and training a parser have in common."""

import copy
from dataclasses import replace
from typing import Any

import torch
from pyro import poutine
from torch.distributions import Categorical

from ..analysers.analyser import Analyser
from ..analysers.encoding import as_sentences
from ..analysers.storage import check_device, load
from ..errors import InputError
from ..models.architecture import Architecture, architecture_of
from ..models.emissions import CategoricalEmission, FlowEmission, GaussianEmission
from ..models.structured import StructuredModel
from ..models.transforms import nice
from ..models.words import latent
from ..text.corpus import Sentence
from ..training.data import Dataset, home
from ..training.isolation import isolated
from ..training.restarts import connect, seed_for
from ..training.seeding import core_of
from ..training.svi import Schedule, train_epochs
from .options import Options, per_token
from .run import Run

# Each stage draws from a stream of its own, so that none depends on what ran before it.
BUILDING, RESTARTS, SVI, SAMPLING = range(4)


def check_setup(options: Options, model_type: type[StructuredModel]) -> None:
    """Finds what would otherwise fail only after the vectors are trained."""
    check_device(options.device)
    if options.scheduler:
        connect(options.scheduler).close()
    if options.model is not None and not isinstance(options.model, model_type):
        raise InputError(f"`model` must be a {model_type.__name__}")
    own = options.init.model if isinstance(options.init, Analyser) else options.model
    if own is not None:
        _check_own_model(own, options.guide is not None)


def _check_own_model(model: StructuredModel, has_guide: bool) -> None:
    with isolated(0), torch.no_grad():
        try:
            with poutine.trace() as tracer:
                emission = model.distribution().emission
        except IndexError as error:
            raise InputError("the model's emission has fewer states than its prior") from error
        sites = tracer.trace.nodes.values()
        if not has_guide and any(site["type"] == "sample" for site in sites):
            raise InputError(
                "the model draws latent variables, so pass it as `model` with a `guide`, "
                "such as AutoDelta(model)"
            )
        core = core_of(model.emission)
        if isinstance(core, GaussianEmission | CategoricalEmission):
            states = len(core.mean if isinstance(core, GaussianEmission) else core.logits)
            if states > emission.batch_shape[-1]:
                raise InputError("the model's emission has more states than its prior")
        try:
            latent(emission, torch.zeros(1, *emission.event_shape).to(*home(model)))
        except (KeyError, NotImplementedError) as error:  # Pyro looks in a cache, and misses.
            raise InputError("the model's flow has no analytic inverse") from error


def read_sentences(corpus: Any, options: Options) -> tuple[list[Sentence], Any]:
    """The sentences, and their per-token vectors if they have any."""
    given = options.vectors if per_token(options.vectors) else None
    sentences, arrays = as_sentences(corpus, given)
    if not any(sentences):
        raise InputError("the corpus has no words")
    if arrays is not None and (options.text is not None or options.labelled is not None):
        raise InputError("per-token vectors cannot be combined with `text` or `labelled`")
    named = options.vectors is not None and given is None
    if arrays is not None and (named or options.kind or options.dimensions):
        raise InputError("per-token vectors cannot be combined with word vectors or their options")
    return sentences, arrays


def check_known(data: Dataset) -> None:
    if not data.frequencies.any():
        raise InputError("the model knows none of the corpus's words")


def shape_of(model: StructuredModel) -> tuple[int, tuple[int, ...]]:
    """The number of states, and the shape of a word."""
    with isolated(0):
        emission = model.distribution().emission
    return emission.batch_shape[-1], tuple(emission.event_shape)


def vocabulary_size(model: StructuredModel) -> int | None:
    """How many ids a categorical emission has."""
    with isolated(0):
        emission = model.distribution().emission
    return emission.logits.size(-1) if isinstance(emission, Categorical) else None


def opened(source: Any, kind: type[Analyser], flag: str) -> Any:
    """The tagger or parser that an option gives, as an object or as a path."""
    found = source if isinstance(source, Analyser) else load(source)
    if not isinstance(found, kind):
        raise InputError(f"{flag} needs a {kind.__name__.lower()}, and {source} is not one")
    return found


def new_model(prior: str, states: int, size: int, options: Options, layers: int) -> Any:
    emission = options.emission or "flow"
    layers = layers if options.layers is None else options.layers
    if emission == "flow" and layers and size < 2:
        raise InputError("a flow needs vectors of 2 dimensions or more; use --emission gaussian")
    architecture = Architecture(
        prior, emission, states, size, layers if emission == "flow" else 0,
        per_tag=options.variance == "per-tag", learn_variance=bool(options.learn_variance),
    )  # fmt: skip
    with isolated(seed_for(options.seed, BUILDING)):
        return architecture.build()


def continued(init: Analyser, options: Options, layers: int) -> Any:
    """A copy of a saved model to train on. A Gaussian one can be given a flow."""
    if options.vectors is not None and not per_token(options.vectors):
        raise InputError("--init cannot be combined with --vectors: the model keeps its own")
    model, old = copy.deepcopy(init.model), architecture_of(init.model)
    if old and old.emission == "gaussian" and (options.emission == "flow" or options.layers):
        old = replace(old, emission="flow", layers=options.layers or layers)
        with isolated(seed_for(options.seed, BUILDING), dtype=home(model)[1]):
            model = type(model)(
                model.prior, FlowEmission(model.emission, nice(old.size, old.layers))
            )
    has = {"variance": "per-tag" if old.per_tag else "shared"} | vars(old) if old else {}
    for name in "states", "emission", "layers", "variance", "learn_variance":
        if getattr(options, name) not in (None, has.get(name)):
            flag = "--" + name.replace("_", "-")
            raise InputError(f"the --init model has {flag} {has.get(name)}, which cannot change")
    return model.to(home(init.model)[0])


def run_svi(
    model: StructuredModel, data: Dataset, schedule: Schedule, options: Options, run: Run,
    per_word: bool, explicit: bool = False, handler: Any = None,
) -> list[float]:  # fmt: skip
    if not per_word:  # Noise keeps a flow from memorising words, and these vectors never repeat.
        schedule = replace(schedule, noise=0.0)
    chosen = {
        name: getattr(options, name) for name in ("epochs", "batch_size", "learning_rate", "noise")
    }
    schedule = replace(schedule, **{k: v for k, v in chosen.items() if v is not None})
    if options.device:
        model.to(torch.device(options.device))
    with isolated(seed_for(options.seed, SVI), *home(model)):
        epochs = train_epochs(
            model.train(),
            data,
            schedule,
            handler,
            explicit,
            options.guide,
            options.optimiser,
            options.elbo,
        )
        history = list(run.track(epochs, schedule.epochs, "SVI epochs"))
    model.eval()
    return history
