"""The first sheet: the settings, the three models side by side, and the check of the exact one."""

import math
from itertools import zip_longest
from typing import Any, NamedTuple

from widemargin.explain.display import GREY, count, short
from widemargin.workbook.data import Verdicts
from widemargin.workbook.formulas import Formula, call
from widemargin.workbook.lesson import DECAY, MOST_FEATURES, MOST_ROWS, Lesson
from widemargin.workbook.sheet import NUMBERS, Cell, Sheet
from widemargin.workbook.steps import Schedule, width

_SETTINGS, _RESULTS, _WEIGHTS = 4, 13, 21
_MEASURES = "Accuracy", "Rows with y f(x) < 1", "Margin width", "Loss", "Penalty", "Objective"
_MODELS = "SVM, descent", "Logistic, descent", "SVM, exact"
SVM, LOGISTIC, EXACT = 1, 2, 3  # their columns
_START = 4
_POSITIVE = {"validate": "decimal", "criteria": ">", "value": 0}
_GAP = 1e-4  # as a share of the objective
_WIDTHS = 27, 15, 17, 14, 11, 2
_CHART_WIDTH, _CHART_HEIGHT, _CHART_GAP = 470, 380, 10  # pixels


class Model(NamedTuple):
    weights: list[Formula]  # the intercept is last
    verdicts: Verdicts


class Overview:
    """Cells are written in the order in which they are computed, as later ones need the values."""

    def __init__(self, sheet: Sheet, lesson: Lesson, C: float, scale: bool) -> None:
        self.sheet, self._lesson = sheet, lesson
        self._weights: dict[int, list[Cell]] = {}
        self._results: dict[int, list[Cell]] = {}
        self.weight_titles: list[Formula] = []  # the cells that hold `weight_names`
        names = [short(feature.name, 30) for feature in lesson.features]
        self.weight_names = [*names, "Intercept"]
        sizes = f"{count(len(names), 'feature')} of {count(len(lesson.signs), 'row')}"
        sheet.introduce(
            "A linear SVM, trained by formulas",
            f"Predicting {short(lesson.target)} from {sizes}.",
            "Change a yellow cell, here or on the Data sheet, and both descents retrain.",
        )
        for column, size in enumerate(_WIDTHS):
            sheet.page.set_column(column, column, size)
        sheet.page.fit_to_pages(1, 1)
        sheet.page.ignore_errors({"number_stored_as_text": "B1:B99"})  # labels such as "1"
        self._band(_SETTINGS, "Settings")
        self.cost = self._setting(1, "cost", "C", C, "The cost of each unit of loss.", _POSITIVE)
        answers = {"validate": "list", "source": ["yes", "no"]}
        note = "Give each feature mean 0 and deviation 1."
        word = self._setting(
            4, "standardise", "Standardise", "yes" if scale else "no", note, answers
        )
        self.is_scaled = word.equals("yes")
        self._class_cells = [
            self._line(_SETTINGS + at, f"Class of y = {sign}", label, "right text")
            for at, sign, label in zip((6, 7), (-1, 1), lesson.classes, strict=True)
        ]
        sheet.name("classes", *self._class_cells)
        self.classes = [sheet.span(cell) for cell in self._class_cells]

    def _band(self, row: int, title: str, *headings: str) -> None:
        self.sheet.put(row, 0, title, "band")
        for column, heading in zip_longest(range(1, _START + 1), headings):
            self.sheet.put(row, column, heading or math.nan, "band right")

    def _line(self, row: int, title: str, content: Any, look: str, note: str = "") -> Cell:
        self.sheet.put(row, 0, title)
        if note:
            self.sheet.put(row, 2, note, "note indent")
        return self.sheet.put(row, 1, content, look)

    def _setting(
        self, line: int, name: str, title: str, value: Any, note: str, rule: dict[str, Any]
    ) -> Formula:
        cell = self._line(_SETTINGS + line, title, value, "input right", note)
        self.sheet.allow([cell], rule | {"ignore_blank": False}, f"{title} cannot be that. {note}")
        return self.sheet.name(name, cell)

    def write_schedule(self, rate: float, n_steps: int) -> tuple[Schedule, Formula]:
        """Return also the step that is shown."""
        sheet, steps = self.sheet, {"validate": "integer", "criteria": "between", "minimum": 0}
        notes = (
            "Lower it if the objective jumps about.",
            "Step t has the rate / (1 + decay * t).",
            f"From 0 to {n_steps:,}: watch the boundary move.",
        )
        named_rate = self._setting(2, "learning_rate", "Learning rate", rate, notes[0], _POSITIVE)
        decay = self._setting(3, "decay", "Decay", DECAY, notes[1], _POSITIVE | {"criteria": ">="})
        steps_rule = steps | {"maximum": n_steps}
        shown = self._setting(5, "step_shown", "Step shown", n_steps, notes[2], steps_rule)
        self._band(_WEIGHTS, "Weights", *_MODELS, "Start")
        start = []
        for row, name in enumerate(self.weight_names, _WEIGHTS + 1):
            self.weight_titles.append(sheet.span(sheet.put(row, 0, name, "line")))
            start.append(sheet.put(row, _START, 0, "input"))
        sheet.allow(start, NUMBERS, "Type a number.")
        return Schedule(self.cost, named_rate, decay, list(map(sheet.span, start)), n_steps), shown

    def write_weights(self, column: int, weights: list[Any]) -> list[Formula]:
        rows = enumerate(weights, _WEIGHTS + 1)
        self._weights[column] = [self.sheet.put(at, column, w, "decimal line") for at, w in rows]
        return list(map(self.sheet.span, self._weights[column]))

    def write_results(self, models: dict[int, Model]) -> None:
        self._band(_RESULTS, "Results", *_MODELS)
        for row, title in enumerate(_MEASURES, _RESULTS + 1):
            self.sheet.put(row, 0, title, "line")
            self.sheet.put(row, _START, math.nan, "line")
        for column, model in models.items():
            self._write_result(column, model.verdicts)

    def _write_result(self, column: int, verdicts: Verdicts) -> None:
        def put(formula: Formula, look: str = "decimal") -> Cell:
            row = _RESULTS + 1 + len(cells)
            cells.append(self.sheet.put(row, column, formula, f"{look} right line"))
            return cells[-1]

        cells = self._results[column] = []
        margins, w = verdicts.margins, self.sheet.span(*self._weights[column][:-1])
        put(call("SUMPRODUCT", (margins > 0) * 1) / call("ROWS", margins), "share")
        # The exact solution's rows on the margin are at 1 only to within rounding.
        put(call("SUMPRODUCT", (margins < (0.999 if column == EXACT else 1)) * 1), "")
        put(width(w))
        loss, penalty = put(call("SUM", verdicts.losses)), put(call("SUMSQ", w) / 2)
        put(self.cost * loss + penalty, "decimal bold")

    def write_check(self, alpha: Formula, y: Formula) -> tuple[Formula, Formula]:
        """Return the exact solution's objective, and whether it is still the optimum."""
        sheet, top = self.sheet, _WEIGHTS + len(self.weight_names) + 2
        *_, penalty, objective = self._results[EXACT]
        self._band(top, "Is the exact solution still exact?")
        lines = [
            (
                "Support vectors",
                call("SUMPRODUCT", (alpha > 0) * 1),
                "w is the sum of alpha y x over them.",
            ),
            ("Largest alpha", call("MAX", alpha), "It must not pass C."),
            ("Sum of alpha y", call("SUMPRODUCT", alpha * y), "It must be 0."),
            ("Primal", objective, "The objective: the optimum is no higher."),
            ("Dual", call("SUM", alpha) - penalty, "Sum of alpha - penalty: it is no lower."),
        ]
        _, largest, balance, primal, dual = (
            self._line(row, title, formula, "decimal" * (row > top + 1), note)
            for row, (title, formula, note) in enumerate(lines, top + 1)
        )
        is_exact = call(
            "AND",
            largest < self.cost * (1 + _GAP),
            call("ABS", balance) < largest * _GAP,
            primal - dual < primal * _GAP,
        )
        yes = "Yes: the primal equals the dual, so no line does better."
        no = "No: its alphas are for other settings or data. Write the workbook again."
        verdict = sheet.put(top + 6, 0, call("IF", is_exact, yes, no), "bold good")
        is_stale = call("EXACT", sheet.span(verdict), no)
        rule = {"type": "formula", "criteria": sheet.local(is_stale)}
        sheet.mark([verdict], rule, font_color="#A33500")
        for cells in self._results[EXACT], self._weights[EXACT]:
            sheet.mark(cells, rule, font_color=GREY, font_strikeout=True)
        self._write_notes(top + 8)
        return sheet.span(objective), is_stale

    def show(self, *charts: Any) -> None:
        """Lay out charts beside the tables, two abreast."""
        for at, chart in enumerate(charts):
            chart.set_size({"width": _CHART_WIDTH, "height": _CHART_HEIGHT})
            offsets = {
                "x_offset": at % 2 * (_CHART_WIDTH + _CHART_GAP),
                "y_offset": at // 2 * (_CHART_HEIGHT + _CHART_GAP),
            }
            self.sheet.page.insert_chart(_SETTINGS, len(_WIDTHS), chart, offsets)

    def _write_notes(self, row: int) -> None:
        text = (
            "The exact alphas and intercept were solved when the workbook was written, and all "
            f"else is live. A workbook holds up to {MOST_ROWS:,} rows and {MOST_FEATURES} features."
        )
        if left_out := self._lesson.left_out:
            more = f" and {len(left_out) - 8:,} more" * (len(left_out) > 8)
            text += f" Left out: {', '.join(left_out[:8])}{more}."
        last = row + 1 + len(text) // 80
        self.sheet.page.merge_range(row, 0, last, _START, "", self.sheet.look("note wrapped"))
        self.sheet.put(row, 0, text, "note wrapped")
