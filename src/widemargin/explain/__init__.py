"""Why a fitted model decides as it does: row by row, vector by vector and feature by feature.

Each function takes any of widemargin's fitted models, a Pipeline or search that ends in one,
or a TableSVM.
"""

from widemargin.explain.features import importance
from widemargin.explain.parts import prediction
from widemargin.explain.rows import margins

__all__ = ["importance", "margins", "prediction"]
