"""Read JSON Lines: our own sentences, and texts with character offsets from annotation tools."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from nlpstruct.document import ROOT, Frame, Sentence, Span, locate_words
from nlpstruct.errors import InputError
from nlpstruct.formats.documents.json_documents import document_id, split_text
from nlpstruct.formats.heads import find_cycle
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.jsonl import char_spans, label_studio, mentions
from nlpstruct.formats.jsonl.char_spans import CharFrame, CharSpan
from nlpstruct.formats.jsonl.fields import (
    check_type,
    confidence,
    key_path,
    lines,
    objects,
    optional,
    other_fields,
    parse_object,
    score,
    tokens_key,
)
from nlpstruct.formats.mention_brackets import in_order
from nlpstruct.formats.meta import new_texts, plain_meta
from nlpstruct.formats.reading import ReadOptions
from nlpstruct.formats.schemes import chunks_from_tags, is_tag, open_tags, tiers

_OPENING = re.compile(r'\s*\{\s*"[^\r\n]*(?<=")(?:text|tokens|words)"\s*:', re.IGNORECASE)
_COLUMNS = {"lemma": "lemmas", "upos": "upos", "xpos": "xpos", "feats": "feats", "deprel": "deprels"}
_SPAN_LISTS = ("spans", "entities", "label", "labels")
_PREDICATE_LABELS = ("v", "pred", "predicate", "trigger")
_SIGN_OF_ROLES = re.compile(
    r'"relations"\s*:\s*\[\s*\{|"type": "relation"|(?:"label"\s*:|\d\s*,)\s*'
    rf'"\s*(?:{"|".join(_PREDICATE_LABELS)}|ARG[\dM][-\w]*)\s*"\s*[]}},]',
    re.IGNORECASE,
)
_UNLABELLED = "SPAN"
_ANNOTATION_KEYS = frozenset(
    {"text", "chunks", "frames", "relations", "partial_chunks", "partial_roles", "partial_spans"}
)
_SENTENCE_KEYS = frozenset(
    {"source", "document", "id", "start_char", "root", "rank", "score", "confidence"}
    | {"new_document", "new_paragraph"}
)


def recognise(opening: str) -> bool:
    return bool(_OPENING.match(opening))


def has_annotation(opening: str, reading: ReadOptions) -> bool:
    """Return whether any of the first lines has more than a text and its metadata."""
    for _, line in lines(Source("", opening)):
        with suppress(ValueError):
            if label_studio.is_task(parse_object(line)):
                return True
            row = _standard(parse_object(line))
            if "tokens" in _used_keys(row) or any(row[key] for key in _used_keys(row) - {"text"}):
                return True
    return False


def read(source: Source, reading: ReadOptions) -> Iterator[Sentence]:
    count = 0
    origin = None
    started = bool(source.before)
    has_roles = bool(_SIGN_OF_ROLES.search(source.opening))
    with suppress(ValueError):
        origin = _origin(parse_object(source.before))
    for number, line in lines(source):
        try:
            row = _standard(parse_object(line))
            sentences = _sentences(row, reading, source.name, number, has_roles)
            name = check_type(document_id(row, reading), str, "id") or None
            document = optional(row, "document", str) if isinstance(row.get("document"), str) else None
        except ValueError as error:
            reading.skip_or_raise(InputError(str(error), source.name, number))
            count += 1
            continue
        meta = _meta(row)
        for position, sentence in enumerate(sentences, 1):
            count += 1
            sentence.meta = dict(meta)
            if name is None:
                sentence.id = source.id(count)
            else:
                sentence.id = f"{name}-{position}" if len(sentences) > 1 else name
            sentence.document = document
            sentence.new_text = position == 1 and document is None and not _has_tokens(row)
            sentence.new_document = not started or _origin(row) != origin
            if _has_tokens(row):
                sentence.new_document |= row.get("new_document") is True
                sentence.new_paragraph = row.get("new_paragraph") is True
            origin, started = _origin(row), True
            yield sentence


def _standard(row: dict[str, Any]) -> dict[str, Any]:
    """Return a row with its text and its tokens under the keys that this reader looks for."""
    if label_studio.is_task(row):
        row = label_studio.flattened(row)
    names = {tokens_key(row) or "tokens": "tokens"} | dict.fromkeys(key_path(row, "text"), "text")
    return {names.get(key, key): value for key, value in row.items()}


def _has_tokens(row: dict[str, Any]) -> bool:
    return isinstance(row.get("tokens"), list)


def _used_keys(row: dict[str, Any]) -> set[str]:
    """Return the keys that hold annotation or, on a line with tokens, the sentence's own fields."""
    used = set(_ANNOTATION_KEYS | _SENTENCE_KEYS | {"tokens"} if _has_tokens(row) else _ANNOTATION_KEYS)
    used.update(key for key in _SPAN_LISTS if _is_span_list(row.get(key)))
    if isinstance(row.get("spans"), dict):
        used.add("spans")
    if _has_tokens(row) and mentions.are_ours(row.get("mentions")):
        used.update(("mentions", "partial_mentions"))
    return used & row.keys()


def _meta(row: dict[str, Any]) -> dict[str, Any]:
    used = _used_keys(row)
    return plain_meta(other_fields({key: value for key, value in row.items() if key not in used}))


def _origin(row: dict[str, Any]) -> tuple[Any, Any]:
    return row.get("source"), row.get("document")


def _sentences(
    row: dict[str, Any], reading: ReadOptions, source: str, line: int, has_roles: bool
) -> list[Sentence]:
    """`has_roles` says whether the file's flat lists of spans are roles. If not, they are entities."""
    span_key = next((key for key in _SPAN_LISTS if _is_span_list(row.get(key))), None)
    if _has_tokens(row) and (span_key is None or "frames" in row):
        sentence = _tokenised_sentence(row, reading.left_out)
        sentence.source, sentence.line = source, line
        return [sentence] if sentence.words else []
    [document] = new_texts("", split_text(row, reading)[0], {}, source, line)
    text = document.text
    if reading.split is None:
        raise ValueError("there are no tokens, and no model to find them")
    sentences = reading.split(text)
    for sentence in sentences:
        sentence.source, sentence.line = source, line
    chunks = (
        None
        if row.get("chunks") is None
        else [_char_span_with_confidence(c, text) for c in objects(row, "chunks")]
    )
    frames, entities = None, {}
    if span_key and (has_roles or _SIGN_OF_ROLES.search(json.dumps(row))):
        frames = _linked_frames(row, span_key, text)
    elif span_key:
        entities = {"entities": [_char_span(item, text) for item in row[span_key]]}
    if row.get("frames") is not None:
        frames = [
            CharFrame(
                _char_span(frame.get("predicate"), text, "predicate"),
                optional(frame, "roleset", str),
                [
                    _char_span_with_confidence(argument, text)
                    for argument in optional(frame, "arguments", list) or ()
                ],
                confidence(frame),
                bool(frame.get("complete")),
            )
            for frame in objects(row, "frames")
        ]
    layers = {
        name: [_char_span_with_confidence(item, text) for item in items]
        for name, items in _span_layers(row).items()
    }
    sentences = char_spans.annotate(text, sentences, chunks, frames, entities | layers)
    for sentence in sentences:
        _apply_partial_layers(sentence, row)
        sentence.partial_roles = bool(row.get("partial_roles"))
        _check_frames(sentence)
    return sentences


def _is_span_list(value: Any) -> bool:
    """Other lists of objects have such names too, but no offsets."""
    if not isinstance(value, list) or not all(isinstance(item, list | dict) for item in value):
        return False
    return not value or any(
        isinstance(item, list) or any(key.startswith(("start", "end")) for key in item) for item in value
    )


def _tokenised_sentence(row: dict[str, Any], left_out: set[str]) -> Sentence:
    tokens = [{"text": t} if isinstance(t, str) else t for t in check_type(row["tokens"], list, "tokens")]
    words = [
        check_type(check_type(t, dict, "each of tokens").get("text"), str, "a token's text") for t in tokens
    ]
    if not all(word.strip() for word in words):
        raise ValueError("a token's text is empty")
    text = optional(row, "text", str) or " ".join(words)
    base = optional(row, "start_char", int) or 0
    if not 0 <= base < 2**53:
        raise ValueError("start_char should be a position in a text, from 0")
    edges = [(optional(token, "start_char", int), optional(token, "end_char", int)) for token in tokens]
    offsets = [(start - base, end - base) for start, end in edges if start is not None and end is not None]
    if len(offsets) < len(words):
        offsets = locate_words(words, text)
    offset_counts = Counter(offsets)
    for word, (start, end) in zip(words, offsets, strict=True):
        # The words of a multiword token share its offsets, and need not spell it.
        if not 0 <= start < end <= len(text) or (text[start:end] != word and offset_counts[start, end] == 1):
            raise ValueError(f"the text at {base + start}-{base + end} is not the token {word!r}")
    sentence = Sentence(words, text, offsets, start_char=base)
    for field, column in _COLUMNS.items():
        values = (optional(token, field, str) for token in tokens)
        setattr(sentence, column, [value and (value.strip() or value) for value in values])
    heads = [optional(token, "head", int) for token in tokens]
    sentence.heads = _heads(heads, sentence.deprels, optional(row, "root", int))
    confidences = [p for p in map(confidence, tokens) if p is not None]
    if len(confidences) == len(tokens):
        sentence.confidences = confidences
    elif confidences:
        left_out.add("confidences that only some of a sentence's tokens have")
    if row.get("chunks") is not None:
        sentence.chunks = [_span(sentence, chunk) for chunk in objects(row, "chunks")]
    if row.get("frames") is not None:
        sentence.frames = [_frame(sentence, frame) for frame in objects(row, "frames")]
        sentence.partial_roles = bool(row.get("partial_roles"))
        _check_frames(sentence)
    for name, items in _span_layers(row).items():
        spans = (_span(sentence, check_type(item, dict, f"each of {name}")) for item in items)
        sentence.spans[name] = sorted(spans, key=lambda span: span.start)
    _apply_partial_layers(sentence, row)
    if mentions.are_ours(row.get("mentions")):
        found = (mentions.from_json(m, _span(sentence, m | {"label": _UNLABELLED})) for m in row["mentions"])
        sentence.mentions, sentence.partial_mentions = (
            in_order(list(found)),
            bool(row.get("partial_mentions")),
        )
    # Other tools have keys of these names too.
    if type(row.get("rank")) is int and row["rank"] > 0:
        sentence.rank, sentence.score = row["rank"], score(row)
    return sentence


def _span_layers(row: dict[str, Any]) -> dict[str, list[Any]]:
    """Return the spans under each name in the object `spans`, with a default label where one is missing."""
    layers = row["spans"] if isinstance(row.get("spans"), dict) else {}
    if not all(check_type(name, str, "a name in spans").strip() for name in layers):
        raise ValueError("a name in spans is empty")

    def labelled(item: Any) -> Any:
        if isinstance(item, dict) and item.get("label") is None:
            return item | {"label": _UNLABELLED}
        return [*item, _UNLABELLED] if isinstance(item, list) and len(item) == 2 else item

    names = (name for name, items in layers.items() if items is not None)
    return {name: list(map(labelled, check_type(layers[name], list, f"{name} in spans"))) for name in names}


def _apply_partial_layers(sentence: Sentence, row: dict[str, Any]) -> None:
    """Apply `partial_chunks`, and the same for each layer that `partial_spans` names."""
    has_tokens = _has_tokens(row)
    if (partial := row.get("partial_chunks")) is not None and partial is not False:
        tags = _partial_tags(sentence, partial, sentence.chunks, "chunk", has_tokens)
        sentence.chunks, sentence.partial_chunks = chunks_from_tags(sentence, tags)
    for name, partial in (optional(row, "partial_spans", dict) or {}).items():
        if partial is not None and partial is not False:
            check_type(name, str, "a name in partial_spans")
            tags = _partial_tags(sentence, partial, sentence.spans.pop(name, None), "span", has_tokens)
            spans, known = chunks_from_tags(sentence, tags)
            if spans is not None:
                sentence.spans[name] = spans
            elif known:
                sentence.partial_spans[name] = known


def _partial_tags(
    sentence: Sentence, partial: Any, spans: list[Span] | None, kind: str, has_tokens: bool
) -> list[str | None]:
    """`partial` is a tag or null for each token, or true if the listed chunks or spans are incomplete."""
    key = f"partial_{kind}s"
    if partial is True:
        if len(rows := tiers(spans or ())) > 1:
            raise ValueError(f"the {kind} {rows[1][0].text!r} overlaps another")
        return open_tags(len(sentence), rows[0])
    tags = [None if tag == "_" else tag for tag in check_type(partial, list, f"{key}, unless true,")]
    if not has_tokens:
        raise ValueError(f"a list of {key} needs tokens; or list the known {kind}s, and set it to true")
    if spans:
        raise ValueError(f"with a list of {key}, {kind}s should be null")
    if len(tags) != len(sentence):
        raise ValueError(f"there are {len(sentence)} tokens but {len(tags)} {key}")
    for tag in tags:
        if tag is not None and not is_tag(check_type(tag, str, f"each of {key}")):
            raise ValueError(f"{key}: {tag!r} is not a {kind} tag such as B-NP or O, or null")
    return tags


def _heads(raw_heads: list[int | None], labels: list[str | None], root: int | None) -> list[int | None]:
    """Resolve null heads. One is the root if `root` or its label says so, or if no other is null."""
    is_only_null = raw_heads.count(None) == 1 and (len(raw_heads) > 1 or labels[0] is not None)
    rows = zip(raw_heads, labels, strict=True)
    heads = [
        ROOT if h is None and (is_only_null or (label or "").lower() == "root") else h for h, label in rows
    ]
    if root is not None:
        if not 0 <= root < len(raw_heads) or raw_heads[root] is not None:
            raise ValueError(f"root should be a token whose head is null, found {root}")
        heads[root] = ROOT
    for word, head in enumerate(raw_heads):
        if head is not None and not 0 <= head < len(raw_heads):
            raise ValueError(
                f"token {word} has the head {head}, but the tokens are 0 to {len(raw_heads) - 1}"
            )
    if cycle := find_cycle(heads):
        raise ValueError(f"head: token {cycle[0]} is part of a cycle")
    return heads


def _span(sentence: Sentence, item: dict[str, Any]) -> Span:
    head = optional(item, "head_word", int)
    if head is not None:
        item = {"start": head, "end": head + 1} | item
    start, end = (check_type(item.get(edge), int, f"a span's {edge}") for edge in ("start", "end"))
    if not 0 <= start < end <= len(sentence):
        raise ValueError(f"the span {start}-{end} lies outside the {len(sentence)} tokens")
    if head is not None and not start <= head < end:
        raise ValueError(f"the head_word {head} lies outside its span {start}-{end}")
    return Span(sentence, start, end, _label(item.get("label")), confidence(item), head)


def _label(value: Any) -> str:
    if not check_type(value, str, "a span's label").strip():
        raise ValueError("a span's label is empty")
    return str(value).strip()


def _frame(sentence: Sentence, item: dict[str, Any]) -> Frame:
    predicate = check_type(item.get("predicate"), int, "predicate")
    predicate_words = {
        predicate,
        *(check_type(i, int, "predicate_tokens") for i in optional(item, "predicate_tokens", list) or ()),
    }
    if min(predicate_words) < 0 or max(predicate_words) >= len(sentence):
        raise ValueError(f"the predicate {predicate} lies outside the {len(sentence)} tokens")
    arguments = sorted((_span(sentence, a) for a in objects(item, "arguments")), key=lambda span: span.start)
    roleset = (optional(item, "roleset", str) or "").strip() or None
    frame = Frame(
        sentence, predicate, tuple(sorted(predicate_words)), roleset, arguments, confidence=confidence(item)
    )
    frame.complete = bool(item.get("complete"))
    return frame


def _check_frames(sentence: Sentence) -> None:
    for predicate, count in Counter(frame.predicate for frame in sentence.frames or ()).items():
        if count > 1:
            raise ValueError(f"two frames have the same predicate, {sentence.words[predicate]!r}")


def _char_span(item: Any, text: str, label: str | None = None) -> CharSpan:
    """Read a span from [start, end, label], or from an object with any of the usual offset keys."""
    if isinstance(item, list):
        item = dict(zip(("start", "end", "label"), item, strict=False))
    item = check_type(item, dict, label or "each span")
    start, end = (
        check_type(
            item.get(f"{edge}_char", item.get(f"{edge}_offset", item.get(edge))), int, f"a span's {edge}"
        )
        for edge in ("start", "end")
    )
    if item.get("text") not in (None, text[start:end]):
        cause = f"the text at {start}-{end} is {text[start:end]!r}, not {item['text']!r}"
        raise ValueError(f"{cause}; offsets count code points, and ends are exclusive")
    return CharSpan(start, end, label or _label(item.get("label")))


def _char_span_with_confidence(item: Any, text: str) -> CharSpan:
    """Read a span under one of our own keys, where `confidence` is known to be a probability."""
    return _char_span(item, text)._replace(confidence=confidence(item) if isinstance(item, dict) else None)


def _roleset_of(span: Any) -> str | None:
    """A tool's note on a predicate is its roleset only if it looks like one."""
    note = span.get("roleset") if isinstance(span, dict) else None
    return note if isinstance(note, str) and re.fullmatch(r"\S+\.\w+", note) else None


def _linked_frames(row: dict[str, Any], key: str, text: str) -> list[CharFrame]:
    """Build frames from a flat list of spans, which are linked by `relations` or share one predicate."""
    spans = [_char_span(item, text) for item in row[key]]
    frames = {
        span[:2]: CharFrame(span, _roleset_of(item), [])
        for item, span in zip(row[key], spans, strict=True)
        if span.label.lower() in _PREDICATE_LABELS
    }
    ids = {
        str(item.get("id")): span
        for item, span in zip(row[key], spans, strict=True)
        if isinstance(item, dict)
    }
    relations = objects(row, "relations")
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
