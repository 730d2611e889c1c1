"""CoNLL-2012 as OntoNotes has it, and the shorter layout of PropBank's releases."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import PurePath
from typing import TextIO

from nlpstruct.document import Mention, Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.formats import mention_brackets
from nlpstruct.formats.columns import table
from nlpstruct.formats.columns.role_columns import CELL, frames_in_order, has_brackets, is_bio, write_frame
from nlpstruct.formats.columns.rows import Block, join_rows, sentence_blocks
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.reading import ReadOptions
from nlpstruct.formats.schemes import tiers

_PROPBANK = ("document", "part", "number", "word", "tag", "parse", "lemma", "roleset", "roles")
_ONTONOTES = (*_PROPBANK[:-1], "word senses", "speakers", "named entities", "roles")
_WORD = _PROPBANK.index("word")
_NO_SENSE = "XX"
_ANY_NAME = re.compile(r"(?m)^[ \t]*(?:\S+[ \t]+){10}\(")
_ANY_MENTION = re.compile(r"[ \t|]\([0-9]+\)?[ \t]*(?:[\r\n]|\Z)")
_NAME_CELL = re.compile(r"(?:\((?P<label>[^()*]+))?\*?(?P<closes>\))?")


def read(source: Source, reading: ReadOptions) -> Iterator[Sentence]:
    """Yield the sentences, with their tags, trees, frames, names and mentions.

    A column of names or of coreference that is empty throughout the file is unannotated.
    """
    has_names, has_mentions = (
        bool(sign.search(source.opening) or sign.search(source.text)) for sign in (_ANY_NAME, _ANY_MENTION)
    )
    previous = tuple(source.before.split()[:2])
    current = previous

    def build(block: Block) -> Sentence:
        nonlocal current
        sentence = _build_sentence(block, source.name, reading.left_out, has_names, has_mentions)
        # The name and the part are taken from the last row, since that is all that the next piece can see.
        current = sentence.document, part = tuple(block.lines[-1].split()[:2])
        sentence.part = int(part) if part.isdecimal() and len(part) < 10 else None
        return sentence

    for sentence in table.sentences(source, reading, build, numbered=True):
        sentence.new_document |= bool(previous) and previous != current
        previous = current
        yield sentence


def recognise(opening: str) -> bool:
    """Return whether a text begins with rows of a name, two numbers, a word, a tag and a parse bit."""
    lines = (line for block, _ in sentence_blocks(opening) for line in block.lines)
    rows = [table.split_loosely(line, _WORD) for line in islice(lines, 50) if not table.header(line)]
    matching = [row for row in rows if len(row) >= 8 and row[1].isdecimal() and row[2].isdecimal()]
    return sum(CELL.match(row[5]) is not None or row[5] == "-" for row in matching) > len(rows) / 2


def _build_sentence(
    block: Block, name: str, left_out: set[str], has_names: bool, has_mentions: bool
) -> Sentence:
    rows = table.split_rows(block, _PROPBANK, name)
    cells = list(zip(*rows, strict=True))
    fixed = len(_PROPBANK) - 1
    # Where PropBank has its first column of roles, OntoNotes has word senses.
    is_ontonotes = (
        len(cells) > fixed and not any(map(has_brackets, cells[fixed])) and not is_bio(cells[fixed])
    )
    if is_ontonotes and len(cells) < len(_ONTONOTES):
        raise InputError(f"expected at least {len(_ONTONOTES)} columns, found {len(cells)}", name, block.line)
    fields = dict(zip(_ONTONOTES if is_ontonotes else _PROPBANK, cells, strict=False))
    first = 1 if fields["number"][0] == "1" else 0
    for i, number in enumerate(fields["number"]):
        if number != str(first + i):
            hint = "; is a blank line missing before it?" if number == str(first) else ""
            raise InputError(f"word number: expected {first + i}, found {number}{hint}", name, block.line + i)
    for line, parse_bit in enumerate(fields["parse"], block.line):
        # An empty field shifts the rest to the left, and a tag would pass for the word.
        if "*" not in parse_bit and (parse_bit not in ("-", "_") or "*" in fields["tag"][line - block.line]):
            raise InputError(f"parse: expected part of a tree such as (NP*, found {parse_bit!r}", name, line)
    sentence = Sentence(fields["word"], source=name, line=block.line)
    sentence.xpos = [None if tag in ("-", "_") else tag for tag in fields["tag"]]
    predicates = [i for i, roleset in enumerate(fields["roleset"]) if roleset != "-"]
    roles = cells[len(_ONTONOTES) - 1 : -1] if is_ontonotes else cells[fixed:]
    table.read_frames(sentence, predicates, roles, block.line)
    if is_ontonotes:  # PropBank's column names the frame file, which is not always the lemma
        sentence.lemmas = [None if lemma in ("-", "[LEMMA]") else lemma for lemma in fields["lemma"]]
    for frame in sentence.frames or ():
        lemma, sense = sentence.lemmas[frame.predicate], fields["roleset"][frame.predicate]
        if sense != _NO_SENSE and (lemma or not sense.isdecimal()):
            frame.roleset = f"{lemma}.{sense}" if lemma and "." not in sense else sense
    table.read_constituency(sentence, fields["parse"])
    if is_ontonotes:
        left_out.update(key for key in ("word senses", "speakers") if set(fields[key]) - {"-", "*"})
        if has_names:
            sentence.spans["entities"] = _read_names(sentence, fields["named entities"])
        if has_mentions:
            brackets = mention_brackets.read(cells[-1])
            mentions = [
                Mention(sentence, start, end, chain=int(chain))
                for start, end, (chain, *_) in brackets
                if chain.isdecimal() and len(chain) < 10
            ]
            sentence.mentions = mention_brackets.in_order(mentions)
    return sentence


def _read_names(sentence: Sentence, cells: Sequence[str]) -> list[Span]:
    names: list[Span] = []
    label, start = None, 0
    for word, cell in enumerate(cells):
        match = _NAME_CELL.fullmatch(cell)
        if match and match["label"]:
            label, start = match["label"], word
        if match and match["closes"] and label:
            names.append(Span(sentence, start, word + 1, label))
            label = None
    return names


@contextmanager
def writer(stream: TextIO) -> Iterator[Callable[[Iterable[Sentence]], None]]:
    """Yield a function that writes OntoNotes' layout, without word senses and speakers."""
    parts: dict[str, int] = {}
    name = ""

    def write(sentences: Iterable[Sentence]) -> None:
        nonlocal name
        for sentence in sentences:
            if sentence.new_document or not name:
                if name:
                    stream.write("#end document\n")
                name = sentence.document or PurePath(sentence.source or "").stem
                name = "_".join(name.strip("<>#").split()) or "document"
                parts[name] = parts.get(name, -1) + 1 if sentence.part is None else sentence.part
                stream.write(f"#begin document ({name}); part {parts[name]:03}\n")
            stream.write(_rows(sentence, name, parts[name]))

    yield write
    if name:
        stream.write("#end document\n")


def _rows(sentence: Sentence, name: str, part: int) -> str:
    size, frames = len(sentence), frames_in_order(sentence)
    dashes, stars = ["-"] * size, ["*"] * size
    lemmas, senses = list(dashes), list(dashes)
    for frame in frames:
        lemma, _, sense = (frame.roleset or "").rpartition(".")
        if frame.roleset is None:
            lemma = sentence.lemmas[frame.predicate] or ""
        lemmas[frame.predicate], senses[frame.predicate] = lemma or "-", sense or _NO_SENSE
    place = ([name] * size, [str(part)] * size, [str(i) for i in range(size)])
    tags = [tag or "-" for tag in sentence.xpos]
    tree = [cell for _, cell in sentence.constituency or ()] or stars
    fixed = (*place, sentence.words, tags, tree, lemmas, senses, dashes, dashes, _name_column(sentence))
    brackets = mention_brackets.write(size, sentence.mentions or (), lambda m: str(m.chain), lambda m: "")
    return join_rows([*fixed, *map(write_frame, frames), ["|".join(own) or "-" for own in brackets]])


def _name_column(sentence: Sentence) -> list[str]:
    cells = ["*"] * len(sentence)
    names, *nested = tiers(sentence.spans.get("entities", ()))
    if nested:
        cause = "CoNLL-2012 cannot hold names that overlap; write jsonl instead"
        raise InputError(cause, sentence.source, sentence.line)
    for name in names:
        label = re.sub(r"[\s()*]", "_", name.label)
        if name.end - name.start == 1:
            cells[name.start] = f"({label})"
        else:
            cells[name.start], cells[name.end - 1] = f"({label}*", "*)"
    return cells
