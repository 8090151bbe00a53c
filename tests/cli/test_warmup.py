import os
import subprocess
import sys
from pathlib import Path

from numba import njit

from widemargin.cli.messages import COMPILING, reporting

# Loading from the disk counts as compiling does, so that other tests' cache hides nothing.
USE_AFTER_WARMUP = """
import sys
import numpy as np
from numba.core.dispatcher import Dispatcher
from sample_tables import messages, passengers
from samples import classes, curve, words
from widemargin import SVC, SVR, LinearSVC, OneClassSVM, TableSVM
from widemargin.cli.app import app

def loaded():
    found = [each for name in list(sys.modules) if name.startswith("widemargin")
             for each in vars(sys.modules[name]).values() if isinstance(each, Dispatcher)]
    return {(each.__name__, types) for each in found for types in each.signatures}

app(["warmup"], standalone_mode=False)
before = loaded()
assert before
for X, y in classes(200, 3), classes(3000), words(500):
    for dtype in np.float32, np.float64:
        for model in SVC(), SVR(), OneClassSVM(), LinearSVC():
            model.fit(X.astype(dtype), y).predict(X)
TableSVM("Survived").fit(passengers()).predict_proba(passengers())
TableSVM("kind").fit(messages(300)).predict(messages(9))
assert loaded() == before, loaded() - before
"""


def test_ordinary_use_compiles_nothing_after_warmup():
    paths = os.pathsep.join([str(Path(__file__).parents[1]), *sys.path])
    command, environment = [sys.executable, "-c", USE_AFTER_WARMUP], {"PYTHONPATH": paths}
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    double = njit(lambda x: 2 * x)
    for expected in [COMPILING], []:
        with reporting():
            double(1), double(1.5)
        assert capsys.readouterr().err.splitlines() == expected
