"""Reading JSON Lines: our own sentences, and texts with character offsets from annotation tools."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from nlpstruct.document import ROOT, Frame, Sentence, Span, locate_words
from nlpstruct.errors import InputError
from nlpstruct.formats.heads import find_cycle
from nlpstruct.formats.io.source import Source
from nlpstruct.formats.jsonl import char_spans
from nlpstruct.formats.jsonl.char_spans import CharFrame, CharSpan
from nlpstruct.formats.jsonl.fields import checked, confidence, lines, objects, optional, row_of, score
from nlpstruct.formats.reading import Reading
from nlpstruct.formats.schemes import chunks_from_tags, is_tag, open_tags, tiers

_OPENING = re.compile(r'\s*\{\s*"[^\r\n]*(?<=")(?:text|tokens)"\s*:')
_COLUMNS = {"lemma": "lemmas", "upos": "upos", "xpos": "xpos", "feats": "feats", "deprel": "deprels"}
_SPAN_LISTS = ("spans", "entities", "label", "labels")
_PREDICATE_LABELS = ("v", "pred", "predicate", "trigger")
_UNLABELLED = "SPAN"


def recognise(opening: str) -> bool:
    return bool(_OPENING.match(opening))


def read(source: Source, reading: Reading) -> Iterator[Sentence]:
    count, origin, begun = 0, None, bool(source.before)
    with suppress(ValueError):
        origin = _origin(row_of(source.before))
    for number, line in lines(source):
        try:
            row = row_of(line)
            sentences = _sentences(row, reading, source.name, number)
            name = None if row.get("id") is None else checked(str(row["id"]), str, "id")
            document = row.get("document") if isinstance(row.get("document"), str) else None
            document = document and checked(document, str, "document")
        except ValueError as error:
            reading.bad(InputError(str(error), source.name, number))
            count += 1
            continue
        for place, sentence in enumerate(sentences, 1):
            count += 1
            sentence.id = source.id(count) if name is None else f"{name}-{place}" if sentences[1:] else name
            sentence.document = document
            sentence.new_document = not begun or _origin(row) != origin
            origin, begun = _origin(row), True
            yield sentence


def _origin(row: dict[str, Any]) -> tuple[Any, Any]:
    return row.get("source"), row.get("document")


def _sentences(row: dict[str, Any], reading: Reading, source: str, line: int) -> list[Sentence]:
    flat = next((key for key in _SPAN_LISTS if _is_span_list(row.get(key))), None)
    if row.get("tokens") is not None and (flat is None or "frames" in row):
        sentence = _tokenised(row, reading.left_out)
        sentence.source, sentence.line = source, line
        return [sentence] if sentence.words else []
    if "text" not in row:
        raise ValueError("there is no text, and there are no tokens; for another key, see tag --text-field")
    text = checked(row["text"], str, "text")
    if reading.split is None:
        raise ValueError("there are no tokens, and no model to find them")
    sentences = reading.split(text)
    for sentence in sentences:
        sentence.source, sentence.line = source, line
    chunks = None if row.get("chunks") is None else [_rated_span(c, text) for c in objects(row, "chunks")]
    frames = _linked_frames(row, flat, text) if flat else None
    if row.get("frames") is not None:
        frames = [
            CharFrame(
                _char_span(frame.get("predicate"), text, "predicate"),
                optional(frame, "roleset", str),
                [_rated_span(argument, text) for argument in optional(frame, "arguments", list) or ()],
                confidence(frame),
                bool(frame.get("complete")),
            )
            for frame in objects(row, "frames")
        ]
    if isinstance(row.get("partial_chunks"), list):
        raise ValueError(
            "a list of partial_chunks needs tokens; or list the known chunks, and set it to true"
        )
    layers = {name: [_rated_span(item, text) for item in items] for name, items in _layers(row).items()}
    sentences = char_spans.annotate(text, sentences, chunks, frames, layers)
    for sentence in sentences:
        _open_chunks(sentence, row.get("partial_chunks"))
        sentence.partial_roles = bool(row.get("partial_roles"))
        _check_frames(sentence)
    return sentences


def _is_span_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, list | dict) for item in value)


def _tokenised(row: dict[str, Any], left_out: set[str]) -> Sentence:
    tokens = [{"text": t} if isinstance(t, str) else t for t in checked(row["tokens"], list, "tokens")]
    words = [checked(checked(t, dict, "each of tokens").get("text"), str, "a token's text") for t in tokens]
    if not all(word.strip() for word in words):
        raise ValueError("a token's text is empty")
    text, base = optional(row, "text", str) or " ".join(words), optional(row, "start_char", int) or 0
    if not 0 <= base < 2**53:
        raise ValueError("start_char should be a position in a text, from 0")
    edges = [(optional(token, "start_char", int), optional(token, "end_char", int)) for token in tokens]
    offsets = [(start - base, end - base) for start, end in edges if start is not None and end is not None]
    if len(offsets) < len(words):
        offsets = locate_words(words, text)
    sharing = Counter(offsets)
    for word, (start, end) in zip(words, offsets, strict=True):
        # The words of a multiword token share its offsets, and need not spell it.
        if not 0 <= start < end <= len(text) or (text[start:end] != word and sharing[start, end] == 1):
            raise ValueError(f"the text at {base + start}-{base + end} is not the token {word!r}")
    sentence = Sentence(words, text, offsets, start_char=base)
    for field, column in _COLUMNS.items():
        setattr(sentence, column, [optional(token, field, str) for token in tokens])
    heads = [optional(token, "head", int) for token in tokens]
    sentence.heads = _heads(heads, sentence.deprels, optional(row, "root", int))
    rated = [p for p in map(confidence, tokens) if p is not None]
    if len(rated) == len(tokens):
        sentence.confidences = rated
    elif rated:
        left_out.add("confidences that only some of a sentence's tokens have")
    if row.get("chunks") is not None:
        sentence.chunks = [_span(sentence, chunk) for chunk in objects(row, "chunks")]
    if row.get("frames") is not None:
        sentence.frames = [_frame(sentence, frame) for frame in objects(row, "frames")]
        sentence.partial_roles = bool(row.get("partial_roles"))
        _check_frames(sentence)
    _open_chunks(sentence, row.get("partial_chunks"))
    for name, items in _layers(row).items():
        spans = (_span(sentence, checked(item, dict, f"each of {name}")) for item in items)
        sentence.spans[name] = sorted(spans, key=lambda span: span.start)
    # Other tools have keys of these names too.
    if type(row.get("rank")) is int and row["rank"] > 0:
        sentence.rank, sentence.score = row["rank"], score(row)
    return sentence


def _layers(row: dict[str, Any]) -> dict[str, list[Any]]:
    """The spans under each name in an object of `spans`, every one with a label."""
    given = row["spans"] if isinstance(row.get("spans"), dict) else {}
    if not all(checked(name, str, "a name in spans").strip() for name in given):
        raise ValueError("a name in spans is empty")

    def labelled(item: Any) -> Any:
        if isinstance(item, dict) and item.get("label") is None:
            return item | {"label": _UNLABELLED}
        return [*item, _UNLABELLED] if isinstance(item, list) and len(item) == 2 else item

    known = (name for name, items in given.items() if items is not None)
    return {name: list(map(labelled, checked(given[name], list, f"{name} in spans"))) for name in known}


def _open_chunks(sentence: Sentence, partial: Any) -> None:
    """Apply `partial_chunks`: a tag or null for each token, or true if the listed chunks are only some."""
    if partial is None or partial is False:
        return
    if partial is True:
        if len(rows := tiers(sentence.chunks or ())) > 1:
            raise ValueError(f"the chunk {rows[1][0].text!r} overlaps another")
        tags = open_tags(len(sentence), rows[0])
    else:
        tags = [None if tag == "_" else tag for tag in checked(partial, list, "partial_chunks, unless true,")]
        if sentence.chunks:
            raise ValueError("with a list of partial_chunks, chunks should be null")
        if len(tags) != len(sentence):
            raise ValueError(f"there are {len(sentence)} tokens but {len(tags)} partial_chunks")
        for tag in tags:
            if tag is not None and not is_tag(checked(tag, str, "each of partial_chunks")):
                raise ValueError(f"partial_chunks: {tag!r} is not a chunk tag such as B-NP or O, or null")
    sentence.chunks, sentence.partial_chunks = chunks_from_tags(sentence, tags)


def _heads(given: list[int | None], labels: list[str | None], root: int | None) -> list[int | None]:
    """A null head is the root's if `root` or its label says so, or if every other word has a head."""
    alone = given.count(None) == 1 and (len(given) > 1 or labels[0] is not None)
    rows = zip(given, labels, strict=True)
    heads = [ROOT if h is None and (alone or (label or "").lower() == "root") else h for h, label in rows]
    if root is not None:
        if not 0 <= root < len(given) or given[root] is not None:
            raise ValueError(f"root should be a token whose head is null, found {root}")
        heads[root] = ROOT
    for word, head in enumerate(given):
        if head is not None and not 0 <= head < len(given):
            raise ValueError(f"token {word} has the head {head}, but the tokens are 0 to {len(given) - 1}")
    if cycle := find_cycle(heads):
        raise ValueError(f"head: token {cycle[0]} is part of a cycle")
    return heads


def _span(sentence: Sentence, item: dict[str, Any]) -> Span:
    start, end = (checked(item.get(edge), int, f"a span's {edge}") for edge in ("start", "end"))
    if not 0 <= start < end <= len(sentence):
        raise ValueError(f"the span {start}-{end} lies outside the {len(sentence)} tokens")
    return Span(sentence, start, end, _label(item.get("label")), confidence(item))


def _label(value: Any) -> str:
    if not checked(value, str, "a span's label").strip():
        raise ValueError("a span's label is empty")
    return str(value)


def _frame(sentence: Sentence, item: dict[str, Any]) -> Frame:
    predicate = checked(item.get("predicate"), int, "predicate")
    own = {
        predicate,
        *(checked(i, int, "predicate_tokens") for i in optional(item, "predicate_tokens", list) or ()),
    }
    if min(own) < 0 or max(own) >= len(sentence):
        raise ValueError(f"the predicate {predicate} lies outside the {len(sentence)} tokens")
    arguments = sorted((_span(sentence, a) for a in objects(item, "arguments")), key=lambda span: span.start)
    roleset = optional(item, "roleset", str)
    frame = Frame(sentence, predicate, tuple(sorted(own)), roleset, arguments, confidence=confidence(item))
    frame.complete = bool(item.get("complete"))
    return frame


def _check_frames(sentence: Sentence) -> None:
    for predicate, count in Counter(frame.predicate for frame in sentence.frames or ()).items():
        if count > 1:
            raise ValueError(f"two frames have the same predicate, {sentence.words[predicate]!r}")


def _char_span(item: Any, text: str, label: str | None = None) -> CharSpan:
    """From [start, end, label], or from an object under any of the usual names for its offsets."""
    if isinstance(item, list):
        item = dict(zip(("start", "end", "label"), item, strict=False))
    item = checked(item, dict, label or "each span")
    start, end = (
        checked(item.get(f"{edge}_char", item.get(f"{edge}_offset", item.get(edge))), int, f"a span's {edge}")
        for edge in ("start", "end")
    )
    if item.get("text") not in (None, text[start:end]):
        found = f"the text at {start}-{end} is {text[start:end]!r}, not {item['text']!r}"
        raise ValueError(f"{found}; offsets count code points, and ends are exclusive")
    return CharSpan(start, end, label or _label(item.get("label")))


def _rated_span(item: Any, text: str) -> CharSpan:
    """A span under one of our own keys, where a confidence is known to be a probability."""
    return _char_span(item, text)._replace(confidence=confidence(item) if isinstance(item, dict) else None)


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
