"""Read and write the output of `extract`: one row per record, as JSON Lines or CSV."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TextIO

from nlpstruct.errors import InputError
from nlpstruct.formats.io.decoding import open_source
from nlpstruct.formats.jsonl.fields import check_type, lines, parse_object
from nlpstruct.formats.tables.cells import row_writer

Row = dict[str, str]
FORMATS = ("jsonl", "csv")


def write_rows(
    rows: Iterable[Mapping[str, str | None]], fields: Sequence[str], stream: TextIO, format: str
) -> None:
    """Write the rows. A field that a record lacks is null, or an empty cell."""
    if format == "jsonl":
        for row in rows:
            stream.write(json.dumps(row, ensure_ascii=False) + "\n")
        return
    stream.write("\ufeff")
    write_row, names = row_writer(stream), [*fields, "source"]
    write_row(names)
    for row in rows:
        write_row(map(row.get, names))


def read_rows(path: str, sources: Sequence[str]) -> list[list[Row]]:
    """Read JSON Lines, and return the rows of each of the `sources`, without the key `source`."""
    source = open_source(path)
    rows_by_source = {os.path.realpath(name): list[Row]() for name in sources}
    for number, line in lines(source):
        try:
            row = {
                name: check_type(value, str, name)
                for name, value in parse_object(line).items()
                if value is not None
            }
            origin = check_type(row.pop("source", None), str, "source")
            if (rows := rows_by_source.get(os.path.realpath(origin))) is None:
                raise ValueError(f"the source {origin!r} is not among the annotated files")
        except ValueError as error:
            raise InputError(str(error), source.name, number) from None
        rows.append(row)
    return [rows_by_source[os.path.realpath(name)] for name in sources]
