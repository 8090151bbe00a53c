"""Runs the installed scikit-learn's own SVM tests with our classes swapped in.

This file is both the script and the pytest plugin that does the swap. It needs a process
of its own, since the swap cannot be undone.
"""

import subprocess
import sys
from pathlib import Path

import pytest

ESTIMATORS = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR")

# Each of these must fail; every other case must pass.
KNOWN_DIFFERENCES = {
    "test_svm.py::test_tweak_params": "sets the private _dual_coef_",
    "test_svm.py::test_svc_raises_error_internal_representation": "sets the private _n_support",
    "test_svm.py::test_bad_input": "a model fitted on dense input accepts sparse input",
    "test_svm.py::test_svc_invalid_break_ties_param": 'break_ties works with the shape "ovo"',
    "test_svm.py::test_probability_raises_futurewarning": "probability is not deprecated",
    "test_svm.py::test_svc_nusvc_probA_probB_deprecated": "there is no probA_ or probB_",
    "test_svm.py::test_svr_errors": "a callable of the wrong shape is refused already in fit",
    "test_svm.py::test_n_iter_libsvm[42-4-NuSVC-ndarray]": (
        "one pair has no margin at nu=0.5, which is refused; LIBSVM gives coefficients of 1e5"
    ),
    **{
        f"test_svm.py::test_linearsvc_parameters[42-{case}]": "every loss, penalty and dual works"
        for case in ("True-l1-hinge", "False-l1-hinge", "False-l2-hinge", "True-l1-squared_hinge")
    },
    "test_svm.py::test_dense_liblinear_intercept_handling": "intercept_scaling defaults to None",
    "test_sparse.py::test_sparse_liblinear_intercept_handling": "the same",
    "test_svm.py::test_linear_svm_convergence_warnings": "the warning does not name LIBLINEAR",
}


def pytest_configure(config):
    import sklearn.svm

    import widemargin

    for name in ESTIMATORS:
        setattr(sklearn.svm, name, getattr(widemargin, name))


def pytest_collection_modifyitems(items):
    for item in items:
        for name in {item.name, item.originalname}:
            if reason := KNOWN_DIFFERENCES.get(f"{item.path.name}::{name}"):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))


def command(*options):
    import sklearn.svm

    folder = Path(sklearn.svm.__file__).parent / "tests"
    return [
        *(sys.executable, "-m", "pytest", "--quiet", "-p", "no:cacheprovider"),
        *("-c", str(Path(__file__).with_name("sklearn_suite.ini")), "-p", Path(__file__).stem),
        *(str(folder / "test_svm.py"), str(folder / "test_sparse.py"), *options),
    ]


if __name__ == "__main__":
    sys.exit(subprocess.call(command("-rx", *sys.argv[1:])))
