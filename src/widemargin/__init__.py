"""Support vector machines that are exact and fast, with scikit-learn's interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from widemargin.archive import load, save
    from widemargin.estimators.classifiers import SVC, NuSVC
    from widemargin.estimators.export import to_sklearn
    from widemargin.estimators.landmark.compression import compress
    from widemargin.estimators.landmark.features import LandmarkFeatures
    from widemargin.estimators.landmark.machines import LandmarkSVC, LandmarkSVR
    from widemargin.estimators.linear.bounds import l1_min_c
    from widemargin.estimators.linear.classifier import LinearClassifier
    from widemargin.estimators.linear.svc import LinearSVC
    from widemargin.estimators.linear.svr import LinearSVR
    from widemargin.estimators.outliers import OneClassSVM
    from widemargin.estimators.regressors import SVR, NuSVR
    from widemargin.estimators.tuned import SVCCV, SVRCV
    from widemargin.exceptions import NotSeparableError
    from widemargin.solution import Solution
    from widemargin.tables.estimator import TableSVM
    from widemargin.tables.reading import read_table

__version__ = "0.1.0"

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "SVRCV",
    "LandmarkFeatures",
    "LandmarkSVC",
    "LandmarkSVR",
    "LinearClassifier",
    "LinearSVC",
    "LinearSVR",
    "NotSeparableError",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Solution",
    "TableSVM",
    "compress",
    "datasets",
    "explain",
    "l1_min_c",
    "load",
    "plot",
    "read_table",
    "save",
    "to_sklearn",
]

# Names load on first use, so that `widemargin --help` imports neither Numba nor scikit-learn.
_HOMES = {
    "SVC": "estimators.classifiers",
    "NuSVC": "estimators.classifiers",
    "SVR": "estimators.regressors",
    "NuSVR": "estimators.regressors",
    "OneClassSVM": "estimators.outliers",
    "to_sklearn": "estimators.export",
    "LinearClassifier": "estimators.linear.classifier",
    "LinearSVC": "estimators.linear.svc",
    "LinearSVR": "estimators.linear.svr",
    "compress": "estimators.landmark.compression",
    "LandmarkFeatures": "estimators.landmark.features",
    "LandmarkSVC": "estimators.landmark.machines",
    "LandmarkSVR": "estimators.landmark.machines",
    "l1_min_c": "estimators.linear.bounds",
    "SVCCV": "estimators.tuned",
    "SVRCV": "estimators.tuned",
    "TableSVM": "tables.estimator",
    "read_table": "tables.reading",
    "save": "archive",
    "load": "archive",
    "NotSeparableError": "exceptions",
    "Solution": "solution",
}
_MODULES = "datasets", "explain", "plot"


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
