"""`widemargin workbook`."""

from pathlib import Path
from typing import Any

from widemargin import read_table
from widemargin.cli.messages import say
from widemargin.cli.parts import check_target
from widemargin.files import check_output
from widemargin.tables.formats import LIBSVM_LABEL
from widemargin.workbook import write_workbook


def run_workbook(
    data: Path, target: str | None, output: Path, reading: dict[str, Any], choices: dict[str, Any]
) -> None:
    """`reading` is for `read_table`, and `choices` for `write_workbook`."""
    check_output(output, data)
    table = read_table(data, **reading, category=choices["drop"], target=target)
    check_target(target, list(table.columns), table.attrs["notes"])
    if left_out := write_workbook(table, target or LIBSVM_LABEL, path=output, **choices):
        say(f"Left out: {', '.join(left_out[:12])}{', ...' * (len(left_out) > 12)}.")
    say(f"Wrote {output}. Open it, and change a yellow cell.")
