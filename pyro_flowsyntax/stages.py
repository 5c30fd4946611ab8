"""The stages of training, and the recipes that are made of them, for the option `stages`."""

from .recipes.build_parser import BuildParser
from .recipes.build_tagger import BuildTagger
from .recipes.flow_start import FlowStart
from .recipes.morphology import LearnMorphology
from .recipes.presets import PAPER_PARSER, PAPER_TAGGER, PARSER, TAGGER
from .recipes.supervise import Supervise
from .recipes.svi import SVI
from .recipes.tag_start import Refit, TagStart
from .recipes.teach import Teach
from .recipes.transfer import Transfer
from .recipes.tree_start import TreeStart

__all__ = ["PAPER_PARSER", "PAPER_TAGGER", "PARSER", "TAGGER"]
__all__ += ["SVI", "BuildParser", "BuildTagger", "Refit", "Supervise", "TagStart", "TreeStart"]
__all__ += ["FlowStart", "LearnMorphology", "Teach", "Transfer"]
