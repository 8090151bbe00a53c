"""Charts in one style. Series are ranges of cells, so they move with the formulas."""

from typing import Any

from widemargin.explain.display import GREY, INK, colour
from widemargin.workbook.formulas import Formula
from widemargin.workbook.overview import EXACT, LOGISTIC, SVM

SHADES = {SVM: INK, LOGISTIC: colour(2), EXACT: colour(4)}
_SMALL = {"size": 9, "color": INK, "bold": False}


def new_chart(
    book: Any, title: str, x_name: Formula | str, y_name: Formula | str, last_step: int = 0
) -> Any:
    chart = book.add_chart({"type": "scatter", "subtype": "straight_with_markers"})
    chart.set_title({"name": title, "name_font": {"size": 11, "color": INK}})
    chart.set_chartarea({"border": {"color": "#E2E5EA"}})
    set_legend(chart)
    axis = {
        "name_font": _SMALL,
        "num_font": _SMALL,
        "num_format": "General",
        "line": {"color": GREY},
        "crossing": "min",
        "major_gridlines": {"visible": False},
    }
    chart.set_x_axis(
        axis | {"name": _named(x_name)} | ({"min": 0, "max": last_step} if last_step else {})
    )
    chart.set_y_axis(axis | {"name": _named(y_name)})
    return chart


def set_legend(chart: Any, hidden: tuple[int, ...] = ()) -> None:
    chart.set_legend({"position": "bottom", "font": _SMALL, "delete_series": list(hidden)})


def _named(name: Formula | str) -> str:
    """The user's names are given as cells, since XlsxWriter reads a formula into some strings."""
    return f"={name.text}" if isinstance(name, Formula) else name


def _add(chart: Any, name: Formula | str, across: Formula, up: Formula, **look: Any) -> None:
    chart.add_series(
        {"name": _named(name), "categories": _named(across), "values": _named(up)} | look
    )


def line(
    chart: Any,
    name: Formula | str,
    across: Formula,
    up: Formula,
    shade: str,
    thickness: float = 1.75,
    *,
    is_dashed: bool = False,
) -> None:
    look = {"color": shade, "width": thickness, "dash_type": "dash" if is_dashed else "solid"}
    if thickness > 3:  # a highlight. Spreadsheets differ in which line is on top.
        look["transparency"] = 55
    _add(chart, name, across, up, line=look, marker={"type": "none"})


def dots(
    chart: Any,
    name: Formula | str,
    across: Formula,
    up: Formula,
    shade: str,
    size: int,
    shape: str = "circle",
) -> None:
    marker = {"type": shape, "size": size, "border": {"color": shade}, "fill": {"color": shade}}
    _add(chart, name, across, up, line={"none": True}, marker=marker)
