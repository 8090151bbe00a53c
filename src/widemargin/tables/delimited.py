"""Delimited text, in blocks. pandas parses each, and every line of it is accounted for."""

import io
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import IO, TypeAlias

import numpy as np
import pandas as pd

from widemargin.files import FileError, PathLike
from widemargin.tables.cells import MISSING_NUMBER
from widemargin.tables.conventions import Conventions, are_codes
from widemargin.tables.dialect import LONGEST_ROW, Dialect, Record, find_dialect, split_lines
from widemargin.tables.layout import count_footer, find_layout
from widemargin.tables.names import distinct_names, numbered
from widemargin.tables.numbers import read_number

Opener: TypeAlias = Callable[[], AbstractContextManager[IO[str]]]

BLOCK_SIZE = 2**23
_HEAD_SIZE, _HEAD_LINES = 2**17, range(30, 200)
_TAIL_LINES = 30
_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
_BLANKS = sorted(
    {f(word) for word in MISSING_NUMBER for f in (str, str.upper, str.title)} | {"NaN"}
)


class DelimitedText:
    """A table in text. Its chunks hold numbers where pandas could read them, and else strings."""

    def __init__(
        self,
        path: PathLike,
        opener: Opener,
        conventions: Conventions,
        delimiter: str | None,
        header: bool | None,
        expected: Sequence[str],
    ) -> None:
        self._path, self._open = path, opener
        lines = self._read_head()
        self._dialect = find_dialect(lines, delimiter, expected)
        records = list(
            self._dialect.suited_to(lines, is_cut=len(lines) >= _HEAD_LINES.start).records(lines)
        )
        if not any(any(record.cells) for record in records):
            raise FileError.at(path, "the file has no rows.")
        try:
            self._layout = layout = find_layout([each.cells for each in records], header, expected)
        except ValueError as error:
            raise FileError.at(path, str(error)) from None
        self._first_line = records[layout.start - 1].stop if layout.start else 0
        self.has_header = layout.header is not None
        self._name_columns(records)
        self._describe(records)

        body = [
            each.cells for each in records[layout.start :] if len(each.cells) == layout.n_fields
        ]
        samples = {
            at: {row[at] for row in body} - {""} for at in layout.typed if at < layout.n_fields
        }
        self._numeric = {
            at
            for at, texts in samples.items()
            if 2 * sum(read_number(text).is_number for text in texts) > len(texts)
            and not are_codes(texts)
        }
        if self._dialect.delimiter == ";":  # where 1.234 is as likely to be a thousand
            conventions.usual_decimal = None
        self._decimal = conventions.learn_decimal(samples[at] for at in self._numeric)

    def _read_head(self) -> list[str]:
        lines: list[str] = []
        size = 0
        with self._open() as stream:
            while len(lines) < (_HEAD_LINES.start if size > _HEAD_SIZE else _HEAD_LINES.stop):
                if not (line := self._read_line(stream)):
                    break
                lines.append(line)
                size += len(line)
        if 20 * sum(line.count("\0") for line in lines) > size:
            problem = "this is not a table in text. If it is, name its encoding, as in "
            raise FileError.at(self._path, problem + "`encoding='utf-16-le'`.")
        lines = [line.replace("\0", "").lstrip("\ufeff") for line in lines]
        if not any(map(str.strip, lines)):
            raise FileError.at(self._path, "the file is empty.")
        return lines

    def _read_line(self, stream: IO[str]) -> str:
        if len(line := stream.readline(LONGEST_ROW)) == LONGEST_ROW:
            raise FileError.at(self._path, "a line is over 64 MB long. Is this a table?")
        return line

    def _name_columns(self, records: list[Record]) -> None:
        layout = self._layout
        cells = numbered(layout.n_fields)
        if layout.header is not None:
            cells = (records[layout.header].cells + [""] * layout.n_fields)[: layout.n_fields]
        self.names = distinct_names(cells)
        # A separator at the end of each line makes a column with neither a name nor values.
        rows = [each.cells for each in records[layout.start :]]
        self.spare = {
            name
            for at, name in enumerate(self.names)
            if not (cells[at] if self.has_header else at < layout.n_fields - 1)
            and not any(row[at] for row in rows if at < len(row))
        }
        self._n_needed = layout.n_fields - (self.names[-1] in self.spare)

    def _describe(self, records: list[Record]) -> None:
        layout, self.notes = self._layout, []
        top = layout.start if layout.header is None else layout.header
        if self._dialect.delimiter in _NAMES.keys() - {","}:
            self.notes.append(f"{_NAMES[self._dialect.delimiter]}-separated")
        if any(any(each.cells) for each in records[:top]):
            self.notes.append(f"the table starts on line {records[top].start + 1}")
        if not self.has_header:
            self.notes.append("no header")
        if layout.units is not None:
            self._warn_skipped(records[layout.units], 0, "units")

    def _warn_skipped(self, record: Record, offset: int, kind: str) -> None:
        shown = " ".join(filter(None, record.cells))[:40]
        message = f"{self._path}, line {offset + record.start + 1}: skipped {shown!r} as {kind}."
        warnings.warn(message, stacklevel=1)

    def chunks(self, as_text: Collection[str]) -> Iterator[pd.DataFrame]:
        """Yield the rows, indexed by their line numbers."""
        numeric = {at for at in self._numeric if self.names[at] not in as_text}
        with self._open() as stream:
            for _ in range(self._first_line):
                self._read_line(stream)
            offset, text, is_last = self._first_line, "", False
            while not is_last:
                text += stream.read(BLOCK_SIZE)
                ahead = [self._read_line(stream) for _ in range(_TAIL_LINES)]
                text = (text + "".join(ahead)).replace("\0", "").removeprefix("\ufeff")
                if is_last := not ahead[-1]:
                    text = self._without_footer(text, offset)
                frame, n_lines, text = self._parse(text, offset, numeric, is_last)
                offset += n_lines
                if len(frame):
                    yield frame.set_axis(self.names, axis=1).rename_axis("line")

    def _without_footer(self, text: str, offset: int) -> str:
        ends = text.rstrip().rsplit("\n", _TAIL_LINES)[-_TAIL_LINES:]
        records = [next(self._dialect.records([line])) for line in ends]
        count = count_footer([each.cells for each in records], self._layout)
        footer = "\n".join(ends[len(ends) - count :])
        if not count or ('"' in footer and not self._dialect.is_well_quoted(split_lines(footer))):
            return text
        if ends[-1].count('"') % 2:  # the end of a text of several lines
            return text
        text = text.rstrip()[: -len(footer) or None]
        for line, record in enumerate(records[-count:], offset + text.count("\n")):
            if any(record.cells):
                self._warn_skipped(record, line, "a total or a note")
        return text

    def _parse(
        self, text: str, offset: int, numeric: set[int], is_last: bool
    ) -> tuple[pd.DataFrame, int, str]:
        """Return the rows, the number of lines that they took, and any unfinished row."""
        if not text.endswith("\n"):
            text += "\n"
        dialect, rest, n_lines = self._dialect, "", text.count("\n")
        frame = self._read_csv(text, dialect, numeric)
        if frame is not None and len(frame) == n_lines:
            # pandas pads short rows, and cannot tell an empty row from one of "NA".
            starts = np.arange(n_lines)
            doubtful = np.flatnonzero(frame[self._n_needed - 1].isna()).tolist()
            lines = text.split("\n") if doubtful else []
            records = dialect.records([lines[at] for at in doubtful])
            empty = [
                at
                for at, each in zip(doubtful, records, strict=True)
                if self._is_empty(each, offset + at)
            ]
        else:
            lines = split_lines(text)
            dialect = dialect.suited_to(lines, self._layout.n_fields, is_cut=not is_last)
            found = list(dialect.records(lines))
            if not is_last and not dialect.is_well_quoted(lines[found[-1].start :]):
                n_lines = found.pop().start
                rest = "".join(lines[n_lines:])
            self._check_quotes(found, lines, offset, dialect, rest)
            found = [each for each in found if not self._is_empty(each, offset + each.start)]
            starts, empty = np.array([each.start for each in found], np.intp), []
            text = "".join(line for each in found for line in lines[each.start : each.stop])
            frame = self._read_csv(text, dialect, numeric) if found else pd.DataFrame()
            if frame is None or len(frame) != len(found):
                raise FileError.at(self._path, "the rows cannot be told apart. Check the quotes.")
        frame.index = offset + starts + 1
        return (frame.drop(frame.index[empty]) if empty else frame), n_lines, rest

    def _check_quotes(
        self, records: list[Record], lines: list[str], offset: int, dialect: Dialect, rest: str
    ) -> None:
        spanning = [each for each in records if each.stop > each.start + 1] + records[-1:]
        starts = [e.start for e in spanning if not dialect.is_well_quoted(lines[e.start : e.stop])]
        if len(rest) > LONGEST_ROW:
            starts.append(len(lines) - rest.count("\n"))
        if starts:
            problem = "a quote is not closed, so rows run together. Close it, or remove it."
            raise FileError.at(self._path, problem, offset + starts[0] + 1)

    def _is_empty(self, record: Record, line: int) -> bool:
        """Also raise if the row has values but the wrong number of fields."""
        n_fields, usual = len(record.cells), self._layout.n_fields
        if any(record.cells) and not self._n_needed <= n_fields <= usual:
            remedy = "Quote any value that holds the separator"
            if n_fields < usual:
                remedy = "Complete or delete the row"
            problem = f"there are {n_fields} fields, but the table has {usual} columns. {remedy}."
            raise FileError.at(self._path, problem, line + 1)
        return not any(record.cells)

    def _read_csv(self, text: str, dialect: Dialect, numeric: set[int]) -> pd.DataFrame | None:
        """Return None if a row is too long, or a quote is not closed."""
        columns = range(self._layout.n_fields)
        if self._decimal is None and dialect.delimiter == ";" and "." in text:
            numeric = set()
        try:
            frame = pd.read_csv(
                io.BytesIO(text.encode()),
                header=None,
                names=columns,
                dtype={at: str for at in columns if at not in numeric},
                na_values={at: _BLANKS if at in numeric else [""] for at in columns},
                keep_default_na=False,
                skip_blank_lines=False,
                decimal=self._decimal or ".",
                low_memory=False,
                **dialect.options,
            )
        except pd.errors.ParserError:
            return None
        # Given a first row that is too long, pandas takes its first fields for an index.
        first = next(dialect.records([text[: text.index("\n")]]))
        return (
            frame
            if len(first.cells) <= len(columns) and frame.index.equals(pd.RangeIndex(len(frame)))
            else None
        )
