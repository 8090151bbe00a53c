"""A first run of `train`, on the wine data that scikit-learn bundles."""

import tempfile
from pathlib import Path

from sklearn.datasets import load_wine

from widemargin.cli.messages import say
from widemargin.cli.train import run_train


def run_demo() -> None:
    """Save the wines as a CSV file, and train on it as on any other."""
    table = load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"})
    table["cultivar"] += 1
    say("Running: widemargin train wine.csv --target cultivar")
    say("The first run on a machine also compiles the solver, which takes a few seconds.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wine.csv")
        table.to_csv(path, index=False)
        run_train(path, "cultivar", None, {}, {})
