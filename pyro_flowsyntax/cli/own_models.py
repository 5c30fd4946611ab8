"""`--model MODULE:FUNCTION`: models that the user's own code builds.

This is the only place that imports the user's code, and only a name on the command line reaches it.
A model's file holds no such name.
"""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from inspect import signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from ..errors import InputError
from .shared import option

if TYPE_CHECKING:
    from ..models.structured import StructuredModel

OwnModels = Annotated[
    list[str] | None,
    option(
        "The function that builds the model, if it has parts of your own. Repeat it for the "
        "tagger inside a parser.",
        "--model",
        metavar="MODULE:FUNCTION",
    ),
]


class Built(NamedTuple):
    """What one of the user's functions returns."""

    model: "StructuredModel"
    guide: Callable[..., object] | None = None


def build_models(names: Sequence[str] | None, seed: int = 0) -> dict[str, Built]:
    """Call each named function, and return its model under "tagger" or "parser"."""
    from ..analysers.parser import Parser
    from ..models.structured import StructuredModel
    from ..training.isolation import isolated

    models: dict[str, Built] = {}
    for name in names or ():
        with isolated(seed):
            result = _call(name)
        is_pair = isinstance(result, tuple) and len(result) == 2
        model, guide = result if is_pair else (result, None)
        # A second model would run as a guide, without an error.
        is_guide = callable(guide) and not isinstance(guide, StructuredModel)
        if not isinstance(model, StructuredModel) or not (guide is None or is_guide):
            raise InputError(f"--model {name} must return a model, or a model and its guide")
        kind = "parser" if isinstance(model, Parser.model_type) else "tagger"
        if kind in models:
            raise InputError(f"--model gives two models for a {kind}")
        models[kind] = Built(model, guide)
    return models


def load_with(path: str, models: dict[str, Built], device: str | None = None) -> Any:
    """Return the saved tagger or parser, with its weights in these models."""
    from ..analysers.storage import describe_file, load

    given: dict[str, Any] = {kind: built.model for kind, built in models.items()}
    if given and describe_file(path)["kind"] == "parser":
        parser, tagger = given.get("parser"), given.get("tagger")
        return load(path, model=parser, tagger_model=tagger, device=device)
    if "parser" in given:
        raise InputError(f"{path} is a tagger, and --model gives a model for a parser")
    return load(path, model=given.get("tagger"), device=device)


def _call(name: str) -> Any:
    """Import MODULE, which may be the path of a file, and call its FUNCTION without arguments."""
    source, _, function_name = name.rpartition(":")
    folder, module_name = Path.cwd(), source
    if source.endswith(".py"):
        if not Path(source).is_file():
            raise InputError(f"cannot read {source}: there is no such file")
        folder, module_name = Path(source).resolve().parent, Path(source).stem
    if not function_name.isidentifier() or "" in module_name.split("."):
        raise InputError(f"--model takes MODULE:FUNCTION, such as my_models:build, not {name!r}")

    # Only for now, so that no file in the folder takes the place of a library that we import later.
    sys.path.insert(0, str(folder))
    try:
        module = import_module(module_name)
        origin = Path(getattr(module, "__file__", None) or "").resolve()
        if source.endswith(".py") and origin != Path(source).resolve():
            raise InputError(f"rename {source}: Python already has a module {module_name}")
        function = getattr(module, function_name, None)
        if not callable(function):
            raise InputError(f"the module {source} has no function {function_name}")
        try:
            signature(function).bind()
        except TypeError as error:
            raise InputError(f"--model {name} must need no arguments") from error
        return function()
    except ModuleNotFoundError as error:
        raise InputError(f"cannot import {source}: there is no module {error.name}") from error
    finally:
        sys.path.remove(str(folder))
