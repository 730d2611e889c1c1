"""CSV: a row for each frame, made for spreadsheets and pandas."""

import csv
import json
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from typing import TextIO

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.roles import split_label

_LEADING = ("source", "sentence_id", "predicate", "roleset", "upos", "negated", "modal")
_TRAILING = ("sentence", "sentence_start_char", "start_char", "end_char", "arguments")
_USUAL_ROLES = ("ARG0", "ARG1", "ARG2")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def write(sentences: Iterable[Sentence], stream: TextIO) -> None:
    """The columns depend on the labels, so the rows wait in a temporary file until all are known."""
    labels: set[str] = set()
    with SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8") as waiting:
        for sentence in sentences:
            for frame in sentence.frames or ():
                roles = _roles(frame)
                labels.update(roles)
                waiting.write(
                    json.dumps([_leading(sentence, frame), roles, _trailing(sentence, frame)]) + "\n"
                )
        if all(label.startswith("ARG") for label in labels):
            labels.update(_USUAL_ROLES)
        columns = sorted(labels)
        # Without the mark, spreadsheets take the file for their system's own encoding.
        stream.write("\ufeff")
        table = csv.writer(stream)
        names = [f"{label} role" if label in _LEADING + _TRAILING else label for label in columns]
        table.writerow([*_LEADING, *map(_text, names), *_TRAILING])
        waiting.seek(0)
        for leading, roles, trailing in map(json.loads, waiting):
            table.writerow([*leading, *(_text(roles.get(label)) for label in columns), *trailing])


def _text(value: str | None) -> str:
    """On one line, and with an apostrophe before whatever a spreadsheet would run as a formula."""
    text = " ".join((value or "").split())
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def _leading(sentence: Sentence, frame: Frame) -> list[object]:
    texts = (sentence.source, sentence.id, frame.text, frame.roleset, sentence.upos[frame.predicate])
    return [*map(_text, texts), frame.negated, frame.modal]


def _roles(frame: Frame) -> dict[str, str]:
    """Each label's text, with its continuations. "Who" gives way to what it refers to."""
    texts: dict[str, list[str]] = {}
    for argument in frame.arguments:
        prefix, role = split_label(argument.label)
        if argument.referent is None and (prefix != "C-" or role not in texts):
            texts.setdefault(role, []).append(" … ".join(piece.text for piece in argument.pieces))
    return {role: " | ".join(found) for role, found in texts.items()}


def _trailing(sentence: Sentence, frame: Frame) -> list[object]:
    own = Span(sentence, frame.predicate, frame.predicate + 1, "V")
    arguments = [
        {
            "label": argument.label,
            "text": argument.text,
            "start_char": argument.start_char,
            "end_char": argument.end_char,
            "head": head.text if (head := argument.head) else None,
            "description": frame.describe(argument.label) or None,
        }
        for argument in frame.arguments
    ]
    details = json.dumps(arguments, ensure_ascii=False)
    return [_text(sentence.text), sentence.start_char, own.start_char, own.end_char, details]
