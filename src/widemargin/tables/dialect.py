"""From a file's bytes to text, and from text to rows of cells."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import charset_normalizer
import clevercsv

from widemargin.files import PathLike, open_bytes
from widemargin.tables.layout import Row
from widemargin.tables.names import match_names
from widemargin.tables.numbers import read_number

LONGEST_ROW = 2**26
NO_DELIMITER = "\x1f"
_DELIMITERS = "\t;|,"
_LONGEST_CELL = 100  # in lines, beyond which an open quote is more likely stray
_ENCODING_SAMPLE = 2**16
_DIALECT_SAMPLE = 2**14

csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW))


def find_encoding(path: PathLike) -> str:
    """Judge by the first part of the file that is not ASCII, which may be far down."""
    with open_bytes(path) as stream:
        while (sample := stream.read(_ENCODING_SAMPLE)) and sample.isascii():
            pass
        if b"\0" not in sample:  # finish the last character, unless this is UTF-16
            sample += stream.readline(LONGEST_ROW)
    candidates = ["utf_8", "utf_16", "cp1252"]
    found = charset_normalizer.from_bytes(sample, cp_isolation=candidates, threshold=1.0).best()
    return found.encoding if found else "utf_8"


class Record(NamedTuple):
    """A row, and the lines that it lies on, counted from 0."""

    start: int
    stop: int
    cells: Row


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    quote: str = '"'  # empty if quotes are ordinary characters
    escape: str | None = None

    @property
    def options(self) -> dict[str, Any]:
        """As both the csv module and pandas take them."""
        return {
            "delimiter": self.delimiter,
            "quotechar": self.quote or '"',
            "quoting": csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            "escapechar": self.escape,
            "skipinitialspace": True,
        }

    def records(self, lines: Sequence[str]) -> Iterator[Record]:
        reader, start = csv.reader(lines, **self.options), 0
        for cells in reader:
            yield Record(start, reader.line_num, list(map(str.strip, cells)))
            start = reader.line_num

    def is_well_quoted(self, lines: Sequence[str]) -> bool:
        try:
            for _ in csv.reader(lines, strict=True, **self.options):
                pass
        except csv.Error:
            return False
        return True

    def suited_to(
        self, lines: Sequence[str], n_fields: int | None = None, *, is_cut: bool = True
    ) -> "Dialect":
        """Take quotes as ordinary characters if they would join lines that are whole rows.

        If the lines are cut from a longer file, the last row's quote may yet be closed.
        """
        widths = {line.count(self.delimiter) + 1 for line in lines if line.strip()}
        if widths != {n_fields or max(widths, default=0)}:
            return self
        records = list(self.records([*lines, "\n"]))
        if is_cut and len(lines) - records[-1].start < _LONGEST_CELL:
            lines = lines[: records.pop().start]
        joins = any(record.stop > record.start + 1 for record in records)
        # Tab-separated text is seldom quoted, so there even well-paired quotes are stray.
        is_stray = joins and (self.delimiter == "\t" or not self.is_well_quoted(lines))
        return replace(self, quote="") if is_stray else self


def split_lines(text: str) -> list[str]:
    """Split at line feeds only, unlike `str.splitlines`."""
    return io.StringIO(text, newline="\n").readlines()


def find_dialect(lines: Sequence[str], delimiter: str | None, expected: Sequence[str]) -> Dialect:
    """Find how the first lines of a file are split. `expected` holds likely column names."""
    sample: list[str] = []
    size = 0
    for line in filter(str.strip, lines):
        if size > _DIALECT_SAMPLE and len(sample) > 2:
            break
        sample.append(line)
        size += len(line)
    if delimiter is None and match_names(expected, [sample[0].strip().strip('"')]):
        return Dialect(NO_DELIMITER)
    found = clevercsv.Detector().detect("".join(sample), list(delimiter or _DELIMITERS))
    dialect = Dialect(delimiter or (found and found.delimiter) or NO_DELIMITER)
    if found and found.quotechar == "'":
        dialect = replace(dialect, quote="'")
    if found and found.quotechar and found.escapechar == "\\":
        dialect = replace(dialect, escape="\\")
    if delimiter:
        return dialect
    words = sample[-1].split()
    has_numbers = 2 * sum(read_number(word).is_number for word in words) > len(words)
    # CleverCSV has not seen where the sample was cut, and knows nothing of aligned columns.
    others = [replace(dialect, delimiter=each) for each in _DELIMITERS + " " * has_numbers]
    shares = {each: _regular_share(each, sample) for each in (dialect, *others)}
    best = max(shares, key=lambda each: shares[each] + 0.2 * (each == dialect))
    if shares[best] > 0.5:
        return best
    # Commas in a single column of text separate nothing. Otherwise, ragged rows are reported.
    return Dialect(NO_DELIMITER) if 0 < len(expected) <= 2 else dialect


def _regular_share(dialect: Dialect, lines: Sequence[str]) -> float:
    """Return the share of the rows that have the usual number of fields, if that is several."""
    widths = Counter(len(record.cells) for record in dialect.suited_to(lines).records(lines))
    [(width, count)] = widths.most_common(1)
    return count / widths.total() if width > 1 else 0.0
