"""What pictures, the page and the workbook share: the colours, and names cut to fit."""

import re

# Okabe and Ito's colours for colour-blind readers, then darker ones.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"),
    *("#332288", "#882255", "#999933", "#5D5D5D"),
)
INK, GREY, PALE = "#1F2933", "#6B7280", "#D5D9DF"

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]+")
_NUMBERED = re.compile(r"[0-9]{1,3}($|: | = | is missing$)")


def colour(position: int) -> str:
    return GREY if position < 0 else COLOURS[position % len(COLOURS)]


def short(text: object, at_most: int = 32) -> str:
    """Return a name on one line, cut to a length that there is room for."""
    line = _CONTROL.sub(" ", str(text))
    return line if len(line) <= at_most else f"{line[: at_most - 1]}…"


def titled(name: str) -> str:
    """Without a header, columns go by their numbers, which alone would pass for data."""
    return f"Column {name}" if _NUMBERED.match(name) else name


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
