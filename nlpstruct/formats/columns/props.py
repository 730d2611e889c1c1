"""CoNLL-2005 propositions: a column that names the predicates, then a column of brackets for each."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TextIO

from nlpstruct.document import Sentence
from nlpstruct.formats.columns import table
from nlpstruct.formats.columns.role_columns import CELL, frames_in_order, has_brackets, write_frame
from nlpstruct.formats.columns.rows import join_rows, sentence_blocks
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.reading import ReadOptions
from nlpstruct.formats.schemes import is_tag

_NESTED_PHRASE = re.compile(r"\([^()*]+\([NV]P")
"""Tells a column of full trees from those of chunks, clauses and names, in which no NP or VP is nested."""


def read(source: Source, reading: ReadOptions) -> Iterator[Sentence]:
    """Return the sentences. If columns come before the predicates, the first holds the words."""
    rows = _opening_rows(source.opening) or _opening_rows(source.text)
    if not rows:
        return iter(())
    target = Counter(map(_predicate_column, rows)).most_common(1)[0][0]
    before = list(zip(*(row[:target] for row in rows if _predicate_column(row) == target), strict=True))
    columns = ["word", *[""] * len(before)][: len(before)]
    for i, cells in enumerate(before[1:], 1):
        if i == target - 1 and all(cell in ("-", "XX") or cell.isdecimal() for cell in cells):
            columns[i] = "sense"
        elif "tag" not in columns and not any("*" in cell or cell == "O" for cell in cells):
            columns[i] = "tag"
        elif "tree" not in columns and any(map(_NESTED_PHRASE.search, cells)):
            columns[i] = "tree"
        else:
            reading.left_out.add("the other columns of syntax and named entities")
    return table.read(source, reading, (*columns, "predicate", "roles"))


def recognise(opening: str) -> bool:
    """Return whether a text has a column of predicates followed by columns of brackets or BIO tags."""
    rows = _opening_rows(opening)
    if any("B-V" in row[1:] for row in rows):
        return _has_bio_columns(rows)
    if not any(cell.startswith(("(V*", "(V)")) for row in rows for cell in row[1:]):
        return False
    if any(len(row) > 7 and CELL.match(row[5]) and row[2][0].isdecimal() for row in rows):
        return False  # CoNLL-2012 with damaged numbers, whose first column holds no words
    return sum(CELL.match(row[-1]) is not None or row[-1] == "-" for row in rows) >= 0.8 * len(rows)


def _has_bio_columns(rows: list[list[str]]) -> bool:
    """A file of chunks may have such tags too, but has no column of predicates that is mostly empty."""
    targets = [row[_predicate_column(row)] for row in rows]
    has_roles = any(cell.startswith(("B-A0", "B-A1", "B-ARG")) for row in rows for cell in row)
    return has_roles and sum(target in ("-", "_") for target in targets) >= len(rows) / 3


def write(sentences: Iterable[Sentence], stream: TextIO) -> None:
    """Write what srl-eval.pl reads: no words, and labels such as `A0` and `AM-TMP`."""
    for sentence in sentences:
        frames = frames_in_order(sentence)
        targets = ["-"] * len(sentence)
        for frame in frames:
            lemma = sentence.lemmas[frame.predicate] or (frame.roleset or "").rpartition(".")[0]
            target = "_".join((lemma or sentence.words[frame.predicate]).split())
            targets[frame.predicate] = target if target.strip("-_*()") else "XX"
        stream.write(join_rows([targets, *(write_frame(frame, short=True) for frame in frames)]))


def _opening_rows(text: str) -> list[list[str]]:
    lines = (line for block, _ in sentence_blocks(text) for line in block.lines)
    return [table.split_loosely(line) for line in islice(lines, 500) if not table.header(line)]


def _predicate_column(row: list[str]) -> int:
    """Return the position of the last field that is neither brackets nor a BIO tag."""
    return max((i for i, cell in enumerate(row) if not (has_brackets(cell) or is_tag(cell))), default=0)
