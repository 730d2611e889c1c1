"""Read CoNLL-U, keeping everything that is needed to write the same bytes back."""

import logging
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from operator import or_
from typing import NamedTuple

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats.columns.rows import DOCUMENT_MARK, blocks, split_row
from nlpstruct.formats.conllu import confidence, layers, mentions, meta, ranks, spans
from nlpstruct.formats.conllu.extensions import COLUMNS, DECLARATION, Layout
from nlpstruct.formats.conllu.misc import MiscError
from nlpstruct.formats.conllu.text import Range, align
from nlpstruct.formats.heads import read_heads
from nlpstruct.formats.io.source import OPENING, Source
from nlpstruct.formats.reading import ReadOptions

logger = logging.getLogger(__name__)

METADATA = re.compile(r"#\s*(?:(sent_id|text|global\.columns)\s*=(.*)|(newdoc|newpar|begin document)\b)")
"""Matches the comments that we understand: a key and its value, or else a boundary."""

_ID = re.compile(r"([0-9]{1,9})(?:([-.])([0-9]{1,9}))?")
_HEADER = re.compile(r"\s*ID\s+(?:FORM|WORD|TOKEN)\s", re.IGNORECASE)
_IRREGULAR_SPACING = ("\t\t", " \t", "\t ", "\t\n", " \n", "\n ", "\n\t")


class UnparsedSentence(Sentence):
    """A sentence that was read without a tree. Once it has one, the writer adds any missing comments."""


class _SentenceBlock(NamedTuple):
    """The lines of one sentence. `first` is the number of its first line, and `line` of its first row."""

    comments: list[str]
    rows: list[str]
    first: int
    line: int
    new_document: bool


class _AnnotatedLayers(NamedTuple):
    """The layers that a file annotates. In these, `_` or a missing item means "empty", not "unknown"."""

    feats: bool
    roles: bool


def read(source: Source, reading: ReadOptions) -> Iterator[Sentence]:
    sentence_blocks = list(_sentence_blocks(source.text, source.line))
    if sentence_blocks and not sentence_blocks[-1].rows:
        line = sentence_blocks.pop().first
        logger.warning("%s:%d: comments with no sentence after them are left out", source.name, line)
    annotated = _annotated_layers(sentence_blocks, source.text)
    if source.before:
        annotated = _AnnotatedLayers(*map(or_, annotated, _opening_layers(source.opening)))
    layout = _opening_layout(source.opening)
    metadata = meta.read(source.meta)
    has_mentions = mentions.are_annotated(source.text) or mentions.are_annotated(source.opening)
    for count, block in enumerate(sentence_blocks, 1):
        own_metadata = meta.read(block.comments) if "meta::" in "".join(block.comments) else {}
        metadata = own_metadata or metadata
        for declared in filter(None, map(DECLARATION.match, block.comments)):
            if tuple(declared[1].split()) != layout.columns:
                cause = "these columns differ from those at the start of the file; keep the two files apart"
                raise InputError(cause, source.name, block.first)
        try:
            if layout == Layout():
                sentence = _build_sentence(block, annotated, source.name)
            else:
                sentence = _build_extended_sentence(block, layout, source.name, reading.left_out)
        except InputError as error:
            reading.skip_or_raise(error)
            continue
        sentence.meta = dict(metadata) if own_metadata or meta.SAME in block.comments else {}
        if has_mentions:
            _read_mentions(sentence)
        sentence.id = sentence.id or source.id(count)
        yield sentence


_opening_layout = lru_cache(maxsize=1)(Layout.of)


def recognise(opening: str) -> bool:
    """Return whether a text begins like CoNLL-U, even if some rows are malformed."""
    if DECLARATION.match(opening.lstrip()):
        return True
    lines = [line for block in blocks(opening) for line in block.lines]
    body = (line for line in lines if line[0] != "#" and not _HEADER.match(line))
    rows = [split_row(line, len(COLUMNS)) for line in islice(body, 50)]
    numbered = [row for row in rows if _ID.fullmatch(row[0]) and len(row) > 1]
    if not numbered or len(numbered) < len(rows) / 2:
        return False
    if any(line.startswith(("# sent_id =", "# text =", "# global.columns =")) for line in lines):
        return True
    return any(
        (len(row) == len(COLUMNS) or (len(row) > len(COLUMNS) and Layout.of(opening).roleset))
        and not any(cell.count(" ") > 2 for cell in row[2:9])
        and (row[6] == "_" or row[6].isdecimal())
        and (row[5] == "_" or "=" in row[5])
        for row in numbered
    )


def _annotated_layers(sentence_blocks: list[_SentenceBlock], text: str) -> _AnnotatedLayers:
    return _AnnotatedLayers(
        feats=any(map(_has_feats, sentence_blocks)),
        roles=("Roles" in text or "roles" in text) and any(map(_has_roles, sentence_blocks)),
    )


@lru_cache(maxsize=1)
def _opening_layers(opening: str) -> _AnnotatedLayers:
    sentence_blocks = list(_sentence_blocks(opening))
    if len(opening) == OPENING:  # The last sentence may be cut short.
        del sentence_blocks[-1:]
    return _annotated_layers(sentence_blocks, opening)


def _sentence_blocks(text: str, first_line: int = 1) -> Iterator[_SentenceBlock]:
    """Yield each sentence's lines. Comments at the end of the text form a last block without rows."""
    comments: list[str] = []
    first = 0
    new_document = False
    for start, lines in blocks(text, first_line):
        rows: list[str] = []
        # The empty line at the end closes the last sentence of the block.
        for number, line in enumerate([*lines, ""], start):
            if "0" <= line < ":" and "-DOCSTART-" not in line:
                rows.append(line)
                continue
            is_comment = line.lstrip(" \t").startswith("#")
            is_mark = not is_comment and DOCUMENT_MARK.match(line) is not None
            if line and not (is_comment or is_mark or _HEADER.match(line)):
                rows.append(line)
                continue
            if rows:
                row_line = number - len(rows)
                yield _SentenceBlock(comments, rows, first if comments else row_line, row_line, new_document)
                comments, rows, new_document = [], [], False
            if is_comment:
                first = first if comments else number
                comments.append(line.lstrip(" \t"))
            new_document |= is_mark
    if comments:
        yield _SentenceBlock(comments, [], first, first, new_document)


def _has_feats(block: _SentenceBlock) -> bool:
    for line in block.rows:
        row = line.split("\t")
        if len(row) != len(COLUMNS) or row[5] != "_":
            row = _split_irregular_row(line)
            if len(row) > 5 and row[5] != "_" and row[0].isdecimal():
                return True
    return False


def _has_roles(block: _SentenceBlock) -> bool:
    for line in block.rows:
        if "Roles" in line:
            items = _split_irregular_row(line)[-1].split("|")
            if any(item.startswith(("Roles=", "Roleset=")) for item in items):
                return True
    return any(map(layers.ROLES_COMMENT.match, block.comments))


def _split_irregular_row(line: str) -> list[str]:
    """Split a row that was aligned by hand, or saved from a spreadsheet with empty cells."""
    cells = [cell.strip(" ") for cell in line.split("\t")]
    if len(cells) >= len(COLUMNS) and all(cells[:2]) and not any(cells[len(COLUMNS) :]):
        return [cell or "_" for cell in cells[: len(COLUMNS)]]
    # Tabbed cells are not split at spaces, since a space in a word would then hide a missing cell.
    return split_row(line, len(COLUMNS) if "\t" not in line.strip() else None)


def _split_rows(block: _SentenceBlock, name: str) -> list[list[str]]:
    rows = [line.split("\t") for line in block.rows]
    body = "\n" + "\n".join(block.rows) + "\n"
    if set(map(len, rows)) == {len(COLUMNS)} and not any(gap in body for gap in _IRREGULAR_SPACING):
        return rows
    rows = [_split_irregular_row(line) for line in block.rows]
    for number, (line, row) in enumerate(zip(block.rows, rows, strict=True), block.line):
        if len(row) != len(COLUMNS):
            cause = f"expected {len(COLUMNS)} tab-separated columns, found {len(row)}"
            cells = [cell.strip(" ") for cell in line.split("\t")]
            if len(cells) == len(COLUMNS):
                cause = f"{COLUMNS[cells.index('')]}: the field is empty"
            elif not _ID.match(row[0]):
                cause = f"expected a row that starts with an ID, or a # comment, found {line[:30]!r}"
            elif len(row) < len(COLUMNS):
                cause += f" (the row ends before {COLUMNS[len(row)]})"
            raise InputError(cause, name, number)
    return rows


class _Rows(NamedTuple):
    words: list[list[str]]
    lines: list[int]
    extra: list[tuple[int, list[str]]]
    ranges: list[Range]


def _classify_rows(block: _SentenceBlock, name: str) -> _Rows:
    """Separate words from ranges and empty nodes, and check the IDs of all three."""
    words, lines, extra, ranges = result = _Rows([], [], [], [])
    range_line = 0
    for number, row in enumerate(_split_rows(block, name), block.line):
        count = len(words)
        if row[0] == str(count + 1):
            words.append(row)
            lines.append(number)
            continue
        match = _ID.fullmatch(row[0])
        if not match:
            raise InputError(
                f"ID: {row[0]!r} is not a number, a range (3-4) or a decimal (8.1)", name, number
            )
        if not match[2]:
            hint = "; is a blank line missing before it?" if row[0] == "1" else ""
            raise InputError(f"ID: expected {count + 1}, found {row[0]}{hint}", name, number)
        if match[2] == "-":
            if not count + 1 == int(match[1]) < int(match[3]) or (ranges and ranges[-1].end > count):
                cause = f"ID: the range {row[0]} must cover the words that follow it, and overlap no other"
                raise InputError(cause, name, number)
            ranges.append(Range(count, int(match[3]), row[1], row[9]))
            range_line = number
        elif int(match[1]) != count:
            raise InputError(f"ID: the empty node {row[0]} must follow word {match[1]}", name, number)
        extra.append((count, row))
    if ranges and ranges[-1].end > len(words):
        raise InputError(f"ID: the range runs past the last word, {len(words)}", name, range_line)
    if not words:
        raise InputError("ID: the sentence has empty nodes but no words", name, block.line)
    return result


def _build_sentence(block: _SentenceBlock, annotated: _AnnotatedLayers, name: str) -> Sentence:
    metadata = _parse_metadata(block, name)
    rows = _classify_rows(block, name)
    _, forms, lemmas, upos, xpos, feats, heads, deprels, deps, misc = zip(*rows.words, strict=True)
    text, offsets = align(forms, misc, rows.ranges, metadata.get("text"))
    sentence_class = UnparsedSentence if "_" in heads else Sentence
    sentence = sentence_class(forms, text, offsets, source=name, line=block.first, id=metadata.get("sent_id"))
    sentence.new_document = block.new_document or "newdoc" in metadata or "begin document" in metadata
    sentence.new_paragraph = "newpar" in metadata
    sentence.lemmas, sentence.upos, sentence.xpos, sentence.deprels = (
        [None if value == "_" else value for value in column] for column in (lemmas, upos, xpos, deprels)
    )
    if "_" in forms:
        for i, form in enumerate(forms):
            if form == lemmas[i] == "_" and (upos[i] != "_" or any(sentence.lemmas)):
                sentence.lemmas[i] = "_"
    if annotated.feats:
        sentence.feats = ["" if value == "_" else value for value in feats]
    sentence.heads = read_heads(heads, rows.lines, name)
    sentence.comments, sentence.extra_rows = block.comments, rows.extra
    sentence.deps, sentence.misc = list(deps), list(misc)
    if "rank" in "".join(block.comments):
        sentence.rank, sentence.score, _ = ranks.split(block.comments)
    try:
        _read_misc(sentence, misc, annotated.roles, metadata.get("roles") if annotated.roles else "unknown")
    except MiscError as error:
        raise InputError(str(error), name, rows.lines[error.position]) from None
    return sentence


def _build_extended_sentence(
    block: _SentenceBlock, layout: Layout, name: str, left_out: set[str]
) -> Sentence:
    """Build a sentence from other columns than the standard ten, in which it will be written."""
    rows = layout.split(block.rows, name, block.line)
    comments = [comment for comment in block.comments if not DECLARATION.match(comment)]
    standard = block._replace(comments=comments, rows=layout.standard_rows(rows, comments))
    annotated = _AnnotatedLayers(feats="FEATS" in layout.columns, roles=_has_roles(standard))
    sentence = _build_sentence(standard, annotated, name)
    roles = _parse_metadata(block, name).get("roles")
    sentence.frames = None if roles == "unknown" else layout.frames(sentence, rows, left_out)
    return sentence


def _parse_metadata(block: _SentenceBlock, name: str) -> dict[str, str]:
    metadata: dict[str, str] = {}
    for comment in block.comments:
        if match := METADATA.match(comment):
            metadata.setdefault(match[1] or match[3], (match[2] or "").strip())
        elif match := layers.ROLES_COMMENT.match(comment):
            metadata["roles"] = match[1]
    return metadata


def _read_misc(sentence: Sentence, misc: Sequence[str], has_roles: bool, roles: str | None) -> None:
    joined = "".join(misc)
    if has_roles or "Chunk=" in joined:
        sentence.chunks, sentence.partial_chunks, frames = layers.decode(sentence, misc)
        if roles != "unknown":
            sentence.frames, sentence.partial_roles = frames, roles == "partial"
        elif frames:
            cause = "the sentence has roles but says '# roles = unknown'; remove that, or say 'partial'"
            raise MiscError(cause, frames[0].predicate)
    if "Span[" in joined:
        sentence.spans, sentence.partial_spans = spans.decode(sentence, misc)
    if "Confidence" in joined:
        confidence.read(sentence, misc)


def _read_mentions(sentence: Sentence) -> None:
    state = next((match[1] for match in map(mentions.COMMENT.match, sentence.comments) if match), None)
    found = mentions.decode(sentence, sentence.misc or ())
    if found or state != "unknown":
        sentence.mentions, sentence.partial_mentions = found, state is not None
