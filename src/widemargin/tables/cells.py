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

    def without_missing(self, more: Collection[str] = (), known: Sequence[str] = ()) -> "Cells":
        """Empty the cells that say so, but not "-" beside "+", nor "NA" beside "EU"."""
        words, others = set(MISSING), [*known, *self.texts[:_FEW]]
        if "+" in others:
            words.remove("-")
        if any(re.fullmatch("(?!N[AO]|OK)[A-Z]{2}", text) for text in others):
            words.remove("na")
        return self.without(words.union(more))
