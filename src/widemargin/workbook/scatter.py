"""The chart of the rows and the boundaries, with a sheet of the points that it draws."""

from collections.abc import Sequence
from typing import Any

from widemargin.explain.display import GREY, colour
from widemargin.workbook.charts import SHADES, dots, line, new_chart, set_legend
from widemargin.workbook.data import DataSheet
from widemargin.workbook.formulas import Formula, Operand, call
from widemargin.workbook.overview import EXACT, LOGISTIC, SVM, Model, Overview
from widemargin.workbook.sheet import Sheet

_BAND = 3
Point = tuple[Operand, Operand]


class Points:
    """Writes pairs of columns for charts to read."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet, self._column = sheet, 0
        sheet.introduce(
            "Chart points",
            "What the charts draw. A row that is not of a class repeats one that is.",
        )

    def add(self, title: str, points: list[Point]) -> tuple[Formula, Formula]:
        sheet, first = self.sheet, self._column
        self._column = sheet.head(_BAND, first, title, ["Across", "Up"])
        across, up = (
            sheet.span(*(sheet.put(at, column, x, "decimal") for at, x in enumerate(xs, _BAND + 2)))
            for column, xs in enumerate(zip(*points, strict=True), first)
        )
        return across, up

    def add_name(self, name: Formula) -> Formula:
        self._column = self.sheet.head(_BAND, column := self._column, "Legend", ["Name"])
        self.sheet.page.set_column(column, column, 24)
        return self.sheet.span(self.sheet.put(_BAND + 2, column, name, "right"))

    def add_rows(
        self, title: str, axes: list[Formula], y: Formula, sign: int
    ) -> tuple[Formula, Formula]:
        """Add the rows of one class. A gap in a series would need an error in a cell."""
        sheet, first = self.sheet, self._column
        self._column = sheet.head(_BAND, first, f"y = {sign}", ["Row"])
        member = call("MATCH", sign, y, 0)
        places = []
        for row in range(1, len(y.value) + 1):
            own = call("MIN", row, call("ROWS", y))  # rows may have been deleted
            is_member = call("INDEX", y, own).equals(sign)
            places.append(sheet.put(_BAND + 1 + row, first, call("IF", is_member, own, member)))
        return self.add(
            title, [(call("INDEX", axes[0], at), call("INDEX", axes[1], at)) for at in places]
        )


def boundary_chart(
    points: Points,
    overview: Overview,
    data: DataSheet,
    models: dict[int, Model],
    exact_name: Formula,
) -> Any:
    """Draw one feature against y, or two against each other, or else the two models' scores."""
    n_features, names = len(data.x), overview.weight_titles
    titles: Sequence[Formula | str]
    weights: dict[int, list[Any]] = {key: model.weights for key, model in models.items()}
    if n_features == 1:
        axes, titles = [data.x[0], data.y], [names[0], "y"]
        weights = {key: [w, 0, b] for key, (w, b) in weights.items()}
    elif n_features == 2:
        axes, titles = data.x, names[:2]
    else:
        axes = [models[SVM].verdicts.scores, models[LOGISTIC].verdicts.scores]
        titles, weights = ["SVM's score", "Logistic score"], {SVM: [1, 0, 0], LOGISTIC: [0, 1, 0]}
    heading = "The rows, as the two descents score them" if n_features > 2 else "The boundary"
    chart = new_chart(points.sheet.book, heading, *titles)
    size = 7 if len(data.y.value) < 100 else 4
    for at, (label, sign) in enumerate(zip(overview.classes, (-1, 1), strict=True)):
        rows = points.add_rows(f"Rows of y = {sign}", axes, data.y, sign)
        dots(chart, label, *rows, colour(at), size, ("circle", "square")[at])
    box = [(call("MIN", axis), call("MAX", axis)) for axis in axes]
    looks: list[tuple[int, int, str, Formula | str, str, float]] = [
        (EXACT, 0, "Exact boundary", exact_name, SHADES[EXACT], 4.0),
        (LOGISTIC, 0, "Logistic boundary", "logistic", SHADES[LOGISTIC], 1.75),
        (SVM, 0, "SVM boundary", "SVM", SHADES[SVM], 1.75),
        (SVM, -1, "Margin at -1", "margin", GREY, 1.0),
        (SVM, 1, "Margin at 1", "margin", GREY, 1.0),
    ]
    for key, level, title, name, shade, thickness in looks:
        if key in weights:
            ends = _ends(list(map(Formula.of, weights[key])), level, box)
            line(chart, name, *points.add(title, ends), shade, thickness, is_dashed=bool(level))
    set_legend(chart, hidden=(len(chart.series) - 1,))  # the two margins share an entry
    return chart


def _ends(weights: list[Formula], level: int, box: list[tuple[Formula, Formula]]) -> list[Point]:
    """Return where a score has this level, within the box; a corner, if it has that nowhere."""
    (across, up, intercept), ends = weights, list[Point]()
    is_flat = call("AND", across.equals(0), up.equals(0))
    for side, edge in zip(box[0], box[1], strict=True):
        on_side = call("MEDIAN", *box[1], (level - intercept - across * side) / up)
        y = call("IF", up.equals(0), edge, on_side)
        x = call("MEDIAN", *box[0], (level - intercept - up * y) / across)
        x = call("IF", across.equals(0), side, x)
        ends.append((call("IF", is_flat, box[0][0], x), call("IF", is_flat, box[1][0], y)))
    return ends
