"""The record of what each file in an output folder was made from, on which `--resume` relies."""

import hashlib
import json
import logging
from contextlib import suppress
from pathlib import Path

from nlpstruct.runtime.files import file_digest

logger = logging.getLogger(__name__)

_FILE_NAME = ".nlpstruct-journal"
_UNKNOWN = (None, None)


class Journal:
    """Lines of JSON, each with an output's name, its key and its digest. An output's last line counts.

    A key stands for the content of the input and for `settings`, which describes the model and the options.
    """

    def __init__(self, folder: Path, settings: str) -> None:
        self._folder, self._path, self._settings = folder, folder / _FILE_NAME, settings
        self._entries: dict[str, tuple[str | None, str | None]] = {}
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            for line in file:
                with suppress(ValueError, TypeError):  # A line may have been cut short.
                    name, key, digest = json.loads(line)
                    self._entries[name] = key, digest

    def key(self, input: Path) -> str | None:
        digest = file_digest(input)
        return digest and hashlib.sha256(f"{digest} {self._settings}".encode()).hexdigest()

    def is_done(self, input: Path, output: Path) -> bool:
        """Return whether an output can stay. One that was changed since may hold corrections, so it does."""
        key, digest = self._entries.get(self._name(output), _UNKNOWN)
        if key is None or not output.is_file() or key != self.key(input):
            return False
        if digest != file_digest(output):
            logger.warning("%s was changed after it was tagged, and is kept; delete it to redo it", output)
        return True

    def record(self, output: Path, key: str | None) -> None:
        """Record an output's key, or None before the output is replaced."""
        name, entry = self._name(output), (key, key and file_digest(output))
        if self._entries.get(name, _UNKNOWN) != entry:
            self._entries[name] = entry
            with self._path.open("a", encoding="ascii") as file:
                file.write("\n" + json.dumps([name, *entry]))

    def _name(self, output: Path) -> str:
        return output.relative_to(self._folder).as_posix()
