"""LIBSVM's text format: a label on each line, then `index:value` pairs in ascending order.

A model file lists its support vectors in the same way, with several numbers for the label.
Only NumPy and SciPy are imported: scikit-learn takes longer to load than most predictions do.
"""

import codecs
import math
import re
from collections.abc import Iterable, Iterator
from typing import IO, NamedTuple

import numpy as np
from scipy import sparse

from widemargin.arrays import Array, Indices, Matrix, Vector
from widemargin.files import FileError, PathLike, open_bytes

WIDTH = 2**31 - 1  # indices are C ints; every matrix here has a column for each
_BLOCK_BYTES = 2**22
_LONGEST_LINE = 2**28
_IGNORED = re.compile(rb"#[^\n]*|qid:\d+")  # SVMlight's additions


class Rows(NamedTuple):
    """Lines of a file. Feature i is column i of X, so column 0 is usually empty."""

    leading: Matrix
    X: sparse.csr_array
    lines: Indices

    @property
    def labels(self) -> Vector:
        return self.leading[:, 0]


def read_data(path: PathLike) -> Rows:
    """Return all the rows of a data file."""
    return join(read_blocks(path))


def read_blocks(path: PathLike) -> Iterator[Rows]:
    """Yield the rows of a data file, a few megabytes at a time."""
    with open_bytes(path) as stream:
        block = None
        for block in parse_blocks(stream, path):
            yield block
    if block is None:
        raise FileError.at(path, "the file has no rows.")


def join(blocks: Iterable[Rows]) -> Rows:
    leading, matrices, lines = zip(*blocks, strict=True)
    return Rows(np.vstack(leading), sparse.vstack(matrices, "csr"), np.concatenate(lines))


def parse_blocks(
    stream: IO[bytes], path: PathLike, n_leading: int = 1, line: int = 1
) -> Iterator[Rows]:
    """Yield the rest of a stream, whose next line has the number `line`."""
    while text := stream.read(_BLOCK_BYTES):
        rest = stream.readline(_LONGEST_LINE)
        if len(rest) == _LONGEST_LINE:
            raise FileError.at(path, "a line is over 256 MB long. Is this a LIBSVM file?")
        text = (text + rest).removeprefix(codecs.BOM_UTF8)
        if b"\r" in text:
            text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"#" in text or b"q" in text:
            text = _IGNORED.sub(b"", text)
        if text.strip():
            try:
                yield _parse(text, n_leading, line)
            except ValueError:
                raise _find_fault(text, n_leading, line, path) from None
        line += text.count(b"\n")


def _parse(text: bytes, n_leading: int, first_line: int) -> Rows:
    """Read whole lines at once. Any fault raises a bare ValueError."""
    codes = np.frombuffer(text + b"\n", np.uint8)
    is_gap = (codes <= ord(" ")) | (codes == ord(":"))
    ends = np.flatnonzero(is_gap[1:] > is_gap[:-1]) + 1
    numbers = np.fromstring(text.replace(b":", b" "), sep=" ")
    counts = np.diff(ends.searchsorted(np.flatnonzero(codes == ord("\n")), "right"), prepend=0)
    lines = np.flatnonzero(counts)
    counts = counts[lines]
    n_pairs, odd = np.divmod(counts - n_leading, 2)
    if len(numbers) != len(ends) or odd.any() or (n_pairs < 0).any():
        raise ValueError
    leading = (np.cumsum(counts) - counts)[:, np.newaxis] + np.arange(n_leading)
    is_paired = np.ones(len(numbers), bool)
    is_paired[leading] = False
    indices, values = numbers[is_paired].reshape(-1, 2).T
    if not (
        np.isfinite(numbers).all()
        and np.array_equal(ends[is_paired][::2], np.flatnonzero(codes == ord(":")))
        and np.all((indices >= 0) & (indices < WIDTH) & (indices == np.floor(indices)))
    ):
        raise ValueError
    starts = np.concatenate([[0], np.cumsum(n_pairs)]).astype(np.int32)
    X = sparse.csr_array((values.copy(), indices.astype(np.int32), starts), (len(lines), WIDTH))
    if not X.has_canonical_format:
        raise ValueError
    return Rows(numbers[leading], X, first_line + lines)


def _find_fault(text: bytes, n_leading: int, first_line: int, path: PathLike) -> FileError:
    for line, content in enumerate(text.decode(errors="replace").split("\n"), first_line):
        if (words := content.split()) and (problem := _fault(words, n_leading)):
            return FileError.at(path, f"{problem}. Lines look like '1 3:0.5 7:2'.", line)
    return FileError.at(path, "this is not LIBSVM text, whose lines look like '1 3:0.5 7:2'.")


def _fault(words: list[str], n_leading: int) -> str | None:
    if len(words) < n_leading:
        return f"the line has fewer than {n_leading} coefficients"
    for word in words[:n_leading]:
        if not _is_finite(word):
            return f"the label {word[:40]!r} is not a number"
    previous = -1
    for word in words[n_leading:]:
        index, _, value = word.partition(":")
        if not (re.fullmatch("[0-9]{1,10}", index) and int(index) < WIDTH and _is_finite(value)):
            return f"{word[:40]!r} is not an index and a finite number"
        if int(index) <= previous:
            return f"index {index} follows {previous}, but indices must ascend"
        previous = int(index)
    return None


def _is_finite(word: str) -> bool:
    try:
        return word.isascii() and "_" not in word and math.isfinite(float(word))
    except ValueError:
        return False


def used_features(*matrices: sparse.csr_array) -> Array:
    """Return the indices that occur, in order. There is always one, since models need a column."""
    indices = np.concatenate([X.indices for X in matrices])
    if not len(indices):
        return np.ones(1, np.intp)
    is_compact = indices.max() <= len(indices)
    return np.flatnonzero(np.bincount(indices)) if is_compact else np.unique(indices)


def select(X: sparse.csr_array, features: Array) -> sparse.csr_array:
    """Return X[:, features] for ascending features, at no cost for the columns that X lacks."""
    columns = features.searchsorted(X.indices).astype(X.indices.dtype)
    kept = np.append(features, -1)[columns] == X.indices
    starts = np.concatenate([[0], np.cumsum(kept)])[X.indptr].astype(X.indptr.dtype)
    return sparse.csr_array((X.data[kept], columns[kept], starts), (X.shape[0], len(features)))


def format_rows(leading: Matrix, X: sparse.csr_array, value_format: str) -> str:
    """Return lines as LIBSVM writes them, with a space after each number."""
    head, pair = "%.17g " * leading.shape[1], f"%d:{value_format} "
    layout = "".join([f"{head}{pair * length}\n" for length in np.diff(X.indptr).tolist()])
    pairs = np.column_stack([X.indices, X.data]).ravel()
    places = np.repeat(2 * X.indptr[:-1].astype(np.intp), leading.shape[1])
    return layout % tuple(np.insert(pairs, places, leading.ravel()).tolist())
