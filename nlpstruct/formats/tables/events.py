"""Write events as CSV, as counts or as a graph."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import Any, TextIO

from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.formats.tables.cells import cell, row_writer
from nlpstruct.semantics.rows import EVENT_COLUMNS, PLACE_COLUMNS, EventOptions, Row, event_rows


@dataclass
class Draft:
    """A sentence's events, and its id, which may still change."""

    id: str | None
    rows: list[Row]


def drafts(sentences: Iterable[Sentence], options: EventOptions) -> Iterator[Draft]:
    for sentence in sentences:
        yield Draft(sentence.id, event_rows(sentence, options))


def rows_of(drafts: Iterable[Draft]) -> Iterator[Row]:
    for draft in drafts:
        for row in draft.rows:
            yield row | {"sentence_id": draft.id}


def write(drafts: Iterable[Draft], stream: TextIO) -> None:
    """Write the table. Its columns depend on the metadata, so rows are buffered in a temporary file."""
    seen = dict.fromkeys(PLACE_COLUMNS)
    with SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8") as buffer:
        for row in rows_of(drafts):
            seen |= dict.fromkeys(row)
            buffer.write(json.dumps(row, default=str) + "\n")
        columns = [*(name for name in seen if name not in EVENT_COLUMNS), *EVENT_COLUMNS]
        buffer.seek(0)
        _write_table(columns, (map(row.get, columns) for row in map(json.loads, buffer)), stream)


def write_counts(rows: Iterable[Row], columns: Sequence[str], stream: TextIO) -> None:
    """Write how often each combination of values occurs, commonest first."""
    counts: Counter[tuple[str, ...]] = Counter()
    seen: Row = {}
    for row in rows:
        seen |= row
        counts[tuple(cell(row.get(name)) for name in columns)] += 1
    for name in columns:
        if seen and name not in seen:
            raise UsageError(f"there is no column {name!r} to count; choose from {', '.join(seen)}")
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    _write_table(
        [*columns, "events" if "count" in columns else "count"],
        ((*values, count) for values, count in ranked),
        stream,
    )


def write_graph(drafts: Iterable[Draft], stream: TextIO) -> None:
    import networkx

    from nlpstruct.semantics.graph import build_graph

    graph = build_graph(rows_of(drafts))
    stream.write('<?xml version="1.0" encoding="utf-8"?>\n')
    stream.writelines(f"{line}\n" for line in networkx.generate_graphml(graph, named_key_ids=True))


def _write_table(columns: Sequence[str], rows: Iterable[Iterable[Any]], stream: TextIO) -> None:
    # Spreadsheets need a byte-order mark to read a file as UTF-8, but it would trouble the next command.
    is_file = hasattr(stream, "buffer") and stream is not sys.stdout
    if is_file:
        stream.write("\ufeff")
    write_row = row_writer(stream, "\r\n" if is_file else "\n")
    write_row(columns)
    for row in rows:
        write_row(row)
