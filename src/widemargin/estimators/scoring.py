"""scikit-learn's mixins, with a `score` that also takes Dask collections."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from widemargin.cluster.collections import gathered


class Classifier(ClassifierMixin):
    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of `predict`.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask collection of shape (n_samples, n_features)
            The samples, as for `predict`.
        y : array-like of shape (n_samples,)
            Their true classes.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        score : float
            The share of the weight that is classified rightly.
        """
        truth, predicted, weights = map(gathered, (y, self.predict(X), sample_weight))
        return float(accuracy_score(truth, predicted, sample_weight=weights))


class Regressor(RegressorMixin):
    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the coefficient of determination of `predict`.

        Parameters
        ----------
        X : array-like, sparse matrix or Dask collection of shape (n_samples, n_features)
            The samples, as for `predict`.
        y : array-like of shape (n_samples,)
            Their true targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Their weights.

        Returns
        -------
        score : float
            R^2, which is at most 1.
        """
        truth, predicted, weights = map(gathered, (y, self.predict(X), sample_weight))
        return float(r2_score(truth, predicted, sample_weight=weights))
