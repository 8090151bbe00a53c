"""SVCCV and SVRCV, and what joins the search in `tuning` to scikit-learn's interfaces."""

from widemargin.estimators.tuned.estimators import SVCCV, SVRCV

__all__ = ["SVCCV", "SVRCV"]
