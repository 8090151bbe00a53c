"""Each argument and option, with its help. Commands that read a table share some."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from widemargin import __version__

_READING = "header", "sheet", "delimiter", "encoding", "decimal", "day_first", "missing"


class TaskName(StrEnum):
    auto = "auto"
    classification = "classification"
    regression = "regression"


class KernelName(StrEnum):
    auto = "auto"
    linear = "linear"
    rbf = "rbf"
    poly = "poly"
    sigmoid = "sigmoid"
    laplacian = "laplacian"


def for_reading(context: typer.Context) -> dict[str, Any]:
    """Return the command's options that `read_table` takes."""
    given = {name: context.params[name] for name in _READING}
    spelt = {"tab": "\t", "\\t": "\t", "space": " "}.get(given["delimiter"], given["delimiter"])
    return given | {"delimiter": spelt, "missing": given["missing"] or ()}


def number_or_word(text: str | None) -> float | str | None:
    with suppress(ValueError):
        return None if text is None else float(text)
    return text


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        print(f"widemargin {__version__}")
        raise typer.Exit


def _option(panel: str | None, name: str, value: str | None, text: str, *more: str) -> Any:
    return typer.Option(
        name,
        *more,
        metavar=value,
        help=text,
        rich_help_panel=panel,
        show_default=False,
        case_sensitive=False,
    )


def _file(name: str, text: str) -> Any:
    # The commands' own messages about a file are shorter than Typer's.
    return typer.Argument(metavar=name, help=text, show_default=False, readable=False)


Version = Annotated[
    bool,
    typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
]
Data = Annotated[Path, _file("DATA", "CSV, TSV, Excel, Parquet or LIBSVM text; may be gzipped.")]
Model = Annotated[Path, _file("MODEL", "A file that 'widemargin train' wrote.")]
Target = Annotated[
    str | None,
    _option(None, "--target", "COLUMN", "What to predict: a name, or a position from 1.", "-t"),
]
ModelOutput = Annotated[
    Path | None, _option(None, "--output", "FILE", "Save the model here.", "-o")
]
TableOutput = Annotated[
    Path | None,
    _option(
        None, "--output", "FILE", "A .csv, .tsv, .xlsx or .parquet, rather than the screen.", "-o"
    ),
]
Json = Annotated[bool, _option(None, "--json", None, "Print the summary as one JSON object.")]

_COLUMNS = "Columns (repeat an option, or list names with commas)"
Drop = Annotated[list[str] | None, _option(_COLUMNS, "--drop", "COLUMN", "Leave it out.")]
Text = Annotated[list[str] | None, _option(_COLUMNS, "--text", "COLUMN", "It is free text.")]
Category = Annotated[
    list[str] | None, _option(_COLUMNS, "--category", "COLUMN", "It holds categories.")
]
Number = Annotated[
    list[str] | None, _option(_COLUMNS, "--number", "COLUMN", "It is a quantity, not an id.")
]

_MODEL = "Model (each is chosen or tuned unless given)"
Task = Annotated[TaskName, _option(_MODEL, "--task", "TASK", "classification or regression.")]
Metric = Annotated[
    str | None,
    _option(
        _MODEL,
        "--metric",
        "NAME",
        "What to tune for: accuracy, balanced_accuracy, auc, f1, r2, mae, ...",
    ),
]
ClassWeight = Annotated[
    str | None,
    _option(_MODEL, "--class-weight", "WEIGHTS", "balanced, or a list such as yes=5,no=1."),
]
Kernel = Annotated[
    KernelName, _option(_MODEL, "--kernel", "NAME", "linear, rbf, poly, sigmoid or laplacian.")
]
Cost = Annotated[float | None, _option(_MODEL, "-C", "NUMBER", "The cost of missing the margin.")]
Gamma = Annotated[
    str | None, _option(_MODEL, "--gamma", "NUMBER", "On the scaled columns; or scale, or auto.")
]
Landmarks = Annotated[
    int | None,
    _option(
        _MODEL, "--landmarks", "COUNT", "A quicker model on so many points; 0 is the exact one."
    ),
]
Scheduler = Annotated[
    str | None,
    _option(None, "--scheduler", "ADDRESS", "Train on this Dask cluster; local starts one."),
]
MaxTime = Annotated[
    float | None, _option(_MODEL, "--max-time", "SECONDS", "Then keep the best model so far.")
]

ReportOutput = Annotated[Path, _option(None, "--output", "FILE", "The .html to write.", "-o")]
WorkbookOutput = Annotated[Path, _option(None, "--output", "FILE", "The .xlsx to write.", "-o")]
Positive = Annotated[
    str | None, _option(None, "--positive", "LABEL", "The class to set against all the others.")
]
Keep = Annotated[list[str] | None, _option(_COLUMNS, "--keep", "COLUMN", "Use only such columns.")]
Sample = Annotated[int | None, _option(None, "--sample", "ROWS", "Use this many, at random.")]
_DESCENT = "Descent (all but the number of steps can be changed in the workbook)"
FirstCost = Annotated[float, _option(_DESCENT, "-C", "NUMBER", "The cost of each unit of loss: 1.")]
LearningRate = Annotated[
    float | None, _option(_DESCENT, "--learning-rate", "NUMBER", "Chosen unless given.")
]
Steps = Annotated[int, _option(_DESCENT, "--steps", "NUMBER", "100, or up to 1,000.")]
Standardise = Annotated[
    bool, _option(_DESCENT, "--standardise/--raw", None, "Scale the columns (the default), or not.")
]

_FILE = "Reading (each is found from the file unless given)"
Header = Annotated[
    bool | None, _option(_FILE, "--header/--no-header", None, "Whether a row names the columns.")
]
Sheet = Annotated[str | None, _option(_FILE, "--sheet", "NAME", "A workbook's sheet.")]
Delimiter = Annotated[str | None, _option(_FILE, "--delimiter", "CHARACTER", "Such as ';' or tab.")]
Encoding = Annotated[str | None, _option(_FILE, "--encoding", "NAME", "Such as cp1251 or gbk.")]
Decimal = Annotated[
    str | None, _option(_FILE, "--decimal", "MARK", "The decimal mark: '.' or ','.")
]
DayFirst = Annotated[
    bool | None, _option(_FILE, "--day-first/--month-first", None, "How to read 01/02/2024.")
]
Missing = Annotated[
    list[str] | None,
    _option(_FILE, "--missing", "WORD", "Another spelling of a blank, such as -999."),
]
