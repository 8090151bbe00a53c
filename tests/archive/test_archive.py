import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
import samples
from sample_tables import QUICK, passengers
from scipy import sparse
from sklearn import svm
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, RobustScaler

from widemargin import SVC, SVCCV, SVR, LandmarkSVC, LinearClassifier, TableSVM, load, save

X, Y = samples.classes(60, 3)
WORDS = np.array(["\u00e9t\u00e9", "no", "=yes"])[Y]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.wm"


def assert_same(found, expected):
    """Compare two graphs of objects, types included."""
    if isinstance(expected, np.generic):
        expected = expected.item()
    assert type(found) is type(expected)
    if sparse.issparse(expected):
        assert (found != expected).nnz == 0
    elif isinstance(expected, dict):
        assert found.keys() == expected.keys() - {"_memory"}
        assert_same(list(found.values()), [expected[key] for key in found])
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(found, expected, strict=True)
    elif isinstance(expected, np.random.RandomState):
        assert_same(found.get_state(), expected.get_state())
    elif hasattr(expected, "__dict__"):
        assert_same(vars(found), vars(expected))
    else:
        np.testing.assert_equal(found, expected)


@pytest.mark.parametrize(
    ("model", "X", "y"),
    [
        (SVC(probability=True, class_weight={0: 2.0}, random_state=np.random.RandomState(1)), X, Y),
        (SVC(C=np.inf, gamma=5.0, multi_class="ovr"), pd.DataFrame(X).add_prefix("x"), WORDS),
        (SVC(kernel="sigmoid"), sparse.csr_matrix(X), WORDS.astype(object)),
        (SVR(kernel="precomputed"), X @ X.T / 20, Y),
        (SVCCV([1, 4], ["scale", 0.1], cv=StratifiedKFold(2), preprocessor=RobustScaler()), X, Y),
        (make_pipeline(MinMaxScaler(), MaxAbsScaler(), Normalizer(), SVR()), X, Y),
        (TableSVM("Survived", **QUICK), passengers(40), None),
        (LinearClassifier(solver="subgradient", max_iter=5), X, Y),
    ],
    ids=range(8),
)
def test_a_model_comes_back_whole(path, model, X, y):
    save(model.fit(X, y), path)
    loaded = load(path)
    assert_same(loaded, model)
    for method in "predict", "decision_function", "predict_proba":
        if hasattr(model, method):
            assert_same(getattr(loaded, method)(X), getattr(model, method)(X))
    loaded.fit(X, y)


def test_a_stream_goes_on_after_loading(path):
    save(model := LinearClassifier().partial_fit(X[:30], Y[:30], [0, 1, 2]).sparsify(), path)
    found, expected = (each.partial_fit(X[30:], Y[30:]) for each in (load(path), model))
    assert found.coef_ == pytest.approx(expected.coef_, abs=1e-3)


def test_what_cannot_be_saved_leaves_the_old_file(path):
    path.write_text("old")
    with pytest.raises(TypeError, match=r"SVC\.kernel cannot be saved"):
        save(SVC(kernel=lambda a, b: a @ b.T).fit(X, Y), path)
    with pytest.raises(TypeError, match="cannot be saved"):
        save(svm.SVC().fit(X, Y), path)
    with pytest.raises(NotFittedError):
        save(SVC(), path)
    assert [each.read_text() for each in path.parent.iterdir()] == ["old"]


def rewrite(path, change):
    """Save a model, and let `change` edit its manifest and its members."""
    save(SVC().fit(sparse.csr_array(X), Y), path)
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(members["model.json"])
    change(manifest, members)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | {"model.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)


def npy(array):
    np.save(content := io.BytesIO(), array)
    return content.getvalue()


def shift_indices(manifest, members):
    name = f"arrays/{manifest['model']['attributes']['support_vectors_']['indices']['number']}.npy"
    members[name] = npy(np.load(io.BytesIO(members[name])) + 1000)


def hollow(dtype, shape):
    """Return a change that leaves an array with this shape, but without a byte of content."""

    def change(manifest, members):
        node = manifest["model"]["attributes"]["n_support_"]
        header = {"descr": dtype, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(content := io.BytesIO(), header)
        members[f"arrays/{node['number']}.npy"], node["shape"] = content.getvalue(), shape

    return change


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest, _: manifest.update(version=2, model=None), "newer release"),
        (lambda manifest, _: manifest.update(format="other"), "not a widemargin model"),
        (lambda manifest, _: manifest.update(model=[1]), "damaged"),
        (lambda manifest, _: manifest["model"].update(type="os.getcwd"), "does not know"),
        (lambda manifest, _: manifest["model"]["attributes"].update(predict=1), "'predict'"),
        (lambda _, members: members.pop("arrays/1.npy"), "damaged"),
        (lambda _, members: members.update({"arrays/0.npy": npy(np.zeros(9))}), "0.npy is not"),
        (lambda _, members: members.update({"arrays/0.npy": npy(np.array([{}, {}]))}), "0.npy"),
        (shift_indices, "damaged"),
        (hollow("<U0", (2**31,)), "npy is not"),
        (hollow("<i4", (2**34, 0)), "npy is not"),
    ],
)
def test_an_altered_file_is_refused(path, change, cause):
    rewrite(path, change)
    with pytest.raises(ValueError, match=f"model.wm: .*{cause}"):
        load(path)


def test_an_oversized_file_and_a_pickle_are_refused(path):
    save(model := SVC().fit(X, Y), path)
    with pytest.raises(ValueError, match=r"too large.*max_bytes"):
        load(path, max_bytes=1000)
    path.write_bytes(pickle.dumps(model))
    with pytest.raises(ValueError, match="not a widemargin model"):
        load(path)


def test_no_damage_gives_another_model(path):
    save(SVC().fit(X, Y), path)
    content, expected, rng = path.read_bytes(), load(path), np.random.default_rng(0)
    refusals = []
    for at in rng.integers(len(content), size=150):
        flipped = content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]
        for damaged in flipped, content[:at]:
            path.write_bytes(damaged)
            try:
                assert_same(load(path), expected)
            except ValueError as error:
                refusals.append(str(error))
    assert len(refusals) > 250
    assert all(message.startswith(str(path)) for message in refusals)


def test_landmarks_may_be_rows_of_a_data_frame(path):
    frame = pd.DataFrame(X).add_prefix("x")
    save(model := LandmarkSVC(frame[:9]).fit(frame, Y), path)
    np.testing.assert_array_equal(load(path).landmarks, X[:9])
    np.testing.assert_array_equal(load(path).predict(frame), model.predict(frame))
