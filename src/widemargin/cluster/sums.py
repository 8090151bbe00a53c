"""How answers from different rows are put together."""

from typing import Any


def add(left: Any, right: Any) -> Any:
    """Add two answers: tuples entry by entry, and anything else by its own rule."""
    return tuple(map(add, left, right)) if isinstance(left, tuple) else left + right
