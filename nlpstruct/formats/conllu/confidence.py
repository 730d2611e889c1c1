"""Probabilities in CoNLL-U's MISC column: `Confidence=0.93`, `RolesConfidence=2:0.81,5:0.4` and the like.

Other tools use such names too, so an item is ours only if its value is a probability.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.formats.conllu.misc import added, escape_key, without
from nlpstruct.formats.figures import rounded

_ARC, _ROLES = "Confidence", "RolesConfidence"
_PROBABILITY = r"(?:0?\.[0-9]+|0|1(?:\.0+)?|[1-9](?:\.[0-9]+)?[eE]-0*[1-9][0-9]*)"
_ROLE = rf"[1-9][0-9]{{0,8}}:{_PROBABILITY}"
ITEM = re.compile(
    rf"(?:(?:Chunk|Predicate)?{_ARC}|Span{_ARC}\[[^=]+\])={_PROBABILITY}$|{_ROLES}={_ROLE}(?:,{_ROLE})*$"
)


class _Place(NamedTuple):
    """Where a figure stands. `predicate` is the ID before an argument's figure, and 0 for any other."""

    word: int
    key: str
    predicate: int = 0


def read(sentence: Sentence, misc: Sequence[str]) -> None:
    """Give the figures to the sentence's arcs, and to the spans and frames that it already has."""
    found = _found(misc)
    sentence.confidences = _of_arcs(found, len(misc))
    for place, holder in _holders(sentence):
        holder.confidence = found.get(place)


def update(sentence: Sentence, misc: Sequence[str]) -> Sequence[str]:
    """The column, with the sentence's figures and no others. If they did not change, neither does it."""
    found = _found(misc)
    wanted = {_Place(word, _ARC): rounded(p) for word, p in enumerate(sentence.confidences or ())}
    if not wanted and _of_arcs(found, len(misc)) is None:
        # We rate every arc or none, so these are another tool's.
        wanted = {place: p for place, p in found.items() if place.key == _ARC}
    wanted |= {place: rounded(h.confidence) for place, h in _holders(sentence) if h.confidence is not None}
    if wanted == found or wanted == {place: rounded(p) for place, p in found.items()}:
        return misc
    items: list[dict[str, list[str]]] = [{} for _ in misc]
    for (word, key, predicate), p in wanted.items():
        items[word].setdefault(key, []).append(f"{predicate}:{p}" if predicate else str(p))
    fields = ["|".join(f"{key}={','.join(values)}" for key, values in own.items()) for own in items]
    return added(without(misc, ITEM.match) if found else misc, fields)


def _found(misc: Sequence[str]) -> dict[_Place, float]:
    found = {}
    for word, field in enumerate(misc):
        if _ARC in field:
            for item in filter(ITEM.match, field.split("|")):
                key, _, values = item.partition("=")
                for value in values.split(","):
                    predicate, _, figure = value.rpartition(":")
                    found[_Place(word, key, int(predicate or 0))] = float(figure)
    return found


def _of_arcs(found: dict[_Place, float], size: int) -> list[float] | None:
    arcs = [p for place, p in found.items() if place.key == _ARC]
    return arcs if len(arcs) == size else None


def _holders(sentence: Sentence) -> Iterator[tuple[_Place, Span | Frame]]:
    for chunk in sentence.chunks or ():
        yield _Place(chunk.start, "ChunkConfidence"), chunk
    for frame in sentence.frames or ():
        yield _Place(frame.predicate, "PredicateConfidence"), frame
        for argument in frame.arguments:
            yield _Place(argument.start, _ROLES, frame.predicate + 1), argument
    for name, spans in sentence.spans.items():
        for span in spans:
            yield _Place(span.start, f"SpanConfidence[{escape_key(name)}]"), span
