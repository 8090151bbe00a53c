"""svm-train."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np

from widemargin.arrays import Vector
from widemargin.files import check_output
from widemargin.libsvm import flags, probability
from widemargin.libsvm.flags import Parameters
from widemargin.libsvm.model import Model, is_regression
from widemargin.libsvm.model_file import write_model
from widemargin.libsvm.problem import Problem
from widemargin.libsvm.scores import Tally
from widemargin.solution import Solution
from widemargin.training.calibration import Calibration
from widemargin.training.multiclass import TwoClasses

_PROBABILITY_FOLDS = 5


def main(words: Sequence[str]) -> None:
    found, files = flags.parse(words, flags.TRAINING, "TRAINING_FILE [MODEL_FILE]")
    parameters = Parameters(**found)
    if parameters.n_folds:
        _report_validation(Problem(files[0], parameters), parameters)
        return
    output = files[1] if len(files) == 2 else f"{Path(files[0]).name}.model"
    check_output(output, files[0])
    problem = Problem(files[0], parameters)
    model, solutions = problem.fit(parameters)
    if parameters.probability:
        model = _with_probabilities(model, problem, parameters)
    write_model(model, output)
    if not parameters.quiet:
        _report_fit(model, solutions)


def cross_validate(problem: Problem, parameters: Parameters) -> Vector:
    """Return each row's prediction by a model that did not see it."""
    predicted = np.empty(len(problem.y))
    for held_out in problem.folds(parameters.n_folds):
        predicted[held_out] = problem.fit(parameters, held_out)[0].predict(problem.rows.X[held_out])
    return predicted


def _report_validation(problem: Problem, parameters: Parameters) -> None:
    tally = Tally().add(cross_validate(problem, parameters), problem.rows.labels)
    if is_regression(parameters.svm_type):
        print(f"Cross Validation Mean squared error = {tally.mean_squared_error:g}")
        print(f"Cross Validation Squared correlation coefficient = {tally.squared_correlation:g}")
    else:
        print(f"Cross Validation Accuracy = {tally.accuracy:g}%")


def _report_fit(model: Model, solutions: list[Solution]) -> None:
    counts = np.bincount(model.weights.indices, minlength=len(model.rho))
    for solution, rho, count in zip(solutions, model.rho, counts, strict=True):
        print(f"optimization finished, #iter = {solution.n_iter}")
        print(f"obj = {-solution.dual_objective:f}, rho = {rho:f}")
        print(f"nSV = {count}, duality gap = {solution.duality_gap:.3g}")
    print(f"Total nSV = {len(model.coefficients)}")


def _with_probabilities(model: Model, problem: Problem, parameters: Parameters) -> Model:
    if parameters.svm_type == "one_class":
        marks = probability.density_marks(model.scores(problem.rows.X)[:, 0])
        if marks is None:
            warnings.warn("There are too few inliers or outliers for probabilities.", stacklevel=1)
        return replace(model, prob_density_marks=marks)
    if model.label is None:
        predicted = cross_validate(problem, replace(parameters, n_folds=_PROBABILITY_FOLDS))
        return replace(model, probA=np.array([probability.laplace_scale(problem.y - predicted)]))
    scores = np.empty((len(problem.y), len(model.rho)), np.float32)
    for held_out in problem.folds(_PROBABILITY_FOLDS):
        scores[held_out] = problem.fit(parameters, held_out)[0].scores(problem.rows.X[held_out])
    sigmoids = np.empty((len(model.rho), 2))
    for pair, (first, second) in enumerate(combinations(range(len(model.label)), 2)):
        rows = np.flatnonzero((problem.y == first) | (problem.y == second))
        sigmoids[pair] = _fit_sigmoid(scores[rows, pair].astype(float), problem.y[rows] == first)
    return replace(model, probA=sigmoids[:, 0], probB=sigmoids[:, 1])


def _fit_sigmoid(scores: Vector, is_first: Vector) -> tuple[float, float]:
    """Return A and B of Platt's 1 / (1 + exp(A score + B)), which is our two-class calibration."""
    ones, standings = np.ones(len(scores)), TwoClasses().standings(scores[:, np.newaxis])
    fitted = Calibration.fit(standings, is_first.astype(np.intp), ones, ones, np.ones(2, bool))
    return -2 * fitted.weights.sum(), fitted.biases[0] - fitted.biases[1]
