"""Read files with one word per row, given the names of their columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import dropwhile

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.columns import role_columns
from nlpstruct.formats.columns.rows import Block, sentence_blocks, split_row
from nlpstruct.formats.conllu.extensions import COLUMNS
from nlpstruct.formats.heads import read_heads
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.masked_words import MASK
from nlpstruct.formats.reading import ReadOptions
from nlpstruct.formats.schemes import chunks_from_tags, is_tag

_ALIASES = {
    "id": (),
    "word": ("words", "token", "tokens", "form", "text"),
    "lemma": (),
    "upos": ("cpostag",),
    "tag": ("tags", "pos", "xpos", "postag", "pos_tag", "pos-tag", "pos_tags"),
    "feats": (),
    "head": (),
    "deprel": (),
    "chunk": ("chunks", "chunk_tag", "chunk-tag", "chunk_tags", "label", "iob"),
    "tree": ("parse",),
    "predicate": ("target",),
    "sense": (),
    "roles": ("args",),
}
_CANONICAL_NAMES = {alias: name for name, others in _ALIASES.items() for alias in (name, *others)}
_ATTRIBUTES = {"lemma": "lemmas", "upos": "upos", "tag": "xpos", "deprel": "deprels"}
_PREDICATE_MARK = re.compile(r"(?:[BSU]-)?V$|.*\(V[*)]")
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]{1,9}[-.][0-9]{1,9}$")


def parse_columns(names: str) -> tuple[str, ...]:
    """Parse the value of `--columns`. A column to be ignored gets the name ""."""
    requested = names.lower().replace(",", " ").split()
    for name in requested:
        if name not in _CANONICAL_NAMES and name not in ("_", "-"):
            known = ", ".join(_ALIASES)
            raise UsageError(f"`columns=`: {name!r} is unknown; choose from {known}, or _ to ignore a column")
    columns = tuple(_CANONICAL_NAMES.get(name, "") for name in requested)
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise UsageError(f"`columns=`: {repeated[0]} is named twice")
    if "roles" in columns[:-1] or ("predicate" in columns and "roles" not in columns):
        raise UsageError("`columns=`: predicate needs roles, and roles comes last")
    if not {"word", "roles"} & set(columns):
        raise UsageError("`columns=`: one of the columns must be word")
    return columns


def header(line: str) -> tuple[str, ...] | None:
    """Return the column names in a header row, or None if the line is not one."""
    cells = line.lower().removeprefix("#").split()
    names = tuple(_CANONICAL_NAMES.get(cell, "") for cell in cells)
    named = [name for name in names if name]
    if any(cell in ("-", "_") or "*" in cell for cell in cells) or len(named) != len(set(named)):
        return None
    return names if {"word", "predicate"} & set(named) and len(named) >= max(2, min(len(names), 3)) else None


def sentences(
    source: Source, reading: ReadOptions, build: Callable[[Block], Sentence], numbered: bool = False
) -> Iterator[Sentence]:
    """Yield `build(block)` for each sentence. If rows are `numbered`, a leading `#` marks a comment."""
    count = 0
    new_document = not source.before
    heading = _header_cells(source.opening, numbered)
    for (line, lines), boundary in sentence_blocks(source.text, source.line):
        new_document |= boundary
        rows = list(
            dropwhile(lambda row: (numbered and row[0] == "#") or row.lower().split() == heading, lines)
        )
        if not rows:
            continue
        count += 1
        try:
            sentence = build(Block(line + len(lines) - len(rows), rows))
        except InputError as error:
            reading.skip_or_raise(error)
            continue
        sentence.id, sentence.new_document = source.id(count), new_document
        new_document = False
        yield sentence


def _header_cells(opening: str, numbered: bool) -> list[str] | None:
    """Return the cells of the header row, if the first block that is not a comment starts with one."""
    for (_, lines), _ in sentence_blocks(opening):
        if header(lines[0]):
            return lines[0].lower().split()
        if not numbered or lines[-1][0] != "#":
            break
    return None


def read(source: Source, reading: ReadOptions, columns: Sequence[str]) -> Iterator[Sentence]:
    """Return the sentences of a file whose columns are the same throughout."""
    return sentences(
        source, reading, partial(build_sentence, columns=columns, name=source.name), columns[0] == "id"
    )


def build_sentence(block: Block, columns: Sequence[str], name: str) -> Sentence:
    """Build a block's sentence. A last column named `roles` stands for one column per predicate."""
    rows = split_rows(block, columns, name)
    line_numbers = list(range(block.line, block.line + len(rows)))
    extra = _take_extra_rows(rows, line_numbers, columns, name) if "id" in columns else []
    cells = list(zip(*rows, strict=True))
    fields = dict(zip(columns, cells, strict=False))
    sentence = Sentence(fields.get("word") or [MASK] * len(rows), source=name, line=block.line)
    sentence.extra_rows = extra
    for column, layer in _ATTRIBUTES.items():
        if column in fields:
            setattr(sentence, layer, [None if value == "_" else value for value in fields[column]])
    if "feats" in fields:
        sentence.feats = ["" if value == "_" else value for value in fields["feats"]]
    if "head" in fields:
        sentence.heads = read_heads(fields["head"], line_numbers, name)
    if "tree" in fields:
        read_constituency(sentence, fields["tree"])
    if "chunk" in fields:
        _read_chunks(sentence, fields["chunk"], line_numbers)
    if "roles" in columns and "predicate" in fields:
        targets = {i: target for i, target in enumerate(fields["predicate"]) if target not in ("-", "_")}
        read_frames(sentence, list(targets), cells[len(columns) - 1 :], block.line)
        for frame in sentence.frames or ():
            target = targets[frame.predicate]
            sense = fields["sense"][frame.predicate] if "sense" in fields else "-"
            if re.fullmatch(r".+\.(?:\d\d|LV)", target):
                frame.roleset = target
                continue
            sentence.lemmas[frame.predicate] = sentence.lemmas[frame.predicate] or target
            frame.roleset = f"{target}.{sense}" if sense.isdecimal() else None
    elif "roles" in columns:
        roles = [column for column in cells[len(columns) - 1 :] if set(column) - {"*", "O", "_"}]
        read_frames(sentence, [_marked_predicate(column, sentence) for column in roles], roles, block.line)
    return sentence


def read_constituency(sentence: Sentence, cells: Sequence[str]) -> None:
    """Keep a column that has a tree, with the sentence's tags. It is parsed only where it is used."""
    if any("(" in cell for cell in cells):
        sentence.constituency = [(tag or "-", cell) for tag, cell in zip(sentence.xpos, cells, strict=True)]


def _marked_predicate(cells: Sequence[str], sentence: Sentence) -> int:
    for word, cell in enumerate(cells):
        if _PREDICATE_MARK.match(cell):
            return word
    cause = "roles: without a column of predicates, each column must mark its own with B-V or (V*)"
    raise InputError(cause, sentence.source, sentence.line)


def _read_chunks(sentence: Sentence, cells: Sequence[str], line_numbers: list[int]) -> None:
    for number, tag in zip(line_numbers, cells, strict=True):
        if not is_tag(tag) and tag != "_":
            cause = f"chunk: {tag!r} is not a chunk tag such as B-NP, I-NP or O, or _ for unknown"
            raise InputError(cause, sentence.source, number)
    tags = [None if tag == "_" else tag for tag in cells]
    sentence.chunks, sentence.partial_chunks = chunks_from_tags(sentence, tags)
    sentence.chunk_tags = None if sentence.chunks is None else list(cells)


def read_frames(
    sentence: Sentence, predicates: list[int], columns: Sequence[Sequence[str]], line: int
) -> None:
    """Set the sentence's frames, pairing the predicates with the role columns in order."""
    # Some tools give a sentence without predicates one empty column.
    columns = list(columns)
    while len(columns) > len(predicates) and set(columns[-1]) in ({"*"}, {"O"}):
        columns.pop()
    if len(columns) != len(predicates):
        cause = f"roles: expected a column for each of {len(predicates)} predicates, found {len(columns)}"
        raise InputError(cause, sentence.source, line)
    sentence.frames = [
        role_columns.read_frame(sentence, predicate, cells, line)
        for predicate, cells in zip(predicates, columns, strict=True)
    ]


def split_rows(block: Block, columns: Sequence[str], name: str) -> list[list[str]]:
    """Split a block into fields. Raise `InputError` unless every row has the expected number."""
    width = len(columns)
    if columns[-1] == "roles":
        word_column = columns.index("word") if "word" in columns else -1
        rows = [split_loosely(line, word_column) for line in block.lines]
        widths = Counter(map(len, rows))
        width = max(width - 1, max(widths, key=lambda size: (widths[size], size)))
        rows = [
            split_row(line, width) if len(row) > width else row
            for line, row in zip(block.lines, rows, strict=True)
        ]
    else:
        rows = [_split_fixed_width(line, width) for line in block.lines]
    for number, row in enumerate(rows, block.line):
        if len(row) != width:
            expected = ", ".join(column or "other" for column in columns)
            hint = "; if a word holds a space, separate the columns with tabs"
            if len(row) < width:
                hint = (
                    f"; the row ends before {columns[min(len(row), len(columns) - 1)] or 'its last column'}"
                )
            raise InputError(f"expected {width} columns ({expected}), found {len(row)}{hint}", name, number)
    return rows


def split_loosely(line: str, word: int = 0) -> list[str]:
    """Split a row of unknown width. Spaces also separate fields, except within a tab-separated word."""
    fields = split_row(line)
    if "\t" not in line or (0 <= word < len(fields) and "*" in fields[word] and " " in fields[word]):
        word = -1
    parts = []
    for i, field in enumerate(fields):
        if i != word and ("*" in field or field[:2] == "- "):
            parts += re.split(" +", field)
        else:
            parts.append(field)
    return parts


def _split_fixed_width(line: str, width: int) -> list[str]:
    row = line.split(" ")
    if len(row) == width and "" not in row and "\t" not in line:
        return row
    # Where tabs separate, a space in a word must not hide a missing field.
    row = split_row(line)
    return row if "\t" in line.strip() and width > 4 else split_row(line, width)


def _take_extra_rows(
    rows: list[list[str]], line_numbers: list[int], columns: Sequence[str], name: str
) -> list[tuple[int, list[str]]]:
    """Remove ranges and empty nodes, and return them as CoNLL-U rows. The other IDs must count up."""
    id_column = columns.index("id")
    first_line = line_numbers[0]
    extra = []
    numbered_rows = list(zip(rows, line_numbers, strict=True))
    del rows[:], line_numbers[:]
    base = 0 if numbered_rows[0][0][id_column] == "0" and "head" not in columns else 1
    for row, number in numbered_rows:
        if _RANGE_OR_EMPTY_NODE.match(row[id_column]):
            fields = dict(zip(columns, row, strict=False))
            conllu_row = [fields.get(_CANONICAL_NAMES.get(key.lower(), key), "_") for key in COLUMNS]
            extra.append((len(rows), conllu_row))
            continue
        if row[id_column] != str(base + len(rows)):
            hint = "; is a blank line missing before it?" if row[id_column] == str(base) else ""
            raise InputError(f"ID: expected {base + len(rows)}, found {row[id_column]}{hint}", name, number)
        rows.append(row)
        line_numbers.append(number)
    ranges = [(start, int(row[0].partition("-")[2])) for start, row in extra if "-" in row[0]]
    if not rows or any(not start < end <= len(rows) for start, end in ranges):
        raise InputError("ID: a range or an empty node lacks its words", name, first_line)
    return extra
