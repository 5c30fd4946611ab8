"""The options that `train_tagger` and `train_parser` share. Imports no torch."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from ..errors import InputError

CHOICES = {
    "emission": ("flow", "gaussian", "discrete"),
    "kind": ("combined", "fasttext", "skipgram"),
    "variance": ("shared", "per-tag"),
    "preset": ("default", "paper"),
    "heads": ("content", "function"),
    "start": ("roles", "paper"),
    "gold_tags": ("upos", "xpos"),
}
_LEAST = {
    "states": 2,
    "dimensions": 2,
    "layers": 0,
    "epochs": 0,
    "restarts": 1,
    "batch_size": 1,
    "seed": 0,
    "jobs": 1,
    "max_length": 2,
}


def check_option(name: str, value: Any) -> None:
    flag = "--" + name.replace("_", "-")
    if value is None and name not in ("seed", "jobs", "preset"):
        return
    if name == "vectors" and isinstance(value, Mapping):
        raise InputError("`vectors` takes a path, gensim KeyedVectors, or an array per sentence")
    if name in CHOICES and value not in CHOICES[name]:
        raise InputError(f"{flag} must be one of {', '.join(CHOICES[name])}, not {value!r}")
    if name in _LEAST and not (isinstance(value, Integral) and int(value) >= _LEAST[name]):
        raise InputError(f"{flag} must be a whole number of at least {_LEAST[name]}, not {value!r}")
    if name == "learning_rate" and not 0 < value < float("inf"):
        raise InputError(f"{flag} must be above 0, not {value!r}")
    if name == "noise" and not 0 <= value < float("inf"):
        raise InputError(f"{flag} must be 0 or more, not {value!r}")


@dataclass(frozen=True, kw_only=True)
class Options:
    """None leaves the choice to the preset, or to `init`. docs/python.md describes each."""

    # words
    text: Any = None
    vectors: Any = None
    kind: str | None = None
    dimensions: int | None = None
    vocabulary: Sequence[str] | None = None
    trust_pickle: bool = False
    split: bool = False
    # the model
    states: int | None = None
    emission: str | None = None
    layers: int | None = None
    variance: str | None = None
    learn_variance: bool | None = None
    init: Any = None
    model: Any = None
    # tags that are known
    labelled: Any = None
    known: Any = None
    # training
    preset: str = "default"
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    noise: float | None = None
    restarts: int | None = None
    seed: int = 0
    guide: Any = None
    optimiser: Any = None
    elbo: Any = None
    # running
    device: str | None = None
    jobs: int = 1
    scheduler: str | None = None
    checkpoints: str | os.PathLike[str] | None = None
    resume: bool = False
    progress: bool = True

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_option(name, value)
        shape = "states", "emission", "layers", "variance", "learn_variance"
        self._exclude("model", *shape, "init")
        self._exclude("vectors", "kind", "dimensions")
        self._exclude("init", "kind", "dimensions", "restarts")
        self._exclude("labelled", "known")
        self._exclude("optimiser", "learning_rate")
        if self.layers and self.emission not in (None, "flow"):
            raise InputError(f"--layers needs --emission flow, not {self.emission}")
        if self.emission == "discrete":
            for name in "variance", "learn_variance":
                if getattr(self, name):
                    raise InputError("--emission discrete has no variance to set or learn")
        if self.guide is not None and self.model is None:
            raise InputError("a guide needs the `model` that it was built for")
        if self.resume and self.checkpoints is None:
            raise InputError("`resume` needs the `checkpoints` folder of the broken run")

    def _exclude(self, first: str, *others: str) -> None:
        for other in others:
            if getattr(self, first) is not None and getattr(self, other) is not None:
                flags = (f"--{name.replace('_', '-')}" for name in (first, other))
                raise InputError("{} cannot be combined with {}".format(*flags))


@dataclass(frozen=True, kw_only=True)
class ParserOptions(Options):
    tagger: Any = None
    heads: str | None = None
    start: str | None = None
    extended: bool | None = None
    max_length: int | None = None
    gold_tags: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        of_a_new_tagger = "kind", "dimensions", "labelled", "restarts"
        self._exclude("tagger", *of_a_new_tagger, "gold_tags")
        self._exclude("gold_tags", *of_a_new_tagger, "vectors", "text", "layers", "variance")
        self._exclude("init", "tagger", "heads", "start", "extended", "gold_tags", "labelled")
        self._exclude("model", "extended")
        if self.vocabulary is not None:
            raise InputError("`vocabulary` is for taggers: a discrete parser emits tags")
        if not per_token(self.vectors):
            self._exclude("tagger", "vectors")
        if self.gold_tags and self.emission not in (None, "discrete"):
            raise InputError("--gold-tags trains on tags alone, so its emission is discrete")


def per_token(vectors: Any) -> bool:
    """Whether the `vectors` option is one array per sentence, and not a table of words."""
    named = isinstance(vectors, str | os.PathLike) or hasattr(vectors, "index_to_key")
    return vectors is not None and not named
