"""Expand a command's arguments into a list of input files."""

import logging
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from nlpstruct.errors import InputError

logger = logging.getLogger(__name__)

_HIDDEN = (".", "~$")
"""The second is how the lock files of Microsoft Office begin."""


def find_files(paths: Iterable[str | Path], without: Path | None = None) -> Iterator[Path | str]:
    """Yield the given files and "-", with each folder replaced by its non-hidden files, in sorted order.

    The subfolder `without` is skipped.
    """
    for path in paths:
        if path == "-":
            yield "-"
        elif os.path.isdir(path):
            files = list(_walk(Path(path), frozenset([without.resolve()] if without else [])))
            if not files:
                logger.warning("%s: the folder holds no files", path)
            yield from files
        elif os.path.lexists(path):
            yield Path(path)
        else:
            raise InputError("no such file or folder", str(path))


def _walk(folder: Path, excluded: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in excluded:  # This also stops a symbolic link from leading back up the tree.
        return
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith(_HIDDEN))
    except OSError:
        yield folder  # The error is reported when it is read, as for any bad file.
        return
    for entry in entries:
        if os.path.isdir(entry):
            yield from _walk(entry, excluded | {real})
        elif os.path.isfile(entry) or not os.path.exists(entry):  # Skip named pipes, which block.
            yield entry
