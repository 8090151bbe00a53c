"""A million rows: time against one pass of the tile, and memory above the data."""

import numpy as np
from measure import describe_machine, measure

from widemargin import SVC
from widemargin.compute.rows import as_rows
from widemargin.compute.threads import Workers, count_threads
from widemargin.kernels.functions import KernelFunction
from widemargin.kernels.tiled import TiledKernel

N_ROWS, N_FEATURES, LABEL_NOISE = 1_000_000, 20, 0.07


def generate():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((N_ROWS, N_FEATURES))
    score = X[:, 0] + X[:, 1] * X[:, 2] / 2 + np.sin(2 * X[:, 3]) / 2 + X[:, 4:8].sum(axis=1) / 2
    return X, score + LABEL_NOISE * rng.standard_normal(N_ROWS) > 0


def main():
    print(describe_machine())
    X, y = generate()
    model = SVC(gamma=1 / N_FEATURES).fit(X[:20_000], y[:20_000])  # loads the compiled code
    seconds, megabytes = measure(model.fit, X, y)

    rows = np.arange(N_ROWS)
    kernel = TiledKernel(KernelFunction("rbf", model.gamma), as_rows(X), rows)
    bound = kernel.bind(rows, np.float32, Workers(count_threads(None)))
    one_pass, _ = measure(bound.accumulate, model.support_.astype(np.intp), model.dual_coef_[0])
    print(f"{N_ROWS:,} x {N_FEATURES}, {len(model.support_):,} support vectors")
    print(f"fit: {seconds:.1f} s, {model.solutions_[0].status}, {megabytes:.0f} MB above the data")
    print(f"one pass of the tile: {one_pass:.1f} s; the fit costs {seconds / one_pass:.2f} passes")


if __name__ == "__main__":
    main()
