"""Finding the prose in Markdown."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"---[ \t]*\r?\n[\w-]+:.*?\n(?:---|\.\.\.)[ \t]*(?=[\r\n]|\Z)", re.DOTALL)
_NOT_PROSE = re.compile(r"\s*<(?:!|script|style|pre)", re.IGNORECASE)
_TAG_OR_IMAGE = re.compile(r"<[^<>]*>|\[?!\[[^\[\]]*\]\([^()]*\)(?:\]\([^()]*\))?")


def prose(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and the untouched text of each paragraph, heading, list item and table cell."""
    line_starts = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text))]
    position = front.end() if (front := _FRONT_MATTER.match(text)) else 0
    body = re.sub(r"[^\r\n]", " ", text[:position]) + text[position:]
    for token in MarkdownIt("commonmark").enable("table").disable("inline").parse(body):
        is_text = token.type == "inline" or (
            token.type == "html_block" and not _NOT_PROSE.match(token.content)
        )
        if is_text and token.map and _TAG_OR_IMAGE.sub("", token.content).strip():
            # The parser keeps no columns, and strips the marks that open each line of a quotation or list.
            position, start = max(position, line_starts[token.map[0]]), None
            for word in re.findall(r"[^\s|\ufffd]+", token.content):
                position = text.index(word, position)
                start = position if start is None else start
                position += len(word)
            if start is not None:
                yield start, text[start:position]
