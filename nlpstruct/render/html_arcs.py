"""Draw a dependency tree as SVG. Long sentences wrap, and an arc to another line names its far word."""

import unicodedata
from collections.abc import Collection, Iterator
from html import escape
from typing import NamedTuple

from nlpstruct.document import ROOT, Sentence
from nlpstruct.formats.scores import LOW_CONFIDENCE, format_confidence
from nlpstruct.render.html_page import visible

_WORD_FONT, _SMALL_FONT = 15, 11  # The font sizes of the style sheet.
_LEVEL_HEIGHT = 17
_MARGIN = 64
_PHONE_WIDTH, _TABLET_WIDTH = 400, 640
_MAX_INDENT = 12
_MAX_TEXT_CHARS = 28
_ERROR_MARK = "\N{MULTIPLICATION SIGN} "


class _Arc(NamedTuple):
    """An arc's extent on one line. `word` is the dependent, and `far` the end on another line, if any."""

    word: int
    start: float
    end: float
    far: int | None = None


def draw(sentence: Sentence, width: int, wrong: Collection[int] = ()) -> str:
    """Draw the tree in lines of `width` pixels, marking the arcs to the words in `wrong`."""
    tree = _Tree(sentence, wrong)
    lines = list(tree.lines(width, 0))
    if len(lines) > 1:
        lines = list(tree.lines(width, _MARGIN))
    drawing, widest = "".join(tree.svg(*line) for line in lines), max(line[1] for line in lines)
    if widest <= _PHONE_WIDTH:
        return f'<div class="n-tree">{drawing}</div>'
    # The style sheet shows the outline on a screen in which the drawing would shrink too much.
    size = "n-wide" if widest > _TABLET_WIDTH else "n-medium"
    return f'<div class="n-tree {size}">{drawing}<div class="n-outline">{"".join(tree.outline())}</div></div>'


def _text_width(text: str, size: int) -> float:
    """Estimate a text's width generously, since the reader's fonts are unknown."""

    def ems(character: str) -> float:
        if not character.isascii():
            return 1.3 if unicodedata.east_asian_width(character) == "W" or character > "\u2000" else 0.8
        if character in "mwMW@%":
            return 1.0
        return 0.34 if character in "fijlrtI.,:;'!|() " else 0.75 if character.isupper() else 0.6

    return size * sum(map(ems, text))


def _truncate(text: str, length: int = _MAX_TEXT_CHARS) -> str:
    text = visible(text)
    return text if len(text) <= length else text[: length - 1] + "…"


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{f" class={style!r}" if style else ""}>{escape(text)}</text>'


def _levels(arcs: list[_Arc]) -> list[int]:
    """Return each arc's level: above all the shorter arcs that it overlaps or crosses."""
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
        self.words = [_truncate(word) for word in sentence.words]
        self.tags = [_truncate(u or x or "") for u, x in zip(sentence.upos, sentence.xpos, strict=True)]
        self.labels = [_truncate(label or "") for label in sentence.deprels]
        for word in range(len(sentence)):
            if word in wrong:
                self.labels[word] = _ERROR_MARK + self.labels[word]
        self.confidences = sentence.confidences
        for word, confidence in enumerate(self.confidences or ()):
            if confidence < LOW_CONFIDENCE:
                self.labels[word] += f" {format_confidence(confidence)}"
        self.heads = {
            i: h for i, h in enumerate(sentence.heads) if h is not None and ROOT <= h < len(sentence)
        }

    def lines(self, width: int, margin: int) -> Iterator[tuple[dict[int, float], float, int]]:
        """Yield, for each line, the centre of each word, the line's width and its margin."""
        centres: dict[int, float] = {}
        used = float(margin)
        for i, (word, tag) in enumerate(zip(self.words, self.tags, strict=True)):
            half = max(_text_width(word, _WORD_FONT), _text_width(tag, _SMALL_FONT), 14) / 2 + 5
            if self.heads.get(i) in (ROOT, i):
                half = max(half, self._min_arc_length(i) / 2 - 8)
            x = self._place_word(i, used + half, centres, margin)
            if centres and x + max(half, self._min_arc_length(i)) + margin > width:
                yield self._line(centres, used, margin)
                centres = {}
                x = self._place_word(i, margin + half, centres, margin)
            centres[i], used = x, x + half
        yield self._line(centres, used, margin)

    def outline(self) -> Iterator[str]:
        """Yield a line for each word, indented under its head."""
        children: dict[int, list[int]] = {}
        for word in range(len(self.words)):
            head = self.heads.get(word, ROOT)
            children.setdefault(ROOT if head == word else head, []).append(word)
        waiting = [(word, 0) for word in reversed(children.get(ROOT, ()))]
        while waiting:
            word, depth = waiting.pop()
            style = ' class="n-wrong"' if word in self.wrong else ""
            note = f"<small{style}>{escape(self.labels[word])} {escape(self.tags[word])}</small>"
            yield f'<p style="margin-left:{min(depth, _MAX_INDENT)}em">{escape(self.words[word])} {note}</p>'
            waiting += [(child, depth + 1) for child in reversed(children.get(word, ()))]

    def _min_arc_length(self, word: int) -> float:
        """Return how long a word's arc must be to carry its label."""
        return _text_width(self.labels[word], _SMALL_FONT) + 22

    def _place_word(self, word: int, minimum: float, centres: dict[int, float], margin: int) -> float:
        head = self.heads.get(word, ROOT)
        if ROOT < head < word:
            minimum = max(minimum, centres.get(head, margin) + self._min_arc_length(word))
        return max(
            [minimum, *(x + self._min_arc_length(i) for i, x in centres.items() if self.heads.get(i) == word)]
        )

    def _line(
        self, centres: dict[int, float], used: float, margin: int
    ) -> tuple[dict[int, float], float, int]:
        last = max(centres, default=0)
        leaving = (x + self._min_arc_length(i) for i, x in centres.items() if self.heads.get(i, ROOT) > last)
        return centres, max([used, *leaving]) + margin, margin

    def _arcs(self, centres: dict[int, float], left: float, right: float) -> Iterator[_Arc]:
        for word, head in self.heads.items():
            if head in (ROOT, word):
                continue
            if word in centres and head in centres:
                yield _Arc(word, centres[head], centres[word])
            elif word in centres:
                yield _Arc(word, left if head < word else right, centres[word], head)
            elif head in centres:
                yield _Arc(word, centres[head], left if word < head else right, word)

    def _with_confidence(self, word: int, markup: str, faint: str) -> str:
        """Wrap part of an arc in a tooltip with its confidence. Add the attributes `faint` if that is low."""
        if self.confidences is None:
            return markup
        confidence = self.confidences[word]
        attributes = f" {faint}" if confidence < LOW_CONFIDENCE else ""
        return f"<g{attributes}><title>confidence {format_confidence(confidence)}</title>{markup}</g>"

    def svg(self, centres: dict[int, float], width: float, margin: int) -> str:
        arcs = list(self._arcs(centres, margin, width - margin))
        levels = _levels(arcs)
        roots = [i for i in centres if self.heads.get(i) in (ROOT, i)]
        baseline = max(levels, default=0) * _LEVEL_HEIGHT + 14
        if roots:
            baseline += _LEVEL_HEIGHT
        paths, texts = [], []

        def add(word: int, path: str, label: tuple[float, float] | None) -> None:
            wrong = word in self.wrong
            line = f'<path d="{path}" class="n-wrong"/>' if wrong else f'<path d="{path}"/>'
            if label:
                line += f'<path d="M{centres[word] - 3:.0f} {baseline - 6}l3 6l3-6"/>'
                text = _text(*label, self.labels[word], "n-rel n-wrong" if wrong else "n-rel")
                # Only the letters fade: their white outline must still hide the arc.
                texts.append(self._with_confidence(word, text, 'fill-opacity=".75"'))
            paths.append(self._with_confidence(word, line, 'opacity=".6" stroke-dasharray="2 2"'))

        for (word, start, end, far), level in zip(arcs, levels, strict=True):
            y, turn = baseline - level * _LEVEL_HEIGHT - 3, 5 if start < end else -5
            arrives, leaves = far != word, far in (None, word)
            path = f"M{start + turn:.0f} {baseline}V{y + 5}q0-5 {turn}-5" if leaves else f"M{start:.0f} {y}"
            path += f"H{end - turn:.0f}q{turn} 0 {turn} 5V{baseline}" if arrives else f"H{end:.0f}"
            label_start = start + turn if leaves else start
            add(word, path, ((label_start + end) / 2, y + 3) if arrives else None)
            if far is not None:
                name = _truncate(self.words[far], 11)
                while _text_width(name, _SMALL_FONT) > margin - 4:
                    name = _truncate(name, len(name) - 1)
                gap = _text_width(name, _SMALL_FONT) / 2 + 3
                x = margin - gap if far < min(centres) else width - margin + gap
                texts.append(_text(x, y + 4, name, "n-far"))
        for word in roots:
            add(word, f"M{centres[word]:.0f} 16V{baseline}", (centres[word], 12))
        for word, x in centres.items():
            texts.append(_text(x, baseline + 16, self.words[word]))
            if self.tags[word]:
                texts.append(_text(x, baseline + 31, self.tags[word], "n-tag"))
        size = f'width="{width:.0f}" viewBox="0 0 {width:.0f} {baseline + 36}"'
        return f'<svg {size} role="img" aria-label="dependency tree">{"".join(paths + texts)}</svg>'
