"""Numbers, cells and models in a few words."""

from typing import Any

import numpy as np
import pandas as pd

from widemargin.explain.display import count, short
from widemargin.explain.fitted import Fitted


def number(value: float | None) -> str:
    if value is None or np.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:z.4g}"


def numbers(values: Any, digits: int = 4) -> list[str]:
    """Return numbers that are read together, each with as many decimals as any needs."""
    given = np.array(values, np.float64)
    known = given[np.isfinite(given)]
    largest = np.abs(known).max(initial=0.0)
    if not 1e-4 < largest < 1e15:
        return ["" if np.isnan(value) else f"{value:z.{digits}g}" for value in given]
    most = max(digits - 1 - int(np.floor(np.log10(largest))), 0)
    needed = next(n for n in range(most + 1) if np.array_equal(known.round(n), known.round(most)))
    comma = "," * bool(largest >= 1e4)  # so that a year has none
    return ["" if np.isnan(value) else f"{value:z{comma}.{needed}f}" for value in given]


def cell(value: Any) -> str:
    """Return one of the user's cells as they would recognise it."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return short(value, 160)


def describe(fitted: Fitted) -> list[str]:
    """Return a few facts about the SVM."""
    problems, svm = fitted.problems, fitted.problems.svm
    facts, settings = [type(svm).__name__], svm.get_params(deep=False)
    if kernel := settings.get("kernel"):
        name = kernel.replace("rbf", "RBF") if isinstance(kernel, str) else "custom"
        facts.append(f"{name} kernel")
    if "loss" in settings:
        facts.append(f"{problems.loss.replace('_', ' ').removesuffix(' loss')} loss")
    has_gamma = isinstance(kernel, str) and kernel not in ("linear", "precomputed")
    if settings.get("sigma"):
        settings["gamma"] = svm.gamma_
    for name in "C", "alpha", "nu", *["gamma"] * has_gamma, "epsilon":
        if (value := settings.get(name)) is not None:
            facts.append(f"{name} = {value if isinstance(value, str) else number(value)}")
    if problems.vectors is not None:
        facts.append(count(len(problems.vectors.ids), problems.vectors.name))
    return facts
