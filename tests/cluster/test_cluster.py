"""One module, so that its tests share one cluster of two worker processes on loopback."""

import json
import os
import pickle
import subprocess
import sys
from unittest import mock

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
import samples
from commands import refusal, run
from distributed import get_task_stream
from sklearn.base import clone

import widemargin as wm
from widemargin.cluster import shards
from widemargin.cluster.connection import connect
from widemargin.compute.threads import count_threads


@pytest.fixture(scope="module")
def client():
    with connect("local", n_jobs=2) as connected:
        yield connected


def objectives(model):
    return np.array([solution.primal_objective for solution in model.solutions_])


def awkward(X, y):
    """Sort by target, and cut so that partitions are empty, tiny, or of one class."""
    order, n = np.argsort(y, kind="stable"), len(y)
    chunks = (0, n // 4, 1, 0, n // 2, n - n // 4 - n // 2 - 1)
    X, y = X[order], y[order]
    return X, y, da.from_array(X, (chunks, 3)), da.from_array(y, n // 3)


@pytest.mark.parametrize(
    "model",
    [
        wm.LandmarkSVC(20, class_weight="balanced"),
        wm.LandmarkSVR(20, selection="kmeans"),
        wm.LinearSVC(),
        wm.LinearSVR(epsilon=0.1),
        wm.LinearClassifier("log_loss", "elasticnet", alpha=0.01),
    ],
    ids=str,
)
def test_the_objective_is_that_of_one_machine(client, model):
    X, y, *collections = awkward(*samples.problem_for(model, 4000))
    weights = np.where(np.arange(4000) < 1000, 0, 1 + np.arange(4000) % 3)
    here, there = clone(model).fit(X, y, weights), clone(model).fit(*collections, weights)
    assert {solution.status for solution in there.solutions_} == {"optimal"}
    np.testing.assert_allclose(objectives(there), objectives(here), rtol=1e-5)
    if hasattr(here, "landmarks_"):
        np.testing.assert_allclose(there.landmarks_, here.landmarks_, atol=1e-9)


@pytest.mark.parametrize("penalty", ["l2", "l1", "elasticnet", None])
@pytest.mark.parametrize("loss", ["hinge", "modified_huber", "log_loss"])
def test_every_loss_and_penalty_is_solved_from_sums(loss, penalty):
    X, y = samples.classes(3000, 3, n_features=12)
    model = wm.LinearClassifier(loss, penalty, C=0.003)
    with dask.config.set(scheduler="synchronous"):
        parted = clone(model).fit(*awkward(X, y)[2:])
    model.fit(X, y)
    np.testing.assert_allclose(objectives(parted), objectives(model), rtol=1e-5)
    np.testing.assert_array_equal(parted.coef_ == 0, model.coef_ == 0)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_wide_sparse_partitions(loss):
    X, y = samples.words(80)
    with dask.config.set(scheduler="synchronous"):
        parted = wm.LinearSVC(loss=loss).fit(da.from_array(X, (30, -1), asarray=False), y)
    assert objectives(parted) == pytest.approx(objectives(wm.LinearSVC(loss=loss).fit(X, y)), 1e-5)


def test_data_frames_with_text_labels(client):
    X, y = samples.classes(1500, 3)
    table = pd.DataFrame(X, columns=list("abcdefgh")).assign(y=np.array(["x", "y", "z"])[y])
    frame = dd.from_pandas(table, 5)
    frame, table = frame[frame["a"] > -1], table[table["a"] > -1]  # so that lengths are unknown
    model = wm.LandmarkSVC(8, probability=True, tol=0.01)
    there = clone(model).fit(frame.drop(columns="y"), frame["y"])
    here = model.fit(table.drop(columns="y"), table["y"])
    assert there.feature_names_in_.tolist() == list("abcdefgh")
    np.testing.assert_allclose(
        there.predict_proba(frame.drop(columns="y")).compute(),
        here.predict_proba(table.drop(columns="y")),
        atol=0.01,
    )
    accuracy = here.score(table.drop(columns="y"), table["y"])
    assert here.score(frame.drop(columns="y"), frame["y"]) == accuracy


def test_only_small_sums_travel(client):
    X = da.random.default_rng(0).normal(size=(200_000, 6), chunks=(50_000, 6))
    with mock.patch.object(shards, "_add_all", wraps=shards._add_all) as spy:
        wm.LinearSVC(loss="hinge").fit(X, X[:, 0] > X[:, 1] ** 2)
    assert max(len(pickle.dumps(call.args)) for call in spy.call_args_list) < 3000


def test_bad_partitions_are_named(client):
    X, y = samples.classes(100)
    model, rows = wm.LinearSVC().fit(X, y), da.from_array(X, (30, -1))
    with pytest.raises(ValueError, match="NaN"):
        model.fit(da.where(rows > 3, np.nan, rows), y)
    with pytest.raises(ValueError, match=r"inconsistent numbers of samples: \[100, 99\]"):
        model.fit(rows, y[1:])
    with pytest.raises(ValueError, match="greater than one"):
        model.fit(rows, 0 * y)
    with pytest.raises(ValueError, match="continuous"):
        model.fit(rows, rows[:, 0])
    with pytest.raises(ValueError, match="subgradient"):
        wm.LinearClassifier(solver="subgradient").fit(rows, y)
    assert model.score(X, y) > 0.6


@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(probability=True),
        wm.NuSVR(),
        wm.OneClassSVM(),
        wm.LinearClassifier("log_loss"),
        wm.LinearSVR(),
        wm.SVCCV([1], [0.1], cv=2),
        wm.LandmarkFeatures(5),
        wm.TableSVM(C=1, gamma=0.1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_prediction_is_lazy(model):
    X, y = samples.classes(60, 3)
    model.fit(X, y)
    methods = ["predict", "decision_function", "predict_proba", "score_samples"]
    methods += ["transform"] * isinstance(model, wm.LandmarkFeatures)
    for name in filter(lambda name: hasattr(model, name), methods):
        with dask.config.set(scheduler=lambda *_, **__: pytest.fail("It was computed.")):
            answer = getattr(model, name)(da.from_array(X, ((25, 0, 35), 5)))
        np.testing.assert_allclose(answer.compute(scheduler="threads"), getattr(model, name)(X))


def test_an_exact_model_gathers_only_what_is_small():
    X, y = samples.classes(80)
    gathered = wm.SVC().fit(da.from_array(X, 30), da.from_array(y, 30))
    np.testing.assert_array_equal(gathered.dual_coef_, wm.SVC().fit(X, y).dual_coef_)
    for model in wm.SVC(), wm.SVCCV():
        with pytest.raises(ValueError, match=r"too large to gather.*LandmarkSVC"):
            model.fit(da.zeros((10**9, 20)), da.zeros(10**9))


def test_pairs_and_chains_go_to_the_workers(client):
    X, y = samples.classes(400, 4)
    for model, read in (
        (wm.SVC(), lambda model: model.dual_coef_),
        (wm.SVCCV([1, 10], [0.1, 1], cv=2), lambda model: model.cv_results_["mean_test_score"]),
    ):
        with joblib.parallel_config(backend="dask"), get_task_stream() as stream:
            spread = clone(model).fit(X, y)
        np.testing.assert_array_equal(read(spread), read(model.fit(X, y)))
        assert len(stream.data) >= 2  # which worker runs each is up to the scheduler


def test_a_task_takes_one_thread(client):
    def count():
        os.environ.pop("OMP_NUM_THREADS", None)
        return count_threads(None)

    assert client.submit(count).result() == 1


def test_train_on_a_cluster(client, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=900), "kind": rng.choice(["p", "q"], 900)})
    table["y"] = np.where((table.a.abs() > 0.7) ^ (table.kind == "p"), "yes", "no")
    table.loc[:9, "y"] = None
    for at in range(3):
        table[300 * at : 300 * at + 300].to_parquet(tmp_path / f"{at}.parquet")
    words = "train", tmp_path / "*.parquet", "--scheduler", client.scheduler.address, "-C", 10
    words += "--gamma", 1, "--landmarks", 12
    summary = json.loads(run(*words, "-t", "y", "--json", "-o", tmp_path / "m.wm").stdout)
    assert (summary["rows"], summary["unlabelled_rows"], summary["landmarks"]) == (890, 10, 12)
    assert summary["accuracy"] > 0.95
    assert 140 < summary["held_out_rows"] < 220
    assert (
        "probability_yes"
        in run("predict", tmp_path / "m.wm", tmp_path / "1.parquet", "--proba").stdout
    )
    assert "--target" in refusal(*words)


def test_importing_never_loads_dask():
    code = "import sys, widemargin as w; w.LandmarkSVC, w.SVCCV, w.TableSVM; print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"dask", "distributed"} & set(result.stdout.split())


def test_a_killed_worker_changes_nothing(client, monkeypatch):
    X = da.random.default_rng(0).normal(size=(6000, 4), chunks=(1000, 4))
    y, model = X[:, 0] > X[:, 1] ** 2 - 1, wm.LandmarkSVC(15)
    calm, catch_up, replays = clone(model).fit(X, y), shards.Shards.catch_up, []

    def with_a_death(self, session, log, n_sent):
        if self.n_rounds == 15:
            psutil.Process(client.run(os.getpid)[self._homes[0]]).kill()
        before, answer = self.n_rounds, catch_up(self, session, log, n_sent)
        replays.append(self.n_rounds - before - 1)
        return answer

    monkeypatch.setattr(shards.Shards, "catch_up", with_a_death)
    model.fit(X, y)
    assert any(replays)
    np.testing.assert_allclose(model.landmark_coef_, calm.landmark_coef_, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("kind", ["text", "linear", "rbf"])
def test_a_table_in_partitions(kind):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(500, 2)), columns=["a", "b"]).eval("y = 100 * a + b")
    if kind == "text":
        words = rng.integers(1500, size=(500, 12))
        notes = [" ".join([f"w{n}" for n in row]) for row in words]
        table = pd.DataFrame(
            {"note": np.where(table.a > 0, "good ", "bad ") + notes, "y": table.a > 0}
        )
    options = {"text": "note"} if kind == "text" else {"kernel": kind, "gamma": 0.01}
    with dask.config.set(scheduler="synchronous"):
        model = wm.TableSVM("y", C=1000, landmarks=20, **options).fit(dd.from_pandas(table, 3))
    assert model.scores_["accuracy" if kind == "text" else "r2"] > 0.95
    assert model.score(table) > 0.95
    assert (model.n_rows_, bool(model.landmarks_reason_)) == (500, kind == "rbf")


@pytest.mark.parametrize("is_coarse", [False, True])
def test_copies_are_held_out_together_unless_they_are_chance(is_coarse):
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(150, 2)) if is_coarse else rng.normal(size=(150, 4))
    y = X[:, 0] == X[:, 1] if is_coarse else rng.random(150) < 0.5
    table = pd.DataFrame(X).rename(columns="x{}".format).assign(y=y)
    table = pd.concat([table] * 5, ignore_index=True).assign(id=range(750))
    with dask.config.set(scheduler="synchronous"):
        model = wm.TableSVM("y", C=100, gamma=9, landmarks=150).fit(dd.from_pandas(table, 3))
    assert model.score(table) > 0.99
    assert model.scores_["accuracy"] > 0.99 if is_coarse else model.scores_["accuracy"] < 0.75


def test_partitions_are_shared_out_by_threads():
    groups = shards._balanced({"a": list(range(8))}, [100] * 8, {"a": 1, "b": 3})
    assert {worker: len(group) for worker, group in groups.items()} == {"a": 2, "b": 6}
    assert shards._balanced({"a": [0, 1], "b": [2]}, [9] * 3, {"a": 1, "b": 1})["a"] == [0, 1]
