"""save and load."""

import json
import math
import zipfile
import zlib
from functools import cache, partial
from typing import IO, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

import widemargin
from widemargin.archive.values import ARRAY_KINDS, Encoder, UnknownTypeError, decode
from widemargin.arrays import Array
from widemargin.files import FileError, PathLike, replacing

FORMAT, VERSION = "widemargin model", 1
MAX_BYTES = 2**32
_MANIFEST = "model.json"
_MOST_MANIFEST_BYTES = 2**28
_SIGNS_OF_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError),
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
)


def save(model: BaseEstimator, path: PathLike) -> None:
    """Write a fitted model to a file of JSON and arrays, which every later release can load.

    The file appears whole or not at all, and the same model always gives the same bytes.

    Parameters
    ----------
    model : fitted estimator
        One of ours, alone or in a Pipeline with scikit-learn's scalers.
    path : str or path
        The file, usually named `*.wm`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> from widemargin import SVC, load, save
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "model.wm")
    ...     save(SVC().fit([[0], [1], [4], [5]], ["no", "no", "yes", "yes"]), path)
    ...     load(path).predict([[4.5]]).tolist()
    ['yes']
    """
    if not isinstance(model, BaseEstimator):
        raise TypeError(f"save takes a model and then a path, not a {type(model).__name__} first.")
    encoder = Encoder()
    tree = encoder.encode(model, type(model).__name__)
    check_is_fitted(model)
    head = {"format": FORMAT, "version": VERSION, "written_by": widemargin.__version__}
    manifest = json.dumps(head | {"model": tree}, allow_nan=False, separators=(",", ":")).encode()
    if len(manifest) > _MOST_MANIFEST_BYTES:
        raise FileError.at(path, "the model's names and words exceed the format's 256 MB.")
    with replacing(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        with _create(archive, _MANIFEST) as member:
            member.write(manifest)
        for number, array in enumerate(encoder.arrays):
            with _create(archive, _array_name(number)) as member:
                np.lib.format.write_array(member, array, (1, 0), allow_pickle=False)


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def _create(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    # The date is fixed. Nothing is deflated, which is many times slower and hardly shrinks floats.
    entry = zipfile.ZipInfo(name)
    entry.create_system, entry.external_attr = 3, 0o644 << 16
    return archive.open(entry, "w", force_zip64=True)


def load(path: PathLike, *, max_bytes: int = MAX_BYTES) -> Any:
    """Read a model that `save` wrote. No code in the file is run, since it can hold none.

    Parameters
    ----------
    path : str or path
        The file.
    max_bytes : int, default=2**32
        A file that would unpack to more is refused before it is read.

    Returns
    -------
    model : fitted estimator

    Raises
    ------
    ValueError
        If the file is damaged, too large, from a newer release, or not a model file.
    """
    with open(path, "rb") as stream:
        if (start := stream.read(8))[:2] != b"PK":
            hint = "Make one with 'widemargin train'."
            if start == b"svm_type":
                hint = "It is LIBSVM's; use 'widemargin libsvm predict'."
            raise FileError.at(path, f"this is not a widemargin model file. {hint}")
        try:
            with zipfile.ZipFile(stream) as archive:
                return _read(archive, path, max_bytes)
        except FileError:
            raise
        except UnknownTypeError as error:
            problem = f"the model holds a {str(error)[:60]!r}, which this release does not know."
            raise FileError.at(path, f"{problem} Upgrade widemargin.") from None
        except _SIGNS_OF_DAMAGE as error:
            cause = " ".join(str(error).split())[:120] or type(error).__name__
            problem = f"the model file is damaged ({cause}). Copy it again, or train again."
            raise FileError.at(path, problem) from None


def _read(archive: zipfile.ZipFile, path: PathLike, max_bytes: int) -> Any:
    if _MANIFEST not in archive.namelist():
        raise FileError.at(path, f"this is not a widemargin model file: it has no {_MANIFEST}.")
    # A member is never read past the size that it declares.
    entries, manifest_size = archive.infolist(), archive.getinfo(_MANIFEST).file_size
    if (size := sum(entry.file_size for entry in entries)) > max_bytes:
        problem = (
            f"the model is too large: {size:,} bytes unpacked, past the limit of {max_bytes:,}."
        )
        raise FileError.at(path, f"{problem} If you trust it, raise max_bytes of widemargin.load.")
    if manifest_size > _MOST_MANIFEST_BYTES:
        raise FileError.at(path, f"the model is too large: its {_MANIFEST} is past 256 MB.")
    if any(
        entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries
    ):
        raise ValueError("unknown compression")
    with archive.open(_MANIFEST) as member:
        manifest = json.loads(member.read(manifest_size))
    if manifest["format"] != FORMAT:
        raise FileError.at(path, "this is not a widemargin model file.")
    if manifest["version"] > VERSION:
        raise FileError.at(
            path,
            f"the model is from a newer release: its format is version {manifest['version']}, and "
            f"widemargin {widemargin.__version__} reads up to {VERSION}. Upgrade widemargin.",
        )
    model = decode(manifest["model"], cache(partial(_read_array, archive, max_bytes)))
    check_is_fitted(model)
    return model


def _read_array(
    archive: zipfile.ZipFile, max_bytes: int, number: int, shape: tuple[int, ...]
) -> Array:
    entry = archive.getinfo(_array_name(number))
    with archive.open(entry) as member:
        np.lib.format.read_magic(member)
        own_shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        size = member.tell() + math.prod(own_shape) * dtype.itemsize
        # An array of no bytes can have any shape, and whatever is computed from it has that too.
        extent = math.prod(filter(None, own_shape)) * dtype.itemsize
        is_plain = dtype.kind in ARRAY_KINDS and 0 < extent <= max_bytes
        if not is_plain or own_shape != shape or size != entry.file_size:
            raise ValueError(f"{entry.filename} is not the array that it should be")
        member.seek(0)
        array = np.lib.format.read_array(member, allow_pickle=False)
    return array.astype(dtype.newbyteorder("="), copy=False)
