"""Sentence boundary detection within a paragraph, and whether a full stop belongs to its word."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask, Scores
from nlpstruct.document import Sentence
from nlpstruct.metrics.counts import f1_of_sets
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import Block, Head, Items, Problem, word_table
from nlpstruct.scoring.words import flatten
from nlpstruct.structures import Choice
from nlpstruct.task import Run, Step

from . import features, layout, stop_examples, stops
from .learned import LearnedTokeniser
from .passage import Passage, passages
from .surface import with_usual_spacing
from .tags import usual_tags
from .tokeniser import tokeniser

_MAX_UNSPLIT_WORDS = 250
"""A stretch of more words than this without a sentence end, as in a transcript, is split by force."""
_SHORTEST_PART, _LONGEST_PART = 5, 40

_SPEECH_VERBS = (
    "said|says|asked|asks|replied|answered|added|cried|shouted|yelled|screamed|called|exclaimed|demanded"
    "|whispered|muttered|murmured|wondered|inquired|enquired|snapped|repeated|continued|wrote|tweeted|thought"
)
_SPEAKER = r"(?:(?:[Tt]he|[Hh]is|[Hh]er|[Mm]y|An?)(?:\s[\w-]+){1,3}|[A-Z][\w'’-]*(?:\.?\s[A-Z][\w'’-]*){0,3})"
_BEFORE_SPEECH_VERB = re.compile(
    rf"""[?!]["”’'](?=\s+(?:{_SPEAKER}|s?he|they|we)(?:\s\w+ly)?\s(?:{_SPEECH_VERBS})"""
    r"(?:\s(?:him|her|me|us|them|back|again|out|\w+ly|[A-Z]\w+)){0,2}"
    r"""(?:\s*(?:[.;]|$|,(?!\s*["“‘']))|\s(?:as|while|with|in|from|after|before|on|at|when|and)\b))"""
)
"""The end of a quotation, before a clause that only says who spoke it."""
_DASH_AFTER_SENTENCE = re.compile(r"""(?<=[a-z]{2})[.?!](?:--|—)(?=["“‘']?[A-Z])""")
_FOOTNOTE = re.compile(r"\[\d+\]")
_NEVER, _ALWAYS = (True, False), (False, True)
_LABELS = [[], ["break"], ["attached"], ["attached", "break"]]
_FIELDS = ("here", "gap", "fullness", "length", "look")


class Breaks(Step[Passage]):
    """Labels each word with whether a sentence ends there and, if it is a stop, whether it is attached.

    Models without `learned_stops` in their state have only the first two labels, and leave the stops to
    the learned tokeniser, or to the rules' list of abbreviations.
    """

    name = "breaks"
    metric = "F1"
    cross_validated = False

    def __init__(self, state: Mapping[str, Any], learned: LearnedTokeniser | None = None) -> None:
        self._learned, self._language = learned, state["language"]
        self.stops = None
        if state["learned_stops"] and not learned:
            self.stops = stops.Stops(tokeniser(self._language), state["usual"])
        # This step sees "Mr" where the tagger sees "Mr.".
        self._usual = usual_tags({w.removesuffix("."): t for w, t in state["usual"].items()} | state["usual"])
        self._width = 4 if self.stops else 2

    def blocks(self) -> dict[str, Block]:
        groups = features.BREAKS
        if self.stops:
            groups = groups | features.STOPS
        elif self._learned:
            groups = groups | features.LEARNED_BREAKS
        return {"options": Block(groups, _LABELS[: self._width], bits=19)}

    def heads(self) -> dict[str, Head]:
        """Use no encoder, since it reads sentences only after this step has found them."""
        return {}

    def tokenise(self, texts: Sequence[str]) -> list[Passage]:
        if self._learned:
            return self._learned.tokenise(texts)
        rules = tokeniser(self._language)
        return passages(texts, rules.with_bare_stops if self.stops else rules)

    def training_examples(self, examples: Sequence[Sentence]) -> list[Passage]:
        if self._learned:
            examples = with_usual_spacing(examples)
        laid_out = list(layout.random_layouts(examples, run_on=self._learned is not None))
        tokenised = self.tokenise([text for text, _, _ in laid_out])
        for passage, (_, starts, sentences) in zip(tokenised, laid_out, strict=True):
            passage.ends = [start in starts for start in passage.char_offsets[0, 1:].tolist()] + [True]
            if self.stops:
                passage.attached = stops.gold_attached(passage, sentences)
        return [passage for passage in tokenised if passage.words]

    def augment(self, examples: Sequence[Passage]) -> Sequence[Passage]:
        return stop_examples.augment(examples, self.stops) if self.stops else []

    def build_problem(self, examples: Sequence[Passage], run: Run) -> Problem:
        table = word_table(examples)
        starts, ends = np.concatenate([passage.char_offsets for passage in examples], axis=1)
        values = np.zeros((len(_FIELDS), len(table)), np.int32)
        values[0] = np.arange(len(table))
        values[1, :-1] = starts[1:] > ends[:-1]
        for passage, first in zip(examples, table.offsets.tolist(), strict=False):
            for word, *description in layout.line_ends(passage.text, passage.char_offsets[0]):
                values[1:, first + word] = 2, *description
        can_attach = np.zeros(len(table), np.bool_)
        if self.stops or self._learned:
            table = table.extended(usual=self._usual(flatten(table.words))[:, 0])
        items = Items(table, _FIELDS, values)
        if self.stops:
            attributes = self.stops.attributes(table, values[1])
            can_attach = attributes[0] > 0
            items = Items(table, (*_FIELDS, *stops.FIELDS), np.vstack([values, attributes]))
        problem = Problem(Choice(np.arange(len(table) + 1), self._width), {"options": items})
        if all(passage.ends is not None for passage in examples):
            problem.allowed = self._mask(np.ones((len(table), 2), np.bool_), True, can_attach)
            final = np.array([end for passage in examples for end in passage.ends or ()])
            breaks = np.column_stack([~final, final])
            breaks[table.offsets[1:] - 1] = True  # The end of a passage is no evidence.
            attached = can_attach & [i in p.attached for p in examples for i in range(len(p))]
            problem.compatible = self._mask(breaks, ~attached, attached)
        else:
            allowed = _allowed(examples, table.offsets)
            if self._learned:
                # A closing bracket starts no sentence, even if the treebank never shows one after a stop.
                closes = np.fromiter(map(_is_closing_bracket, flatten(table.words)), np.bool_)
                allowed[:-1][closes[1:] & (values[1, :-1] == 0)] = _NEVER
            problem.allowed = self._mask(allowed, True, can_attach)
        return problem

    def _mask(self, breaks: Mask, separate: Mask | bool, attached: Mask) -> Mask:
        """Combine a mask (words, 2) of the breaks with masks of the words that are separate or attached."""
        halves = [breaks & np.reshape(separate, (-1, 1)), breaks & attached[:, None]]
        return np.hstack(halves)[:, : self._width].ravel()

    def write(self, examples: Sequence[Passage], problem: Problem, parts: Indices) -> None:
        ends = (parts % 2 == 1).tolist()
        attached = np.flatnonzero(parts % self._width >= 2).tolist()[::-1]
        start = 0
        for passage in examples:
            end = start + len(passage.words)
            passage.ends = [*ends[start : end - 1], True]
            passage.attached = own = set()
            while attached and attached[-1] < end:
                own.add(attached.pop() - start)
            start = end

    def erase(self, example: Passage) -> None:
        example.ends, example.attached = None, frozenset()

    def measure(self, gold: Sequence[Passage], system: Sequence[Passage]) -> float:
        """Return the F1 on sentences and attached stops together."""
        expected, predicted = (
            {(n, item) for n, p in enumerate(side) for item in (*p.cuts(), *p.attached)}
            for side in (gold, system)
        )
        return f1_of_sets(expected, predicted)


class BreakPredictor(Predictor[Passage]):
    def find(self, examples: Sequence[Passage]) -> None:
        """Predict the sentence ends, and then split overlong sentences at the likeliest points."""
        self.predict(examples, Run())
        for passage in examples:
            if len(passage) - len(passage.unbroken) <= _MAX_UNSPLIT_WORDS:
                continue
            overlong = [(start, end) for start, end in passage.cuts() if end - start > _MAX_UNSPLIT_WORDS]
            if overlong and passage.ends:
                scores = self.scorer.score(self.build_problem([passage], Run())).reshape(len(passage), -1)
                odds = scores[:, 1] - scores[:, 0]
                odds[[*passage.unbroken, *(stop - 1 for stop in passage.attached)]] = -np.inf
                passage.forced = {
                    word for start, end in overlong for word in _forced_breaks(odds, start, end)
                }
                passage.ends = [ends or word in passage.forced for word, ends in enumerate(passage.ends)]


def _forced_breaks(odds: Scores, start: int, end: int) -> Iterator[int]:
    """Yield, from left to right, the likeliest boundaries that give sentences of a normal length."""
    while end - start > _LONGEST_PART:
        last = min(start + _LONGEST_PART, end - _SHORTEST_PART) - 1
        # Of equal odds the latest wins, so that monotonous text is not shredded.
        start = last + 1 - int(odds[last : start + _SHORTEST_PART - 2 : -1].argmax())
        yield start - 1


def _is_closing_bracket(word: str) -> bool:
    return unicodedata.category(word[0]) == "Pe"


def _allowed(batch: Sequence[Passage], offsets: Indices) -> Mask:
    """Return a mask in which list items start sentences, and speakers and footnote marks do not."""
    allowed = np.ones((offsets[-1], 2), np.bool_)
    for passage, first in zip(batch, offsets.tolist(), strict=False):
        rows = allowed[first : first + len(passage)]
        if "?" in passage.text or "!" in passage.text or "--" in passage.text or "—" in passage.text:
            starts = passage.char_offsets[0]
            for match in _BEFORE_SPEECH_VERB.finditer(passage.text):
                rows[starts.searchsorted(match.start()) : starts.searchsorted(match.end())] = _NEVER
            for match in _DASH_AFTER_SENTENCE.finditer(passage.text):
                dash = starts.searchsorted(match.end()) - 1
                rows[dash - 1], rows[dash] = _NEVER, _ALWAYS
        if passage.text.isprintable() and "]" not in passage.text and not passage.unbroken:
            continue
        if "]" in passage.text:
            for i, word in enumerate(passage.words[1:], 1):
                if _FOOTNOTE.fullmatch(word):
                    final = passage.words[i - 1] in (".", "!", "?") or not rows[i - 1, 0]
                    rows[i - 1] = _NEVER
                    rows[i] = _ALWAYS if final else _NEVER
        for start, end in layout.list_items(passage.text, passage.char_offsets[0]):
            rows[start:end] = _NEVER
            rows[max(start - 1, 0) : start] = _ALWAYS
        rows[list(passage.unbroken)] = _NEVER
    return allowed
