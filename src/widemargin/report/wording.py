"""Numbers, cells and models in a few words."""

from typing import Any

import numpy as np
import pandas as pd

from widemargin.explain.fitted import Fitted
from widemargin.plot.style import short


def number(value: float | None) -> str:
    if value is None or np.isnan(value):
        return "-"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:z.4g}"


def cell(value: Any) -> str:
    """Return one of the user's cells as they would recognise it."""
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, float | np.floating):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.5g}"
    return short(value, 160)


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"


def describe(fitted: Fitted) -> list[str]:
    """Return a few facts about the SVM."""
    problems, svm = fitted.problems, fitted.problems.svm
    facts, settings = [type(svm).__name__], svm.get_params(deep=False)
    if kernel := settings.get("kernel"):
        facts.append(f"{kernel if isinstance(kernel, str) else 'custom'} kernel")
    if "loss" in settings:
        facts.append(f"{problems.loss.replace('_', ' ').removesuffix(' loss')} loss")
    has_gamma = isinstance(kernel, str) and kernel not in ("linear", "precomputed")
    for name in "C", "alpha", "nu", *["gamma"] * has_gamma, "epsilon":
        if (value := settings.get(name)) is not None:
            facts.append(f"{name} = {value if isinstance(value, str) else number(value)}")
    if problems.vectors is not None:
        facts.append(count(len(problems.vectors.ids), problems.vectors.name))
    return facts
