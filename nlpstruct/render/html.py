"""Render sentences as HTML: a self-contained page, or a fragment for a notebook."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from nlpstruct import roles
from nlpstruct.document import Sentence
from nlpstruct.formats.schemes import tiers
from nlpstruct.render import html_arcs, html_page, html_rows

_NOTEBOOK_WIDTH = 860


@contextmanager
def writer(stream: TextIO) -> Iterator[Callable[[Iterable[Sentence]], None]]:
    """Yield a function that adds sentences to a page which needs no script and no other file."""
    count = 0

    def write(sentences: Iterable[Sentence]) -> None:
        nonlocal count
        for sentence in sentences:
            count += 1
            stream.write(_section(sentence, count, html_page.WIDTH))

    stream.write(html_page.opening("nlpstruct"))
    yield write
    if not count:
        stream.write('<p class="n-note">no sentences</p>\n')
    stream.write(html_page.CLOSING)


def fragment(sentences: Sequence[Sentence]) -> str:
    """Return an HTML fragment whose styles affect nothing around it."""
    sections = "".join(_section(s, count, _NOTEBOOK_WIDTH) for count, s in enumerate(sentences, 1))
    # Without these classes, a notebook would typeset text between two dollar signs as a formula.
    return f'<div class="nlpstruct tex2jax_ignore mathjax_ignore">{html_page.STYLE}{sections}</div>'


def _section(sentence: Sentence, count: int, width: int) -> str:
    parts = [html_rows.heading(sentence, count)]
    tags = [upos or xpos for upos, xpos in zip(sentence.upos, sentence.xpos, strict=True)]
    if any(head is not None for head in sentence.heads):
        parts.append(html_arcs.draw(sentence, width))
    elif any(tags):
        parts.append(html_rows.tag_row("tags", sentence, tags))
    if sentence.chunks is not None:
        parts.append(html_rows.chunk_row(sentence))
    elif sentence.partial_chunks:
        parts.append(html_rows.tag_row("chunks, in part", sentence, sentence.partial_chunks))
    for name, spans in sentence.spans.items():
        parts += (html_rows.span_row(name, sentence, tier) for tier in tiers(spans))
    if resolved := [mention for mention in sentence.mentions or () if mention.is_resolved]:
        parts += (html_rows.referent_row(sentence, tier) for tier in tiers(resolved))
    if sentence.frames is not None:
        frames = [f for f in sentence.frames if f.arguments or f.roleset not in roles.AUXILIARIES]
        parts += map(html_rows.frame_row, frames)
        if sentence.partial_roles or not frames:
            note = "roles are only partly annotated" if sentence.partial_roles else "no predicates"
            parts.append(f'<p class="n-note">{note}</p>')
    return f"<section>{''.join(parts)}</section>\n"
