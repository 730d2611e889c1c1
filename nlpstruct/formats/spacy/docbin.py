"""Read and write spaCy's `DocBin`. A document is one Doc, split if it is long or its layers change."""

import logging
import struct
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from spacy.attrs import IDS
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.jsonl.fields import check_type
from nlpstruct.formats.meta import plain_meta
from nlpstruct.formats.reading import ReadOptions
from nlpstruct.formats.spacy.doc_confidence import of_span
from nlpstruct.formats.spacy.doc_layers import get_spans, layer_names, read_layer
from nlpstruct.formats.spacy.doc_mentions import set_mentions
from nlpstruct.formats.spacy.doc_spans import RESERVED, AlignedSentence, set_chunks, set_frames, set_layer
from nlpstruct.formats.spacy.doc_words import DocTokens, placed_sentences

logger = logging.getLogger(__name__)

# What a Doc has no field for goes into its user data, under this key.
_USER_DATA_KEY = "nlpstruct"
_METADATA: dict[str, Any] = {
    "id": str | None,
    "start_char": int,
    "new_document": bool,
    "new_paragraph": bool,
    "document": str | None,
}
# Setting a Doc's heads and scoring it in spaCy are slow for a whole corpus in one piece.
_MAX_SENTENCES = 1000
_MAX_EXPANSION = 100
_ALWAYS_ALLOWED_BYTES = 1 << 28
_BLOCK_BYTES = 1 << 14
# spaCy does not validate a file's types, counts or string keys, and fails wherever it first uses a bad one.
_CORRUPTION_ERRORS = (
    LookupError,
    TypeError,
    AttributeError,
    ArithmeticError,
    AssertionError,
    struct.error,
    zlib.error,
)


def read(source: Source, reading: ReadOptions) -> Iterator[Sentence]:
    """Yield the sentences of each Doc. A sentence's `line` is the number of its Doc."""
    if not source.data and not source.text:
        return
    split_count = 0
    for number, doc in enumerate(_docs(source), 1):
        try:
            sentences, splits = _sentences(doc, reading.left_out)
        except (ValueError, *_CORRUPTION_ERRORS) as error:
            is_ours = type(error) is ValueError and not str(error).startswith("[E")  # spaCy numbers its own.
            cause = error if is_ours else "its annotation is damaged"
            reading.skip_or_raise(InputError(f"Doc {number}: {cause}", source.name))
            continue
        split_count += splits
        for sentence in sentences:
            sentence.source, sentence.line = source.name, number
            yield sentence
    if split_count:
        logger.warning(
            "%s: spans that cross a sentence break are cut there (%d of them)", source.name, split_count
        )


def _sentences(doc: Doc, left_out: set[str]) -> tuple[list[Sentence], int]:
    """Return a Doc's sentences, and how many spans were split at a sentence break."""
    if doc.cats:
        left_out.add("cats")
    # spaCy infers breaks from heads, which is wrong for a sentence with a partial tree or two roots.
    bounds, metadata = _read_metadata(doc)
    placed = placed_sentences(doc, bounds)
    split_count = 0
    for name in layer_names(doc):
        spans = get_spans(doc, name) or []
        split_count += read_layer(placed, check_type(name, str, "the name of a span group"), spans)
        if any(span.kb_id or (span.id and of_span(span) is None) for span in spans):
            left_out.add(f"the ids of the spans in {name!r}")
    for i, (sentence, _) in enumerate(placed):
        if not all(0 <= confidence <= 1 for confidence in sentence.confidences or ()):
            raise ValueError("the confidences of its arcs are damaged")
        sentence.new_document = i == 0
        if isinstance(meta := doc.user_data.get("meta"), dict):
            sentence.meta = plain_meta(meta)
        if len(placed) == len(metadata):
            vars(sentence).update(zip(_METADATA, metadata[i], strict=False))
    return [sentence for sentence, _ in placed], split_count


def _read_metadata(doc: Doc) -> tuple[Sequence[int], Sequence[Sequence[Any]]]:
    """Return the sentence bounds and metadata that `write` stored in a Doc, if they still fit it."""
    saved = doc.user_data.get(_USER_DATA_KEY, {})
    bounds = saved.get("bounds", [None])
    if bounds[-1] != len(doc):
        return (), ()
    metadata = saved["sentences"]
    type_checks = (
        isinstance(v, expected)
        for row in metadata
        for v, expected in zip(row, _METADATA.values(), strict=False)
    )
    if bounds[0] != 0 or list(bounds) != sorted(set(bounds)) or not all(type_checks):
        raise ValueError("its sentence metadata is damaged")
    return bounds, metadata


def _docs(source: Source) -> Iterator[Doc]:
    if not source.data:
        if not source.text.strip():
            return
        raise InputError("this is text, not a spaCy DocBin", source.name)
    try:
        if not _expands_too_much(source.data):
            docs = DocBin().from_bytes(source.data)
            # spaCy checks only the first column of heads, and would follow a second outside the Doc.
            if len({IDS[a.upper()] if isinstance(a, str) else a for a in docs.attrs}) < len(docs.attrs):
                raise ValueError
            yield from docs.get_docs(Vocab())
            return
    except (ValueError, *_CORRUPTION_ERRORS):
        raise InputError("the spaCy DocBin is damaged or incomplete", source.name) from None
    raise InputError(f"this spaCy DocBin unpacks to over {_MAX_EXPANSION} times its size", source.name)


def _expands_too_much(data: bytes) -> bool:
    """Measure the decompressed size without keeping the data, since spaCy decompresses all at once."""
    stream = zlib.decompressobj()
    remaining = max(_ALWAYS_ALLOWED_BYTES, _MAX_EXPANSION * len(data))
    for start in range(0, len(data), _BLOCK_BYTES):
        remaining -= len(stream.decompress(data[start : start + _BLOCK_BYTES]))
        if stream.eof or remaining < 0:
            break
    return remaining < 0


@contextmanager
def writer(stream: TextIO) -> Iterator[Callable[[Iterable[Sentence]], None]]:
    """Yield a function that adds sentences to a DocBin, which goes to the stream's buffer at the end."""
    if not hasattr(stream, "buffer") or stream.isatty():
        raise UsageError("spacy is a binary format; write it to a file")
    vocab, docs = Vocab(), DocBin(store_user_data=True)
    group: list[Sentence] = []

    def write(sentences: Iterable[Sentence]) -> None:
        for sentence in filter(len, sentences):
            if group and (
                sentence.new_document
                or len(group) == _MAX_SENTENCES
                or _layer_signature(sentence) != _layer_signature(group[0])
            ):
                docs.add(_build_doc(vocab, group))
                group.clear()
            group.append(sentence)

    yield write
    if group:
        docs.add(_build_doc(vocab, group))
    stream.flush()
    stream.buffer.write(docs.to_bytes())


def _layer_signature(sentence: Sentence) -> tuple[Any, ...]:
    """Return what must be the same for all the sentences of a Doc."""
    return (
        sentence.source,
        sentence.meta,
        sentence.chunks is None,
        sentence.frames is None,
        sentence.partial_roles,
        sentence.mentions is None,
        sentence.partial_mentions,
        _has_tree(sentence),
        set(sentence.spans),
    )


def _has_tree(sentence: Sentence) -> bool:
    return any(head is not None for head in sentence.heads)


def _build_doc(vocab: Vocab, sentences: list[Sentence]) -> Doc:
    forms: list[str] = []
    spaces: list[bool] = []
    placed, bounds = [], [0]
    for sentence, following in zip(sentences, [*sentences[1:], None], strict=True):
        _check_features(sentence)
        places = []
        for word, gap in zip(sentence.words, _gaps(sentence, following), strict=True):
            places.append(len(forms))
            forms.append(word)
            spaces.append(gap.startswith(" "))
            if rest := gap.removeprefix(" "):
                forms.append(rest)
                spaces.append(False)
        placed.append(AlignedSentence(sentence, places))
        bounds.append(len(forms))
    doc = Doc(vocab, forms, spaces)
    words = DocTokens(doc)
    words.set_breaks(bounds)
    words.set_tags(placed, overwrite=True)
    if _has_tree(sentences[0]):
        words.set_trees(placed, bounds)
        words.set_confidences(placed)
    if sentences[0].chunks is not None:
        set_chunks(doc, placed)
    if sentences[0].frames is not None:
        set_frames(doc, placed)
    for name in sentences[0].spans:
        if name in RESERVED:
            cause = f"a Doc has another use for the span group {name!r}; rename the layer"
            raise InputError(cause, sentences[0].source, sentences[0].line)
        set_layer(doc, placed, name)
    if sentences[0].mentions is not None:
        set_mentions(doc, placed)
    metadata = [[getattr(sentence, name) for name in _METADATA] for sentence in sentences]
    doc.user_data[_USER_DATA_KEY] = {"bounds": bounds, "sentences": metadata}
    if sentences[0].meta:
        doc.user_data["meta"] = plain_meta(sentences[0].meta)
    return doc


def _check_features(sentence: Sentence) -> None:
    """Refuse features without names, which CoNLL-X allows and spaCy does not."""
    for feats in filter(None, sentence.feats):
        if feats != "_" and any(feature.count("=") != 1 for feature in feats.split("|")):
            cause = (
                f"a Doc cannot hold the features {feats!r}, only ones like Number=Sing; write jsonl instead"
            )
            raise InputError(cause, sentence.source, sentence.line)


def _gaps(sentence: Sentence, following: Sentence | None) -> Iterator[str]:
    """Yield the white space after each word."""
    for (_, end), (start, _) in zip(sentence.offsets, sentence.offsets[1:], strict=False):
        gap = sentence.text[end:start]
        yield gap if start == end or gap.isspace() else " "
    if following is None or following.start_char == sentence.start_char + len(sentence.text):
        yield ""
    else:
        yield "\n\n" if following.new_paragraph else " "
