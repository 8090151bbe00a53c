"""Explicit vectors for compiled code, generic in dtype and sized for the CPU.

A vector spans several hardware registers, and LLVM splits it. The operators + - * /
work lane by lane, and a scalar operand stands for a vector of its copies.
"""

import ctypes
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from widemargin.arrays import Array, Precision

CACHE_LINE = 64
ITEM_BYTES = {np.float32: 4, np.float64: 8}


def vector_bytes(triple: str, features: str) -> int:
    """Return the widest vector of which six, and their operands, stay in registers."""
    enabled = features.split(",")
    if "+avx512f" in enabled:
        return 4 * 64  # of 32 registers
    if "+avx" in enabled:
        return 2 * 32  # of 16 registers
    if triple.startswith(("aarch64", "arm64")):
        return 4 * 16  # of 32 registers
    return 2 * 16


VECTOR_BYTES = vector_bytes(
    binding.get_process_triple(),
    get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES,
)


def lanes_of(precision: Precision) -> int:
    """Return how many values one vector holds."""
    return VECTOR_BYTES // ITEM_BYTES[precision]


def round_up(count: int, multiple: int) -> int:
    """Return the least multiple that is at least `count`."""
    return -(-count // multiple) * multiple


def aligned_empty(size: int, dtype: Any) -> Array:
    """Return a 1-D array that starts on a cache line: a load across two costs double."""
    buffer: Any = np.empty(size + CACHE_LINE, dtype)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(buffer)) % CACHE_LINE // buffer.itemsize
    aligned: Array = buffer[start : start + size]
    return aligned


class VectorType(types.Type):
    """Numba's type for a vector of floats."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = 8 * VECTOR_BYTES // dtype.bitwidth
        super().__init__(f"Vector({dtype}x{self.lanes})")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def repeated(vector_type: Any, value: float) -> Any:
    """Emit a constant with `value` in every lane."""
    return ir.Constant(vector_type, [ir.Constant(vector_type.element, value)] * vector_type.count)


def integer_view(builder: Any, vector: Any) -> Any:
    """Emit the bits of each lane as an integer."""
    width = 8 * VECTOR_BYTES // vector.type.count
    return builder.bitcast(vector, ir.VectorType(ir.IntType(width), vector.type.count))


def call_llvm(builder: Any, name: str, *operands: Any) -> Any:
    """Emit a call of the lane-wise LLVM intrinsic `name`."""
    kind = operands[0].type
    signature = ir.FunctionType(kind, [kind] * len(operands))
    if isinstance(kind, ir.VectorType):
        symbol = f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}"
    else:
        symbol = f"llvm.{name}.{kind.intrinsic_name}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, symbol), operands)


def emit_maximum(builder: Any, left: Any, right: Any) -> Any:
    """Emit the larger of each pair, or `right` where either is NaN: one instruction."""
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def emit_spread(builder: Any, scalar: Any, count: int) -> Any:
    undefined = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
    first = builder.insert_element(undefined, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(
        first, undefined, ir.Constant(ir.VectorType(cgutils.int32_t, count), None)
    )


def _vector_among(operands: Sequence[Any]) -> VectorType | None:
    return next((kind for kind in operands if isinstance(kind, VectorType)), None)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Return Numba code that applies `emit` once scalar operands are spread."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = signature.return_type
        vectors = [
            value
            if kind == result
            else emit_spread(
                builder, context.cast(builder, value, kind, result.dtype), result.lanes
            )
            for value, kind in zip(values, signature.args, strict=True)
        ]
        return emit(builder, *vectors)

    return generate


def _define_operator(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda context: lambda left, right: _vector_among((left, right)))
    generate = _lanewise(lambda builder, *operands: getattr(builder, instruction)(*operands))
    lower_builtin(operation, VectorType, types.Any)(generate)
    lower_builtin(operation, types.Number, VectorType)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _define_function(emit: Callable[..., Any]) -> Callable[..., Any]:
    @intrinsic
    def function(typing: Any, *operands: Any) -> Any:
        result: Any = _vector_among(operands) or operands[0]  # scalars must be of one type
        unpacked = result(*operands)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            values = cgutils.unpack_tuple(builder, values[0])
            return _lanewise(emit)(context, builder, unpacked, values)

        return result(types.StarArgTuple.from_types(operands)), generate

    return function  # type: ignore[no-any-return]


fma = _define_function(lambda builder, *operands: call_llvm(builder, "fmuladd", *operands))
absolute = _define_function(lambda builder, value: call_llvm(builder, "fabs", value))
copysign = _define_function(lambda builder, *operands: call_llvm(builder, "copysign", *operands))
maximum = _define_function(emit_maximum)


def _address(context: Any, builder: Any, signature: Any, values: Any, count: int) -> Any:
    """Emit a pointer to `count` elements, from the first two arguments: array and offset."""
    array = context.make_array(signature.args[0])(context, builder, values[0])
    if context.enable_boundscheck:
        for index in values[1], builder.add(values[1], values[1].type(count - 1)):
            cgutils.do_boundscheck(context, builder, index, array.nitems)
    return builder.gep(array.data, [values[1]], inbounds=True)


@intrinsic
def lanes(typing: Any, array: Any) -> Any:
    """Return the length of a vector of the array's dtype, as a constant."""
    count = VectorType(array.dtype).lanes
    return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)


@intrinsic
def element(typing: Any, array: Any, offset: Any) -> Any:
    """Return array.flat[offset], without the cost of allowing for a negative offset."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, 1))

    return array.dtype(array, types.intp), generate


@intrinsic
def filled(typing: Any, array: Any, value: Any) -> Any:
    """Return a vector of the array's dtype with `value` in every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit_spread(builder, values[1], signature.return_type.lanes)

    return VectorType(array.dtype)(array, array.dtype), generate


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """Return the vector that starts at array.flat[offset]."""
    vector = VectorType(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, signature, values, vector.lanes)
        kind = context.get_value_type(vector)
        return builder.load(builder.bitcast(address, kind.as_pointer()), align=4)

    return vector(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector at array.flat[offset]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, vector.lanes)
        builder.store(values[2], builder.bitcast(address, values[2].type.as_pointer()), align=4)

    return types.void(array, types.intp, VectorType(array.dtype)), generate


@intrinsic
def add_to_doubles(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Add a vector of either precision to a float64 array, from array.flat[offset] on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        doubles = ir.VectorType(ir.DoubleType(), vector.lanes)
        address = _address(context, builder, signature, values, vector.lanes)
        address = builder.bitcast(address, doubles.as_pointer())
        total = builder.fadd(builder.load(address, align=8), builder.fpext(values[2], doubles))
        builder.store(total, address, align=8)

    return (
        (types.void(array, types.intp, vector), generate) if array.dtype == types.float64 else None
    )


# A float maximum cannot also carry its position, but an integer one can: non-negative
# floats order as their bits do, and the position replaces the least significant ones.
POSITION_BITS = 12
_POSITION_MASK = (1 << POSITION_BITS) - 1


@intrinsic
def tagged(typing: Any, vector: Any, offset: Any) -> Any:
    """Return the vector with position `offset + lane` in each lane's lowest bits."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = integer_view(builder, values[0])
        first = emit_spread(builder, builder.trunc(values[1], bits.type.element), vector.lanes)
        positions = builder.add(first, ir.Constant(bits.type, list(range(vector.lanes))))
        cleared = builder.and_(bits, repeated(bits.type, ~_POSITION_MASK))
        return builder.bitcast(builder.or_(cleared, positions), values[0].type)

    return vector(vector, types.intp), generate


def _emit_bitwise_maximum(builder: Any, left: Any, right: Any) -> Any:
    larger = call_llvm(builder, "smax", integer_view(builder, left), integer_view(builder, right))
    return builder.bitcast(larger, left.type)


# Equal to `maximum` if either operand is non-negative, and safe for tags, which may be denormal.
bitwise_maximum = _define_function(_emit_bitwise_maximum)


@intrinsic
def peak(typing: Any, vector: Any) -> Any:
    """Return the largest lane of a non-negative vector, and the position in its tag."""
    result = types.Tuple([types.float64, types.intp])

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = integer_view(builder, values[0])
        integer = bits.type.element
        symbol = f"llvm.vector.reduce.smax.v{vector.lanes}i{integer.width}"
        reduce = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(integer, [bits.type]), symbol
        )
        top = builder.call(reduce, [bits])
        value = builder.fpext(builder.bitcast(top, values[0].type.element), ir.DoubleType())
        position = builder.zext(builder.and_(top, integer(_POSITION_MASK)), cgutils.intp_t)
        return context.make_tuple(builder, result, [value, position])

    return result(vector), generate


@intrinsic
def float_bits(typing: Any, value: Any) -> Any:
    """Return the bits of a float64."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], ir.IntType(64))

    return types.uint64(types.float64), generate
