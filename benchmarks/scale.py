"""Landmarks, compression and Dask.

python benchmarks/scale.py landmarks --data FOLDER   against Nystroem and LinearSVC
python benchmarks/scale.py rows                      1 and 10 million generated rows
python benchmarks/scale.py compress --data FOLDER    prediction before and after
python benchmarks/scale.py cluster                   two one-thread workers against two threads
"""

import argparse
import pickle
import time
from unittest import mock

import numpy as np
from cases import Case, load
from measure import describe_machine, measure, release_memory
from sklearn import svm
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

from widemargin import SVC, LandmarkSVC, LinearSVC, compress
from widemargin.cluster import shards
from widemargin.cluster.connection import connect

# Each data set's C and number of landmarks. The last three played no part in tuning.
LANDMARK_CASES = {
    "generated": (1, 500),
    "a9a": (1, 500),
    "w8a": (1, 500),
    "ijcnn1": (10, 500),
    "cod_rna": (10, 500),
    "letter": (10, 500),
    "credit_default": (1, 1000),
    "electricity": (10, 300),
    "usps": (10, 500),
}
# A data set, its official training rows, the model's parameters, and numbers of vectors.
COMPRESSED = [
    ("ijcnn1", 49_990, {}, (100, 200)),
    ("ijcnn1", 49_990, {"C": 32, "gamma": 2}, (100, 200)),
    ("a9a", 32_561, {}, (200, 500)),
]


def generate(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, 20))
    return X, label(X, 0.3 * rng.standard_normal(n_rows))


def label(X, noise):
    score = X[:, 0] + X[:, 1] * X[:, 2] / 2 + np.sin(2 * X[:, 3]) / 2 + X[:, 4:8].sum(axis=1) / 2
    return score + noise > 0


def best(n_repeats, function, *arguments):
    return min(measure(function, *arguments)[0] for _ in range(n_repeats))


def against_nystroem(options):
    print("| Data | Rows | Landmarks | Peer | Ours | Ratio | Peer's accuracy | Random | Ours |")
    for name in options.only or (LANDMARK_CASES if options.data else ["generated"]):
        C, count = LANDMARK_CASES[name]
        case = Case(name, many_classes=True)
        X, y = generate(100_000) if name == "generated" else load(case, options.data)[:2]
        n_rows = 3 * len(y) // 4
        train, test = (X[:n_rows], y[:n_rows]), (X[n_rows:], y[n_rows:])
        sampled = LandmarkSVC(count, selection="random", C=C).fit(*train)
        ours = LandmarkSVC(count, C=C)
        features = Nystroem(gamma=sampled.gamma_, n_components=count, random_state=0)
        peer = make_pipeline(features, svm.LinearSVC(C=C))
        seconds, theirs = best(2, ours.fit, *train), best(1, peer.fit, *train)
        scores = " | ".join(f"{model.score(*test):.2%}" for model in (peer, sampled, ours))
        times = f"{theirs:.2f} s | {seconds:.2f} s | {theirs / seconds:.1f}"
        print(f"| {name} | {n_rows:,} | {count} | {times} | {scores} |")


def many_rows(options):
    model = LandmarkSVC(500).fit(*generate(20_000))
    for n_rows in options.rows or (1_000_000, 10_000_000):
        X, y = generate(n_rows)
        release_memory()
        seconds, megabytes = measure(model.fit, X, y)
        print(
            f"{n_rows:,} rows: {seconds:.1f} s, {megabytes:.0f} MB above the data, "
            f"{model.n_iter_} steps, {model.solutions_[0].status}, "
            f"accuracy {model.score(*generate(100_000, seed=1)):.2%}"
        )


def compression(options):
    print("| Data | Vectors | Compressing | Predicting | Ratio | Accuracy | Agreement |")
    for name, n_rows, parameters, counts in COMPRESSED:
        stored = np.load(f"{options.data}/{name}.npz")
        X, y = stored["X"].astype(np.float64), stored["y"]
        exact, test = SVC(**parameters).fit(X[:n_rows], y[:n_rows]), (X[n_rows:], y[n_rows:])
        before, accuracy = best(3, exact.predict, test[0]), exact.score(*test)
        times = f"| {1000 * before:.1f} ms |"
        print(f"| {name} {exact} | {len(exact.support_):,} | {times} | {accuracy:.2%} | |")
        for count in counts:
            began = time.perf_counter()
            small = compress(exact, X[:n_rows], count)
            seconds = time.perf_counter() - began
            after = best(3, small.predict, test[0])
            print(
                f"| | {count} | {seconds:.1f} s | {1000 * after:.1f} ms | {before / after:.1f} | "
                f"{small.score(*test):.2%} | {small.compression_.agreement:.2%} |"
            )


def reply_sizes(model, X, y):
    """Return the bytes that one worker sends in each round of a fit."""
    with mock.patch.object(shards, "_add_all", wraps=shards._add_all) as spy:
        model.fit(X, y)
    return [len(pickle.dumps(call.args[0][0])) for call in spy.call_args_list]


def on_a_cluster(options):
    import dask.array as da
    from distributed import wait

    [n_rows], rng = options.rows or [2_000_000], da.random.default_rng(0)
    with connect("local", n_jobs=2) as client:
        X = rng.standard_normal((n_rows, 20), chunks=(n_rows // 8, 20))
        X, y = client.persist([X, label(X, 0.3 * rng.standard_normal(n_rows, chunks=X.chunks[0]))])
        wait([X, y])
        here = X.compute(), y.compute()
        print(
            "| Model | Two threads | Two workers | Ratio | Objectives differ by | Rounds | Bytes |"
        )
        for model in LandmarkSVC(500), LinearSVC(loss="hinge"), LinearSVC():
            replies = reply_sizes(model, X, y)  # which also loads the compiled code
            there, objective = (
                best(options.repeats, model.fit, X, y),
                model.solutions_[0].primal_objective,
            )
            model.set_params(n_jobs=2).fit(*(each[:50_000] for each in here))
            seconds = best(options.repeats, model.fit, *here)
            difference = abs(objective / model.solutions_[0].primal_objective - 1)
            print(
                f"| {model} | {seconds:.2f} s | {there:.2f} s | {there / seconds:.2f} | "
                f"{difference:.0e} | {len(replies)} | {sum(replies) / 1e6:.2f} MB a worker |"
            )


SUITES = {
    "landmarks": against_nystroem,
    "rows": many_rows,
    "compress": compression,
    "cluster": on_a_cluster,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--data", help="a folder of NAME.npz")
    parser.add_argument("--only", nargs="+", help="these data sets")
    parser.add_argument("--rows", nargs="+", type=int)
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    print(describe_machine())
    SUITES[options.suite](options)
