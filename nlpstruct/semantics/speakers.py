"""Who reports an event, or utters a quotation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from nlpstruct.document import Frame, Span
from nlpstruct.roles import split_label
from nlpstruct.semantics.keys import Key, key_of
from nlpstruct.semantics.participants import fillers_of, participant
from nlpstruct.semantics.quotations import SPEECH_VERBS, Marks
from nlpstruct.semantics.tree import Tree

_REPORTING = (SPEECH_VERBS - {"continue"}) | {
    *("report", "allege", "confirm", "assert", "maintain", "contend", "testify", "acknowledge", "concede"),
    *(
        "deny",
        "indicate",
        "suggest",
        "believe",
        "estimate",
        "inform",
        "reveal",
        "stress",
        "emphasize",
        "tweet",
    ),
    *("emphasise", "complain", "respond", "conclude", "confess", "mention", "speculate"),
}
_CONTENT_ROLES = {
    **dict.fromkeys(_REPORTING, ("ARG1", "ARG1-DSP")),
    **dict.fromkeys(["accuse", "charge", "indict", "quote"], ("ARG2",)),
    **dict.fromkeys(["blame", "suspect"], ("ARG1", "ARG2")),
}
"""For each verb of reporting, the roles that may hold what is reported."""
_QUOTING = (SPEECH_VERBS | _REPORTING) | {
    *("call", "describe", "murmur", "mutter", "return", "observe", "inquire", "demand", "repeat", "begin"),
    *("interrupt", "protest", "retort", "sigh", "laugh", "rejoin", "resume", "go on", "urge", "promise"),
}
_HEARSAY = frozenset({"allegedly", "reportedly", "purportedly", "supposedly", "alleged", "suspected"})
_LONGEST_QUOTATION = 30
"""In sentences. After that, a closing mark is taken to be missing."""

NOBODY = Key("")


def reporter(tree: Tree, frame: Frame) -> Key | None:
    """Return who says that an event happened, `NOBODY` if that is not told, or None if it is no report."""
    word, sources = frame.predicate, _sources(tree)
    reports = [
        (span.end - span.start, other.predicate, other)
        for other in tree.sentence.frames or ()
        if (content := _CONTENT_ROLES.get(tree.lemma(other.predicate).lower()))
        for span in other.arguments
        if split_label(span.label)[1] in content and _holds(tree, span, word)
    ]
    report = min(reports, key=lambda report: report[:2])[2] if reports else None
    for clause in (word, *tree.ancestors(word)):
        if report and clause == report.predicate:
            break
        for source in sources:
            if tree.parent(source) == clause and not tree.dominates(source, word):
                return _key_at(tree, source)
    if report:
        return _subject(tree, report)
    return NOBODY if tree.child_forms(word, "advmod", "amod") & _HEARSAY else None


def utterers(tree: Tree) -> dict[int, Key]:
    """Return who might utter a quotation, by the position of the verb of speech or of "according to"."""
    found = {source: _key_at(tree, source) for source in _sources(tree)}
    for frame in tree.sentence.frames or ():
        if frame.lemma.lower() in _QUOTING and frame.predicate_class == "verbs":
            found[frame.predicate] = _subject(tree, frame)
    return {word: key for word, key in found.items() if key != NOBODY}


def _holds(tree: Tree, span: Span, word: int) -> bool:
    if span.end - span.start == 1:  # The role may be annotated on its head alone.
        return word == span.start or tree.dominates(span.start, word)
    return span.start <= word < span.end


def _sources(tree: Tree) -> list[int]:
    """Return the heads of the phrases that open with "according to"."""
    if "according" not in tree.forms:
        return []
    return [word for word in range(len(tree.forms)) if "according" in tree.child_forms(word, "case", "mark")]


def _key_at(tree: Tree, head: int) -> Key:
    return key_of(tree, participant(tree, [Span(tree.sentence, *tree.extent(head), "")]))


def _subject(tree: Tree, frame: Frame) -> Key:
    for filler in fillers_of(tree, frame, "ARG0"):
        return key_of(tree, filler)
    verb, parent = frame.predicate, tree.parent(frame.predicate)
    if parent is not None and not tree.children(verb, "nsubj") and tree.has_relation(verb, "advcl", "conj"):
        verb = parent  # Kim resigned, saying that …
    subjects = [word for word in tree.children(verb, "nsubj") if not tree.has_relation(word, "nsubj:pass")]
    return _key_at(tree, subjects[0]) if subjects else NOBODY


@dataclass
class Quotation:
    """Its speaker may change while it is open, unless one of its own sentences has named one."""

    speaker: Key
    is_certain: bool = False
    is_open: bool = True
    sentences: int = 0


class Quoted(NamedTuple):
    """The words of one sentence that belong to a quotation."""

    words: range
    quotation: Quotation


class QuotationReader:
    """Follows the quotations of consecutive sentences.

    The speaker is the nearest who speaks, outside the marks, in a sentence that the quotation touches.
    Failing that, it is whoever spoke in the sentence before: in the same paragraph, or before a colon or an
    unclosed quotation.
    """

    def __init__(self) -> None:
        self._open: Quotation | None = None
        self._latest = NOBODY
        self._continues = False

    def close(self) -> None:
        """End the document."""
        self._end_quotation()
        self._latest = NOBODY

    def read(
        self, size: int, marks: Marks, speakers: Mapping[int, Key], new_paragraph: bool, ends_in_colon: bool
    ) -> list[Quoted]:
        if new_paragraph:
            if self._open:
                self._end_quotation()
            elif not self._continues:
                self._latest = NOBODY
        quoted = list(self._quoted(size, marks))
        outside = [word for word in speakers if all(word not in words for words, _ in quoted)]
        for words, quotation in quoted:
            if outside and not quotation.is_certain:
                nearest = min(outside, key=lambda word: max(words.start - word, word - words.stop))
                quotation.speaker, quotation.is_certain = speakers[nearest], True
        if quoted:
            self._latest = quoted[-1].quotation.speaker
        else:
            self._latest = speakers[outside[0]] if outside else NOBODY
        self._continues = ends_in_colon
        if self._open:
            self._open.sentences += 1
            if self._open.sentences > _LONGEST_QUOTATION:
                self._end_quotation()
        return quoted

    def _quoted(self, size: int, marks: Marks) -> Iterator[Quoted]:
        start = 0
        for word, opens in marks.items():
            was_open = self._open is not None
            if self._open:
                yield Quoted(range(start, word), self._open)
                self._end_quotation()
            if opens or (opens is None and not was_open):
                start, self._open = word, Quotation(self._latest)
        if self._open:
            yield Quoted(range(start, size), self._open)

    def _end_quotation(self) -> None:
        if self._open:
            self._open.is_open, self._open = False, None
