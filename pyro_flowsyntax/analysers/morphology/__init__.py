"""Labellers of words: each fills one more column of sentences whose tags have been decoded.

To add one, subclass `WordLabeller`, list it in `WORD_LABELLERS`, and have a stage put it in
`tagger.labellers`. A parser uses those of its tagger.
"""

from .features import FeatureLabeller
from .labeller import WordLabeller
from .lemmas import LemmaLabeller
from .own_tags import OwnTagLabeller

WORD_LABELLERS: dict[str, type[WordLabeller]] = {
    labeller.kind: labeller for labeller in (LemmaLabeller, FeatureLabeller, OwnTagLabeller)
}
