"""Columns of roles that mark only each argument's head word, as in CoNLL-2009 and Universal Propositions."""

import logging
from collections.abc import Mapping, Sequence

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.formats.columns.role_columns import long_label

logger = logging.getLogger(__name__)


def read_frames(
    sentence: Sentence, rolesets: Mapping[int, str | None], columns: Sequence[Sequence[str]]
) -> list[Frame]:
    """Pair the predicates with the columns in order. Each argument is a span of one word."""
    if len(columns) != len(rolesets):
        cause = f"roles: expected a column for each of {len(rolesets)} predicates, found {len(columns)}"
        raise InputError(cause, sentence.source, sentence.line)
    return [
        build_frame(sentence, predicate, roleset, [(i, i + 1, c) for i, c in enumerate(cells) if c != "_"])
        for (predicate, roleset), cells in zip(rolesets.items(), columns, strict=True)
    ]


def build_frame(
    sentence: Sentence, predicate: int, roleset: str | None, roles: Sequence[tuple[int, int, str]]
) -> Frame:
    """Build a frame from (start, end, label). A role that overlaps the predicate or another is left out."""
    words = {
        predicate,
        *(i for start, end, label in roles if label in ("V", "C-V") for i in range(start, end)),
    }
    taken, arguments = set(words), []
    for start, end, label in sorted(role for role in roles if role[2] not in ("V", "C-V")):
        if taken.isdisjoint(range(start, end)):
            taken.update(range(start, end))
            arguments.append(Span(sentence, start, end, long_label(label)))
        else:
            message = "%s:%s: %s overlaps its predicate or another role, and is left out"
            logger.warning(message, sentence.source, sentence.line, label)
    return Frame(sentence, predicate, tuple(sorted(words)), roleset, arguments)
