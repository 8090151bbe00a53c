"""`widemargin report`."""

from pathlib import Path
from typing import Any

from widemargin.cli.apply import load_table_model
from widemargin.cli.messages import say
from widemargin.files import check_output
from widemargin.report.file import write_file_report


def run_report(model: Path, data: Path, output: Path, reading: dict[str, Any]) -> None:
    check_output(output, model, data)
    write_file_report(load_table_model(model), data, output, reading)
    say(f"Wrote {output}. Open it in a browser.")
