"""A dependency tree as SVG. A long sentence wraps, and an arc to another line names the word it leads to."""

import unicodedata
from collections.abc import Collection, Iterator
from html import escape
from typing import NamedTuple

from nlpstruct.document import ROOT, Sentence
from nlpstruct.formats.figures import DOUBTFUL, shown
from nlpstruct.formats.render.html_page import visible

_WORD, _SMALL = 15, 11  # The font sizes of the style sheet.
_STEP = 17
_EDGE = 64
_LONGEST = 28
_WRONG = "\N{MULTIPLICATION SIGN} "


class _Arc(NamedTuple):
    """`word` is the dependent. `far` is the word at the other end, where that is on another line."""

    word: int
    start: float
    end: float
    far: int | None = None


def draw(sentence: Sentence, width: int, wrong: Collection[int] = ()) -> str:
    """The tree in lines of `width` pixels, with the arcs to the words `wrong` marked."""
    tree = _Tree(sentence, wrong)
    lines = list(tree.lines(width, 0))
    if len(lines) > 1:
        lines = list(tree.lines(width, _EDGE))
    return f'<div class="n-tree">{"".join(tree.picture(*line) for line in lines)}</div>'


def _width(text: str, size: int) -> float:
    """A generous guess, since the reader's fonts are unknown."""

    def ems(character: str) -> float:
        if not character.isascii():
            return 1.3 if unicodedata.east_asian_width(character) == "W" or character > "\u2000" else 0.8
        if character in "mwMW@%":
            return 1.0
        return 0.34 if character in "fijlrtI.,:;'!|() " else 0.75 if character.isupper() else 0.6

    return size * sum(map(ems, text))


def _shortened(text: str, length: int = _LONGEST) -> str:
    text = visible(text)
    return text if len(text) <= length else text[: length - 1] + "…"


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{f" class={style!r}" if style else ""}>{escape(text)}</text>'


def _levels(arcs: list[_Arc]) -> list[int]:
    """Each arc lies above the shorter ones that it overlaps, which also serves where arcs cross."""
    extents = [sorted((arc.start, arc.end)) for arc in arcs]
    levels = [0] * len(arcs)
    for i in sorted(range(len(arcs)), key=lambda i: extents[i][1] - extents[i][0]):
        left, right = extents[i]
        below = (level for level, (a, b) in zip(levels, extents, strict=True) if a < right and left < b)
        levels[i] = 1 + max(below, default=0)
    return levels


class _Tree:
    def __init__(self, sentence: Sentence, wrong: Collection[int]) -> None:
        self.wrong = wrong
        self.words = [_shortened(word) for word in sentence.words]
        self.tags = [_shortened(u or x or "") for u, x in zip(sentence.upos, sentence.xpos, strict=True)]
        self.labels = [_WRONG * (i in wrong) + _shortened(x or "") for i, x in enumerate(sentence.deprels)]
        self.confidences = sentence.confidences
        for word, confidence in enumerate(self.confidences or ()):
            if confidence < DOUBTFUL:
                self.labels[word] += f" {shown(confidence)}"
        self.heads = {
            i: h for i, h in enumerate(sentence.heads) if h is not None and ROOT <= h < len(sentence)
        }

    def lines(self, width: int, edge: int) -> Iterator[tuple[dict[int, float], float, int]]:
        """For each line, the middle of each word, the line's width, and the room kept at its edges."""
        middles: dict[int, float] = {}
        used = float(edge)
        for i, (word, tag) in enumerate(zip(self.words, self.tags, strict=True)):
            half = max(_width(word, _WORD), _width(tag, _SMALL), 14) / 2 + 5
            if self.heads.get(i) in (ROOT, i):
                half = max(half, self._room(i) / 2 - 8)
            x = self._middle(i, used + half, middles, edge)
            if middles and x + max(half, self._room(i)) + edge > width:
                yield self._line(middles, used, edge)
                middles = {}
                x = self._middle(i, edge + half, middles, edge)
            middles[i], used = x, x + half
        yield self._line(middles, used, edge)

    def _room(self, word: int) -> float:
        """How long an arc must be to carry its label."""
        return _width(self.labels[word], _SMALL) + 22

    def _middle(self, word: int, least: float, middles: dict[int, float], edge: int) -> float:
        head = self.heads.get(word, ROOT)
        if ROOT < head < word:
            least = max(least, middles.get(head, edge) + self._room(word))
        return max([least, *(x + self._room(i) for i, x in middles.items() if self.heads.get(i) == word)])

    def _line(self, middles: dict[int, float], used: float, edge: int) -> tuple[dict[int, float], float, int]:
        last = max(middles, default=0)
        leaving = (x + self._room(i) for i, x in middles.items() if self.heads.get(i, ROOT) > last)
        return middles, max([used, *leaving]) + edge, edge

    def _arcs(self, middles: dict[int, float], left: float, right: float) -> Iterator[_Arc]:
        for word, head in self.heads.items():
            if head in (ROOT, word):
                continue
            if word in middles and head in middles:
                yield _Arc(word, middles[head], middles[word])
            elif word in middles:
                yield _Arc(word, left if head < word else right, middles[word], head)
            elif head in middles:
                yield _Arc(word, middles[head], left if word < head else right, word)

    def _rated(self, word: int, markup: str, faint: str) -> str:
        """A piece of a word's arc, with its confidence as a tooltip, and `faint` if that is low."""
        if self.confidences is None:
            return markup
        confidence = self.confidences[word]
        attributes = f" {faint}" if confidence < DOUBTFUL else ""
        return f"<g{attributes}><title>confidence {shown(confidence)}</title>{markup}</g>"

    def picture(self, middles: dict[int, float], width: float, edge: int) -> str:
        arcs = list(self._arcs(middles, edge, width - edge))
        levels = _levels(arcs)
        roots = [i for i in middles if self.heads.get(i) in (ROOT, i)]
        floor = (max(levels, default=0) + bool(roots)) * _STEP + 14
        paths, texts = [], []

        def add(word: int, path: str, label: tuple[float, float] | None) -> None:
            wrong = word in self.wrong
            line = f'<path d="{path}" class="n-wrong"/>' if wrong else f'<path d="{path}"/>'
            if label:
                line += f'<path d="M{middles[word] - 3:.0f} {floor - 6}l3 6l3-6"/>'
                text = _text(*label, self.labels[word], "n-rel n-wrong" if wrong else "n-rel")
                # Only the letters fade: their white outline must still hide the arc.
                texts.append(self._rated(word, text, 'fill-opacity=".75"'))
            paths.append(self._rated(word, line, 'opacity=".6" stroke-dasharray="2 2"'))

        for (word, start, end, far), level in zip(arcs, levels, strict=True):
            y, turn = floor - level * _STEP - 3, 5 if start < end else -5
            arrives, leaves = far != word, far in (None, word)
            path = f"M{start + turn:.0f} {floor}V{y + 5}q0-5 {turn}-5" if leaves else f"M{start:.0f} {y}"
            path += f"H{end - turn:.0f}q{turn} 0 {turn} 5V{floor}" if arrives else f"H{end:.0f}"
            add(word, path, ((start + turn * leaves + end) / 2, y + 3) if arrives else None)
            if far is not None:
                name = _shortened(self.words[far], 11)
                while _width(name, _SMALL) > edge - 4:
                    name = _shortened(name, len(name) - 1)
                gap = _width(name, _SMALL) / 2 + 3
                x = edge - gap if far < min(middles) else width - edge + gap
                texts.append(_text(x, y + 4, name, "n-far"))
        for word in roots:
            add(word, f"M{middles[word]:.0f} 16V{floor}", (middles[word], 12))
        for word, x in middles.items():
            texts.append(_text(x, floor + 16, self.words[word]))
            if self.tags[word]:
                texts.append(_text(x, floor + 31, self.tags[word], "n-tag"))
        # In a narrow window the tree shrinks while it stays legible, and then scrolls.
        size = f'width="{width:.0f}" viewBox="0 0 {width:.0f} {floor + 36}"'
        size += f' style="min-width:{width * 0.75:.0f}px"'
        return f'<svg {size} role="img" aria-label="dependency tree">{"".join(paths + texts)}</svg>'
