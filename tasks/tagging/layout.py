"""Paragraphs and lines: what they say about sentence breaks, and how to imitate them for training."""

import random
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence

LINE_END = r"(?:\r\n|\r(?!\n)|[\n\x85\u2028\v\f])"
_LINE = re.compile(r"[^\r\n\x85\u2028\v\f]+")
_BLANK_LINE = re.compile(rf"{LINE_END}(?:[^\S\r\n\x85\u2028\v\f]|[\u200b\ufeff])*{LINE_END}|\u2029")
_ROW_END = re.compile(r"\r\n?|\n")
_FINISHED = re.compile(r"[.!?…][\"'”’)\]]*\s*$")
_BULLET = re.compile(r"\s*(?:[-*•‣◦·]|#+|\d{1,2}[.)])\s")


def blocks(text: str, by_line: bool) -> Iterator[tuple[int, str]]:
    """The start and text of each paragraph, or of each line."""
    start = 0
    if not text.isprintable():
        for border in (_ROW_END if by_line else _BLANK_LINE).finditer(text):
            yield start, text[start : border.start()]
            start = border.end()
    yield start, text[start:]


def line_ends(text: str, starts: Indices) -> Iterator[tuple[int, int, int, int]]:
    """For each line but the last: its last word, and codes for how full it is, its length and its look.

    A line is full (1) if the next word would not have fitted within the width of the lines around it.
    `starts` holds where each word starts.
    """
    if text.isprintable():
        return
    lines = [(match.end(), match[0].rstrip()) for match in _LINE.finditer(text) if match[0].strip()]
    for number, (end, line) in enumerate(lines[:-1]):
        after = int(starts.searchsorted(end))
        if not 0 < after < len(starts):
            continue
        following = lines[number + 1][1]
        width = max(len(other) for _, other in lines[max(number - 2, 0) : number + 3])
        needed = len(line) + 1 + len(following.split(None, 1)[0])
        fullness = 4 - bisect_left((0.55, 0.85, 1), needed / width)
        words = [word for word in line.split() if len(word) > 3]
        titled = 4 * sum(word[0].isupper() for word in words) >= 3 * len(words)
        fresh = number == 0 or bool(_FINISHED.search(lines[number - 1][1][-9:]))
        listed = bool(_BULLET.match(following))
        yield (
            after - 1,
            fullness,
            1 + bisect_left((20, 38, 55, 105), len(line)),
            1 + titled + 2 * fresh + 4 * listed,
        )


def list_items(text: str, starts: Indices) -> Iterator[tuple[int, int]]:
    """The words (start, end) of each marker of a list item. One dash alone may be mere punctuation."""
    markers = [m for line in _LINE.finditer(text) if (m := _BULLET.match(text, *line.span()))]
    if len(markers) > 1:
        for marker in markers:
            start, end = starts.searchsorted(marker.span()).tolist()
            yield start, end


def imitate(sentences: Sequence[Sentence]) -> Iterator[tuple[str, set[int]]]:
    """Texts laid out as people save them, and the offsets at which their sentences start.

    Treebanks drop line breaks, so these are put back at random: paragraphs are left on one line, wrapped
    at some width, or written a sentence to a line. A sentence without final punctuation, such as a
    headline, usually ends its line. A few texts lose their capitals, or their small letters.
    """
    chance = random.Random(0)
    for width in (None, "wrapped", "wrapped", "a sentence a line"):
        start = 0
        while start < len(sentences):
            end = start + chance.randint(2, 8)
            group = sentences[start:end]
            start = end
            if width == "a sentence a line" and chance.random() < 0.6:
                continue
            lines: list[list[str]] = []
            for sentence in group:
                unfinished = lines and not _FINISHED.search(lines[-1][-1]) and chance.random() < 0.8
                if not lines or unfinished or sentence.new_paragraph or width == "a sentence a line":
                    lines.append([])
                lines[-1].append(" ".join(sentence.text.split()))
            starts, offset = set(), 0
            for text in (text for line in lines for text in line):
                starts.add(offset)
                offset += len(text) + 1
            texts = [" ".join(line) for line in lines]
            if width == "wrapped":
                columns = chance.choice((chance.randint(20, 60), 72, 80, chance.randint(60, 100)))
                texts = [_wrap(text, columns, chance) for text in texts]
            text = "\n".join(texts)
            recased = (
                text.upper() if (draw := chance.random()) < 0.02 else text.lower() if draw < 0.08 else text
            )
            yield recased if len(recased) == len(text) else text, starts


def _wrap(text: str, columns: int, chance: random.Random) -> str:
    """Turn spaces into line breaks; now and then early, as someone typing by hand does."""
    lines = [""]
    for word in text.split(" "):
        early = not word[:1].isupper() and chance.random() < 0.01
        if lines[-1] and (early or len(lines[-1]) + 1 + len(word) > columns):
            lines.append("")
        lines[-1] += f" {word}" if lines[-1] else word
    return "\n".join(lines)
