"""The keyword options of `train_tagger` and `train_parser`, and their checks. Imports no torch."""

import os
import warnings
from collections.abc import Mapping
from numbers import Integral, Real

from ..errors import InputError
from ..plugins import PRESETS

CHOICES = {
    "emission": ("flow", "gaussian", "discrete"),
    "kind": ("combined", "fasttext", "skipgram"),
    "variance": ("shared", "per-tag"),
    "preset": ("default", "paper", *PRESETS),
    "heads": ("content", "function"),
    "start": ("transfer", "roles", "paper"),
    "gold_tags": ("upos", "xpos"),
}
_LEAST = dict.fromkeys(["layers", "epochs", "seed"], 0)
_LEAST |= dict.fromkeys(
    ["restarts", "batch_size", "jobs", "threads", "iterations", "epoch_words"], 1
)
_LEAST |= dict.fromkeys(["states", "dimensions", "max_length"], 2)
_NEW_TAGGER = "kind", "dimensions", "pretrained", "restarts"
_NEW_PARSER = "heads", "start", "word_order", "extended", "gold_tags"
# Each option, and those that it leaves no part to play.
_EXCLUDES = {
    "model": ("states", "emission", "layers", "variance", "learn_variance", "extended"),
    "vectors": ("kind", "dimensions", "pretrained"),
    "init": ("kind", "dimensions", "pretrained", "restarts", "tagger", *_NEW_PARSER),
    "labelled": ("known",),
    "optimiser": ("learning_rate",),
    "stages": ("preset",),
    "tagger": (*_NEW_TAGGER, "gold_tags"),
    "gold_tags": (*_NEW_TAGGER, "labelled", "vectors", "text", "layers", "variance"),
}


def checked_value(name: str, value: object) -> object:
    """The value of an option, or of a stage's field of that name, as a plain Python one."""
    if getattr(value, "ndim", None) == 0:  # numpy's and torch's scalars
        value = value.item()  # type: ignore[attr-defined]
    if value is None and name not in ("seed", "jobs", "preset"):
        return value
    if name == "vectors" and isinstance(value, Mapping):
        raise InputError("`vectors` takes a path, gensim KeyedVectors, or an array per sentence")
    if name in CHOICES and value not in CHOICES[name]:
        raise InputError(f"`{name}` must be one of {', '.join(CHOICES[name])}, not {value!r}")
    if name in _LEAST and not (isinstance(value, Integral) and int(value) >= _LEAST[name]):
        raise InputError(
            f"`{name}` must be a whole number of at least {_LEAST[name]}, not {value!r}"
        )
    number = float(value) if isinstance(value, Real) else -1
    if name in ("learning_rate", "clip") and not 0 < number < float("inf"):
        raise InputError(f"`{name}` must be above 0, not {value!r}")
    if name in ("noise", "shrinkage") and not 0 <= number < float("inf"):
        raise InputError(f"`{name}` must be 0 or more, not {value!r}")
    if name == "conditional" and not 0 <= number <= 1:
        raise InputError(f"`{name}` must lie between 0 and 1, not {value!r}")
    if name == "callback" and not callable(value):
        raise InputError(f"`{name}` takes a function of the epoch and the model, not {value!r}")
    return value


def checked_options(options: Mapping[str, object]) -> dict:
    """The options that were given a value, if they agree with each other."""
    given = {name: checked_value(name, value) for name, value in options.items()}
    given = {name: value for name, value in given.items() if value is not None}
    if given.get("preset") == "default":
        del given["preset"]
    for first, others in _EXCLUDES.items():
        for other in others:
            anew = first == "init" and other in _NEW_PARSER[:3] and "labelled" in given
            if first in given and other in given and not anew:
                raise InputError(f"`{first}` cannot be combined with `{other}`")
    emission = given.get("emission")
    for first in "init", "tagger":
        if first in given and names_words(given.get("vectors")):
            raise InputError(f"`{first}` cannot be combined with `vectors`: it keeps its own")
    if given.get("layers") and emission not in (None, "flow"):
        raise InputError(f'`layers` needs `emission="flow"`, not {emission}')
    if emission == "discrete" and (given.get("variance") or given.get("learn_variance")):
        raise InputError('`emission="discrete"` has no variance to set or learn')
    if "gold_tags" in given and emission not in (None, "discrete"):
        raise InputError("`gold_tags` trains on tags alone, so its emission is discrete")
    for other in ("labelled", "known", "model", "init") if given.get("preset") in PRESETS else ():
        if other in given:
            raise InputError(f"the preset {given['preset']} cannot be combined with `{other}`")
    if "conditional" in given and "labelled" not in given:
        raise InputError("`conditional` weighs the `labelled` sentences, and there are none")
    if given.get("resume") and "checkpoints" not in given:
        raise InputError("`resume` needs the `checkpoints` folder of the broken run")
    return given


def names_words(vectors: object) -> bool:
    """Whether the `vectors` option is a table of words, and not one array per sentence."""
    return isinstance(vectors, str | os.PathLike) or hasattr(vectors, "index_to_key")


def ignore(name: str, reason: str) -> None:
    warnings.warn(f"ignoring `{name}`: {reason}", stacklevel=2)
