"""Delimited text: what its first lines show, and then its rows, a block at a time."""

import codecs
import os
import re
import warnings
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from typing import TypeAlias

import numpy as np
import pandas as pd

from widemargin.files import FileError, PathLike
from widemargin.tables.blocks import BlockParser, Parsed
from widemargin.tables.cells import MISSING_NUMBER
from widemargin.tables.conventions import Conventions, are_codes
from widemargin.tables.dialect import LONGEST_ROW, Record, find_dialect
from widemargin.tables.encoding import Lines
from widemargin.tables.layout import count_footer, find_layout
from widemargin.tables.names import distinct_names, numbered
from widemargin.tables.numbers import read_number

Opener: TypeAlias = Callable[[], AbstractContextManager[Lines]]

BLOCK_SIZE = 2**23
_MOST_THREADS = 8
_HEAD_SIZE, _HEAD_LINES = 2**17, range(30, 200)
_TAIL_LINES = 30
_NAMES = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ][\d:.]+)?")
_CONVERTIBLE = re.compile(r"[-+.,\de]+|true|false", re.IGNORECASE)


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

        if self._dialect.delimiter == ";":  # where 1.234 is as likely to be a thousand
            conventions.usual_decimal = None
        self._find_types(records[layout.start :], conventions)

    def _find_types(self, records: list[Record], conventions: Conventions) -> None:
        """Note the columns that pandas can convert, which is far quicker than we could."""
        rows = [each.cells for each in records if len(each.cells) == self._layout.n_fields]
        self._numbers: dict[int, set[str]] = {}  # with their words for a blank
        self._dates, self._look_typed, samples = set(), set(), []
        for at, cells in enumerate(zip(*rows, strict=True)):
            texts = [text for text in dict.fromkeys(cells) if text.lower() not in MISSING_NUMBER]
            if all(map(_CONVERTIBLE.fullmatch, texts)):
                self._look_typed.add(at)
            if at not in self._layout.typed or not texts or are_codes(texts):
                continue
            if all(map(_ISO_DATE.fullmatch, set(cells) - {""})):
                self._dates.add(at)
            elif any(read_number(text).is_number for text in texts):
                samples.append(texts)
                self._numbers[at] = set(cells).difference(texts)
        self._decimal = conventions.learn_decimal(samples)

    def _read_head(self) -> list[str]:
        lines: list[str] = []
        size = 0
        with self._open() as stream:
            while len(lines) < (_HEAD_LINES.start if size > _HEAD_SIZE else _HEAD_LINES.stop):
                if not (line := self._read_line(stream).decode()):
                    break
                lines.append(line.replace("\r\n", "\n").replace("\r", " ").lstrip("\ufeff"))
                size += len(line)
        if 20 * sum(line.count("\0") for line in lines) > size:
            problem = "this is not a table in text. If it is, name its encoding, as in "
            raise FileError.at(self._path, problem + "`encoding='utf-16-le'`.")
        lines = [line.replace("\0", "") for line in lines]
        if not any(map(str.strip, lines)):
            raise FileError.at(self._path, "the file is empty.")
        return lines

    def _read_line(self, stream: Lines) -> bytes:
        if len(line := stream.readline(LONGEST_ROW)) >= LONGEST_ROW:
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
        self.spare: Collection[str] = {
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
            self._warn_skipped(records[layout.units], records[layout.units].start + 1, "units")

    def _warn_skipped(self, record: Record, line: int, kind: str) -> None:
        shown = " ".join(filter(None, record.cells))[:40]
        message = f"{self._path}, line {line}: skipped {shown!r} as {kind}."
        warnings.warn(message, stacklevel=1)

    def chunks(self, as_text: Collection[str]) -> Iterator[pd.DataFrame]:
        """Yield the rows, indexed by their line numbers."""
        free = {at for at, name in enumerate(self.names) if name not in as_text}
        parser = BlockParser(
            self._path,
            self._dialect,
            len(self.names),
            self._n_needed,
            free & self._numbers.keys(),
            free & self._dates,
            self._look_typed,
            self._numbers,
            self._decimal,
        )
        n_threads = min(os.cpu_count() or 1, _MOST_THREADS)
        line, rest = self._first_line + 1, b""
        footer: list[Record] = []
        with self._open() as stream, ThreadPoolExecutor(n_threads) as pool:
            pending: deque[tuple[bytes, bool, Future[Parsed | None]]] = deque()
            for block, is_last in self._blocks(stream):
                if is_last:
                    block, footer = self._split_footer(block)
                pending.append((block, is_last, pool.submit(parser.parse_regular, block)))
                while len(pending) > (0 if is_last else n_threads):
                    oldest, ends_file, guess = pending.popleft()
                    # The guess is worthless if the block starts in the middle of a row.
                    parsed = None if rest else guess.result()
                    frame, n_lines, rest = parsed or parser.parse_carefully(
                        rest + oldest, line, is_last=ends_file
                    )
                    if len(frame):
                        frame.columns, frame.index = self.names, (frame.index + line).rename("line")
                        yield frame
                    line += n_lines
        for record in footer:
            if any(record.cells):
                self._warn_skipped(record, line - 1 + record.start, "a total or a note")

    def _blocks(self, stream: Lines) -> Iterator[tuple[bytes, bool]]:
        """Yield whole lines, and whether they are the last. A block seldom ends within quotes."""
        for _ in range(self._first_line):
            self._read_line(stream)
        quote = self._dialect.quote.encode()
        block = stream.read(BLOCK_SIZE).removeprefix(codecs.BOM_UTF8)
        while True:
            lines = [self._read_line(stream)]
            n_quotes = lines[0].count(quote)
            if quote in block:
                n_quotes += int(np.count_nonzero(np.frombuffer(block, np.uint8) == quote[0]))
            while n_quotes % 2 and lines[-1] and len(lines) < 1000:
                lines.append(self._read_line(stream))
                n_quotes += lines[-1].count(quote)
            following = stream.read(BLOCK_SIZE)
            is_last = len(following) < min(
                BLOCK_SIZE, _HEAD_SIZE
            )  # which keeps any footer in one block
            block = b"".join([block, *lines, following + b"\n" if is_last else b""])
            yield block.replace(b"\0", b"") if b"\0" in block else block, is_last
            if is_last:
                return
            block = following

    def _split_footer(self, block: bytes) -> tuple[bytes, list[Record]]:
        """Return the block with an empty line in the place of any totals and notes, and those."""
        block = block.rstrip(b"\r\n")
        ends = block[-_HEAD_SIZE:].split(b"\n")[len(block) > _HEAD_SIZE :][-_TAIL_LINES:]
        lines = [line.decode().replace("\r", " ") for line in ends]
        rows = [next(self._dialect.records([line])).cells for line in lines]
        count = count_footer(rows, self._layout)
        # A line with an odd quote is the end of a text of several lines.
        if not count or any(line.count(self._dialect.quote) % 2 for line in lines[-count:]):
            return block + b"\n", []
        size = len(b"\n".join(ends[-count:]))
        return block[: len(block) - size] + b"\n", list(self._dialect.records(lines[-count:]))
