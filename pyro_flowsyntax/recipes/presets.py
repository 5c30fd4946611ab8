"""The recipes. docs/model.md gives the reasons for their settings."""

from collections.abc import Sequence

from ..errors import InputError
from ..plugins import PRESETS, from_zoo
from ..training.svi import Schedule
from .build_parser import BuildParser
from .build_tagger import BuildTagger
from .flow_start import FlowStart
from .morphology import LearnMorphology
from .stage import Stage
from .supervise import Supervise
from .svi import SVI
from .tag_start import Refit, TagStart
from .teach import Teach
from .transfer import Transfer
from .tree_start import TreeStart

_SUPERVISE_PARSER = Supervise(
    pace=8, folds=2, sentences=8, table_rate=0.15, mean_rate=0.02, flow_rate=0.002, softening=2
)

TAGGER: tuple[Stage, ...] = (
    BuildTagger(layers=4),
    TagStart(),
    SVI(epochs=6, learning_rate=0.015, batch_size=128, epoch_words=1_000_000),
    Refit(),
    Supervise(),
    LearnMorphology(),
    Transfer(),
    Teach(),
)

PARSER: tuple[Stage, ...] = (
    BuildParser(tagger_stages=TAGGER, layers=4),
    TreeStart(),
    # Faster or longer training raises the likelihood further, and makes the trees worse.
    SVI(epochs=1, learning_rate=0.002, emission_rate=0.5),
    _SUPERVISE_PARSER,
)

# Without noise, the flow needs `FlowStart` and vectors that are not centred. See docs/flows.md.
PAPER_TAGGER: tuple[Stage, ...] = (
    BuildTagger(kind="skipgram", layers=8, one_number=True, standardise=False),
    TagStart(
        restarts=10,
        words=None,
        tempered=False,
        svi=Schedule(epochs=50, learning_rate=0.001, decay=False),
    ),
    FlowStart(),
    SVI(epochs=50, learning_rate=0.01, decay=False, noise=0),
    Supervise(),
)

PAPER_PARSER: tuple[Stage, ...] = (
    BuildParser(
        tagger_stages=PAPER_TAGGER, layers=8, true_case=False, max_length=10, training_words=None
    ),
    TreeStart(start="paper", iterations=10, widening=None, length_penalty=0),
    SVI(epochs=15, learning_rate=0.01, decay=False, noise=0, clip=5),
    _SUPERVISE_PARSER,
)


def preset_stages(
    kind: str, name: str, emission: str | None = None, layers: int | None = None
) -> Sequence[Stage]:
    """Return the stages of a preset.

    Args:
        kind: "tagger" or "parser".
        name: "default", "paper", or the name of a rival.
        emission: The emission that the user asked for. Some rivals have a recipe for vectors.
        layers: The number of couplings that the user asked for.
    """
    if name == "default":
        return TAGGER if kind == "tagger" else PARSER
    if name == "paper":
        return PAPER_TAGGER if kind == "tagger" else PAPER_PARSER
    kind_of_rival, file = PRESETS[name]
    if kind_of_rival != kind:
        raise InputError(f"the preset {name} is for a {kind_of_rival}, not a {kind}")
    if layers and emission is None:
        raise InputError(f'with the preset {name}, `layers` needs `emission="flow"`')
    stages = from_zoo(file, "PRESETS")[name]
    if emission in (None, "discrete", stages[0].emission):
        return stages
    on_vectors = from_zoo(file, "ON_VECTORS") or {}
    if name not in on_vectors:
        raise InputError(f"the preset {name} has an emission of its own, so leave out `emission`")
    return on_vectors[name]
