"""The stages of training, and the recipes made of them: what the trainers' `stages` takes."""

from .recipes.parsing import BuildParser
from .recipes.presets import PAPER_PARSER, PAPER_TAGGER, PARSER, TAGGER
from .recipes.supervise import Supervise
from .recipes.svi import SVI
from .recipes.tag_start import Refit, TagStart
from .recipes.tagging import BuildTagger
from .recipes.tree_start import TreeStart

__all__ = ["PAPER_PARSER", "PAPER_TAGGER", "PARSER", "TAGGER"]
__all__ += ["SVI", "BuildParser", "BuildTagger", "Refit", "Supervise", "TagStart", "TreeStart"]
