"""Variants of CoNLL-U with other columns: CoNLL-U Plus, and Universal Propositions 1.0 and 2.0."""

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import NamedTuple

from nlpstruct.document import Frame, Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats.columns.rows import split_lines, split_row
from nlpstruct.formats.conllu import propositions
from nlpstruct.formats.conllu.misc import escape
from nlpstruct.formats.masked_words import MASK

COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
DECLARATION = re.compile(r"\s*#\s*global\.columns\s*=(.*)")

_ROLESET = re.compile(r"[^\s|=]+\.\w\w").fullmatch
_TEXT = re.compile(r"#\s*text\s*=(.*)").match
_UNANNOTATED = "# propbank = "
"""Starts the comment by which Universal Propositions 1.0 marks a sentence whose roles are missing."""


class Layout(NamedTuple):
    """A file's columns. In Universal Propositions 1.0, `roleset` is the column after which the roles come."""

    columns: tuple[str, ...] = COLUMNS
    roleset: int | None = None

    @classmethod
    def of(cls, opening: str) -> "Layout":
        lines = split_lines(opening)
        before_rows = takewhile(lambda line: not line[:1].isdecimal(), lines)
        if declared := next(filter(None, map(DECLARATION.match, before_rows)), None):
            return cls(tuple(declared[1].split()))
        rows = [line.split("\t") for line in lines if line.count("\t") >= len(COLUMNS)]
        if any(row[8] == "Y" and _ROLESET(row[9]) for row in rows):
            return cls(COLUMNS[:8], 9)
        return cls(COLUMNS, 10) if any(_ROLESET(row[10]) for row in rows) else cls()

    def split(self, lines: Sequence[str], name: str, first: int) -> list[list[str]]:
        """Split a sentence's rows. Raise `InputError` if one has too few cells or too many."""
        if self.roleset is not None:
            rows = [[cell.strip() or "_" for cell in line.split("\t")] for line in lines]
            width = max(self.roleset + 1, *map(len, rows))
            rows = [row + ["_"] * (width - len(row)) if len(row) >= len(COLUMNS) else row for row in rows]
        else:
            width = len(self.columns)
            rows = [split_row(line, None if "\t" in line else width) for line in lines]
        for number, row in enumerate(rows, first):
            if len(row) != width:
                cause = f"expected {width} columns ({' '.join(self.columns)}), found {len(row)}"
                raise InputError(cause, name, number)
        return rows

    def standard_rows(self, rows: list[list[str]], comments: Sequence[str]) -> list[str]:
        """Return the rows in the ten standard columns. The values of unknown columns move to MISC."""
        unknown = [name for name in self.columns if name not in (*COLUMNS, *propositions.COLUMNS)]
        # Stand-off files have no words, but the text gives them if it has just as many.
        words = next((text[1].split() for text in map(_TEXT, comments) if text), [])
        words = words if len(words) == len(rows) and not any(".." in word for word in words) else []
        lines = []
        for number, row in enumerate(rows):
            cells = {"ID": str(number + 1), "FORM": words[number] if words else MASK}
            cells |= zip(self.columns, row, strict=False)
            items = [cells.get("MISC", "_"), *(f"{n}={escape(cells[n])}" for n in unknown if cells[n] != "_")]
            cells["MISC"] = "|".join(item for item in items if item != "_") or "_"
            lines.append("\t".join(cells.get(name, "_") for name in COLUMNS))
        return lines

    def frames(self, sentence: Sentence, rows: list[list[str]], left_out: set[str]) -> list[Frame] | None:
        """Return the frames in the further columns, or those that the sentence already has."""
        if "ID" in self.columns:
            rows = [row for row in rows if row[self.columns.index("ID")].isdecimal()]
        columns = list(zip(*rows, strict=True))
        if self.roleset is not None:
            if any(comment.startswith(_UNANNOTATED) for comment in sentence.comments):
                return None
            return propositions.read_version_1(sentence, columns[self.roleset :])
        if "UP:PRED" not in self.columns:
            return sentence.frames
        return propositions.read_version_2(sentence, dict(zip(self.columns, columns, strict=True)), left_out)
