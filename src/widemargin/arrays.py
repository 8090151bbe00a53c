"""Names for the kinds of array that pass between the layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Vector: TypeAlias = NDArray[np.float64]
Matrix: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

Precision: TypeAlias = type[np.float32] | type[np.float64]

# A 2-D array or a CSR matrix. For a callable kernel, any sequence of objects.
Samples: TypeAlias = Any
