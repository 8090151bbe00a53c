"""LIBSVM text as a table."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from widemargin.arrays import Array
from widemargin.files import PathLike
from widemargin.libsvm.data import Rows, read_blocks, read_data, select, used_features
from widemargin.tables.formats import LIBSVM_FEATURE, LIBSVM_LABEL, LIBSVM_NOTE


class LibsvmText:
    """The label, then a sparse column for each feature that occurs: x1, x2 and so on."""

    has_header = True
    spare: Collection[str] = ()

    def __init__(self, path: PathLike, expected: Sequence[str]) -> None:
        self._path = path
        self.notes = [LIBSVM_NOTE]
        self._whole = None if expected else read_data(path)
        if self._whole is None:
            indices = [int(name[1:]) for name in expected if LIBSVM_FEATURE.fullmatch(name)]
            self._features: Array = np.unique(np.array(indices, np.intp))
        else:
            self._features = used_features(self._whole.X)
        self.names = [LIBSVM_LABEL, *(f"x{index}" for index in self._features.tolist())]

    def chunks(self, as_text: Collection[str]) -> Iterator[pd.DataFrame]:
        return map(self._frame, read_blocks(self._path) if self._whole is None else [self._whole])

    def _frame(self, rows: Rows) -> pd.DataFrame:
        labels = _labels(rows)
        X = select(rows.X, self._features).tocsc()
        frame = pd.DataFrame.sparse.from_spmatrix(X, labels.index, self.names[1:])
        return pd.concat([labels, frame], axis=1)

    def matrices(self, names: Sequence[str]) -> Iterator[tuple[sparse.csr_array, pd.DataFrame]]:
        """Yield these features and the labels, without a data frame's cost for each column."""
        columns = pd.Index(self.names[1:]).get_indexer(names)
        for rows in read_blocks(self._path):
            yield select(rows.X, self._features)[:, columns], _labels(rows)


def _labels(rows: Rows) -> pd.DataFrame:
    return pd.DataFrame({LIBSVM_LABEL: rows.labels}, pd.Index(rows.lines, name="line"))
