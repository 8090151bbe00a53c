"""Arithmetic on a run of consecutive values of any dtype, in float64.

LLVM's own loops finish element by element, which is most of the time on rows of a few dozen
values. These finish with one masked step.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import intrinsic

from widemargin.compute.jit import inlined
from widemargin.compute.simd import CACHE_LINE, call_llvm, emit_spread

_STEP = 8
_DOUBLES = ir.VectorType(ir.DoubleType(), _STEP)
_MOST_PREFETCHED_LINES = 16  # by then the hardware has noticed the run


def _pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any, count: Any) -> Any:
    """Emit the address of `count` elements, which may be none, and the mask that selects them."""
    view = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(
            context, builder, builder.add(offset, count), builder.add(view.nitems, count.type(1))
        )
    steps = ir.Constant(ir.VectorType(count.type, _STEP), list(range(_STEP)))
    mask = builder.icmp_signed("<", steps, emit_spread(builder, count, _STEP))
    vector = ir.VectorType(context.get_value_type(kind.dtype), _STEP)
    return builder.bitcast(builder.gep(view.data, [offset]), vector.as_pointer()), mask, vector


def _masked(builder: Any, action: str, vector: Any, result: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    symbol = f"llvm.masked.{action}.v{_STEP}{vector.element.intrinsic_name}.p0"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, symbol), operands)


def _load(context: Any, builder: Any, kind: Any, *where: Any) -> Any:
    pointer, mask, vector = _pointer(context, builder, kind, *where)
    zeros = ir.Constant(vector, None)
    loaded = _masked(builder, "load", vector, vector, pointer, cgutils.int32_t(1), mask, zeros)
    if isinstance(kind.dtype, types.Float):
        return builder.fpext(loaded, _DOUBLES)
    return (builder.sitofp if kind.dtype.signed else builder.uitofp)(loaded, _DOUBLES)


def _in_steps(builder: Any, length: Any, emit: Any) -> None:
    """Emit emit(offset, count) for each whole step, and for what is left."""
    step = length.type(_STEP)
    whole = builder.and_(length, length.type(-_STEP))
    with cgutils.for_range_slice(builder, length.type(0), whole, step) as (offset, _):
        emit(offset, step)
    with builder.if_then(builder.icmp_signed("<", whole, length)):
        emit(whole, builder.sub(length, whole))


@intrinsic
def dot_run(typing: Any, values: Any, start: Any, length: Any, vector: Any) -> Any:
    """Return values.flat[start : start + length] @ vector[:length]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, first, count, other = arguments
        sums = cgutils.alloca_once_value(builder, ir.Constant(_DOUBLES, None))

        def emit(offset: Any, count: Any) -> None:
            left = _load(context, builder, values, array, builder.add(first, offset), count)
            right = _load(context, builder, vector, other, offset, count)
            product = builder.fmul(left, right)  # an addition alone has the shorter latency
            builder.store(builder.fadd(product, builder.load(sums)), sums)

        _in_steps(builder, count, emit)
        kind = ir.FunctionType(_DOUBLES.element, [_DOUBLES.element, _DOUBLES])
        symbol = f"llvm.vector.reduce.fadd.v{_STEP}f64"
        reduce = cgutils.get_or_insert_function(builder.module, kind, symbol)
        return builder.call(
            reduce, [_DOUBLES.element(-0.0), builder.load(sums)], fastmath=["reassoc"]
        )

    return types.float64(values, types.intp, types.intp, vector), generate


@intrinsic
def add_run(typing: Any, values: Any, start: Any, length: Any, factor: Any, total: Any) -> Any:
    """Add factor * values.flat[start : start + length] to total[:length]."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, first, count, scalar, sums = arguments
        factors = emit_spread(builder, scalar, _STEP)

        def emit(offset: Any, count: Any) -> None:
            row = _load(context, builder, values, array, builder.add(first, offset), count)
            before = _load(context, builder, total, sums, offset, count)
            after = call_llvm(builder, "fmuladd", row, factors, before)
            pointer, mask, _ = _pointer(context, builder, total, sums, offset, count)
            _masked(
                builder, "store", _DOUBLES, ir.VoidType(), after, pointer, cgutils.int32_t(1), mask
            )

        _in_steps(builder, count, emit)

    return types.void(values, types.intp, types.intp, types.float64, total), generate


@intrinsic
def nonzero_bits(typing: Any, values: Any, start: Any, length: Any) -> Any:
    """Return a bit for each of up to 64 values, set if it is not zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, first, count = arguments
        word = ir.IntType(64)
        bits = cgutils.alloca_once_value(builder, word(0))

        def emit(offset: Any, count: Any) -> None:
            run = _load(context, builder, values, array, builder.add(first, offset), count)
            flags = builder.fcmp_unordered("!=", run, ir.Constant(_DOUBLES, None))
            byte = builder.zext(builder.bitcast(flags, ir.IntType(_STEP)), word)
            builder.store(builder.or_(builder.load(bits), builder.shl(byte, offset)), bits)

        _in_steps(builder, count, emit)
        return builder.load(bits)

    return types.uint64(values, types.intp, types.intp), generate


@inlined
def take_lowest(bits: np.uint64, first: int) -> tuple[Any, np.uint64]:
    """Return the position of the lowest bit that is set, counted from `first`, and the others."""
    return first + np.intp(trailing_zeros(bits)), bits & (bits - np.uint64(1))


@intrinsic
def prefetch(typing: Any, values: Any, start: Any, length: Any) -> Any:
    """Ask for a run that will be read soon."""
    step = 8 * CACHE_LINE // values.dtype.bitwidth

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, first, count = arguments
        data, most = (
            context.make_array(values)(context, builder, array).data,
            count.type(_MOST_PREFETCHED_LINES * step),
        )
        stop = builder.add(
            first, builder.select(builder.icmp_signed("<", count, most), count, most)
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + [cgutils.int32_t] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, first, stop, count.type(step)) as (offset, _):
            address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
            builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(values, types.intp, types.intp), generate
