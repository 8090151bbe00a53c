"""The parts of the kernel estimators' docstrings that they share."""

from widemargin.estimators.templates import filled_from

KERNEL_PARTS = {
    "kernel_parameters": """kernel : str or callable, default="rbf"
        One of "rbf", "linear", "poly", "sigmoid", "laplacian" and "precomputed".
        A callable takes two collections of samples, of any kind, and returns the matrix
        of their kernel values. "laplacian" is exp(-gamma * |x - z|_1).
    degree : int, default=3
        The degree of the "poly" kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        The kernel's coefficient. "scale" is 1 / (n_features * X.var()), with rows counted
        by their sample weights, and "auto" is 1 / n_features.
    coef0 : float, default=0.0
        The constant term of the "poly" and "sigmoid" kernels.""",
    "solver_parameters": """tol : float, default=1e-3
        The largest violation of the optimality conditions that is accepted.
    shrinking : bool, default=True
        Whether to set aside rows that are far from the margin. Affects only speed.
    cache_size : float, default=200
        Megabytes for kernel values and packed rows kept between rounds. Affects only speed.
    verbose : bool or int, default=False
        Whether to show a progress bar with the remaining gap.
    max_iter : int, default=-1
        The most pair updates for each problem, or -1 for no limit.
    max_time : float, default=None
        Seconds after which the best model so far is kept, with a ConvergenceWarning.
    n_jobs : int, default=None
        The number of threads. None and -1 are all the cores that this process may use.
        The fitted model does not depend on it.
    warm_start : bool, default=False
        Whether to start from the last fit: after a stop, or with other parameters or rows.""",
    "classifier_parameters": """probability : bool, default=False
        Whether to calibrate `predict_proba` on out-of-fold scores. It changes no label.
    class_weight : dict or "balanced", default=None
        Multiplies the weight of each class's rows. "balanced" gives each the same total.
    multi_class : {"ovo", "ovr"}, default="ovo"
        Whether to train one problem for each pair of classes, or one for each class.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` gives a score for each class, or for each pair.
    break_ties : bool, default=True
        Whether tied votes go to the class with the higher score, or to the first class.
    random_state : int, RandomState or None, default=None
        Accepted as in scikit-learn. It has no effect, since nothing here is random.""",
    "attributes": """solutions_ : list of Solution
        For each binary problem: its status, objectives and duality gap.
    margin_ : ndarray of shape (n_problems,)
        The width 2 / |w| of each problem's margin, in the kernel's feature space.
    support_ : ndarray of shape (n_support_vectors,)
        The indices of the support vectors.
    support_vectors_ : ndarray or CSR matrix of shape (n_support_vectors, n_features)
        The support vectors. Empty for a precomputed or callable kernel.
    n_support_ : ndarray of shape (n_classes,) or (1,)
        The number of support vectors, by class for a classifier.
    dual_coef_ : ndarray or CSR matrix
        The coefficients of the support vectors, laid out as in scikit-learn.
    coef_ : ndarray or CSR matrix of shape (n_problems, n_features)
        The weights of the features. Only for the linear kernel.
    intercept_ : ndarray of shape (n_problems,)
        The constant term of each problem's score.
    n_iter_ : ndarray of shape (n_problems,) for a classifier, otherwise int
        The number of pair updates.
    fit_status_ : int
        0 if every problem converged, otherwise 1.
    shape_fit_ : tuple
        The shape of the training data.
    n_features_in_ : int
        The number of features seen in `fit`.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had names that are all strings.""",
    "classifier_attributes": """classes_ : ndarray of shape (n_classes,)
        The class labels.
    class_weight_ : ndarray of shape (n_classes,)
        The weight of each class.""",
}


with_shared_docs = filled_from(KERNEL_PARTS)
