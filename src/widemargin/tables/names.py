"""Column names, and finding a column however its name is typed."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

Names: TypeAlias = Iterable[str | int] | str | int | None

_LISTED = 12
_ID = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^row ?names?$)|[a-z](Id|ID)$")
# "Mass index" and "paid" fit too, so the values must agree.
_POSSIBLE_ID = re.compile(r"(id|key|index|idx|serial|no|nr|number|#|row|phone|mobile)\.?$|^unnamed")


def tidy(text: str) -> str:
    """Return text without differences that nobody sees: wide letters, odd or repeated spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def name_key(name: str) -> str:
    """Return what "Passenger Id", "passenger_id" and "PassengerID" have in common."""
    return re.sub(r"[\s_.-]+", "", tidy(name).casefold()) or name


def is_id_name(name: str) -> bool:
    return bool(_ID.search(name))


def may_be_id_name(name: str) -> bool:
    return bool(_POSSIBLE_ID.search(name.lower()))


def distinct_names(cells: Iterable[str]) -> list[str]:
    """Name blank headings by position, and number repeated ones."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(cells, 1):
        name = stem = " ".join(cell.split()) or f"unnamed {position}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        names[name] = None
    return list(names)


def match_names(wanted: Iterable[str], names: Sequence[str]) -> dict[str, str]:
    """Pair wanted names with `names`: exactly, or else where only one could be meant."""
    found: dict[str, str] = {}
    wanted = list(wanted)
    keys: list[Callable[[str], str]] = [str, lambda name: tidy(name).casefold(), name_key]
    for key in keys:
        taken = set(found.values())
        free: dict[str, list[str]] = {}
        for name in names:
            if name not in taken:
                free.setdefault(key(name), []).append(name)
        for name in wanted:
            if name not in found and len(free.get(key(name), ())) == 1:
                found[name] = free.pop(key(name))[0]
        if len(found) == len(wanted):
            break
    return found


def find_column(wanted: str | int, names: Sequence[str]) -> str:
    """Return the column of that name or, failing that, at that position, counted from 1."""
    wanted = str(wanted)
    if found := match_names([wanted], names):
        return found[wanted]
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise ValueError(f"there is no column {wanted!r}. {suggest(wanted, names)}")


def find_columns(wanted: Names, names: Sequence[str]) -> list[str]:
    """Find several columns. A name that no column has may be a list, as in "age,fare"."""
    found = []
    for name in map(str, as_list(wanted)):
        parts = [name] if match_names([name], names) else name.split(",")
        found += [find_column(part.strip(), names) for part in parts]
    return found


def as_list(names: Names) -> list[str | int]:
    """Take one name, or none, where a list is expected."""
    if names is None:
        return []
    return [names] if isinstance(names, str | int) else list(names)


def suggest(wanted: str, names: Sequence[str], taken: Iterable[str] = ()) -> str:
    """Offer the nearest name that is not `taken` by another column, or else list them all."""
    by_key = {name_key(name): name for name in sorted({*names}.difference(taken))}
    if nearest := difflib.get_close_matches(name_key(wanted), by_key, n=1):
        return f"Did you mean {by_key[nearest[0]]!r}?"
    if list(names) == numbered(len(names)):
        return f"No header was found, so the columns are 1 to {len(names)}; else use `header=True`."
    return f"The columns are {list_names(names)}."


def numbered(n_columns: int) -> list[str]:
    """Return the names of the columns of a table without a header."""
    return [str(position) for position in range(1, n_columns + 1)]


def list_names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    return ", ".join(repr(name[:40]) for name in names[:_LISTED]) + more
