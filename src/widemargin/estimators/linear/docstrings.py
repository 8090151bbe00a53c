"""The parts of the linear estimators' docstrings that they share."""

from widemargin.estimators.templates import filled_from

LINEAR_PARTS = {
    "intercept_parameters": """fit_intercept : bool, default=True
        Whether the score has a constant term.
    intercept_scaling : float, default=None
        None leaves the intercept unpenalised. A number gives LIBLINEAR's objective, where
        the intercept is the weight of a column that holds this value.""",
    "class_weight": """class_weight : dict or "balanced", default=None
        Multiplies the weight of each class's rows. "balanced" gives each the same total.
        With more than two classes, it applies in the problem of that class against the rest.""",
    "solver_parameters": """tol : float, default=1e-4
        The fit is optimal once the duality gap is under `tol / 10` of the objective.
    max_iter : int, default=1000
        The most steps for each problem: Newton steps, and passes over all the rows.
    max_time : float, default=None
        Seconds after which the best model so far is kept, with a ConvergenceWarning.
    n_jobs : int, default=None
        The number of threads. None and -1 are all the cores that this process may use.
        The fitted model does not depend on it.
    warm_start : bool, default=False
        Whether to start from the last fit: after a stop, or with other parameters or rows.
    verbose : bool or int, default=0
        Whether to show a progress bar with the remaining gap.""",
    "unused_parameters": """dual : "auto" or bool, default="auto"
        Accepted as in scikit-learn. It has no effect: the data's shape chooses the method.
    random_state : int, RandomState or None, default=None
        Accepted as in scikit-learn. It has no effect: every fit gives the same model.""",
    "classifier_attributes": """classes_ : ndarray of shape (n_classes,)
        The class labels.
    coef_ : ndarray of shape (1, n_features) for two classes, or (n_classes, n_features)
        The weights of the features.
    intercept_ : ndarray of shape (1,) or (n_classes,)
        The constant term of each score.""",
    "attributes": """solutions_ : list of Solution
        For each problem: its status, objectives and duality gap.
    margin_ : ndarray of shape (n_problems,)
        The width 2 / |w| of each problem's margin.
    n_iter_ : int
        The most steps that a problem took.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.""",
}

with_linear_docs = filled_from(LINEAR_PARTS)
