"""device="cuda" against the CPU path on the same machine, and how the CPU path scales."""

import argparse
import time
from functools import partial

import cupy
import numpy as np
from cases import Case, load
from measure import describe_machine
from million import generate
from objective import _pairs
from sklearn.base import clone

from widemargin import SVC
from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers, count_threads
from widemargin.cuda.kernel import CudaKernel
from widemargin.kernels.functions import KernelFunction

PREDICTED_ROWS = 60_000


def read_cases():
    yield "generated", SVC(gamma=0.05), *generate()
    yield "fashion_mnist", SVC(C=10), *load(Case("fashion_mnist", many_classes=True), None)[:2]


def best_time(function, *arguments, repeats):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def dual_objective(model, X, y):
    """Recompute an RBF classifier's objective in float64, with none of our code."""
    total = 0.0
    for rows, coefficients, _ in _pairs(model.support_, model.dual_coef_, y):
        vectors, b = cupy.asarray(X[rows]), cupy.asarray(coefficients)
        squares = (vectors**2).sum(axis=1)
        total += abs(b).sum()
        for start in range(0, len(b), 1000):
            part = slice(start, start + 1000)
            distances = squares[part, None] + squares - 2 * vectors[part] @ vectors.T
            total -= b[part] @ cupy.exp(-model._gamma * distances) @ b / 2
    return float(total)


def float32_peak():
    """Return the card's operations a second: a multiply-add in each lane, at the top clock."""
    device = cupy.cuda.Device()
    lanes = 64 if int(device.compute_capability) <= 80 else 128
    return 2e3 * lanes * device.attributes["MultiProcessorCount"] * device.attributes["ClockRate"]


def cublas_rate(size=8192):
    matrix = cupy.random.standard_normal((size, size), np.float32)
    return 2 * size**3 / best_time(lambda: float((matrix @ matrix)[0, 0]), repeats=4)


def tile_rate(model, X):
    """Time rows x support vectors through the seam. Only the features' multiply-adds count."""
    rows, workers = np.arange(len(X)), Workers(count_threads(None))
    kernel = CudaKernel(KernelFunction("rbf", model._gamma), as_rows(X), rows, workers)
    operands = model.support_.astype(np.intp), model.dual_coef_[0]
    seconds = best_time(kernel.bind(rows, np.float32, workers).accumulate, *operands, repeats=3)
    return 2 * X.size * len(model.support_) / seconds


def compare(name, estimator, X, y, thread_counts):
    models = {device: clone(estimator).set_params(device=device) for device in ("cpu", "cuda")}
    fits, predictions = {}, {}
    for device, model in models.items():
        clone(model).fit(X[:20_000], y[:20_000]).predict(X[:20_000])  # loads the compiled code
        fits[device] = best_time(model.fit, X, y, repeats=2 if device == "cpu" else 5)
        predictions[device] = best_time(model.predict, X[:PREDICTED_ROWS], repeats=3)
    cpu, gpu = (dual_objective(model, X, y) for model in models.values())
    statuses = {each.status for model in models.values() for each in model.solutions_}
    print(f"\n{name}, {X.shape[0]:,} x {X.shape[1]}, {len(model.support_):,} support vectors")
    print(f"objective {gpu:.4f}, shortfall {(cpu - gpu) / cpu:.0e}, {' and '.join(statuses)}")
    for label, times in ("fit", fits), (f"predict {PREDICTED_ROWS:,} rows", predictions):
        ratio = times["cpu"] / times["cuda"]
        print(f"{label}: CPU {times['cpu']:.3f} s, GPU {times['cuda']:.3f} s, ratio {ratio:.1f}")
    rate = tile_rate(model, X)
    print(f"tile: {rate / 1e12:.1f} TFLOP/s, {rate / float32_peak():.0%} of the float32 peak")
    for n_jobs in thread_counts:
        model = clone(estimator).set_params(n_jobs=n_jobs)
        seconds = best_time(model.fit, X, y, repeats=1)
        is_same = np.array_equal(model.dual_coef_, models["cpu"].dual_coef_)
        print(
            f"CPU, n_jobs={n_jobs}: {seconds:.2f} s, {'the same' if is_same else 'ANOTHER'} model"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, nargs="*", default=[], help="also time these n_jobs")
    run = partial(compare, thread_counts=parser.parse_args().threads)
    card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    print(describe_machine())
    print(f"{card}: float32 peak {float32_peak() / 1e12:.1f} TFLOP/s", end=", ")
    print(f"cuBLAS {cublas_rate() / 1e12:.1f}. CuPy {cupy.__version__}.")
    for case in read_cases():
        run(*case)


if __name__ == "__main__":
    main()
