"""What `extract` writes: a row of named texts for each record, as JSON Lines or CSV."""

import csv
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from nlpstruct.errors import InputError
from nlpstruct.formats.io.decoding import open_source
from nlpstruct.formats.jsonl.fields import checked, lines, row_of
from nlpstruct.formats.tables.frames import cell

Row = dict[str, str]
FORMATS = ("jsonl", "csv")


def write_rows(
    rows: Iterable[Mapping[str, str | None]], fields: Sequence[str], stream: TextIO, format: str
) -> None:
    """A field that a record lacks is null, or an empty cell."""
    if format == "jsonl":
        for row in rows:
            stream.write(json.dumps(row, ensure_ascii=False) + "\n")
        return
    stream.write("\ufeff")
    table, names = csv.writer(stream), [*fields, "source"]
    table.writerow(map(cell, names))
    table.writerows([cell(row.get(name)) for name in names] for row in rows)


def read_rows(path: str, sources: Sequence[str]) -> list[list[Row]]:
    """From JSON Lines, the rows of each of the `sources`, without that key."""
    source, found = open_source(path), {os.path.realpath(name): list[Row]() for name in sources}
    for number, line in lines(source):
        try:
            row = {
                name: checked(value, str, name) for name, value in row_of(line).items() if value is not None
            }
            origin = checked(row.pop("source", None), str, "source")
            if (rows := found.get(os.path.realpath(origin))) is None:
                raise ValueError(f"the source {origin!r} is not among the annotated files")
        except ValueError as error:
            raise InputError(str(error), source.name, number) from None
        rows.append(row)
    return [found[os.path.realpath(name)] for name in sources]
