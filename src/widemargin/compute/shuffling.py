"""Random orders for compiled code, from a generator that each caller owns."""

import numpy as np

from widemargin.arrays import Array, Indices
from widemargin.compute.jit import compiled

# Knuth's linear congruential generator, of which only the high bits are used.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)


def new_generator() -> Array:
    """Return a state that is always the same, so that fits can be repeated."""
    return np.ones(1, np.uint64)


@compiled
def shuffle(order: Indices, generator: Array) -> None:
    random = generator[0]
    for last in range(len(order) - 1, 0, -1):
        random = random * _MULTIPLIER + _INCREMENT
        other = ((random >> np.uint64(32)) * np.uint64(last + 1)) >> np.uint64(32)
        order[last], order[other] = order[other], order[last]
    generator[0] = random
