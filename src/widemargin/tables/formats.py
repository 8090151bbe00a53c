"""Which format a file has, told from its first bytes, and what each format's reader offers."""

import re
from collections.abc import Collection, Iterator
from typing import Literal, Protocol

import pandas as pd

LIBSVM_LABEL, LIBSVM_NOTE = "label", "LIBSVM text"
LIBSVM_FEATURE = re.compile(r"x[0-9]{1,10}")
_LIBSVM_LINE = re.compile(rb"[ \t]*([-+.\deE]+)((?:[ \t]+(?:qid|\d+):[-+.\deE]*)*)[ \t]*(#.*)?")
_WORKBOOK_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class Source(Protocol):
    names: list[str]
    notes: list[str]  # on how the file is read
    has_header: bool
    spare: Collection[str]  # columns without a name, which may well be empty

    def chunks(self, as_text: Collection[str]) -> Iterator[pd.DataFrame]:
        """Yield the rows. If the format has lines, they are the index, which is named "line"."""


def find_format(start: bytes) -> Literal["parquet", "workbook", "libsvm", "text"]:
    if start.startswith(b"PAR1"):
        return "parquet"
    if start.startswith(_WORKBOOK_STARTS):
        return "workbook"
    return "libsvm" if _is_libsvm(start) else "text"


def _is_libsvm(start: bytes) -> bool:
    """Whether a file starts as LIBSVM text. Not every line need fit: slips are named later."""
    lines = start.removeprefix(b"\xef\xbb\xbf").splitlines()[:20]
    matches = [
        _LIBSVM_LINE.fullmatch(line[:2000].rpartition(b" ")[0] if len(line) > 2000 else line)
        for line in lines
        if line.strip() and not line.startswith(b"#")
    ]
    fitting = [match for match in matches if match]
    return 2 * len(fitting) > len(matches) and any(match[2] for match in fitting)
