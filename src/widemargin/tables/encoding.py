"""A text file as UTF-8, whatever it was saved in."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Protocol

import charset_normalizer

from widemargin.files import FileError, PathLike, open_bytes
from widemargin.tables.dialect import LONGEST_ROW

_ENCODING_SAMPLE = 2**16
# Nearly any bytes pass for Windows-1252, but only other scripts have whole words beyond ASCII.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4,}")
_REMEDY = "Name its encoding, as in `encoding='cp1251'`."


class Lines(Protocol):
    """UTF-8, in lines that end with a line feed."""

    def read(self, size: int, /) -> bytes: ...
    def readline(self, size: int, /) -> bytes: ...


class _Recoded:
    def __init__(self, stream: IO[bytes], encoding: str) -> None:
        self._text = io.TextIOWrapper(stream, encoding)

    def read(self, size: int, /) -> bytes:
        return self._text.read(size).encode()

    def readline(self, size: int, /) -> bytes:
        return self._text.readline(size).encode()


def find_encoding(path: PathLike) -> str:
    """Judge by the first part of the file that is not ASCII, which may be far down."""
    with open_bytes(path) as stream:
        while (sample := stream.read(_ENCODING_SAMPLE)) and sample.isascii():
            pass
        if b"\0" not in sample:  # finish the last character, unless this is UTF-16
            sample += stream.readline(LONGEST_ROW)
    candidates = ["utf_8", "utf_16", "cp1252"]
    found = charset_normalizer.from_bytes(sample, cp_isolation=candidates, threshold=1.0)
    # Text is never valid UTF-8 by chance, though its symbols may look tidier when garbled.
    names = [match.encoding for match in found]
    encoding = names[0] if names and "utf_8" not in names else "utf_8"
    if encoding == "cp1252" and any(len(set(run)) > 2 for run in _OTHER_SCRIPT.findall(sample)):
        raise FileError.at(path, f"the text is neither Unicode nor Western. {_REMEDY}")
    return encoding


@contextmanager
def open_lines(path: PathLike, encoding: str) -> Iterator[Lines]:
    """UTF-8 is passed on undecoded, since decoding takes as long as pandas' parsing does."""
    try:
        with open_bytes(path) as stream:
            has_old_mac_lines = re.search(rb"\r[^\n]", stream.read(_ENCODING_SAMPLE))
            stream.seek(0)
            is_plain = codecs.lookup(encoding).name == "utf-8" and not has_old_mac_lines
            yield stream if is_plain else _Recoded(stream, encoding)
    except UnicodeError:
        raise FileError.at(path, f"this is not text in {encoding}. {_REMEDY}") from None
