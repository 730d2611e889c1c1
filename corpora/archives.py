"""Reading files from a tar archive without unpacking it to disk."""

import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from nlpstruct.errors import InputError


def read_members(archive: Path, suffix: str) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each file in the archive whose name ends in `suffix`."""
    found = False
    try:
        with tarfile.open(archive) as members:
            for member in members:
                if member.isfile() and member.name.endswith(suffix) and (file := members.extractfile(member)):
                    found = True
                    yield member.name, file.read()
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise InputError("the archive is damaged or incomplete", str(archive)) from error
    if not found:
        raise InputError(f"the archive contains no *{suffix} files", str(archive))
