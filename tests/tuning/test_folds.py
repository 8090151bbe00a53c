import numpy as np
import pandas as pd
import pytest
from samples import classes
from scipy import sparse
from sklearn.preprocessing import FunctionTransformer

from widemargin import SVCCV
from widemargin.tuning.splits import deal_folds, target_bands


def deal(keys, strata, seed=0, weights=None):
    weights = np.ones(len(keys)) if weights is None else weights
    splits = deal_folds(
        np.array(keys), np.array(strata, int), weights, 5, np.random.RandomState(seed)
    )
    folds = np.full(len(keys), -1)
    for fold, (train, test) in enumerate(splits):
        assert sorted([*train, *test]) == list(range(len(keys)))
        assert (folds[test] == -1).all()
        folds[test] = fold
    return folds


def test_folds_are_stratified_shuffled_and_seeded():
    strata = np.repeat([0, 1, 2], [7, 100, 33])
    folds = deal(np.arange(140), strata)
    counts = pd.crosstab(strata, folds).to_numpy()
    assert np.ptp(counts, axis=1).max() == 1
    assert np.ptp(counts.sum(axis=0)) == 0
    assert np.array_equal(folds, deal(np.arange(140), strata))
    assert np.mean(folds == deal(np.arange(140), strata, seed=1)) < 0.4


def test_copies_stay_together_even_if_their_classes_differ():
    rng = np.random.default_rng(0)
    keys = rng.integers(100, size=500)
    folds = deal(keys, rng.random(500) < 0.1 + 0.8 * (keys % 2))
    assert pd.Series(folds).groupby(keys).nunique().max() == 1
    assert np.bincount(folds).min() > 80


def test_a_class_with_too_few_distinct_rows_still_reaches_every_fold():
    keys, strata = [0] * 10 + [*range(1, 21)] * 2, [0] * 10 + [1] * 40
    folds = deal(keys, strata)
    assert np.bincount(folds[:10]).tolist() == [2] * 5
    assert np.array_equal(folds[10:30], folds[30:])


def test_a_row_without_weight_is_never_held_out():
    weights = np.arange(40) % 4.0
    assert np.array_equal(deal(np.arange(40), [0] * 40, weights=weights) < 0, weights == 0)


def test_each_fold_of_a_regression_spans_the_targets():
    targets = np.random.default_rng(0).lognormal(size=500)
    folds = deal(np.arange(500), target_bands(targets, np.ones(500), 5))
    assert np.bincount(folds[np.argsort(targets)[-50:]]).tolist() == [10] * 5


def parse(texts):
    return np.array([text.split() for text in np.ravel(texts)], float)


def as_text(X):
    return [" ".join(map(str, row)) for row in X]


@pytest.mark.parametrize(
    ("form", "reader"),
    [
        (np.asarray, None),
        (sparse.csc_array, None),
        (as_text, parse),
        (lambda X: pd.DataFrame({"text": as_text(X)}), parse),
        (lambda X: [{"row": list(row)} for row in X], lambda X: [each["row"] for each in X]),
    ],
    ids=["dense", "sparse", "list", "table", "objects"],
)
def test_duplicates_cannot_inflate_the_score_of_noise(form, reader):
    X, y = classes(100, flip_y=1.0)
    X, y = np.tile(X, (3, 1)), np.tile(y, 3)
    search = SVCCV([10], [1.0], preprocessor=reader and FunctionTransformer(reader))
    assert search.fit(form(X), y).best_score_ < 0.65
    assert (
        search.set_params(preprocessor=None).fit(X + np.arange(300)[:, None] * 1e-9, y).best_score_
        > 0.9
    )


def test_a_number_of_folds_keeps_each_group_whole():
    X, y = classes(100, flip_y=1.0)
    X, y = np.tile(X, (3, 1)) + np.arange(300)[:, None] * 1e-9, np.tile(y, 3)
    assert SVCCV([10], [1.0]).fit(X, y, groups=np.arange(300) % 100).best_score_ < 0.65
