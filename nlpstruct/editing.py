"""Removing or reordering the words of a sentence while keeping its annotation."""

from collections.abc import Iterable, Mapping, Sequence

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


def unescape(word: str) -> str:
    """Undo the Penn Treebank's escapes, such as -LRB- for an opening bracket."""
    return _PENN_ESCAPES.get(word, word).replace("\\/", "/")


def subsentence(old: Sentence, kept: Sequence[bool]) -> Sentence:
    """Return a copy with only the `kept` words. The others must have no dependents."""
    indices = [i for i, keep in enumerate(kept) if keep]
    new = Sentence([old.words[i] for i in indices], id=old.id)
    copy_annotation(old, new, {i: position for position, i in enumerate(indices)})
    return new


def copy_annotation(old: Sentence, new: Sentence, positions: Mapping[int, int]) -> None:
    """Copy every layer but the mentions. `positions` maps each word of `old` that is kept to its new index.

    A frame is dropped if its predicate loses a word, and a span if its remaining words are not contiguous.
    """
    for i, position in positions.items():
        for column in ("lemmas", "upos", "xpos", "feats", "deprels"):
            getattr(new, column)[position] = getattr(old, column)[i]
        if (head := old.heads[i]) is not None:
            new.heads[position] = positions.get(head, ROOT)
    if old.chunks is not None:
        new.chunks = _remap_spans(old.chunks, new, positions)
    new.spans = {layer: _remap_spans(spans, new, positions) for layer, spans in old.spans.items()}
    if old.frames is not None:
        new.frames = []
        new.partial_roles = old.partial_roles
        for frame in old.frames:
            if all(i in positions for i in frame.predicate_tokens):
                predicate = positions[frame.predicate]
                tokens = tuple(positions[i] for i in frame.predicate_tokens)
                spans = _remap_spans(frame.arguments, new, positions)
                new.frames.append(
                    Frame(new, predicate, tokens, frame.roleset, spans, complete=frame.complete)
                )
        new.frames.sort(key=lambda frame: frame.predicate)


def _remap_spans(spans: Iterable[Span], new: Sentence, positions: Mapping[int, int]) -> list[Span]:
    remapped = []
    for span in spans:
        words = [positions[i] for i in range(span.start, span.end) if i in positions]
        if words and max(words) - min(words) < len(words):
            remapped.append(Span(new, min(words), max(words) + 1, span.label))
    return sorted(remapped, key=lambda span: span.start)
