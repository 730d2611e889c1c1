"""An output folder: the path of each input's output, and the journal on which `--resume` relies."""

import hashlib
import json
import logging
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from nlpstruct import formats, overwriting
from nlpstruct.errors import UsageError
from nlpstruct.files import file_digest, without_compression

logger = logging.getLogger(__name__)


_FILE_NAME = ".nlpstruct-journal"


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


class Journal:
    """Lines of JSON, each with an output's name, its key and its digest, written before the output appears.

    A key stands for the content of the input and for `settings`, which describes the model and the options.
    """

    def __init__(self, folder: Path, settings: str) -> None:
        self._folder, self._path, self._settings = folder, folder / _FILE_NAME, settings
        self._entries: dict[str, list[tuple[str | None, str | None]]] = {}
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # A line may have been cut short.
                    name, key, digest = json.loads(line)
                    self._entries.setdefault(name, []).append((key, digest))

    def key(self, input: Path) -> str | None:
        digest = file_digest(input)
        return digest and hashlib.sha256(f"{digest} {self._settings}".encode()).hexdigest()

    def is_done(self, input: Path, output: Path) -> bool:
        """Return whether an output stays. One that no run wrote may hold corrections, so it always does."""
        entries = self._entries.get(self._name(output))
        if not entries or not output.is_file():
            return False
        key, digest = self.key(input), file_digest(output)
        if any(digest == written for _, written in entries):
            return key is not None and (key, digest) in entries
        if key == entries[-1][0]:
            logger.warning("%s was changed after it was tagged, and is kept; delete it to redo it", output)
        else:
            message = (
                "%s was changed after it was tagged, and is kept, although its input or the options are new"
            )
            logger.error(f"{message}; delete it to redo it", output)
        return True

    def record(self, output: Path, key: str | None, digest: str | None) -> None:
        with self._path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps([self._name(output), key, digest]))

    def _name(self, output: Path) -> str:
        return output.relative_to(self._folder).as_posix()
