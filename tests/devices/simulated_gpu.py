"""A device that computes on the CPU, and refuses what CUDA refuses.

It is torch's spare backend, PrivateUse1, under the name "simulated". Its tensors are ordinary
tensors, so autograd, views and modules treat them as they treat a GPU's. Each has its values in a
hidden CPU storage. An operator checks its arguments' devices, and then runs the CPU's kernel.

Torch cannot unregister a backend, and takes this one for the machine's accelerator. So `install`
is for a process of its own.
"""

from contextlib import contextmanager, nullcontext
from functools import partial
from types import SimpleNamespace

import torch
from torch.utils import backend_registration

NAME = "simulated"

aten = torch.ops.aten
_CPU_KERNEL = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)
_INDEXING = {"index", "_index_put_impl_"}
# Beside the pointwise operators, these take a CPU tensor that has no dimensions.
_TAKE_SCALARS = {"fill_", "masked_fill_", "index_fill_", "_index_put_impl_", "where"}
_MATRIX_PRODUCTS = {"mm", "bmm", "mv", "dot", "addmm", "addmv", "baddbmm"}

_generator = torch.Generator()  # A GPU has its own random numbers.
_libraries = []  # Their kernels last as long as they do.


def is_possible():
    """Whether this version of torch lets Python define a backend."""
    return hasattr(backend_registration, "_setup_privateuseone_for_python_backend")


def install():
    """Register the device with torch."""
    backend_registration._setup_privateuseone_for_python_backend(NAME, _device_module())
    library = torch.library.Library("aten", "IMPL")
    _libraries.append(library)
    for operator in [*_operators_with_cpu_kernels(), aten.copy_.default]:
        changes_no_values = operator.is_view or _name(operator) == "set_"
        kernel = _run_on_metadata if changes_no_values else _run_on_cpu
        library.impl(operator, partial(kernel, operator), "PrivateUse1")
    library.impl(aten.lstm.input, _lstm, "AutogradPrivateUse1")

    # `Module.to` keeps each parameter's identity when it moves to a GPU. This does so here too.
    torch.__future__.set_swap_module_params_on_conversion(True)
    torch.utils.swap_tensors = torch._C._swap_tensor_impl
    # `copy.deepcopy` clones storages, for which a backend in Python has no allocator.
    torch.UntypedStorage.clone = _with_device_storages(torch.UntypedStorage.clone)


def _device_module():
    """Return the counterpart of `torch.cuda`."""
    return SimpleNamespace(
        is_available=lambda: True,
        is_initialized=lambda: True,
        _is_in_bad_fork=lambda: False,
        device_count=lambda: 1,
        current_device=lambda: 0,
        manual_seed_all=_generator.manual_seed,
        get_rng_state=lambda device=None: _generator.get_state(),
        set_rng_state=lambda state, device=None: _generator.set_state(state),
    )


def _operators_with_cpu_kernels():
    """Yield the basic operators. Torch builds all the others from these, on any device."""
    has_kernel = torch._C._dispatch_has_kernel_for_dispatch_key
    for full_name in torch._C._dispatch_get_all_op_names():
        namespace, _, name = full_name.partition("::")
        if namespace == "aten" and has_kernel(full_name, "CPU"):
            name, _, overload = name.partition(".")
            yield getattr(getattr(aten, name), overload or "default")


def _name(operator):
    return operator.overloadpacket.__name__


# The memory


def _device_storage(hidden):
    """Return a storage on the device whose bytes are those of a CPU storage."""
    device = torch.device(NAME, 0)
    storage = torch._C._construct_storage_from_data_pointer(
        hidden.data_ptr(), device, hidden.nbytes()
    )
    storage.hidden = hidden
    return storage


def _with_device_storages(clone):
    def clone_on_any_device(storage):
        if storage.device.type == NAME:
            return _device_storage(clone(storage.hidden))
        return clone(storage)

    return clone_on_any_device


def _layout(tensor):
    return tensor.storage_offset(), tensor.shape, tensor.stride()


def _cpu_view(tensor):
    """Return a CPU tensor that shares a device tensor's memory."""
    view = torch.empty(0, dtype=tensor.dtype)
    return view.set_(tensor.untyped_storage().hidden, *_layout(tensor))


def _point_at(tensor, cpu_tensor):
    """Give a device tensor the memory and the shape of a CPU tensor, and return it."""
    storage = _device_storage(cpu_tensor.untyped_storage())
    set_storage = aten.set_.source_Storage_storage_offset
    return set_storage.redispatch(_CPU_KERNEL, tensor, storage, *_layout(cpu_tensor))


# The kernels


def _run_on_metadata(operator, *args, **kwargs):
    """Run an operator that reads no values, such as a view. The CPU's kernel suits any device."""
    return operator.redispatch(_CPU_KERNEL, *args, **kwargs)


def _run_on_cpu(operator, *args, **kwargs):
    """Run an operator on CPU views of its arguments, and return its results on the device."""
    _check_as_cuda_does(operator, args, kwargs)
    viewed = []  # each device tensor among the arguments, with its CPU view

    def to_cpu(value):
        if isinstance(value, list | tuple):
            return [to_cpu(item) for item in value]
        if isinstance(value, torch.device):
            return torch.device("cpu")
        if isinstance(value, torch.Tensor) and not value.is_cpu:
            viewed.append((value, _cpu_view(value)))
            return viewed[-1][1]
        return value

    def to_device(value):
        if isinstance(value, list | tuple):
            return type(value)(to_device(item) for item in value)
        if not isinstance(value, torch.Tensor):
            return value
        for tensor, view in viewed:
            if value is view:  # The operator wrote to this argument, and may have resized it.
                return tensor if _layout(tensor) == _layout(view) else _point_at(tensor, view)
        return _point_at(torch._C._acc.create_empty_tensor((0,), value.dtype), value)

    kernel = operator.overloadpacket if _has_number_for_tensor(operator, args) else operator
    is_random = torch.Tag.nondeterministic_seeded in operator.tags
    with _device_random_numbers() if is_random else nullcontext():
        result = kernel(*to_cpu(args), **{key: to_cpu(value) for key, value in kwargs.items()})
    copies_to_cpu = _name(operator) == "copy_" and args[0].is_cpu
    return args[0] if copies_to_cpu else to_device(result)


def _has_number_for_tensor(operator, args):
    """Whether a tensor has reached Python as a number, as in `x % 2`. That is another overload."""
    if torch._C._should_allow_numbers_as_tensors(_name(operator)):
        return False
    return any(
        isinstance(value, int | float) and isinstance(declared.type, torch.TensorType)
        for value, declared in zip(args, operator._schema.arguments, strict=False)
    )


@contextmanager
def _device_random_numbers():
    with torch.random.fork_rng([]):
        torch.set_rng_state(_generator.get_state())
        yield
        _generator.set_state(torch.get_rng_state())


def _lstm(inputs, state, weights, has_biases, layers, dropout, training, *layout):
    """Run an LSTM, which has a gradient only in training mode, as cuDNN's has."""
    if any(tensor.is_cpu for tensor in (inputs, *state, *weights)):
        raise _mixed_devices(aten.lstm.input)
    state, weights = [tensor.cpu() for tensor in state], [tensor.cpu() for tensor in weights]
    with _device_random_numbers():
        settings = has_biases, layers, dropout, training, *layout
        results = torch.lstm(inputs.cpu(), state, weights, *settings)
    for result in results:
        if result.requires_grad and not training:
            result.register_hook(_refuse_gradient)
    return tuple(result.to(inputs.device) for result in results)


def _refuse_gradient(gradient):
    raise RuntimeError("cudnn RNN backward can only be called in training mode")


# The checks


def _check_as_cuda_does(operator, args, kwargs):
    name = _name(operator)
    if name == "copy_":
        return
    if name in _MATRIX_PRODUCTS and not args[0].is_floating_point():
        raise RuntimeError(f"{operator} is not implemented for {args[0].dtype}")
    if name in _INDEXING:
        indexed, _indices, *others = args
        if indexed.is_cpu:
            raise _mixed_devices(operator)
        args = indexed, *others  # The indices may be on either device.

    takes_scalars = name in _TAKE_SCALARS or _is_pointwise(operator)
    written = [kwargs.get("out"), args[0] if name.endswith("_") else None]
    for argument in *args, *kwargs.values():
        for value in argument if isinstance(argument, list | tuple) else [argument]:
            if isinstance(value, torch.Generator):
                raise RuntimeError(f"Expected a '{NAME}' device type for generator")
            if isinstance(value, torch.Tensor) and value.is_cpu:
                is_read_scalar = value.dim() == 0 and not any(value is out for out in written)
                if not (takes_scalars and is_read_scalar):
                    raise _mixed_devices(operator)


def _is_pointwise(operator):
    has_device_check = _name(operator).startswith("clamp")  # CUDA's limits must be on the GPU.
    return torch.Tag.pointwise in operator.tags and not has_device_check


def _mixed_devices(operator):
    return RuntimeError(
        f"Expected all tensors to be on the same device, but {operator} found {NAME}:0 and cpu"
    )
