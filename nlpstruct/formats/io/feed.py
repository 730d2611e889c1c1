"""Read a file or a pipe in blocks of bytes, decompressing it on the way.

An empty block stands for a pause: a pipe has had no data for a while.
"""

import lzma
import os
import re
import select
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from io import BufferedReader, UnsupportedOperation
from pathlib import Path
from typing import Any, cast

from nlpstruct import overwriting
from nlpstruct.errors import InputError

STDIN = "<stdin>"
Progress = Callable[[int], None]
"""A callback that receives the number of bytes in each block that is read."""

_BLOCK = 1 << 16
_SIGNATURE_BYTES = 4096
_PAUSE_SECONDS = 0.25
_COMPRESSION = re.compile(rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh[1-9])|(?P<xz>\xfd7zXZ)")
"""Standard input has no name to show that it is compressed, so the first bytes do."""


def input_name(path: str | Path) -> str:
    """Return an input's name for messages and outputs, replacing what is not valid Unicode."""
    return STDIN if path == "-" else os.fsencode(path).decode(sys.getfilesystemencoding(), "replace")


def _read_error(error: OSError, name: str) -> InputError:
    if isinstance(error, FileNotFoundError):
        if error.filename and os.path.islink(error.filename):
            return InputError("no such file or folder at the end of this link", name)
        return InputError("no such file or folder", name)
    return InputError(f"cannot be read: {(error.strerror or str(error)).lower()}", name)


def feed(path: str | Path, progress: Progress | None = None) -> tuple[bytes, Iterator[bytes]]:
    """Open a file, or standard input for "-". Return enough bytes to identify it, and the other blocks."""
    if path != "-" and os.path.isdir(path) and os.access(path, os.R_OK):
        raise InputError("this is a folder, not a file", input_name(path))
    return _split_opening(_read_blocks(path, progress))


def _split_opening(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    first = b""
    for block in blocks:
        first += block
        if len(first) >= (_SIGNATURE_BYTES if block else 4):
            return first, blocks
    # The input has ended, and reading from a terminal again would block.
    return first, iter(())


def _read_blocks(path: str | Path, progress: Progress | None) -> Iterator[bytes]:
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as opened:
            file = opened if isinstance(opened, BufferedReader) else BufferedReader(cast(Any, opened))
            with suppress(UnsupportedOperation):  # A replaced standard input may have no descriptor.
                overwriting.check_input(file.fileno())
            compression = _COMPRESSION.match(file.peek())
            blocks = _unpacked(file, f".{compression.lastgroup}", path) if compression else _with_pauses(file)
            position = 0
            for block in blocks:
                if progress and file.seekable():
                    progress(file.tell() - position)
                    position = file.tell()
                yield block
    except OSError as error:
        raise _read_error(error, input_name(path)) from None


def _unpacked(file: BufferedReader, compression: str, path: str | Path) -> Iterator[bytes]:
    from smart_open.compression import compression_wrapper  # It is slow to import.

    try:
        unpacked = compression_wrapper(file, "rb", compression)
        yield from iter(lambda: unpacked.read(_BLOCK), b"")
    except (OSError, EOFError, lzma.LZMAError, zlib.error):
        raise InputError("the compressed file is damaged or incomplete", input_name(path)) from None


def _with_pauses(file: BufferedReader) -> Iterator[bytes]:
    remaining = _PAUSE_SECONDS
    while block := file.read1(_BLOCK):
        yield block
        # Waits add up, so that a steady trickle has its pauses too.
        while (remaining := _wait_for_data(file, remaining)) <= 0:
            remaining = _PAUSE_SECONDS
            yield b""


def _wait_for_data(file: BufferedReader, seconds: float) -> float:
    """Wait up to `seconds` for the file to be readable, and return the seconds that remain."""
    try:
        if select.select([file], [], [], 0)[0]:
            return seconds
    except (OSError, ValueError):  # No descriptor, or Windows, which waits only for sockets.
        return seconds
    start = time.monotonic()
    return seconds - (time.monotonic() - start) if select.select([file], [], [], seconds)[0] else 0
