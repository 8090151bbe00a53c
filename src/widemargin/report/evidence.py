"""What the model leans on, and where it struggles. Each part has a bounded cost."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from widemargin.arrays import Array
from widemargin.explain.alphas import match_vectors
from widemargin.explain.display import count, short, titled
from widemargin.explain.features import by_permutation, by_weights, has_columns
from widemargin.explain.fitted import Fitted, Rows, sample
from widemargin.explain.problems import KernelProblems
from widemargin.explain.rows import Assessment
from widemargin.report.wording import cell, numbers
from widemargin.tables.names import is_id_name

_MOST_BARS, _MOST_ROWS, _MOST_COLUMNS = 12, 10, 6
# Shuffling may predict as many rows as the report has, or this many.
_LEAST_SHUFFLING = 50_000
_FEWEST_SHUFFLED, _MOST_SHUFFLED, _MOST_REPEATS = 250, 2000, 5
_MOST_TRIED, _PROBED = 400, 200
_HARMED = {
    "classification": "mean recall",
    "regression": "R²",
    "outliers": "the share of unchanged verdicts",
}


def rank_features(fitted: Fitted, rows: Rows) -> dict[str, Any] | None:
    n_rows, problems = len(rows.index), fitted.problems
    if problems.weights is not None:
        table = by_weights(fitted, rows.take(sample(n_rows, 5 * _MOST_SHUFFLED)).features)
        how = "Each weight's size, times its feature's standard deviation."
        if "weight" in table and problems.classes is not None:
            how += f" A plus pushes towards “{short(problems.classes[1])}”."
    elif has_columns(fitted):
        n_columns = problems.svm.n_features_in_
        if fitted.table:
            n_columns = sum(column.is_used for column in fitted.table.columns_)
        budget = max(n_rows, _LEAST_SHUFFLING)
        n_tried = min(n_columns, budget // min(n_rows, _FEWEST_SHUFFLED), _MOST_TRIED)
        some = rows.take(sample(n_rows, min(budget // n_tried, _MOST_SHUFFLED)))
        n_repeats = int(np.clip(budget // (n_tried * len(some.index)), 1, _MOST_REPEATS))
        # Accuracy would hardly notice a rare class.
        measure = _HARMED[problems.task]
        scoring = None if problems.classes is None else _mean_recall
        table = by_permutation(fitted, some, scoring, n_repeats, n_tried)
        on = count(len(some.index), "row")
        how = f"How far {measure} falls when a column is shuffled, on {on}."
        if n_tried < n_columns:
            how += f" Of {n_columns:,} columns, the {n_tried} most often nonzero were tried."
    else:
        return None
    top = table[:_MOST_BARS].fillna(0.0)
    signs = np.where(top["weight"] < 0, "-", "+") if "weight" in top else [""] * len(top)
    largest = max(top["importance"].max(), 1e-300)
    digits = int(np.clip(2 - np.floor(np.log10(largest)), 0, 6))
    bars = [
        (short(titled(name), 60), sign, f"{size:z,.{digits}f}", max(size, 0.0) / largest)
        for (name, size), sign in zip(top["importance"].items(), signs, strict=True)
    ]
    return {"how": how, "bars": bars, "n_more": len(table) - len(top), "order": table.index[:100]}


def _mean_recall(svm: Any, features: Any, y: Array) -> float:
    classes = pd.factorize(y)[0]
    return float(np.mean(np.bincount(classes, svm.predict(features) == y) / np.bincount(classes)))


def hardest_rows(fitted: Fitted, rows: Rows, assessment: Assessment, ranked: Any) -> dict[str, Any]:
    """Return the rows that are furthest on the wrong side, with their ids and best columns."""
    table = assessment.table
    if "margin" in table:
        measures = {"label": "True", "predicted": "Predicted", "margin": "Margin"}
        ease = table["margin"]
    elif "residual" in table:
        measures = {"target": "True", "score": "Predicted", "residual": "Residual"}
        ease = -table["residual"].abs()
    else:
        measures, ease = {"score": "Score"}, table["score"]
    worst = ease.reset_index(drop=True).nsmallest(_MOST_ROWS).index.to_numpy()
    ids = [each.name for each in fitted.table.columns_ if each.kind == "id"] if fitted.table else []
    found, given = table.iloc[worst], _as_columns(rows.take(worst).X, ids, ranked)
    columns = [("Row", "number", list(map(cell, found.index)))]
    for name, title in measures.items():
        is_label = name in ("label", "predicted")
        cells = list(map(cell, found[name])) if is_label else numbers(found[name])
        columns.append((title, "text" if is_label else "number", cells))
    for name, values in given.items():
        kind = "number" if pd.api.types.is_numeric_dtype(values) else "text"
        cells = numbers(values, 5) if values.dtype.kind == "f" else list(map(cell, values))
        columns.append((short(titled(str(name)), 40), kind, cells))
    return {"columns": columns, "n_rows": len(worst)}


def _as_columns(X: Any, ids: list[str], ranked: Any) -> pd.DataFrame:
    """Return an id, if there is one, and then the columns that matter most."""
    if sparse.issparse(X) or (not isinstance(X, pd.DataFrame) and not len(ranked)):
        return pd.DataFrame()
    if np.ndim(X) == 1:
        return pd.DataFrame({"Text": list(X)})
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    places = {str(name): at for at, name in enumerate(frame.columns)}
    ids = [name for name in places if name in ids or is_id_name(name)][:1]
    # A column's features have names such as "Sex = male" and "note: word".
    stems = [stem for name in ranked for stem in (name, name.split(" = ")[0], name.split(": ")[0])]
    wanted = dict.fromkeys(name for name in [*ids, *stems] if name in places) or places
    return frame.iloc[:, [places[name] for name in wanted][:_MOST_COLUMNS]]


def was_trained_on(fitted: Fitted, rows: Rows, assessment: Assessment) -> bool:
    """A training row that is not clear of its margin is a support vector; a new row is not."""
    problems, table = fitted.problems, fitted.table
    if table and (not isinstance(problems, KernelProblems) or table.n_copies_ > table.n_rows_ / 2):
        # It keeps no rows, or new ones would be copies of them anyway.
        return len(rows.index) == table.n_rows_
    near = np.flatnonzero(assessment.table["role"].cat.codes.to_numpy() > 0)
    if not isinstance(problems, KernelProblems) or not len(near):
        return False
    near = near[sample(len(near), _PROBED)]
    matches = match_vectors(problems, rows.take(near).features, assessment.sides[near])
    return matches is not None and bool(np.mean(matches >= 0) > 0.8)
