"""Text layout as evidence for sentence boundaries, and random layouts for training."""

import random
import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.spelling import space_after

LINE_END = r"(?:\r\n|\r(?!\n)|[\n\x85\u2028\v\f])"
_LINE = re.compile(r"[^\r\n\x85\u2028\v\f]+")
_BLANK_LINE = re.compile(rf"{LINE_END}(?:[^\S\r\n\x85\u2028\v\f]|[\u200b\ufeff])*{LINE_END}|\u2029")
_NEWLINE = re.compile(r"\r\n?|\n")
_SENTENCE_END = re.compile(r"[.!?…。！？।؟][\"'”’)\]」』）]*\s*$")
_BULLET = re.compile(r"\s*(?:[-*•‣◦·]|#+|\d{1,2}[.)])\s")


def blocks(text: str, by_line: bool) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each paragraph, or of each line if `by_line` is true."""
    start = 0
    if not text.isprintable():
        for separator in (_NEWLINE if by_line else _BLANK_LINE).finditer(text):
            yield start, text[start : separator.start()]
            start = separator.end()
    yield start, text[start:]


def line_ends(text: str, starts: Indices) -> Iterator[tuple[int, int, int, int]]:
    """Yield (last word, fullness, length, look) for each line but the last. `starts` has the word offsets.

    `fullness` is 1 if the next word would not have fitted within the width of the nearby lines, and up to 4
    for emptier lines. `length` is a binned count of characters. `look` encodes whether the line is in title
    case, whether it starts a sentence, and whether a list item follows it.
    """
    if text.isprintable():
        return
    lines = [(match.end(), match[0].rstrip()) for match in _LINE.finditer(text) if match[0].strip()]
    for number, (end, line) in enumerate(lines[:-1]):
        next_word = int(starts.searchsorted(end))
        if not 0 < next_word < len(starts):
            continue
        following = lines[number + 1][1]
        width = max(len(other) for _, other in lines[max(number - 2, 0) : number + 3])
        needed = len(line) + 1 + len(following.split(None, 1)[0])
        fullness = 4 - bisect_left((0.55, 0.85, 1), needed / width)
        words = [word for word in line.split() if len(word) > 3]
        title_case = 4 * sum(word[0].isupper() for word in words) >= 3 * len(words)
        starts_sentence = number == 0 or bool(_SENTENCE_END.search(lines[number - 1][1][-9:]))
        before_list_item = bool(_BULLET.match(following))
        length = 1 + bisect_left((20, 38, 55, 105), len(line))
        yield next_word - 1, fullness, length, 1 + title_case + 2 * starts_sentence + 4 * before_list_item


def list_items(text: str, starts: Indices) -> Iterator[tuple[int, int]]:
    """Yield the word span of each list marker, if there are several. A single one may be just a dash."""
    markers = [m for line in _LINE.finditer(text) if (m := _BULLET.match(text, *line.span()))]
    if len(markers) > 1:
        for marker in markers:
            start, end = starts.searchsorted(marker.span()).tolist()
            yield start, end


def random_layouts(
    sentences: Sequence[Sentence], run_on: bool = False
) -> Iterator[tuple[str, set[int], Sequence[Sentence]]]:
    """Yield texts with realistic line breaks, each with its sentences' offsets and those sentences.

    Treebanks drop line breaks, so these are put back at random: paragraphs are left on one line, wrapped
    at some width, or written a sentence to a line. A sentence without final punctuation, such as a
    headline, usually ends its line, except with `run_on` in the unwrapped texts. A few texts are put in lower
    or upper case.
    """
    rng = random.Random(0)
    for style in ("unwrapped", "wrapped", "wrapped", "sentence per line"):
        start = 0
        while start < len(sentences):
            end = start + rng.randint(2, 8)
            group = sentences[start:end]
            start = end
            if style == "sentence per line" and rng.random() < 0.6:
                continue
            lines: list[list[str]] = []
            for sentence in group:
                unfinished = lines and not _SENTENCE_END.search(lines[-1][-1]) and rng.random() < 0.8
                if run_on and style == "unwrapped":
                    unfinished = False
                if not lines or unfinished or sentence.new_paragraph or style == "sentence per line":
                    lines.append([])
                lines[-1].append(" ".join(sentence.text.split()))
            starts, offset, texts = set(), 0, []
            for line in lines:
                joined = ""
                for text in line:
                    joined += space_after(joined)
                    starts.add(offset + len(joined))
                    joined += text
                texts.append(joined)
                offset += len(joined) + 1
            if style == "wrapped":
                columns = rng.choice((rng.randint(20, 60), 72, 80, rng.randint(60, 100)))
                texts = [_wrap(text, columns, rng) for text in texts]
            text = "\n".join(texts)
            draw = rng.random()
            if draw < 0.08:
                recased = text.upper() if draw < 0.02 else text.lower()
                if len(recased) == len(text):  # Otherwise the offsets would be wrong.
                    text = recased
            yield text, starts, group


def _wrap(text: str, columns: int, rng: random.Random) -> str:
    """Wrap the text at `columns`. A few lines break early, as in text that was wrapped by hand."""
    lines = [""]
    for word in text.split(" "):
        early = not word[:1].isupper() and rng.random() < 0.01
        if lines[-1] and (early or len(lines[-1]) + 1 + len(word) > columns):
            lines.append("")
        lines[-1] += f" {word}" if lines[-1] else word
    return "\n".join(lines)
