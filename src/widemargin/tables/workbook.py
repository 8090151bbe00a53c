"""A sheet of a workbook, as comma-separated text whose lines are the sheet's rows."""

import csv
import io
import re
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from widemargin.files import FileError, PathLike, open_bytes
from widemargin.tables.cells import spell
from widemargin.tables.names import list_names, match_names

# A sheet with this many times the cells of any other is the data, and they are notes.
_DOMINANCE = 10


def read_sheet(path: PathLike, sheet: str | int | None, decimal: str | None) -> tuple[str, str]:
    """Return the sheet's name and its text."""
    with open_bytes(path) as stream:
        content = io.BytesIO(stream.read())
    try:
        book = CalamineWorkbook.from_filelike(content)
        name = _choose(book, path) if sheet is None else _find(book, path, str(sheet))
        found = book.get_sheet_by_name(name, load_merged_cells=False)
        rows = found.to_python()
    except CalamineError as error:
        problem = f"this is not a workbook that can be read ({error}). Save it as .xlsx or .csv."
        raise FileError.at(path, problem) from None
    text = io.StringIO()
    text.write("\n" * (found.start or (0, 0))[0])
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([_text(cell, decimal or ".") for cell in row] for row in rows)
    return name, text.getvalue()


def _find(book: CalamineWorkbook, path: PathLike, wanted: str) -> str:
    names = book.sheet_names
    if found := match_names([wanted], names):
        return found[wanted]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise FileError.at(path, f"there is no sheet {wanted!r}. The sheets are {list_names(names)}.")


def _choose(book: CalamineWorkbook, path: PathLike) -> str:
    sheets = [
        book.get_sheet_by_name(each.name, load_merged_cells=False)
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    ]
    tables = [each for each in sheets if min(each.height, each.width) > 1] or sheets
    sizes = {each.name: each.height * each.width for each in tables}
    rivals = [name for name, size in sizes.items() if _DOMINANCE * size > max(sizes.values())]
    if not rivals:
        raise FileError.at(path, "the workbook is empty.")
    if len(rivals) > 1:
        problem = (
            f"sheets {list_names(rivals)} all hold tables. Pick one, as in `sheet={rivals[0]!r}`."
        )
        raise FileError.at(path, problem)
    return rivals[0]


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, str):
        return cell.replace("\r", " ").replace("\n", " ")
    if isinstance(cell, bool):
        return str(cell).upper()
    text = spell(cell)
    if isinstance(cell, float):
        # A stored number is never in doubt, as the text "1.234" would be.
        is_doubtful = re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text)
        return (text + "0" if is_doubtful else text).replace(".", decimal)
    return text
