"""The decomposition method's rounds in one compiled loop, on a kernel matrix that is stored."""

from typing import NamedTuple

import numpy as np

from widemargin.arrays import Array, Indices, Matrix, Precision, Vector
from widemargin.compute.jit import compiled, inlined
from widemargin.dual.selection import Variables, choose_working_set, find_extremes
from widemargin.dual.smo import ROUND_PROGRESS, WHOLE_PROGRESS, patience, run_smo, workspace_rows
from widemargin.kernels.blocks import cut_block, empty_block
from widemargin.kernels.seam import ROUNDOFF


class Scratch(NamedTuple):
    """One thread's buffers."""

    block: Array
    work: Array
    part: Variables
    chosen: Indices
    places: Indices  # of the chosen, in the matrix
    keys: Vector
    ages: Array
    edges: Indices
    extremes: Matrix
    roundoff: float

    @classmethod
    def make(cls, n_variables: int, size: int, precision: Precision) -> "Scratch":
        size = min(n_variables, size)
        block, work = (empty_block(n_rows, size, precision) for n_rows in (size, workspace_rows(1)))
        floats, (edges, part_edges) = np.empty((5, size)), np.zeros((2, 2), np.intp)
        part = Variables(floats[0], floats[1], floats[2], floats[3], part_edges)
        (chosen, places), ages = np.empty((2, size), np.intp), np.empty(n_variables, np.int8)
        extremes, roundoff = np.empty((1, 2)), ROUNDOFF[precision]
        return cls(block, work, part, chosen, places, floats[4], ages, edges, extremes, roundoff)


@inlined
def _one_group(variables: Variables, first: int, end: int, edges: Indices) -> Variables:
    edges[1], (values, scores, lower, upper, _) = end - first, variables
    return Variables(
        values[first:end], scores[first:end], lower[first:end], upper[first:end], edges
    )


@inlined
def _add_row(source: Array, weight: float, sums: Vector) -> None:
    for at in range(len(sums)):
        sums[at] += weight * source[at]


@inlined
def _move(matrix: Array, rows: Indices, variables: Variables, chosen: Indices, new: Vector) -> None:
    """Give the chosen variables new coefficients, and update the scores run by run."""
    first = 0
    for end in range(1, len(rows) + 1):
        if end == len(rows) or rows[end] != rows[end - 1] + 1:
            for slot, at in enumerate(chosen):
                fall = variables.coefficients[at] - new[slot]
                if fall:
                    _add_row(matrix[rows[at]][rows[first] :], fall, variables.scores[first:end])
            first = end
    for slot, at in enumerate(chosen):
        variables.coefficients[at] = new[slot]


@inlined
def _descend(matrix: Array, rows: Indices, own: Variables, goal: float, scratch: Scratch) -> int:
    """Run rounds on one problem, and return the steps taken."""
    block, work, room, chosen, places, keys, ages, _, extremes, roundoff = scratch
    n_steps, limit = 0, patience(len(rows))
    is_whole, count = len(rows) <= len(chosen), min(len(rows), len(chosen))
    for at in range(len(rows)):
        ages[at] = 0
    for slot in range(count):
        chosen[slot] = slot
    while n_steps < limit:
        gap = find_extremes(own, extremes)
        if not gap > goal:
            break
        if not is_whole:
            count = choose_working_set(own, extremes, ages[: len(rows)], chosen, keys)
        part = _one_group(room, 0, count, room.edges)
        for slot, at in enumerate(chosen[:count]):
            part.coefficients[slot], part.scores[slot] = own.coefficients[at], own.scores[at]
            part.lower[slot], part.upper[slot] = own.lower[at], own.upper[at]
            places[slot] = rows[at]
        if not (is_whole and n_steps):
            cut_block(matrix, places[:count], block)
        aim = max(gap * (WHOLE_PROGRESS if is_whole else ROUND_PROGRESS), goal / 2)
        gap = find_extremes(part, extremes)
        taken = run_smo(block, part, extremes, gap, aim, limit - n_steps, roundoff, work)
        if not taken:
            break
        n_steps += taken
        _move(matrix, rows, own, chosen[:count], part.coefficients)
    return n_steps


@compiled
def descend_all(
    matrix: Array,
    rows: Indices,
    every: Variables,
    problems: Indices,
    goal: float,
    scratch: Scratch,
) -> int:
    """Solve some of the groups of variables, each to a gap of `goal`. Return the steps taken."""
    n_steps = 0
    for problem in problems:
        first, end = every.edges[problem], every.edges[problem + 1]
        own = _one_group(every, first, end, scratch.edges)
        n_steps += _descend(matrix, rows[first:end], own, goal, scratch)
    return n_steps


@compiled
def add_fields(matrix: Array, rows: Indices, every: Variables, first: int, sums: Matrix) -> None:
    """Add each problem's field, on the columns from `first` on, to its row of `sums`."""
    for problem in range(len(sums)):
        for at in range(every.edges[problem], every.edges[problem + 1]):
            if every.coefficients[at]:
                _add_row(matrix[rows[at]][first:], every.coefficients[at], sums[problem])
