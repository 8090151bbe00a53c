"""A first run of `train` and `report`, on the wine data that scikit-learn bundles."""

import tempfile
from pathlib import Path

from sklearn.datasets import load_wine

from widemargin.cli.messages import say
from widemargin.cli.train import run_train
from widemargin.report.file import write_file_report
from widemargin.report.page import check_page_path


def run_demo(output: Path) -> None:
    """Save the wines as a CSV file, and treat it as any other."""
    check_page_path(output)
    table = load_wine(as_frame=True).frame.rename(columns={"target": "cultivar"})
    table["cultivar"] += 1
    say("Running: widemargin train wine.csv --target cultivar")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "wine.csv")
        table.to_csv(path, index=False)
        model = run_train(path, "cultivar", None, {}, {})
        write_file_report(model, path, output, {})
    say(f"Wrote the report to {output}. Open it in a browser.")
