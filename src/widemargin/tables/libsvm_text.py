"""LIBSVM text as a table."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from widemargin.arrays import Array
from widemargin.files import PathLike
from widemargin.libsvm.data import Rows, read_blocks, read_data, select, used_features
from widemargin.tables.formats import LIBSVM_LABEL, LIBSVM_NOTE


class LibsvmText:
    """The label, then a sparse column for each feature that occurs: x1, x2 and so on."""

    has_header = True
    spare: Collection[str] = ()

    def __init__(self, path: PathLike, expected: Sequence[str]) -> None:
        self._path = path
        self.notes = [LIBSVM_NOTE]
        self._whole = None if expected else read_data(path)
        if self._whole is None:
            indices = [int(name[1:]) for name in expected if re.fullmatch(r"x[0-9]{1,10}", name)]
            self._features: Array = np.unique(np.array(indices, np.intp))
        else:
            self._features = used_features(self._whole.X)
        self.names = [LIBSVM_LABEL, *(f"x{index}" for index in self._features.tolist())]

    def chunks(self, as_text: Collection[str]) -> Iterator[pd.DataFrame]:
        return map(self._frame, read_blocks(self._path) if self._whole is None else [self._whole])

    def _frame(self, rows: Rows) -> pd.DataFrame:
        X, index = select(rows.X, self._features).tocsc(), pd.Index(rows.lines, name="line")
        frame = pd.DataFrame.sparse.from_spmatrix(X, index, self.names[1:])
        labels = pd.Series(rows.labels, index, name=LIBSVM_LABEL)
        return pd.concat([labels, frame], axis=1)
