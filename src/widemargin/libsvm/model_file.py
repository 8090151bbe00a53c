"""LIBSVM's model file: lines of a name and its values, then "SV" and the support vectors."""

from typing import IO, Any

import numpy as np
from scipy import sparse

from widemargin.arrays import Vector
from widemargin.files import FileError, PathLike, open_bytes, replacing_text
from widemargin.libsvm.data import WIDTH, format_rows, join, parse_blocks
from widemargin.libsvm.flags import KERNEL_TYPES, SVM_TYPES
from widemargin.libsvm.model import Model, has_classes
from widemargin.libsvm.probability import N_MARKS

_KERNEL_FIELDS = {
    "polynomial": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
}
_LISTS = ("rho", "label", "probA", "probB", "prob_density_marks", "nr_sv")
_COUNTS = ("degree", "nr_class", "total_sv", "nr_sv")
_FIELDS = {"svm_type", "kernel_type", "gamma", "coef0", *_COUNTS, *_LISTS}
_LONGEST_LINE = 2**28
_VALUES_AT_ONCE = 2**20


def write_model(model: Model, path: PathLike) -> None:
    """Write a model that svm-predict reads. Support vectors keep all their digits."""
    n_vectors, n_coefficients = model.coefficients.shape
    fields = {name: getattr(model, name) for name in _KERNEL_FIELDS.get(model.kernel_type, ())}
    fields |= {"nr_class": n_coefficients + 1, "total_sv": n_vectors}
    fields |= {name: getattr(model, name) for name in _LISTS}
    value_format = "%d" if model.kernel_type == "precomputed" else "%r"
    step = 1 + _VALUES_AT_ONCE * n_vectors // (1 + model.vectors.nnz + model.coefficients.size)
    with replacing_text(path) as file:
        file.write(f"svm_type {model.svm_type}\nkernel_type {model.kernel_type}\n")
        for name, values in fields.items():
            if values is not None:
                print(name, *(f"{value:.17g}" for value in np.atleast_1d(values)), file=file)
        file.write("SV\n")
        for start in range(0, n_vectors, step):
            rows = slice(start, start + step)
            file.write(format_rows(model.coefficients[rows], model.vectors[rows], value_format))


def read_model(path: PathLike) -> Model:
    """Read a model that svm-train or `write_model` wrote."""
    with open_bytes(path) as stream:
        header = _Header(stream, path)
        svm_type = header.choice("svm_type", SVM_TYPES)
        kernel_type = header.choice("kernel_type", KERNEL_TYPES)
        n_classes, n_vectors = (int(header.numbers(name)[0]) for name in ("nr_class", "total_sv"))
        if n_classes < 1 or (n_classes != 2 and not has_classes(svm_type)):
            raise header.fault("nr_class")
        fields: dict[str, Any] = {
            name: header.numbers(name).item() for name in _KERNEL_FIELDS.get(kernel_type, ())
        }
        n_pairs = n_classes * (n_classes - 1) // 2
        optional = {"probA": n_pairs, "probB": n_pairs, "prob_density_marks": N_MARKS}
        lengths = {"rho": n_pairs} | {n: size for n, size in optional.items() if n in header.words}
        if has_classes(svm_type):
            lengths |= {"label": n_classes, "nr_sv": n_classes}
        fields |= {name: header.numbers(name, length) for name, length in lengths.items()}
        if "nr_sv" in fields and fields["nr_sv"].sum() != n_vectors:
            raise header.fault("nr_sv")
        blocks = list(parse_blocks(stream, path, n_classes - 1, header.n_lines + 1))
    coefficients, vectors = np.empty((0, n_classes - 1)), sparse.csr_array((0, WIDTH))
    if blocks:
        coefficients, vectors, _ = join(blocks)
    if len(coefficients) != n_vectors:
        problem = f"{len(coefficients)} of {n_vectors} support vectors are there. Copy it again."
        raise FileError.at(path, f"the model is damaged: {problem}")
    if kernel_type == "precomputed" and (
        vectors.nnz != n_vectors or vectors.indices.any() or np.any(vectors.data < 1)
    ):
        raise FileError.at(path, "the model is damaged: a support vector has no serial number.")
    return Model(svm_type, kernel_type, coefficients=coefficients, vectors=vectors, **fields)


class _Header:
    """The lines above "SV"."""

    def __init__(self, stream: IO[bytes], path: PathLike) -> None:
        self.words: dict[str, list[str]] = {}
        self.n_lines, self._path = 0, path
        while line := stream.readline(_LONGEST_LINE):
            self.n_lines += 1
            name, *values = line.decode("utf-8-sig", "replace").split() or [""]
            if name == "SV":
                return
            if name and name not in _FIELDS:
                problem = "this is not a LIBSVM model. Make one with 'widemargin libsvm train'."
                raise FileError.at(path, problem, self.n_lines)
            self.words[name] = values
        raise self.fault("SV")

    def fault(self, name: str) -> FileError:
        state = "wrong" if name in self.words else "missing"
        return FileError.at(self._path, f"the model is damaged: its line {name!r} is {state}.")

    def choice(self, name: str, choices: tuple[str, ...]) -> str:
        if (word := " ".join(self.words.get(name, ()))) not in choices:
            raise self.fault(name)
        return word

    def numbers(self, name: str, length: int = 1) -> Vector:
        try:
            values = np.array(self.words[name], np.float64)
        except (KeyError, ValueError):
            raise self.fault(name) from None
        is_valid = np.isfinite(values)
        if name in (*_COUNTS, "gamma"):
            is_valid &= values >= 0
        if name in _COUNTS:
            is_valid &= (values < WIDTH) & (values == np.floor(values))
        if len(values) != length or not is_valid.all():
            raise self.fault(name)
        return values.astype(np.intp) if name in _COUNTS else values
