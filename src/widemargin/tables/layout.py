"""Where a table lies among a file's rows: below titles and a header, and above any totals."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import TypeAlias

from widemargin.tables.cells import MISSING_NUMBER
from widemargin.tables.conventions import is_value
from widemargin.tables.names import name_key

Row: TypeAlias = list[str]  # of stripped cells

_PROBED = 15
_LONGEST_NAME = 40
_TOTAL = re.compile(r"(grand |sub ?)?(totals?|totale|totaal|sum|summe|somme|gesamt):?", re.I)


@dataclass(frozen=True)
class Layout:
    """Positions among the first rows of a file."""

    header: int | None
    units: int | None
    start: int  # of the data
    n_fields: int
    typed: frozenset[int]  # the columns of numbers or dates


def _filled(row: Row) -> dict[int, str]:
    return {at: cell for at, cell in enumerate(row) if cell.lower() not in MISSING_NUMBER}


def _width(row: Row) -> int:
    return max((at + 1 for at, cell in enumerate(row) if cell), default=0)


def find_layout(rows: Sequence[Row], header: bool | None, expected: Sequence[str]) -> Layout:
    """Find the table. `expected` holds names that a header is likely to have."""
    occupied = [at for at, row in enumerate(rows) if any(row)]
    body = [rows[at] for at in occupied[len(occupied) // 2 :]]
    columns = [list(_filled(list(cells)).values()) for cells in zip_longest(*body, fillvalue="")]
    typed = frozenset(
        at
        for at, cells in enumerate(columns)
        if 2 * sum(map(is_value, cells[-_PROBED:])) > len(cells[-_PROBED:])
    )
    n_fields = Counter(map(len, body)).most_common(1)[0][0]
    # A title fills few of the columns that the table uses.
    n_used = sum(map(any, zip_longest(*(row[:n_fields] for row in body), fillvalue="")))
    least = min(n_used, max(2, 0.6 * n_used))
    full = [at for at in occupied if sum(map(bool, rows[at])) >= least and not _is_remark(rows[at])]
    top = _best_header(rows, full or occupied, typed)
    if header is not False and (known := _find_expected(rows, expected)) is not None:
        top, header = known, True
    if header is None:
        header = _is_header(rows[top], [rows[at] for at in occupied if at > top], typed)
    if not header:
        start = next(at for at in occupied if at >= top or _fits(rows[at], typed, n_fields))
        return Layout(None, None, start, n_fields, typed)
    if n_fields < _width(rows[top]) or max(map(_width, body)) > len(rows[top]):
        n_fields = len(rows[top])
    below = next((at for at in occupied if at > top), None)
    units = below if below is not None and _are_units(rows[below], typed) else None
    return Layout(top, units, (units or top) + 1, n_fields, typed)


def _is_remark(row: Row) -> bool:
    return (
        (row[0].startswith("# ") and _width(row) <= 2)
        or row[0].endswith(":")
        or row[0].lower().startswith("@attribute ")
    )


def _has_values(row: Row, typed: frozenset[int]) -> bool:
    return any(at in typed and is_value(cell) for at, cell in enumerate(row))


def _best_header(rows: Sequence[Row], full: list[int], typed: frozenset[int]) -> int:
    """Prefer names to the group names above them, and to details set apart by an empty row."""
    wordy: list[int] = []
    for at in full[:20] if typed else ():
        if _has_values(rows[at], typed):
            if wordy or at + 1 == len(rows) or any(rows[at + 1]) or _width(rows[at]) > 2:
                break
        else:
            wordy.append(at)

    def merit(at: int) -> tuple[int, bool]:
        return len(set(rows[at]) - {""}), at > 0 and not any(rows[at - 1])

    return max(wordy, key=merit, default=full[0])


def _find_expected(rows: Sequence[Row], expected: Sequence[str]) -> int | None:
    keys = {name_key(name) for name in expected if not name.isdecimal()}
    counts = [len(keys.intersection(map(name_key, row))) for row in rows[:30]] if keys else [0]
    best = counts.index(max(counts))
    return best if 2 * counts[best] > min(len(keys), _width(rows[best])) else None


def _is_header(first: Row, others: Sequence[Row], typed: frozenset[int]) -> bool:
    """Weigh how each cell of the first row compares with its column."""
    cells = _filled(first)
    numbers = [int(cell) for cell in cells.values() if re.fullmatch(r"[0-9]{1,9}", cell)]
    # Years, or the numbers that pandas gives to columns, can be names.
    is_run = len(numbers) > 2 and all(b == a + 1 for a, b in pairwise(numbers))
    for_header, for_data = 0, 0
    for at, cell in cells.items():
        below = [row[at] for row in others if at < len(row) and row[at]]
        if at in typed and not is_value(cell):
            for_header += 3
        elif at in typed:
            for_data += 0 if is_run and cell.isdecimal() else 2
        elif cell in below:
            for_data += 2
        elif 2 * len(set(below)) <= len(below):
            for_header += 1
        elif _LONGEST_NAME < len(cell) <= max(map(len, below)):  # free text, like that below it
            for_data += 1
    if for_header == for_data == 0 and not is_run:  # only free text, or very few rows
        return all(len(cell) <= _LONGEST_NAME for cell in first)
    if max(for_header, for_data) >= max(1, 2 * min(for_header, for_data)):
        return for_header > for_data
    raise ValueError(
        "the first row could be a header or data. Say which with `header=True` or `header=False`."
    )


def _fits(row: Row, typed: frozenset[int], n_fields: int) -> bool:
    """Whether a row with few cells filled is data, rather than a title."""
    is_whole = len(row) == n_fields and _has_values(row, typed)
    return is_whole and all(is_value(cell) for at, cell in _filled(row).items() if at in typed)


def _are_units(row: Row, typed: frozenset[int]) -> bool:
    cells = {at: cell for at, cell in enumerate(row) if cell == "-"} | _filled(row)
    is_short = all(len(cell) <= 12 for cell in cells.values())
    return bool(cells) and is_short and cells.keys() <= typed and not _has_values(row, typed)


def count_footer(rows: Sequence[Row], layout: Layout) -> int:
    """Return how many of a file's last rows are totals, notes or empty."""
    for count, at in enumerate(reversed(range(len(rows)))):
        row = rows[at]
        if not any(row):
            continue
        (place, word), *rest = [(place, cell) for place, cell in enumerate(row) if cell]
        if _TOTAL.fullmatch(word):
            is_category = sum(word in other for other in rows) > 1
            if not is_category and all(is_value(c) or c in MISSING_NUMBER for _, c in rest):
                continue
        is_apart = 0 in layout.typed or len(row) == 1 or (at > 0 and not any(rows[at - 1]))
        is_note = not (rest or place or is_value(word) or word.lower() in MISSING_NUMBER)
        if not (is_note and is_apart and layout.n_fields > 1):
            return count
    return len(rows)
