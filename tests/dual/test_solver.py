"""The solver and its parts, on stored matrices, against a general QP solver."""

import numpy as np
import pytest
from oracles import kernel_matrix
from samples import classes, curve
from scipy.optimize import LinearConstraint, minimize

from widemargin.compute.threads import Workers
from widemargin.dual import formulations
from widemargin.dual.field import Field
from widemargin.dual.newton import newton_descent
from widemargin.dual.objective import find_levels
from widemargin.dual.selection import Variables, choose_working_set, find_extremes, mark_candidates
from widemargin.dual.settings import Settings
from widemargin.dual.solver import solve
from widemargin.dual.start import choose_sample, cold_start, make_feasible
from widemargin.dual.working_set import WorkingSetSolver
from widemargin.kernels.stored import MatrixSource, StoredKernel

N_ROWS = 30
X, LABELS = classes(N_ROWS)
TARGETS, WEIGHTS = curve(N_ROWS)[1], np.linspace(0.5, 2, N_ROWS)
K = kernel_matrix("rbf", X, X, 0.1)
KERNEL = StoredKernel.probing(MatrixSource(K), np.arange(N_ROWS))
PROBLEMS = {
    "soft": formulations.soft_margin(LABELS > 0, WEIGHTS),
    "nu": formulations.nu_margin(LABELS > 0, WEIGHTS, 0.6),
    "epsilon": formulations.epsilon_regression(TARGETS, WEIGHTS, 0.1),
    "nu regression": formulations.nu_regression(TARGETS, WEIGHTS, 0.3),
    "one class": formulations.one_class(WEIGHTS, 0.4),
}
each_problem = pytest.mark.parametrize("problem", PROBLEMS.values(), ids=PROBLEMS)


def matrix(problem):
    return K[np.ix_(problem.rows, problem.rows)]


def objective(problem, b):
    return problem.linear @ b - b @ matrix(problem) @ b / 2


def general_optimum(problem):
    size = len(problem.rows)
    sums = np.array([np.isin(range(size), range(size)[group]) for group in problem.groups], float)
    found = minimize(
        lambda b: -objective(problem, b),
        np.zeros(size),
        jac=lambda b: matrix(problem) @ b - problem.linear,
        bounds=list(zip(problem.lower, problem.upper, strict=True)),
        constraints=LinearConstraint(sums, problem.totals, problem.totals),
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    return -found.fun


def variables_at(problem, b):
    scores = problem.linear - matrix(problem) @ b
    return Variables(b.copy(), scores, problem.lower, problem.upper, problem.edges)


def assert_feasible(problem, b):
    assert np.all((problem.lower <= b) & (b <= problem.upper))
    np.testing.assert_allclose(
        [b[group].sum() for group in problem.groups], problem.totals, atol=1e-12
    )


@each_problem
def test_both_objectives_equal_a_general_solvers(problem):
    solution = solve(problem, KERNEL, Settings(), Workers()).solution
    expected = pytest.approx(general_optimum(problem), rel=1e-8)
    assert (solution.primal_objective, solution.dual_objective) == (expected, expected)


@each_problem
@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_one_working_set(problem, precision):
    variables = variables_at(problem, cold_start(problem).coefficients)
    block = KERNEL.block(problem.rows, precision, Workers())
    WorkingSetSolver(lambda: None).solve(block, variables, 1e-4, 10**6)
    assert_feasible(problem, variables.coefficients)
    assert objective(problem, variables.coefficients) == pytest.approx(
        general_optimum(problem), rel=1e-6
    )
    np.testing.assert_allclose(
        variables.scores, variables_at(problem, variables.coefficients).scores, atol=1e-5
    )


@each_problem
def test_newton_levels_the_free_scores(problem):
    before = make_feasible(problem, (problem.lower + problem.upper) / 4, problem.linear)
    variables = variables_at(problem, before)
    newton_descent(
        KERNEL.block(problem.rows, np.float64, Workers()), variables, 2.0**-53, lambda: None
    )
    after = variables.coefficients
    assert_feasible(problem, after)
    assert objective(problem, after) > objective(problem, before)
    scores, is_free = (
        variables_at(problem, after).scores,
        (problem.lower < after) & (after < problem.upper),
    )
    np.testing.assert_allclose(variables.scores, scores, atol=1e-10)
    assert all(np.ptp(scores[group][is_free[group]]) < 1e-8 for group in problem.groups)


@each_problem
def test_any_guess_becomes_feasible(problem):
    rng = np.random.default_rng(0)
    guess, scores = 3 * rng.standard_normal((2, len(problem.rows)))
    assert_feasible(problem, make_feasible(problem, guess, scores))
    part = problem.restricted(choose_sample(N_ROWS))
    assert_feasible(part, cold_start(part).coefficients)


def test_selection_takes_the_worst_violators_and_keeps_free_variables():
    scores = np.array([5.0, 4, 3, 9, 0, -9, -3, -4, -5])
    at = np.array([0.0, 0, 0, 1, 0.5, 0, 1, 1, 1])  # 3 cannot rise, 5 cannot fall, 4 is free
    variables = Variables(at, scores, np.zeros(9), np.ones(9), np.array([0, 9]))
    extremes, marks = np.empty((1, 2)), np.empty(9, bool)
    assert find_extremes(variables, extremes) == 10
    assert mark_candidates(variables, extremes, 0.0, marks) == 7
    assert np.flatnonzero(~marks).tolist() == [3, 5]

    ages, chosen = np.zeros(9, np.int8), np.empty(5, np.intp)
    ages[[3, 4]] = 1
    assert choose_working_set(variables, extremes, ages, chosen, np.empty(5)) == 5
    assert chosen.tolist() == [0, 1, 4, 7, 8]


@pytest.mark.parametrize("is_misleading", [False, True])
def test_selection_among_many_finds_the_very_worst(is_misleading):
    rng, size = np.random.default_rng(0), 40_003
    scores, at = rng.standard_normal(size), rng.integers(0, 2, size).astype(float)
    if is_misleading:  # the sample that sets the threshold holds all the worst
        scores[np.arange(size) % 512 < 32] *= 100
    variables = Variables(at, scores, np.zeros(size), np.ones(size), np.array([0, size]))
    extremes, chosen = np.empty((1, 2)), np.empty(400, np.intp)
    assert find_extremes(variables, extremes) == scores[at == 0].max() - scores[at == 1].min()
    choose_working_set(variables, extremes, np.zeros(size, np.int8), chosen, np.empty(400))
    order = np.argsort(scores)
    assert chosen.tolist() == sorted([*order[at[order] == 0][-200:], *order[at[order] == 1][:200]])
    scores[-1] = np.nan
    assert np.isnan(find_extremes(variables, extremes))


@pytest.mark.parametrize("n_variables", [300, 5000])
@pytest.mark.parametrize("n_levels", [1, 7, 10**9])
def test_selection_breaks_ties_by_position(n_variables, n_levels):
    rng = np.random.default_rng(0)
    at = rng.integers(0, 2, n_variables).astype(float)
    violations = 1.0 + rng.integers(0, n_levels, n_variables)
    bounds = np.zeros(n_variables), np.ones(n_variables)
    variables = Variables(at, violations * (1 - 2 * at), *bounds, np.array([0, n_variables]))
    extremes, chosen = np.empty((1, 2)), np.empty(128, np.intp)
    find_extremes(variables, extremes)
    ages = np.zeros(n_variables, np.int8)
    assert choose_working_set(variables, extremes, ages, chosen, np.empty(128)) == 128
    order = np.argsort(-violations, kind="stable")
    assert chosen.tolist() == sorted([*order[at[order] == 0][:64], *order[at[order] == 1][:64]])


@pytest.mark.parametrize(("off_bound", "level"), [(1e-16, 2.0), (1e-6, 1.0)])
def test_rounding_dust_does_not_set_the_level(off_bound, level):
    at, scores = np.array([0.0, off_bound, 1]), np.array([0.0, 1, 3])
    variables = Variables(at, scores, np.zeros(3), np.ones(3), np.array([0, 3]))
    assert find_levels(variables, np.empty((1, 2))).tolist() == [level]


def test_the_field_catches_up_from_any_past_state():
    rng, field, b = np.random.default_rng(0), Field(KERNEL, np.float64), np.zeros(N_ROWS)
    for _ in range(20):
        b[rng.integers(N_ROWS, size=4)] = rng.integers(-1, 2, 4)
        rows = np.sort(rng.permutation(N_ROWS)[:8])
        np.testing.assert_allclose(field.refresh(rows, b, Workers()), K[rows] @ b, atol=1e-13)
