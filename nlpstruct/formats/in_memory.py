"""Validate the sentences that a Python caller passes in, as the readers validate those in a file."""

import math
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import groupby
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from conllu import TokenList

from nlpstruct.document import Document, Mention, Sentence, Span
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.conllu.token_lists import from_token_lists, to_token_list
from nlpstruct.formats.heads import read_heads
from nlpstruct.formats.jsonl.writer import sentence_to_dict
from nlpstruct.formats.schemes import is_tag

Sentences = Sentence | TokenList | Iterable[Sentence | Document | TokenList | tuple[Document, Any]]
Files = str | Path | Iterable[str | Path]

_COLUMNS = ("offsets", "lemmas", "upos", "xpos", "feats", "heads", "deprels")
_OPTIONAL_COLUMNS = ("partial_chunks", "confidences", "constituency")


def validate_sentences(sentences: Sentences) -> Iterator[Sentence]:
    """Yield the sentences of any number of `Sentence`s, `Document`s and `TokenList`s, validating each."""
    if isinstance(sentences, str | Path):
        advice = f"for a file, use nlpstruct.read({str(sentences)!r})"
        raise UsageError(f"expected sentences or documents; {advice}")
    is_single = isinstance(sentences, Sentence | TokenList) or _is_spacy_doc(sentences)
    items: Any = [sentences] if is_single else sentences
    for sentence in _flatten(items):
        sentence = _with_plain_values(sentence)
        if cause := _find_fault(sentence):
            raise InputError(f"{cause}, in {sentence.text[:40]!r}", sentence.source, sentence.line)
        yield sentence


def validate_for_writing(sentences: Sentences) -> Iterator[Sentence]:
    """Validate sentences, and also refuse what UTF-8 cannot encode."""
    for sentence in validate_sentences(sentences):
        if not sentence.text.isascii() and re.search("[\ud800-\udfff]", sentence.text):
            cause = f"half of a surrogate pair cannot be written, in {sentence.text[:40]!r}"
            raise InputError(cause, sentence.source, sentence.line)
        yield sentence


def to_conllu(sentence: Sentence) -> TokenList:
    return to_token_list(next(validate_sentences(sentence)))


def to_dict(sentence: Sentence) -> dict[str, Any]:
    return sentence_to_dict(next(validate_sentences(sentence)))


def numbered_documents(inputs: Any) -> Iterator[tuple[int | None, Iterator[Sentence], list[range] | None]]:
    """Yield each document's position, its validated sentences, and the characters that spaCy's spans select.

    Consecutive spans of one Doc stand for that Doc. Sentences that come without a document have no position.
    """

    def owner(item: Any) -> Any:
        if isinstance(item, Sentence | TokenList):
            return None
        return item.doc if _is_spacy_span(item) else object()

    is_single = isinstance(inputs, str | Path | Sentence | TokenList) or _is_spacy_doc(inputs)
    items = [inputs] if is_single or _is_spacy_span(inputs) else inputs
    for number, (document, group) in enumerate(groupby(items, owner)):
        if _is_spacy_doc(document):
            yield number, validate_sentences([document]), [range(s.start_char, s.end_char) for s in group]
        else:
            yield (
                None if document is None else number,
                validate_sentences(inputs if is_single else group),
                None,
            )


def _is_spacy_span(item: object) -> bool:
    return "spacy" in sys.modules and isinstance(item, sys.modules["spacy"].tokens.Span)


def _is_spacy_doc(item: object) -> bool:
    return "spacy" in sys.modules and isinstance(item, sys.modules["spacy"].tokens.Doc)


def _with_context(document: Any, context: Any) -> Iterator[Sentence]:
    """Yield copies of a document's sentences, with the context from `pipe(as_tuples=True)` as metadata."""
    meta = dict(context.items()) if hasattr(context, "items") else {"context": context}
    for sentence in _flatten([document]):
        sentence = sentence.copy()
        sentence.meta |= meta
        yield sentence


def _flatten(items: Iterable[Any]) -> Iterator[Sentence]:
    for are_token_lists, group in groupby(items, lambda item: isinstance(item, TokenList)):
        if are_token_lists:
            yield from from_token_lists(group)
            continue
        for item in group:
            if isinstance(item, Sentence):
                yield item
            elif isinstance(item, Document):
                yield from item
            elif isinstance(item, tuple) and len(item) == 2:
                yield from _with_context(*item)
            elif _is_spacy_doc(item):
                from nlpstruct.formats.spacy.doc_words import sentences_of

                yield from sentences_of(item)
            else:
                raise UsageError(f"expected sentences or documents, got {type(item).__name__}")


def _with_plain_values(sentence: Sentence) -> Sentence:
    """Return the sentence, or a copy if it has arrays or NumPy's integers, or spaces around a label."""
    has_lists = all(type(getattr(sentence, name)) is list for name in _COLUMNS[1:])
    if has_lists and set(map(type, sentence.heads)) <= {int, type(None)}:
        labels = {*sentence.upos, *sentence.xpos, *sentence.deprels, *(s.label for s in _spans(sentence))}
        if all(label == _stripped(label) for label in labels):
            return sentence
    plain = sentence.copy()
    for name in ("lemmas", "feats"):
        setattr(plain, name, list(getattr(plain, name)))
    for name in ("upos", "xpos", "deprels"):
        setattr(plain, name, list(map(_stripped, getattr(plain, name))))
    plain.heads = [int(head) if isinstance(head, Integral) else head for head in plain.heads]
    for span in _spans(plain):
        span.label = _stripped(span.label)
    return plain


def _stripped(label: Any) -> Any:
    return label.strip() if isinstance(label, str) else label


def _spans(sentence: Sentence) -> list[Span]:
    spans = [*(sentence.chunks or ()), *(a for frame in sentence.frames or () for a in frame.arguments)]
    layers = (layer for layer in (*sentence.spans.values(), sentence.mentions) if isinstance(layer, list))
    return spans + [span for layer in layers for span in layer if isinstance(span, Span)]


def _find_fault(sentence: Sentence) -> str | None:
    """Return what is wrong with a sentence, or None if it is valid."""
    size = len(sentence)
    try:
        len(sentence.offsets)
    except ValueError as error:
        return str(error)
    optional = [name for name in _OPTIONAL_COLUMNS if getattr(sentence, name) is not None]
    for column in (*_COLUMNS, *optional):
        if (length := len(getattr(sentence, column))) != size:
            return f"there are {size} words but {length} {column}"
    frames = sentence.frames or ()
    spans = _spans(sentence)
    for name, layer in sentence.spans.items():
        if not isinstance(name, str) or not name.strip():
            return f"a layer of spans needs a name, not {name!r}"
        if not isinstance(layer, list) or not all(isinstance(span, Span) and span.label for span in layer):
            return f"the layer {name!r} should be a list of Spans, each with a label"
    if not all(
        isinstance(m, Mention) and isinstance(m.chain, int) and m.chain >= 0 for m in sentence.mentions or ()
    ):
        return "mentions should be a list of Mentions, each with a chain that is a number from 0"
    for span in spans:
        if not 0 <= span.start < span.end <= size:
            return f"the span {span.label} {span.start}:{span.end} lies outside the {size} words"
        if span.head_word is not None and not span.start <= span.head_word < span.end:
            return (
                f"the head word {span.head_word} lies outside its span {span.label} {span.start}:{span.end}"
            )
    if not all(0 <= word < size for frame in frames for word in (frame.predicate, *frame.predicate_tokens)):
        return f"a predicate lies outside the {size} words"
    try:
        if sentence.heads.count(None) < size:
            read_heads(["_" if head is None else str(head + 1) for head in sentence.heads], [0] * size, "")
    except InputError as error:
        return f"{error.cause} (counting from 1)"
    partial = {f"partial_spans[{name!r}]": tags for name, tags in sentence.partial_spans.items()}
    for name, tags in (partial | {"partial_chunks": sentence.partial_chunks or [None] * size}).items():
        if len(tags) != size:
            return f"there are {size} words but {len(tags)} {name}"
        for tag in tags:
            if tag is not None and not (isinstance(tag, str) and is_tag(tag)):
                return f"{name}: {tag!r} is not a chunk tag such as B-NP or O, or None"
    confidences = [span.confidence for span in spans] + [frame.confidence for frame in frames]
    for p in [*(sentence.confidences or ()), *(p for p in confidences if p is not None)]:
        if not (isinstance(p, Real) and 0 <= float(p) <= 1):
            return f"the confidence {p!r} is not a number from 0 to 1"
    return _find_rank_fault(sentence.rank, sentence.score)


def _find_rank_fault(rank: object, score: object) -> str | None:
    if rank is None:
        return None if score is None else "there is a score but no rank"
    if not isinstance(rank, Integral) or isinstance(rank, bool) or int(rank) < 1:
        return f"the rank {rank!r} is not a whole number from 1"
    if score is not None and not (isinstance(score, Real) and math.isfinite(score)):
        return f"the score {score!r} is not a finite number"
    return None
