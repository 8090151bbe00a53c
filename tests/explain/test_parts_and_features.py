"""explain.prediction and explain.importance."""

import numpy as np
import pandas as pd
import pytest
import samples
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.inspection import permutation_importance
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from widemargin import SVC, SVR, LinearSVC, LinearSVR, OneClassSVM, TableSVM, datasets, explain

TEXTS = ["win cash now", "cash prize now", "see you at lunch", "lunch at noon"] * 5
KINDS = ["spam", "spam", "ham", "ham"] * 5


def mixed_table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"noise": rng.normal(size=120), "colour": rng.choice(list("rgb"), 120)})
    return table, np.where(table["colour"] == "r", "red", "other")


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "model",
    [
        *(SVC(kernel=kernel) for kernel in ("rbf", "linear", "poly", "laplacian", rbf_kernel)),
        *(SVR(), SVR(epsilon=99), OneClassSVM(), LinearSVC(), LinearSVR()),
    ],
)
def test_the_parts_sum_to_the_score(model, container):
    X, y = samples.problem_for(model, 80)
    X = container(X)
    model.fit(X, y)
    [score] = getattr(model, "decision_function", model.predict)(X[[3]])
    parts = explain.prediction(model, X[3])
    assert parts["contribution"].sum() == pytest.approx(score, abs=1e-10)
    assert parts["contribution"][:-1].abs().is_monotonic_decreasing


def test_each_part_is_its_support_vectors():
    X, y = datasets.three_classes()
    model = SVC(gamma=0.5, decision_function_shape="ovo").fit(X, y)
    for at, score in enumerate(model.decision_function([[0, 1]])[0]):
        parts = explain.prediction(model, [0, 1], problem=at)
        rows = parts.index[:-1].to_numpy(int)
        assert parts["contribution"].sum() == pytest.approx(score)
        assert parts["similarity"][:-1].tolist() == pytest.approx(
            rbf_kernel(X[rows], [[0, 1]], gamma=0.5)[:, 0]
        )
        assert parts["label"][:-1].tolist() == y[rows].tolist()
    assert explain.prediction(model, [1, 1.5]).attrs["problem"] == "b vs c"
    rest = LinearSVC().fit(X, y)
    assert explain.prediction(rest, [1, 1.5]).attrs["problem"] == "c vs the rest"


def test_a_row_may_be_a_series_a_dict_or_a_text():
    table, y = mixed_table()
    model = TableSVM(kernel="linear", C=1).fit(table, y)
    [score] = model.decision_function(table[:1])
    for row in table[:1], table.iloc[0], dict(table.iloc[0]), table.iloc[0].tolist():
        for by in "vector", "feature":
            assert explain.prediction(model, row, by=by)["contribution"].sum() == pytest.approx(
                score
            )
    reader = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(TEXTS, KINDS)
    for text in "cash lunch", ["cash lunch"]:
        assert set(explain.prediction(reader, text).index) == {"cash", "lunch", "intercept"}
    with pytest.raises(ValueError, match="one row, not 120"):
        explain.prediction(model, table)
    with pytest.raises(ValueError, match="keeps no support vectors"):
        explain.prediction(reader, "cash", by="vector")


def test_a_features_unit_does_not_change_its_importance():
    X, y = samples.classes(100, n_features=3, n_clusters_per_class=1)
    model = LinearSVC().fit(X, y)
    assert explain.importance(model)["weight"].sort_index().tolist() == model.coef_[0].tolist()
    expected = abs(model.coef_[0]) * X.std(axis=0)
    model.coef_ /= [1000, 1, 1]
    for container in np.asarray, sparse.csr_array:
        found = explain.importance(model, container(X * [1000, 1, 1]))
        assert found["importance"].sort_index().tolist() == pytest.approx(expected)


@pytest.mark.parametrize("model", [SVC(), SVR(), make_pipeline(StandardScaler(), SVC())])
def test_permutation_importance_is_scikit_learns(model):
    X, y = samples.problem_for(model, 100)
    expected = permutation_importance(model.fit(X, y), X, y, n_repeats=2, random_state=0)
    containers = [np.asarray] if hasattr(model, "steps") else [np.asarray, sparse.csr_array]
    for container in containers:
        found = explain.importance(model, container(X), y, n_repeats=2).sort_index()
        assert found["importance"].tolist() == pytest.approx(expected.importances_mean)


def test_a_category_is_shuffled_whole():
    table, y = mixed_table()
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    for model in make_pipeline(encoder, SVC()), TableSVM(C=1, gamma=0.5):
        found = explain.importance(model.fit(table, y), table, y, n_repeats=2)["importance"]
        assert found.index.tolist() == ["colour", "noise"]
        assert found["colour"] > 0.3 > 0.02 > found["noise"]


def test_words_and_outliers():
    model = make_pipeline(TfidfVectorizer(), SVC()).fit(TEXTS, KINDS)
    found = explain.importance(model, TEXTS, KINDS, max_features=4, n_repeats=1)
    assert set(found.index) == {"at", "cash", "lunch", "now"}
    X = np.random.default_rng(0).normal(size=(100, 2)) * [1e-3, 1]
    assert explain.importance(OneClassSVM().fit(X), X).index.tolist() == ["x1", "x0"]
    with pytest.raises(ValueError, match="needs X and y"):
        explain.importance(model)
