"""The named kernels: how each is computed in each precision, and with what error."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from widemargin.arrays import Precision, Vector
from widemargin.compute.elementary import LOG2_E
from widemargin.kernels import forms
from widemargin.kernels.forms import Form, OffsetRule
from widemargin.kernels.seam import ROUNDOFF

KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid", "laplacian")

# Float32 is not used if its error in one exponent could pass this.
_LARGEST_EXPONENT_ERROR = 0.01
# Nor for products outside 1 / this .. this, which come too near the ends of its range.
_LARGEST_PRODUCT = 1e12


class Recipe(NamedTuple):
    """A form of the tile, and the preparation of the rows that it reads."""

    form: Form
    offsets: OffsetRule = OffsetRule()
    scale: float = 1.0
    centred: bool = False


class Norms(NamedTuple):
    """Sizes of each row: of all of it (after centring, if any) and of its sparse features."""

    squares: Vector
    magnitudes: Vector
    sparse_squares: Vector
    sparse_magnitudes: Vector


@dataclass(frozen=True)
class KernelFunction:
    """A kernel by name, with scikit-learn's parameters."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def is_distance(self) -> bool:
        """Whether moving all rows alike leaves the kernel unchanged."""
        return self.name in ("rbf", "laplacian")

    @property
    def is_semidefinite(self) -> bool:
        if self.name == "poly":
            return self.coef0 >= 0 or self.degree == 0
        return self.name != "sigmoid"

    @property
    def length_scale(self) -> float:
        """The change in one feature over which a distance kernel falls by a factor of e."""
        if not self.is_distance or self.gamma == 0:
            return math.inf
        return 1 / (math.sqrt(self.gamma) if self.name == "rbf" else self.gamma)

    def recipe(self, precision: Precision) -> Recipe:
        """Return how to compute the kernel. Float64 reads the rows exactly as given."""
        single, rate = precision is np.float32, self.gamma * LOG2_E
        if self.name == "rbf" and single:
            halves = OffsetRule(dense_squares=-0.5, sparse_squares=-0.5)
            return Recipe(forms.ExpandedGaussian(), halves, math.sqrt(2 * rate), centred=True)
        if self.name == "rbf":
            return Recipe(forms.Gaussian(-rate), OffsetRule(sparse_squares=1.0))
        if self.name == "laplacian":
            form = forms.Laplacian(-1.0 if single else -rate)
            return Recipe(form, OffsetRule(sparse_magnitudes=1.0), rate if single else 1.0, single)
        if self.name == "linear":
            return Recipe(forms.Polynomial(1.0, 0.0, 1))
        slope, scale = (1.0, math.sqrt(self.gamma)) if single else (self.gamma, 1.0)
        if self.name == "poly":
            return Recipe(forms.Polynomial(slope, self.coef0, self.degree), scale=scale)
        return Recipe(forms.Sigmoid(slope, self.coef0), scale=scale)

    def noise(self, norms: Norms, precision: Precision) -> tuple[Vector, Vector]:
        """Return (a, b) such that K(x_i, x_j) is off by about a[i] * b[j].

        An entry of `a` is inf where the precision should not be used.
        """
        single, roundoff = precision is np.float32, ROUNDOFF[precision]
        with np.errstate(over="ignore", invalid="ignore"):
            if self.is_distance:
                # Entries matter only between rows that are close, and so alike in size.
                if self.name == "rbf":
                    size = 2 * (norms.squares if single else norms.sparse_squares)
                else:
                    size = norms.magnitudes if single else norms.sparse_magnitudes
                error = roundoff * (1 + self.gamma * LOG2_E * size)
                unusable = single & ~(error < _LARGEST_EXPONENT_ERROR)
                return np.where(unusable, np.inf, 1.0), error
            reach, degree = np.sqrt(norms.squares), 1
            if self.name != "linear":
                reach = np.sqrt(self.gamma * norms.squares + abs(self.coef0))
            if self.name == "poly":
                degree = max(self.degree, 1)
                reach = reach**self.degree
            if self.name == "sigmoid":
                reach = 1 + reach
            largest = reach.max(initial=0.0) ** 2
            usable = not single or 1 / _LARGEST_PRODUCT < largest < _LARGEST_PRODUCT
            return (reach if usable else reach + np.inf), roundoff * degree * reach
