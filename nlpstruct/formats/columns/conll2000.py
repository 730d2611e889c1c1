"""CoNLL-2000: a word, its tag and its chunk tag on each row."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TextIO

from nlpstruct.document import Sentence
from nlpstruct.formats.columns import table
from nlpstruct.formats.columns.rows import Block, join_rows, sentence_blocks, split_row
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.reading import ReadOptions
from nlpstruct.formats.schemes import iob2_tags, is_tag, require_disjoint_chunks

logger = logging.getLogger(__name__)

_CHUNK_TYPES = frozenset({"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"})
_SAMPLE_SIZE = 200


def read(source: Source, reading: ReadOptions) -> Iterator[Sentence]:
    """Read a file whose columns are named by a header row, or else guessed from their content."""
    opening = [block for block, _ in islice(sentence_blocks(source.opening), _SAMPLE_SIZE)]
    opening = opening or [block for block, _ in islice(sentence_blocks(source.text), _SAMPLE_SIZE)]
    if opening:
        columns = table.header(opening[0].lines[0]) or _guess_columns(opening, source)
        yield from table.read(source, reading, columns)


def write(sentences: Iterable[Sentence], stream: TextIO) -> None:
    """Write IOB2 tags, or partial tags as they are. Columns are tab-separated if a field has a space."""
    for sentence in sentences:
        if sentence.chunks is None:
            chunks = [tag or "_" for tag in sentence.partial_chunks or [None] * len(sentence)]
        else:
            require_disjoint_chunks(sentence)
            chunks = iob2_tags(len(sentence), sentence.chunks)
        columns = (sentence.words, [tag or "_" for tag in sentence.xpos], chunks)
        has_spaces = any(len(cell.split()) > 1 for column in columns for cell in column)
        stream.write(join_rows(columns, "\t" if has_spaces else " "))


def recognise(opening: str) -> bool:
    """Return whether a text begins with rows of chunk tags, unlike "Take the I-95" or a list of rooms."""
    lines = islice((line for block, _ in sentence_blocks(opening) for line in block.lines), _SAMPLE_SIZE)
    rows = [split_row(line) for line in lines]
    names = table.header("\t".join(rows[0])) if len(rows) > 1 else None
    if names and "chunk" in names:
        tag = rows[1][names.index("chunk")] if len(rows[1]) == len(names) else ""
        return tag == "_" or is_tag(tag)
    # CoNLL-2003 has entities in a fourth column, and some copies of it leave out the chunks.
    if len(rows) > 1 and all(len(row) == 4 and row[2] == "_" and is_tag(row[3]) for row in rows):
        return True
    rows = [row for row in rows if not table.header("\t".join(row)) and not _has_unknown_tag(row)]
    tags = [row[min(len(row), 3) - 1] for row in rows if 2 <= len(row) <= 4]
    tags = [tag for tag in tags if is_tag(tag)]
    if len(tags) < len(rows) / 2:
        return False
    if any(tag[2:] in _CHUNK_TYPES for tag in tags):
        return len(tags) > 1 or len(rows) == 1
    prefixes = {tag[0] for tag in tags if tag == "O" or tag[2].isalpha()}
    return len(tags) >= max(3, 0.9 * len(rows)) and len(prefixes & set("BISO")) > 1


def _has_unknown_tag(row: list[str]) -> bool:
    """Return whether a row's chunk tag is `_`, which is no evidence for or against a layout."""
    return 2 <= len(row) <= 4 and row[min(len(row), 3) - 1] == "_"


def _guess_columns(sample: list[Block], source: Source) -> tuple[str, ...]:
    rows = [split_row(line) for block in sample for line in block.lines]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    all_rows, rows = rows, [row for row in rows if not _has_unknown_tag(row)]
    if width == 2:
        chunk_tags = sum(is_tag(row[-1]) for row in rows)
        return ("word", "chunk") if chunk_tags > len(rows) / 2 or not rows else ("word", "tag")
    chunk_rows = [row for row in all_rows if len(row) == 4 and (is_tag(row[2]) or row[2] == "_")]
    if width == 4 and len(chunk_rows) > len(all_rows) / 2:
        if not source.before:
            message = "%s: chunks are read from the third of four columns; the fourth is left out"
            logger.warning(message, source.name)
        return ("word", "tag", "chunk", "")
    return ("word", "tag", "chunk")
