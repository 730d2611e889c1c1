"""CoNLL-X: the dependency format of 2006 and 2007, with or without its two projective columns."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from nlpstruct.document import Sentence
from nlpstruct.formats.columns import table
from nlpstruct.formats.columns.rows import blocks, split_row
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.reading import ReadOptions

_COLUMNS = ("id", "word", "lemma", "upos", "tag", "feats", "head", "deprel")
_ROOT_LABELS = ("root", "pred", "main", "top", "_")


def read(source: Source, reading: ReadOptions) -> Iterator[Sentence]:
    """Return the sentences. The coarse tag is read as UPOS, and the fine one as XPOS."""
    rows = _opening_rows(source.opening)
    short = bool(rows) and Counter(map(len, rows)).most_common(1)[0][0] == len(_COLUMNS)
    if not short and any(set(row[len(_COLUMNS) :]) - {"_"} for row in rows):
        reading.left_out.add("PHEAD and PDEPREL")
    return table.read(source, reading, _COLUMNS if short else (*_COLUMNS, "", ""))


def recognise(opening: str) -> bool:
    """Return whether a text has dependency rows that CoNLL-U forbids. Others can be read as CoNLL-U."""
    if opening.startswith("# ") or "\n# " in opening:
        return False
    rows = _opening_rows(opening)
    trees = [row for row in rows if len(row) in (8, 10) and row[0].isdecimal() and row[6].isdecimal()]
    trees = [row for row in trees if len(row) == 8 or row[8] == "_" or row[8][0].isdecimal()]
    if not any(row[6] == "0" for row in trees) or len(trees) < 0.8 * len(rows):
        return False
    if not _is_treebank(trees):
        return False
    not_conllu = (
        len(row) == 8 or row[8].isdecimal() or (row[5] != "_" and "=" not in row[5]) for row in trees
    )
    return sum(not_conllu) > len(trees) / 5


def _is_treebank(rows: list[list[str]]) -> bool:
    """Tell a treebank from a table that has numbers in the columns of IDs and heads."""
    with_phrases = sum(any(" " in cell for cell in row[3:]) or row[1].count(" ") > 1 for row in rows)
    has_root = any(row[6] == "0" and row[7].lower() in _ROOT_LABELS for row in rows)
    sentences = sum(row[0] == "1" for row in rows)
    return with_phrases < len(rows) / 4 and (has_root or 1 < sentences < len(rows))


def _opening_rows(text: str) -> list[list[str]]:
    lines = (line for block in blocks(text) for line in block.lines if line.lstrip()[0].isdecimal())
    return [split_row(line) for line in islice(lines, 200)]
