"""The recipes. docs/model.md gives the reasons for their settings."""

from ..training.svi import Schedule
from .parsing import BuildParser
from .run import Stage
from .supervise import Supervise
from .svi import SVI
from .tag_start import Refit, TagStart
from .tagging import BuildTagger
from .tree_start import TreeStart

_FROM_TREES = Supervise(
    pace=8, folds=2, sentences=8, table_rate=0.15, mean_rate=0.02, flow_rate=0.002, softening=2
)

TAGGER: tuple[Stage, ...] = (
    BuildTagger(layers=4),
    TagStart(restarts=4),
    SVI(epochs=6, learning_rate=0.015, batch_size=128, epoch_words=1_000_000),
    Refit(restarts=4),
    Supervise(),
)

PARSER: tuple[Stage, ...] = (
    BuildParser(tagger_stages=TAGGER, layers=4),
    TreeStart(),
    # Faster or longer training raises the likelihood further, and makes the trees worse.
    SVI(epochs=1, learning_rate=0.002, emission_rate=0.5),
    _FROM_TREES,
)

PAPER_TAGGER: tuple[Stage, ...] = (
    BuildTagger(kind="skipgram", layers=8),
    TagStart(
        restarts=10,
        words=None,
        tempered=False,
        svi=Schedule(epochs=50, learning_rate=0.001, decay=False),
    ),
    SVI(epochs=50, learning_rate=0.01, decay=False, noise=0),
    Supervise(),
)

PAPER_PARSER: tuple[Stage, ...] = (
    BuildParser(
        tagger_stages=PAPER_TAGGER, layers=8, true_case=False, max_length=10, training_words=None
    ),
    TreeStart(start="paper", iterations=20, widening=None, length_penalty=0),
    SVI(epochs=10, learning_rate=0.01, decay=False, noise=0),
    _FROM_TREES,
)
