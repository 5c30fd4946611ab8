"""Learn tags and dependency trees without labels, with invertible projections in Pyro.

The names below are the public interface. Each is imported on first use, so that the command
line can start without waiting for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "analyses": ["Analyses"],
    "corpus": ["Sentence", "read_corpus", "write_corpus"],
    "distributions.dmv": ["DMV"],
    "distributions.markov": ["MarkovChain"],
    "errors": ["InputError", "TrainingError"],
    "metrics": ["evaluate_tags", "evaluate_trees"],
    "models.emissions": ["CategoricalEmission", "FlowEmission", "GaussianEmission"],
    "models.priors": ["DMVPrior", "MarkovPrior"],
    "models.structured": ["TagModel", "TreeModel"],
    "parser": ["Parser"],
    "pipeline.parsing": ["train_parser"],
    "pipeline.tagging": ["train_tagger"],
    "storage": ["load"],
    "tagger": ["Tagger"],
    "transforms": ["AdditiveCoupling", "nice"],
    "vectors.training": ["train_vectors"],
}
_SUBMODULES = ["plots", "samples"]
__all__ = sorted([*_SUBMODULES, *(name for names in _HOMES.values() for name in names)])

if TYPE_CHECKING:
    from . import plots as plots
    from . import samples as samples
    from .analyses import Analyses as Analyses
    from .corpus import Sentence as Sentence
    from .corpus import read_corpus as read_corpus
    from .corpus import write_corpus as write_corpus
    from .distributions.dmv import DMV as DMV
    from .distributions.markov import MarkovChain as MarkovChain
    from .errors import InputError as InputError
    from .errors import TrainingError as TrainingError
    from .metrics import evaluate_tags as evaluate_tags
    from .metrics import evaluate_trees as evaluate_trees
    from .models.emissions import CategoricalEmission as CategoricalEmission
    from .models.emissions import FlowEmission as FlowEmission
    from .models.emissions import GaussianEmission as GaussianEmission
    from .models.priors import DMVPrior as DMVPrior
    from .models.priors import MarkovPrior as MarkovPrior
    from .models.structured import TagModel as TagModel
    from .models.structured import TreeModel as TreeModel
    from .parser import Parser as Parser
    from .pipeline.parsing import train_parser as train_parser
    from .pipeline.tagging import train_tagger as train_tagger
    from .storage import load as load
    from .tagger import Tagger as Tagger
    from .transforms import AdditiveCoupling as AdditiveCoupling
    from .transforms import nice as nice
    from .vectors.training import train_vectors as train_vectors


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f".{home}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
