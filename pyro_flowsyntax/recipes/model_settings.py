"""The model that a run trains: a new built-in one, the user's own, or one that is continued."""

import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch.distributions import Categorical

from ..analysers.analyser import Analyser
from ..analysers.archive import FORMAT_VERSION
from ..analysers.inputs import concatenate_vectors
from ..analysers.model_checks import check_parts
from ..corpus.stored import tokenisation_of
from ..corpus.tokenisation.settings import Tokenisation
from ..errors import InputError
from ..models.architecture import Architecture, plain_parts
from ..models.emissions import FlowEmission
from ..models.inspection import draws_latents, evaluating
from ..models.structured import StructuredModel
from ..models.tensors import device_and_dtype
from ..models.transforms import nice
from ..training.data import Dataset
from ..training.isolation import isolated
from ..training.units import Units
from .options import Emission, Variance
from .run import A, Run
from .setup import Stream
from .validation import AtLeastTwo, Count, PositiveCount, Validated


@dataclass(frozen=True, kw_only=True)
class ModelSettings(Validated):
    """The settings of a stage that builds a model. `model` takes the place of all the others."""

    states: AtLeastTwo | None = None
    emission: Emission = "flow"
    layers: Count = 4
    hidden: PositiveCount | None = None  # the width of the couplings' networks
    variance: Variance = "shared"
    learn_variance: bool = False
    model: StructuredModel | None = None

    @property
    def unused_settings(self) -> tuple[str, ...]:
        if self.model is not None:
            return "emission", "layers", "variance", "learn_variance", "extended"
        if self.emission == "discrete":
            return "layers", "variance", "learn_variance"
        return ("layers",) if self.emission == "gaussian" else ()

    def new_model(self, run: Run, prior: str, states: int, size: int) -> StructuredModel:
        """Return the user's model, or else an untrained one for words of this `size`."""
        model = self.model or self._built_in_model(run, prior, states, size)
        if run.arrays and plain_parts(model.emission):
            # The model will be rewritten for the user's units, which float32 may not hold.
            units = Units.of(concatenate_vectors(run.sentences, run.arrays))
            if units.needs_float64:
                return model.double()
        return model

    def _built_in_model(self, run: Run, prior: str, states: int, size: int) -> StructuredModel:
        layers = self.layers if self.emission == "flow" else 0
        if layers and size < 2:
            raise InputError(
                'a flow needs vectors that vary in 2 dimensions or more; use `emission="gaussian"`'
            )
        architecture = Architecture(
            prior,
            self.emission,
            states,
            size,
            layers,
            self.hidden,
            per_tag=self.variance == "per-tag",
            learn_variance=self.learn_variance,
        )
        with isolated(run.setup.seed_for(Stream.BUILDING)):
            return architecture.build()


def settings_for(architecture: Architecture) -> dict[str, object]:
    """Return the settings with which a stage builds this architecture, except for its size."""
    return {
        "emission": architecture.emission,
        "layers": architecture.layers,
        "hidden": architecture.hidden,
        "variance": "per-tag" if architecture.per_tag else "shared",
        "learn_variance": architecture.learn_variance,
        "extended": architecture.prior == "extended-dmv",
    }


@dataclass(frozen=True, kw_only=True)
class ContinueSettings(Validated):
    """The settings of a stage that continues the training of the `init` model."""

    in_place: bool = False  # train that very Pyro model, and not a copy
    new_layers: Count = 0  # of a flow to add to a Gaussian model

    def continued(self, run: Run, kind: type[A]) -> A:
        """Return the `init` tagger or parser, ready for more training."""
        assert isinstance(run.init, kind)
        model = run.init.model if self.in_place else copy.deepcopy(run.init.model)
        if self.new_layers:
            [dimensions] = shape_of(model).word
            _, dtype = device_and_dtype(model)
            with isolated(run.setup.seed_for(Stream.BUILDING), dtype=dtype):
                flow = nice(dimensions, self.new_layers).to(model.device)
            model = type(model)(model.prior, FlowEmission(model.emission, flow))
        analyser = replace(
            run.init,
            model=model.to(run.setup.device),
            names=list(run.init.names),
            history={},
            # A network's calibration was not fitted to these very weights, so it still holds.
            calibration=dict(run.init.calibration) if getattr(run.init, "teacher", None) else {},
            format_version=FORMAT_VERSION,
        )
        return analyser.on_device(run.setup.device)


class Shape(NamedTuple):
    """The sizes of a model."""

    states: int
    word: tuple[int, ...]  # [D] for vectors, and [] for ids
    ids: int | None  # how many a categorical emission has


def shape_of(model: StructuredModel) -> Shape:
    with isolated(0):
        emission = model.outline().emission
    ids = emission.logits.size(-1) if isinstance(emission, Categorical) else None
    return Shape(emission.batch_shape[-1], tuple(emission.event_shape), ids)


def check_model(model: object, kind: type[Analyser], has_guide: bool) -> None:
    """Refuse a user's model that cannot be trained, before time is spent on the vectors."""
    if not isinstance(model, kind.model_type):
        raise InputError(f"`model` must be a {kind.model_type.__name__}")
    check_parts(model)
    with isolated(0), torch.no_grad(), evaluating(model):
        if draws_latents(model.outline) and not has_guide:
            raise InputError(
                "the model draws latent variables, so train it with a `guide`, "
                "such as AutoDelta(model)"
            )


def tokenisation_for(run: Run, inherited: Tokenisation) -> Tokenisation:
    """Return how a new model tokenises running text, given that of the vectors that it reuses."""
    of_corpus = tokenisation_of(run.sentences) or tokenisation_of(run.text) or inherited
    # Reused vectors are for the words that their own version of the rules gives.
    rules = min(of_corpus.rules, inherited.rules)
    corrections = inherited.corrections or of_corpus.corrections
    letters = of_corpus.letters or inherited.letters
    with_language = of_corpus if of_corpus.language else inherited
    return replace(with_language, rules=rules, corrections=corrections, letters=letters)


def check_knows_a_word(data: Dataset) -> None:
    if not data.frequencies.any():
        raise InputError("the model knows none of the words that it is to learn from")
