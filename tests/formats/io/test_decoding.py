import gzip
import io
import os
import sys

import pytest

from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats import Source, find_files, open_source

TEXT = "One line.\r\nThe café “opened”.\n"


@pytest.fixture
def opened(tmp_path):
    def open_bytes(data, encoding=None):
        (tmp_path / "a.txt").write_bytes(data)
        return open_source(tmp_path / "a.txt", encoding).text

    return open_bytes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_mark_gives_the_encoding_and_is_left_out(opened, encoding):
    assert opened(("\ufeff" + TEXT).encode(encoding)) == TEXT


@pytest.mark.parametrize("text", [TEXT, "", "a\rb\u2028c\x0c", "\x1b[1mbold\x1b[0m"])
def test_utf8_is_untouched_and_silent(opened, caplog, text):
    assert opened(text.encode()) == text
    assert not caplog.text


def test_windows_1252_is_read_with_a_warning(opened, caplog):
    assert opened(TEXT.encode("cp1252")) == TEXT
    assert "a.txt:2" in caplog.text and "`encoding=`" in caplog.text


@pytest.mark.parametrize("text", ["café", "A naïve guess.\n", "It costs £££.\n", "••••\n", "\x1b[1m É\n"])
def test_a_few_signs_are_enough_for_windows_1252(opened, text):
    assert opened(text.encode("cp1252")) == text


def test_bytes_that_no_known_encoding_has_are_refused(opened):
    with pytest.raises(InputError, match=r"a.txt:1: byte 0x81 .*`encoding=`"):
        opened(b"a\x81b")


def test_utf16_may_be_cut_within_an_emoji(opened, monkeypatch):
    monkeypatch.setattr("nlpstruct.formats.io.feed._BLOCK", 4096)
    assert opened(("😊" * 3000).encode("utf-16")) == "😊" * 3000


def test_a_stray_byte_does_not_garble_utf8(opened):
    with pytest.raises(InputError, match=r"a.txt:3: byte 0xE9 .*`encoding=`"):
        opened(TEXT.encode() + b"caf\xe9 too")


def test_a_named_encoding_is_obeyed(opened):
    assert opened("żółw".encode("iso-8859-2"), "iso-8859-2") == "żółw"
    assert opened(TEXT.encode("utf-16-le"), "utf-16-le") == TEXT
    with pytest.raises(InputError, match=":2: "):
        opened(TEXT.encode(), "ascii")
    with pytest.raises(UsageError, match="klingon"):
        opened(b"a", "klingon")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"PK\x03\x04word/document.xml", "binary"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (gzip.compress(b"text", mtime=0)[:-4], "compressed"),
        (bytes(range(1, 128)), "binary"),
        ("text".encode("utf-16-le"), "encoding=.utf-16-le"),
    ],
)
def test_binary_files_are_refused(opened, data, cause):
    with pytest.raises(InputError, match=cause):
        opened(data)


def test_missing_files_and_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="gone: no such file"):
        open_source(tmp_path / "gone")
    with pytest.raises(InputError, match="gone: no such file"):
        list(find_files([tmp_path / "gone"]))
    with pytest.raises(InputError, match="folder, not a file"):
        open_source(tmp_path)


def test_standard_input_keeps_its_line_ends(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    assert open_source("-") == Source("<stdin>", TEXT)


def test_folders_are_walked_in_order_without_hidden_files(tmp_path):
    for name in ["b.txt", "a/z.txt", "a/.DS_Store", "a/~$z.xlsx", ".git/config", "c/d/e.txt"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    if os.name == "posix":
        (tmp_path / "c/loop").symlink_to(tmp_path)
    expected = [tmp_path / name for name in ["a/z.txt", "b.txt", "c/d/e.txt"]]
    assert list(find_files([str(tmp_path), "-"])) == [*expected, "-"]
