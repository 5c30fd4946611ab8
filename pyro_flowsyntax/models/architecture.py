"""The built-in models as plain descriptions, from which they can be built again."""

from dataclasses import dataclass

from pyro.distributions import ComposeTransformModule
from pyro.nn import PyroModule

from .emissions import CategoricalEmission, FlowEmission, GaussianEmission
from .priors import DMVPrior, MarkovPrior
from .structured import StructuredModel, TagModel, TreeModel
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


def architecture_of(model: StructuredModel) -> Architecture | None:
    """None if any part of the model is the user's own."""
    prior, emission = model.prior, model.emission
    if type(model) is TagModel and type(prior) is MarkovPrior:
        kind = "markov"
    elif type(model) is TreeModel and type(prior) is DMVPrior:
        kind = "extended-dmv" if prior.attachment.size(2) == 2 else "dmv"
    else:
        return None
    if any(getattr(part, "_pyro_samples", None) for part in model.modules()):
        return None
    if type(emission) is CategoricalEmission:
        return Architecture(kind, "discrete", *emission.logits.shape[:2])  # type: ignore[arg-type]
    family, widths = "gaussian", []
    if type(emission) is FlowEmission and type(emission.flow) is ComposeTransformModule:
        for number, part in enumerate(emission.flow.parts):
            if type(part) is not AdditiveCoupling or part.flip != bool(number % 2):
                return None
            widths.append(part.hidden)
        family, emission = "flow", emission.base
    if type(emission) is not GaussianEmission or len(set(widths)) > 1:
        return None
    states, size = emission.mean.shape
    variance = len(emission.base_variance) > 1, emission.log_ratio is not None
    return Architecture(
        kind, family, states, size, len(widths), max(widths, default=None), *variance
    )
