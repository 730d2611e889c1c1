"""CoNLL-2009: a dependency tree, and a column of head-word roles for each predicate."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

from nlpstruct.document import Sentence
from nlpstruct.formats.columns import head_roles, table
from nlpstruct.formats.columns.rows import Block, sentence_blocks, split_row
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.reading import ReadOptions

# Each unnamed column has the predicted value of the gold column before it.
_SYNTAX = ("id", "word", "lemma", "", "tag", "", "feats", "", "head", "", "deprel", "")
_FILLPRED, _PRED = len(_SYNTAX), len(_SYNTAX) + 1


def read(source: Source, reading: ReadOptions) -> Iterator[Sentence]:
    reading.left_out.add("the columns of predicted lemmas, tags and trees")
    return table.sentences(source, reading, partial(_build_sentence, name=source.name), numbered=True)


def recognise(opening: str) -> bool:
    lines = (line for block, _ in sentence_blocks(opening) for line in block.lines)
    rows = list(map(split_row, islice(lines, 50)))
    matching = [
        row
        for row in rows
        if len(row) > _PRED and row[0].isdecimal() and row[8].isdecimal() and row[_FILLPRED] in ("Y", "_")
    ]
    return len(matching) > len(rows) / 2 and any(row[8] == "0" for row in matching)


def _build_sentence(block: Block, name: str) -> Sentence:
    width = max(len(split_row(block.lines[0])), _PRED + 1)
    columns = (*_SYNTAX, *[""] * (width - len(_SYNTAX)))
    sentence = table.build_sentence(block, columns, name)
    cells = list(zip(*table.split_rows(block, columns, name), strict=True))
    marks = enumerate(zip(cells[_FILLPRED], cells[_PRED], strict=True))
    rolesets = {
        i: None if sense == "_" else sense for i, (fill, sense) in marks if (fill, sense) != ("_", "_")
    }
    sentence.frames = head_roles.read_frames(sentence, rolesets, cells[_PRED + 1 :])
    return sentence
