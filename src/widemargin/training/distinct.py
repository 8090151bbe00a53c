"""The training rows as the solver sees them: each once, in an order set by their content.

This is what makes a weight of k equal to k copies of a row, and the model independent of
the order of the rows. It also makes data with many duplicates much cheaper.
"""

import numpy as np

from widemargin.arrays import Array, Indices, Vector
from widemargin.compute.fingerprints import are_equal, fingerprint
from widemargin.compute.rows import Rows, as_rows
from widemargin.compute.threads import Workers


class DistinctRows:
    """The distinct (row, target) pairs that have weight.

    Without X, as for a precomputed kernel, rows are known by position and none is merged.
    """

    def __init__(self, X: Rows | None, targets: Vector, weights: Vector, workers: Workers) -> None:
        samples = (weights > 0).nonzero()[0]
        # The target is hashed as a row of its own, and mixed in by an odd multiplier.
        keys = np.uint64(3) * fingerprint(as_rows(targets[:, np.newaxis]), samples, workers)
        is_first = np.ones(len(samples), bool)
        if X is None:
            keys += samples.astype(np.uint64)
        else:
            keys += fingerprint(X, samples, workers)
            order = keys.argsort()
            keys, samples = keys[order], samples[order]
            if len(twins := (keys[1:] == keys[:-1]).nonzero()[0]):
                left, right = samples[twins], samples[twins + 1]
                is_first[twins + 1] = ~are_equal(X, left, right) | (targets[left] != targets[right])
        self._starts = np.concatenate([is_first.nonzero()[0], [len(samples)]])
        self._has_copies = len(self._starts) <= len(samples)
        if self._has_copies:  # put each row's copies in their given order
            owners = is_first.cumsum() - 1
            samples = np.sort(owners * len(weights) + samples) % len(weights)
        self._copies, self._copy_weights = samples, weights[samples]

        self.samples: Indices = samples  # where in X each distinct row is
        self.keys: Array = keys
        self.weights: Vector = self._copy_weights
        if self._has_copies:
            self.samples, self.keys = samples[is_first], keys[is_first]
            self.weights = np.bincount(owners, self._copy_weights).astype(np.float64)
        self.targets: Vector = targets[self.samples]

    def __len__(self) -> int:
        return len(self.samples)

    def count_copies(self) -> Indices:
        """Return how many observations each row stands for. Whole weights count as copies."""
        if np.all(self._copy_weights % 1 == 0) and self.weights.max() < 2**31:
            return self.weights.astype(np.intp)
        return np.diff(self._starts)

    def spread(
        self, rows: Indices, coefficients: Vector, costs: Vector, scale: float = 1.0
    ) -> tuple[Indices, Vector]:
        """Share coefficients among the rows' copies; return the support samples and theirs.

        A copy can hold its weight times `scale` times its row's entry in `costs`. Copies fill up
        in turn, which leaves the fewest support vectors.
        """
        support = coefficients.nonzero()[0]
        rows, coefficients = rows[support], coefficients[support]
        if not self._has_copies:
            return self.samples[rows], coefficients
        counts, costs = self._starts[rows + 1] - self._starts[rows], scale * costs[rows]
        if counts.sum() == len(rows):
            return self.samples[rows], coefficients
        owners, firsts = np.repeat(np.arange(len(rows)), counts), np.cumsum(counts) - counts
        ranks = np.arange(len(owners)) - firsts[owners]
        copies = self._starts[rows][owners] + ranks
        sizes = np.abs(coefficients)[owners]
        room = np.minimum(costs[owners] * self._copy_weights[copies], sizes)
        before = np.cumsum(room / sizes) - room / sizes  # as shares, so that the sum stays accurate
        left = sizes * (1 - (before - before[firsts][owners]))
        dust = 1e-10 * sizes
        shares = np.where(left > room - dust, room, np.where(left > dust, left, 0.0))
        used = shares > 0
        return self._copies[copies[used]], np.copysign(shares, coefficients[owners])[used]
