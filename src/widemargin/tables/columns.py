"""What to do with each column of a table."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api import types

from widemargin.arrays import Array, Vector
from widemargin.tables.cells import Cells
from widemargin.tables.conventions import Conventions, Type
from widemargin.tables.levels import find_levels, sort_levels
from widemargin.tables.names import is_id_name, may_be_id_name

Kind: TypeAlias = Literal["number", "date", "category", "text", "sparse", "id", "unused"]

# What each kind that is used reads its cells as.
TYPES: dict[Kind, Type] = {
    "number": "number",
    "sparse": "number",
    "date": "date",
    "category": "label",
    "text": "text",
}
# In days. A cycle is a feature only if the dates span it.
PERIODS = {"year": 365.2425, "week": 7.0, "day": 1.0}

_MOST_LEVELS, _MOST_WORDS = 1000, 50_000
_PROBED = 500
_DENSE_SHARE = 0.25
_PROSE_NAME = re.compile("title|headline|subject|descr|comment|review|text|product|summary")
_DATE_NAME = re.compile(r"(?i:(^|[\W_])(date|day|when|datum|fecha|at|on)$|^date|stamp$)|Date$")
_IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff"  # written without spaces, so each counts as a word
_WORD = re.compile(
    rf"[{_IDEOGRAPHS}]|(?:[^\W{_IDEOGRAPHS}]|[\u0900-\u0dff])+|[$\u00a3\u20ac!\U0001f300-\U0001faff]"
)


@dataclass(frozen=True)
class Column:
    """One column's treatment.

    Attributes
    ----------
    name : str
    kind : {"number", "date", "category", "text", "sparse", "id", "unused"}
        The last two are left out of the model.
    parts : tuple of str
        A category's levels, a text's words, or a date's cycles.
    n_missing : int
        The number of training rows without a value.
    reason : str
        Why the column is left out, if it is.
    """

    name: str
    kind: Kind
    parts: tuple[str, ...] = ()
    n_missing: int = 0
    reason: str = ""

    @property
    def is_used(self) -> bool:
        return self.kind in TYPES

    @property
    def treatment(self) -> str:
        """The treatment in words."""
        if not self.is_used:
            return f"left out: {self.reason}"
        blanks = "a category too" if self.kind == "category" else "set to the median, and flagged"
        said = {
            "number": "number, scaled",
            "sparse": "sparse number",
            "date": "date, as a trend" + "".join(f", time of {cycle}" for cycle in self.parts),
            "category": f"{len(self.parts):,} categories, one-hot",
            "text": f"free text, TF-IDF of {len(self.parts):,} words",
        }[self.kind]
        has_blanks = self.n_missing and self.kind != "text"
        return said + (f"; {self.n_missing:,} missing, {blanks}" if has_blanks else "")


def words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def days(column: pd.Series) -> Vector:
    """Return dates as days since 1970."""
    return np.asarray((column.to_numpy() - np.datetime64("1970-01-01")) / np.timedelta64(1, "D"))


def is_sparse(dtype: object) -> bool:
    return isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0


def choose_columns(table: pd.DataFrame, chosen: Mapping[str, Kind]) -> list[Column]:
    """Return each column's treatment. `chosen` holds those that the user has settled."""
    free = [name for name, dtype in table.dtypes.items() if is_sparse(dtype) and name not in chosen]
    known = {
        name: Column(name, "unused", reason="as asked")
        for name in chosen
        if chosen[name] == "unused"
    }
    cells = dict(table.items())
    if free and np.mean([cells[name].array.density for name in free]) < _DENSE_SHARE:
        known |= {name: Column(name, "sparse") for name in free}
    wanted: dict[str, Type] = {
        name: "number" if kind == "number" else "text" for name, kind in chosen.items()
    }
    typed = Conventions().convert_all(table[[name for name in cells if name not in known]], wanted)
    for name, column in typed.items():
        is_category = isinstance(table[name].dtype, pd.CategoricalDtype)
        known[name] = _choose(column, chosen.get(name, "category" if is_category else None))
    if not any(column.is_used for column in known.values()):
        # Short texts that all differ are of little use beside other columns, but they may be all.
        texts = [name for name in typed if types.is_string_dtype(typed[name])]
        known |= {name: _choose(typed[name], "text") for name in texts if not is_id_name(name)}
        if typed.shape[1] == 1 and not texts and not is_id_name(name := typed.columns[0]):
            known[name] = _choose(typed[name], "number")
    return [known[name] for name in table.columns]


def _choose(column: pd.Series, kind: Kind | None) -> Column:
    name, filled = str(column.name), column.dropna()
    n_missing, n_distinct = len(column) - len(filled), filled.nunique()
    if n_distinct + bool(n_missing) < 2:
        return Column(name, "unused", reason="the same in every row" if n_distinct else "empty")
    is_number = types.is_numeric_dtype(column)
    if kind is None and is_number and _DATE_NAME.search(name) and filled.between(2e4, 7e4).all():
        return _choose(Conventions().convert(column, "date"), None)  # a spreadsheet's serial days
    if types.is_datetime64_any_dtype(column):
        return Column(name, "date", _cycles(days(filled)), n_missing)
    if kind is None and is_id_name(name) and (not is_number or np.all(filled % 1 == 0)):
        if 5 * n_distinct > len(filled):
            return Column(name, "id", reason="an id")
        return _category(name, Cells.of(column), n_missing)  # such as a store's
    if not is_number:
        return _choose_for_strings(name, Cells.of(column), n_missing, kind)
    if kind is None and not n_missing and _is_counter(column.unique(), len(column)):
        return Column(name, "id", reason="an id, as it counts the rows")
    if kind is None and may_be_id_name(name) and _are_serials(filled.unique(), len(filled)):
        return Column(name, "id", reason="an id")
    return Column(name, "number", n_missing=n_missing)


def _are_serials(values: Array, n_rows: int) -> bool:
    """Whether these are whole numbers without a long tail, which nearly all differ."""
    is_even = values.min() >= 0 and values.max() / 10 < np.median(values)
    return bool(len(values) >= max(20, 0.9 * n_rows) and is_even and not np.any(values % 1))


def _is_counter(values: Array, n_rows: int) -> bool:
    """A counter leaks the target if the rows are sorted by it. A short run may be of years."""
    if len(values) < max(5, 0.9 * n_rows) or np.any(values % 1):
        return False
    if values.min() > 1 and len(values) < 150:
        return False
    steps = np.diff(values)
    is_ordered = (steps > 0).all() and np.median(steps) == 1
    return bool(is_ordered or np.ptp(values) == len(values) - 1)


def _cycles(times: Vector) -> tuple[str, ...]:
    return tuple(
        cycle
        for cycle, period in PERIODS.items()
        if np.ptp(times) >= period and np.ptp(times % period) > 0
    )


def _choose_for_strings(name: str, cells: Cells, n_missing: int, kind: Kind | None) -> Column:
    probe, n_filled = cells.texts[:_PROBED], len(cells.codes) - n_missing
    is_varied = len(cells.texts) > max(10, n_filled / 2)
    if kind is None and (is_varied or len(cells.texts) > 100):
        spaced = [word for text in probe for word in text.split()]
        n_words = sum(len([each for each in words(text) if each.isalpha()]) for text in probe)
        n_capitals = sum(word[0].isupper() and not word.isupper() for word in spaced)
        is_short = len(spaced) < 6 * len(probe) and not _PROSE_NAME.search(name.lower())
        are_names = is_short and n_capitals > 0.7 * len(spaced)
        are_codes = len(spaced) < 2 * len(probe) and all(map(str.isascii, probe))
        if is_varied and are_names:
            return Column(name, "unused", reason="names, which mostly differ")
        if n_words >= 2.5 * len(probe) and not are_codes and not are_names:
            kind = "text"
        elif len(cells.texts) == len(cells.codes):
            return Column(name, "id", reason="an id, as every row's differs")
        elif is_varied:
            return Column(name, "unused", reason="codes, which mostly differ")
    return _text(name, cells, n_missing) if kind == "text" else _category(name, cells, n_missing)


def _category(name: str, cells: Cells, n_missing: int) -> Column:
    counts = find_levels(cells)
    levels = sort_levels([level for level, n in counts.most_common(_MOST_LEVELS) if n > 1])
    if len(counts) + bool(n_missing) < 2:
        return Column(name, "unused", reason="the same in every row")
    if not levels:
        return Column(name, "unused", reason="no value occurs twice")
    return Column(name, "category", tuple(levels), n_missing)


def _text(name: str, cells: Cells, n_missing: int) -> Column:
    counts: Counter[str] = Counter()
    for text, n_rows in zip(cells.texts, cells.counts.tolist(), strict=True):
        found = dict.fromkeys(words(text), n_rows)  # ordered, unlike a set
        counts.update(found if n_rows > 1 else list(found))
    kept = sorted(word for word, n_rows in counts.most_common(_MOST_WORDS) if n_rows > 1)
    if not kept:
        return Column(name, "unused", reason="no word occurs twice")
    return Column(name, "text", tuple(kept), n_missing)
