"""The getters behind `._.frames`, `._.roleset` and the other extension attributes.

Like the component, they import the engine only when they are called.
"""

from bisect import bisect_left
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from spacy.tokens import Doc, Span, Token

if TYPE_CHECKING:
    from nlpstruct.formats.spacy.doc_frames import DocFrame


def frames(item: Doc | Span | Token) -> list["DocFrame"] | None:
    """Return the frames whose predicate is in a Doc or a span, or is a token. None means unknown."""
    from nlpstruct.formats.spacy import doc_frames

    if isinstance(item, Doc):
        return doc_frames.frames(item)
    start, end = (item.i, item.i + 1) if isinstance(item, Token) else (item.start, item.end)
    return doc_frames.frames_within(item.doc, start, end)


def roleset(token: Token) -> str:
    """Return the roleset of a predicate, and "" for any other token, because `Matcher` fails on None."""
    from nlpstruct.formats.spacy import doc_frames

    return doc_frames.index_of(token.doc).rolesets.get(token.i, "")


def roles(token: Token) -> list[str]:
    """Return the labels of the arguments that contain a token, in any frame."""
    from nlpstruct.formats.spacy import doc_frames

    return list(doc_frames.index_of(token.doc).roles.get(token.i, ()))


def referent(argument: Span) -> Span | None:
    """Return the argument that a reference such as "who" refers to, in the first frame that has it."""
    from nlpstruct.formats.spacy import doc_frames

    if not argument.label_.startswith("R-"):
        return None
    referents = (frame.referent(argument) for frame in doc_frames.frames(argument.doc) or ())
    return next((span for span in referents if span is not None), None)


def token_referent(token: Token) -> Span | None:
    """Return what a pronoun, or the head of a noun phrase, refers to, if the model is sure of that."""
    from nlpstruct.formats.spacy import doc_mentions

    return doc_mentions.referent_of(token)


def confidence(item: Token | Span) -> float | None:
    """Return the probability that a token's arc, a chunk or an argument is correct, or None if unknown."""
    from nlpstruct.formats.spacy import doc_confidence

    if isinstance(item, Token):
        return doc_confidence.of_token(item)
    if not item.id and item.label_ == "NP":
        # `noun_chunks` yields new Spans, so look up the stored chunk. It may be stale or missing.
        with suppress(IndexError):
            chunks = item.doc.spans.get("chunks", ())
            chunk = chunks[bisect_left(chunks, item.start, key=lambda chunk: chunk.start)]
            if (chunk.start, chunk.end, chunk.label) == (item.start, item.end, item.label):
                item = chunk
    return doc_confidence.of_span(item)


def _shared_confidence(item: Token | Span) -> Any:
    """The getter of `._.confidence`. It prefers a value that another package stored under that name."""
    place = (item.idx, None) if isinstance(item, Token) else (item.start_char, item.end_char)
    return item.doc.user_data.get(("._.", "confidence", *place), confidence(item))


def register_at_import() -> None:
    """Register what a process needs that only reads saved Docs, and never makes the component."""
    if not Doc.has_extension("frames"):
        Doc.set_extension("frames", getter=frames)
    Token.set_extension("nlpstruct_confidence", getter=confidence, force=True)
    Span.set_extension("nlpstruct_confidence", getter=confidence, force=True)


def register_for_component() -> None:
    """Register the names that other packages may use too, where they are free."""
    Doc.set_extension("frames", getter=frames, force=True)
    for cls, name, getter in (
        (Token, "confidence", _shared_confidence),
        (Span, "confidence", _shared_confidence),
        (Token, "frames", frames),
        (Span, "frames", frames),
        (Token, "roleset", roleset),
        (Token, "roles", roles),
        (Span, "referent", referent),
        (Token, "referent", token_referent),
    ):
        if not cls.has_extension(name):
            cls.set_extension(name, getter=getter)
