"""The package under other Numba settings, each in a process of its own."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.codegen import get_host_cpu_features

import widemargin
from widemargin.compute import simd

CHECK_VECTORS = """
from oracles import assert_optimal, scores
from samples import classes, curve, words
import numpy as np
from widemargin import SVC, NuSVR

for X, y in classes(7000), words(700):
    model = SVC().fit(X, y)
    assert_optimal(model, X, y)
    assert np.array_equal(model.predict(X), scores(model, X) > 0)
X, y = classes(150, n_classes=3)
model = SVC().fit(X, y)
assert_optimal(model, X, y)
assert np.array_equal(model.decision_function(X[:5]), model.decision_function(X)[:5])
"""

CHECK_THE_REST = """
import contextlib
from widemargin import LinearSVC, LinearSVR

X, y = classes(1800, n_classes=3)
assert_optimal(SVC(C=1e4, gamma=1e-3).fit(X, y), X, y)
for n_samples in 5, 300, 900:
    assert_optimal(NuSVR().fit(*curve(n_samples)), *curve(n_samples))
for seed in range(50):  # negative curvature and no bound send the scores to infinity
    rng = np.random.default_rng(seed)
    with contextlib.suppress(ValueError):
        SVC(C=1e60, kernel="sigmoid", gamma=1).fit(rng.uniform(0.2, 2, (5, 1)), [0, 1, 0, 1, 1])

# Between them, these reach the linear engine's small, dense, coordinate and L1 methods.
for X, y in classes(61, 3, 7), classes(3301, 2, 13), words(701):
    for model in LinearSVC(), LinearSVC(loss="hinge"), LinearSVC(penalty="l1"), LinearSVR():
        assert {solution.status for solution in model.fit(X, y).solutions_} == {"optimal"}
        assert len(model.predict(X)) == len(y)
"""


def run(code, *paths, **environment):
    search_path = os.pathsep.join(map(str, [*paths, Path(__file__).parents[1]]))
    environment = {**os.environ, "PYTHONPATH": search_path, **environment}
    result = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="needs an x86 CPU")
@pytest.mark.parametrize(
    ("cpu", "features", "vector_bytes"), [("haswell", "+avx,+avx2,+fma", 64), ("generic", "", 32)]
)
def test_other_tile_shapes(cpu, features, vector_bytes, tmp_path):
    if features and "+avx2" not in get_host_cpu_features():
        pytest.skip("needs AVX2")
    if vector_bytes == simd.VECTOR_BYTES:
        pytest.skip("every other test has this shape")
    code = CHECK_VECTORS + "from widemargin.compute import simd; print(simd.VECTOR_BYTES)"
    settings = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features}
    assert run(code, NUMBA_CACHE_DIR=str(tmp_path), **settings) == str(vector_bytes)


def test_no_access_is_out_of_bounds(tmp_path):
    code = CHECK_VECTORS + CHECK_THE_REST + "print('ok')"
    assert run(code, NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path)) == "ok"


def test_a_fit_in_a_thread_that_outlives_the_main_one():
    code = (
        "import threading; from samples import classes; from widemargin import SVC\n"
        "def fit():\n"
        "    threading.main_thread().join()\n"
        "    print(SVC(n_jobs=2).fit(*classes(7000)).fit_status_)\n"
        "threading.Thread(target=fit).start()"
    )
    assert run(code) == "0"


@pytest.fixture
def package_copy(tmp_path):
    source, ignored = Path(widemargin.__file__).parent, shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, tmp_path / "widemargin", ignore=ignored)


def test_no_writable_folder(package_copy, tmp_path):
    # A file in a folder's place stops even an administrator from writing.
    for folder in [package_copy, *package_copy.glob("*/")]:
        (folder / "__pycache__").touch()
    blocked = str(package_copy / "__pycache__")
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "LOCALAPPDATA", "NUMBA_CACHE_DIR"], blocked)
    code = "from widemargin import SVC; print(SVC().fit([[0], [1]], [5, 7]).predict([[0.9]]))"
    assert run(code, tmp_path, **homes) == "[7]"
    assert not list(tmp_path.rglob("*.nbi"))


def test_the_cache_is_used_until_any_compiled_source_changes(package_copy, tmp_path):
    code = (
        "import numpy as np; from widemargin.compute import rows\n"
        "rows.dot_rows(rows.as_rows(np.eye(2)), np.arange(2), np.ones(2), np.empty(2))\n"
        "print(len(rows.dot_rows.stats.cache_hits))"
    )
    cache = {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    assert [run(code, tmp_path, **cache) for _ in range(2)] == ["0", "1"]
    with (package_copy / "compute" / "simd.py").open("a") as helper:
        helper.write("# edited\n")
    assert run(code, tmp_path, **cache) == "0"
