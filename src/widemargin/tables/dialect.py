"""How delimited text is split into rows of cells."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

from widemargin.tables.layout import Row
from widemargin.tables.names import match_names
from widemargin.tables.numbers import read_number

LONGEST_ROW = 2**26
NO_DELIMITER = "\x1f"
_DELIMITERS = "\t;|,"
_LONGEST_CELL = 100  # in lines, beyond which an open quote is more likely stray
_DIALECT_SAMPLE = 2**14

csv.field_size_limit(max(csv.field_size_limit(), 2 * LONGEST_ROW))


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

    def records(self, lines: Iterable[str]) -> Iterator[Record]:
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
    """Split at \\n, \\r and \\r\\n only, unlike `str.splitlines`, and end each line in \\n."""
    return io.StringIO(text, newline=None).readlines()


def find_dialect(lines: Sequence[str], delimiter: str | None, expected: Sequence[str]) -> Dialect:
    """Find how the first lines of a file are split. `expected` holds likely column names."""
    filled = list(filter(str.strip, lines))
    if delimiter is None and match_names(expected, [filled[0].strip().strip('"')]):
        return Dialect(NO_DELIMITER)
    words = filled[-1].split()
    has_numbers = 2 * sum(read_number(word).is_number for word in words) > len(words)
    candidates = delimiter or _DELIMITERS
    shares = {each: _regular_share(Dialect(each), lines) for each in candidates}
    regular = [each for each in candidates if shares[each] > 0.5]
    text = "\n" + "".join(lines)
    if len(regular) == 1 and not any(mark in text for mark in ("\\", "\n'", f"{regular[0]}'")):
        return Dialect(regular[0])  # which spares loading CleverCSV, for a tenth of a second

    dialect = _detect(filled, candidates)
    if delimiter or _regular_share(dialect, lines) > max(0.5, max(shares.values()) - 0.2):
        return dialect
    if regular:  # CleverCSV can be misled by a sample that ends within quotes
        return replace(dialect, delimiter=max(regular, key=shares.__getitem__))
    if has_numbers and _regular_share(Dialect(" "), lines) > 0.5:
        return Dialect(" ")
    # Commas in a single column of text separate nothing. Otherwise, ragged rows are reported.
    return Dialect(NO_DELIMITER) if 0 < len(expected) <= 2 else dialect


def _detect(lines: Sequence[str], delimiters: str) -> Dialect:
    import clevercsv

    sizes = accumulate(map(len, lines))
    sample = lines[: max(3, sum(size < _DIALECT_SAMPLE for size in sizes))]
    found = clevercsv.Detector().detect("".join(sample), list(delimiters))
    unsplit = delimiters if len(delimiters) == 1 else NO_DELIMITER
    if found is None:
        return Dialect(unsplit)
    escape = "\\" if found.quotechar and found.escapechar == "\\" else None
    return Dialect(found.delimiter or unsplit, "'" if found.quotechar == "'" else '"', escape)


def _regular_share(dialect: Dialect, lines: Sequence[str]) -> float:
    """Return the share of the rows that have the usual number of fields, if that is several."""
    widths = Counter(
        len(each.cells) for each in dialect.suited_to(lines).records(lines) if any(each.cells)
    )
    [(width, count)] = widths.most_common(1) or [(0, 0)]
    return count / widths.total() if width > 1 else 0.0
