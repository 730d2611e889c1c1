"""The bytes of a file or a pipe, a little at a time, and unpacked if they are gzipped.

In what these functions yield, an empty item is a pause: a pipe has had nothing more to give for a while.
"""

import os
import select
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from io import BufferedIOBase
from itertools import chain
from pathlib import Path
from typing import cast

from nlpstruct.errors import InputError

STDIN = "<stdin>"
Progress = Callable[[int], None]
"""Is told how many more bytes have been read."""

_BLOCK = 1 << 16
_SIGNATURE = 4096
_PAUSE_SECONDS = 0.25


def name_of(path: str | Path) -> str:
    """What messages and outputs call an input. A name that is not valid Unicode could not be written."""
    return STDIN if path == "-" else os.fsencode(path).decode(sys.getfilesystemencoding(), "replace")


def _unreadable(error: OSError, name: str) -> InputError:
    if isinstance(error, FileNotFoundError):
        if error.filename and os.path.islink(error.filename):
            return InputError("no such file or folder at the end of this link", name)
        return InputError("no such file or folder", name)
    return InputError(f"cannot be read: {(error.strerror or str(error)).lower()}", name)


def feed(path: str | Path, progress: Progress | None = None) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes of a file (or of standard input, for "-"), which tell what it is, and the rest."""
    if path != "-" and os.path.isdir(path) and os.access(path, os.R_OK):
        raise InputError("this is a folder, not a file", name_of(path))
    first, rest = _first(_blocks(path, progress))
    if first.startswith(b"\x1f\x8b"):
        return _first(_gunzipped(chain([first], rest), name_of(path)))
    return first, rest


def _first(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    first = b""
    for block in blocks:
        first += block
        if len(first) >= (_SIGNATURE if block else 4):
            return first, blocks
    # The blocks are spent, and a terminal must not be asked again.
    return first, iter(())


def _blocks(path: str | Path, progress: Progress | None) -> Iterator[bytes]:
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as opened:
            file, patience = cast(BufferedIOBase, opened), _PAUSE_SECONDS
            while True:
                # Waits add up, so that a steady trickle has its pauses too.
                if (patience := _left_after_waiting(file, patience)) <= 0:
                    patience = _PAUSE_SECONDS
                    yield b""
                elif block := file.read1(_BLOCK):
                    if progress:
                        progress(len(block))
                    yield block
                else:
                    return
    except OSError as error:
        raise _unreadable(error, name_of(path)) from None


def _left_after_waiting(file: BufferedIOBase, seconds: float) -> float:
    try:
        if select.select([file], [], [], 0)[0]:
            return seconds
    except (OSError, ValueError):  # No descriptor, or Windows, which waits only for sockets.
        return seconds
    start = time.monotonic()
    return seconds - (time.monotonic() - start) if select.select([file], [], [], seconds)[0] else 0


def _gunzipped(blocks: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Unlike `gzip.open`, this passes pauses on, and never waits for more than it needs."""
    damaged = InputError("the compressed file is damaged or incomplete", name)
    member = zlib.decompressobj(wbits=31)
    for block in blocks:
        if not block:
            yield block
        while True:
            if member.eof:  # Joined files follow one another, and tape tools pad the last with zeros.
                if not (block := block.lstrip(b"\0")):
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
