"""The built-in models as plain descriptions, from which they can be built again, and saved."""

import warnings
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import torch
from pyro.distributions import ComposeTransformModule
from pyro.nn import PyroModule

from ..errors import InputError
from ..plugins import PARTS, from_zoo
from ..state import Json, State, with_prefix, without_prefix
from .crossing import CrossingPrior
from .emissions import CategoricalEmission, FlowEmission, GaussianEmission
from .pcfg import PCFGPrior
from .priors import DMVPrior, MarkovPrior
from .second_order import SecondOrderPrior
from .structured import StructuredModel, TagModel, TreeModel
from .tensors import to_arrays, to_tensors
from .transforms import AdditiveCoupling, nice

# These are saved as the zoo's parts are, by name and `settings`. So never change their names.
_OTHER_PRIORS = {prior.__name__: prior for prior in (SecondOrderPrior, CrossingPrior, PCFGPrior)}


@dataclass(frozen=True)
class Architecture:
    """All that is needed to build an untrained model from the built-in parts."""

    prior: str  # markov, dmv or extended-dmv
    emission: str  # flow, gaussian or discrete
    states: int
    size: int  # of a vector, or of the vocabulary
    layers: int = 0
    hidden: int | None = None  # the width of the couplings' networks
    per_tag: bool = False  # whether each tag has a variance of its own
    learn_variance: bool = False

    def build(self) -> StructuredModel:
        emission: PyroModule
        if self.emission == "discrete":
            emission = CategoricalEmission(self.states, self.size)
        else:
            emission = GaussianEmission(
                self.states, self.size, per_tag=self.per_tag, learn_variance=self.learn_variance
            )
        if self.emission == "flow":
            emission = FlowEmission(emission, nice(self.size, self.layers, self.hidden))
        if self.prior == "markov":
            return TagModel(MarkovPrior(self.states), emission)
        return TreeModel(DMVPrior(self.states, self.prior == "extended-dmv"), emission)


def architecture_of(model: StructuredModel) -> Architecture | None:
    """Return the model's architecture, or None if any part of it is the user's own or the zoo's."""
    prior = _name_of_prior(model)
    if prior is None or _has_latent_attributes(model):
        return None
    return _architecture_with(prior, model.emission)


def plain_parts(emission: object) -> tuple[GaussianEmission, list[AdditiveCoupling]] | None:
    """Return the Gaussian of an emission and its couplings, or None if it has any other part."""
    couplings: list = []
    if type(emission) is FlowEmission and type(emission.flow) is ComposeTransformModule:
        couplings, emission = emission.flow.parts, emission.base
    if type(emission) is not GaussianEmission or _has_latent_attributes(emission):
        return None
    if not all(map(_is_unaltered_coupling, couplings)):
        return None
    return emission, couplings


def model_to_state(model: StructuredModel) -> State:
    """Return the model's weights and, unless it has parts of the user's own, how to build it."""
    architecture = architecture_of(model)
    meta: Json = {"architecture": asdict(architecture) if architecture else None}
    zoo = _zoo_description(model)
    if zoo is not None:
        meta["zoo"] = zoo
    arrays = with_prefix("model/", to_arrays(model.state_dict()))
    return meta, arrays | with_prefix("medians/", to_arrays(model.medians))


def model_from_state(state: State, model: StructuredModel | None) -> StructuredModel | None:
    """Load the saved weights into `model`, or into a new model if it is None.

    Return None if a new model is needed, but the saved one has parts of the user's own.
    """
    meta, arrays = state
    weights = to_tensors(without_prefix("model/", arrays))
    if model is None:
        if meta["architecture"] is None and "zoo" not in meta:
            return None
        any_weight = next(iter(weights.values()))
        with torch.random.fork_rng([]):  # A new module draws its weights.
            model = _build_saved(meta).to(any_weight.dtype)
    if "format_version" in meta:  # Only a migrated file has that.
        weights |= _parts_that_were_not_saved(model, weights)
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"it does not fit the model: {' '.join(str(error).split())}") from error
    model.set_medians(to_tensors(without_prefix("medians/", arrays)))
    model.is_trained = True
    return model.eval()


def _parts_that_were_not_saved(model: StructuredModel, weights: Mapping[str, object]) -> dict:
    """Return the model's own values of the loose parts of its flow, which older files lack."""
    state = model.state_dict()
    missing = {name: state[name] for name in state.keys() - weights if ".loose_parts." in name}
    if missing:
        warnings.warn(
            "this older file lacks the parts of the flow that are not modules, such as a "
            "permutation; build `model` with the same ones that it was trained with",
            stacklevel=2,
        )
    return missing


def _has_latent_attributes(module: torch.nn.Module) -> bool:
    """Whether any part has been given a `PyroSample`."""
    return any(getattr(part, "_pyro_samples", None) for part in module.modules())


def _is_unaltered_coupling(coupling: object) -> bool:
    if type(coupling) is not AdditiveCoupling or type(coupling.net) is not torch.nn.Sequential:
        return False
    expected_layers = [torch.nn.Linear, torch.nn.ReLU] * 2 + [torch.nn.Linear]
    has_all_weights_and_biases = len(list(coupling.parameters())) == 6
    return list(map(type, coupling.net)) == expected_layers and has_all_weights_and_biases


def _name_of_prior(model: StructuredModel) -> str | None:
    prior = model.prior
    if type(model) is TagModel and type(prior) is MarkovPrior:
        return "markov"
    if type(model) is TreeModel and type(prior) is DMVPrior:
        return "extended-dmv" if prior.attachment.size(2) == 2 else "dmv"
    return None


def _architecture_with(prior: str, emission: object) -> Architecture | None:
    if type(emission) is CategoricalEmission:
        states, words = emission.logits.shape
        return Architecture(prior, "discrete", states, words)
    parts = plain_parts(emission)
    if parts is None:
        return None
    gaussian, couplings = parts
    widths = {coupling.hidden for coupling in couplings}
    alternate = all(coupling.flip == bool(index % 2) for index, coupling in enumerate(couplings))
    if len(widths) > 1 or not alternate:
        return None
    states, dimensions = gaussian.mean.shape
    return Architecture(
        prior,
        "gaussian" if gaussian is emission else "flow",
        states,
        dimensions,
        layers=len(couplings),
        hidden=max(widths, default=None),
        per_tag=len(gaussian.base_variance) > 1,
        learn_variance=gaussian.log_ratio is not None,
    )


def _zoo_description(model: StructuredModel) -> Json | None:
    """Return the model's parts from the zoo, and an architecture for the rest.

    Return None if it has no such part, or has one of the user's own. In the architecture, a
    built-in part holds the place of each part from the zoo.
    """
    parts = {}
    for place in "prior", "emission":
        part = getattr(model, place)
        name = type(part).__name__
        if type(part) is _class_of_part(name):
            parts[place] = name, part.settings
    if not parts or type(model) not in (TagModel, TreeModel) or _has_latent_attributes(model):
        return None
    prior = _name_of_prior(model)
    if "prior" in parts:
        prior = "markov" if type(model) is TagModel else "dmv"
    if prior is None:
        return None
    rest = _architecture_with(prior, model.emission)
    if "emission" in parts:
        _, settings = parts["emission"]
        rest = Architecture(prior, "discrete", settings["states"], size=1)
    return {"rest": asdict(rest), "parts": parts} if rest else None


def _build_saved(meta: Json) -> StructuredModel:
    if meta["architecture"]:
        return Architecture(**meta["architecture"]).build()
    model = Architecture(**meta["zoo"]["rest"]).build()
    parts = {"prior": model.prior, "emission": model.emission}
    for place, (name, settings) in meta["zoo"]["parts"].items():
        part_class = _class_of_part(name)
        if part_class is None:
            raise InputError(f"it has the part {name}, which this release lacks: upgrade")
        parts[place] = part_class(**settings)
    return type(model)(**parts)


def _class_of_part(name: str) -> Any:
    """Return the class that a saved model may name so, if there is one."""
    return from_zoo(PARTS[name], name) if name in PARTS else _OTHER_PRIORS.get(name)
