"""Probabilities in CoNLL-U's MISC column: `Confidence=0.93`, `RolesConfidence=2:0.81,5:0.4` and the like.

Other tools use such names too, so an item is read only if its value is a probability.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.formats.conllu.misc import append_items, escape_key, remove_items
from nlpstruct.formats.scores import rounded

_ARC, _ROLES = "Confidence", "RolesConfidence"
_PROBABILITY = r"(?:0?\.[0-9]+|0|1(?:\.0+)?|[1-9](?:\.[0-9]+)?[eE]-0*[1-9][0-9]*)"
_ROLE = rf"[1-9][0-9]{{0,8}}:{_PROBABILITY}"
ITEM = re.compile(
    rf"(?:(?:Chunk|Predicate)?{_ARC}|Span{_ARC}\[[^=]+\])={_PROBABILITY}$|{_ROLES}={_ROLE}(?:,{_ROLE})*$"
)


class _Slot(NamedTuple):
    """Where a confidence is written. `predicate` is the predicate's ID for an argument, and otherwise 0."""

    word: int
    key: str
    predicate: int = 0


def read(sentence: Sentence, misc: Sequence[str]) -> None:
    """Set the confidences of the sentence's arcs, and of the spans and frames that it already has."""
    parsed = _parse_items(misc)
    sentence.confidences = _arc_confidences(parsed, len(misc))
    for slot, target in _spans_and_frames(sentence):
        target.confidence = parsed.get(slot)


def update(sentence: Sentence, misc: Sequence[str]) -> Sequence[str]:
    """Return the column with exactly the sentence's confidences. It is untouched if they did not change."""
    parsed = _parse_items(misc)
    wanted = {_Slot(word, _ARC): rounded(p) for word, p in enumerate(sentence.confidences or ())}
    if not wanted and _arc_confidences(parsed, len(misc)) is None:
        # We give a confidence to every arc or to none, so these are another tool's.
        wanted = {slot: p for slot, p in parsed.items() if slot.key == _ARC}
    wanted |= {
        slot: rounded(target.confidence)
        for slot, target in _spans_and_frames(sentence)
        if target.confidence is not None
    }
    if wanted == parsed or wanted == {slot: rounded(p) for slot, p in parsed.items()}:
        return misc
    items: list[dict[str, list[str]]] = [{} for _ in misc]
    for (word, key, predicate), p in wanted.items():
        items[word].setdefault(key, []).append(f"{predicate}:{p}" if predicate else str(p))
    fields = [
        "|".join(f"{key}={','.join(values)}" for key, values in word_items.items()) for word_items in items
    ]
    return append_items(remove_items(misc, ITEM.match) if parsed else misc, fields)


def _parse_items(misc: Sequence[str]) -> dict[_Slot, float]:
    parsed = {}
    for word, field in enumerate(misc):
        if _ARC in field:
            for item in filter(ITEM.match, field.split("|")):
                key, _, values = item.partition("=")
                for value in values.split(","):
                    predicate, _, number = value.rpartition(":")
                    parsed[_Slot(word, key, int(predicate or 0))] = float(number)
    return parsed


def _arc_confidences(parsed: dict[_Slot, float], size: int) -> list[float] | None:
    arcs = [p for slot, p in parsed.items() if slot.key == _ARC]
    return arcs if len(arcs) == size else None


def _spans_and_frames(sentence: Sentence) -> Iterator[tuple[_Slot, Span | Frame]]:
    for chunk in sentence.chunks or ():
        yield _Slot(chunk.start, "ChunkConfidence"), chunk
    for frame in sentence.frames or ():
        yield _Slot(frame.predicate, "PredicateConfidence"), frame
        for argument in frame.arguments:
            yield _Slot(argument.start, _ROLES, frame.predicate + 1), argument
    for name, spans in sentence.spans.items():
        for span in spans:
            yield _Slot(span.start, f"SpanConfidence[{escape_key(name)}]"), span
