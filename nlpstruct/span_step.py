"""The step that finds labelled spans which do not overlap, such as chunks and names."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import Any

import numpy as np

from nlpstruct.arrays import Codes, Indices, Mask, Reals
from nlpstruct.compiling import kernel
from nlpstruct.document import Sentence, Span
from nlpstruct.formats.schemes import continues, tags_of
from nlpstruct.metrics import score_spans
from nlpstruct.scoring import Block, Head, Items, Problem, Table, word_table
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.scoring.words import Memo, kept_tags
from nlpstruct.step import Given, Run, Step
from nlpstruct.structures import Segmentation
from nlpstruct.whole import given_whole, joined_words

Templates = Mapping[str, Sequence[str]]
Tags = list[str | None]

SPAN_WIDTHS = 6
"""Spans may be of any length, but those of this many words or more share one whole-span score."""
SPAN_FEATURES = {"span": ["width", "first.tag + last.tag", "first.shape + last.shape"]}
WORD_ARRAYS = ("open", "close", "inside")


class SpanStep(Step[Sentence]):
    """Decides which span opens at, closes at and covers each word.

    It learns from partial annotation, obeys rules and whole spans, and gives confidences.

    Args:
        layer: the name under which `Sentence.spans` and `Sentence.partial_spans` hold the annotation.
        labels: the labels of the spans.
        features: templates for the word `here`, which can read its spelling, `lemma`, `upos` and `tag`.
        span_features: templates for a whole span, with the words `first` and `last`, its `width`, and a
            hash of its `tags`.
    """

    name = "brackets"
    metric = "F1"
    refined = "inside"

    def __init__(
        self, layer: str, labels: Sequence[str], features: Templates, span_features: Templates = SPAN_FEATURES
    ) -> None:
        self.layer, self._types = layer, ("", *labels)
        self._features, self._span_features = features, span_features
        self.columns = [(), *((name,) for name in labels)]

    def annotation(self, sentence: Sentence) -> tuple[list[Span] | None, Tags | None]:
        """Return a sentence's spans if they are all known, and otherwise any tags that are known."""
        return sentence.spans.get(self.layer), sentence.partial_spans.get(self.layer)

    def set_annotation(self, sentence: Sentence, spans: list[Span] | None, tags: Tags | None) -> None:
        sentence.spans.pop(self.layer, None)
        sentence.partial_spans.pop(self.layer, None)
        if spans is not None:
            sentence.spans[self.layer] = spans
        elif tags is not None:
            sentence.partial_spans[self.layer] = tags

    def table(self, sentences: Sequence[Sentence]) -> Table:
        """Return the attributes of the words that the templates read."""
        return word_table(sentences, "lemma", "upos", "tag")

    def blocks(self) -> dict[str, Block]:
        # All labels share the weights of the facet "any".
        facets = [[""], *([f"type {name}", "any"] for name in self._types[1:])]
        pairs = [[f"{left}>{right}"] for left in self._types for right in self._types]
        return {
            **{name: Block(self._features, facets, bits=20) for name in WORD_ARRAYS},
            "spans": Block(self._span_features, [[name] for name in self._types], bits=20),
            "transitions": Block({"transitions": ["bias"]}, pairs, bits=1),
        }

    def widths(self) -> dict[str, int]:
        return dict.fromkeys((*WORD_ARRAYS, "spans"), len(self._types)) | {
            "transitions": len(self._types) ** 2
        }

    def heads(self) -> dict[str, Head]:
        words = dict.fromkeys(WORD_ARRAYS, Head(["here"], width=96))
        return words | {"spans": Head(["first", "last"], ["width"], 32, 32), "transitions": Head()}

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        table = self.table(examples)
        structure = Segmentation(table.offsets, len(self._types), SPAN_WIDTHS)
        items = dict.fromkeys(WORD_ARRAYS, Items.of(table, {"here": np.arange(len(table))}))
        items |= {"spans": _span_items(table), "transitions": Items.single(table)}
        joined, known = joined_words(examples, run), list(map(self._known_tags, examples))
        compatible = None
        if joined is not None or any(known):
            compatible = np.ones(structure.size, np.bool_)
            opens, closes, inside = (structure.view(compatible, name) for name in WORD_ARRAYS)
            tags = [own or [None] * len(sentence) for own, sentence in zip(known, examples, strict=True)]
            opens[:], closes[:], inside[:] = _masks(tags, self._types).transpose(1, 0, 2)
            if joined is not None:
                opens[joined[:-1], 1:] = closes[joined[1:], 1:] = False
        given_tags = kept_tags(examples, run.keep)
        return Problem(structure, items, compatible=compatible, notes=structure, given_tags=given_tags)

    def _known_tags(self, sentence: Sentence) -> Tags | None:
        """Return each word's tag, with None where it is unknown. Complete spans become BIOES tags."""
        spans, tags = self.annotation(sentence)
        return tags if spans is None else list(tags_of(len(sentence), spans, "BIOES"))

    def given_annotation(self, example: Sentence, run: Run) -> Iterator[Given]:
        """Convert the spans to tags, so that each word's tag can be removed on its own."""
        tags = self._known_tags(example)
        self.set_annotation(example, None, tags)
        for i, tag in enumerate(tags or ()):
            if tag is not None:
                yield f"word {i + 1} {example.words[i]!r} is {tag}", partial(self._remove_tag, i)
        yield from given_whole(example, run)

    def _remove_tag(self, word: int, sentence: Sentence) -> None:
        if tags := self.annotation(sentence)[1]:
            tags[word] = None

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        structure: Segmentation = problem.notes
        types = self._types
        for sentence, segments in zip(examples, structure.segments(parts), strict=True):
            spans, tags = self.annotation(sentence)
            if spans is None:
                spans = [Span(sentence, start, end, types[k]) for start, end, k in segments]
                self.set_annotation(sentence, spans, None)
                if tags:  # A given label may be one that the model lacks.
                    for span in spans:
                        span.label = next((tag[2:] for tag in tags[span.start : span.end] if tag), span.label)

    def set_confidences(
        self,
        examples: Sequence[Sentence],
        problem: Problem,
        parts: Indices,
        marginals: Reals,
        calibration: Calibration,
        run: Run,
    ) -> None:
        structure: Segmentation = problem.notes
        (starts, types), (ends, closing) = (
            structure.cells(np.sort(parts), name) for name in ("open", "close")
        )
        starts, ends, types = starts[types > 0], ends[closing > 0], types[types > 0]
        widths = np.minimum(ends - starts, SPAN_WIDTHS - 1)
        opened, closed = (
            structure.view(marginals, "open")[starts, types],
            structure.view(marginals, "close")[ends, types],
        )
        # Long spans that open at one word share a span part, so their end needs its own marginal.
        whole = np.minimum(structure.view(marginals, "spans")[starts * SPAN_WIDTHS + widths, types], closed)
        confidences = calibration.curve(np.where((opened == 1) & (whole > 1 - 1e-6), 1, whole)).tolist()
        spans = (span for sentence in examples for span in self.annotation(sentence)[0] or ())
        for span, confidence in zip(spans, confidences, strict=False):
            span.confidence = confidence

    def erase(self, example: Sentence) -> None:
        self.set_annotation(example, None, None)

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return float(score_spans(gold, system, self.layer)["f1"])


def _span_items(table: Table) -> Items:
    """Return the spans of 1 to `SPAN_WIDTHS` words that start at each word, with a hash of their tags."""
    values = np.empty((4, len(table) * SPAN_WIDTHS), np.int32)
    _describe_spans(table.offsets, table["tag"], SPAN_WIDTHS, values)
    return Items(table, ("first", "last", "width", "tags"), values)


@kernel
def _describe_spans(offsets: Indices, tags: Codes, widths: int, values: Any) -> None:
    for sentence in range(len(offsets) - 1):
        for first in range(offsets[sentence], offsets[sentence + 1]):
            joined = np.int64(0)
            for width in range(widths):
                row, last = np.uint64(first * widths + width), min(first + width, offsets[sentence + 1] - 1)
                joined += np.int64(tags[last]) * (2 * width + 1)
                values[0, row], values[1, row] = first, last if width + 1 < widths else -1
                values[2, row], values[3, row] = width, joined


def _masks(sentences: Sequence[Tags], types: tuple[str, ...]) -> Mask:
    """Return a (words, 3, types) mask of the types that may open at, close at and contain each word."""
    rows = bytearray()
    for tags in sentences:
        rows += b"".join(
            map(_mask_cache.__getitem__, zip(["O", *tags], tags, [*tags[1:], "O"], repeat(types)))
        )
    return np.frombuffer(rows, np.bool_).reshape(-1, 3, len(types))


def _word_mask(before: str | None, tag: str | None, after: str | None, types: tuple[str, ...]) -> bytes:
    """Return the mask of one word as bytes, given its tag and those of its neighbours.

    `I-` continues a span unless the previous word is known to end one or to have another type. A type that
    the model lacks is compatible with every type.
    """
    opens, closes, inside = rows = np.ones((3, len(types)), np.bool_)
    if after is not None and continues(tag, after):
        closes[1:] = False
    if tag is not None:
        columns = np.arange(len(types))
        matching = (
            columns == types.index(tag[2:]) if tag[2:] in types else columns > 0
        )  # "O" has the type "".
        inside &= matching
        rows[:2, 1:] &= matching[1:]
        opens &= columns == 0 if continues(before, tag) else matching
        # Decoding would close the span anyway, but a local trainer sees only these masks.
        if tag[0] in "ESLU" or (after is not None and not continues(tag, after)):
            closes &= matching
    return rows.tobytes()


_mask_cache: Memo[tuple[str | None, str | None, str | None, tuple[str, ...]], bytes] = Memo(
    lambda key: _word_mask(*key), 1 << 14
)
