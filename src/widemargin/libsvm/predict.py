"""svm-predict."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from widemargin.arrays import Vector
from widemargin.compute.threads import split
from widemargin.files import FileError, check_output, replacing_text
from widemargin.libsvm import flags
from widemargin.libsvm.data import Rows, read_blocks
from widemargin.libsvm.model import Model, is_regression
from widemargin.libsvm.model_file import read_model
from widemargin.libsvm.probability import predict_with_probabilities
from widemargin.libsvm.scores import Tally

_FLAGS = {name: flags.TRAINING[name] for name in ("-b", "-q")}
_SCORES_AT_ONCE = 2**21


def main(words: Sequence[str]) -> None:
    found, (data, model_path, output) = flags.parse(
        words, _FLAGS, "TEST_FILE MODEL_FILE OUTPUT_FILE"
    )
    check_output(output, data, model_path)
    model, messages, tally = read_model(model_path), [], Tally()
    wanted = found.get("probability", False)
    if wanted and not model.has_probabilities:
        raise FileError.at(model_path, "the model has no probabilities. Train it with -b 1.")
    if model.has_probabilities and not wanted:
        messages.append("Model supports probability estimates, but disabled in prediction.")
    if wanted and model.probA is not None and is_regression(model.svm_type):
        messages.append("Prob. model for test data: target value = predicted value + z,")
        messages.append(f"z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={model.probA[0]:g}")
        wanted = False
    with replacing_text(output) as file:
        if wanted:
            heading = "label normal outlier"
            if model.label is not None:
                heading = " ".join(["labels", *(f"{label:.0f}" for label in model.label)])
            file.write(heading + "\n")
        for X, targets in _batches(data, model):
            predicted, text = _predict(model, X, wanted)
            file.write(text)
            tally.add(predicted, targets)
    if not found.get("quiet"):
        print(*messages, *_describe(tally, model), sep="\n")


def _batches(path: str, model: Model) -> Iterator[tuple[sparse.csr_array, Vector]]:
    for block in read_blocks(path):
        if model.kernel_type == "precomputed":
            _check_kernel_rows(block, path, model)
        for rows in split(len(block.lines), 1, at_most=1 + _SCORES_AT_ONCE // (1 + len(model.rho))):
            yield block.X[rows], block.labels[rows]


def _check_kernel_rows(block: Rows, path: str, model: Model) -> None:
    """LIBSVM's format lists even the zeros of a kernel, so a short row is from another file."""
    needed = model.vectors.data.max(initial=0)
    is_short = np.diff(block.X.indptr) < needed
    if is_short.any():
        problem = f"the model needs kernel values with training rows 1 to {needed:.0f}."
        raise FileError.at(path, problem, block.lines[is_short.argmax()])


def _predict(model: Model, X: sparse.csr_array, with_probabilities: bool) -> tuple[Vector, str]:
    if with_probabilities:
        predicted, probabilities = predict_with_probabilities(model, model.scores(X))
    else:
        predicted, probabilities = model.predict(X), np.empty((X.shape[0], 0))
    layout = ("%.17g" + " %g" * probabilities.shape[1] + "\n") * len(predicted)
    return predicted, layout % tuple(np.column_stack([predicted, probabilities]).ravel().tolist())


def _describe(tally: Tally, model: Model) -> list[str]:
    if not is_regression(model.svm_type):
        return [f"Accuracy = {tally.accuracy:g}% ({tally.n_right}/{tally.n_rows}) (classification)"]
    return [
        f"Mean squared error = {tally.mean_squared_error:g} (regression)",
        f"Squared correlation coefficient = {tally.squared_correlation:g} (regression)",
    ]
