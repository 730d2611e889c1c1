"""CSV: a row for each frame, made for spreadsheets and pandas."""

import csv
import json
from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from typing import TextIO

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.formats.figures import rounded
from nlpstruct.roles import split_label

_LEADING = ("source", "sentence_id", "predicate", "roleset", "upos", "negated", "modal")
_TRAILING = ("sentence", "sentence_start_char", "start_char", "end_char", "arguments")
_FIGURES = ("document", "rank", "score", "confidence")
_USUAL_ROLES = ("ARG0", "ARG1", "ARG2")
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def write(sentences: Iterable[Sentence], stream: TextIO) -> None:
    """The columns depend on the labels, so the rows wait in a temporary file until all are known."""
    labels: set[str] = set()
    present: set[str] = set()
    with SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8") as waiting:
        for sentence in sentences:
            for frame in sentence.frames or ():
                roles = _roles(frame)
                texts = {role: _role_text(arguments) for role, arguments in roles.items()}
                figures = _figures(frame, roles)
                labels.update(roles)
                present.update(figures)
                row = [_leading(sentence, frame), texts, _trailing(sentence, frame), figures]
                waiting.write(json.dumps(row) + "\n")
        if all(label.startswith("ARG") for label in labels):
            labels.update(_USUAL_ROLES)
        columns = sorted(labels)
        extra = [name for name in (*_FIGURES, *map("{} confidence".format, columns)) if name in present]
        # Without the mark, spreadsheets take the file for their system's own encoding.
        stream.write("\ufeff")
        table = csv.writer(stream)
        names = [f"{label} role" if label in (*_LEADING, *_TRAILING, *extra) else label for label in columns]
        table.writerow([*_LEADING, *map(cell, names), *_TRAILING, *map(cell, extra)])
        waiting.seek(0)
        for leading, texts, trailing, figures in map(json.loads, waiting):
            cells = (cell(texts.get(label)) for label in columns)
            table.writerow([*leading, *cells, *trailing, *map(figures.get, extra)])


def cell(value: str | None) -> str:
    """On one line, and with an apostrophe before whatever a spreadsheet would run as a formula."""
    text = " ".join((value or "").split())
    return "'" + text if text.startswith(_FORMULA_STARTS) else text


def _leading(sentence: Sentence, frame: Frame) -> list[object]:
    texts = (sentence.source, sentence.id, frame.text, frame.roleset, sentence.upos[frame.predicate])
    return [*map(cell, texts), frame.negated, frame.modal]


def _roles(frame: Frame) -> dict[str, list[list[Span]]]:
    """Each label's arguments, with their continuations. "Who" gives way to what it refers to."""
    roles: dict[str, list[list[Span]]] = {}
    for argument in frame.arguments:
        prefix, role = split_label(argument.label)
        if argument.referent is None and (prefix != "C-" or role not in roles):
            roles.setdefault(role, []).append(argument.pieces)
    return roles


def _role_text(arguments: list[list[Span]]) -> str:
    return " | ".join([" … ".join([piece.text for piece in pieces]) for pieces in arguments])


def _figures(frame: Frame, roles: dict[str, list[list[Span]]]) -> dict[str, float | str]:
    """The columns that a frame may lack. A role's confidence is the lowest of those in its cell."""
    sentence = frame.sentence
    figures: dict[str, float | str] = {} if sentence.rank is None else {"rank": int(sentence.rank)}
    if sentence.document is not None:
        figures["document"] = cell(sentence.document)
    for name, value in (("score", sentence.score), ("confidence", frame.confidence)):
        if value is not None:
            figures[name] = rounded(value)
    for role, arguments in roles.items():
        if known := [p.confidence for pieces in arguments for p in pieces if p.confidence is not None]:
            figures[f"{role} confidence"] = rounded(min(known))
    return figures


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
            **({} if argument.confidence is None else {"confidence": rounded(argument.confidence)}),
        }
        for argument in frame.arguments
    ]
    details = json.dumps(arguments, ensure_ascii=False)
    return [cell(sentence.text), sentence.start_char, own.start_char, own.end_char, details]
