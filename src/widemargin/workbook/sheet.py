"""Writing cells. Each that is written comes back as a formula that refers to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from xlsxwriter.utility import quote_sheetname, xl_range, xl_range_abs, xl_rowcol_to_cell

from widemargin.explain.display import GREY, INK, PALE, short
from widemargin.workbook.formulas import Formula

_LONGEST_TEXT = 2**15 - 1
_LINE = {"bottom": 1, "bottom_color": PALE}
_LOOKS: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 16},
    "note": {"font_color": GREY},
    "wrapped": {"text_wrap": True, "valign": "top"},
    "bold": {"bold": True},
    "good": {"font_color": "#00694D"},
    "band": {"bold": True, "font_color": "#FFFFFF", "bg_color": INK},
    "parted": {"left": 2, "left_color": "#FFFFFF"},
    "heading": {"bold": True, "bg_color": "#EEF0F3", "text_wrap": True, "align": "right", **_LINE},
    "input": {"bg_color": "#FFF8DC", "border": 1, "border_color": "#EADFB4"},
    "line": _LINE,
    "left": {"align": "left"},
    "right": {"align": "right"},
    "indent": {"align": "left", "indent": 1},
    "decimal": {"num_format": "#,##0.0000"},
    "rate": {"num_format": "[<0.0001]0.00E+00;0.000000"},
    "share": {"num_format": "0.0%"},
    "date": {"num_format": "yyyy-mm-dd"},
    "text": {"num_format": "@"},
}
NUMBERS = {"validate": "decimal", "criteria": "between", "minimum": -1e300, "maximum": 1e300}


@dataclass(frozen=True, eq=False)
class Cell(Formula):
    row: int = 0
    column: int = 0


def _corners(cells: Sequence[Cell]) -> tuple[int, int, int, int]:
    return cells[0].row, cells[0].column, cells[-1].row, cells[-1].column


class Sheet:
    """`page` is XlsxWriter's worksheet. A look is some of the words in _LOOKS."""

    def __init__(self, book: Any, name: str) -> None:
        self.book, self.page = book, book.add_worksheet(name)
        self._prefix, self._formats = f"{quote_sheetname(name)}!", dict[str, Any]()
        self.page.hide_gridlines(2)
        self.page.set_landscape()
        self.page.set_margins(0.4, 0.4, 0.5, 0.5)
        self.page.fit_to_pages(1, 0)

    def look(self, words: str) -> Any:
        if words not in self._formats:
            parts = {key: value for word in words.split() for key, value in _LOOKS[word].items()}
            usual = {"font_color": INK, "valign": "vcenter"}
            self._formats[words] = self.book.add_format(usual | parts)
        return self._formats[words]

    def put(self, row: int, column: int, content: Formula | float | str, look: str = "") -> Cell:
        """A string is written as text, whatever it looks like. NaN is a blank."""
        value, style = content, self.look(look)
        if isinstance(content, Formula):
            value = content.value
            if not isinstance(value, str) and not math.isfinite(value := float(value)):
                raise OverflowError
            self.page.write_formula(row, column, self.local(content), style, value)
        elif isinstance(content, str):
            self.page.write_string(row, column, short(content, _LONGEST_TEXT), style)
        elif math.isnan(content):
            self.page.write_blank(row, column, None, style)
        else:
            self.page.write_number(row, column, content, style)
        return Cell(self._prefix + xl_rowcol_to_cell(row, column), value, row=row, column=column)

    def local(self, formula: Formula) -> str:
        """Return a formula as it is typed on this sheet."""
        text = f"={formula.text.replace(self._prefix, '')}"
        return f"{{{text}}}" if "TRANSPOSE" in text else text  # which needs an array formula

    def span(self, *cells: Cell, is_fixed: bool = True) -> Formula:
        """Return a reference to one cell, or to a run of them. If fixed, copies keep it."""
        place = (xl_range_abs if is_fixed else xl_range)(*_corners(cells))
        values = cells[0].value if len(cells) == 1 else np.array([cell.value for cell in cells])
        return Formula(self._prefix + place, values)

    def name(self, name: str, *cells: Cell) -> Formula:
        """Return the same under a name, by which formulas are easier to read."""
        span = self.span(*cells)
        self.book.define_name(name, f"={span.text}")
        return Formula(name, span.value)

    def allow(self, cells: Sequence[Cell], rule: dict[str, Any], message: str) -> None:
        """Have the spreadsheet refuse anything else that is typed there."""
        self.page.data_validation(*_corners(cells), rule | {"error_message": message})

    def mark(self, cells: Sequence[Cell], rule: dict[str, Any], **look: Any) -> None:
        """Change the look of the cells whenever the rule holds."""
        self.page.conditional_format(
            *_corners(cells), rule | {"format": self.book.add_format(look)}
        )

    def introduce(self, title: str, *notes: str) -> None:
        self.page.set_row(0, 30)
        self.put(0, 0, title, "title")
        for row, note in enumerate(notes, 1):
            self.put(row, 0, note, "note")

    def head(self, row: int, column: int, title: str, names: Sequence[str]) -> int:
        """Write a band over the headings of some columns. Return the next free column."""
        for at, name in enumerate(names):
            self.put(row, column + at, math.nan if at else title, "band" if at else "band parted")
            unbroken = short(name, 36).replace("y f(x) < 1", "y\xa0f(x)\xa0<\xa01")
            self.put(row + 1, column + at, unbroken, "heading")
        self.page.set_column(column, column + len(names) - 1, 12.5)
        self.page.set_row(row + 1, 46)
        return column + len(names)
