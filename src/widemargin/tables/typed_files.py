"""Formats that say what their columns are: Parquet, and LIBSVM text."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from widemargin.arrays import Array
from widemargin.files import FileError, PathLike, open_bytes
from widemargin.libsvm.data import Rows, read_blocks, read_data, select, used_features
from widemargin.tables.names import distinct_names

LIBSVM_LABEL, LIBSVM_NOTE = "label", "LIBSVM text"
_CELLS_AT_ONCE = 2**21
_LIBSVM_LINE = re.compile(rb"[ \t]*([-+.\deE]+)((?:[ \t]+(?:qid|\d+):[-+.\deE]*)*)[ \t]*(#.*)?")


def import_pyarrow(path: PathLike) -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        problem = "Parquet needs pyarrow. Run: pip install 'widemargin[parquet]'"
        raise FileError.at(path, problem) from None
    return pyarrow


class Parquet:
    has_header = True
    spare: Collection[str] = ()

    def __init__(self, path: PathLike) -> None:
        self._path = path
        self.notes = ["Parquet"]
        with self._open() as file:
            stored = file.schema_arrow.names
        self._stored = [name for name in stored if not name.startswith("__index_level_")]
        self.names = distinct_names(self._stored)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        pyarrow = import_pyarrow(self._path)
        with open_bytes(self._path) as stream:
            is_compressed = not isinstance(stream, io.BufferedReader)  # and so slow to seek in
            try:
                content = io.BytesIO(stream.read()) if is_compressed else stream
                yield pyarrow.parquet.ParquetFile(content)
            except (pyarrow.ArrowException, OSError) as error:
                problem = f"the Parquet file is damaged ({str(error).strip()}). Copy it again."
                raise FileError.at(self._path, problem) from None

    def chunks(self, as_text: Collection[str]) -> Iterator[pd.DataFrame]:
        with self._open() as file:
            size = 1 + _CELLS_AT_ONCE // (1 + len(self.names))
            for batch in file.iter_batches(size, columns=self._stored):
                # Whole numbers beside blanks would become floats, and long ids lose digits.
                frame = batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)
                yield frame.set_axis(self.names, axis=1)


def is_libsvm(start: bytes) -> bool:
    """Whether a file starts as LIBSVM text. Not every line need fit: slips are named later."""
    lines = start.removeprefix(b"\xef\xbb\xbf").splitlines()[:20]
    matches = [
        _LIBSVM_LINE.fullmatch(line[:2000].rpartition(b" ")[0] if len(line) > 2000 else line)
        for line in lines
        if line.strip() and not line.startswith(b"#")
    ]
    fitting = [match for match in matches if match]
    return 2 * len(fitting) > len(matches) and any(match[2] for match in fitting)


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
