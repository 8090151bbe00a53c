"""Predictions written as they come: CSV, TSV, Excel or Parquet. Text stays text."""

import re
from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
from pandas.api import types

from widemargin.files import FileError, PathLike, replacing, replacing_text
from widemargin.tables.parquet import import_pyarrow

Chunks = Iterable[pd.DataFrame]

# A spreadsheet would run these as formulas. A signed number or a lone sign is harmless.
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![0-9.,]*$)")
_MOST_SHEET_ROWS = 2**20 - 1
_OTHER_FORMATS = ".xls", ".xlsm", ".xlsb", ".ods", ".gz", ".bz2", ".xz", ".zip", ".json", ".wm"


def write_table(chunks: Chunks, path: PathLike) -> int:
    """Write a file in the format that its name suggests. Return the number of rows."""
    suffix = Path(path).suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise FileError.at(path, "name the output .csv, .tsv, .xlsx or .parquet.")
    writers: dict[str, Callable[[Chunks, IO[bytes], PathLike], int]]
    writers = {".xlsx": _write_workbook, ".parquet": _write_parquet}
    if suffix in writers:
        with replacing(path) as stream:
            return writers[suffix](chunks, stream, path)
    with replacing_text(path) as text:
        return write_delimited(chunks, text, "\t" if suffix == ".tsv" else ",")


def _defuse(text: Any) -> Any:
    return f"'{text}" if isinstance(text, str) and _FORMULA.match(text) else text


def write_delimited(chunks: Chunks, stream: IO[str], delimiter: str = ",") -> int:
    n_rows = 0
    for chunk in chunks:
        safe = chunk.apply(
            lambda cells: cells if types.is_numeric_dtype(cells) else cells.map(_defuse)
        )
        header = False if n_rows else list(map(_defuse, chunk.columns))
        stream.write(safe.to_csv(sep=delimiter, header=header, index=False, lineterminator="\n"))
        n_rows += len(chunk)
    return n_rows


def _write_workbook(chunks: Chunks, stream: IO[bytes], path: PathLike) -> int:
    from xlsxwriter import Workbook

    n_rows = 0
    with Workbook(stream, {"constant_memory": True}) as book:
        sheet = book.add_worksheet("predictions")
        # By default, some strings would be written as formulas or links.
        sheet.add_write_handler(str, lambda _, *cell: sheet.write_string(*cell))
        for chunk in chunks:
            if not n_rows:
                sheet.write_row(0, 0, list(chunk.columns))
            if n_rows + len(chunk) > _MOST_SHEET_ROWS:
                problem = f"a sheet holds at most {_MOST_SHEET_ROWS:,} rows. Name the output .csv."
                raise FileError.at(path, problem)
            for cells in chunk.astype(object).where(chunk.notna(), None).to_numpy().tolist():
                n_rows += 1
                sheet.write_row(n_rows, 0, cells)
    return n_rows


def _write_parquet(chunks: Chunks, stream: IO[bytes], path: PathLike) -> int:
    pyarrow, n_rows = import_pyarrow(), 0
    tables = (pyarrow.Table.from_pandas(chunk, preserve_index=False) for chunk in chunks)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
            n_rows += len(table)
    return n_rows
