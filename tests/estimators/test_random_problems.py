"""Over random shapes, scales, weights, duplicates and parameters, a verdict is true."""

import re
import warnings

import numpy as np
import pytest
from oracles import assert_optimal
from random_problems import draw
from sklearn.exceptions import ConvergenceWarning

from widemargin import NuSVC

SIZES = [8, 30, 200, 300, 600, 1300]


def outcome(seed):
    model, X, y, weights = draw(seed, SIZES)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            model.set_params(max_iter=30_000).fit(X, y, sample_weight=weights)
        except ValueError as error:
            if isinstance(model, NuSVC) and re.search("infeasible|margin is zero", str(error)):
                return "refused"
            raise
    assert np.isfinite(model.predict(X)).all(), seed
    assert any(each.category is ConvergenceWarning for each in caught) == bool(model.fit_status_)
    if model.fit_status_:
        return "unfinished"
    assert_optimal(model, X, y, weights)
    return "certified"


@pytest.mark.parametrize("first", [0, 100])
def test_a_certificate_or_an_honest_status(first):
    outcomes = [outcome(seed) for seed in range(first, first + 100)]
    assert outcomes.count("certified") >= 75
