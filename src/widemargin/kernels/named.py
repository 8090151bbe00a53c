"""What a named kernel's matrix knows of its rows, whichever device computes its values."""

import copy
from typing import Self

import numpy as np

from widemargin.arrays import Indices, Precision, Vector
from widemargin.compute.rows import Rows
from widemargin.compute.threads import Workers
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.layout import Layout, measure
from widemargin.kernels.products import Tiler


class NamedKernel:
    """The recipes for the kernel matrix of X[rows], and their rounding errors."""

    def __init__(
        self,
        function: KernelFunction,
        layout: Layout,
        X: Rows,
        rows: Indices,
        workers: Workers | None,
    ) -> None:
        self.function, self.layout = function, layout
        self.X, self.rows, self.entry_cost = X, rows, self.layout.entry_cost
        self.tilers = {
            precision: Tiler(self.layout, function.recipe(precision), precision)
            for precision in (np.float32, np.float64)
        }
        norms = measure(X, rows, self.layout, workers)
        self.noise_factors = {each: function.noise(norms, each) for each in self.tilers}

    @property
    def n_rows(self) -> int:
        return len(self.rows)

    @property
    def is_semidefinite(self) -> bool:
        return self.function.is_semidefinite

    def subset(self, rows: Indices) -> Self:
        part = copy.copy(self)
        part.rows = self.rows[rows]
        part.noise_factors = {
            precision: (by_row[rows], by_column[rows])
            for precision, (by_row, by_column) in self.noise_factors.items()
        }
        return part

    def noise(self, precision: Precision) -> Vector:
        by_row, by_column = self.noise_factors[precision]
        with np.errstate(over="ignore", invalid="ignore"):
            return np.asarray(by_column * by_row.max(initial=0.0))
