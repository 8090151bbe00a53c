"""Elementary functions, mostly of vectors, accurate to about two units in the last place."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from widemargin.compute.jit import inlined
from widemargin.compute.simd import (
    absolute,
    call_llvm,
    copysign,
    emit_maximum,
    integer_view,
    repeated,
)

LOG2_E = math.log2(math.e)


class _Exp2Recipe(NamedTuple):
    mantissa_bits: int
    # Lower powers are raised to this one, so that no product is denormal, which is slow.
    lowest_power: float
    # A near-minimax polynomial for 2^r on [-1/2, 1/2], highest degree first.
    coefficients: tuple[float, ...]


_RECIPES = {
    32: _Exp2Recipe(
        23, -80.0, (1.3264736e-3, 9.6715158e-3, 5.5507338e-2, 0.24022242, 0.69314698, 1.0)
    ),
    64: _Exp2Recipe(
        52,
        -500.0,
        (
            4.4549605981865186e-10,
            7.072585949269223e-09,
            1.0178062445845774e-07,
            1.321544258792169e-06,
            1.525273382983612e-05,
            0.0001540353044173605,
            0.0013333558146416936,
            0.009618129107606888,
            0.0555041086648216,
            0.24022650695910097,
            0.6931471805599453,
            1.0,
        ),
    ),
}


@intrinsic
def exp2(typing: Any, power: Any) -> Any:
    """Return 2 ** power, for powers that do not overflow. NaN gives (nearly) zero."""
    recipe = _RECIPES[power.dtype.bitwidth]

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = values[0].type
        clamped = emit_maximum(builder, values[0], repeated(kind, recipe.lowest_power))
        # Adding this rounds to an integer and leaves that integer in the lowest bits.
        rounder = repeated(kind, 1.5 * 2.0**recipe.mantissa_bits)
        shifted = builder.fadd(clamped, rounder)
        fraction = builder.fsub(clamped, builder.fsub(shifted, rounder))
        result = repeated(kind, recipe.coefficients[0])
        for coefficient in recipe.coefficients[1:]:
            result = call_llvm(builder, "fmuladd", result, fraction, repeated(kind, coefficient))
        whole = integer_view(builder, shifted)
        exponent = builder.shl(whole, repeated(whole.type, recipe.mantissa_bits))
        result = builder.bitcast(builder.add(integer_view(builder, result), exponent), kind)
        if power.dtype.bitwidth == 64:  # final scores should vanish exactly, far from the data
            result = builder.fsub(result, repeated(kind, 2.0**recipe.lowest_power))
        return result

    return power(power), generate


def _polynomial(coefficients: Sequence[float]) -> Any:
    """Return a compiled function of one float64, written out so that loops around it vectorise."""

    @intrinsic
    def evaluate(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            result = values[0].type(coefficients[0])
            for coefficient in coefficients[1:]:
                result = builder.fadd(builder.fmul(result, values[0]), result.type(coefficient))
            return result

        return value(value), generate

    return evaluate


_exp2_near_zero = _polynomial(_RECIPES[64].coefficients)
_atanh_series = _polynomial([2 / (2 * degree + 1) for degree in range(16, -1, -1)])


@inlined
def exp_of_minus(value: float) -> Any:
    """Return exp(-value) for one value >= 0. Unlike libm's, it lets the loop around vectorise."""
    power = -LOG2_E * (value if value < 700 else 700.0)
    whole = np.int64(power - 0.5)
    return _exp2_near_zero(power - whole) * np.int64((whole + 1023) << 52).view(np.float64)


@inlined
def log1p_of_share(share: float) -> Any:
    """The same for log(1 + share), from 0 to 1."""
    ratio = share / (2 + share)
    return ratio * _atanh_series(ratio * ratio)


@inlined
def tanh(value: Any) -> Any:
    """Return the hyperbolic tangent, with a small absolute (not relative) error."""
    decay = exp2(absolute(value) * (-2 * LOG2_E))
    return copysign((1.0 - decay) / (1.0 + decay), value)


@inlined
def integer_power(base: Any, degree: int) -> Any:
    """Return base ** degree, by repeated squaring."""
    result = base if degree & 1 else base * 0.0 + 1.0
    while degree > 1:
        degree >>= 1
        base = base * base
        if degree & 1:
            result = result * base
    return result
