"""Eight numbers that a kernel adds or multiplies at once, in the processor's vector registers.

A compiler vectorises a loop by itself, but then handles the loop's last few elements one by one.
A chart's loops are so short that those are most of the work. So the kernels over trees pad their
rows with zeros to a multiple of `LANES`, and work on whole vectors:

    for n in range(0, columns, LANES):
        add(sums, (row, n), factor * load(terms, (row, n)))

These functions work only inside a kernel. LLVM splits a vector to suit a processor whose registers
are narrower. No index is checked, and a negative one does not count from the end.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
_CACHE_LINE = 64  # bytes
_IN_LLVM = ir.VectorType(ir.DoubleType(), LANES)


def round_up(count: int, multiple: int) -> int:
    return math.ceil(count / multiple) * multiple


def aligned_zeros(*shape: int) -> np.ndarray:
    """Return zeros that begin at a cache line, since a vector that spans two is slower to load."""
    size = math.prod(shape)
    memory = np.zeros(size + _CACHE_LINE)
    skipped = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
    return memory[skipped : skipped + size].reshape(shape)


class _VectorType(types.Type):
    """What numba calls a vector."""


_VECTOR = _VectorType("Vector")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _VectorType) -> None:
        super().__init__(manager, numba_type, _IN_LLVM)


# Each intrinsic gets its arguments' types. It returns its signature, and a function that writes
# its instructions with LLVM's `builder`.


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Return the `LANES` numbers that begin at `array[index]`."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(address, align=8)

    return _VECTOR(array, index), write


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector to the `LANES` numbers that begin at `array[index]`."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], address, align=8)

    return types.void(array, index, _VECTOR), write


@intrinsic
def add(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Add a vector to the `LANES` numbers that begin at `array[index]`."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(builder.fadd(builder.load(address, align=8), arguments[2]), address, align=8)

    return types.void(array, index, _VECTOR), write


@intrinsic
def repeat(_: Any, number: Any) -> Any:
    """Return a vector with this number in every lane."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(builder, arguments[0])

    return _VECTOR(types.float64), write


@intrinsic
def maximum(_: Any, first: Any, second: Any) -> Any:
    """Return the greater of two vectors' numbers in each lane."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _greater(builder, *arguments)

    return _VECTOR(_VECTOR, _VECTOR), write


@intrinsic
def without_small(_: Any, vector: Any, least: Any) -> Any:
    """Return the vector with zeros in place of its numbers below `least`."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, bound = arguments
        is_small = builder.fcmp_ordered("<", values, _as_vector(builder, bound))
        return builder.select(is_small, _IN_LLVM(None), values)

    return _VECTOR(_VECTOR, types.float64), write


@intrinsic
def sum_of(_: Any, vector: Any) -> Any:
    """Return the sum of a vector's numbers."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduce(builder, arguments[0], ir.IRBuilder.fadd)

    return types.float64(_VECTOR), write


@intrinsic
def largest_of(_: Any, vector: Any) -> Any:
    """Return the largest of a vector's numbers."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _reduce(builder, arguments[0], _greater)

    return types.float64(_VECTOR), write


def _define(operation: Callable, instruction: Callable) -> None:
    """Let an operator take two vectors, or a number and a vector."""

    @type_callable(operation)
    def result_type(_: Any) -> Callable:
        def of(left: Any, right: Any) -> Any:
            return _VECTOR if left in (_VECTOR, types.float64) and right == _VECTOR else None

        return of

    @lower_builtin(operation, _VectorType, _VectorType)
    @lower_builtin(operation, types.float64, _VectorType)
    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return instruction(builder, *(_as_vector(builder, value) for value in arguments))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.iadd, ir.IRBuilder.fadd)
_define(operator.mul, ir.IRBuilder.fmul)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Return a pointer to `array[index]`, where those are the first two arguments."""
    array_type, index_type = signature.args[:2]
    if (array_type.dtype, array_type.layout) != (types.float64, "C"):
        raise TypeError("vectors need a contiguous array of float64")
    # This keeps LLVM from unrolling the function's loops, which are too short to gain by it.
    builder.function.attributes.add("optsize")
    array = context.make_array(array_type)(context, builder, arguments[0])
    index = [
        context.cast(builder, value, value_type, types.intp)
        for value, value_type in zip(
            cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True
        )
    ]
    first_number = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first_number, _IN_LLVM.as_pointer())


def _as_vector(builder: Any, value: Any) -> Any:
    if value.type == _IN_LLVM:
        return value
    in_first_lane = builder.insert_element(_IN_LLVM(None), value, cgutils.int32_t(0))
    return _shuffle(builder, in_first_lane, [0] * LANES)


def _greater(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


def _reduce(builder: Any, vector: Any, combine: Callable) -> Any:
    """Combine the two halves of a vector, again and again, until one number is left."""
    while vector.type.count > 1:
        lanes = list(range(vector.type.count))
        halves = lanes[: len(lanes) // 2], lanes[len(lanes) // 2 :]
        vector = combine(builder, *(_shuffle(builder, vector, half) for half in halves))
    return builder.extract_element(vector, cgutils.int32_t(0))


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    mask = ir.VectorType(cgutils.int32_t, len(lanes))(lanes)
    return builder.shuffle_vector(vector, vector, mask)
