"""Rows identified by their content, whatever the matrix's dtype and format."""

import numpy as np

from widemargin.arrays import Array, Indices, Mask, Samples
from widemargin.compute.jit import compiled, inlined
from widemargin.compute.rows import Rows, as_rows, row_entry, row_length, short_runs
from widemargin.compute.simd import float_bits
from widemargin.compute.threads import Workers

# Odd multipliers with well-mixed bits, as used by SplitMix64.
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@inlined
def _scramble(feature: int, value: float) -> np.uint64:
    """Hash one entry. Zeros give zero, so that it is all one whether they are stored."""
    bits = float_bits(value) + np.uint64(feature + 1) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31)) if value != 0 else np.uint64(0)


@compiled
def _hash_into(X: Rows, rows: Indices, keys: Array) -> None:
    for index in range(len(rows)):
        row, key = rows[index], np.uint64(0)
        for position in range(row_length(X, row)):
            feature, value = row_entry(X, row, position)
            key += _scramble(feature, value)
        keys[index] = key


def fingerprint(X: Rows, rows: Indices, workers: Workers) -> Array:
    """Return a 64-bit hash of each row."""
    keys = np.empty(len(rows), np.uint64)
    pieces = short_runs(X, len(rows))
    workers.map(lambda piece: _hash_into(X, rows[piece], keys[piece]), pieces)
    return keys


def fingerprint_all(X: Samples) -> Array:
    """Return the hash of every row, on one thread."""
    return fingerprint(as_rows(X), np.arange(X.shape[0]), Workers())


def are_equal(X: Rows, first: Indices, second: Indices) -> Mask:
    """Compare rows in pairs."""
    equal = np.empty(len(first), bool)
    if len(first):
        _compare_into(X, first, second, np.zeros(X.n_features), equal)
    return equal


@compiled
def _compare_into(X: Rows, first: Indices, second: Indices, scratch: Array, equal: Mask) -> None:
    for index in range(len(first)):
        # One row is spread out; the other must match it wherever either stores a value.
        left, right, differs = first[index], second[index], False
        for position in range(row_length(X, left)):
            feature, value = row_entry(X, left, position)
            scratch[np.uintp(feature)] = value
        for position in range(row_length(X, right)):
            feature, value = row_entry(X, right, position)
            differs |= scratch[np.uintp(feature)] != value
            scratch[np.uintp(feature)] = 0.0
        for position in range(row_length(X, left)):
            feature = np.uintp(row_entry(X, left, position)[0])
            differs |= scratch[feature] != 0
            scratch[feature] = 0.0
        equal[index] = not differs
