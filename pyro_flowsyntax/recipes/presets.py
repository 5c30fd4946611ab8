"""The recipes. docs/model.md gives the reasons for their settings."""

from collections.abc import Mapping, Sequence

from ..errors import InputError
from ..plugins import PRESETS, from_zoo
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
    TagStart(),
    SVI(epochs=6, learning_rate=0.015, batch_size=128, epoch_words=1_000_000),
    Refit(),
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
    BuildTagger(kind="skipgram", layers=8, one_number=True),
    TagStart(
        restarts=10,
        words=None,
        tempered=False,
        svi=Schedule(epochs=50, learning_rate=0.001, decay=False),
    ),
    SVI(epochs=50, learning_rate=0.01, decay=False, noise=0, clip=5),
    Supervise(),
)

PAPER_PARSER: tuple[Stage, ...] = (
    BuildParser(
        tagger_stages=PAPER_TAGGER, layers=8, true_case=False, max_length=10, training_words=None
    ),
    TreeStart(start="paper", iterations=10, widening=None, length_penalty=0),
    SVI(epochs=15, learning_rate=0.01, decay=False, noise=0, clip=5),
    _FROM_TREES,
)


def preset_for(kind: str, options: Mapping[str, object]) -> Sequence[Stage]:
    """The stages of the "tagger" or "parser" that these options ask for."""
    name, emission = options.get("preset"), options.get("emission")
    if name not in PRESETS:
        usual, paper = (TAGGER, PAPER_TAGGER) if kind == "tagger" else (PARSER, PAPER_PARSER)
        return paper if name else usual
    own, file = PRESETS[name]  # type: ignore[index]
    if own != kind:
        raise InputError(f"the preset {name} is for a {own}, not a {kind}")
    recipe = from_zoo(file, "PRESETS")[name]
    if emission in (None, "discrete", recipe[0].emission):
        if options.get("layers") and emission is None:
            raise InputError(f'with the preset {name}, `layers` needs `emission="flow"`')
        return recipe
    if name not in (paired := from_zoo(file, "ON_VECTORS") or {}):
        raise InputError(f"the preset {name} has an emission of its own, so leave out `emission`")
    return paired[name]
