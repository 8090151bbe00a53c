"""One matrix from the rows of several, which may be dense or sparse."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from widemargin.arrays import Samples


def stack_rows(parts: Sequence[Samples]) -> Samples:
    """Return a CSR array if any part is sparse, and otherwise an array."""
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts], "csr")
    return np.concatenate(parts)
