"""Reading the user's table of keys that mean the same."""

import csv
import io
from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from nlpstruct.errors import InputError
from nlpstruct.formats.io.decoding import open_source

Aliases = Mapping[str, str] | str | PathLike[str] | None


def read_aliases(aliases: Aliases) -> dict[str, str]:
    """Return the key of each variant, from a mapping, or from a file with `variant,key` on each line."""
    if aliases is None or isinstance(aliases, Mapping):
        return dict(aliases or {})
    source = open_source(Path(aliases))
    first_line = source.text.lstrip().partition("\n")[0]
    separator = next((mark for mark in "\t;" if mark in first_line), ",")
    rows = csv.reader(io.StringIO(source.text, newline=""), delimiter=separator, skipinitialspace=True)
    keys: dict[str, str] = {}
    for row in rows:
        cells = [cell.strip() for cell in row if cell.strip()]
        if len(cells) not in (0, 2):
            cause = "expected a variant and its key, as in: Kremlin,Russia"
            raise InputError(cause, source.name, rows.line_num)
        if cells and keys.setdefault(cells[0], cells[1]) != cells[1]:
            raise InputError(
                f"{cells[0]!r} already stands for {keys[cells[0]]!r}", source.name, rows.line_num
            )
    return keys
