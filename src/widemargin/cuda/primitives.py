"""The GPU's scalar operations, and the kernels' formulas compiled with them."""

import math
from collections.abc import Callable
from types import FunctionType
from typing import Any

from llvmlite import ir
from numba import cuda, types
from numba.cuda import libdevice
from numba.cuda.extending import intrinsic, overload

VECTOR_BYTES = 16  # the most that one thread loads with one instruction

inlined = cuda.jit(device=True, forceinline=True)


def _address(context: Any, builder: Any, kind: Any, memory: Any, offset: Any) -> Any:
    if not isinstance(kind, types.CPointer):
        memory = context.make_array(kind)(context, builder, memory).data
    vector = ir.VectorType(
        context.get_data_type(kind.dtype), 8 * VECTOR_BYTES // kind.dtype.bitwidth
    )
    return builder.bitcast(builder.gep(memory, [offset], inbounds=True), vector.as_pointer())


@intrinsic
def copy_vector(typing: Any, source: Any, start: Any, target: Any, place: Any) -> Any:
    """Copy 16 aligned bytes from source.flat[start] on to target.flat[place] on."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        vector = builder.load(_address(context, builder, source, *values[:2]), align=VECTOR_BYTES)
        builder.store(vector, _address(context, builder, target, *values[2:]), align=VECTOR_BYTES)

    return types.void(source, types.intp, target, types.intp), generate


def _instruction(name: str) -> Any:
    """Return a function of one float32 that is one instruction of the GPU."""

    @intrinsic
    def function(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            kind = ir.FunctionType(ir.FloatType(), [ir.FloatType()])
            return builder.call(ir.InlineAsm(kind, f"{name} $0, $1;", "=f,f"), values)

        return types.float32(types.float32), generate

    return function


_quick_exp2 = _instruction("ex2.approx.ftz.f32")
_quick_reciprocal = _instruction("rcp.approx.ftz.f32")


def _by_precision(single: Callable[..., Any], double: Callable[..., Any]) -> Any:
    def function(value: Any) -> Any:
        raise NotImplementedError("only for GPU code")

    overload(function)(lambda value: single if value == types.float32 else double)
    return function


# Both are right to two units in the last place. Like the CPU's, `exp2` takes NaN to zero.
exp2 = _by_precision(
    lambda value: _quick_exp2(value), lambda value: libdevice.exp2(libdevice.fmax(value, -1100.0))
)
reciprocal = _by_precision(lambda value: _quick_reciprocal(value), lambda value: 1.0 / value)


@intrinsic
def tagged(typing: Any, value: Any, position: Any, mask: Any) -> Any:
    """Return an int32 that orders as the float does, with `position` in the bits of `mask`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word, bits = ir.IntType(32), builder.bitcast(values[0], ir.IntType(value.bitwidth))
        bits = builder.trunc(builder.lshr(bits, bits.type(value.bitwidth - 32)), word)
        flips = builder.and_(builder.ashr(bits, word(31)), word(2**31 - 1))  # if it is negative
        return builder.or_(
            builder.and_(builder.xor(bits, flips), builder.not_(values[2])), values[1]
        )

    return types.int32(value, types.int32, types.int32), generate


@intrinsic
def has_bit(typing: Any, bits: Any, position: Any) -> Any:
    """Test a bit with one instruction. Numba's own operators would work in 64 bits."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        word = ir.IntType(32)
        kind, mask = ir.FunctionType(word, [word, word]), builder.shl(word(1), values[1])
        kept = builder.call(ir.InlineAsm(kind, "and.b32 $0, $1, $2;", "=r,r,r"), [values[0], mask])
        return builder.icmp_signed("!=", kept, word(0))

    return types.boolean(types.int32, types.int32), generate


@inlined
def _fma(left: Any, right: Any, addend: Any) -> Any:
    return cuda.fma(left, right, addend)


@inlined
def _integer_power(base: Any, degree: Any) -> Any:
    result = base**0  # of the base's precision, where the CPU's constants would be float64
    while degree:
        if degree & 1:
            result *= base
        base, degree = base * base, degree >> 1
    return result


_OPERATIONS = {
    "fma": _fma,
    "absolute": abs,
    "exp2": exp2,
    "tanh": math.tanh,
    "integer_power": _integer_power,
}


def for_gpu(formula: Any) -> Any:
    """Compile a method from `kernels.forms`, reading its vector operations as scalar ones."""
    return inlined(FunctionType(formula.__code__, dict(_OPERATIONS), formula.__name__))
