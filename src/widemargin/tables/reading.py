"""read_table, and the reader behind it, which can also stream."""

import io
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd
from pandas.api import types

from widemargin.arrays import Vector
from widemargin.files import FileError, PathLike, open_bytes
from widemargin.tables.cells import Cells, spell
from widemargin.tables.conventions import CellError, Conventions, Type
from widemargin.tables.delimited import DelimitedText
from widemargin.tables.encoding import find_encoding, open_lines
from widemargin.tables.formats import Source, find_format
from widemargin.tables.names import Names, as_list, find_column, find_columns
from widemargin.tables.parquet import Parquet
from widemargin.tables.workbook import read_sheet

_MOST_LABELS = 1000


def read_table(
    path: PathLike,
    *,
    header: bool | None = None,
    sheet: str | int | None = None,
    delimiter: str | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    missing: Iterable[str] = (),
    category: Names = (),
    target: str | int | None = None,
) -> pd.DataFrame:
    """Read CSV, TSV, Excel, Parquet or LIBSVM text, compressed or not, as people save them.

    The format is told from the content. What is left as None is found from the file; where
    the file allows two readings, the error names the parameter that settles it.

    Parameters
    ----------
    path : str or path
        The file.
    header : bool, default=None
        Whether the table has a row of names. Without one, the columns are "1", "2" and so on.
    sheet : str or int, default=None
        A workbook's sheet, by name or by position from 1.
    delimiter : str, default=None
        The character between fields.
    encoding : str, default=None
        Needed only for text that is not UTF-8, UTF-16 or Windows-1252.
    decimal : {".", ","}, default=None
        The decimal mark.
    day_first : bool, default=None
        Whether 01/02/2024 is in February.
    missing : list of str, default=()
        More spellings of a missing value, such as "-999".
    category : list of str or int, default=()
        Columns to keep as written, as categoricals: by name, or by position from 1.
    target : str or int, default=None
        A column of labels. It stays text if numbers would lose its spelling, as with "+1".

    Returns
    -------
    table : DataFrame
        Numbers, dates and text, with NaN where a value is missing. `table.attrs["notes"]`
        says how the file was read. A skipped row of units or totals gives a warning.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from widemargin import read_table
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "sales.csv")
    ...     _ = path.write_text("Sales\\n\\nday;price\\n31.01.2024;1.234,5\\n01.02.2024;n/a\\n")
    ...     read_table(path)
             day   price
    0 2024-01-31  1234.5
    1 2024-02-01     NaN
    """
    reader = TableReader(path, header, sheet, delimiter, encoding, decimal, day_first, missing)
    return reader.read(category, target)


class TableReader:
    """An open table, with the options of `read_table`. `expected` holds likely column names."""

    def __init__(
        self,
        path: PathLike,
        header: bool | None = None,
        sheet: str | int | None = None,
        delimiter: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        missing: Iterable[str] = (),
        expected: Sequence[str] = (),
    ) -> None:
        if decimal not in (None, ".", ","):
            raise ValueError(f"The decimal mark must be '.' or ',', not {decimal!r}.")
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
            raise ValueError(
                f"The delimiter must be one character, such as ';', not {delimiter!r}."
            )
        try:
            "a".encode(encoding or "ascii")
        except LookupError:
            raise ValueError(f"There is no encoding {encoding!r}. Try 'cp1251' or 'gbk'.") from None
        if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):
            raise FileError.at(
                path, "a table is read twice, so it cannot be a pipe. Save it first."
            )
        self.path = path
        self._conventions = Conventions(decimal, day_first, map(str, as_list(missing)))
        with open_bytes(path) as stream:
            self.format = find_format(stream.read(2**16))
        text = partial(DelimitedText, path, conventions=self._conventions, header=header)
        self.source: Source
        if self.format == "parquet":
            self.source = Parquet(path)
        elif self.format == "workbook":
            name, content = read_sheet(path, sheet, decimal)
            opener = partial(io.BytesIO, content.encode())
            self.source = text(opener, delimiter=",", expected=expected)
            self.source.notes.insert(0, f"sheet {name!r}")
        elif self.format == "libsvm":
            from widemargin.tables.libsvm_text import LibsvmText  # which alone needs SciPy

            self.source = LibsvmText(path, expected)
        else:
            lines = partial(open_lines, path, encoding or find_encoding(path))
            self.source = text(lines, delimiter=delimiter, expected=expected)

    def read(self, category: Names, target: str | int | None) -> pd.DataFrame:
        """Return the whole table."""
        try:
            wanted: dict[str, Type] = dict.fromkeys(
                find_columns(category, self.source.names), "text"
            )
            label = None if target is None else find_column(target, self.source.names)
        except ValueError as error:
            raise FileError.at(self.path, str(error)) from None
        as_text = {*wanted, *([] if label is None else [label])}
        chunks = list(self.source.chunks(as_text))
        if not chunks:
            raise FileError.at(self.path, "the table has a header but no rows.")
        if isinstance(self.source, DelimitedText) and (mixed := _mixed_columns(chunks)):
            with warnings.catch_warnings(action="ignore"):  # they were given once
                chunks = list(self.source.chunks(as_text | mixed))
        raw = pd.concat(chunks)
        del chunks
        raw = raw.drop(columns=[name for name in self.source.spare if raw[name].isna().all()])
        table = self._convert(raw, wanted)
        if label is not None and label not in wanted:
            table[label] = self._keep_spelling(raw[label], table[label])
        _restore_integers(table)
        for name in wanted.keys() & set(table.columns):
            table[name] = table[name].astype("category")
        table.index = pd.RangeIndex(len(table))
        # A model of this table must know its own words for a blank, or it would misread others.
        table.attrs |= {"notes": self.source.notes, "missing": sorted(self._conventions.missing)}
        return table

    def chunks(self, wanted: Mapping[str, Type]) -> Iterator[pd.DataFrame]:
        """Yield these columns, a few megabytes at a time."""
        as_text = {name for name, kind in wanted.items() if kind != "number"}
        for raw in self.source.chunks(as_text):
            yield self._convert(raw[[name for name in raw.columns if name in wanted]], wanted)

    def _convert(self, raw: pd.DataFrame, wanted: Mapping[str, Type]) -> pd.DataFrame:
        if self.format == "libsvm":  # all numbers, and maybe a million columns
            return raw
        try:
            return self._conventions.convert_all(raw, wanted)
        except CellError as error:
            raise FileError.at(self.path, str(error), error.line) from None

    def _keep_spelling(self, raw: pd.Series, parsed: pd.Series) -> pd.Series:
        """Return labels as text if numbers would respell them, and the text alone is clear."""
        if types.is_numeric_dtype(raw) or not types.is_numeric_dtype(parsed):
            return parsed
        if parsed.nunique() > _MOST_LABELS:
            return parsed
        text = self._conventions.convert(raw, "text").where(parsed.notna())
        if Cells.of(text).texts == [spell(value) for value in parsed.dropna().unique()]:
            return parsed
        try:
            return text if Conventions().convert(text).equals(parsed) else parsed
        except CellError:
            return parsed


def _mixed_columns(chunks: list[pd.DataFrame]) -> set[str]:
    """Return the columns that pandas converted in some chunks only, or made booleans of."""
    kinds = np.array([[dtype.kind for dtype in chunk.dtypes] for chunk in chunks])
    is_plain = np.isin(kinds, ["i", "f"]).all(axis=0) | (kinds == kinds[0]).all(axis=0) & (
        kinds[0] != "b"
    )
    return set(chunks[0].columns[~is_plain])


def _is_whole(values: Vector) -> bool:
    return bool(np.all((values == np.floor(values)) & (np.abs(values) < 2**53)))


def _restore_integers(table: pd.DataFrame) -> None:
    """Give whole numbers one type, however they were spelt and whatever rows were empty."""
    first = table.iloc[:100].loc[:, (table.dtypes == np.float64).to_numpy()]
    for name in first.columns[(first.to_numpy() % 1 == 0).all(axis=0)]:
        if _is_whole(table[name].to_numpy()):
            table[name] = table[name].astype(np.int64)
