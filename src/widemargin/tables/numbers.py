"""Numbers as people write them: 1,234.5 and 1.234,5, $12, 40%, 3 kg, (7) and 7-."""

import math
import re
import unicodedata
from typing import NamedTuple

_DASHES = str.maketrans("\u2212\u2013\u2012\u2019", "---'")
_CURRENCY = r"[$\u20ac\u00a3\u00a5\u20b9]"
_NUMBER = re.compile(
    rf"(?P<bracket>\()?(?P<sign>[+-]?) ?(?P<currency>{_CURRENCY}?) ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?[0-9][0-9.,' ]{0,400}?)(?P<exponent>[eE][+-]?[0-9]{1,3})?(?P<last_sign>-?)"
    rf" ?(?P<unit>{_CURRENCY}|%|(\u00b0|[^\W\d_]){{1,7}}(/[^\W\d_]{{1,3}}|(?<=m)[23])?|)"
    r"(?(bracket)\))"
)


def _digits(mark: str, separators: str) -> re.Pattern[str]:
    # Groups of two are India's.
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{separators}])(\d{{2}}(?P=gap)|\d{{3}}(?P=gap))*\d{{3}}"
    return re.compile(rf"(?P<whole>\d*|{grouped})([{mark}](?P<fraction>\d*))?")


_WITH_POINT, _WITH_COMMA = _digits(".", ",' "), _digits(",", ".' ")


class Reading(NamedTuple):
    """A cell's value under each decimal mark; NaN where it is no number under that mark."""

    with_point: float = math.nan
    with_comma: float = math.nan
    unit: str = ""

    @property
    def is_number(self) -> bool:
        return not (math.isnan(self.with_point) and math.isnan(self.with_comma))


def read_number(text: str) -> Reading:
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_DASHES)
    parts = _NUMBER.fullmatch(text)
    if parts is None:
        return Reading()
    signs = parts["sign"] + parts["inner_sign"] + parts["last_sign"] + "-" * bool(parts["bracket"])
    if len(signs) > 1:
        return Reading()
    exponent = int((parts["exponent"] or "e0")[1:]) - 2 * (parts["unit"] == "%")

    def value(pattern: re.Pattern[str]) -> float:
        if not (digits := pattern.fullmatch(parts["digits"])):
            return math.nan
        whole = digits["whole"].replace(digits["gap"] or " ", "")
        number = float(f"{signs}{whole}.{digits['fraction'] or 0}e{exponent}")
        return number if math.isfinite(number) else math.nan

    return Reading(value(_WITH_POINT), value(_WITH_COMMA), parts["currency"] + parts["unit"])


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(_CURRENCY, unit))
