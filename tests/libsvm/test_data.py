import gzip

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from widemargin.files import FileError
from widemargin.libsvm import data
from widemargin.libsvm.scores import Tally


def test_blocks_join_up_to_what_scikit_learn_reads(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "_BLOCK_BYTES", 300)
    rng = np.random.default_rng(0)
    X = sparse.random_array((80, 30), density=0.1, rng=rng, format="csr") * 10.0 ** rng.integers(
        -30, 30, 30
    )
    with gzip.open(path := tmp_path / "data.gz", "wb") as file:
        dump_svmlight_file(
            X.toarray(), rng.standard_normal(80), file, comment="a", query_id=np.arange(80)
        )
    expected, labels = load_svmlight_file(path, zero_based=True)
    rows = data.read_data(path)
    assert np.array_equal(rows.labels, labels)
    assert np.array_equal(data.select(rows.X, np.arange(30)).toarray(), expected.toarray())


def test_a_fault_in_a_later_block_has_its_line(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "_BLOCK_BYTES", 50)
    (path := tmp_path / "data").write_text("1 1:1\n\n" * 40 + "1 1:\n")
    with pytest.raises(FileError, match="line 81:"):
        data.read_data(path)


def test_a_tally_of_large_targets_in_blocks():
    noise = np.random.default_rng(0).standard_normal((2, 90))
    predicted, targets, tally = 1e9 + noise[0], 1e9 + noise.sum(axis=0), Tally()
    for rows in np.split(np.arange(90), [7, 50]):
        tally.add(predicted[rows], targets[rows])
    assert tally.squared_correlation == pytest.approx(np.corrcoef(predicted, targets)[0, 1] ** 2)
    assert tally.mean_squared_error == pytest.approx(np.square(noise[1]).mean())
