"""The default folds: shuffled, stratified, and with each row's copies in one fold."""

import numpy as np

from widemargin.arrays import Array, Indices, Vector

Split = tuple[Indices, Indices]  # the rows to train on, and those to hold out

_MOST_BANDS, _LEAST_BAND = 10, 4  # the second is in rows for each fold


def target_bands(targets: Vector, weights: Vector, n_folds: int) -> Indices:
    """Cut a regression's targets into bands, which serve as its strata."""
    values = np.unique(targets[weights > 0])
    n_bands = int(np.clip(len(values) // (_LEAST_BAND * n_folds), 1, _MOST_BANDS))
    return values[np.arange(1, n_bands) * len(values) // n_bands].searchsorted(targets, "right")


def deal_folds(
    keys: Array, strata: Indices, weights: Vector, n_folds: int, rng: np.random.RandomState
) -> list[Split]:
    """Deal out the rows, whose content `keys` identifies. Their order does not matter.

    A copy of a held-out row in training would reward a model for memorising. Rows without
    weight are never held out.
    """
    rows = np.flatnonzero(weights > 0)
    strata, n_strata = strata[rows], int(strata.max()) + 1
    groups = np.unique(keys[rows], return_inverse=True)[1]
    # A stratum with too few distinct rows to reach every fold has to part its copies.
    pairs = np.unique(groups * n_strata + strata)
    is_scarce = np.bincount(pairs % n_strata, minlength=n_strata) < n_folds
    groups = np.where(is_scarce[strata], len(rows) + np.arange(len(rows)), groups)
    groups = np.unique(groups, return_inverse=True)[1]

    # Copies that disagree count towards the rarest of their strata.
    rarity = np.argsort(np.argsort(np.bincount(strata, weights[rows]), kind="stable"))
    sizes = np.bincount(groups, weights[rows])
    homes = np.full(len(sizes), n_strata)
    np.minimum.at(homes, groups, rarity[strata])
    # Dealing the heavy ones first keeps the folds level. Those within a factor of two mix.
    order = np.lexsort((rng.permutation(len(sizes)), -np.frexp(sizes)[1], homes))
    folds = np.full(len(keys), -1)
    folds[rows] = (np.argsort(order) % n_folds)[groups]
    return [(np.flatnonzero(folds != at), np.flatnonzero(folds == at)) for at in range(n_folds)]
