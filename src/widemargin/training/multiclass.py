"""How classes are split into binary problems, and how those problems' scores choose one."""

from functools import cached_property, lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Indices, Mask, Matrix, Vector
from widemargin.compute.jit import compiled

REST = -1
HOPELESS = -1e30  # the score against the rest of a class that has no rows


class Split(NamedTuple):
    """A binary problem: its score is positive for one class, negative for another or the rest."""

    positive: int
    negative: int


class Standings(NamedTuple):
    """How each class does on each row. Every matrix is (n_samples, n_classes)."""

    scores: Matrix  # the highest is the prediction
    votes: Matrix  # the same without tie breaking
    leads: Matrix  # its least advantage over another class; positive only for a clear winner


class OneAgainstRest:
    """One problem for each class."""

    def __init__(self, n_classes: int) -> None:
        self.n_classes = n_classes
        self.splits = [Split(label, REST) for label in range(n_classes)]

    def to_dual_coef(
        self, values: Vector, vectors: Indices, problems: Indices, labels: Indices
    ) -> Matrix:
        """Return `dual_coef_`, given each value's support vector and problem."""
        dual_coef = np.zeros((len(self.splits), len(labels)))
        dual_coef[problems, vectors] = values
        return dual_coef

    def from_dual_coef(self, dual_coef: Matrix, labels: Indices) -> sparse.csr_array:
        """Return a row for each support vector, and a column for each problem."""
        return sparse.csr_array(dual_coef.T)

    def standings(self, scores: Matrix) -> Standings:
        second, first = np.split(np.partition(scores, -2, axis=1)[:, -2:], 2, axis=1)
        return Standings(scores, scores, (scores - np.where(scores == first, second, first)) / 2)


class TwoClasses(OneAgainstRest):
    """One problem, positive for the second class."""

    def __init__(self) -> None:
        self.n_classes, self.splits = 2, [Split(1, 0)]

    def standings(self, scores: Matrix) -> Standings:
        both = np.hstack([-scores, scores])
        return Standings(both, both, both)


class OneAgainstOne:
    """One problem for each pair of classes, in LIBSVM's order and with its signs."""

    def __init__(self, n_classes: int) -> None:
        self.n_classes = n_classes
        self._first, self._second = np.triu_indices(n_classes, 1)

    @cached_property
    def splits(self) -> list[Split]:
        return [Split(*pair) for pair in combinations(range(self.n_classes), 2)]

    def to_dual_coef(
        self, values: Vector, vectors: Indices, problems: Indices, labels: Indices
    ) -> Matrix:
        """Give each support vector one row for each class other than its own."""
        own = labels[vectors]
        other = self._first[problems] + self._second[problems] - own
        dual_coef = np.zeros((self.n_classes - 1, len(labels)))
        dual_coef[other - (other > own), vectors] = values
        return dual_coef

    def from_dual_coef(self, dual_coef: Matrix, labels: Indices) -> sparse.csr_array:
        pair_of = np.zeros((self.n_classes, self.n_classes), np.intp)
        pair_of[self._first, self._second] = np.arange(len(self._first))
        slots, vectors = dual_coef.nonzero()
        own = labels[vectors]
        pairs = (pair_of + pair_of.T)[own, slots + (slots >= own)]
        shape = len(labels), len(self._first)
        return sparse.csr_array((dual_coef[slots, vectors], (vectors, pairs)), shape)

    def standings(self, scores: Matrix) -> Standings:
        """Count votes, and break ties by the summed scores, as scikit-learn does."""
        votes, draws, totals = np.zeros((3, self.n_classes, len(scores)))
        leads = np.full_like(votes, np.inf)
        _tally(np.ascontiguousarray(scores.T), votes, draws, totals, leads)
        ranking = votes + draws + totals / (3 * (np.abs(totals) + 1))
        return Standings(ranking.T, votes.T, leads.T)


@compiled
def _tally(scores: Matrix, votes: Matrix, draws: Matrix, totals: Matrix, leads: Matrix) -> None:
    """A score of zero votes for the second class, as in LIBSVM. `draws` would move that vote
    to the first, as scikit-learn's scores do.
    """
    pair = 0
    for first in range(len(votes)):
        for second in range(first + 1, len(votes)):
            for label, sign in (first, 1.0), (second, -1.0):
                score, vote, draw = scores[pair], votes[label], draws[label]
                total, lead = totals[label], leads[label]
                for row in range(len(score)):
                    vote[row] += (score[row] > 0) == (sign > 0)
                    draw[row] += sign * (score[row] == 0)
                    total[row] += sign * score[row]
                    lead[row] = min(lead[row], sign * score[row])
            pair += 1


Scheme = OneAgainstRest | OneAgainstOne


@lru_cache(maxsize=8)
def choose_scheme(multi_class: str, n_classes: int) -> Scheme:
    """Return the scheme for `multi_class`, which does not matter for two classes."""
    if n_classes == 2:
        return TwoClasses()
    return OneAgainstOne(n_classes) if multi_class == "ovo" else OneAgainstRest(n_classes)


class Sides(NamedTuple):
    """The rows of one binary problem."""

    rows: Indices
    positive: Mask
    # The constant score if a side has no rows, as when a class has no weight.
    walkover: float | None


def find_sides(scheme: Scheme, labels: Indices, rows: Indices) -> list[Sides]:
    """Return the rows, among `rows`, that take part in each of the scheme's problems."""
    given = labels[rows]
    members: list[Array] = [rows[given == label] for label in range(scheme.n_classes)]
    sides = []
    for positive, negative in scheme.splits:
        own = rows
        if negative != REST and scheme.n_classes > 2:
            own = np.concatenate([members[positive], members[negative]])
            own.sort(kind="stable")  # which merges two sorted runs
        n_positive, walkover = len(members[positive]), None
        if negative == REST and not n_positive:
            walkover = HOPELESS
        elif n_positive in (0, len(own)):
            walkover = float(np.sign(2 * n_positive - len(own)))
        sides.append(Sides(own, labels[own] == positive, walkover))
    return sides


def largest_nu(scheme: Scheme, class_totals: Vector) -> tuple[float, Split]:
    """Return the largest nu that every problem allows, and the problem that sets it."""
    limits = {}
    for split in scheme.splits:
        one = class_totals[split.positive]
        other = class_totals.sum() - one if split.negative == REST else class_totals[split.negative]
        limits[split] = float(2 * min(one, other) / (one + other)) if one and other else 1.0
    tightest = min(limits, key=limits.__getitem__)
    return limits[tightest], tightest
