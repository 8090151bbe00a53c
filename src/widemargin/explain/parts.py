"""One score, split into parts that sum to it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import _num_samples

from widemargin.arrays import Matrix, Vector
from widemargin.explain.fitted import Fitted
from widemargin.explain.problems import Problems
from widemargin.training.multiclass import REST


def prediction(
    model: Any, x: Any, *, by: str = "auto", problem: int | str | None = None
) -> pd.DataFrame:
    """Split one row's score by support vector or, for a linear model, by feature.

    Parameters
    ----------
    model : fitted estimator
        Any of widemargin's, or a Pipeline or search that ends in one.
    x : array-like, sparse matrix, Series, dict or DataFrame
        One row, in the form that the model was fitted to.
    by : {"auto", "vector", "feature"}, default="auto"
        "auto" is by support vector, unless the model keeps none. "feature" needs a linear one.
    problem : int or str, default=None
        With more than two classes: the binary problem, by its position or a name such as
        "cat vs dog". None is the predicted class against its nearest rival, or against the rest.

    Returns
    -------
    parts : DataFrame
        The largest part comes first, and "intercept" last. The column "contribution" sums to
        the score. It is "coefficient" (y * alpha) times "similarity" (the kernel's value), with
        each support vector indexed by its position in the training data; or else it is "weight"
        times "value". `parts.attrs` holds the "score" and the name of the "problem".

    Examples
    --------
    >>> from widemargin import SVC, explain
    >>> model = SVC(kernel="linear").fit([[1], [6], [10], [14]], ["no", "no", "yes", "yes"])
    >>> explain.prediction(model, [9])  # doctest: +NORMALIZE_WHITESPACE
                   label  coefficient  similarity  contribution
    support vector
    2                yes        0.125        90.0         11.25
    1                 no       -0.125        54.0         -6.75
    intercept        NaN          NaN         NaN         -4.00
    """
    if by not in ("auto", "vector", "feature"):
        raise ValueError(f'by must be "auto", "vector" or "feature", not {by!r}.')
    fitted = Fitted.of(model)
    problems, features = fitted.problems, fitted.transform(_as_one_row(fitted, x))
    scores = problems.scores(features)
    chosen = _deciding(problems, scores) if problem is None else problems.find(problem)
    if by == "feature" or (by == "auto" and problems.vectors is None):
        parts = _by_feature(fitted, features, chosen)
    else:
        parts = _by_vector(problems, features, chosen)
    parts = parts.sort_values("contribution", key=abs, ascending=False, kind="stable")
    intercept = pd.DataFrame({"contribution": [problems.intercepts[chosen]]}, ["intercept"])
    parts = pd.concat([parts, intercept]).rename_axis(parts.index.name)
    parts.attrs = {"score": float(scores[0, chosen]), "problem": problems.names[chosen]}
    return parts


def _as_one_row(fitted: Fitted, x: Any) -> Any:
    names = fitted.input_names
    if isinstance(x, pd.Series | dict):
        x = pd.DataFrame([dict(x)]) if names is not None else [list(dict(x).values())]
    elif sparse.issparse(x):
        x = x.reshape(1, -1) if x.ndim == 1 else x
    elif isinstance(x, str):
        x = [x]
    elif np.ndim(x) == 0:
        x = [[x]]
    elif np.ndim(x) == 1 and not (len(x) == 1 and isinstance(x[0], str) and names is None):
        x = pd.DataFrame([list(x)], columns=names) if names is not None else np.array([x])
    if _num_samples(x) != 1:
        raise ValueError(f"x must be one row, not {_num_samples(x)}. For many, use margins.")
    return x


def _deciding(problems: Problems, scores: Matrix) -> int:
    if scores.shape[1] == 1:
        return 0
    winner = problems.standings(scores)[0]
    if problems.scheme.splits[0].negative == REST:
        return int(winner[0])
    return int(problems.tightest(scores, winner)[0][0])


def _flat(row: Any) -> Vector:
    return np.asarray(row.toarray() if sparse.issparse(row) else row, np.float64).ravel()


def _by_feature(fitted: Fitted, features: Any, problem: int) -> pd.DataFrame:
    if fitted.problems.weights is None:
        raise ValueError('Only a linear model\'s score splits by feature. Use by="vector".')
    values, weights = _flat(features), _flat(fitted.problems.weights[[problem]])
    columns = {"weight": weights, "value": values, "contribution": weights * values + 0.0}
    parts = pd.DataFrame(columns, pd.Index(fitted.feature_names(), name="feature"))
    return parts[values != 0] if sparse.issparse(features) else parts


def _by_vector(problems: Problems, features: Any, problem: int) -> pd.DataFrame:
    if (vectors := problems.vectors) is None:
        raise ValueError(
            f'A {type(problems.svm).__name__} keeps no support vectors. Use by="feature", or fit '
            'an SVC or SVR with kernel="linear".'
        )
    parts = pd.DataFrame(index=pd.Index(vectors.ids, name=vectors.name))
    if vectors.labels is not None and problems.classes is not None:
        parts["label"] = pd.array(problems.classes[vectors.labels].tolist(), object)
    parts["coefficient"] = _flat(vectors.coefficients[:, [problem]])
    parts["similarity"] = problems.similarities(features) if len(parts) else 0.0
    parts["contribution"] = parts["coefficient"] * parts["similarity"]
    return parts[parts["coefficient"] != 0]
