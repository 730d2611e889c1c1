"""CoNLL-2000: a word, its tag and its chunk tag on each row."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats.decoding import Source
from nlpstruct.formats.reading import Reading
from nlpstruct.formats.rows import DOCUMENT_MARK, Block, blocks, split_row
from nlpstruct.formats.schemes import is_tag, spans_from_tags

logger = logging.getLogger(__name__)

_HEADINGS = {
    **dict.fromkeys(("word", "words", "token", "tokens", "form", "text"), "word"),
    **dict.fromkeys(("tag", "tags", "pos", "xpos", "postag", "pos_tag", "pos-tag", "pos_tags"), "tag"),
    **dict.fromkeys(("chunk", "chunks", "chunk_tag", "chunk-tag", "chunk_tags", "label", "iob"), "chunk"),
}
_CHUNK_TYPES = frozenset({"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"})
# `#` is also a word, so only a line that could not be a row counts as a comment.
_COMMENT = re.compile(r"# ?(?:[\w.]+ ?= |newdoc$|newpar$)")
_SAMPLE = 200


def read(source: Source, reading: Reading) -> Iterator[Sentence]:
    """The sentences of a file whose columns are named by a header row or plain from their content."""
    groups = _groups(source.text)
    opening = list(islice(groups, _SAMPLE))
    if not opening:
        return
    columns = _header(opening[0][0].lines[0]) or _guess_columns([block for block, _ in opening], source.name)
    count = 0
    new_document = True
    for (line, lines), boundary in chain(opening, groups):
        new_document |= boundary
        if _header(lines[0]) == columns:
            line, lines = line + 1, lines[1:]
        if lines:
            count += 1
            try:
                sentence = _sentence(Block(line, lines), columns, source.name)
            except InputError as error:
                reading.bad(error)
                continue
            sentence.id, sentence.new_document = str(count), new_document
            new_document = False
            yield sentence


def recognise(opening: str) -> bool:
    """Whether a text begins with rows of chunk tags. "Take the I-95" and lists of rooms do not."""
    lines = islice((line for block, _ in _groups(opening) for line in block.lines), _SAMPLE)
    rows = [split_row(line) for line in lines if not _header(line)]
    tags = [row[min(len(row), 3) - 1] for row in rows if 2 <= len(row) <= 4]
    tags = [tag for tag in tags if is_tag(tag)]
    if len(tags) < len(rows) / 2:
        return False
    if any(tag[2:] in _CHUNK_TYPES for tag in tags):
        return len(tags) > 1 or len(rows) == 1
    prefixes = {tag[0] for tag in tags if tag == "O" or tag[2].isalpha()}
    return len(tags) >= max(3, 0.9 * len(rows)) and len(prefixes & set("BISO")) > 1


def _groups(text: str) -> Iterator[tuple[Block, bool]]:
    """Each sentence's rows, and whether a document boundary comes before them."""
    boundary = False
    for first, lines in blocks(text):
        start = 0
        for i, line in enumerate(lines):
            if line[0] != "#" and "-DOCSTART-" not in line:
                continue
            mark = DOCUMENT_MARK.match(line)
            if mark or (i == start and _COMMENT.match(line)):
                if i > start:
                    yield Block(first + start, lines[start:i]), boundary
                    boundary = False
                boundary = boundary or bool(mark) or "newdoc" in line[:8]
                start = i + 1
        if start < len(lines):
            yield Block(first + start, lines[start:]), boundary
            boundary = False


def _header(line: str) -> tuple[str, ...] | None:
    names = tuple(_HEADINGS.get(name, "") for name in line.lower().removeprefix("#").split())
    named = [name for name in names if name]
    plausible = "word" in named and len(named) == len(set(named)) >= max(2, min(len(names), 3))
    return names if plausible and len(names) <= 4 else None


def _guess_columns(sample: list[Block], name: str) -> tuple[str, ...]:
    rows = [split_row(line) for block in sample for line in block.lines[:10]]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if width == 2:
        chunk_tags = sum(is_tag(row[-1]) for row in rows)
        return ("word", "chunk") if chunk_tags > len(rows) / 2 else ("word", "tag")
    if width == 4 and sum(len(row) == 4 and is_tag(row[2]) for row in rows) > len(rows) / 2:
        logger.warning("%s: chunks are read from the third of four columns; the fourth is left out", name)
        return ("word", "tag", "chunk", "")
    return ("word", "tag", "chunk")


def _sentence(block: Block, columns: Sequence[str], name: str) -> Sentence:
    width = len(columns)
    rows = []
    for number, line in enumerate(block.lines, block.line):
        row = line.split(" ")
        if len(row) != width or "" in row or "\t" in line:
            row = split_row(line, width)
        if len(row) != width:
            expected = ", ".join(column or "other" for column in columns)
            hint = "; if a word holds a space, separate the columns with tabs" if len(row) > width else ""
            raise InputError(f"expected {width} columns ({expected}), found {len(row)}{hint}", name, number)
        rows.append(row)
    fields = dict(zip(columns, zip(*rows, strict=True), strict=True))
    sentence = Sentence(fields["word"], source=name, line=block.line)
    if "tag" in fields:
        sentence.xpos = [None if tag == "_" else tag for tag in fields["tag"]]
    if "chunk" in fields and set(fields["chunk"]) != {"_"}:
        for number, tag in enumerate(fields["chunk"], block.line):
            if not is_tag(tag):
                raise InputError(f"chunk: {tag!r} is not a chunk tag such as B-NP, I-NP or O", name, number)
        sentence.chunks = spans_from_tags(sentence, enumerate(fields["chunk"]))
    return sentence
