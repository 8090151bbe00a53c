"""Opening files: input that may be compressed, and output that is whole or absent."""

import bz2
import gzip
import io
import lzma
import os
import secrets
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ": lzma.open,
}


class FileError(ValueError):
    """A file's content cannot be used. The message names the file, and the line if known."""

    @classmethod
    def at(cls, path: PathLike, problem: str, line: int | None = None) -> "FileError":
        return cls(f"{path}{'' if line is None else f', line {line}'}: {problem}")


@contextmanager
def open_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file for reading, through gzip, bzip2 or xz if it starts as they do."""
    with open(path, "rb") as raw:
        start = raw.peek(8)
        opener = next((o for magic, o in _DECOMPRESSORS.items() if start.startswith(magic)), None)
        if opener is None:
            yield raw
            return
        try:
            with opener(raw) as stream:
                yield stream
        except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
            if getattr(error, "errno", None):  # the system's complaint, not the decompressor's
                raise
            problem = f"the compressed file is damaged or cut short ({error}). Copy it again."
            raise FileError.at(path, problem) from None


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only if the block ends without an error."""
    # Standard output may lead to a file that the shell is appending to.
    descriptor = {"/dev/stdout": 1, "/dev/stderr": 2}.get(os.fspath(path))
    if descriptor or (os.path.exists(path) and not os.path.isfile(path)):  # a device or a pipe
        with open(os.dup(descriptor) if descriptor else path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))  # a link keeps pointing at the new file
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with open(draft, "xb") as stream:
            if target.exists():
                open(target, "r+b").close()  # a rename would ignore write protection
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == str(draft):
            error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing_text(path: PathLike, encoding: str = "utf-8") -> Iterator[IO[str]]:
    """Like `replacing`, for text. Line ends are written as given."""
    with replacing(path) as stream:
        text = io.TextIOWrapper(stream, encoding, newline="", write_through=True)
        try:
            yield text
        finally:
            text.detach()


def check_output(output: PathLike, *inputs: PathLike) -> None:
    """Raise before any long work if `output` cannot be written, or would replace an input."""
    target = Path(output)
    if target.is_dir():
        raise FileError.at(output, "this is a folder. Name a file for the output.")
    if not target.parent.is_dir():
        raise FileError.at(output, f"there is no folder {target.parent}. Create it first.")
    if target.is_file() and any(os.path.exists(each) and target.samefile(each) for each in inputs):
        raise FileError.at(output, "the output would replace an input. Name another file.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise FileError.at(output, "you may not write there. Name another file.")
