"""Which file in an output folder each input goes to."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nlpstruct import formats
from nlpstruct.errors import UsageError

logger = logging.getLogger(__name__)


class Pair(NamedTuple):
    input: Path
    output: Path

    def is_done(self) -> bool:
        """An output appears only when it is whole, so one that is no older than its input stands.

        Downloads and archives keep a file's old time of modification, so its arrival counts too.
        """
        try:
            given = self.input.stat()
            changed = max(given.st_mtime_ns, given.st_ctime_ns)
            return self.output.is_file() and self.output.stat().st_mtime_ns >= changed
        except OSError:
            return False


def mirror(inputs: Sequence[str], folder: Path, ending: str, others: Sequence[str | Path]) -> list[Pair]:
    """Each input file and its output. None of these is an input, or one of the `others` that are read."""
    if "-" in inputs:
        raise UsageError("standard input has no name to give its output; name a file with -o")
    named: dict[Path, Path] = {}
    for root in map(Path, inputs):
        if root.is_dir() and root.resolve() == folder.resolve():
            raise UsageError(f"{folder}: the output would go among its own inputs; name another folder")
        base = Path(Path(os.path.abspath(root)).name if len(inputs) > 1 else "")
        for file in map(Path, formats.find_files([root], without=folder)):
            named[file] = base / file.relative_to(root) if root.is_dir() else Path(file.name)
    short = {file: _bare(name) + ending for file, name in named.items()}
    # Case is ignored, as some file systems do, and a file cannot have the name of a folder.
    uses = Counter(name.lower() for name in short.values())
    uses.update(str(parent).lower() for name in named.values() for parent in name.parents)
    pairs = [
        Pair(file, folder / (short[file] if uses[short[file].lower()] == 1 else f"{name}{ending}"))
        for file, name in named.items()
    ]
    _check(pairs, others)
    for stale in sorted({folder / name for name in short.values()} - {pair.output for pair in pairs}):
        if stale.is_file():
            logger.warning(
                "%s is left from an earlier run; inputs that share its name keep their endings", stale
            )
    return pairs


def is_inside(folder: Path, inputs: Sequence[str]) -> bool:
    return any(
        os.path.isdir(root) and folder.resolve().is_relative_to(Path(root).resolve()) for root in inputs
    )


def _bare(name: Path) -> str:
    return str((name.with_suffix("") if name.suffix.lower() == ".gz" else name).with_suffix(""))


def _check(pairs: Sequence[Pair], others: Sequence[str | Path]) -> None:
    read = {_identity(path) for path in [*(pair.input for pair in pairs), *others]} - {None}
    writers: dict[Path, Path] = {}
    for file, output in pairs:
        if _identity(output) in read:
            raise UsageError(f"{output}: the output would overwrite an input")
        if (first := writers.setdefault(output, file)) != file:
            raise UsageError(
                f"{first} and {file} would both go to {output}; name their common folder instead"
            )


def _identity(path: str | Path) -> tuple[int, int] | None:
    """The same for every name of a file, through any links."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
