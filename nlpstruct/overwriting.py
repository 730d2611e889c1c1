"""The guard that keeps a command from replacing a file that it reads.

A command reserves its outputs, and every reader reports its file here. Outputs are written atomically and
last, so the error comes before anything is lost.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from nlpstruct.errors import UsageError


class _Output(NamedTuple):
    path: Path
    is_model: bool


_reserved: ContextVar[dict[tuple[int, int] | None, _Output]] = ContextVar("reserved")


@contextmanager
def guarded() -> Iterator[None]:
    """Mark the extent of a command, within which `reserve` holds."""
    token = _reserved.set(dict(_reserved.get({})))
    try:
        yield
    finally:
        _reserved.reset(token)


def reserve(output: Path, is_model: bool = False) -> None:
    """Forbid reading this file. A new model may replace the model that it is made from."""
    if identity := file_id(output):
        _reserved.get()[identity] = _Output(output, is_model)


def check_input(file: str | Path | int, is_model: bool = False) -> None:
    """Raise `UsageError` if this path or descriptor is a reserved output, under whatever name."""
    reserved = _reserved.get(None)
    if reserved and (output := reserved.get(file_id(file))) and not (is_model and output.is_model):
        raise UsageError(f"{output.path}: the output would overwrite an input")


def file_id(file: str | Path | int) -> tuple[int, int] | None:
    """Return an id that is the same for every link to a regular file, or None if there is no such file."""
    try:
        status = os.stat(file)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
