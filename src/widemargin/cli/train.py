"""`widemargin train`."""

import sys
from pathlib import Path
from typing import Any

from widemargin import TableSVM, save
from widemargin.cli.messages import say
from widemargin.cli.parts import check_target, find_files, read_files, read_on_cluster
from widemargin.cli.summary import print_json, print_training, training_summary
from widemargin.cluster.connection import connect
from widemargin.files import FileError, check_output
from widemargin.tables.formats import LIBSVM_LABEL

_TABLE_SUFFIXES = ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet"


def parse_class_weight(text: str | None) -> dict[str, float] | str | None:
    if text is None or text.lower() in ("balanced", "none"):
        return "balanced" if text and text.lower() == "balanced" else None
    weights = {}
    for pair in text.split(","):
        label, _, weight = pair.rpartition("=" if "=" in pair else ":")
        if not (label and weight.strip().replace(".", "", 1).isdecimal()):
            raise ValueError(
                f"The --class-weight is balanced, or such as yes=5,no=1; not {text!r}."
            )
        weights[label] = float(weight)
    return weights


def run_train(
    data: Path,
    target: str | None,
    output: Path | None,
    reading: dict[str, Any],
    choices: dict[str, Any],
    *,
    as_json: bool = False,
    scheduler: str | None = None,
) -> TableSVM:
    """`reading` is for `read_table`, and `choices` for `TableSVM`."""
    files = find_files(data)
    if output is not None:
        check_output(output, *files)
        if output.suffix.lower() in _TABLE_SUFFIXES:  # it may well be the user's test file
            raise FileError.at(output, "the output is a model, not a table. Name it model.wm.")
    as_written = [
        name for option in ("drop", "text", "category") for name in choices.get(option) or ()
    ]
    options = reading | {"category": as_written, "target": target}
    model = TableSVM(target or LIBSVM_LABEL, **choices, verbose=sys.stderr.isatty())
    if scheduler is None:
        table = read_files(files, options)
        check_target(target, list(table.columns), notes := table.attrs["notes"])
        model.fit(table)
    else:
        with connect(scheduler):
            pieces, names, notes = read_on_cluster(files, options)
            check_target(target, names, notes)
            model._fit_partitions(pieces)
    model.set_params(verbose=False)
    if output is not None:
        save(model, output)
    if as_json:
        print_json(training_summary(model) | {"notes": notes, "model": output and str(output)})
    else:
        print_training(model, data.name, notes)
    if output is not None:
        say(f"Saved the model, fitted to all {model.n_rows_:,} rows, to {output}.")
    return model
