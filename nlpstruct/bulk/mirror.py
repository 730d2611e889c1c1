"""Mapping each input file to its path in an output folder."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from nlpstruct import formats
from nlpstruct.errors import UsageError
from nlpstruct.runtime import overwriting
from nlpstruct.runtime.compression import without_compression

logger = logging.getLogger(__name__)


class FilePair(NamedTuple):
    input: Path
    output: Path


def pair_with_outputs(inputs: Sequence[str], folder: Path, extension: str) -> list[FilePair]:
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
    _check_collisions(pairs)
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
    return str(without_compression(name).with_suffix(""))


def _check_collisions(pairs: Sequence[FilePair]) -> None:
    """Outputs are written one by one, so all the inputs are checked beforehand."""
    for pair in pairs:
        overwriting.reserve(pair.output)
    writers: dict[Path, Path] = {}
    for file, output in pairs:
        overwriting.check_input(file)
        if (first := writers.setdefault(output, file)) != file:
            raise UsageError(
                f"{first} and {file} would both go to {output}; name their common folder instead"
            )
