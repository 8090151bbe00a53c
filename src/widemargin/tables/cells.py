"""A column as its distinct texts, which is far less to examine than its cells."""

import datetime
import re
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from widemargin.arrays import Array, Indices, Mask

_SPREADSHEET_ERRORS = "#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv"
# In any letter case.
MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "-nan", "nat", "<na>", "null", "\\n", "?", ".", "-", "--"}
    | {"\u2013", "\u2014", *_SPREADSHEET_ERRORS}
)
# Among words, each of these is a category of its own.
MISSING_NUMBER = MISSING | {"none", "nil", "missing", "unknown", "not available", "..", "k.a."}
_LONGEST_MISSING = max(map(len, MISSING_NUMBER))
_FEW = 1000
_TWO_LETTER_CODE = re.compile("(?!N[AO]|OK)[A-Z]{2}")


def spell(value: Any) -> str:
    """Return a cell of any type as a spreadsheet would export it."""
    if isinstance(value, float | np.floating) and abs(float(value)) < 2**63 and value == int(value):
        return str(int(value))
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


class Cells(NamedTuple):
    """Row i holds texts[codes[i]], or nothing if its code is -1. Texts are stripped."""

    codes: Indices
    texts: list[str]

    @classmethod
    def of(cls, column: pd.Series) -> "Cells":
        try:
            codes, values = pd.factorize(column)
        except TypeError:  # lists and the like
            codes, values = pd.factorize(column.map(str, na_action="ignore"))
        texts = values.tolist()
        if not isinstance(column.dtype, pd.StringDtype):
            texts = [each if type(each) is str else spell(each) for each in texts]
        return cls(codes, list(map(str.strip, texts)))

    @property
    def counts(self) -> Indices:
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def spread(self, values: Array, absent: Any) -> Array:
        """Return a value for each row, given one for each text."""
        return np.asarray(np.append(values, np.array([absent], values.dtype))[self.codes])

    def without(self, words: Collection[str]) -> "Cells":
        """Empty the cells that hold one of these lower-case words."""
        longest = max(_LONGEST_MISSING, *map(len, words))
        lengths = np.fromiter(map(len, self.texts), np.intp, len(self.texts))
        kept: Mask = np.ones(len(self.texts), bool)
        short = np.flatnonzero(lengths <= longest).tolist()
        kept[short] = [self.texts[code].lower() not in words for code in short]
        if kept.all():
            return self
        codes = self.spread(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        return Cells(codes, np.array(self.texts, object)[kept].tolist())

    def without_missing(self, known: Sequence[str] = ()) -> "Cells":
        """Empty the cells that say so. `known` holds more of the column's texts."""
        return self.without(words_for_blank([*known, *self.texts[:_FEW]]))


def words_for_blank(texts: Sequence[str]) -> set[str]:
    """Return what means a blank among these texts: not "-" beside "+", nor "NA" beside "EU"."""
    words = set(MISSING)
    if "+" in texts:
        words.remove("-")
    if any(map(_TWO_LETTER_CODE.fullmatch, texts)):
        words.remove("na")
    return words


def without_words(texts: pd.Series, words: Collection[str]) -> pd.Series:
    """Like `Cells.without`, for a column of strings that may all differ."""
    is_short = (texts.str.len() <= max(map(len, words))).to_numpy()
    if not is_short.any():
        return texts
    distinct = pd.Series(texts[is_short].unique())
    found = distinct[distinct.str.lower().isin(words)]
    return texts.mask(texts.isin(found)) if len(found) else texts
