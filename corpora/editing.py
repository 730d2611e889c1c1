"""Changing the words of an annotated sentence."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from nlpstruct.document import ROOT, Frame, Sentence, Span

_PENN_ESCAPES = {
    "-LRB-": "(",
    "-RRB-": ")",
    "-LSB-": "[",
    "-RSB-": "]",
    "-LCB-": "{",
    "-RCB-": "}",
    "``": '"',
    "''": '"',
    "`": "'",
}


def unescaped(word: str) -> str:
    """A word of a Penn treebank as people write it."""
    return _PENN_ESCAPES.get(word, word).replace("\\/", "/")


def subsentence(old: Sentence, kept: Sequence[bool]) -> Sentence:
    """A copy with only the `kept` words. The others must have no dependents, and be in no predicate."""
    places = [0, *accumulate(kept)]
    new = Sentence([word for word, keep in zip(old.words, kept, strict=True) if keep], id=old.id)
    for column in ("lemmas", "upos", "xpos", "feats", "heads", "deprels"):
        setattr(new, column, [cell for cell, keep in zip(getattr(old, column), kept, strict=True) if keep])
    new.heads = [head if head is None or head == ROOT else places[head] for head in new.heads]

    def moved(spans: Iterable[Span]) -> list[Span]:
        shifted = (Span(new, places[span.start], places[span.end], span.label) for span in spans)
        return [span for span in shifted if span.start < span.end]

    if old.chunks is not None:
        new.chunks = moved(old.chunks)
    if old.frames is not None:
        new.frames, new.partial_roles = [], old.partial_roles
        for frame in old.frames:
            tokens, arguments = tuple(places[i] for i in frame.predicate_tokens), moved(frame.arguments)
            new.frames.append(
                Frame(new, places[frame.predicate], tokens, frame.roleset, arguments, complete=frame.complete)
            )
    return new
