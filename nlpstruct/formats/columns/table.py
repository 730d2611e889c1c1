"""Files with a word to a row, read by the names of their columns."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import dropwhile

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.columns import role_columns
from nlpstruct.formats.columns.rows import Block, sentence_blocks, split_row
from nlpstruct.formats.conllu.reader import COLUMNS
from nlpstruct.formats.heads import read_heads
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.masked_words import MASK
from nlpstruct.formats.reading import Reading
from nlpstruct.formats.schemes import chunks_from_tags, is_tag

_SPELLINGS = {
    "id": (),
    "word": ("words", "token", "tokens", "form", "text"),
    "lemma": (),
    "upos": ("cpostag",),
    "tag": ("tags", "pos", "xpos", "postag", "pos_tag", "pos-tag", "pos_tags"),
    "feats": (),
    "head": (),
    "deprel": (),
    "chunk": ("chunks", "chunk_tag", "chunk-tag", "chunk_tags", "label", "iob"),
    "predicate": ("target",),
    "sense": (),
    "roles": ("args",),
}
_NAMES = {spelling: name for name, others in _SPELLINGS.items() for spelling in (name, *others)}
_LAYERS = {"lemma": "lemmas", "upos": "upos", "tag": "xpos", "deprel": "deprels"}
_NOT_A_WORD = re.compile(r"[0-9]{1,9}[-.][0-9]{1,9}$")


def named_columns(names: str) -> tuple[str, ...]:
    """The columns that `--columns` names; "" for one that is passed over."""
    given = names.lower().replace(",", " ").split()
    for name in given:
        if name not in _NAMES and name not in ("_", "-"):
            known = ", ".join(_SPELLINGS)
            raise UsageError(f"--columns: {name!r} is unknown; choose from {known}, or _ to pass one over")
    columns = tuple(_NAMES.get(name, "") for name in given)
    if repeated := [name for name in columns if name and columns.count(name) > 1]:
        raise UsageError(f"--columns: {repeated[0]} is named twice")
    if "roles" in columns[:-1] or ("roles" in columns) != ("predicate" in columns):
        raise UsageError("--columns: predicate and roles go together, and roles comes last")
    if not {"word", "roles"} & set(columns):
        raise UsageError("--columns: one of the columns must be word")
    return columns


def header(line: str) -> tuple[str, ...] | None:
    """The columns that a line names, if it is a header row."""
    cells = line.lower().removeprefix("#").split()
    names = tuple(_NAMES.get(cell, "") for cell in cells)
    named = [name for name in names if name]
    if any(cell in ("-", "_") or "*" in cell for cell in cells) or len(named) != len(set(named)):
        return None
    return names if {"word", "predicate"} & set(named) and len(named) >= max(2, min(len(names), 3)) else None


def sentences(
    source: Source, reading: Reading, build: Callable[[Block], Sentence], numbered: bool = False
) -> Iterator[Sentence]:
    """What `build` makes of each block. Where rows are `numbered`, any line with `#` first is a comment."""
    count, new_document = 0, not source.before
    tops = (block.lines for block, _ in sentence_blocks(source.opening))
    top = next((rows[0] for rows in tops if header(rows[0]) or not numbered or rows[-1][0] != "#"), "")
    heading = top.lower().split() if header(top) else None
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
            reading.bad(error)
            continue
        sentence.id, sentence.new_document = source.id(count), new_document
        new_document = False
        yield sentence


def read(source: Source, reading: Reading, columns: Sequence[str]) -> Iterator[Sentence]:
    """The sentences of a file whose columns are the same throughout."""
    return sentences(
        source, reading, partial(sentence, columns=columns, name=source.name), columns[0] == "id"
    )


def sentence(block: Block, columns: Sequence[str], name: str) -> Sentence:
    """One block's sentence. A last column named `roles` stands for one column for each predicate."""
    rows = split_rows(block, columns, name)
    numbers = list(range(block.line, block.line + len(rows)))
    extra = _take_extra_rows(rows, numbers, columns, name) if "id" in columns else []
    cells = list(zip(*rows, strict=True))
    fields = dict(zip(columns, cells, strict=False))
    made = Sentence(fields.get("word") or [MASK] * len(rows), source=name, line=block.line)
    made.extra_rows = extra
    for column, layer in _LAYERS.items():
        if column in fields:
            setattr(made, layer, [None if value == "_" else value for value in fields[column]])
    if "feats" in fields:
        made.feats = ["" if value == "_" else value for value in fields["feats"]]
    if "head" in fields:
        made.heads = read_heads(fields["head"], numbers, name)
    if "chunk" in fields:
        _read_chunks(made, fields["chunk"], numbers)
    if "roles" in columns and "predicate" in fields:
        targets = {i: target for i, target in enumerate(fields["predicate"]) if target not in ("-", "_")}
        read_frames(made, list(targets), cells[len(columns) - 1 :], block.line)
        for frame in made.frames or ():
            target, sense = (
                targets[frame.predicate],
                fields["sense"][frame.predicate] if "sense" in fields else "-",
            )
            if re.fullmatch(r".+\.(?:\d\d|LV)", target):
                frame.roleset = target
                continue
            made.lemmas[frame.predicate] = made.lemmas[frame.predicate] or target
            frame.roleset = f"{target}.{sense}" if sense.isdecimal() else None
    return made


def _read_chunks(made: Sentence, cells: Sequence[str], numbers: list[int]) -> None:
    for number, tag in zip(numbers, cells, strict=True):
        if not is_tag(tag) and tag != "_":
            cause = f"chunk: {tag!r} is not a chunk tag such as B-NP, I-NP or O, or _ for unknown"
            raise InputError(cause, made.source, number)
    made.chunks, made.partial_chunks = chunks_from_tags(made, [None if tag == "_" else tag for tag in cells])
    made.chunk_tags = None if made.chunks is None else list(cells)


def read_frames(made: Sentence, predicates: list[int], columns: Sequence[Sequence[str]], line: int) -> None:
    """Give each predicate, in order, the roles of one column."""
    # Some tools give a sentence without predicates one empty column.
    columns = list(columns)
    while len(columns) > len(predicates) and set(columns[-1]) == {"*"}:
        columns.pop()
    if len(columns) != len(predicates):
        cause = f"roles: expected a column for each of {len(predicates)} predicates, found {len(columns)}"
        raise InputError(cause, made.source, line)
    made.frames = [
        role_columns.read_frame(made, predicate, cells, line)
        for predicate, cells in zip(predicates, columns, strict=True)
    ]


def split_rows(block: Block, columns: Sequence[str], name: str) -> list[list[str]]:
    """The block's fields, as many in each row."""
    width = len(columns)
    if columns[-1] == "roles":
        rows = [
            loose_fields(line, columns.index("word") if "word" in columns else -1) for line in block.lines
        ]
        widths = Counter(map(len, rows))
        width = max(width - 1, max(widths, key=lambda size: (widths[size], size)))
        rows = [
            split_row(line, width) if len(row) > width else row
            for line, row in zip(block.lines, rows, strict=True)
        ]
    else:
        rows = [_fields(line, width) for line in block.lines]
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


def loose_fields(line: str, word: int = 0) -> list[str]:
    """The fields of a row of unknown width. Spaces separate too, unless tabs set the word apart."""
    fields = split_row(line)
    if "\t" not in line or (0 <= word < len(fields) and "*" in fields[word] and " " in fields[word]):
        word = -1
    rest = (
        re.split(" +", field) if i != word and ("*" in field or field[:2] == "- ") else [field]
        for i, field in enumerate(fields)
    )
    return [part for parts in rest for part in parts]


def _fields(line: str, width: int) -> list[str]:
    row = line.split(" ")
    if len(row) == width and "" not in row and "\t" not in line:
        return row
    # Where tabs separate, the space in a word must not make up for a missing field.
    row = split_row(line)
    return row if "\t" in line.strip() and width > 4 else split_row(line, width)


def _take_extra_rows(
    rows: list[list[str]], numbers: list[int], columns: Sequence[str], name: str
) -> list[tuple[int, list[str]]]:
    """Remove ranges and empty nodes, and return them as CoNLL-U rows. The other IDs must count up."""
    at, first = columns.index("id"), numbers[0]
    extra = []
    given = list(zip(rows, numbers, strict=True))
    del rows[:], numbers[:]
    base = 0 if given[0][0][at] == "0" and "head" not in columns else 1
    for row, number in given:
        if _NOT_A_WORD.match(row[at]):
            fields = dict(zip(columns, row, strict=False))
            extra.append((len(rows), [fields.get(_NAMES.get(key.lower(), key), "_") for key in COLUMNS]))
            continue
        if row[at] != str(base + len(rows)):
            hint = "; is a blank line missing before it?" if row[at] == str(base) else ""
            raise InputError(f"ID: expected {base + len(rows)}, found {row[at]}{hint}", name, number)
        rows.append(row)
        numbers.append(number)
    ends = [(start, int(row[0].partition("-")[2])) for start, row in extra if "-" in row[0]]
    if not rows or any(not start < end <= len(rows) for start, end in ends):
        raise InputError("ID: a range or an empty node lacks its words", name, first)
    return extra
