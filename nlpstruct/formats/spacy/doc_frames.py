"""Reading the frames of a spaCy `Doc` from its span group, whose layout `doc_spans` describes."""

from bisect import bisect_left
from collections.abc import Iterable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from spacy.tokens import Doc, Span, Token

from nlpstruct import document, roles
from nlpstruct.formats.spacy.doc_confidence import of_span
from nlpstruct.formats.spacy.doc_spans import CONTINUATION, FRAMES, PREDICATE, realign


class DocFrame(NamedTuple):
    """A predicate and its arguments, as spaCy's tokens and spans. The members follow `nlpstruct.Frame`."""

    predicate: Token
    predicate_tokens: tuple[Token, ...]
    roleset: str | None
    arguments: list[Span]
    confidence: float | None = None

    @property
    def predicate_class(self) -> str:
        return roles.predicate_class(self.roleset, self.predicate.pos_, self.predicate.tag_)

    @property
    def negated(self) -> bool:
        tokens = [token for token in self.predicate.sent if not token.is_space]
        places = [token.i for token in tokens]
        sentence = document.Sentence([token.text for token in tokens])
        sentence.lemmas = [token.lemma_ or None for token in tokens]
        sentence.upos, sentence.xpos = [t.pos_ or None for t in tokens], [t.tag_ or None for t in tokens]
        sentence.deprels = ["root" if token.dep_ == "ROOT" else token.dep_ or None for token in tokens]
        for word, token in enumerate(tokens):
            if token.has_head():
                has_parent = token.head != token and token.head.i in places
                sentence.heads[word] = places.index(token.head.i) if has_parent else document.ROOT
        extents = (
            (bisect_left(places, a.start), bisect_left(places, a.end), a.label_) for a in self.arguments
        )
        spans = [document.Span(sentence, start, end, label) for start, end, label in extents if start < end]
        predicate = bisect_left(places, self.predicate.i)
        return document.Frame(sentence, predicate, (predicate,), self.roleset, spans).negated

    @property
    def modal(self) -> bool:
        return any(argument.label_ == "ARGM-MOD" for argument in self.arguments)

    def describe(self, label: str) -> str:
        return roles.describe(self.roleset, label)

    def referent(self, argument: Span) -> Span | None:
        """Return the argument that one of this frame's references (`R-`), such as "who", refers to."""
        prefix, role = roles.split_label(argument.label_)
        places = [(other.start, other.end, other.label) for other in self.arguments]
        if prefix != "R-" or (argument.start, argument.end, argument.label) not in places:
            return None
        candidates = [other for other in self.arguments if other.label_ == role]
        return min(
            candidates, key=lambda c: (c.start > argument.start, abs(c.start - argument.start)), default=None
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the frame with the keys of JSON Lines. Tokens and characters count from the Doc's start."""
        arguments = [
            {"label": span.label_, "start": span.start, "end": span.end, "text": span.text}
            | {"start_char": span.start_char, "end_char": span.end_char}
            | _confidence_key(of_span(span))
            for span in self.arguments
        ]
        return {
            "predicate": self.predicate.i,
            "predicate_tokens": [token.i for token in self.predicate_tokens],
            "roleset": self.roleset,
            "arguments": arguments,
            **_confidence_key(self.confidence),
        }

    def __repr__(self) -> str:
        arguments = "".join(f" {span.label_}={span.text!r}" for span in self.arguments)
        return f"<Frame {self.roleset or self.predicate.text}{arguments}>"


def _confidence_key(confidence: float | None) -> dict[str, float]:
    return {} if confidence is None else {"confidence": confidence}


def frames(doc: Doc) -> list[DocFrame] | None:
    """Return the frames of a Doc in order, or None if its roles are unknown."""
    realign(doc)
    return _read(doc.spans[FRAMES]) if FRAMES in doc.spans else None


def _read(spans: Iterable[Span]) -> list[DocFrame]:
    doc_frames: list[DocFrame] = []
    for span in spans:
        if span.label_ == PREDICATE:
            doc_frames.append(DocFrame(span[0], (span[0],), span.kb_id_ or None, [], of_span(span)))
        elif not doc_frames:
            raise ValueError(f"doc.spans[{FRAMES!r}] must open with a predicate, labelled {PREDICATE}")
        elif span.label_ == CONTINUATION:
            tokens = sorted([*doc_frames[-1].predicate_tokens, *span], key=lambda token: token.i)
            doc_frames[-1] = doc_frames[-1]._replace(predicate_tokens=tuple(tokens))
        else:
            doc_frames[-1].arguments.append(span)
    return doc_frames


class FrameIndex:
    """A Doc's frames by token, so that a getter that `Matcher` calls for each token need not read them all.

    It holds no Token or Span, since those would keep the Doc alive.

    Attributes:
        places: for each frame, sorted, its predicate and the range of its spans in the group.
    """

    def __init__(self, doc: Doc) -> None:
        self.rolesets: dict[int, str] = {}
        self.roles: dict[int, dict[str, None]] = {}
        for frame in frames(doc) or ():
            self.rolesets[frame.predicate.i] = frame.roleset or ""
            for argument in frame.arguments:
                for token in range(argument.start, argument.end):
                    self.roles.setdefault(token, {})[argument.label_] = None
        self._group = doc.spans.get(FRAMES)
        spans = list(self._group or ())
        self._sizes = len(doc), len(spans)
        firsts = [number for number, span in enumerate(spans) if span.label_ == PREDICATE]
        ranges = zip(firsts, [*firsts[1:], len(spans)], strict=False)
        self.places = sorted((spans[first].start, first, end) for first, end in ranges)

    def is_current(self, doc: Doc) -> bool:
        group = doc.spans.get(FRAMES)
        return group is self._group and (len(doc), len(group or ())) == self._sizes


_indexes: "WeakKeyDictionary[Doc, FrameIndex]" = WeakKeyDictionary()


def index_of(doc: Doc) -> FrameIndex:
    index = _indexes.get(doc)
    if index is None or not index.is_current(doc):
        index = _indexes[doc] = FrameIndex(doc)
    return index


def frames_within(doc: Doc, start: int, end: int) -> list[DocFrame] | None:
    """Return the frames whose predicate is among the tokens from `start` up to `end`."""
    places = index_of(doc).places
    if FRAMES not in doc.spans:
        return None
    chosen = places[bisect_left(places, (start,)) : bisect_left(places, (end,))]
    return _read(doc.spans[FRAMES][number] for _, first, last in chosen for number in range(first, last))
