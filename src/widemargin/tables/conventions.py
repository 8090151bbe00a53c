"""Turns columns of text into numbers and dates, and refuses to guess where two readings fit.

Messages quote options in backticks, as Python spells them. The command line respells them.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from widemargin.arrays import Array, Mask
from widemargin.tables.cells import MISSING_NUMBER, Cells, without_words, words_for_blank
from widemargin.tables.dates import NO_DATE, is_date, read_dates, read_hours
from widemargin.tables.names import is_id_name
from widemargin.tables.numbers import is_currency, read_number

# An id is "verbatim". A "label" keeps "NA" and "-", which a model may know as levels.
Type: TypeAlias = Literal["number", "date", "text", "label", "verbatim"]

_PROBED = 200
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,99}(\.[0-9]+)?")
_CHOICES: dict[str, tuple[Any, Any]] = {"decimal": (".", ","), "day_first": (True, False)}


class CellError(ValueError):
    """A cell cannot be read. `line` is known if the column's index is of a file's lines."""

    def __init__(self, column: pd.Series, is_wrong: Mask, problem: str, remedy: str) -> None:
        row = int(is_wrong.argmax())
        self.line = int(column.index[row]) if column.index.name == "line" else None
        shown = str(column.iloc[row]).strip()[:60]
        self.cause = f"{shown!r} in column {column.name!r} {problem}"
        super().__init__(f"{self.cause}. {remedy}.")


class _AmbiguousError(CellError):
    """Another column may yet settle it."""


def is_value(text: str) -> bool:
    """Whether a cell is a number, a date or a time."""
    if _PLAIN_NUMBER.fullmatch(text):
        return True
    return read_number(text).is_number or is_date(text) or not np.isnan(read_hours(text))


def are_codes(texts: Collection[str]) -> bool:
    """Whether these are digits whose leading zeros matter, as in postcodes."""
    return all(map(str.isdecimal, texts)) and any(len(t) > 2 and t[0] == "0" for t in texts)


class Conventions:
    """How one table spells its values: as the user said, or as its cells have shown so far."""

    def __init__(
        self, decimal: str | None = None, day_first: bool | None = None, missing: Iterable[str] = ()
    ) -> None:
        self.given: dict[str, Any] = {"decimal": decimal, "day_first": day_first}
        self.missing = {word.strip().lower() for word in missing}
        self.usual_decimal: str | None = "."  # taken for "1.234" when no cell shows otherwise
        self._shown: dict[str, dict[Any, Any]] = {option: {} for option in _CHOICES}

    def convert_all(self, frame: pd.DataFrame, wanted: Mapping[str, Type]) -> pd.DataFrame:
        """Convert each column to the type wanted, or else to the type that it appears to have."""
        changed, doubtful = {}, []
        for name in self._unsettled(frame, wanted):
            try:
                changed[name] = self.convert(frame[name], wanted.get(name), is_final=False)
            except _AmbiguousError:
                doubtful.append(name)
        changed |= {name: self.convert(frame[name], wanted.get(name)) for name in doubtful}
        if not changed:
            return frame
        parts = frame.drop(columns=list(changed)), pd.DataFrame(changed, frame.index, copy=False)
        return pd.concat(parts, axis=1)[frame.columns]

    def _unsettled(self, frame: pd.DataFrame, wanted: Mapping[str, Type]) -> list[str]:
        """Pass over the columns that are plain numbers already, of which there may be thousands."""
        return [
            name
            for name, column in frame.items()
            if self.missing
            or column.dtype not in (np.int64, np.float64)
            or wanted.get(name, "number") != "number"
            or np.isinf(column.to_numpy()).any()
        ]

    def convert(
        self, column: pd.Series, wanted: Type | None = None, *, is_final: bool = True
    ) -> pd.Series:
        values = self._as_typed(column, wanted)
        if values is None:
            values = self._from_text(column, wanted, is_final)
        return pd.Series(values, column.index, name=column.name, copy=False)

    def _as_typed(self, column: pd.Series, wanted: Type | None) -> Any:
        """Return the values of a column that needs no parsing, or None."""
        dtype = column.dtype
        if types.is_datetime64_any_dtype(dtype) and wanted in ("date", None):
            dates = np.array(column.dt.tz_convert(None) if column.dt.tz else column, NO_DATE.dtype)
            if self.missing:  # such as 1900-01-01
                dates[np.isin(dates, read_dates(list(self.missing))[0])] = NO_DATE
            return dates
        if not types.is_any_real_numeric_dtype(dtype) or wanted not in ("number", None):
            return None
        values = column.to_numpy() if dtype == np.int64 else column.to_numpy(float, na_value=np.nan)
        if self.missing:
            marks = pd.to_numeric(list(self.missing), errors="coerce")
            if (is_marked := np.isin(values, marks)).any():
                values = np.where(is_marked, np.nan, values)
        if np.isinf(values).any():
            shown = values[np.isinf(values)][0]
            raise CellError(column, np.isinf(values), "is not finite", _blank_out(str(shown)))
        return values

    def _from_text(self, column: pd.Series, wanted: Type | None, is_final: bool) -> Any:
        if wanted is None and isinstance(column.dtype, pd.CategoricalDtype):
            wanted = "text"
        if wanted in (None, "number", "date"):
            kind = wanted or self._apparent_type(column)
            if kind is not None:
                cells = Cells.of(column).without(MISSING_NUMBER | self.missing)
                values = self._parse(column, cells, kind, wanted is not None, is_final)
                if values is not None:
                    return values
        if not isinstance(column.dtype, pd.StringDtype):
            cells = Cells.of(column)
            column = pd.Series(pd.array(cells.texts, "str").take(cells.codes, allow_fill=True))
        texts = column.astype("str").str.strip()
        if wanted == "verbatim":
            return texts.array
        words = {""} if wanted == "label" else words_for_blank(_sample(texts).texts)
        return without_words(texts, words | self.missing).array

    def _apparent_type(self, column: pd.Series) -> Type | None:
        cells = _sample(column)
        if not (texts := cells.without(MISSING_NUMBER | self.missing).texts):
            cells = Cells.of(column)
            texts = cells.without(MISSING_NUMBER | self.missing).texts
        if not (texts := texts[:_PROBED]):
            return None if cells.without_missing().texts else "number"
        if 2 * sum(map(is_date, texts)) >= len(texts):
            return "date"
        are_numbers = 2 * sum(map(is_value, texts)) >= len(texts)
        return "number" if are_numbers and not are_codes(texts) else None

    def _parse(
        self, column: pd.Series, cells: Cells, kind: Type, is_forced: bool, is_final: bool
    ) -> Array | None:
        """Return the column's numbers or dates; or None if it is text after all."""
        option, absent = ("decimal", np.nan) if kind == "number" else ("day_first", NO_DATE)
        readings = _read_numbers(cells) if kind == "number" else read_dates(cells.texts)
        is_junk = np.isnan(readings[0]) & np.isnan(readings[1])
        if not is_forced and is_junk.any() and not _are_slips(is_junk, cells, str(column.name)):
            return None
        choice = self._choose(option, column.name, readings, cells)
        values = readings[_CHOICES[option].index(choice) if choice is not None else 0]
        if np.isnan(values).any():
            remedy = _blank_out(cells.texts[np.isnan(values).argmax()][:60])
            if not is_forced:
                remedy += f", or the column as labels with `category={[column.name]}`"
            is_wrong = cells.spread(np.isnan(values), False)
            raise CellError(column, is_wrong, f"is not a {kind} like the others", remedy)
        if choice is None and (differs := readings[0] != readings[1]).any():
            is_usual = option == "decimal" and all(
                "," not in text for text in np.array(cells.texts, object)[differs]
            )
            if not (is_final and is_usual and self.usual_decimal):
                first, second = (f"`{option}={each!r}`" for each in _CHOICES[option])
                is_wrong = cells.spread(differs, False)
                remedy = f"Say which with {first} or {second}"
                raise _AmbiguousError(column, is_wrong, "can be read in two ways", remedy)
        return cells.spread(values, absent)

    def _choose(self, option: str, name: Any, readings: tuple[Array, Array], cells: Cells) -> Any:
        """Return the convention that a column follows, or None if nothing shows it."""
        shown = self._shown[option]
        if self.given[option] is not None:
            return self.given[option]
        failures = [cells.counts[np.isnan(values)].sum() for values in readings]
        is_decisive = np.any(np.isnan(readings[0]) != np.isnan(readings[1]))
        if name not in shown and is_decisive:
            shown[name] = _CHOICES[option][int(failures[1] < failures[0])]
        others = set(shown.values())
        return shown.get(name, others.pop() if len(others) == 1 else None)

    def learn_decimal(self, columns: Iterable[Iterable[str]]) -> str | None:
        """Note the decimal mark in a sample of numeric columns. Return it, if there is one."""
        marks = set()
        for texts in columns:
            for with_point, with_comma, _ in (read_number(t) for t in texts if not t.isdecimal()):
                if np.isnan(with_point) != np.isnan(with_comma):
                    marks.add("," if np.isnan(with_point) else ".")
                    break
        if len(marks) == 1:
            self._shown["decimal"][None] = marks.pop()
        mark: str | None = self.given["decimal"] or self._shown["decimal"].get(None)
        return mark


def _blank_out(word: str) -> str:
    return f"Correct it, or read it as blank with `missing={[word]}`"


def _sample(column: pd.Series) -> Cells:
    """Return the cells of about a thousand rows, from all over a column."""
    return Cells.of(column.iloc[:: 1 + len(column) // 1000])


def _read_numbers(cells: Cells) -> tuple[Array, Array]:
    """Return each text's value under each decimal mark. All must be in the commonest unit."""
    if cells.texts and ":" in cells.texts[0]:
        hours = np.array([read_hours(text) for text in cells.texts])
        return hours, hours
    readings = [read_number(text) for text in cells.texts]
    units: Counter[str] = Counter()
    for reading, count in zip(readings, cells.counts.tolist(), strict=True):
        units[reading.unit] += count * reading.is_number
    allowed = {unit for unit, _ in units.most_common(1)}
    if len(symbols := [unit for unit in units if is_currency(unit)]) == 1:
        allowed |= {"", *symbols} if allowed <= {"", *symbols} else set()
    values = [each[:2] if each.unit in allowed else (np.nan, np.nan) for each in readings]
    with_point, with_comma = np.array(values).reshape(-1, 2).T
    return with_point, with_comma


def _are_slips(is_junk: Mask, cells: Cells, name: str) -> bool:
    """Whether the cells that are no values are mistakes, rather than signs of a column of codes."""
    counts = cells.counts
    n_junk, n_rows, n_values = counts[is_junk].sum(), counts.sum(), np.count_nonzero(~is_junk)
    if is_id_name(name):
        return False
    is_rare = n_junk <= 0.02 * n_rows or (n_junk == 1 and n_rows > 3)
    is_one_word = np.count_nonzero(is_junk) <= 2 and n_values > 20  # such as "<0.5"
    return bool(is_rare or is_one_word or (n_junk <= 0.1 * n_rows and n_values > 10))
