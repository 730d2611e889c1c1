"""Mapping each input file to its path in an output folder."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nlpstruct import formats
from nlpstruct.errors import UsageError

logger = logging.getLogger(__name__)


class FilePair(NamedTuple):
    input: Path
    output: Path

    def is_up_to_date(self) -> bool:
        """Return whether the output is no older than the input. Outputs are atomic, so it is then complete.

        Downloads and archives keep a file's old modification time, so its change time counts too.
        """
        try:
            status = self.input.stat()
            changed = max(status.st_mtime_ns, status.st_ctime_ns)
            return self.output.is_file() and self.output.stat().st_mtime_ns >= changed
        except OSError:
            return False


def pair_with_outputs(
    inputs: Sequence[str], folder: Path, extension: str, other_inputs: Sequence[str | Path]
) -> list[FilePair]:
    """Pair each input file with an output path. Raise `UsageError` if one would overwrite an input.

    `extension` replaces an input's own, unless two names would then collide; in that case it is appended.
    """
    if "-" in inputs:
        raise UsageError("standard input has no name to give its output; name a file with -o")
    relative: dict[Path, Path] = {}
    for root in map(Path, inputs):
        if root.is_dir() and root.resolve() == folder.resolve():
            raise UsageError(f"{folder}: the output would go among its own inputs; name another folder")
        base = Path(Path(os.path.abspath(root)).name if len(inputs) > 1 else "")
        for file in map(Path, formats.find_files([root], without=folder)):
            relative[file] = base / file.relative_to(root) if root.is_dir() else Path(file.name)
    names = {file: _without_extension(name) + extension for file, name in relative.items()}
    # Some file systems ignore case, and a file's name can also collide with a folder's.
    uses = Counter(name.lower() for name in names.values())
    uses.update(str(parent).lower() for name in relative.values() for parent in name.parents)
    pairs = [
        FilePair(file, folder / (names[file] if uses[names[file].lower()] == 1 else f"{name}{extension}"))
        for file, name in relative.items()
    ]
    _check_collisions(pairs, other_inputs)
    for stale in sorted({folder / name for name in names.values()} - {pair.output for pair in pairs}):
        if stale.is_file():
            logger.warning(
                "%s is left from an earlier run; inputs that share its name keep their endings", stale
            )
    return pairs


def is_inside(folder: Path, inputs: Sequence[str]) -> bool:
    return any(
        os.path.isdir(root) and folder.resolve().is_relative_to(Path(root).resolve()) for root in inputs
    )


def _without_extension(name: Path) -> str:
    return str((name.with_suffix("") if name.suffix.lower() == ".gz" else name).with_suffix(""))


def _check_collisions(pairs: Sequence[FilePair], other_inputs: Sequence[str | Path]) -> None:
    input_ids = {_file_id(path) for path in [*(pair.input for pair in pairs), *other_inputs]} - {None}
    writers: dict[Path, Path] = {}
    for file, output in pairs:
        if _file_id(output) in input_ids:
            raise UsageError(f"{output}: the output would overwrite an input")
        if (first := writers.setdefault(output, file)) != file:
            raise UsageError(
                f"{first} and {file} would both go to {output}; name their common folder instead"
            )


def _file_id(path: str | Path) -> tuple[int, int] | None:
    """Return an id that is the same for every link to a file, or None if it does not exist."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino
