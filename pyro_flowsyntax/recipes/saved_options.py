"""The options that a model is saved with, and those of them that `init` carries into a new run."""

import os
from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from ..plugins import PRESETS
from .options import Options, ParserOptions, TaggerOptions
from .stage import Stage, first_setting, settings_in_use, with_settings
from .validation import is_plain

# The number of epochs is left out, since it says how much work one run does.
_SCHEDULE = "batch_size", "learning_rate", "noise", "conditional", "max_length"


def carried_preset(options: Options, saved: Mapping[str, Any]) -> str:
    """Return the preset that the user gave, or else the `init` model's, or else "default".

    A rival's preset is not carried over, since its stages are written for an untrained model.
    """
    if options.preset is not None:
        return options.preset
    if options.stages is None and saved.get("preset") not in (None, *PRESETS):
        return saved["preset"]
    return "default"


def with_carried_options(
    stages: Sequence[Stage], options: Options, saved: Mapping[str, Any]
) -> list[Stage]:
    """Return the recipe's stages, with the options that the `init` model was trained with.

    A recipe that the user has just chosen keeps its own settings. The user's options are applied
    afterwards, and so take precedence.
    """
    has_new_recipe = options.preset is not None or options.stages is not None
    carried = {} if has_new_recipe else {name: saved.get(name) for name in _SCHEDULE}
    if isinstance(options, ParserOptions):
        for name, value in _carried_tree_options(options, saved).items():
            if not (has_new_recipe and first_setting(stages, name)):
                carried[name] = value
    return with_settings(stages, carried)


def _carried_tree_options(options: ParserOptions, saved: Mapping[str, Any]) -> dict[str, Any]:
    carried = {name: saved.get(name) for name in ("heads", "start", "word_order")}
    if options.heads not in (None, saved.get("heads")):
        carried["start"] = None  # It was chosen to suit the other heads.
    if options.start == "transfer":
        carried["heads"] = None
    return carried


def options_in(stages: Sequence[Stage]) -> dict[str, Any]:
    """Return the value of each option that the stages have as a setting, in the form of JSON."""
    settings = ChainMap(*map(settings_in_use, stages))
    resolved = {}
    for option in [*fields(ParserOptions), *fields(TaggerOptions)]:
        if option.name in settings and is_plain(option.type):
            resolved[option.name] = settings[option.name]
    if settings.get("new_layers"):
        resolved |= {"emission": "flow", "layers": settings["new_layers"]}
    resolved.pop("trust_pickle", None)  # Trust is given to one run.
    if word_order := first_setting(stages, "word_order"):
        resolved["word_order"] = list(word_order)
    for name in "vectors", "pretrained":
        source = first_setting(stages, name)
        if source is not None:
            resolved[name] = _name_without_folders(source, may_be_hub_name=name == "pretrained")
    return resolved


def _name_without_folders(source: object, may_be_hub_name: bool) -> str:
    """Return a name for the vectors' source, without folders that a shared model would reveal."""
    if not isinstance(source, str | os.PathLike):
        return type(source).__name__
    is_hub_name = may_be_hub_name and not Path(source).exists()
    return str(source) if is_hub_name else Path(source).name
