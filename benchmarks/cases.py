"""What is timed: each case is a data set, an estimator's name and its parameters."""

import gzip
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification, make_friedman1

FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist
PREDICTED_ROWS = 10_000
REGRESSORS = ("SVR", "NuSVR")


@dataclass(frozen=True)
class Case:
    data: str
    estimator: str = "SVC"
    parameters: dict = field(default_factory=dict)
    rows: int | None = None
    many_classes: bool = False  # otherwise the classes are split into odd and even
    held_out: bool = False  # the data set played no part in tuning the solver

    @property
    def name(self):
        settings = ", ".join(f"{key}={value}" for key, value in self.parameters.items())
        return f"{self.data} {self.estimator}({settings})"


SUITES = {
    "binary": [
        Case("a9a", parameters={"C": 1}, rows=32_561),
        Case("w8a", parameters={"C": 10}),
        Case("bank", parameters={"C": 10}),
        Case("cod_rna", parameters={"C": 100}),
        Case("covtype", parameters={"C": 100}),
        Case("letter", parameters={"C": 10}),
        Case("ijcnn1", parameters={"C": 1}),
        Case("skin", parameters={"C": 1}),
        Case("credit_default", parameters={"C": 1}, held_out=True),
        Case("electricity", parameters={"C": 10}, held_out=True),
        Case("eeg_eye", parameters={"C": 100}, held_out=True),
        Case("phishing", parameters={"C": 10}, held_out=True),
    ],
    "family": [
        Case("cod_rna", "NuSVC", {"nu": 0.2}, rows=30_000),
        Case("california", "SVR", {"C": 10}),
        Case("kin8nm", "NuSVR", {"C": 1}),
        Case("ijcnn1", "OneClassSVM", {"nu": 0.1}, rows=40_000),
        Case("bank", parameters={"kernel": "linear"}, rows=15_000),
        Case("ijcnn1", parameters={"kernel": "poly"}, rows=40_000),
        Case("a9a", parameters={"kernel": "sigmoid", "gamma": 0.01}, rows=15_000),
        Case("letter", parameters={"kernel": "laplacian", "gamma": 0.1, "C": 10}, rows=10_000),
        Case("letter", parameters={"C": 10}, many_classes=True),
        Case("covtype", parameters={"C": 10}, many_classes=True),
        Case("fashion_mnist", parameters={"C": 10}, rows=20_000, many_classes=True),
        Case("news20", parameters={"C": 1}, rows=8_000),
        Case("usps", parameters={"C": 10}, many_classes=True, held_out=True),
        Case("sms_spam", parameters={"C": 10}, held_out=True),
        Case("diamonds", "SVR", {"C": 1}, rows=30_000, held_out=True),
        Case("bike", "NuSVR", {"C": 1}, held_out=True),
        Case("credit_default", "OneClassSVM", {"nu": 0.2}, rows=20_000, held_out=True),
        Case("phishing", "NuSVC", {"nu": 0.2}, held_out=True),
    ],
    "linear": [Case("a9a", parameters={"kernel": "linear"}, rows=32_561)],
    "quick": [
        Case("clusters", parameters={"C": 1}, rows=12_000),
        Case("clusters", "NuSVC", {"nu": 0.3}, rows=8_000),
        Case("clusters", parameters={"C": 10}, rows=10_000, many_classes=True),
        Case("friedman", "SVR", {"C": 1}, rows=8_000),
    ],
}


def load(case, folder, *, raw=False):
    """Return shuffled, standardised training rows, their targets, and rows to predict.

    The rows to predict are those left over, topped up with training rows.
    """
    X, y = _read(case, folder)
    order = np.random.default_rng(0).permutation(len(y))
    n_rows = case.rows or len(y)
    train, test = order[:n_rows], np.roll(order, -n_rows)[:PREDICTED_ROWS]
    X = X.astype(np.float64)
    if not (raw or sparse.issparse(X)):
        scaled = ~((X == 0) | (X == 1)).all(axis=0)
        spread = X[:, scaled].std(axis=0)
        X[:, scaled] = (X[:, scaled] - X[:, scaled].mean(axis=0)) / np.where(spread, spread, 1)
    if case.estimator in REGRESSORS:
        y = (y - y.mean(dtype=float)) / y.std(dtype=float)
    else:
        y = np.unique(y, return_inverse=True)[1]
        y = y if case.many_classes else y % 2
    return X[train], y[train], X[test]


def _read(case, folder):
    if case.data == "clusters":
        return make_classification(
            case.rows, 20, n_informative=12, n_classes=6, class_sep=1.5, random_state=0
        )
    if case.data == "friedman":
        return make_friedman1(case.rows, noise=1.0, random_state=0)
    if case.data == "fashion_mnist":
        images = _read_idx("train-images-idx3-ubyte.gz", header_bytes=16)
        return images.reshape(-1, 784), _read_idx("train-labels-idx1-ubyte.gz", header_bytes=8)
    stored = np.load(Path(folder) / f"{case.data}.npz")
    if "X" in stored:
        return stored["X"], stored["y"]
    arrays = stored["data"], stored["indices"], stored["indptr"]
    return sparse.csr_matrix(arrays, shape=tuple(stored["shape"])), stored["y"]


def _read_idx(name, header_bytes):
    content = gzip.decompress((FASHION_MNIST / name).read_bytes())
    return np.frombuffer(content, np.uint8, offset=header_bytes)
