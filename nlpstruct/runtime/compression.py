"""The compressed formats that are read by their signature, and written by their file name's ending."""

import bz2
import gzip
import lzma
import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import IO, Any, TypeVar

_Path = TypeVar("_Path", bound=PurePath)

WRITERS: dict[str, Callable[[IO[bytes]], Any]] = {
    # Without a name or a time in it, the same sentences give the same bytes.
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb"),
}
ERRORS = (OSError, EOFError, lzma.LZMAError)


def decompressor_type(first: bytes) -> Callable[[], Any] | None:
    """Return the class that decompresses a file with these first bytes, if it is in bzip2 or xz."""
    if re.match(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)", first):
        return bz2.BZ2Decompressor
    return lzma.LZMADecompressor if first.startswith(b"\xfd7zXZ") else None


def without_compression(path: _Path) -> _Path:
    """Return a path without an ending such as .gz."""
    return path.with_suffix("") if path.suffix.lower() in WRITERS else path
