"""`widemargin predict` and `widemargin evaluate`."""

import io
import sys
from pathlib import Path
from typing import Any

from widemargin import TableSVM, load
from widemargin.cli.messages import say
from widemargin.cli.summary import print_json, print_scores
from widemargin.files import FileError, check_output
from widemargin.tables.streaming import FileForModel
from widemargin.tables.writing import write_delimited, write_table


def load_table_model(path: Path) -> TableSVM:
    model = load(path)
    if not isinstance(model, TableSVM):
        problem = (
            f"this {type(model).__name__} reads arrays, not tables. Use widemargin.load in Python."
        )
        raise FileError.at(path, problem)
    return model


def run_predict(
    model: Path, data: Path, output: Path | None, reading: dict[str, Any], *, probabilities: bool
) -> None:
    if output is not None:
        check_output(output, model, data)
    file = FileForModel(load_table_model(model), data, **reading)
    chunks = file.predictions(probabilities=probabilities)
    if output is not None:
        say(f"Wrote {write_table(chunks, output):,} predictions to {output}.")
        return
    if isinstance(sys.stdout, io.TextIOWrapper):  # labels must not depend on the locale
        sys.stdout.reconfigure(encoding="utf-8")
    write_delimited(chunks, sys.stdout)


def run_evaluate(model: Path, data: Path, reading: dict[str, Any], *, as_json: bool) -> None:
    loaded = load_table_model(model)
    scores = FileForModel(loaded, data, **reading).evaluate()
    if as_json:
        print_json({"task": loaded.task_, "target": loaded.target_.name, **scores})
        return
    skipped = scores["unlabelled_rows"]
    note = f"; {skipped:,} more have no target" if skipped else ""
    print_scores(loaded, scores, f"Scores on {scores['rows']:,} rows of {data.name}{note}")
