"""A sheet of descent, one row a step."""

from typing import NamedTuple

from widemargin.workbook.data import DataSheet
from widemargin.workbook.formulas import Formula, call, score
from widemargin.workbook.losses import HINGE, Loss
from widemargin.workbook.sheet import Cell, Sheet

_BAND = 4
_MOST_SPELT_OUT = 2  # with more features, a matrix product is shorter, and twice as fast


class Schedule(NamedTuple):
    """The settings that a descent reads."""

    cost: Formula
    rate: Formula
    decay: Formula
    start: list[Formula]
    n_steps: int


class Path(NamedTuple):
    """The columns of a descent."""

    steps: Formula
    weights: list[Formula]  # the intercept is last
    objectives: Formula


def width(weights: Formula) -> Formula:
    """Return the margin's width, 2 / |w|."""
    squares = call("SUMSQ", weights)
    return call("IF", squares > 0, 2 / call("SQRT", squares), "-")


def write_steps(
    sheet: Sheet, loss: Loss, schedule: Schedule, data: DataSheet, names: list[str]
) -> Path:
    """`names` are those of the weights."""
    slope = "Subgradient" if loss is HINGE else "Gradient"
    sheet.introduce(
        f"{loss.model} steps",
        f"Each row's weights are those above, less the rate times the {slope.lower()}. "
        "The objective is C * loss + penalty, and the penalty |w|² / 2 spares the intercept.",
        loss.rule,
    )
    measures = ["Loss", "Penalty", "Objective", "Margin width", loss.pull_title]
    groups = {"Descent": ["Step", "Rate"], "Result": measures, "Weights": names, slope: names}
    column = 0
    for title, headings in groups.items():
        column = sheet.head(_BAND, column, title, headings)
    sheet.page.freeze_panes(_BAND + 2, 1)
    # Excel would flag the penalty for leaving out the intercept beside the weights.
    sheet.page.ignore_errors({"formula_range": f"D1:F{_BAND + 3 + schedule.n_steps}"})

    rows: list[tuple[Cell, ...]] = []
    moved = schedule.start
    for step in range(schedule.n_steps + 1):
        kept, moved = _write_step(sheet, step, moved, loss, schedule, data)
        rows.append(kept)
    steps, objectives, *weights = (sheet.span(*cells) for cells in zip(*rows, strict=True))
    return Path(steps, weights, objectives)


def _write_step(
    sheet: Sheet, step: int, given: list[Formula], loss: Loss, schedule: Schedule, data: DataSheet
) -> tuple[tuple[Cell, ...], list[Formula]]:
    """Return the cells of the step, the objective and the weights; and the next weights."""

    def put(first: int, formulas: list[Formula], look: str = "decimal") -> list[Cell]:
        return [sheet.put(row, at, each, look) for at, each in enumerate(formulas, first)]

    row, cost = _BAND + 2 + step, schedule.cost
    number = sheet.put(row, 0, step)
    [rate] = put(1, [schedule.rate / (1 + schedule.decay * number)], "rate")
    weights = put(7, given)
    w = sheet.span(*weights[:-1], is_fixed=False)
    if len(data.x) <= _MOST_SPELT_OUT:
        margins = data.y * score([*weights], data.x)
    else:
        margins = data.y * (call("MMULT", data.features, call("TRANSPOSE", w)) + weights[-1])
    total, penalty = put(2, [call("SUMPRODUCT", loss.cost(margins)), call("SUMSQ", w) / 2])
    objective, _ = put(4, [cost * total + penalty, width(w)], "decimal right")
    pulls = loss.pull(margins)
    put(6, [call("SUMPRODUCT", pulls * 1)], "" if loss is HINGE else "decimal")
    slopes = [
        weight - cost * call("SUMPRODUCT", pulls * data.y * x)
        for weight, x in zip(weights[:-1], data.x, strict=True)
    ]
    gradient = put(7 + len(weights), [*slopes, -(cost * call("SUMPRODUCT", pulls * data.y))])
    moved = [weight - rate * each for weight, each in zip(weights, gradient, strict=True)]
    return (number, objective, *weights), moved
