"""Render sentences as HTML: a self-contained page, or a fragment for a notebook."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from nlpstruct import roles
from nlpstruct.document import Sentence
from nlpstruct.formats.schemes import tiers
from nlpstruct.render import html_arcs, html_page, html_rows
from nlpstruct.render.html_page import safe
from nlpstruct.semantics.rows import EventOptions, Row, draft_of
from nlpstruct.semantics.table import EventTable

_NOTEBOOK_WIDTH = 860
_TITLE = "Roles and syntax"


@contextmanager
def writer(stream: TextIO) -> Iterator[Callable[[Iterable[Sentence]], None]]:
    """Yield a function that adds sentences to a page which needs no script and no other file."""
    sections = _Sections(html_page.WIDTH)
    stream.write(f"{html_page.opening(_TITLE)}<h1>{_TITLE}</h1>")
    yield lambda sentences: stream.writelines(sections.add(sentences))
    stream.writelines(sections.close())
    if not sections.count:
        stream.write('<p class="n-note">no sentences</p>\n')
    stream.write(html_page.CLOSING)


def fragment(sentences: Sequence[Sentence]) -> str:
    """Return an HTML fragment whose styles affect nothing around it."""
    sections = _Sections(_NOTEBOOK_WIDTH)
    body = "".join([*sections.add(sentences), *sections.close()])
    # Without these classes, a notebook would typeset text between two dollar signs as a formula.
    return f'<div class="nlpstruct tex2jax_ignore mathjax_ignore">{html_page.STYLE}{body}</div>'


class _Sections:
    """Renders each sentence once its events are complete. A file is named before its first sentence."""

    def __init__(self, width: int) -> None:
        self.count = 0
        self._width, self._events = width, EventTable(EventOptions())
        self._waiting: deque[Sentence] = deque()
        self._source: str | None = None
        self._has_legend = False

    def add(self, sentences: Iterable[Sentence]) -> Iterator[str]:
        for sentence in sentences:
            self._waiting.append(sentence)
            yield from map(self._section, self._events.add([draft_of(sentence, EventOptions())]))

    def close(self) -> Iterator[str]:
        return map(self._section, self._events.close())

    def _section(self, events: list[Row]) -> str:
        sentence, opening = self._waiting.popleft(), ""
        self.count += 1
        if sentence.frames and not self._has_legend:
            opening, self._has_legend = html_rows.legend(), True
        if sentence.source and sentence.source != self._source:
            opening += f"<h2>{safe(sentence.source)}</h2>"
        self._source = sentence.source
        parts = {
            "Roles": "".join(_role_rows(sentence)),
            "Events": html_rows.event_table(events) if events else "",
            "Names and spans": "".join(_span_rows(sentence)),
            "Syntax": "".join(_syntax(sentence, self._width)),
        }
        body = "".join(f"<h3>{title}</h3>{part}" for title, part in parts.items() if part)
        return f"{opening}<section>{html_rows.heading(sentence, self.count)}{body}</section>\n"


def _role_rows(sentence: Sentence) -> Iterator[str]:
    if sentence.frames is None:
        return
    frames = [f for f in sentence.frames if f.arguments or f.roleset not in roles.AUXILIARIES]
    yield from map(html_rows.frame_row, frames)
    if sentence.partial_roles or not frames:
        note = "roles are only partly annotated" if sentence.partial_roles else "no predicates"
        yield f'<p class="n-note">{note}</p>'


def _span_rows(sentence: Sentence) -> Iterator[str]:
    for name, spans in sentence.spans.items():
        yield from (html_rows.span_row(name, sentence, tier) for tier in tiers(spans) if tier)
    if resolved := [mention for mention in sentence.mentions or () if mention.is_resolved]:
        yield from (html_rows.referent_row(sentence, tier) for tier in tiers(resolved))


def _syntax(sentence: Sentence, width: int) -> Iterator[str]:
    tags = [upos or xpos for upos, xpos in zip(sentence.upos, sentence.xpos, strict=True)]
    if any(head is not None for head in sentence.heads):
        yield html_arcs.draw(sentence, width)
    elif any(tags):
        yield html_rows.tag_row("tags", sentence, tags)
    if sentence.chunks is not None:
        yield html_rows.chunk_row(sentence)
    elif sentence.partial_chunks:
        yield html_rows.tag_row("chunks, in part", sentence, sentence.partial_chunks)
