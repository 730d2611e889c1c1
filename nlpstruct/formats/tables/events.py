"""Write events as CSV, as counts or as a graph."""

import json
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import Any, TextIO

from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.formats.tables.cells import cell, row_writer
from nlpstruct.semantics.rows import EVENT_COLUMNS, PLACE_COLUMNS, EventOptions, Row, event_rows

logger = logging.getLogger(__name__)


@dataclass
class Draft:
    """A sentence's events, and its id, which may still change."""

    id: str | None
    rows: list[Row]


def drafts(sentences: Iterable[Sentence], options: EventOptions) -> Iterator[Draft]:
    for sentence in sentences:
        yield Draft(sentence.id, event_rows(sentence, options))


def _rows_of(drafts: Iterable[Draft]) -> Iterator[Row]:
    for draft in drafts:
        for row in draft.rows:
            yield row | {"sentence_id": draft.id}


@contextmanager
def table_writer(stream: TextIO) -> Iterator[Callable[[Iterable[Draft]], None]]:
    """Yield a function that adds rows. The columns depend on the metadata, so rows wait in a file."""
    seen = dict.fromkeys(PLACE_COLUMNS)
    with SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8") as buffer:

        def write(drafts: Iterable[Draft]) -> None:
            for row in _rows_of(drafts):
                seen.update(dict.fromkeys(row))
                buffer.write(json.dumps(row, default=str) + "\n")

        yield write
        columns = [*(name for name in seen if name not in EVENT_COLUMNS), *EVENT_COLUMNS]
        buffer.seek(0)
        _write_table(columns, (map(row.get, columns) for row in map(json.loads, buffer)), stream)


@contextmanager
def count_writer(
    stream: TextIO, columns: Sequence[str], note_negated: bool
) -> Iterator[Callable[[Iterable[Draft]], None]]:
    """Yield a function that counts the combinations of values. They are written commonest first."""
    counts: Counter[tuple[str, ...]] = Counter()
    seen: Row = {}
    negated = 0

    def count(drafts: Iterable[Draft]) -> None:
        nonlocal negated
        for row in _rows_of(drafts):
            seen.update(row)
            counts[tuple(cell(row.get(name)) for name in columns)] += 1
            negated += row["negated"]

    yield count
    for name in columns:
        if seen and name not in seen:
            raise UsageError(f"there is no column {name!r} to count; choose from {', '.join(seen)}")
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    _write_table(
        [*columns, "events" if "count" in columns else "count"],
        ((*values, count) for values, count in ranked),
        stream,
    )
    if negated and note_negated and "negated" not in columns:
        logger.info("negated events among these: %d; `negated=False` leaves them out", negated)


@contextmanager
def graph_writer(stream: TextIO) -> Iterator[Callable[[Iterable[Draft]], None]]:
    """Yield a function that adds events to the graph of who acts on whom."""
    import networkx

    from nlpstruct.semantics.graph import Actions, build_graph, count_actions

    actions: Actions = {}
    yield lambda drafts: count_actions(_rows_of(drafts), actions)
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
