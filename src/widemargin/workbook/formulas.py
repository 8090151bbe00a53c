"""Formulas that also know their values.

A workbook must hold each formula's result, as previews and Protected View calculate nothing.
Building the text and the result together means that each formula is written once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

Operand: TypeAlias = "Formula | float | str"

# How tightly each operator binds.
_COMPARISON, _SUM, _PRODUCT, _ATOM = range(4)
_OPERATORS: dict[str, tuple[int, Callable[[Any, Any], Any]]] = {
    "<": (_COMPARISON, np.less),
    ">": (_COMPARISON, np.greater),
    "=": (_COMPARISON, lambda left, right: left == right),
    "+": (_SUM, np.add),
    "-": (_SUM, np.subtract),
    "*": (_PRODUCT, np.multiply),
    "/": (_PRODUCT, np.divide),
}


def _joined(values: tuple[Any, ...]) -> Any:
    return np.concatenate([np.ravel(value) for value in values])


# All are as old as Excel 97, so any spreadsheet has them. A blank cell's value is NaN.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ABS": np.abs,
    "AND": lambda *tests: all(tests),
    "AVERAGE": np.nanmean,
    "EXACT": lambda one, other: str(one) == str(other),
    "EXP": np.exp,
    "IF": lambda test, yes, no: yes if test else no,
    "INDEX": lambda cells, place: cells[int(place) - 1],
    "ISNUMBER": np.isfinite,
    "LN": np.log,
    "MATCH": lambda wanted, cells, _: 1 + np.argmax(cells == wanted),
    "MAX": lambda *values: _joined(values).max(),
    "MEDIAN": lambda *values: np.median(values),
    "MIN": lambda *values: _joined(values).min(),
    "MMULT": np.matmul,
    "NA": lambda: np.nan,
    "ROWS": len,
    "SQRT": np.sqrt,
    "STDEVP": np.nanstd,
    "SUM": np.sum,
    "SUMPRODUCT": np.sum,
    "SUMSQ": lambda cells: np.square(cells).sum(),
    "TANH": np.tanh,
    "TRANSPOSE": np.transpose,
}


@dataclass(frozen=True, eq=False)
class Formula:
    text: str
    value: Any
    binding: int = _ATOM

    @classmethod
    def of(cls, operand: Operand) -> "Formula":
        """A string is one of our own words. The user's text goes in cells, never in formulas."""
        if isinstance(operand, Formula):
            return operand
        return cls(f'"{operand}"' if isinstance(operand, str) else f"{operand:G}", operand)

    def _within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    def _apply(self, sign: str, operand: Operand) -> "Formula":
        other, (binding, function) = Formula.of(operand), _OPERATORS[sign]
        text = f"{self._within(binding)}{sign}{other._within(binding + 1)}"
        return Formula(text, function(self.value, other.value), binding)

    def __add__(self, other: Operand) -> "Formula":
        return self._apply("+", other)

    def __sub__(self, other: Operand) -> "Formula":
        return self._apply("-", other)

    def __mul__(self, other: Operand) -> "Formula":
        return self._apply("*", other)

    def __truediv__(self, other: Operand) -> "Formula":
        return self._apply("/", other)

    def __lt__(self, other: Operand) -> "Formula":
        return self._apply("<", other)

    def __gt__(self, other: Operand) -> "Formula":
        return self._apply(">", other)

    def __radd__(self, other: float) -> "Formula":
        return Formula.of(other) + self

    def __rsub__(self, other: float) -> "Formula":
        return Formula.of(other) - self

    def __rtruediv__(self, other: float) -> "Formula":
        return Formula.of(other) / self

    def __neg__(self) -> "Formula":
        return Formula(f"-{self._within(_ATOM)}", -self.value, _SUM)

    def equals(self, other: Operand) -> "Formula":
        return self._apply("=", other)


def call(name: str, *operands: Operand) -> Formula:
    arguments = list(map(Formula.of, operands))
    value = _FUNCTIONS[name](*(each.value for each in arguments))
    return Formula(f"{name}({','.join(each.text for each in arguments)})", value)


def score(weights: list[Formula], features: list[Formula]) -> Formula:
    """Return f(x). The last weight is the intercept."""
    products = [weight * x for weight, x in zip(weights[:-1], features, strict=True)]
    return reduce(Formula.__add__, [*products, weights[-1]])
