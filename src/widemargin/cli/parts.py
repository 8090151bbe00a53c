"""Reading training data: from one file, from several, or on a cluster."""

import glob
from pathlib import Path
from typing import Any

import pandas as pd

from widemargin import read_table
from widemargin.files import FileError
from widemargin.tables.formats import LIBSVM_NOTE
from widemargin.tables.names import list_names
from widemargin.tables.parquet import import_pyarrow


def find_files(data: Path) -> list[Path]:
    """Return the files that a pattern such as parts/*.parquet names, or else the one given."""
    if data.exists() or glob.escape(str(data)) == str(data):
        return [data]
    if not (names := sorted(glob.glob(str(data), recursive=True))):
        raise FileError.at(data, "no file matches this pattern.")
    return list(map(Path, names))


def read_files(files: list[Path], options: dict[str, Any]) -> pd.DataFrame:
    """Return the rows of all the files as one table."""
    first = read_table(files[0], **options)
    if len(files) == 1:
        return first
    rest = (_read_like(list(first.columns), file, options) for file in files[1:])
    table = pd.concat([first, *rest], ignore_index=True)
    table.attrs = first.attrs | {"notes": [f"{len(files):,} files", *first.attrs["notes"]]}
    return table


def _read_like(names: list[str], file: Path, options: dict[str, Any]) -> pd.DataFrame:
    table = read_table(file, **options)
    if differing := set(names) ^ set(table.columns):
        problem = f"its columns differ from the first file's, such as {min(differing)!r}."
        raise FileError.at(file, problem)
    return table


def read_on_cluster(
    files: list[Path], options: dict[str, Any]
) -> tuple[list[Any], list[str], list[str]]:
    """Return delayed tables, their columns, and notes. The workers must see the same paths."""
    import dask

    paths, notes = [file.resolve() for file in files], [f"{len(files):,} files"] * (len(files) > 1)
    if all(file.suffix == ".parquet" for file in files) and not options["missing"]:
        import_pyarrow()
        import dask.dataframe as dd

        # Dask cuts a large file at its row groups.
        frame = dd.read_parquet(list(map(str, paths)), index=False)
        return frame.to_delayed(), list(frame.columns), [*notes, "Parquet"]
    first = dask.delayed(read_table)(paths[0], **options).persist()
    names, own = dask.delayed(lambda table: (list(table.columns), table.attrs["notes"]))(
        first
    ).compute()
    rest = [dask.delayed(_read_like)(names, path, options) for path in paths[1:]]
    return [first, *rest], names, [*notes, *own]


def check_target(target: str | None, names: list[str], notes: list[str]) -> None:
    """Only LIBSVM's format says which column is the target."""
    if target is None and LIBSVM_NOTE not in notes:
        columns = list_names(names)
        raise ValueError(f"name the column to predict with --target. The columns are {columns}.")
