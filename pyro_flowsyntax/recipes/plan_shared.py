"""The decisions that the plans of a tagger and of a parser share."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from ..analysers.label_record import Fingerprint, sentences_in
from ..errors import InputError
from .facts import Facts, TrainedFacts
from .flow_start import FlowStart
from .model_settings import ModelSettings, settings_for
from .morphology import LearnMorphology
from .stage import Stage, first_setting
from .supervise import Supervise
from .svi import SVI

S = TypeVar("S")
ARCHITECTURE_OPTIONS = "states", "emission", "layers", "variance", "learn_variance", "extended"


def find_build_stage(stages: Sequence[Stage], build_type: type[S]) -> S:
    """Return the stage that builds the model."""
    for stage in stages:
        if isinstance(stage, build_type):
            return stage
    raise InputError(f"the first of the `stages` must be {build_type.__name__}")


def trains_in_place(build: ModelSettings, stages: Sequence[Stage]) -> bool:
    """Whether the user's own Pyro model must be trained, and not a copy or a new model.

    That is so if it is given as `model`, or if there is a guide, which is built for one model.
    """
    return build.model is not None or first_setting(stages, "guide") is not None


def replacing(stages: Sequence[Stage], old: object, new: Stage) -> list[Stage]:
    return [new if stage is old else stage for stage in stages]


def without_idle_stages(stages: Sequence[Stage], facts: Facts) -> list[Stage]:
    """Return the stages that have something to do."""
    runs_svi = any(isinstance(stage, SVI) and stage.epochs for stage in stages)
    builds_flow = first_setting(stages, "emission") == "flow"
    adds_flow = bool(first_setting(stages, "new_layers"))

    def is_idle(stage: Stage) -> bool:
        if isinstance(stage, FlowStart):
            return not (runs_svi and (builds_flow or adds_flow))
        if isinstance(stage, SVI):
            return stage.epochs == 0 and stage.guide is None  # A guide still gives its medians.
        if isinstance(stage, LearnMorphology):
            return facts.labels is None and not facts.has_dictionary
        return isinstance(stage, Supervise) and facts.labels is None

    return [stage for stage in stages if not is_idle(stage)]


def missing_labels(model: TrainedFacts, facts: Facts) -> frozenset[Fingerprint]:
    """Return the labels that a model has learned, and that this run is not given."""
    if facts.labels is None:
        return model.learned
    return model.learned - facts.labels.fingerprints


def check_nothing_is_forgotten(models: Sequence[TrainedFacts], facts: Facts, forget: bool) -> None:
    """Refuse to train these models again without labels that they learned, unless told to."""
    missing = [label for model in models for label in missing_labels(model, facts)]
    if not missing or forget:
        return
    learned = sentences_in(label for model in models for label in model.learned)
    lack = f"{len(sentences_in(missing)):,} of the {len(learned):,} labelled sentences"
    given_again = sentences_in(facts.labels.fingerprints) if facts.labels else set()
    if sentences_in(missing) <= given_again:
        lack = f"the {' and '.join(sorted({kind for _, kind in missing}))} of {lack}"
    advice = "give every labelled file again with `labelled`, or drop those with `forget=True`"
    if any(model.holds_sentences for model in models):
        advice += "; this older model file holds them, and CHANGELOG.md says how to write them out"
    raise InputError(f"this run lacks {lack} that the model has learned; {advice}")


def check_has_the_tags(model: TrainedFacts, tags: frozenset[str]) -> None:
    """Refuse labels with a tag that a model cannot give, if it cannot be built again."""
    missing = tags - set(model.tag_names)
    if missing:
        raise InputError(
            f"`labelled` has the tag {min(missing)}, and cannot add it to a trained rival or "
            "model of your own; start from a new model"
        )


def new_flow_layers(init: TrainedFacts, asked: Mapping[str, Any], default_layers: int) -> int:
    """Return how many couplings to add to a continued model. Refuse any other change to it.

    `asked` holds the options that the user gave.
    """
    architecture = init.architecture
    current = settings_for(architecture) if architecture else {}
    current["states"] = len(init.tag_names)
    asks_for_flow = asked.get("emission") == "flow" or bool(asked.get("layers"))
    new_layers = 0
    if current.get("emission") == "gaussian" and asks_for_flow:
        new_layers = asked.get("layers") or default_layers
        current |= {"emission": "flow", "layers": new_layers}
    for name in ARCHITECTURE_OPTIONS:
        if name in asked and asked[name] != current.get(name):
            value = current.get(name, "of its own")
            raise InputError(f"the `init` model has `{name}` {value}, which cannot change")
    return new_layers


def rebuilt_architecture(old: TrainedFacts, asked: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that build a model like `old`, apart from what the user has `asked`."""
    assert old.architecture is not None
    settings: dict[str, Any] = settings_for(old.architecture)
    if asked.get("layers"):
        settings["emission"] = "flow"
    if asked.get("emission") == "flow" and not settings["layers"]:
        del settings["layers"]  # The recipe's number is used.
    return settings | {name: asked[name] for name in ARCHITECTURE_OPTIONS if name in asked}


def note_dropped_labels(model: TrainedFacts, facts: Facts, notes: list[str]) -> None:
    """Add a note if a model keeps its weights, but is not given all the labels that it learned."""
    if missing_labels(model, facts):
        notes.append(
            "keeping weights that have learned the dropped labels: what those taught may remain, "
            "or may be undone"
        )
