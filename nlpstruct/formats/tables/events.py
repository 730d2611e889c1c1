"""Write events as CSV, as counts or as a graph."""

import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Any, TextIO

from nlpstruct.errors import UsageError
from nlpstruct.formats.tables.cells import cell, row_writer
from nlpstruct.semantics.rows import EVENT_COLUMNS, PLACE_COLUMNS, Draft, EventOptions, Row
from nlpstruct.semantics.table import EventTable

Write = Callable[[Iterable[Draft]], None]


@contextmanager
def _completed(table: EventTable, add: Callable[[list[Row]], None]) -> Iterator[Write]:
    """Yield a function that passes the rows of each sentence to `add`, as soon as they are complete."""

    def write(drafts: Iterable[Draft]) -> None:
        for rows in table.add(drafts):
            add(rows)

    yield write
    for rows in table.close():
        add(rows)


@contextmanager
def table_writer(stream: TextIO, options: EventOptions) -> Iterator[Write]:
    """Yield a function that adds rows. The columns depend on the metadata, so rows wait in a file."""
    seen = dict.fromkeys(PLACE_COLUMNS)
    with SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8") as buffer:

        def add(rows: list[Row]) -> None:
            for row in rows:
                seen.update(dict.fromkeys(row))
                buffer.write(json.dumps(row, default=str) + "\n")

        with _completed(EventTable(options), add) as write:
            yield write
        columns = [*(name for name in seen if name not in EVENT_COLUMNS), *EVENT_COLUMNS]
        buffer.seek(0)
        _write_table(columns, (map(row.get, columns) for row in map(json.loads, buffer)), stream)


@contextmanager
def count_writer(stream: TextIO, options: EventOptions, columns: Sequence[str]) -> Iterator[Write]:
    """Yield a function that counts the combinations of values. They are written commonest first."""
    counts: Counter[tuple[str, ...]] = Counter()
    seen: Row = {}

    def add(rows: list[Row]) -> None:
        for row in rows:
            seen.update(row)
            counts[tuple(cell(row.get(name)) for name in columns)] += 1

    with _completed(EventTable(options, are_counted=True), add) as write:
        yield write
    for name in columns:
        if seen and name not in seen:
            raise UsageError(f"there is no column {name!r} to count; choose from {', '.join(seen)}")
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    _write_table(
        [*columns, "events" if "count" in columns else "count"],
        ((*values, count) for values, count in ranked),
        stream,
    )


@contextmanager
def graph_writer(stream: TextIO, options: EventOptions) -> Iterator[Write]:
    """Yield a function that adds events to the graph of who acts on whom."""
    import networkx

    from nlpstruct.semantics.graph import Actions, build_graph, count_actions

    actions: Actions = {}
    add = partial(count_actions, actions=actions, pronouns=options.pronouns)
    with _completed(EventTable(options, are_counted=True), add) as write:
        yield write
    graph = build_graph(actions)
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
