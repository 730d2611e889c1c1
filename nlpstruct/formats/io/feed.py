"""Read a file or a pipe in blocks of bytes, decompressing it on the way.

An empty block stands for a pause: a pipe has had no data for a while.
"""

import os
import select
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from io import BufferedIOBase, UnsupportedOperation
from itertools import chain
from pathlib import Path
from typing import Any, cast

from nlpstruct import files, overwriting
from nlpstruct.errors import InputError

STDIN = "<stdin>"
Progress = Callable[[int], None]
"""A callback that receives the number of bytes in each block that is read."""

_BLOCK = 1 << 16
_SIGNATURE_BYTES = 4096
_PAUSE_SECONDS = 0.25
_DAMAGED = "the compressed file is damaged or incomplete"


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
    first, rest = _split_opening(_read_blocks(path, progress))
    if first.startswith(b"\x1f\x8b"):
        return _split_opening(_gunzip(chain([first], rest), input_name(path)))
    if decompressor := files.decompressor_type(first):
        return _split_opening(_decompress(chain([first], rest), decompressor, input_name(path)))
    return first, rest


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
            file = cast(BufferedIOBase, opened)
            with suppress(UnsupportedOperation):  # A replaced standard input may have no descriptor.
                overwriting.check_input(file.fileno())
            remaining = _PAUSE_SECONDS
            while True:
                # Waits add up, so that a steady trickle has its pauses too.
                remaining = _wait_for_data(file, remaining)
                if remaining <= 0:
                    remaining = _PAUSE_SECONDS
                    yield b""
                elif block := file.read1(_BLOCK):
                    if progress:
                        progress(len(block))
                    yield block
                else:
                    return
    except OSError as error:
        raise _read_error(error, input_name(path)) from None


def _wait_for_data(file: BufferedIOBase, seconds: float) -> float:
    """Wait up to `seconds` for the file to be readable, and return the seconds that remain."""
    try:
        if select.select([file], [], [], 0)[0]:
            return seconds
    except (OSError, ValueError):  # No descriptor, or Windows, which waits only for sockets.
        return seconds
    start = time.monotonic()
    return seconds - (time.monotonic() - start) if select.select([file], [], [], seconds)[0] else 0


def _gunzip(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Decompress blocks. Unlike `gzip.open`, this passes pauses on and never reads ahead."""
    damaged = InputError(_DAMAGED, name)
    member = zlib.decompressobj(wbits=31)
    for block in blocks:
        if not block:
            yield block
        while True:
            if member.eof:  # Gzip members may be concatenated, and the last may be padded with zeros.
                block = block.lstrip(b"\0")
                if not block:
                    break
                member = zlib.decompressobj(wbits=31)
            try:
                unpacked = member.decompress(block, _BLOCK)
            except zlib.error:
                raise damaged from None
            block = member.unused_data if member.eof else member.unconsumed_tail
            if unpacked:
                yield unpacked
            elif not block:
                break
    if not member.eof:
        raise damaged


def _decompress(blocks: Iterator[bytes], decompressor: Callable[[], Any], name: str) -> Iterator[bytes]:
    """Do the same for bzip2 and xz, whose decompressors hold back their unread input themselves."""
    stream = decompressor()
    for block in blocks:
        if not block:
            yield block
        while block or not (stream.eof or stream.needs_input):
            if stream.eof:
                if not (block := block.lstrip(b"\0")):
                    break
                stream = decompressor()
            try:
                unpacked = stream.decompress(block, _BLOCK)
            except files.ERRORS:
                raise InputError(_DAMAGED, name) from None
            block = stream.unused_data if stream.eof else b""
            if unpacked:
                yield unpacked
    if not stream.eof:
        raise InputError(_DAMAGED, name)
