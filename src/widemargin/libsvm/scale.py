"""svm-scale, and its range files."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Matrix, Vector
from widemargin.files import FileError, check_output, replacing_text
from widemargin.libsvm import flags
from widemargin.libsvm.data import WIDTH, Rows, format_rows, read_data, select, used_features

_FLAGS: dict[str, flags.Flag] = {
    "-l": ("lower", flags.NUMBER),
    "-u": ("upper", flags.NUMBER),
    "-y": ("y", flags.NUMBER, flags.NUMBER),
    "-s": ("save", flags.FILE),
    "-r": ("restore", flags.FILE),
}
_VALUES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Ranges:
    """The range of each feature that varies, and the limits that it is mapped to."""

    limits: tuple[float, float]
    features: Array
    ranges: Matrix  # the least and the greatest value of each feature
    y_limits: tuple[float, float] | None = None
    y_range: Vector | None = None


def main(words: Sequence[str]) -> None:
    found, [path] = flags.parse(words, _FLAGS, "DATA_FILE")
    limits, y_limits = (found.get("lower", -1.0), found.get("upper", 1.0)), found.get("y")
    if any(lower >= upper for lower, upper in (limits, y_limits or limits)):
        raise ValueError("Each lower limit must be below its upper limit; see -l, -u and -y.")
    if "save" in found and "restore" in found:
        raise ValueError("Give -s to save ranges or -r to restore them, not both.")
    if "save" in found:
        check_output(found["save"], path)
    rows = read_data(path)
    ranges = _measure(rows, limits, y_limits)
    if "restore" in found:
        own, ranges = ranges, _read_ranges(found["restore"])
        if ranges.y_limits is None:
            ranges = replace(ranges, y_limits=own.y_limits, y_range=own.y_range)
        if len(unknown := np.setdiff1d(own.features, ranges.features)):
            warnings.warn(
                f"{found['restore']} has no range for {len(unknown)} of the features in {path}, "
                f"such as feature {unknown[0]}. They are scaled to 0.",
                stacklevel=1,
            )
    if "save" in found:
        _write_ranges(ranges, found["save"])
    n_written = 0
    for labels, X in _scale_rows(rows, ranges):
        sys.stdout.write(format_rows(labels[:, np.newaxis], X, "%g"))
        n_written += X.nnz
    if n_written > 1.5 * rows.X.nnz:
        message = f"Scaling turned {rows.X.nnz} nonzeros into {n_written}. -l 0 keeps data sparse."
        warnings.warn(message, stacklevel=1)


def _measure(
    rows: Rows, limits: tuple[float, float], y_limits: tuple[float, float] | None
) -> Ranges:
    features = used_features(rows.X)
    X = select(rows.X, features).tocsc()
    ranges = np.column_stack([X.min(axis=0).toarray().ravel(), X.max(axis=0).toarray().ravel()])
    varies = ranges[:, 0] < ranges[:, 1]
    y_range = np.array([rows.labels.min(), rows.labels.max()])
    return Ranges(limits, features[varies], ranges[varies], y_limits, y_range)


def _scale(values: Array, ranges: Array, limits: tuple[float, float]) -> Array:
    """The order of operations is svm-scale's, so that the digits are too."""
    (lower, upper), (least, greatest) = limits, ranges.T
    try:
        with np.errstate(divide="ignore", invalid="ignore", over="raise"):
            scaled = lower + (upper - lower) * (values - least) / (greatest - least)
    except FloatingPointError:
        raise ValueError(
            "Scaling overflows. Remove the values near 1e308 from the files."
        ) from None
    return np.where(values == least, lower, np.where(values == greatest, upper, scaled))


def _scale_rows(rows: Rows, ranges: Ranges) -> Iterator[tuple[Vector, sparse.csr_array]]:
    labels = rows.labels
    if ranges.y_limits is not None and ranges.y_range is not None:
        labels = _scale(labels, ranges.y_range, ranges.y_limits)
    X = select(rows.X, ranges.features)
    # These features must be written even in the rows that lack them.
    is_filled = _scale(np.zeros(X.shape[1]), ranges.ranges, ranges.limits) != 0
    filled = np.flatnonzero(is_filled)
    step = 1 + _VALUES_AT_ONCE // (1 + len(filled) + X.nnz // len(labels))
    for start in range(0, len(labels), step):
        part = X[start : start + step]
        n_rows, stored = part.shape[0], part.tocoo()
        others = ~is_filled[stored.col]
        row = np.concatenate([np.repeat(np.arange(n_rows), len(filled)), stored.row[others]])
        column = np.concatenate([np.tile(filled, n_rows), stored.col[others]])
        values = np.concatenate([select(part, filled).toarray().ravel(), stored.data[others]])
        values = _scale(values, ranges.ranges[column], ranges.limits)
        scaled = sparse.csr_array((values, (row, ranges.features[column])), (n_rows, WIDTH))
        scaled.eliminate_zeros()
        yield labels[start : start + step], scaled


def _write_ranges(ranges: Ranges, path: str) -> None:
    with replacing_text(path) as file:
        if ranges.y_limits is not None and ranges.y_range is not None:
            about_y = np.vstack([ranges.y_limits, ranges.y_range])
            np.savetxt(file, about_y, "%.17g", header="y", comments="")
        np.savetxt(file, [ranges.limits], "%.17g", header="x", comments="")
        np.savetxt(file, np.column_stack([ranges.features, ranges.ranges]), "%.17g")


def _read_ranges(path: str) -> Ranges:
    words = Path(path).read_text("utf-8-sig", "replace").split()
    about_y, about_x = (words[1:5], words[5:]) if words[:1] == ["y"] else ([], words)
    try:
        y, x = np.array(about_y, float), np.array(about_x[1:], float)
        limits, table = (x[0], x[1]), x[2:].reshape(-1, 3)
        is_valid = about_x[0] == "x" and np.isfinite([*x, *y]).all()
        is_valid = is_valid and np.all((table[:, 0] >= 0) & (table[:, 0] < WIDTH))
    except (ValueError, IndexError):
        is_valid = False
    if not is_valid:
        raise FileError.at(path, "this is not a range file. Make one with -s.")
    table = table[table[:, 1] != table[:, 2]]
    features, first = np.unique(table[:, 0].astype(np.intp), return_index=True)
    return Ranges(limits, features, table[first, 1:], (y[0], y[1]) if about_y else None, y[2:])
