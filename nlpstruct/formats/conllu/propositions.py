"""The roles of Universal Propositions, in further columns of CoNLL-U.

Version 1.0 has a column of rolesets, and then a column of head-word roles for each predicate. Version 2.0
lists each predicate's heads and spans in its own row, and is distributed without the treebank's columns.
"""

import re
from collections.abc import Mapping, Sequence

from nlpstruct.document import Frame, Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats.columns import head_roles
from nlpstruct.formats.columns.role_columns import frames_in_order, long_label, short_label
from nlpstruct.semantics.head_words import head_of

COLUMNS = ("UP:PRED", "UP:ARGHEADS", "UP:ARGSPANS")

_ROLE = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?").fullmatch
_NO_SENSE = ".XX"
"""Ends the name of a predicate whose roleset is unknown."""


def read_version_1(sentence: Sentence, columns: Sequence[Sequence[str]]) -> list[Frame]:
    rolesets = {word: _roleset(cell) for word, cell in enumerate(columns[0]) if cell != "_"}
    roles = list(columns[1:])
    while len(roles) > len(rolesets) and set(roles[-1]) == {"_"}:
        roles.pop()
    return head_roles.read_frames(sentence, rolesets, roles)


def read_version_2(
    sentence: Sentence, columns: Mapping[str, Sequence[str]], left_out: set[str]
) -> list[Frame]:
    frames = []
    for word, cell in enumerate(columns["UP:PRED"]):
        if cell == "_":
            continue
        heads, spans = (
            _listed(columns[name][word], sentence) if name in columns else [] for name in COLUMNS[1:]
        )
        frame = head_roles.build_frame(
            sentence, word, _roleset(cell), [(start, label) for start, _, label in heads or spans]
        )
        if not _add_spans(frame, spans):
            left_out.add("the spans that overlap their predicate or another role, whose heads remain")
        if not heads:
            for argument in frame.arguments:
                argument.head_word = None
        frames.append(frame)
    return frames


def _roleset(cell: str) -> str | None:
    return None if cell.endswith(_NO_SENSE) else cell


def _listed(cell: str, sentence: Sentence) -> list[tuple[int, int, str]]:
    """Read a cell such as `A0:1-2|A1:4`."""
    roles = []
    for item in [] if cell == "_" else cell.split("|"):
        match = _ROLE(item)
        if not match or not 1 <= int(match[2]) <= int(match[3] or match[2]) <= len(sentence):
            cause = f"{item!r} is not a role with words from 1 to {len(sentence)}, such as A0:1-2"
            raise InputError(cause, sentence.source, sentence.line)
        roles.append((int(match[2]) - 1, int(match[3] or match[2]), long_label(match[1])))
    return roles


def _add_spans(frame: Frame, spans: Sequence[tuple[int, int, str]]) -> bool:
    """Widen each head word to its span, unless that would overlap. Return whether all spans were used."""
    taken, used = {*frame.predicate_tokens, *(argument.start for argument in frame.arguments)}, set()
    for argument in frame.arguments:
        head = argument.start
        for start, end, label in spans:
            if label == argument.label and start <= head < end:
                others = set(range(start, end)) - {head}
                if not others or (taken.isdisjoint(others) and head not in frame.predicate_tokens):
                    argument.start, argument.end = start, end
                    taken |= others
                    used.add((start, end, label))
                    break
    return used.issuperset(spans)


def write_version_1(sentence: Sentence) -> list[list[str]]:
    frames = frames_in_order(sentence)
    return [_rolesets(sentence), *(head_roles.write_frame(frame, mark_predicate=True) for frame in frames)]


def write_version_2(sentence: Sentence) -> list[list[str]]:
    heads, spans = ["_"] * len(sentence), ["_"] * len(sentence)
    for frame in sentence.frames or ():
        roles = [(head_roles.checked(short_label(a.label), frame), a) for a in frame.arguments]
        particles = [f"C-V:{word + 1}" for word in frame.predicate_tokens if word != frame.predicate]
        listed = [f"{label}:{head_of(argument) + 1}" for label, argument in roles]
        heads[frame.predicate] = "|".join([*listed, *particles]) or "_"
        spans[frame.predicate] = "|".join(f"{label}:{a.start + 1}-{a.end}" for label, a in roles) or "_"
    return [_rolesets(sentence), heads, spans]


def _rolesets(sentence: Sentence) -> list[str]:
    cells = ["_"] * len(sentence)
    for frame in sentence.frames or ():
        cells[frame.predicate] = "_".join((frame.roleset or frame.lemma + _NO_SENSE).split())
    return cells
