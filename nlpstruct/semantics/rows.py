"""The events of one sentence: a row for each frame that has a participant."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.errors import InputError, UsageError
from nlpstruct.roles import PREDICATE_CLASSES, check_classes
from nlpstruct.semantics import other_roles
from nlpstruct.semantics.control import understood_agent
from nlpstruct.semantics.factuality import HAPPENED, STATUSES, status_of
from nlpstruct.semantics.keys import Key, key_of, noun_keys
from nlpstruct.semantics.negation import is_negative, is_predicate_negated
from nlpstruct.semantics.participants import (
    PARTICIPANT_ROLES,
    Participant,
    arguments_with_role,
    conjuncts,
    fillers_of,
    head_lemma,
    participant,
)
from nlpstruct.semantics.patterns import Pattern, words_of
from nlpstruct.semantics.quotations import Marks, quotation_marks
from nlpstruct.semantics.speakers import reporter, utterers
from nlpstruct.semantics.tree import Tree

Row = dict[str, Any]

PLACE_COLUMNS = ("source", "document", "sentence_id")
EVENT_COLUMNS = (
    *("predicate", "lemma", "relation", "roleset", "class", "status", "speaker"),
    *("negated", "modal", "confidence"),
    *("agent", "agent_head", "agent_type", "agent_key", "agent_entity", "agent_inferred"),
    *("patient", "patient_head", "patient_type", "patient_key", "patient_entity"),
    *("other", "other_head", "other_type", "other_key", "other_entity"),
    *("time", "place", "destination", "more", "sentence", "start_char", "end_char"),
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
    status: Collection[str] | None = None
    aliases: Mapping[str, str] = field(default_factory=dict)
    pronouns: bool = False

    def __post_init__(self) -> None:
        check_classes(self.predicate_classes)
        if self.min_confidence is not None and not 0 <= self.min_confidence <= 1:
            raise UsageError("the minimum confidence must be a number from 0 to 1")
        for name in self.status or ():
            if name not in (*STATUSES, "all"):
                raise UsageError(f"unknown status {name!r}: choose from {', '.join(STATUSES)}, or all")

    def statuses(self, are_counted: bool) -> Collection[str]:
        """Return the statuses to keep. Unless the user chooses, counts take only what happened."""
        if self.status:
            return STATUSES if "all" in self.status else self.status
        return HAPPENED if are_counted and not self.negated else STATUSES


class Event(NamedTuple):
    """A row, as far as its own sentence tells.

    Attributes:
        keys: those of the participants that it has, by their columns.
        reporter: who says that it happened, if it is a report.
        unmatched: each part of the pattern that no word matches, with the keys that still may.
    """

    predicate: int
    cells: Row
    keys: dict[str, Key]
    reporter: Key | None
    unmatched: list[tuple[frozenset[str], list[Key]]]


@dataclass
class Draft:
    """A sentence's events, and what other sentences need to know of it. Its `id` may still change.

    Attributes:
        cells: its metadata, and its rank among the k best.
        labels: for a pattern, the labels of the frames whose predicate matches, each with its own `V`.
        nouns: the keys that it introduces.
        marks, utterers: its quotation marks, and who may utter what they enclose.
    """

    id: str | None
    source: str | None
    document: str | int | None
    new_document: bool
    new_text: bool
    new_paragraph: bool
    rank: int | None
    cells: Row
    events: list[Event]
    labels: set[str]
    nouns: list[Key]
    size: int
    marks: Marks
    utterers: dict[int, Key]
    ends_in_colon: bool


def meta_columns(meta: Mapping[str, Any], taken: Iterable[str]) -> Row:
    """Return the metadata under its column names. A name that the table has already gets `meta_`."""
    reserved, columns = set(taken), {}
    for key, value in meta.items():
        name = key
        while name in reserved or (name != key and name in meta):
            name = f"meta_{name}"
        columns[name] = value
    return columns


def draft_of(sentence: Sentence, options: EventOptions) -> Draft:
    tree = Tree(sentence)
    named = [frame for frame in sentence.frames or () if options.pattern.matches_predicate(tree, frame)]
    frames = (frame for frame in named if frame.predicate_class in options.predicate_classes)
    events = (event for frame in frames for event in _frame_events(tree, frame, options))
    rank = {} if sentence.rank is None else {"rank": sentence.rank}
    return Draft(
        sentence.id,
        sentence.source,
        sentence.document or _newdoc_id(sentence),
        sentence.new_document,
        sentence.new_text,
        sentence.new_paragraph,
        sentence.rank,
        meta_columns(sentence.meta, (*PLACE_COLUMNS, *EVENT_COLUMNS, *rank)) | rank,
        [event for event in events if _is_wanted(event.cells, sentence, options)],
        {label for frame in named for label in ("V", *(argument.label for argument in frame.arguments))},
        list(noun_keys(tree)),
        len(sentence),
        quotation_marks(sentence),
        utterers(tree),
        tree.forms[-1:] == [":"],
    )


def _newdoc_id(sentence: Sentence) -> str | None:
    fields = (comment.lstrip("# ").partition("=") for comment in sentence.comments)
    return next((value.strip() for key, _, value in fields if key.strip() == "newdoc id"), None)


def _frame_events(tree: Tree, frame: Frame, options: EventOptions) -> Iterator[Event]:
    participants = {role: fillers_of(tree, frame, role) for role in PARTICIPANT_ROLES.values()}
    inferred = None if participants["ARG0"] else understood_agent(tree, frame)
    if inferred:
        participants["ARG0"] = [inferred]
    if not any(participants.values()):
        return
    if options.split_coordination:
        participants = {role: _parts(tree, wholes) for role, wholes in participants.items()}
    shared = _predicate_cells(tree, frame) | {"agent_inferred": inferred is not None}
    report = reporter(tree, frame)
    choices: list[list[Participant | None]] = [[*fillers] or [None] for fillers in participants.values()]
    for chosen in product(*choices):
        unmatched = _unmatched(tree, frame, dict(zip(participants, chosen, strict=True)), options.pattern)
        if any(not keys for _, keys in unmatched):
            continue
        cells, keys = shared | {"confidence": _confidence(frame, filter(None, chosen))}, {}
        stated = chosen[1:] if inferred else chosen
        if shared["negated"] or any(is_negative(tree, f, frame.predicate) for f in stated if f):
            cells |= {"negated": True, "status": "negated"}
        for name, filler in zip(PARTICIPANT_ROLES, chosen, strict=True):
            if filler:
                cells |= {
                    name: filler.text,
                    f"{name}_head": head_lemma(tree, filler),
                    f"{name}_type": filler.type,
                }
                keys[name] = key_of(tree, filler)
        yield Event(frame.predicate, cells, keys, report, unmatched)


def _parts(tree: Tree, wholes: Iterable[Participant | None]) -> list[Participant]:
    return [part for whole in wholes if whole for part in conjuncts(tree, whole)]


def _unmatched(
    tree: Tree, frame: Frame, chosen: Mapping[str, Participant | None], pattern: Pattern
) -> list[tuple[frozenset[str], list[Key]]]:
    unmatched = []
    for role, heads in pattern.roles:
        parts = _parts(tree, [chosen[role]] if role in chosen else fillers_of(tree, frame, role))
        if not parts or (heads and heads.isdisjoint(words_of(tree, parts))):
            unmatched.append((heads, [key_of(tree, part) for part in parts]))
    return unmatched


def _predicate_cells(tree: Tree, frame: Frame) -> Row:
    word = Span(frame.sentence, frame.predicate, frame.predicate + 1, "V")
    destination = other_roles.destination(tree, frame)
    cells = {
        "predicate": frame.text,
        "lemma": frame.lemma,
        "relation": other_roles.relation(tree, frame),
        "roleset": frame.roleset or "",
        "class": frame.predicate_class,
        "status": status_of(tree, frame),
        "negated": is_predicate_negated(tree, frame),
        "modal": frame.modal,
        "destination": participant(tree, destination.pieces).text if destination else "",
        "more": other_roles.more_roles(frame, destination),
        "sentence": " ".join(frame.sentence.text.split()),
        "start_char": word.start_char,
        "end_char": word.end_char,
    }
    for name, role in other_roles.CIRCUMSTANCE_ROLES.items():
        cells[name] = " | ".join(" ".join(span.text.split()) for span in arguments_with_role(frame, role))
    return cells


def _confidence(frame: Frame, participants: Iterable[Participant]) -> float | None:
    """Return the lowest confidence among the predicate and the participants."""
    values = [frame.confidence, *(piece.confidence for filler in participants for piece in filler.pieces)]
    return min((round(float(value), 4) for value in values if value is not None), default=None)


def _is_wanted(cells: Row, sentence: Sentence, options: EventOptions) -> bool:
    if options.negated not in (None, cells["negated"]):
        return False
    if options.min_confidence is None:
        return True
    if cells["confidence"] is None:
        cause = "there are no confidences to filter by; tag with `confidence=True`"
        raise InputError(cause, sentence.source, sentence.line)
    return bool(cells["confidence"] >= options.min_confidence)
