"""CoNLL-2009 and CoNLL-2008: a dependency tree, and a column of head-word roles for each predicate."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TextIO

from nlpstruct.document import Sentence
from nlpstruct.formats.columns import head_roles, table
from nlpstruct.formats.columns.role_columns import frames_in_order, short_label
from nlpstruct.formats.columns.rows import Block, join_rows, sentence_blocks, split_row
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.reading import ReadOptions

# Each layer is read from the first of its columns that has a value. In 2009, the gold column comes before the
# predicted one. In 2008, the tree is over the split forms, and those have no gold tags.
_LAYERS_2009 = {
    "word": [1],
    "lemma": [2, 3],
    "tag": [4, 5],
    "feats": [6, 7],
    "head": [8, 9],
    "deprel": [10, 11],
}
_LAYERS_2008 = {"word": [5], "lemma": [6], "tag": [7, 3], "head": [8], "deprel": [9]}
_FILLPRED, _PRED_2009, _PRED_2008 = 12, 13, 10


def read(source: Source, reading: ReadOptions) -> Iterator[Sentence]:
    rows = _opening_rows(source.opening)
    is_2008 = sum(map(_is_2008, rows)) > len(rows) / 2
    build = partial(_build_sentence, name=source.name, is_2008=is_2008, left_out=reading.left_out)
    return table.sentences(source, reading, build, numbered=True)


def recognise(opening: str) -> bool:
    rows = _opening_rows(opening)
    matching = [row for row in rows if row[0].isdecimal() and (_is_2009(row) or _is_2008(row))]
    return len(matching) > len(rows) / 2 and any("0" in row[8:10] for row in matching)


def _opening_rows(opening: str) -> list[list[str]]:
    lines = (line for block, _ in sentence_blocks(opening) for line in block.lines)
    return list(map(split_row, islice(lines, 300)))


def _is_2009(row: list[str]) -> bool:
    return len(row) > _FILLPRED and any(map(str.isdecimal, row[8:10])) and row[_FILLPRED] in ("Y", "_")


def _is_2008(row: list[str]) -> bool:
    has_tree = len(row) > _PRED_2008 and row[8].isdecimal() and row[9][0].isalpha()
    return has_tree and (row[1] == "_" or row[1].startswith(row[5]))


def _build_sentence(block: Block, name: str, is_2008: bool, left_out: set[str]) -> Sentence:
    layers, pred = (_LAYERS_2008, _PRED_2008) if is_2008 else (_LAYERS_2009, _PRED_2009)
    last_required = _PRED_2008 if is_2008 else _FILLPRED
    columns = ["id", *[""] * max(len(split_row(block.lines[0])) - 1, last_required)]
    for layer, positions in layers.items():
        columns[positions[0]] = layer
    cells = list(zip(*table.split_rows(block, columns, name), strict=True))
    for layer, (first, *others) in layers.items():
        for other in others:
            if set(cells[first]) == {"_"} and (layer != "feats" or set(cells[4]) == {"_"}):
                columns[first], columns[other] = "", layer
            elif cells[other] != cells[first] and set(cells[other]) != {"_"}:
                left_out.add("the second columns of lemmas, tags and trees")
    sentence = table.build_sentence(block, columns, name)
    senses = cells[pred] if pred < len(cells) else ("_",) * len(sentence)
    role_columns = cells[pred + 1 :]
    rolesets = {
        word: None if sense == "_" else sense
        for word, sense in enumerate(senses)
        if sense != "_" or (not is_2008 and cells[_FILLPRED][word] != "_")
    }
    if rolesets and not role_columns and not any(rolesets.values()):
        # A blind test file marks the predicates, and leaves their senses and roles unknown.
        sentence.frames = [head_roles.build_frame(sentence, word, None, ()) for word in rolesets]
        sentence.partial_roles = True
    else:
        sentence.frames = head_roles.read_frames(sentence, rolesets, role_columns)
    return sentence


def write(sentences: Iterable[Sentence], stream: TextIO) -> None:
    """Write CoNLL-2009, with each layer in both its gold and its predicted column."""
    for sentence in sentences:
        frames, size = frames_in_order(sentence), len(sentence)
        tags = [xpos or upos for xpos, upos in zip(sentence.xpos, sentence.upos, strict=True)]
        heads = [None if head is None else str(head + 1) for head in sentence.heads]
        columns: list[Sequence[str]] = [[str(word + 1) for word in range(size)], sentence.words]
        for layer in (sentence.lemmas, tags, sentence.feats, heads, sentence.deprels):
            columns += [[value or "_" for value in layer]] * 2
        marks, senses = ["_"] * size, ["_"] * size
        for frame in frames:
            marks[frame.predicate], senses[frame.predicate] = "Y", frame.roleset or "_"
        roles = (head_roles.write_frame(frame, short_label) for frame in frames)
        stream.write(join_rows([*columns, marks, senses, *roles]))
