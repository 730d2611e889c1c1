"""Chunks, roles and tags as rows of labelled boxes that wrap like text."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from nlpstruct import roles
from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.formats.scores import LOW_CONFIDENCE, format_confidence, rank_suffix
from nlpstruct.render.html_page import safe

_CHUNK_COLOURS = {"NP": "blue", "VP": "orange", "PP": "green"}
_ROLE_COLOURS = {"ARG0": "blue", "ARG1": "orange"}
_EVENT_COLUMNS = {
    "agent": "agent_key",
    "relation": "relation",
    "patient": "patient_key",
    "other": "other_key",
    "destination": "destination",
    "status": "status",
    "speaker": "speaker",
}
_LOW_CONFIDENCE_STYLE = "opacity:.7;border:1px dashed"


class Box(NamedTuple):
    """The words `start` to `end` (exclusive), with a label and a note beneath them."""

    start: int
    end: int
    label: str
    note: str = ""
    colour: str = ""
    wrong: bool = False
    confidence: float | None = None


def row(name: str, note: str, sentence: Sentence, boxes: Iterable[Box], context: int | None = None) -> str:
    """Render a sentence with its boxes. `context` is how many words to keep on either side of them."""
    boxes = sorted(boxes, key=lambda box: (box.start, box.end, box.label))
    first, last = 0, len(sentence)
    if boxes and context is not None:
        first, last = max(first, boxes[0].start - context), min(last, max(b.end for b in boxes) + context)

    def plain(words: Sequence[str]) -> str:
        return "".join(f'<span class="n-word">{safe(word)}</span> ' for word in words)

    pieces = [plain(["…"])] if first > 0 else []
    rendered_to = first
    for box in boxes:
        pieces += [plain(sentence.words[rendered_to : box.start]), _box(sentence, box)]
        rendered_to = max(rendered_to, box.end)
    pieces.append(plain(sentence.words[rendered_to:last]))
    if last < len(sentence):
        pieces.append(plain(["…"]))
    return (
        f'<div class="n-row"><div class="n-name">{safe(name)}<span class="n-note">{safe(note)}</span></div>'
        f'<div class="n-flow">{"".join(pieces)}</div></div>'
    )


def _box(sentence: Sentence, box: Box) -> str:
    style = f"n-span n-{box.colour}" if box.colour else "n-span"
    # The words of a multiword token may share its offsets, and then its text would not distinguish them.
    text = Span(sentence, box.start, box.end, box.label).text
    words = sentence.words[box.start : box.end]
    if "".join(text.split()) != "".join(words):
        text = " ".join(words)
    label = f"<b>{safe(box.label)}</b> {safe(box.note)}"
    if box.wrong:
        style, label = f"{style} n-wrong", f"&times; {label}"
    attributes = f'class="{style}"'
    if box.confidence is not None:
        attributes += f' title="confidence {format_confidence(box.confidence)}"'
        if box.confidence < LOW_CONFIDENCE:
            attributes += f' style="{_LOW_CONFIDENCE_STYLE}"'
            label += f" {format_confidence(box.confidence)}"
    return f"<span {attributes}><bdi>{safe(text)}</bdi><small>{label}</small></span> "


def tag_row(name: str, sentence: Sentence, tags: Sequence[str | None]) -> str:
    return row("", name, sentence, (Box(i, i + 1, tag) for i, tag in enumerate(tags) if tag))


def span_row(name: str, sentence: Sentence, spans: Iterable[Span], wrong: Collection[Span] = ()) -> str:
    boxes = (
        Box(s.start, s.end, s.label, "", _CHUNK_COLOURS.get(s.label, ""), s in wrong, s.confidence)
        for s in spans
    )
    return row("", name, sentence, boxes)


def referent_row(sentence: Sentence, mentions: Iterable[Span]) -> str:
    boxes = (
        Box(m.start, m.end, "=", m.referent.text, "blue", confidence=m.confidence)
        for m in mentions
        if m.referent
    )
    return row("", "referents", sentence, boxes)


def chunk_row(sentence: Sentence, wrong: Collection[Span] = ()) -> str:
    return span_row("chunks", sentence, sentence.chunks or (), wrong)


def frame_row(frame: Frame, wrong: Collection[Span] = (), wrong_predicate: bool = False) -> str:
    """Render a predicate and its arguments, without the distant parts of the sentence."""
    sentence = frame.sentence
    boxes = [
        Box(i, i + 1, "V", "", "predicate", wrong_predicate, frame.confidence) for i in frame.predicate_tokens
    ]
    for argument in frame.arguments:
        role = roles.split_label(argument.label)[1]
        colour = _ROLE_COLOURS.get(role, "purple" if role.startswith("ARGM") else "green")
        note = frame.describe(argument.label).lower() or roles.gloss(argument.label, frame.functions)
        box = Box(argument.start, argument.end, argument.label, note, colour, argument in wrong)
        boxes.append(box._replace(confidence=argument.confidence))
    return row(frame.text, frame.roleset or "", sentence, boxes, context=3)


def legend() -> str:
    meanings = {
        "predicate": "the predicate",
        "blue": "ARG0: who acts",
        "orange": "ARG1: what is acted on",
        "green": "ARG2 to ARG5: its other roles",
        "purple": "ARGM: when, where, how and why",
    }
    boxes = "".join(f'<span class="n-span n-{colour}">{text}</span>' for colour, text in meanings.items())
    return f'<div class="n-legend">{boxes}</div>'


def event_table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Render the main columns of events, leaving out those that are empty throughout."""
    columns = {title: name for title, name in _EVENT_COLUMNS.items() if any(row[name] for row in rows)}
    header = "".join(f"<th>{title}</th>" for title in columns)
    lines = (
        "".join(f'<td title="{t}">{safe(row[name])}</td>' for t, name in columns.items()) for row in rows
    )
    return f"<table><thead><tr>{header}</tr></thead>{''.join(f'<tr>{line}</tr>' for line in lines)}</table>"


def heading(sentence: Sentence, count: int) -> str:
    """Render a sentence's id and text."""
    place = f"sentence {sentence.id or count}"
    place += rank_suffix(sentence)
    place += "".join(f" · {key}: {value}" for key, value in sentence.meta.items())
    return f'<div class="n-note">{safe(place)}</div><p class="n-text">{safe(sentence.text)}</p>'
