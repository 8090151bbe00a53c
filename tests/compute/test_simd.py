import numpy as np
import pytest
from numba import njit

from widemargin.compute import simd
from widemargin.compute.elementary import exp2, exp_of_minus, integer_power, log1p_of_share, tanh

PRECISIONS = [np.float32, np.float64]


@njit
def apply_all(values, out):
    for at in range(0, len(values), simd.lanes(values)):
        vector = simd.load(values, at)
        simd.store(out[0], at, exp2(vector))
        simd.store(out[1], at, tanh(vector))
        simd.store(out[2], at, integer_power(vector, 0))
        simd.store(out[3], at, integer_power(vector, 5))


@pytest.mark.parametrize("precision", PRECISIONS)
def test_elementary_functions(precision):
    values = np.linspace(-60, 2, 64 * 500).astype(precision)
    out, exact, eps = (
        np.empty((4, len(values)), precision),
        values.astype(float),
        np.finfo(precision).eps,
    )
    apply_all(values, out)
    np.testing.assert_allclose(out[0], 2**exact, rtol=2 * eps)
    np.testing.assert_allclose(out[1], np.tanh(exact), rtol=0, atol=2 * eps)
    np.testing.assert_array_equal(out[2], 1)
    np.testing.assert_allclose(out[3], exact**5, rtol=3 * eps)


@pytest.mark.parametrize("precision", PRECISIONS)
def test_exp2_vanishes_far_below_zero(precision):
    values = np.resize([-1e4, -np.inf, np.nan], 64).astype(precision)
    out = np.empty((4, 64), precision)
    apply_all(values, out)
    assert np.all((out[0] >= 0) & (out[0] < 1e-24))


def test_the_log_losses_functions_of_one_value():
    apply = njit(lambda value: (exp_of_minus(value), log1p_of_share(np.exp(-value))))
    values = np.append(0, np.geomspace(1e-9, 600, 500))
    decays, logs = np.transpose([apply(value) for value in values])
    eps = np.finfo(float).eps
    assert np.all(np.abs(decays / np.exp(-values) - 1) <= 2 * eps * (1 + values))
    np.testing.assert_allclose(logs, np.log1p(np.exp(-values)), rtol=4 * eps)
    assert 0 < apply(np.inf)[0] < 1e-300


@njit
def argmax(values):
    best = simd.filled(values, 0.0)
    for at in range(0, len(values), simd.lanes(values)):
        best = simd.bitwise_maximum(best, simd.tagged(simd.load(values, at), at))
    return simd.peak(best)


@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("position", [0, 777, 2**simd.POSITION_BITS - 1])
def test_the_peak_knows_its_position(precision, position):
    values = np.random.default_rng(0).uniform(-9, 1, 2**simd.POSITION_BITS).astype(precision)
    values[position] = 1.01
    assert argmax(values) == (pytest.approx(1.01, rel=1e-3), position)


@pytest.mark.parametrize(
    ("triple", "features", "expected"),
    [
        ("x86_64-unknown-linux-gnu", "+avx,+avx2,+avx512f", 256),
        ("x86_64-pc-windows-msvc", "+avx,+avx2,-avx512f", 64),
        ("arm64-apple-darwin", "", 64),
        ("x86_64-unknown-linux-gnu", "", 32),
    ],
)
def test_the_vector_suits_the_cpu(triple, features, expected):
    assert simd.vector_bytes(triple, features) == expected
