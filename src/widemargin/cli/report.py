"""`widemargin report`."""

from pathlib import Path
from typing import Any

from widemargin.cli.apply import load_table_model
from widemargin.cli.messages import say
from widemargin.report.file import write_file_report
from widemargin.report.page import check_page_path


def run_report(model: Path, data: Path, output: Path, reading: dict[str, Any]) -> None:
    check_page_path(output, model, data)
    write_file_report(load_table_model(model), data, output, reading)
    say(f"Wrote {output}. Open it in a browser.")
