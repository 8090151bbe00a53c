"""Parquet files, through the optional pyarrow."""

import io
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from widemargin.extras import needs_extra
from widemargin.files import FileError, PathLike, open_bytes
from widemargin.tables.names import distinct_names

_CELLS_AT_ONCE = 2**21


def import_pyarrow() -> Any:
    with needs_extra("parquet", "pyarrow"):
        import pyarrow.parquet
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
        pyarrow = import_pyarrow()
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
