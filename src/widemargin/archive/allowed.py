"""The only classes that a model file may name.

A name on the left is part of the format, and must never change. Its class may move.
"""

from importlib import import_module

_SCALERS = "StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "Normalizer"
_SPLITTERS = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold", "TimeSeriesSplit"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"),
    *("LeaveOneOut", "LeaveOneGroupOut"),
)

HOMES = {
    "SVC": "widemargin.estimators.classifiers",
    "NuSVC": "widemargin.estimators.classifiers",
    "SVR": "widemargin.estimators.regressors",
    "NuSVR": "widemargin.estimators.regressors",
    "OneClassSVM": "widemargin.estimators.outliers",
    "LinearSVC": "widemargin.estimators.linear.svc",
    "LinearSVR": "widemargin.estimators.linear.svr",
    "LinearClassifier": "widemargin.estimators.linear.classifier",
    "LandmarkFeatures": "widemargin.estimators.landmark.features",
    "LandmarkSVC": "widemargin.estimators.landmark.machines",
    "LandmarkSVR": "widemargin.estimators.landmark.machines",
    "SVCCV": "widemargin.estimators.tuned",
    "SVRCV": "widemargin.estimators.tuned",
    "TableSVM": "widemargin.tables.estimator",
    # Their parts.
    "Solution": "widemargin.solution",
    "Calibration": "widemargin.training.calibration",
    "Summary": "widemargin.training.summary",
    "Column": "widemargin.tables.columns",
    "Target": "widemargin.tables.target",
    "Scaler": "widemargin.tables.scaling",
    # These of scikit-learn's work from their public attributes alone.
    "Pipeline": "sklearn.pipeline",
    **dict.fromkeys(_SCALERS, "sklearn.preprocessing"),
    **dict.fromkeys(_SPLITTERS, "sklearn.model_selection"),
}

# Caches and scikit-learn's bookkeeping, which no prediction reads.
UNSAVED_PREFIXES = "_memory", "_metadata_request", "_skl"


def class_named(name: str) -> type:
    return getattr(import_module(HOMES[name]), name)  # type: ignore[no-any-return]


def is_allowed(kind: type) -> bool:
    """A subclass is not, nor another library's class of the same name."""
    return kind.__name__ in HOMES and class_named(kind.__name__) is kind
