"""The built-in models as plain descriptions, from which they can be built again, and saved."""

from dataclasses import asdict, dataclass

import torch
from pyro.distributions import ComposeTransformModule
from pyro.nn import PyroModule

from ..errors import InputError
from ..plugins import PARTS, from_zoo
from ..state import Json, State, prefixed, under
from .emissions import CategoricalEmission, FlowEmission, GaussianEmission
from .priors import DMVPrior, MarkovPrior
from .structured import StructuredModel, TagModel, TreeModel
from .tensors import to_arrays, to_tensors
from .transforms import AdditiveCoupling, nice


@dataclass(frozen=True)
class Architecture:
    prior: str  # markov, dmv or extended-dmv
    emission: str  # flow, gaussian or discrete
    states: int
    size: int  # of a vector, or of the vocabulary
    layers: int = 0
    hidden: int | None = None
    per_tag: bool = False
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


def _draws_latents(module: torch.nn.Module) -> bool:
    return any(getattr(part, "_pyro_samples", None) for part in module.modules())


def plain_parts(emission: object) -> tuple[GaussianEmission, list[AdditiveCoupling]] | None:
    """The Gaussian of an emission and its couplings, or None if it has any other part."""
    couplings: list = []
    if type(emission) is FlowEmission and type(emission.flow) is ComposeTransformModule:
        couplings, emission = emission.flow.parts, emission.base
    if type(emission) is not GaussianEmission or _draws_latents(emission):
        return None
    return (emission, couplings) if all(map(_is_plain, couplings)) else None


def _is_plain(coupling: object) -> bool:
    if type(coupling) is not AdditiveCoupling or type(coupling.net) is not torch.nn.Sequential:
        return False
    usual = [torch.nn.Linear, torch.nn.ReLU] * 2 + [torch.nn.Linear]
    return [*map(type, coupling.net)] == usual and len([*coupling.parameters()]) == 6


def _prior_kind(model: StructuredModel) -> str | None:
    prior = model.prior
    if type(model) is TagModel and type(prior) is MarkovPrior:
        return "markov"
    if type(model) is TreeModel and type(prior) is DMVPrior:
        return "extended-dmv" if prior.attachment.size(2) == 2 else "dmv"
    return None


def _with_emission(kind: str, emission: object) -> Architecture | None:
    if type(emission) is CategoricalEmission:
        return Architecture(kind, "discrete", *emission.logits.shape[:2])  # type: ignore[arg-type]
    if not (parts := plain_parts(emission)):
        return None
    gaussian, couplings = parts
    widths = {coupling.hidden for coupling in couplings}
    if len(widths) > 1 or any(c.flip != bool(number % 2) for number, c in enumerate(couplings)):
        return None
    family, (states, size) = "gaussian" if gaussian is emission else "flow", gaussian.mean.shape
    variance = len(gaussian.base_variance) > 1, gaussian.log_ratio is not None
    hidden = max(widths, default=None)
    return Architecture(kind, family, states, size, len(couplings), hidden, *variance)


def architecture_of(model: StructuredModel) -> Architecture | None:
    """None if any part of the model is the user's own, or the zoo's."""
    kind = _prior_kind(model)
    return _with_emission(kind, model.emission) if kind and not _draws_latents(model) else None


def _with_zoo_parts(model: StructuredModel) -> Json | None:
    """The zoo's parts, and an architecture for the rest; None if any is the user's own."""
    parts = {}
    for place in "prior", "emission":
        part = getattr(model, place)
        name = type(part).__name__
        if name in PARTS and type(part) is from_zoo(PARTS[name], name):
            parts[place] = name, part.settings
    if not parts or type(model) not in (TagModel, TreeModel) or _draws_latents(model):
        return None
    usual = "markov" if type(model) is TagModel else "dmv"
    kind = usual if "prior" in parts else _prior_kind(model)
    form = kind and _with_emission(kind, model.emission)
    if kind and "emission" in parts:
        form = Architecture(kind, "discrete", parts["emission"][1]["states"], 1)
    return {"rest": asdict(form), "parts": parts} if form else None


def _built(meta: Json) -> StructuredModel:
    if meta["architecture"]:
        return Architecture(**meta["architecture"]).build()
    model = Architecture(**meta["zoo"]["rest"]).build()
    parts = {"prior": model.prior, "emission": model.emission}
    for place, (name, settings) in meta["zoo"]["parts"].items():
        if name not in PARTS:
            raise InputError(f"it has the part {name}, which this release lacks: upgrade")
        parts[place] = from_zoo(PARTS[name], name)(**settings)
    return type(model)(**parts)


def model_to_state(model: StructuredModel) -> State:
    architecture = architecture_of(model)
    arrays = prefixed("model/", to_arrays(model.state_dict()))
    arrays |= prefixed("medians/", to_arrays(model.medians))
    meta = {"architecture": architecture and asdict(architecture)}
    return meta | ({"zoo": zoo} if (zoo := _with_zoo_parts(model)) else {}), arrays


def model_from_state(state: State, model: StructuredModel | None) -> StructuredModel | None:
    """Fills `model`, or else a new one; None if that is needed and the user built the saved one."""
    meta, arrays = state
    weights = to_tensors(under("model/", arrays))
    if model is None:
        if meta["architecture"] is None and "zoo" not in meta:
            return None
        with torch.random.fork_rng([]):
            model = _built(meta).to(next(iter(weights.values())))
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(f"it does not fit the model: {' '.join(str(error).split())}") from error
    model.set_medians(to_tensors(under("medians/", arrays)))
    return model.eval()
