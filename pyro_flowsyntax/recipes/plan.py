"""From what the user asked for, and the facts about the inputs, to the stages that will run.

Every decision about a run is made here or in plan_tagger.py and plan_parser.py, and none reads a
file or trains anything. The stages then do as they are told.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import InputError
from ..plugins import PRESETS
from .build_tagger import BuildTagger
from .facts import Facts
from .model_settings import ContinueSettings
from .options import Options
from .plan_parser import plan_parser_stages
from .plan_shared import without_idle_stages
from .plan_tagger import plan_tagger_stages
from .plan_text import describe_stages
from .plan_transfer import check_contextual, check_word_lists, gives_word_lists
from .presets import preset_stages
from .saved_options import carried_preset, options_in, with_carried_options
from .stage import Stage, first_setting, settings_of, with_settings
from .svi import SVI

# These options concern the whole run. Every other one must be a setting of some stage.
_OF_THE_RUN = {"text", "known", "labelled", "init", "forget", "preset", "stages", "seed", "split"}
_OF_THE_RUN |= {"dictionary", "related"}
_OF_THE_RUN |= {"device", "threads", "jobs", "scheduler", "checkpoints", "resume", "progress"}
# To give one of these is to ask for SVI.
_HOW_SVI_RUNS = "learning_rate", "batch_size", "optimiser", "elbo", "guide", "explicit"


@dataclass(frozen=True)
class Plan:
    """What a run will do. Printing it shows the stages and their settings.

    Attributes:
        summary: A sentence on whether a model is new, continued or built again.
        stages: The stages in order, each with its final settings.
        options: The options that the model will be saved with, defaults included.
        notes: A warning for each option that will have no effect, or that deserves care.
    """

    summary: str
    stages: Sequence[Stage]
    options: Mapping[str, Any]
    notes: Sequence[str]

    def __str__(self) -> str:
        preset = self.options.get("preset")
        recipe = f"the {preset} preset" if preset else "your own stages"
        heading = f"{self.summary}\nFollow {recipe}, with seed {self.options['seed']}:"
        notes = [f"Note: {note}" for note in self.notes]
        return "\n".join([heading, *describe_stages(self.stages), *notes])


def plan(options: Options, facts: Facts) -> Plan:
    """Return the plan of a run, or raise an `InputError` if the options do not suit the inputs."""
    saved = facts.init.options if facts.init else {}
    preset = carried_preset(options, saved)
    _check_per_token_vectors(options, facts)

    # A setting comes from the user's options, or else from the `init` model, or else the recipe.
    stages = _recipe(options, preset)
    stages = with_carried_options(stages, options, saved)
    stages = with_settings(stages, options.given())

    notes: list[str] = []
    if _skips_svi_by_default(options, facts, stages):
        stages = with_settings(stages, {"epochs": 0})
    plan_stages = plan_tagger_stages if options.trains == "tagger" else plan_parser_stages
    stages = plan_stages(stages, options.given(), facts, notes)
    check_contextual(stages, options.given(), facts)
    check_word_lists(stages, options.given(), facts, notes)
    _note_unused_svi_options(stages, options, notes)
    _check_trained_emission(stages, options, facts)
    _note_trained_parts(facts, notes)
    _note_words_without_vectors(stages, facts, notes)

    resolved = {**saved, **options_in(stages), "preset": preset}
    resolved["seed"] = saved.get("seed", 0) if options.seed is None else options.seed
    if facts.labels is None and "conditional" not in saved:
        resolved.pop("conditional", None)
    elif options.conditional is not None:  # It replaces the saved one, even if no stage reads it.
        resolved["conditional"] = options.conditional
    if options.stages is not None:
        del resolved["preset"]
    summary = _summary(options.trains, stages, facts)
    return Plan(summary, without_idle_stages(stages, facts), resolved, notes)


def _summary(kind: str, stages: Sequence[Stage], facts: Facts) -> str:
    if facts.init is None:
        return f"Train a new {kind}."
    if any(isinstance(stage, ContinueSettings) for stage in stages):
        return f"Continue training the `init` {kind} from its weights."
    if _makes_vectors(stages):
        return f"Build the `init` {kind} again, with its options, and with vectors for new words."
    return f"Build the `init` {kind} again, with its word vectors and its options."


def _recipe(options: Options, preset: str) -> Sequence[Stage]:
    """Return the user's own stages or the preset's, if they can take all the options."""
    if options.stages is None:
        stages = list(preset_stages(options.trains, preset, options.emission, options.layers))
    else:
        stages = list(options.stages)
    if not stages or not all(callable(stage) and not isinstance(stage, type) for stage in stages):
        raise InputError("`stages` takes a list of stages, such as `stages.TAGGER`")
    settings = {name for stage in stages for name in settings_of(stage)}
    unused = [name for name in options.given() if name not in settings | _OF_THE_RUN]
    if unused and options.stages is None:
        raise InputError(f"the preset {preset} has no use for `{unused[0]}`")
    if unused:
        raise InputError(f"none of the `stages` has a setting for `{unused[0]}`")
    return stages


def _check_per_token_vectors(options: Options, facts: Facts) -> None:
    given = options.given()
    for name in "text", "labelled", "kind", "dimensions", "pretrained", "vectors":
        if facts.per_token_vectors and name in given:
            raise InputError(f"per-token vectors cannot be combined with `{name}`")


def _skips_svi_by_default(options: Options, facts: Facts, stages: Sequence[Stage]) -> bool:
    """Whether the preset's epochs are replaced by none."""
    if options.epochs is not None or options.stages is not None or options.preset in PRESETS:
        return False
    is_new_built_in = facts.init is None and facts.own_model is None
    is_discrete = options.emission == "discrete" or first_setting(stages, "gold_tags") is not None
    if options.trains == "parser" and is_new_built_in and is_discrete:
        return True  # EM has already fitted all of it.
    asks_for_svi = any(name in options.given() for name in _HOW_SVI_RUNS)
    # SVI on unlabelled text pulls the states away from the labelled tags.
    if facts.labels is not None:
        return not asks_for_svi
    # A new list of words is no reason to move a tagger's classes, which may have names.
    only_adds_lists = options.trains == "tagger" and facts.init is not None
    return only_adds_lists and gives_word_lists(options.given()) and not asks_for_svi


def _check_trained_emission(stages: Sequence[Stage], options: Options, facts: Facts) -> None:
    """Refuse to make new vectors or new ids for an emission that has learned others."""
    if facts.own_model is None or "emission" not in facts.own_model.kept:
        return
    if facts.per_token_vectors or facts.tagger is not None:
        return
    if facts.own_model.dimensions:
        words, option = "word vectors", "vectors"
    elif options.trains == "tagger":
        words, option = "word ids", "vocabulary"
    else:
        return  # A parser's ids are tags.
    if first_setting(stages, option) is None:
        raise InputError(
            f"the model's emission is trained, and new {words} would not suit it; give its "
            f"`{option}`, or use `from_model` and pass the result as `init`"
        )


def _note_trained_parts(facts: Facts, notes: list[str]) -> None:
    """Note the parts of the user's model that EM must leave alone."""
    if facts.own_model is not None and facts.own_model.kept:
        parts = " and ".join(sorted(facts.own_model.kept))
        notes.append(f"keeping the weights that you gave the model's {parts}, in place of EM's")


def _makes_vectors(stages: Sequence[Stage]) -> bool:
    nested = [inner for stage in stages for inner in getattr(stage, "tagger_stages", ())]
    return any(isinstance(s, BuildTagger) and not s.reuse_vectors for s in [*stages, *nested])


def _note_words_without_vectors(stages: Sequence[Stage], facts: Facts, notes: list[str]) -> None:
    if facts.new_words is None or _makes_vectors(stages):
        return
    advice = "train a new model with these labels"
    if not facts.new_words.has_text_of_vectors:
        advice = f"give all the text that the vectors were trained on, or {advice}"
    notes.append(
        "the labelled sentences' tokenisation makes new words, for which the trained model has "
        f"no vectors; to give them some, {advice}"
    )


def _note_unused_svi_options(stages: Sequence[Stage], options: Options, notes: list[str]) -> None:
    runs_svi = any(isinstance(stage, SVI) and stage.epochs for stage in stages)
    if runs_svi or options.epochs is not None:
        return
    for name in "callback", "learning_rate", "batch_size", "noise", "optimiser":
        if name in options.given():
            notes.append(f"ignoring `{name}`: this run has no SVI, unless you give `epochs`")
