"""Parses a block of delimited text with pandas, and accounts for every line of it.

pandas pads short rows, cannot tell an empty row from one of "NA", and lets a stray quote join
rows. Counting bytes shows that none of that happened. If it may have, the csv module looks.
"""

import io
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from widemargin.arrays import Array, Indices, Mask
from widemargin.files import FileError, PathLike
from widemargin.tables.cells import MISSING_NUMBER
from widemargin.tables.dialect import LONGEST_ROW, Dialect, Record, split_lines

_BLANKS = {"NaN", *(f(word) for word in MISSING_NUMBER for f in (str, str.upper, str.title))}
_NEWLINE = ord("\n")
_FEW_ROWS = 100


class Parsed(NamedTuple):
    """Rows, indexed by their lines in the block, from 0."""

    frame: pd.DataFrame
    n_lines: int
    rest: bytes = b""  # a row that the block's end cut short


@dataclass(frozen=True)
class BlockParser:
    """Columns are known by position. Those not among `numbers` or `dates` are strings."""

    path: PathLike
    dialect: Dialect
    n_fields: int
    n_needed: int  # a row may lack a last column that has neither a name nor values
    numbers: Collection[int]
    dates: Collection[int]  # in ISO's spelling
    look_typed: Collection[int]  # pandas would convert these unless told not to
    blanks: dict[int, set[str]]  # the words for a blank among each column's first numbers
    decimal: str | None

    def parse_regular(self, block: bytes) -> Parsed | None:
        """Return the rows of a faultless block, or None. Threads can run this side by side."""
        codes = np.frombuffer(block, np.uint8)
        frame, n_lines = self._read(block, self.dialect), int(np.count_nonzero(codes == _NEWLINE))
        if frame is None:
            return None
        doubtful = frame[self.n_needed - 1].isna().to_numpy().nonzero()[0]
        if len(doubtful) > _FEW_ROWS and self._count_fields(block, codes) == frame.size:
            doubtful = _all_missing(frame, doubtful)  # no row is short, but these may be empty
        if len(frame) == n_lines and not len(doubtful):
            return Parsed(frame, n_lines)

        breaks, last_lines = np.flatnonzero(codes == _NEWLINE), np.arange(n_lines)
        if len(frame) != n_lines:
            quotes = np.flatnonzero(codes == ord(self.dialect.quote))
            last_lines = np.flatnonzero(quotes.searchsorted(breaks) % 2 == 0)
            is_sound = self.dialect.delimiter != "\t" and self._are_paired(codes, quotes)
            if len(last_lines) != len(frame) or not is_sound:
                return None
            frame.index = np.concatenate([[0], last_lines[:-1] + 1])
        starts = np.concatenate([[0], breaks[last_lines] + 1])
        rows = [block[starts[row] : starts[row + 1]].decode() for row in doubtful.tolist()]
        if any("\r" in row.rstrip("\r\n") for row in rows):
            return None
        records = list(self.dialect.records(rows))
        if len(records) != len(rows) or any(map(self._is_ragged, records)):
            return None
        empty = doubtful[[not any(record.cells) for record in records]] if rows else doubtful
        return Parsed(frame.drop(frame.index[empty]) if len(empty) else frame, n_lines)

    def _are_paired(self, codes: Array, quotes: Indices) -> bool:
        """Whether each quote opens a field, closes one, or doubles another."""
        borders = np.zeros(256, bool)
        borders[list(f"{self.dialect.delimiter}{self.dialect.quote}\r\n".encode())] = True
        neighbours = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
        return len(quotes) % 2 == 0 and bool(borders[neighbours].all())

    def _count_fields(self, block: bytes, codes: Array) -> int:
        """Count the separators and line ends that lie outside quotes."""
        ends = _bits(codes == ord(self.dialect.delimiter)) | _bits(codes == _NEWLINE)
        if self.dialect.quote.encode() in block:
            inside = _bits(codes == ord(self.dialect.quote))
            for shift in 1, 2, 4, 8, 16, 32:  # each bit becomes the parity of those up to it
                inside ^= inside << shift
            inside[1:] ^= -np.bitwise_xor.accumulate(inside[:-1] >> 63)
            ends &= ~inside
        return int(np.bitwise_count(ends).sum())

    def _is_ragged(self, record: Record) -> bool:
        return any(record.cells) and not self.n_needed <= len(record.cells) <= self.n_fields

    def parse_carefully(self, block: bytes, first_line: int, *, is_last: bool) -> Parsed:
        """Return the rows of any block, or raise an error that names the line at fault."""
        lines = split_lines(block.decode())
        dialect = self.dialect.suited_to(lines, self.n_fields, is_cut=not is_last)
        records, n_lines = list(dialect.records(lines)), len(lines)
        may_go_on = not is_last and len(block) < LONGEST_ROW
        if may_go_on and not dialect.is_well_quoted(lines[records[-1].start :]):
            n_lines = records.pop().start
        for record in records:
            own = lines[record.start : record.stop]
            if len(own) > 1 and not dialect.is_well_quoted(own):
                problem = "a quote is not closed, so rows run together. Close it, or remove it."
                raise FileError.at(self.path, problem, first_line + record.start)
            if self._is_ragged(record):
                raise FileError.at(self.path, self._explain(record), first_line + record.start)
        records = [record for record in records if any(record.cells)]
        text = "".join(line for record in records for line in lines[record.start : record.stop])
        frame = self._read(text.encode(), dialect) if records else pd.DataFrame()
        if frame is None or len(frame) != len(records):
            problem = "a quote is not closed. Close it, or remove it."
            raise FileError.at(self.path, problem, first_line + records[-1].start)
        frame.index = np.array([record.start for record in records], np.intp)
        return Parsed(frame, n_lines, "".join(lines[n_lines:]).encode())

    def _explain(self, record: Record) -> str:
        found, is_short = len(record.cells), len(record.cells) < self.n_fields
        remedy = "Complete or delete the row" if is_short else "Quote values that hold a separator"
        return f"the row has {found} fields, but the table has {self.n_fields} columns. {remedy}."

    def _read(self, block: bytes, dialect: Dialect) -> pd.DataFrame | None:
        """Return None if a row is too long, or a quote is not closed."""
        columns, numbers = range(self.n_fields), self.numbers
        if self.decimal is None and dialect.delimiter == ";" and b"." in block:
            numbers = ()  # 1.234 is as likely to be a thousand
        # Naming a column's type, or many words for a blank, makes pandas three times slower.
        kinds = ["fi" if at in numbers else "M" if at in self.dates else "O" for at in columns]
        blanks = {at: words for at in numbers if (words := self.blanks[at] - {""})}
        frame = self._call_pandas(
            block,
            dialect,
            dtype={at: str for at in self.look_typed if kinds[at] == "O"},
            na_values=self._for_each_column(blanks),
            parse_dates=list(self.dates),
            date_format="ISO8601",
        )
        if frame is None or all(map(_is_as_expected, frame.dtypes, kinds)):
            return frame
        blanks |= {at: _BLANKS for at in numbers if frame[at].dtype.kind == "O"}
        strings = {at: str for at in columns if at not in numbers}
        return self._call_pandas(
            block, dialect, dtype=strings, na_values=self._for_each_column(blanks)
        )

    def _for_each_column(self, blanks: dict[int, set[str]]) -> Any:
        return {at: {"", *blanks.get(at, ())} for at in range(self.n_fields)} if blanks else [""]

    def _call_pandas(self, block: bytes, dialect: Dialect, **options: Any) -> pd.DataFrame | None:
        # Given a first row that is too long, pandas would take its first fields for an index.
        if len(next(dialect.records(_first_lines(block))).cells) > self.n_fields:
            return None
        try:
            return pd.read_csv(
                io.BytesIO(block),
                header=None,
                names=range(self.n_fields),
                keep_default_na=False,
                skip_blank_lines=False,
                decimal=self.decimal or ".",
                low_memory=False,
                **dialect.options,
                **options,
            )
        except pd.errors.ParserError:
            return None


def _all_missing(frame: pd.DataFrame, rows: Indices) -> Indices:
    for at in frame.columns:
        if len(rows):
            rows = rows[pd.isna(frame[at].array.take(rows))]
    return rows


def _bits(mask: Mask) -> Array:
    """Pack a mask into words of 64 bits, with its first entry lowest."""
    packed = np.packbits(mask, bitorder="little")
    return np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")


def _first_lines(block: bytes) -> Iterable[str]:
    return io.TextIOWrapper(io.BytesIO(block), "utf-8")


def _is_as_expected(dtype: Any, kinds: str) -> bool:
    return isinstance(dtype, pd.StringDtype) if kinds == "O" else dtype.kind in kinds
