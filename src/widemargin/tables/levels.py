"""Categories and class labels: which spellings mean the same thing."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from widemargin.arrays import Indices
from widemargin.tables.cells import Cells
from widemargin.tables.names import tidy

_PUNCTUATION = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")
_WHOLE = re.compile(r"([+-]?[0-9]{1,40})([.,]0{0,2})?")
_DECIMAL = re.compile(r"[+-]?[0-9]*[.,][0-9]+")
_ANSWERS = {"y", "n", "no", "m", "f", "t"}  # short, but the same in any letter case


def _key(text: str) -> str:
    """Return what "Male", "male." and " MALE" have in common, or "1", "+1" and "1.0"."""
    text = tidy(text).translate(_PUNCTUATION)
    if whole := _WHOLE.fullmatch(text):
        return str(int(whole[1]))
    if _DECIMAL.fullmatch(text):
        return repr(float(text.replace(",", ".")))
    return text.casefold().removesuffix(".") or text


def find_levels(cells: Cells) -> Counter[str]:
    """Count the rows of each category, under its commonest spelling."""
    groups: dict[str, Counter[str]] = defaultdict(Counter)
    for text, count in zip(cells.texts, cells.counts.tolist(), strict=True):
        groups[_key(text)][text] += count
    # Among letters or genotypes, "a" and "A" differ. A slip of the shift key would be rare.
    are_symbols = all(len(key) <= 2 for key in groups) and not groups.keys() <= _ANSWERS
    levels: Counter[str] = Counter()
    for group in groups.values():
        ranked = sorted(group, key=lambda text: (-group[text], text))
        for text in ranked:
            is_own = are_symbols and text.isalpha() and 5 * group[text] >= group.total()
            levels[text if is_own else ranked[0]] += group[text]
    return levels


def sort_levels(levels: Sequence[str]) -> list[str]:
    return sorted(levels, key=lambda level: (_key(level), level))


def match_levels(cells: Cells, levels: Sequence[str]) -> Indices:
    """Return each text's position among `levels`, or -1."""
    exact = {level: at for at, level in enumerate(levels)}
    loose = {_key(level): at for level, at in exact.items()}
    found = [exact[text] if text in exact else loose.get(_key(text), -1) for text in cells.texts]
    return np.array(found, np.intp)
