"""Making any invertible function fit to be a model's flow: trained, saved and moved with it.

Torch finds only what is registered in a module. But many transforms are not modules: torch's
`ComposeTransform`, the `.inv` of any transform, and Pyro's `Permute`. And zuko's flows are modules
that build a transform whenever they are called.
"""

from collections.abc import Callable, Iterator
from functools import partial
from inspect import ismethod
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.distributions import ComposeTransform, Transform
from torch.distributions.transforms import _InverseTransform
from torch.distributions.utils import lazy_property

Flow = Transform | nn.Module
_NOT_A_FLOW = "a flow is a Transform, or a module that builds one when called without arguments"


def current_transform(flow: Flow) -> Transform:
    """Return the transform f, from latent to observed vectors, with the flow's present weights."""
    transform = flow if isinstance(flow, Transform) else _built_by(flow)
    # A transform that remembers its last input would give a stale density after an update.
    for part in _transforms_in(transform):
        if getattr(part, "_cached_x_y", None) is not None:
            vars(part)["_cached_x_y"] = None, None
    return transform


def forget_results(flow: Flow) -> None:
    """Make a flow's transforms drop what they remember of their last call.

    Pyro's transforms keep their last output and determinant, which belong to a graph of gradients.
    Torch refuses to copy such tensors.
    """
    for part in _reachable(flow, set()):
        if not isinstance(part, Transform):
            continue
        attributes = vars(part)
        for name, value in attributes.items():
            if name == "_cached_x_y":
                attributes[name] = None, None
            elif name.startswith("_cache") and isinstance(value, Tensor):
                attributes[name] = None


def _built_by(module: nn.Module) -> Transform:
    try:
        built = module()
    except (TypeError, NotImplementedError) as error:
        raise TypeError(f"{_NOT_A_FLOW}, and a {type(module).__name__} is neither") from error
    if not isinstance(built, Transform):
        # A whole flow of zuko's builds a distribution, whose transform runs from x to e.
        if not isinstance(getattr(built, "transform", None), Transform):
            raise TypeError(f"{_NOT_A_FLOW}, and this module gives a {type(built).__name__}")
        built = built.transform.inv
    # zuko's composition would run its parts' slow direction to find their determinants.
    if type(built).__name__ == "ComposedTransform":
        return ComposeTransform(list(built.transforms))  # type: ignore[attr-defined]
    return built


def _transforms_in(transform: Transform) -> Iterator[Transform]:
    """Yield a transform, and all those that it is made of."""
    yield transform
    for value in _attributes(transform).values():
        for item in value if isinstance(value, list | tuple) else [value]:
            if isinstance(item, Transform):
                yield from _transforms_in(item)


class LooseParts(nn.Module):
    """The modules and tensors that a flow uses, but has not registered as its own.

    The modules and parameters become this module's. Other tensors, such as a permutation, stay
    attributes of their transforms, and this module saves, loads and moves them.

    Raises:
        TypeError: If `flow` is not a flow, or holds a tensor that training could not update.
    """

    def __init__(self, flow: Flow) -> None:
        super().__init__()
        self.constants: list[tuple[Transform, str]] = []  # each owner, and its attribute's name
        self.inverses: list[tuple[Transform, Transform]] = []  # each `f.inv`, and its f
        if isinstance(flow, Transform):
            registered = (
                [*flow.modules(), *flow.parameters()] if isinstance(flow, nn.Module) else []
            )
            self._take_parts(flow, set(map(id, registered)))
        elif isinstance(flow, nn.Module):
            with torch.no_grad():
                _built_by(flow)
        else:
            raise TypeError(f"{_NOT_A_FLOW}, and a {type(flow).__name__} is neither")

    @property
    def is_empty(self) -> bool:
        return not (self._modules or self._parameters or self.constants or self.inverses)

    def _take_parts(self, flow: Transform, registered: set[int]) -> None:
        """Take in whatever is reached from the flow, unless its id is `registered` already."""
        for value in _reachable(flow, set()):
            if isinstance(value, nn.Module | nn.Parameter) and id(value) not in registered:
                setattr(self, str(len(self._modules) + len(self._parameters)), value)
                if isinstance(value, nn.Module):
                    registered.update(map(id, [*value.modules(), *value.parameters()]))
            if isinstance(value, _InverseTransform):
                self.inverses.append((value, value.inv))
            if isinstance(value, Transform):
                self._take_tensors(value)

    def _take_tensors(self, transform: Transform) -> None:
        for name, tensor in _attributes(transform).items():
            is_plain_tensor = isinstance(tensor, Tensor) and not isinstance(tensor, nn.Parameter)
            if not is_plain_tensor or _is_lazy(transform, name):
                continue
            if not tensor.requires_grad:
                self.constants.append((transform, name))
            elif tensor.is_leaf:
                setattr(transform, name, nn.Parameter(tensor))
            elif not isinstance(transform, nn.Module):  # A module may compute it again.
                raise TypeError(
                    f"the flow's {type(transform).__name__} holds `{name}`, which was computed "
                    "from weights once and would not follow them; give the module that builds it"
                )

    def _named_constants(self) -> Iterator[tuple[str, Transform, str]]:
        for number, (owner, attribute) in enumerate(self.constants):
            yield f"{attribute}_{number}", owner, attribute

    def _save_to_state_dict(self, destination: dict, prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(destination, prefix, keep_vars)
        for key, owner, attribute in self._named_constants():
            destination[prefix + key] = getattr(owner, attribute)

    def _load_from_state_dict(self, state: dict, prefix: str, *arguments: Any) -> None:  # type: ignore[override]
        _metadata, _strict, missing, _unexpected, errors = arguments
        for key, owner, attribute in self._named_constants():
            saved, present = state.pop(prefix + key, None), getattr(owner, attribute)
            if saved is None:
                missing.append(prefix + key)
            elif saved.shape != present.shape:
                errors.append(f"size mismatch for {prefix + key}")
            else:
                _replace(owner, attribute, saved.to(present, copy=True))
        super()._load_from_state_dict(state, prefix, *arguments)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        for owner, attribute in self.constants:
            _replace(owner, attribute, fn(getattr(owner, attribute)))
        return super()._apply(fn, recurse)

    def __setstate__(self, state: dict[str, object]) -> None:
        """Torch's copy of `f.inv` forgets its f."""
        super().__setstate__(state)
        for inverse, original in self.inverses:
            vars(inverse)["_inv"] = original


def _reachable(value: object, seen: set[int]) -> Iterator[object]:
    """Yield a part of a flow and then all that it holds, each once."""
    if id(value) in seen:
        return
    seen.add(id(value))
    yield value
    for inner in _contents(value):
        yield from _reachable(inner, seen)


def _contents(value: object) -> list[object]:
    """Return the objects through which a part of a flow may reach its weights."""
    if isinstance(value, Transform | nn.Module):
        return list(_attributes(value).values())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, dict):
        return list(value.values())
    if isinstance(value, partial):
        return [value.func, *value.args, *value.keywords.values()]
    return [value.__self__] if ismethod(value) else []


def _attributes(part: object) -> dict[str, Any]:
    """Return an object's attributes, without what it only remembers: its inputs and its inverse."""
    attributes = {name: v for name, v in vars(part).items() if not name.startswith("_cache")}
    if not isinstance(part, _InverseTransform):
        attributes.pop("_inv", None)
    return attributes


def _is_lazy(transform: Transform, name: str) -> bool:
    """Whether an attribute is computed from the others on first use, as an inverse permutation."""
    return any(isinstance(vars(kind).get(name), lazy_property) for kind in type(transform).__mro__)


def _replace(transform: Transform, attribute: str, tensor: Tensor) -> None:
    setattr(transform, attribute, tensor)
    for name in [name for name in vars(transform) if _is_lazy(transform, name)]:
        delattr(transform, name)
