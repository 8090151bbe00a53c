"""The command line and the table reader, each timed as a whole process beside its peer."""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import describe_machine
from scipy import sparse
from sklearn.datasets import make_classification

WIDEMARGIN = sys.executable, "-m", "widemargin"
CSV_BYTES = 100e6
IJCNN1_TRAINING_ROWS = 49_990
TIMED_READ = "from time import perf_counter as now; t = now(); read('table.csv'); print(now() - t)"


def python(code):
    return sys.executable, "-c", code


def run(command, folder):
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True)
    return time.perf_counter() - start, done.stdout


def race(name, ours, theirs, folder, repeats):
    """Print the best times of the two in turn, after a warm-up. Return what each printed."""
    run(ours, folder)
    rounds = [(run(ours, folder), run(theirs, folder)) for _ in range(repeats)]
    (our_time, our_text), (their_time, their_text) = map(min, zip(*rounds, strict=True))
    print(
        f"| {name} | {our_time:.2f} | {their_time:.2f} | {their_time / our_time:.2f} |", flush=True
    )
    return our_text, their_text


def time_help(folder, _):
    race(
        "`--help`; `import sklearn.svm`",
        (*WIDEMARGIN, "--help"),
        python("import sklearn.svm"),
        folder,
        5,
    )


def write_libsvm_files(folder, data):
    if data is None:
        X, y = make_classification(100_000, 22, n_informative=10, random_state=0)
        X = X.round(5) / 4
    else:
        with np.load(Path(data, "ijcnn1.npz")) as arrays:
            X, y = arrays["X"], arrays["y"]
    rows = sparse.lil_array(X)
    lines = [
        " ".join([f"{label:g}", *(f"{at + 1}:{value:g}" for at, value in zip(*row, strict=True))])
        for label, *row in zip(y, rows.rows, rows.data, strict=True)
    ]
    Path(folder, "train").write_text("\n".join(lines[:IJCNN1_TRAINING_ROWS]) + "\n")
    Path(folder, "test").write_text("\n".join(lines[IJCNN1_TRAINING_ROWS:]) + "\n")


def time_libsvm(folder, data):
    if not shutil.which("svm-train"):
        print("LIBSVM's tools are not installed (Debian: libsvm-tools).", file=sys.stderr)
        return
    write_libsvm_files(folder, data)
    tool, name = (*WIDEMARGIN, "libsvm"), "ijcnn1" if data else "generated"
    race(
        f"`libsvm train`, {name}; `svm-train`",
        (*tool, "train", "train", "ours"),
        ("svm-train", "train", "theirs"),
        folder,
        2,
    )
    accuracies = race(
        f"`libsvm predict`, {name}; `svm-predict`",
        (*tool, "predict", "test", "ours", "ours.out"),
        ("svm-predict", "test", "theirs", "theirs.out"),
        folder,
        2,
    )
    print("Ours, then theirs:", *accuracies, sep="\n", file=sys.stderr)
    scaled = race(
        f"`libsvm scale`, {name}; `svm-scale`",
        (*tool, "scale", "test"),
        ("svm-scale", "test"),
        folder,
        2,
    )
    assert scaled[0] == scaled[1]


def numbers(rng, n_rows):
    return pd.DataFrame(rng.standard_normal((n_rows, 20)).round(6)).add_prefix("x")


def mixed(rng, n_rows):
    """Ids, categories, dates, quoted text, and blanks in the last column."""
    words = rng.choice([f"word{n}" for n in range(5000)], (n_rows, 3))
    return (
        numbers(rng, n_rows)
        .iloc[:, :4]
        .assign(
            id=[f"C{n:08}" for n in rng.integers(10**8, size=n_rows)],
            count=rng.integers(1000, size=n_rows),
            city=rng.choice(["Lisbon", "Oslo", "Nairobi", "Lima"], n_rows),
            day=pd.Timestamp("2015-01-01") + pd.to_timedelta(rng.integers(3000, size=n_rows), "D"),
            note=list(map(", ".join, words)),
            score=np.where(rng.random(n_rows) < 0.1, np.nan, rng.random(n_rows).round(3)),
        )
    )


def time_reading(folder, _):
    for make in numbers, mixed:
        rng = np.random.default_rng(0)
        n_rows = int(CSV_BYTES / len(make(rng, 1000).to_csv(index=False)) * 1000)
        make(rng, n_rows).to_csv(Path(folder, "table.csv"), index=False)
        calls = race(
            f"`read_table`, 100 MB, {make.__name__}; `pandas.read_csv`",
            python(f"from widemargin import read_table as read; {TIMED_READ}"),
            python(f"from pandas import read_csv as read; {TIMED_READ}"),
            folder,
            3,
        )
        ours, theirs = map(float, calls)
        print(f"| the same, without imports | {ours:.2f} | {theirs:.2f} | {theirs / ours:.2f} |")


PARTS = {"help": time_help, "libsvm": time_libsvm, "reading": time_reading}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", metavar="FOLDER", help="holds ijcnn1.npz; else rows are generated"
    )
    parser.add_argument("--only", choices=PARTS)
    arguments = parser.parse_args()
    print(describe_machine())
    print("\n| Ours; the peer | Ours, s | Peer, s | Times as fast |\n|---|---|---|---|")
    for name, part in PARTS.items():
        if arguments.only in (name, None):
            with tempfile.TemporaryDirectory() as folder:
                part(folder, arguments.data)


if __name__ == "__main__":
    main()
