"""The names that a model's parts have in Pyro.

A `PyroModule` names each site by its path, such as "prior.transition". That has two traps.

- The parameter store is global. If two modules give a parameter the same name, the second is never
  trained. So a model puts a name of its own before its parameters': "TagModel", or "TagModel_2" if
  the store has given that to another model. Sample sites are not stored, and keep their paths.
- A module that has run refuses to become a part of another. A `Part` does not.

This file is the only one that uses the private attributes of a `PyroModule` for naming.
"""

# ruff: noqa: SLF001

from functools import partial
from itertools import count

import pyro
from pyro.nn import PyroModule
from pyro.nn.module import _Context
from pyro.params.param_store import normalize_param_name
from torch import nn

from .weights import note_first_weights


class Part(PyroModule):
    """A `PyroModule` that can join another module, or take one in, after either has run."""

    def add_module(self, name: str, module: nn.Module | None) -> None:
        """Add a child module, and name its sites after this one."""
        nn.Module.add_module(self, name, module)
        if module is not None:
            path = f"{self._pyro_name}.{name}" if self._pyro_name else name
            _name_parts(module, path, self._pyro_context)

    def _pyro_set_supermodule(self, name: str, context: _Context) -> None:
        _name_parts(self, name, context)


class ModelScope(_Context):
    """What Pyro enters whenever a model, or one of its parts, is called. It names the parts.

    They are named for each call, since another model may share a part, and the store may change.
    """

    def __init__(self, model: PyroModule) -> None:
        super().__init__()
        self.model = model

    def __enter__(self) -> None:
        is_inside_users_module = self.model._pyro_context is not self
        if not self.active and not is_inside_users_module:
            _name_parts(self.model, _free_name(self.model), self)
        super().__enter__()

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)  # type: ignore[arg-type]
        self.used = bool(self.active)  # Pyro lets another module take only unused parts.


def give_own_scope(model: PyroModule) -> None:
    """Make a new model name its parts, as this file's docstring describes."""
    model._pyro_name = type(model).__name__
    model._pyro_context = ModelScope(model)


def _free_name(model: nn.Module) -> str:
    """Return the first of "TagModel", "TagModel_2", ... that holds no other model's parameters."""
    parameters = {
        path.removesuffix("_unconstrained"): parameter
        for path, parameter in model.named_parameters(remove_duplicate=False)
    }
    taken = set()
    for stored_name, stored in pyro.get_param_store().named_parameters():
        owner, _, path = normalize_param_name(stored_name).partition(".")
        path = path.removesuffix("_unconstrained")
        if path in parameters and parameters[path] is not stored:
            taken.add(owner)
    kind = type(model).__name__
    names = (kind if number == 1 else f"{kind}_{number}" for number in count(1))
    return next(name for name in names if name not in taken)


def _name_parts(module: nn.Module, name: str, context: _Context) -> None:
    """Name a module and all that it contains, and have them run in this context."""
    for path, part in module.named_modules(prefix=name):
        note_first_weights(part)
        for parameter in part.parameters(recurse=False):
            if not parameter.is_contiguous():  # The store would train a copy of it.
                parameter.data = parameter.data.contiguous()
        if isinstance(part, PyroModule):
            vars(part).update(_pyro_name=path, _pyro_context=context)
            if part._pyro_samples:
                vars(part)["_pyro_get_fullname"] = partial(_site_name, part)


def _site_name(part: PyroModule, attribute: str) -> str:
    """Return the name of an attribute's site. That of a `PyroSample` lacks the model's name."""
    name = PyroModule._pyro_get_fullname(part, attribute)
    if attribute in part._pyro_samples and isinstance(part._pyro_context, ModelScope):
        return name.partition(".")[2]
    return name
