"""Docstrings with {named} parts, so that what estimators share is described once."""

from collections.abc import Callable, Mapping
from typing import TypeVar

Estimator = TypeVar("Estimator", bound=type)


def filled_from(parts: Mapping[str, str]) -> Callable[[Estimator], Estimator]:
    """Return a decorator that fills in a class's docstring."""

    def fill(estimator: Estimator) -> Estimator:
        if estimator.__doc__:
            # Python 3.13 and later strip a docstring's indentation as they compile it.
            indent = "\n    " if "\n    Parameters" in estimator.__doc__ else "\n"
            for name, text in parts.items():
                estimator.__doc__ = estimator.__doc__.replace(
                    f"{{{name}}}", text.replace("\n    ", indent)
                )
        return estimator

    return fill
