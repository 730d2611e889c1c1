"""CSV: a row for each frame, made for spreadsheets and pandas."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import TextIO

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.formats.meta import plain_meta
from nlpstruct.formats.scores import rounded
from nlpstruct.formats.tables.cells import row_writer
from nlpstruct.roles import split_label
from nlpstruct.semantics.rows import meta_columns

_LEADING = ("source", "sentence_id", "predicate", "roleset", "upos", "negated", "modal")
_TRAILING = ("sentence", "sentence_start_char", "start_char", "end_char", "arguments")
_OPTIONAL_COLUMNS = ("document", "rank", "score", "confidence")
_USUAL_ROLES = ("ARG0", "ARG1", "ARG2")


@contextmanager
def writer(stream: TextIO) -> Iterator[Callable[[Iterable[Sentence]], None]]:
    """Yield a function that adds rows. The columns depend on the labels, so rows wait in a temporary file."""
    labels: set[str] = set()
    present: set[str] = set()
    meta_keys: dict[str, str] = {}
    with SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8") as buffer:

        def write(sentences: Iterable[Sentence]) -> None:
            for sentence in sentences:
                meta = plain_meta(sentence.meta)
                meta_keys.update({key: key for key in meta})
                for frame in sentence.frames or ():
                    roles = _arguments_by_role(frame)
                    texts = {role: _role_text(arguments) for role, arguments in roles.items()}
                    optional = _optional_cells(frame, roles)
                    labels.update(roles)
                    present.update(optional)
                    row = [_leading_cells(sentence, frame), texts, _trailing_cells(sentence, frame), optional]
                    buffer.write(json.dumps([*row, meta]) + "\n")

        yield write
        if all(label.startswith("ARG") for label in labels):
            labels.update(_USUAL_ROLES)
        columns = sorted(labels)
        extra = [
            name for name in (*_OPTIONAL_COLUMNS, *map("{} confidence".format, columns)) if name in present
        ]
        # Without a byte-order mark, spreadsheets assume the system's encoding.
        stream.write("\ufeff")
        write_row = row_writer(stream)
        names = [f"{label} role" if label in (*_LEADING, *_TRAILING, *extra) else label for label in columns]
        header = [*_LEADING, *names, *_TRAILING, *extra]
        write_row([*header, *meta_columns(meta_keys, header)])
        buffer.seek(0)
        for leading, texts, trailing, optional, meta in map(json.loads, buffer):
            cells = [*leading, *map(texts.get, columns), *trailing, *map(optional.get, extra)]
            write_row([*cells, *map(meta.get, meta_keys)])


def _leading_cells(sentence: Sentence, frame: Frame) -> list[object]:
    texts = (sentence.source, sentence.id, frame.text, frame.roleset, sentence.upos[frame.predicate])
    return [*texts, frame.negated, frame.modal]


def _arguments_by_role(frame: Frame) -> dict[str, list[list[Span]]]:
    """Group the arguments by role, with their continuations. References with a referent are left out."""
    roles: dict[str, list[list[Span]]] = {}
    for argument in frame.arguments:
        prefix, role = split_label(argument.label)
        if argument.referent is None and (prefix != "C-" or role not in roles):
            roles.setdefault(role, []).append(argument.pieces)
    return roles


def _role_text(arguments: list[list[Span]]) -> str:
    return " | ".join([" … ".join([piece.text for piece in pieces]) for pieces in arguments])


def _optional_cells(frame: Frame, roles: dict[str, list[list[Span]]]) -> dict[str, float | str]:
    """Return the cells that a frame may lack. A role's confidence is the lowest among its arguments."""
    sentence = frame.sentence
    optional: dict[str, float | str] = {} if sentence.rank is None else {"rank": int(sentence.rank)}
    if sentence.document is not None:
        optional["document"] = sentence.document
    for name, value in (("score", sentence.score), ("confidence", frame.confidence)):
        if value is not None:
            optional[name] = rounded(value)
    for role, arguments in roles.items():
        if confidences := [p.confidence for pieces in arguments for p in pieces if p.confidence is not None]:
            optional[f"{role} confidence"] = rounded(min(confidences))
    return optional


def _trailing_cells(sentence: Sentence, frame: Frame) -> list[object]:
    predicate = Span(sentence, frame.predicate, frame.predicate + 1, "V")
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
    return [sentence.text, sentence.start_char, predicate.start_char, predicate.end_char, arguments]
