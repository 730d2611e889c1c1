"""The table of events: a row for each frame that has a participant."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.errors import InputError, UsageError
from nlpstruct.roles import PREDICATE_CLASSES, check_classes
from nlpstruct.semantics.control import understood_agent
from nlpstruct.semantics.negation import is_negative, is_predicate_negated
from nlpstruct.semantics.participants import (
    Participant,
    arguments_with_role,
    conjuncts,
    head_lemma,
    participant,
)
from nlpstruct.semantics.patterns import CIRCUMSTANCE_ROLES, PARTICIPANT_ROLES, Pattern
from nlpstruct.semantics.tree import Tree

Row = dict[str, Any]

PLACE_COLUMNS = ("source", "document", "sentence_id")
EVENT_COLUMNS = (
    *("predicate", "lemma", "roleset", "class", "negated", "modal", "confidence"),
    *("agent", "agent_head", "agent_type", "agent_inferred"),
    *("patient", "patient_head", "patient_type", "other", "other_head", "other_type"),
    *("time", "place", "sentence", "start_char", "end_char"),
)
"""The columns of the documents' metadata stand between these two groups."""


@dataclass(frozen=True, kw_only=True)
class EventOptions:
    """Which rows to make. `nlpstruct.events` describes the options."""

    pattern: Pattern = field(default_factory=Pattern)
    predicate_classes: Collection[str] = PREDICATE_CLASSES
    min_confidence: float | None = None
    split_coordination: bool = False
    negated: bool | None = None

    def __post_init__(self) -> None:
        check_classes(self.predicate_classes)
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise UsageError("the minimum confidence must be a number from 0 to 1")


def meta_columns(meta: Mapping[str, Any], taken: Iterable[str]) -> Row:
    """Return the metadata under its column names. A name that the table has already gets `meta_`."""
    reserved, columns = set(taken), {}
    for key, value in meta.items():
        name = key
        while name in reserved or (name != key and name in meta):
            name = f"meta_{name}"
        columns[name] = value
    return columns


def event_rows(sentence: Sentence, options: EventOptions) -> list[Row]:
    named = filter(options.pattern.matches_predicate, sentence.frames or ())
    frames = [frame for frame in named if frame.predicate_class in options.predicate_classes]
    if not frames:
        return []
    tree = Tree(sentence)
    place: Row = dict(zip(PLACE_COLUMNS, (sentence.source, sentence.document, sentence.id), strict=True))
    place |= meta_columns(sentence.meta, (*PLACE_COLUMNS, *EVENT_COLUMNS))
    if sentence.rank is not None:
        place["rank"] = sentence.rank
    rows = (row for frame in frames for row in _frame_rows(tree, frame, options))
    return [place | row for row in rows if _is_wanted(row, sentence, options)]


def _frame_rows(tree: Tree, frame: Frame, options: EventOptions) -> Iterator[Row]:
    def fillers(role: str) -> list[Participant]:
        return [participant(tree, argument.pieces) for argument in arguments_with_role(frame, role)]

    def matches(role: str, candidates: list[Participant]) -> bool:
        if all(label != role for label, _ in options.pattern.roles):
            return True
        parts = [part for whole in candidates for part in conjuncts(tree, whole)]
        return options.pattern.matches_role(tree, role, parts)

    participants = {role: fillers(role) for role in PARTICIPANT_ROLES.values()}
    if not any(participants.values()):
        return
    if not all(matches(role, fillers(role)) for role, _ in options.pattern.roles if role not in participants):
        return
    inferred = None if participants["ARG0"] else understood_agent(tree, frame)
    if inferred:
        participants["ARG0"] = [inferred]
    choices: list[list[Participant | None]] = []
    for role, wholes in participants.items():
        if options.split_coordination:
            wholes = [part for whole in wholes for part in conjuncts(tree, whole)]
        choices.append([filler for filler in wholes if matches(role, [filler])])
        if not wholes and matches(role, []):
            choices[-1].append(None)
    shared = _predicate_cells(tree, frame) | {"agent_inferred": inferred is not None}
    for chosen in product(*choices):
        row = shared | {"confidence": _confidence(frame, filter(None, chosen))}
        stated = chosen[1:] if inferred else chosen
        if any(is_negative(tree, filler, frame.predicate) for filler in stated if filler):
            row["negated"] = True
        for name, filler in zip(PARTICIPANT_ROLES, chosen, strict=True):
            cells = (filler.text, head_lemma(tree, filler), filler.type) if filler else ("", "", "")
            row.update(zip((name, f"{name}_head", f"{name}_type"), cells, strict=True))
        yield {name: row[name] for name in EVENT_COLUMNS}


def _predicate_cells(tree: Tree, frame: Frame) -> Row:
    word = Span(frame.sentence, frame.predicate, frame.predicate + 1, "V")
    row = {
        "predicate": frame.text,
        "lemma": frame.lemma,
        "roleset": frame.roleset or "",
        "class": frame.predicate_class,
        "negated": is_predicate_negated(tree, frame),
        "modal": frame.modal,
        "sentence": " ".join(frame.sentence.text.split()),
        "start_char": word.start_char,
        "end_char": word.end_char,
    }
    for name, role in CIRCUMSTANCE_ROLES.items():
        row[name] = " | ".join(" ".join(span.text.split()) for span in arguments_with_role(frame, role))
    return row


def _confidence(frame: Frame, participants: Iterable[Participant]) -> float | None:
    """Return the lowest confidence among the predicate and the participants."""
    values = [frame.confidence, *(piece.confidence for filler in participants for piece in filler.pieces)]
    return min((round(float(value), 4) for value in values if value is not None), default=None)


def _is_wanted(row: Row, sentence: Sentence, options: EventOptions) -> bool:
    if options.negated not in (None, row["negated"]):
        return False
    if options.min_confidence is None:
        return True
    if row["confidence"] is None:
        cause = "there are no confidences to filter by; tag with `confidence=True`"
        raise InputError(cause, sentence.source, sentence.line)
    return bool(row["confidence"] >= options.min_confidence)
