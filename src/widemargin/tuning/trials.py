"""What a search asks of the data and the model, and what it gets back."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Protocol

from widemargin.compute.threads import Workers

# From best to worst. A point takes the worst status of its problems and folds.
_STATUSES = ("optimal", "stationary", "stalled", "max_iter", "max_time", "failed")


def worst_status(statuses: Iterable[str]) -> str:
    return max(statuses, key=_STATUSES.index, default=_STATUSES[0])


class Stage(NamedTuple):
    """How thoroughly points are tried. Only scores from one stage can be compared."""

    n_folds: int  # the first ones are used
    n_rows: int | None = None  # a subsample of each fold's training rows, or all of them
    is_rough: bool = False


class Trial(NamedTuple):
    """One point on one fold."""

    score: float
    status: str
    fit_time: float = math.nan
    score_time: float = math.nan
    effort: float = 0.0  # in pair updates for each row
    is_settled: bool = False  # a larger C gives the same model
    error: str = ""


class Walker(Protocol):
    """A model on one fold, which is fitted and scored at one C after another."""

    def step(self, Cs: Sequence[float], workers: Workers) -> Trial:
        """Try the first of some rising Cs. The others are the next, if there are more steps."""


class Study(Protocol):
    """The data, its folds, the model and the scorer."""

    @property
    def n_folds(self) -> int: ...

    @property
    def most_open_folds(self) -> int:
        """How many folds fit in memory together."""

    def open(self, folds: Sequence[int]) -> None:
        """Prepare these folds for walkers. Others may be forgotten."""

    def count_abreast(self, stage: Stage, n_threads: int) -> int:
        """Return how many walkers may usefully run at once."""

    def walker(
        self, fold: int, stage: Stage, parameters: dict[str, Any], memory_share: float
    ) -> Walker:
        """Return a walker on an open fold. It may use this share of the cache."""
