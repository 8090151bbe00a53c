"""SMO on a working set's block, in one block of GPU threads.

The steps are those of `dual.smo`. Each thread keeps the scores of a few variables in
registers, and a step has two barriers: after the search for the variable to raise, and
after the search for its partner. A search is an integer maximum in shared memory, with
the variable's position in the lowest bits, so its result does not depend on timing.
"""

from typing import Any

import numpy as np
from numba import cuda, typeof

from widemargin.arrays import Precision
from widemargin.cuda.primitives import (
    VECTOR_BYTES,
    copy_vector,
    has_bit,
    inlined,
    reciprocal,
    tagged,
)
from widemargin.cuda.programs import Program, once
from widemargin.dual.smo import _REACH
from widemargin.kernels.seam import ROUNDOFF

MOST_VARIABLES = 2048
OWN_VARIABLES = 4  # of each thread
_POSITIONS, _NONE = MOST_VARIABLES - 1, -(2**31)


@inlined
def _with_freedom(freedom: Any, slot: Any, coefficient: Any, bound: Any) -> Any:
    """Set the two bits that say whether a thread's variable can rise, and can fall."""
    can_rise = (coefficient < 0) | (coefficient < bound)
    can_fall = (coefficient > 0) | (coefficient > bound)
    return np.int32(freedom & ~(3 << 2 * slot) | (can_rise + 2 * can_fall) << 2 * slot)


@inlined
def _lesser(left: Any, right: Any) -> Any:
    """Unlike `min`, this spends nothing on NaN."""
    return left if left < right else right


@once
def smo_program(precision: Precision, own: int = OWN_VARIABLES) -> Program:
    """Return SMO in one precision.

    `state` holds the coefficients, the scores and the bounds that are not zero, each `size`
    long, and then receives the number of steps. The second group, if any, begins at `edge`.
    As on the CPU, scores are worked on as distances from their group's level, in gaps.
    """
    real, most_threads = typeof(precision(0)), MOST_VARIABLES // own
    lanes = VECTOR_BYTES // np.dtype(precision).itemsize
    roundoff, tiny = precision(ROUNDOFF[precision]), precision(ROUNDOFF[precision] ** 4)

    @inlined
    def read(block: Any, start: Any, row: Any) -> None:
        for vector in range(own // lanes):
            copy_vector(block, start + vector * lanes, row, vector * lanes)

    @inlined
    def nominate(ranks: Any, eligible: Any, notes: Any, posted: Any, winners: Any, at: Any) -> None:
        """Enter this thread's best eligible variable in a search, and post its note."""
        thread, best, note = cuda.threadIdx.x, np.int32(_NONE), real(0)
        for slot in range(own):
            key = tagged(ranks[slot], np.int32(thread * own + slot), np.int32(_POSITIONS))
            if has_bit(eligible, 2 * slot) & (key > best):
                best, note = key, notes[slot]
        posted[thread] = note
        cuda.atomic.max(winners, at, best)

    def run_smo(
        block: Any,
        stride: int,
        state: Any,
        size: int,
        edge: int,
        levels: tuple[float, float],
        gap: float,
        goal: float,
        max_steps: int,
    ) -> None:
        coefficients = cuda.shared.array(MOST_VARIABLES, np.float64)
        bounds = cuda.shared.array(MOST_VARIABLES, np.float64)
        # Two places for each search, so that one can be cleared while the other is in use.
        risers, fallers = cuda.shared.array(2, np.int32), cuda.shared.array(2, np.int32)
        tops, moves = cuda.shared.array(most_threads, real), cuda.shared.array(most_threads, real)
        scores, initial = cuda.local.array(own, real), cuda.local.array(own, real)
        diagonal, ranks = cuda.local.array(own, real), cuda.local.array(own, real)
        lengths = cuda.local.array(own, real)
        row_i = cuda.local.array(own, real, alignment=VECTOR_BYTES)
        row_j = cuda.local.array(own, real, alignment=VECTOR_BYTES)

        thread, per_gap = cuda.threadIdx.x, 1 / gap
        first, enough = thread * own, real(goal * per_gap)
        # `members` masks `freedom` for the group whose turn it is.
        freedom = members = next_members = np.int32(0)
        for slot in range(own):
            at = min(first + slot, size - 1)
            distance = (state[size + at] - (levels[0] if at < edge else levels[1])) * per_gap
            scores[slot] = initial[slot] = min(max(distance, -1e15), 1e15)
            diagonal[slot] = block[at * stride + at]
            if first + slot < size:
                coefficients[at], bounds[at] = state[at], state[2 * size + at]
                freedom = _with_freedom(freedom, slot, coefficients[at], bounds[at])
                members = np.int32(members | (3 * (at < edge)) << 2 * slot)
                next_members = np.int32(next_members | (3 * (at >= edge)) << 2 * slot)
        risers[0] = fallers[0] = _NONE
        cuda.syncthreads()

        # Tags blur a rank by a share of itself, so scores are ranked from their group's last top.
        top = next_top = real(1)
        n_groups, n_steps, n_settled, turn, i, j = 1 + (edge < size), 0, 0, 1, 0, 0
        new_i = new_j = coefficients[0]
        while True:
            turn = ~turn & 1
            for slot in range(own):
                ranks[slot] = scores[slot] - top
            nominate(ranks, freedom & members, scores, tops, risers, turn)
            cuda.syncthreads()
            key = risers[turn]
            riser = key & _POSITIONS
            read(block, riser * stride + first, row_i)
            own_value = block[riser * stride + riser]
            if thread == 0:  # only now has every thread read the old coefficients
                coefficients[i & _POSITIONS], coefficients[j & _POSITIONS] = new_i, new_j
                risers[turn ^ 1] = fallers[turn ^ 1] = _NONE
            if n_steps == max_steps or n_settled == n_groups:
                break

            partners, is_open = np.int32(0), False
            if key != _NONE:
                top, partners = tops[riser // own], np.int32((freedom & members) >> 1)
            least_curvature = roundoff * abs(own_value) + tiny
            for slot in range(own):
                difference = top - scores[slot]
                curvature = (diagonal[slot] - row_i[slot]) + (own_value - row_i[slot])
                lengths[slot] = difference * reciprocal(max(curvature, least_curvature))
                ranks[slot] = abs(difference) * lengths[slot]  # the gain, if it is positive
                is_open |= has_bit(partners, 2 * slot) & (difference > enough)
            nominate(ranks, partners, lengths, moves, fallers, turn)
            n_settled += 1
            if cuda.syncthreads_or(np.int32(is_open)):
                i, j = riser, fallers[turn] & _POSITIONS
                read(block, j * stride + first, row_j)
                upper, lower = max(bounds[i], 0.0), min(bounds[j], 0.0)
                room_i, room_j = upper - coefficients[i], coefficients[j] - lower
                step = _lesser(gap * moves[j // own], _lesser(room_i, room_j))
                new_i = upper if _REACH * step >= room_i else coefficients[i] + step
                new_j = lower if _REACH * step >= room_j else coefficients[j] - step
                if i // own == thread:
                    freedom = _with_freedom(freedom, i % own, new_i, bounds[i])
                if j // own == thread:
                    freedom = _with_freedom(freedom, j % own, new_j, bounds[j])
                length = real(step * per_gap)
                for slot in range(own):
                    scores[slot] = cuda.fma(row_j[slot] - row_i[slot], length, scores[slot])
                n_steps, n_settled = n_steps + 1, 0
            if n_groups == 2:
                members, next_members, top, next_top = next_members, members, next_top, top

        cuda.syncthreads()
        for slot in range(own):
            if first + slot < size:
                state[first + slot] = coefficients[first + slot]
                state[size + first + slot] += gap * (np.float64(scores[slot]) - initial[slot])
        if thread == 0:
            state[2 * size] = n_steps

    return Program(run_smo, most_threads, variant=str(own))
