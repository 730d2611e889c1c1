"""Reading JSON Lines: our own sentences, and texts with character offsets from annotation tools."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeVar

from nlpstruct.document import ROOT, Frame, Sentence, Span, locate_words
from nlpstruct.errors import InputError
from nlpstruct.formats import char_spans
from nlpstruct.formats.char_spans import CharFrame, CharSpan
from nlpstruct.formats.decoding import Source
from nlpstruct.formats.heads import find_cycle
from nlpstruct.formats.reading import Reading
from nlpstruct.formats.rows import split_lines

_Value = TypeVar("_Value")

_OPENING = re.compile(r'\s*\{\s*"[^\r\n]*(?<=")(?:text|tokens)"\s*:')
_COLUMNS = {"lemma": "lemmas", "upos": "upos", "xpos": "xpos", "feats": "feats", "deprel": "deprels"}
_SPAN_LISTS = ("spans", "entities", "label", "labels")
_PREDICATE_LABELS = ("v", "pred", "predicate", "trigger")
_KINDS = {str: "a string", int: "a whole number", list: "a list", dict: "an object"}


def recognise(opening: str) -> bool:
    return bool(_OPENING.match(opening))


def read(source: Source, reading: Reading) -> Iterator[Sentence]:
    count, document = 0, None
    for number, line in enumerate(split_lines(source.text), 1):
        if not (line := line.lstrip("\ufeff").strip()):
            continue
        try:
            row = _checked(json.loads(line), dict, "each line")
            sentences = _sentences(row, reading, source.name, number)
        except json.JSONDecodeError as error:
            cause = f"not JSON at column {error.colno} ({error.msg}); expected one whole object on each line"
            reading.bad(InputError(cause, source.name, number))
            continue
        except ValueError as error:
            reading.bad(InputError(str(error), source.name, number))
            continue
        for sentence in sentences:
            count += 1
            sentence.id = str(row["id"] if len(sentences) == 1 and row.get("id") is not None else count)
            sentence.new_document = count == 1 or row.get("source") != document
            document = row.get("source")
            yield sentence


def _checked(value: Any, kind: type[_Value], field: str) -> _Value:
    if not isinstance(value, kind) or isinstance(value, bool):
        raise ValueError(f"{field} should be {_KINDS[kind]}, found {json.dumps(value)[:40]}")
    if isinstance(value, str) and not value.isascii() and re.search("[\ud800-\udfff]", value):
        raise ValueError(f"{field} holds half of a surrogate pair")
    return value


def _optional(row: dict[str, Any], field: str, kind: type[_Value]) -> _Value | None:
    return None if row.get(field) is None else _checked(row[field], kind, field)


def _objects(row: dict[str, Any], field: str) -> list[dict[str, Any]]:
    return [_checked(item, dict, f"each of {field}") for item in _optional(row, field, list) or ()]


def _sentences(row: dict[str, Any], reading: Reading, source: str, line: int) -> list[Sentence]:
    flat = next((key for key in _SPAN_LISTS if _is_span_list(row.get(key))), None)
    if row.get("tokens") is not None and (flat is None or "frames" in row):
        sentence = _tokenised(row)
        sentence.source, sentence.line = source, line
        return [sentence] if sentence.words else []
    text = _checked(row.get("text"), str, "text")
    if reading.split is None:
        raise ValueError("there are no tokens, and no model to find them")
    sentences = reading.split(text)
    for sentence in sentences:
        sentence.source, sentence.line = source, line
    chunks = None if row.get("chunks") is None else [_char_span(c, text) for c in _objects(row, "chunks")]
    frames = _linked_frames(row, flat, text) if flat else None
    if row.get("frames") is not None:
        frames = [
            CharFrame(
                _char_span(frame.get("predicate"), text, "predicate"),
                _optional(frame, "roleset", str),
                [_char_span(argument, text) for argument in _optional(frame, "arguments", list) or ()],
            )
            for frame in _objects(row, "frames")
        ]
    sentences = char_spans.annotate(text, sentences, chunks, frames)
    for sentence in sentences:
        sentence.partial_roles = bool(row.get("partial_roles"))
        _check_frames(sentence)
    return sentences


def _is_span_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, list | dict) for item in value)


def _tokenised(row: dict[str, Any]) -> Sentence:
    tokens = [{"text": t} if isinstance(t, str) else t for t in _checked(row["tokens"], list, "tokens")]
    words = [_checked(_checked(t, dict, "each of tokens").get("text"), str, "a token's text") for t in tokens]
    if not all(word.strip() for word in words):
        raise ValueError("a token's text is empty")
    text, base = _optional(row, "text", str) or " ".join(words), _optional(row, "start_char", int) or 0
    edges = [(_optional(token, "start_char", int), _optional(token, "end_char", int)) for token in tokens]
    offsets = [(start - base, end - base) for start, end in edges if start is not None and end is not None]
    if len(offsets) < len(words):
        offsets = locate_words(words, text)
    for word, (start, end) in zip(words, offsets, strict=True):
        # The words of a multiword token share its offsets, and need not spell it.
        if not 0 <= start < end <= len(text) or (
            text[start:end] != word and offsets.count((start, end)) == 1
        ):
            raise ValueError(f"the text at {base + start}-{base + end} is not the token {word!r}")
    sentence = Sentence(words, text, offsets, start_char=base)
    for field, column in _COLUMNS.items():
        setattr(sentence, column, [_optional(token, field, str) for token in tokens])
    sentence.heads = _heads([_optional(token, "head", int) for token in tokens], sentence.deprels)
    if row.get("chunks") is not None:
        sentence.chunks = [_span(sentence, chunk) for chunk in _objects(row, "chunks")]
    if row.get("frames") is not None:
        sentence.frames = [_frame(sentence, frame) for frame in _objects(row, "frames")]
        sentence.partial_roles = bool(row.get("partial_roles"))
        _check_frames(sentence)
    return sentence


def _heads(given: list[int | None], labels: list[str | None]) -> list[int | None]:
    """A null head is the root's if its label says so, or if every other word has a head."""
    alone = given.count(None) == 1 and (len(given) > 1 or labels[0] is not None)
    rows = zip(given, labels, strict=True)
    heads = [ROOT if h is None and (alone or (label or "").lower() == "root") else h for h, label in rows]
    for word, head in enumerate(given):
        if head is not None and not 0 <= head < len(given):
            raise ValueError(f"token {word} has the head {head}, but the tokens are 0 to {len(given) - 1}")
    if cycle := find_cycle(heads):
        raise ValueError(f"head: token {cycle[0]} is part of a cycle")
    return heads


def _span(sentence: Sentence, item: dict[str, Any]) -> Span:
    start, end = (_checked(item.get(edge), int, f"a span's {edge}") for edge in ("start", "end"))
    if not 0 <= start < end <= len(sentence):
        raise ValueError(f"the span {start}-{end} lies outside the {len(sentence)} tokens")
    return Span(sentence, start, end, _label(item.get("label")))


def _label(value: Any) -> str:
    if not _checked(value, str, "a span's label").strip():
        raise ValueError("a span's label is empty")
    return str(value)


def _frame(sentence: Sentence, item: dict[str, Any]) -> Frame:
    predicate = _checked(item.get("predicate"), int, "predicate")
    own = {
        predicate,
        *(_checked(i, int, "predicate_tokens") for i in _optional(item, "predicate_tokens", list) or ()),
    }
    if min(own) < 0 or max(own) >= len(sentence):
        raise ValueError(f"the predicate {predicate} lies outside the {len(sentence)} tokens")
    arguments = sorted((_span(sentence, a) for a in _objects(item, "arguments")), key=lambda span: span.start)
    return Frame(sentence, predicate, tuple(sorted(own)), _optional(item, "roleset", str), arguments)


def _check_frames(sentence: Sentence) -> None:
    predicates = [frame.predicate for frame in sentence.frames or ()]
    for predicate in predicates:
        if predicates.count(predicate) > 1:
            raise ValueError(f"two frames have the same predicate, {sentence.words[predicate]!r}")


def _char_span(item: Any, text: str, label: str | None = None) -> CharSpan:
    """From [start, end, label], or from an object under any of the usual names for its offsets."""
    if isinstance(item, list):
        item = dict(zip(("start", "end", "label"), item, strict=False))
    item = _checked(item, dict, label or "each span")
    start, end = (
        _checked(
            item.get(f"{edge}_char", item.get(f"{edge}_offset", item.get(edge))), int, f"a span's {edge}"
        )
        for edge in ("start", "end")
    )
    if item.get("text") not in (None, text[start:end]):
        found = f"the text at {start}-{end} is {text[start:end]!r}, not {item['text']!r}"
        raise ValueError(f"{found}; offsets count code points, and ends are exclusive")
    return CharSpan(start, end, label or _label(item.get("label")))


def _linked_frames(row: dict[str, Any], key: str, text: str) -> list[CharFrame]:
    """Frames from a flat list of spans: linked by `relations`, or all around the one predicate."""
    spans = [_char_span(item, text) for item in row[key]]
    frames = {
        span[:2]: CharFrame(span, None, []) for span in spans if span.label.lower() in _PREDICATE_LABELS
    }
    ids = {
        str(item.get("id")): span
        for item, span in zip(row[key], spans, strict=True)
        if isinstance(item, dict)
    }
    relations = _objects(row, "relations")
    for relation in relations:
        label = _label(relation.get("type", relation.get("label")))
        head, child = (
            _char_span(relation[inline], text, label)
            if inline in relation
            else ids.get(str(relation.get(by_id)))
            for inline, by_id in (("head_span", "from_id"), ("child_span", "to_id"))
        )
        if head is None or child is None:
            raise ValueError(f"the relation {label} names a span that is not in {key}")
        frames.setdefault(head[:2], CharFrame(head, None, [])).arguments.append(child._replace(label=label))
    arguments = [span for span in spans if span[:2] not in frames]
    if arguments and not relations:
        if len(frames) != 1:
            raise ValueError(
                f"without relations, exactly one of {key} must have the label V; found {len(frames)}"
            )
        next(iter(frames.values())).arguments.extend(arguments)
    return list(frames.values())
