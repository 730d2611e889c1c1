"""Strict chunk scoring: tags that break the rules of their scheme make no chunk."""

from collections.abc import Iterator, Sequence

from nlpstruct.document import Sentence, Span
from nlpstruct.errors import UsageError

SCHEMES = ("IOB2", "IOB1", "BIOES", "IOE2", "IOE1")
_FROM_BILOU = str.maketrans("LU", "ES")


def drop_ill_formed(tagged: Sequence[tuple[Sentence, Sequence[str]]], scheme: str | None = None) -> str:
    """Remove the chunks whose tags are not well formed in the tagging scheme.

    Returns the scheme. By default it is the one in which the most chunks are well formed.
    """
    if scheme is not None and scheme.upper() not in SCHEMES:
        raise UsageError(f"unknown scheme {scheme!r}: choose from {', '.join(SCHEMES)}")
    kept = {
        name: [list(_well_formed(sentence.chunks or [], tags, name)) for sentence, tags in tagged]
        for name in ([scheme.upper()] if scheme else SCHEMES)
    }
    best = max(kept, key=lambda name: sum(map(len, kept[name])))
    for (sentence, _), chunks in zip(tagged, kept[best], strict=True):
        sentence.chunks = chunks
    return best


def _well_formed(chunks: list[Span], tags: Sequence[str], scheme: str) -> Iterator[Span]:
    prefixes = "".join(tag[0] for tag in tags).translate(_FROM_BILOU)
    for chunk in chunks:
        spelling = ["I"] * (chunk.end - chunk.start)
        follows_its_like = chunk.start > 0 and tags[chunk.start - 1][2:] == chunk.label
        precedes_its_like = chunk.end < len(tags) and tags[chunk.end][2:] == chunk.label
        if scheme in ("IOB2", "BIOES") or (scheme == "IOB1" and follows_its_like):
            spelling[0] = "B"
        if scheme in ("IOE2", "BIOES") or (scheme == "IOE1" and precedes_its_like):
            spelling[-1] = "S" if spelling == ["B"] else "E"
        if prefixes[chunk.start : chunk.end] == "".join(spelling):
            yield chunk
