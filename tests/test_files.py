import bz2
import gzip
import lzma
import os
from functools import partial

import pytest

from widemargin.files import FileError, check_output, open_bytes, replacing, replacing_text


@pytest.mark.parametrize(
    "pack",
    [bytes, gzip.compress, bz2.compress, partial(bz2.compress, compresslevel=1), lzma.compress],
)
def test_compression_is_told_from_the_content(tmp_path, pack):
    (path := tmp_path / "data").write_bytes(pack(b"a,b\n" * 99))
    with open_bytes(path) as stream:
        assert stream.read() == b"a,b\n" * 99


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
def test_a_compressed_file_that_is_cut_short(tmp_path, pack):
    (path := tmp_path / "data").write_bytes(pack(b"a,b\n" * 99)[:-9])
    with pytest.raises(FileError, match=r"data: .* cut short"), open_bytes(path) as stream:
        stream.read()


def test_an_interrupted_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / "out").write_text("old")

    def write():
        with replacing_text(path) as file:
            file.write("new")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write()
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name == "nt", reason="links and modes are POSIX's")
def test_a_link_and_a_private_mode_survive(tmp_path):
    (path := tmp_path / "out").touch(0o600)
    (link := tmp_path / "link").symlink_to(path)
    with replacing(link) as file:
        file.write(b"new")
    assert (link.is_symlink(), path.read_text(), path.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


def test_outputs_that_are_refused(tmp_path):
    (data := tmp_path / "data").touch()
    for output, cause in (
        (tmp_path, "a folder"),
        (data, "an input"),
        (tmp_path / "a/b", "no folder"),
    ):
        with pytest.raises(FileError, match=cause):
            check_output(output, data)
