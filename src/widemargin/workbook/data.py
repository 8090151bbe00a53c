"""The sheet of rows: the user's cells, the features made of them, and each model's verdicts."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from widemargin.arrays import Vector
from widemargin.workbook.formulas import Formula, call, score
from widemargin.workbook.lesson import Feature, Lesson
from widemargin.workbook.losses import HINGE, LOG_LOSS, sigmoid
from widemargin.workbook.sheet import NUMBERS, Cell, Sheet

_MEAN, _SHIFT, _SCALE, _BAND = 3, 4, 5, 6
_FIRST = _BAND + 2
_NEAR = 1e-3  # how near to its margin a row counts as on it


class Verdicts(NamedTuple):
    """One model's columns."""

    scores: Formula
    margins: Formula
    losses: Formula


class DataSheet:
    """Writes groups of columns from left to right. `y`, `x` and `features` are named ranges."""

    def __init__(
        self, sheet: Sheet, lesson: Lesson, classes: list[Formula], is_scaled: Formula
    ) -> None:
        self._sheet, self._column = sheet, 0
        sheet.introduce(
            "Data",
            "Change a yellow cell, or delete a whole row, and both descents retrain. "
            "A blank number counts as its column's mean.",
        )
        self._start("Your data", ["Row", lesson.target, *(each.name for each in lesson.features)])
        self._add(lesson.row_numbers.tolist(), "note")
        labels = self._add(
            (lesson.classes[int(sign > 0)] for sign in lesson.signs), "input text right"
        )
        choices = {"validate": "list", "source": "=classes"}
        sheet.allow(labels, choices, "Choose one of the two classes.")
        given = [self._add_given(feature) for feature in lesson.features]

        names = [f"x_{at}" for at in range(1, len(given) + 1)]
        self._start("What the models read", ["y", *names])
        for row, title in (_MEAN, "Mean"), (_SHIFT, "Subtract"), (_SCALE, "Divide by"):
            sheet.put(row, self._column, title, "note right")
        self._signs = self._add((_sign(label, classes) for label in labels), "")
        self._features = [self._add_scaled(cells, is_scaled) for cells in given]
        self.y = sheet.name("y", *self._signs)
        self.x = [sheet.name(n, *cells) for n, cells in zip(names, self._features, strict=True)]
        corners = self._features[0][0], self._features[-1][-1]
        values = np.column_stack([each.value for each in self.x])
        self.features = Formula(sheet.name("features", *corners).text, values)
        sheet.page.set_column(0, 0, 7)
        sheet.page.set_column(1, 1, 16)
        sheet.page.freeze_panes(_FIRST, 2)
        sheet.page.ignore_errors({"number_stored_as_text": f"B1:B{_FIRST + len(labels)}"})

    def _start(self, title: str, names: list[str]) -> None:
        self._sheet.head(_BAND, self._column, title, names)

    def _add(self, contents: Iterable[Any], look: str = "decimal") -> list[Cell]:
        column, self._column = self._column, self._column + 1
        return [self._sheet.put(at, column, x, look) for at, x in enumerate(contents, _FIRST)]

    def _add_given(self, feature: Feature) -> list[Cell]:
        sizes = np.abs(np.nan_to_num(feature.values))
        is_long = 0.01 < sizes.max() < 1e5 and np.any(sizes != sizes.round(6))
        look = "date" if feature.is_date else "decimal" if is_long else ""
        cells = self._add(feature.values.tolist(), f"input {look}")
        self._sheet.allow(cells, NUMBERS, "Type a number, or leave it blank.")
        return cells

    def _add_scaled(self, cells: list[Cell], is_scaled: Formula) -> list[Cell]:
        def above(row: int, formula: Formula) -> Formula:
            return self._sheet.span(self._sheet.put(row, self._column, formula, "note decimal"))

        spread = call("STDEVP", given := self._sheet.span(*cells))
        mean = above(_MEAN, call("AVERAGE", given))
        shift = above(_SHIFT, call("IF", is_scaled, mean, 0))
        scale = above(_SCALE, call("IF", call("AND", is_scaled, spread > 0), spread, 1))
        return self._add((call("IF", call("ISNUMBER", x), x, mean) - shift) / scale for x in cells)

    def _add_verdicts(
        self, weights: list[Formula], cost: Callable[[Formula], Formula]
    ) -> tuple[list[Cell], list[Cell], Verdicts]:
        scores = self._add(score(weights, list(row)) for row in zip(*self._features, strict=True))
        margins = self._add(y * f for y, f in zip(self._signs, scores, strict=True))
        losses = self._add(map(cost, margins))
        spans = (self._sheet.span(*cells) for cells in (scores, margins, losses))
        return scores, margins, Verdicts(*spans)

    def add_svm(self, weights: list[Formula]) -> Verdicts:
        self._start("SVM, by descent", ["Score f(x)", "y f(x)", "Hinge loss", "Mask: y f(x) < 1"])
        _, margins, verdicts = self._add_verdicts(weights, _hinge)
        self._highlight(self._add((call("IF", HINGE.pull(m), 1, 0) for m in margins), ""))
        return verdicts

    def add_logistic(self, weights: list[Formula]) -> Verdicts:
        titles = ["Score f(x)", "y f(x)", "Log loss", "Probability of y = 1"]
        self._start("Logistic regression, by descent", titles)
        scores, _, verdicts = self._add_verdicts(weights, LOG_LOSS.cost)
        self._add(map(sigmoid, scores), "share")
        return verdicts

    def add_alphas(self, alphas: Vector) -> Formula:
        self._start("SVM, exact", ["alpha", "Score f(x)", "y f(x)", "Slack", "Role"])
        self._highlight(cells := self._add(alphas.tolist()))
        return self._sheet.name("alpha", *cells)

    def add_exact(self, weights: list[Formula]) -> Verdicts:
        """It follows `add_alphas`."""
        _, margins, verdicts = self._add_verdicts(weights, _hinge)
        self._sheet.page.set_column(self._column, self._column, 16)
        self._add(map(_role, margins), "right")
        return verdicts

    def _highlight(self, cells: list[Cell]) -> None:
        self._sheet.mark(cells, {"type": "cell", "criteria": ">", "value": 0}, bg_color="#D9EAF4")


def _sign(label: Formula, classes: list[Formula]) -> Formula:
    """Any other label is an error, and not a quiet vote for one side."""
    negative = call("IF", call("EXACT", label, classes[0]), -1, call("NA"))
    return call("IF", call("EXACT", label, classes[1]), 1, negative)


def _hinge(margin: Formula) -> Formula:
    return call("MAX", 0, 1 - margin)


def _role(margin: Formula) -> Formula:
    right_side = call("IF", margin > 0, "inside margin", "misclassified")
    not_clear = call("IF", margin > 1 - _NEAR, "on margin", right_side)
    return call("IF", margin > 1 + _NEAR, "outside margin", not_clear)
