"""Learn tags and dependency trees without labels, with invertible projections in Pyro.

The names below are the public interface. Each is imported on first use, so that the command
line can start without waiting for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_NAMES_BY_MODULE = {
    "analysers.analyses": ["Analyses"],
    "corpus": ["Sentence", "iter_corpus", "read_corpus", "write_corpus"],
    "corpus.dictionary": ["read_dictionary"],
    "models.contract": ["check_structure"],
    "models.crossing": ["CrossingPrior", "CrossingTrees", "spanning_trees"],
    "models.distribution": ["SentenceDistribution"],
    "models.dmv": ["DMV"],
    "models.markov": ["MarkovChain"],
    "models.pcfg": ["PCFG", "PCFGPrior"],
    "models.second_order": ["SecondOrderChain", "SecondOrderPrior"],
    "errors": ["InputError", "TrainingError"],
    "evaluation.brackets": ["evaluate_brackets"],
    "evaluation.tags": ["evaluate_tags"],
    "evaluation.trees": ["evaluate_trees"],
    "models.emissions": ["CategoricalEmission", "FlowEmission", "GaussianEmission"],
    "models.priors": ["DMVPrior", "MarkovPrior"],
    "models.structured": ["TagModel", "TreeModel"],
    "analysers.parser": ["Parser"],
    "recipes.own_loop": ["encode", "initialise"],
    "recipes.trainers": ["plan_parser", "plan_tagger", "train_parser", "train_tagger"],
    "structs.potentials": ["ChainPotentials", "Potentials", "TreePotentials"],
    "structs.structure": ["Structure"],
    "analysers.storage": ["load"],
    "analysers.tagger": ["Tagger"],
    "models.transforms": ["AdditiveCoupling", "nice"],
    "vectors.training": ["train_vectors"],
}
_SUBMODULES = ["plots", "samples", "stages"]
__all__ = sorted([*_SUBMODULES, *(name for names in _NAMES_BY_MODULE.values() for name in names)])

if TYPE_CHECKING:
    from . import plots as plots
    from . import samples as samples
    from . import stages as stages
    from .analysers.analyses import Analyses as Analyses
    from .analysers.parser import Parser as Parser
    from .analysers.storage import load as load
    from .analysers.tagger import Tagger as Tagger
    from .corpus import Sentence as Sentence
    from .corpus import iter_corpus as iter_corpus
    from .corpus import read_corpus as read_corpus
    from .corpus import write_corpus as write_corpus
    from .corpus.dictionary import read_dictionary as read_dictionary
    from .errors import InputError as InputError
    from .errors import TrainingError as TrainingError
    from .evaluation.brackets import evaluate_brackets as evaluate_brackets
    from .evaluation.tags import evaluate_tags as evaluate_tags
    from .evaluation.trees import evaluate_trees as evaluate_trees
    from .models.contract import check_structure as check_structure
    from .models.crossing import CrossingPrior as CrossingPrior
    from .models.crossing import CrossingTrees as CrossingTrees
    from .models.crossing import spanning_trees as spanning_trees
    from .models.distribution import SentenceDistribution as SentenceDistribution
    from .models.dmv import DMV as DMV
    from .models.emissions import CategoricalEmission as CategoricalEmission
    from .models.emissions import FlowEmission as FlowEmission
    from .models.emissions import GaussianEmission as GaussianEmission
    from .models.markov import MarkovChain as MarkovChain
    from .models.pcfg import PCFG as PCFG
    from .models.pcfg import PCFGPrior as PCFGPrior
    from .models.priors import DMVPrior as DMVPrior
    from .models.priors import MarkovPrior as MarkovPrior
    from .models.second_order import SecondOrderChain as SecondOrderChain
    from .models.second_order import SecondOrderPrior as SecondOrderPrior
    from .models.structured import TagModel as TagModel
    from .models.structured import TreeModel as TreeModel
    from .models.transforms import AdditiveCoupling as AdditiveCoupling
    from .models.transforms import nice as nice
    from .recipes.own_loop import encode as encode
    from .recipes.own_loop import initialise as initialise
    from .recipes.trainers import plan_parser as plan_parser
    from .recipes.trainers import plan_tagger as plan_tagger
    from .recipes.trainers import train_parser as train_parser
    from .recipes.trainers import train_tagger as train_tagger
    from .structs.potentials import ChainPotentials as ChainPotentials
    from .structs.potentials import Potentials as Potentials
    from .structs.potentials import TreePotentials as TreePotentials
    from .structs.structure import Structure as Structure
    from .vectors.training import train_vectors as train_vectors


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f".{module}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
