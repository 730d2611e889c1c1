"""Write JSON Lines, with one sentence per line.

The lines are assembled as strings, which is much faster than serialising a dictionary for each word.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from json.encoder import encode_basestring as _quote
from typing import Any, TextIO

from nlpstruct.document import ROOT, Frame, Sentence, Span
from nlpstruct.formats.jsonl import mentions
from nlpstruct.formats.meta import plain_meta
from nlpstruct.formats.scores import rounded

# JSON allows these unescaped, but `str.splitlines` and many editors would end the line at them.
_LINE_ENDS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}


class _LabelCache(dict[str | None, str]):
    """A cache of the JSON strings of tags and labels, of which there are few."""

    def __missing__(self, label: str | None) -> str:
        self[label] = _string(label)
        return self[label]


@dataclass
class Draft:
    """A sentence's line, split around its id, which may still change."""

    start: str
    id: str | None
    end: str


def write(drafts: Iterable[Draft], stream: TextIO) -> None:
    """Write each sentence as it arrives."""
    for draft in drafts:
        line = f"{draft.start}{_string(draft.id)}{draft.end}"
        if not line.isascii():
            for character, escape in _LINE_ENDS.items():
                line = line.replace(character, escape)
        stream.write(line)


def drafts(sentences: Iterable[Sentence]) -> Iterator[Draft]:
    """Format each sentence. An unknown layer is written as null."""
    labels = _LabelCache()
    for sentence in sentences:
        chunks = "null" if sentence.chunks is None else _spans(sentence, sentence.chunks, labels)
        frames = "null"
        if sentence.frames is not None:
            frames = f"[{', '.join([_frame(sentence, frame, labels) for frame in sentence.frames])}]"
        document = "" if sentence.document is None else f'"document": {_quote(sentence.document)}, '
        yield Draft(
            f'{{"source": {_string(sentence.source)}, {document}"id": ',
            sentence.id,
            f', "text": {_quote(sentence.text)}, "start_char": {sentence.start_char}, '
            f'"tokens": [{_tokens(sentence, labels)}], "chunks": {chunks}, "frames": {frames}'
            f"{_optional_keys(sentence, labels)}}}\n",
        )


def sentence_to_dict(sentence: Sentence) -> dict[str, Any]:
    draft = next(drafts([sentence]))
    return dict(json.loads(f"{draft.start}{_string(draft.id)}{draft.end}"))


def frame_to_dict(frame: Frame) -> dict[str, Any]:
    return dict(json.loads(_frame(frame.sentence, frame, _LabelCache())))


def _optional_keys(sentence: Sentence, labels: _LabelCache) -> str:
    """Format the keys that are written only when they have a value."""
    keys = ', "partial_roles": true' if sentence.partial_roles else ""
    heads = sentence.heads
    if "root" not in sentence.deprels and ROOT in heads and None in heads:
        # Its null head alone would not tell the root from the words whose heads are unknown.
        keys += f', "root": {heads.index(ROOT)}'
    if sentence.chunks is None and sentence.partial_chunks:
        keys += f', "partial_chunks": {json.dumps(sentence.partial_chunks, ensure_ascii=False)}'
    if sentence.spans:
        layers = (f"{labels[name]}: {_spans(sentence, s, labels)}" for name, s in sentence.spans.items())
        keys += f', "spans": {{{", ".join(layers)}}}'
    if sentence.partial_spans:
        keys += f', "partial_spans": {json.dumps(sentence.partial_spans, ensure_ascii=False)}'
    if sentence.mentions is not None:
        keys += (
            f', "mentions": {json.dumps(list(map(mentions.to_json, sentence.mentions)), ensure_ascii=False)}'
        )
    if sentence.new_document and sentence.mentions is not None and sentence.document is None:
        keys += ', "new_document": true'  # Otherwise its chains would join those of the one before.
    if sentence.new_paragraph and not sentence.new_document:
        keys += ', "new_paragraph": true'
    if sentence.partial_mentions:
        keys += ', "partial_mentions": true'
    if (confidence := sentence.confidence) is not None:
        keys += f', "confidence": {rounded(confidence)}'
    if sentence.meta:
        keys += f', "meta": {json.dumps(plain_meta(sentence.meta), ensure_ascii=False)}'
    if sentence.rank is not None:
        keys += f', "rank": {sentence.rank}'
        if sentence.score is not None:
            keys += f', "score": {rounded(sentence.score)}'
    return keys


def _add_confidence(text: str, confidence: float) -> str:
    """Append the key `confidence` to a formatted JSON object."""
    return f'{text[:-1]}, "confidence": {rounded(confidence)}}}'


def _string(value: str | None) -> str:
    return "null" if value is None else _quote(value)


def _tokens(sentence: Sentence, labels: _LabelCache) -> str:
    base = sentence.start_char
    columns = (sentence.words, sentence.offsets, sentence.lemmas, sentence.upos, sentence.xpos)
    rows = zip(*columns, sentence.feats, sentence.heads, sentence.deprels, strict=True)
    objects = [
        f'{{"text": {_quote(word)}, "start_char": {base + start}, "end_char": {base + end}, '
        f'"lemma": {"null" if lemma is None else _quote(lemma)}, "upos": {labels[upos]}, '
        f'"xpos": {labels[xpos]}, "feats": {labels[feats]}, '
        f'"head": {"null" if head is None or head == ROOT else head}, "deprel": {labels[deprel]}}}'
        for word, (start, end), lemma, upos, xpos, feats, head, deprel in rows
    ]
    return ", ".join(
        objects if sentence.confidences is None else map(_add_confidence, objects, sentence.confidences)
    )


def _spans(sentence: Sentence, spans: list[Span], labels: _LabelCache) -> str:
    base, text, offsets = sentence.start_char, sentence.text, sentence.offsets
    objects = []
    for span in spans:
        start, end = offsets[span.start][0], offsets[span.end - 1][1]
        objects.append(
            f'{{"label": {labels[span.label]}, "start": {span.start}, "end": {span.end}, '
            f'"text": {_quote(text[start:end])}, "start_char": {base + start}, "end_char": {base + end}}}'
        )
        if span.head_word is not None:
            objects[-1] = f'{objects[-1][:-1]}, "head_word": {span.head_word}}}'
        if span.confidence is not None:
            objects[-1] = _add_confidence(objects[-1], span.confidence)
    return f"[{', '.join(objects)}]"


def _frame(sentence: Sentence, frame: Frame, labels: _LabelCache) -> str:
    text = (
        f'{{"predicate": {frame.predicate}, '
        f'"predicate_tokens": [{", ".join(map(str, frame.predicate_tokens))}], '
        f'"roleset": {_string(frame.roleset)}, "arguments": {_spans(sentence, frame.arguments, labels)}}}'
    )
    if frame.complete:
        text = text[:-1] + ', "complete": true}'
    return text if frame.confidence is None else _add_confidence(text, frame.confidence)
