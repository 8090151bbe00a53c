"""What a search runs on: the open folds, walkers on them, and a grid that suits them."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from widemargin.dual.settings import Settings, most_updates
from widemargin.estimators.kernel_choice import is_named
from widemargin.estimators.tuned.folds import Fold
from widemargin.estimators.tuned.inputs import Inputs
from widemargin.estimators.tuned.scoring import method_read_by
from widemargin.estimators.tuned.walkers import ModelWalker, SolverWalker
from widemargin.kernels.stored import StoredKernel
from widemargin.training.multiclass import OneAgainstOne, choose_scheme
from widemargin.tuning.budget import Budget
from widemargin.tuning.grid import ABSENT, C_LADDER, EPSILON_LADDER, GAMMA_LADDER, Axis, Grid
from widemargin.tuning.path import Path
from widemargin.tuning.scales import SAMPLE_ROWS, gamma_unit, kernel_spread, target_spread
from widemargin.tuning.search import Shape
from widemargin.tuning.splits import Split
from widemargin.tuning.tolerances import choose_tolerances
from widemargin.tuning.trials import Stage, Walker

# Folds stay open while they hold fewer values than this together, and two may in any case.
_MOST_OPEN_VALUES, _LEAST_OPEN_FOLDS = 2**22, 2
_VALUES_A_ROW = 8  # a fold's weights, keys and positions
_ROUGH_EFFORT = 100  # the most pair updates for each row
# A column begins where C is this many of its own kernel's units. Below, it learns little.
_FIRST_C = 0.5


class FoldStudy:
    """A Study of an SVC or SVR."""

    def __init__(self, inputs: Inputs, splits: Sequence[Split]) -> None:
        self._inputs, self._splits, self.n_folds = inputs, splits, len(splits)
        method = method_read_by(inputs.scorer, inputs.model)
        self._needs_models = method not in ("predict", "decision_function")
        self._open = {0: (first := Fold(inputs, splits[0]))}
        n_values = _VALUES_A_ROW * len(first.weights)
        n_values += 0 if inputs.preprocessor is None else first.X.size
        self.most_open_folds = max(_LEAST_OPEN_FOLDS, _MOST_OPEN_VALUES // n_values)
        n_classes = 1 if inputs.classes is None else len(inputs.classes)
        self.shape = Shape(len(first.distinct), len(first.held), n_classes)
        self._sample = first.distinct.samples[first.sample(SAMPLE_ROWS)[: 4 * SAMPLE_ROWS]]
        self._budget = self._size_up(first)

        self._score_unit = 1.0
        if inputs.classes is None:
            self._score_unit = target_spread(first.distinct.targets, first.distinct.weights)
        n_held = sum(len(test) for _, test in splits) * len(first.distinct) / len(first.train)
        self._tolerances = choose_tolerances(
            inputs.model.tol,
            n_held_out=min(n_held, len(inputs.targets)),
            target_spread=None if inputs.classes is not None else self._score_unit,
            solver_unit=first.solver_unit,
        )

    def _size_up(self, first: Fold) -> Budget:
        model, classes, splits = self._inputs.model, self._inputs.classes, self._splits
        n_problems, shares = 1, np.ones(1)
        if classes is not None:
            scheme = choose_scheme(model.multi_class, len(classes))
            n_problems = len(scheme.splits)
            if isinstance(scheme, OneAgainstOne):
                shares = np.bincount(first.distinct.targets.astype(np.intp)) / len(first.distinct)
        # Folds can differ much in size, as those of a time series do.
        growth = max(len(train) for train, _ in splits) / len(first.train)
        cost = StoredKernel.entry_cost
        # The linear engine needs no kernel values, so their cost is no reason to store them.
        if is_named(model.kernel) and (model.kernel != "linear" or n_problems > 1):
            cost = first.kernel(None, self._sample).entry_cost
        return Budget(
            n_training=math.ceil(growth * len(first.distinct)),
            n_held_out=max(len(test) for _, test in splits),
            n_problems=n_problems,
            class_shares=shares,
            entry_cost=cost,
            cache_bytes=model.cache_size * 2**20,
            has_labels=classes is not None,
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_open": {}}  # another machine opens the folds that it needs

    def open(self, folds: Sequence[int]) -> None:
        if len(self._open.keys() | set(folds)) > self.most_open_folds:
            self._open = {index: fold for index, fold in self._open.items() if index in folds}
        for index in folds:
            if index not in self._open:
                self._open[index] = Fold(self._inputs, self._splits[index])

    def count_abreast(self, stage: Stage, n_threads: int) -> int:
        # The user's own code may not be safe to call from two threads.
        if self._needs_models or callable(self._inputs.model.kernel):
            return 1
        return int(min(n_threads, self._budget.plan(stage).most_abreast))

    def walker(
        self, fold: int, stage: Stage, parameters: dict[str, Any], memory_share: float
    ) -> Walker:
        model, own, budget = self._inputs.model, self._open[fold], self._budget
        tol = self._tolerances.rough if stage.is_rough else self._tolerances.full
        max_iter = most_updates(model.max_iter)
        if stage.is_rough and model.kernel != "linear":  # a limit would rule out the linear engine
            max_iter = min(max_iter, _ROUGH_EFFORT * (stage.n_rows or len(own.distinct)))
        n_bytes = memory_share * budget.cache_bytes
        settings = Settings(tol, max_iter, bool(model.shrinking), n_bytes, trusts_single=True)
        if self._needs_models:
            return ModelWalker(own, own.sample(stage.n_rows), parameters, settings)
        keep = budget.plan(stage).keeps_problems
        rows, problems, judge = own.pose(stage.n_rows, parameters.get("epsilon"), keep=keep)
        samples = np.concatenate([own.distinct.samples[rows], own.held])
        kernel = own.kernel(parameters.get("gamma"), samples)
        # Only the whole solver keeps to a user's max_iter.
        storage = budget.storage(stage, kernel, tol) if model.max_iter == -1 else None
        n_rows = sum(len(problem.rows) for problem in problems.each)
        return SolverWalker(Path(kernel, problems, settings, storage), judge, n_rows)

    def derive_grid(self, Cs: Any, gammas: Any, epsilons: Any) -> tuple[Grid, list[int]]:
        """Return the grid, and for each gamma the position of the first C worth trying.

        Each argument is a count or a list. Only the first fold's training rows are looked at.
        """
        model, fold, rows = self._inputs.model, self._open[0], self._sample
        if not is_named(model.kernel) or model.kernel == "linear":
            gamma = ABSENT
        elif isinstance(gammas, Integral):
            # Without a constant term, a polynomial's gamma does only what C does.
            count = 1 if model.kernel == "poly" and not model.coef0 else int(gammas)
            gamma = GAMMA_LADDER.axis(count, gamma_unit(model.kernel, fold.X[rows]))
        else:
            gamma = Axis.listed(gammas)

        if isinstance(epsilons, Integral):
            epsilon = EPSILON_LADDER.axis(int(epsilons), self._score_unit, falling=True)
        else:
            epsilon = ABSENT if epsilons is None else Axis.listed(epsilons, falling=True)

        if not isinstance(Cs, Integral):
            grid = Grid(Axis.listed(Cs), gamma, epsilon)
            if grid.is_listed and model.kernel != "linear":
                self._budget = replace(self._budget, n_Cs=len(grid.C.values))
            return grid, [0] * len(gamma.values)
        unit = self._score_unit / float(fold.distinct.weights.mean())
        units = {at: unit / kernel_spread(fold.kernel(gamma.values[at], rows)) for at in gamma.core}
        C = C_LADDER.axis(int(Cs), units[gamma.middle])
        firsts = [0] * len(gamma.values)
        for at, own in units.items():
            firsts[at] = C.nearest(_FIRST_C * own)
        return Grid(C, gamma, epsilon), firsts
