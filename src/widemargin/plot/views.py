"""Ways to see a model in one or two dimensions: as it is, on a slice, or projected."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.utils import check_array
from sklearn.utils.extmath import row_norms

from widemargin.arrays import Matrix, Samples, Vector
from widemargin.explain.display import short, titled
from widemargin.explain.features import has_columns
from widemargin.explain.fitted import Fitted, Rows
from widemargin.plot.plane import Plane
from widemargin.tables.columns import TYPES
from widemargin.tables.conventions import Conventions
from widemargin.tables.matrix import find_inputs
from widemargin.tables.names import find_column

_POWER_STEPS = 30
_FLAT = 1e-6
_WIDEST_FRAME = 2000


def choose_plane(
    fitted: Fitted, rows: Rows, features: Any = None, at: Mapping[Any, Any] | None = None
) -> Plane:
    """Return the slice that is asked for, or else the plainest view that there is."""
    if not has_columns(fitted):
        raise ValueError(
            "A precomputed kernel, or one on objects, has no features to draw. Use plot.margins."
        )
    if features is not None:
        wanted = [features] if isinstance(features, str | Integral) else list(features)
        return _slice(fitted, rows, _as_frame(fitted, rows.X), wanted, at or {})
    if at:
        raise ValueError("`at` places a slice. Name its one or two axes with `features`.")
    width = (*np.shape(rows.X), 0)[1]
    if fitted.table:
        width = sum(column.is_used for column in fitted.table.columns_)
    if width in (1, 2) and all(map(_is_quantity, (table := _as_frame(fitted, rows.X)).dtypes)):
        return _slice(fitted, rows, table, range(width), {})
    matrix = check_array(rows.features, accept_sparse="csr", dtype=np.float64)
    if matrix.shape[1] > 2:
        return _projection(fitted, rows, matrix)
    names = [short(titled(name)) for name in fitted.feature_names()]
    points = matrix.toarray() if sparse.issparse(matrix) else matrix
    return Plane(points, names, lambda places: _named(fitted, places))


def _is_quantity(dtype: Any) -> bool:
    return bool(types.is_numeric_dtype(dtype))


def _as_frame(fitted: Fitted, X: Any) -> pd.DataFrame:
    if np.ndim(X) != 2 or np.shape(X)[1] > _WIDEST_FRAME:
        raise ValueError(
            f"A slice needs a table of at most {_WIDEST_FRAME:,} columns. Leave out `features` to "
            "draw a projection."
        )
    if not (table := fitted.table):
        return pd.DataFrame(X.toarray() if sparse.issparse(X) else X).infer_objects()
    sources = find_inputs(table.columns_, list(X.columns), omits_zeros=True)
    kinds = {column.name: TYPES[column.kind] for column in table.columns_ if column.is_used}
    found = X[list(sources.values())].set_axis(list(sources), axis=1)
    return Conventions(missing=table.missing_).convert_all(
        found.reindex(columns=list(kinds), fill_value=0), kinds
    )


def _position(wanted: Any, table: pd.DataFrame) -> int:
    names = list(map(str, table.columns))
    if not isinstance(wanted, Integral):
        return names.index(find_column(wanted, names))
    if not 0 <= int(wanted) < len(names):
        raise ValueError(f"There is no feature {wanted}: positions are 0 to {len(names) - 1}.")
    return int(wanted)


def _typical(column: pd.Series) -> Any:
    """Return the median, as one of the column's own values, or the commonest value."""
    known = column.dropna()
    if known.empty:
        return column.iloc[0]
    if _is_quantity(column.dtype) or types.is_datetime64_any_dtype(column):
        return known.sort_values().iloc[(len(known) - 1) // 2]
    return known.mode().iloc[0]


def _slice(
    fitted: Fitted, rows: Rows, table: pd.DataFrame, wanted: Sequence[Any], at: Mapping[Any, Any]
) -> Plane:
    axes = [_position(each, table) for each in wanted]
    if len(set(axes)) != len(axes) or len(axes) not in (1, 2):
        raise ValueError(f"features must be one or two different columns, not {list(wanted)}.")
    is_named = isinstance(rows.X, pd.DataFrame)
    names = [short(titled(str(name)) if is_named else f"x{name}") for name in table.columns]
    for axis in axes:
        if not _is_quantity(table.dtypes.iloc[axis]):
            raise ValueError(f"{names[axis]!r} does not hold numbers, so it cannot be an axis.")
    given = {_position(name, table): value for name, value in at.items()}
    values = [given.get(place, _typical(table.iloc[:, place])) for place in range(len(names))]
    typical = pd.DataFrame([values])

    def to_rows(places: Matrix) -> Any:
        made = typical.iloc[np.zeros(len(places), np.intp)].reset_index(drop=True)
        made[axes] = places
        return made.set_axis(table.columns, axis=1) if is_named else made.to_numpy()

    held = [f"{names[place]} = {short(value, 12)}" for place, value in given.items()]
    if n_rest := len(names) - len({*axes, *given}):
        held.append(f"typical values of {n_rest:,} other feature{'s' * (n_rest > 1)}")
    landmarks = None if held else fitted.landmarks()
    return Plane(
        table.iloc[:, axes].to_numpy(np.float64, na_value=np.nan),
        [names[axis] for axis in axes],
        lambda places: fitted.transform(to_rows(places)),
        to_rows,
        f"A slice at {', '.join(held)}" if held else "",
        is_exact=not held,
        landmarks=None if landmarks is None else landmarks[:, axes],
    )


def _named(fitted: Fitted, features: Matrix) -> Any:
    names = getattr(fitted.problems.svm, "feature_names_in_", None)
    return features if names is None else pd.DataFrame(features, columns=names)


def _projection(fitted: Fitted, rows: Rows, features: Samples) -> Plane:
    """Look along the directions in which the scores change most.

    Each place stands for the features that least squares expects there. A linear model with one
    score is then drawn exactly.
    """
    problems, scores = fitted.problems, fitted.problems.scores(rows.features)
    is_linear, has_one = problems.weights is not None, scores.shape[1] == 1
    mean = np.asarray(features.mean(axis=0)).ravel()
    if not is_linear:
        spread = max(row_norms(features, squared=True).mean() - mean @ mean, 1e-12)
        trend = Ridge(alpha=0.1 * spread).fit(features, scores)
        scores = trend.predict(features).reshape(scores.shape)
    known, names = [np.ones(len(scores))], ["direction 1", "direction 2"]
    if has_one:
        score = "prediction" if problems.task == "regression" else "score"
        names = [score if is_linear else f"linear trend of the {score}", "widest other direction"]
    known.append(scores[:, 0] if has_one else _widest(scores, known))
    if problems.task != "regression":  # whose other axis is the target
        second = _widest(features if has_one else scores, known)
        if not has_one and np.ptp(second) <= _FLAT * np.ptp(known[1]):  # the scores move as one
            second = _widest(features, known)
        known.append(second)
    points = np.column_stack(known[1:])
    centre = points.mean(axis=0)
    slopes = np.linalg.pinv(points - centre, rtol=1e-9) @ features
    is_exact = is_linear and has_one
    return Plane(
        points,
        names[: len(centre)],
        lambda places: _named(fitted, mean + (places - centre) @ slopes),
        note=f"{'An exact' if is_exact else 'An approximate'} projection of {len(mean):,} features",
        is_exact=is_exact,
        is_projected=True,
    )


def _widest(matrix: Samples, known: list[Vector]) -> Vector:
    """Return the first principal component of what the known coordinates leave unexplained."""
    basis = np.linalg.qr(np.column_stack(known))[0]
    along = np.random.default_rng(0).standard_normal(matrix.shape[0])
    along -= basis @ (basis.T @ along)
    for _ in range(_POWER_STEPS):
        direction = matrix.T @ along
        along = matrix @ (direction / (np.linalg.norm(direction) or 1.0))
        along -= basis @ (basis.T @ along)
    return np.asarray(along)
