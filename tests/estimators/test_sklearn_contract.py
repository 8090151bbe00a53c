import re
import subprocess

import sklearn_suite
from sklearn.utils.estimator_checks import parametrize_with_checks

from widemargin import SVC, SVR, LinearClassifier, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM


@parametrize_with_checks(
    [
        SVC(),
        NuSVC(),
        SVR(),
        NuSVR(),
        OneClassSVM(),
        SVC(probability=True, multi_class="ovr", kernel="laplacian"),
        SVC(kernel="precomputed"),
        SVR(kernel="linear"),
        LinearSVC(),
        LinearSVC(multi_class="crammer_singer"),
        LinearSVR(),
        LinearClassifier(),
        LinearClassifier("log_loss", "elasticnet", alpha=0.01),
    ]
)
def test_estimator_checks(estimator, check):
    if isinstance(estimator, NuSVC) and "sample_weight_equivalence" in check.func.__name__:
        estimator = NuSVC(nu=0.3)  # these classes allow at most 0.35, weighted or repeated
    check(estimator)


def test_scikit_learns_own_svm_tests():
    result = subprocess.run(sklearn_suite.command(), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-5000:]
    assert int(re.search(r"(\d+) passed", result.stdout)[1]) >= 262
