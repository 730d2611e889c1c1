"""The tagging task: from raw text to tagged words."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from nlpstruct.batching import batches
from nlpstruct.document import Sentence
from nlpstruct.metrics import score_tagging
from nlpstruct.task import Run, Task

from . import english, layout, lemmas, morphology, tags
from .breaks import Breaks, Passage
from .tokeniser import tokeniser


class Tagging(Task[Sentence]):
    name = "tagging"
    main = 1

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self._language: str = state["language"]
        self._breaks = Breaks(self._language)
        self._tags = tags.Tags(state)
        self._morphology = [morphology.Morphology(state)] if state["bundles"] else []
        self._lemmatiser = lemmas.Lemmatiser(state["lemmas"]) if state["lemmas"] else None
        self.steps = [self._breaks, self._tags, *self._morphology]

    @classmethod
    def check(cls, options: Mapping[str, Any], examples: Sequence[Sentence] = ()) -> None:
        if options.get("language"):
            tokeniser(options["language"])

    @classmethod
    def survey(cls, examples: Sequence[Sentence], options: Mapping[str, Any]) -> dict[str, Any]:
        state = {"language": options.get("language") or "en"}
        return state | tags.survey(examples) | morphology.survey(examples) | lemmas.survey(examples)

    @classmethod
    def merge(cls, old: dict[str, Any], new: dict[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        bundles = {
            k: sorted({*old["bundles"].get(k, ()), *new["bundles"].get(k, ())})
            for k in old["bundles"] | new["bundles"]
        }
        edits = old["lemmas"] or new["lemmas"]
        if old["lemmas"] and new["lemmas"]:
            edits = edits | {"words": old["lemmas"]["words"] | new["lemmas"]["words"]}
        return {
            "language": options.get("language") or old["language"],
            "tags": tags.label_set({(upos, xpos) for upos, xpos in [*old["tags"], *new["tags"]]}),
            "usual": new["usual"] | old["usual"],  # The weights know the old values.
            "bundles": bundles,
            "lemmas": edits,
        }

    @staticmethod
    def is_annotated(example: Sentence) -> bool:
        return any(example.upos) or any(example.xpos)

    @staticmethod
    def erase(example: Sentence, run: Run) -> None:
        for column in (example.upos, example.xpos, example.feats, example.lemmas):
            column[:] = [None] * len(example)

    @staticmethod
    def score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Any]:
        return score_tagging(gold, system)

    def labels(self) -> dict[str, list[str]]:
        upos, xpos = ({pair[i] or "" for pair in self._tags.pairs} - {""} for i in (0, 1))
        feats = {f for step in self._morphology for bundle in step.bundles for f in bundle.split("|") if f}
        return {"upos": sorted(upos), "xpos": sorted(xpos), "feats": sorted(feats)}

    def before(self, examples: Sequence[Sentence], run: Run) -> Sequence[Sentence]:
        """The breaks are found by `split`, before there are any sentences."""
        return examples

    def after(self, examples: Sequence[Sentence], run: Run) -> None:
        super().after(examples, run)
        if self._lemmatiser:
            for sentence in examples:
                self._lemmatiser.annotate(sentence)

    def split(self, texts: Sequence[str], by_line: bool = False) -> Iterator[tuple[int, Sentence]]:
        """The sentences of raw texts, each with the number of its text."""
        for batch in batches(self._passages(texts, by_line), lambda entry: len(entry[1])):
            if not by_line:
                self._breaks.predict([passage for _, passage in batch], Run())
            for number, passage in batch:
                for start, end in [(0, len(passage))] if by_line else passage.cuts():
                    sentence = self._sentence(passage, start, end)
                    sentence.new_paragraph = start == 0 and not by_line
                    yield number, sentence

    def split_words(self, texts: Sequence[Sentence]) -> list[list[tuple[int, int]]]:
        """The sentences, as ranges of words, of texts whose words are given."""
        found: list[list[tuple[int, int]]] = [[] for _ in texts]
        for batch in batches(_paragraphs(texts), lambda entry: len(entry[2])):
            self._breaks.predict([passage for _, _, passage in batch], Run())
            for number, first, passage in batch:
                found[number] += [(first + start, first + end) for start, end in passage.cuts()]
        return found

    def _passages(self, texts: Sequence[str], by_line: bool) -> Iterator[tuple[int, Passage]]:
        for number, text in enumerate(texts):
            for start, block in layout.blocks(text, by_line):
                words, offsets = tokeniser(self._language)(block)
                if words:
                    yield number, Passage(words, block, offsets, start_char=start)

    def _sentence(self, passage: Passage, start: int, end: int) -> Sentence:
        first, last = passage.offsets[start][0], passage.offsets[end - 1][1]
        offsets = [(a - first, b - first) for a, b in passage.offsets[start:end]]
        words = passage.words[start:end]
        sentence = Sentence(words, passage.text[first:last], offsets, start_char=passage.start_char + first)
        if self._language == "en":
            touching = [i for i, (one, other) in enumerate(pairwise(offsets), 1) if one[1] == other[0]]
            joined = {i for i in touching if english.is_contracted(words[i - 1], words[i])}
            for opening in sorted(i - 1 for i in joined if i - 1 not in joined):
                closing = next(i for i in range(opening + 1, len(words) + 1) if i not in joined)
                row = [f"{opening + 1}-{closing}", "".join(words[opening:closing]), *"_" * 8]
                sentence.extra_rows.append((opening, row))
        return sentence


def _paragraphs(texts: Sequence[Sentence]) -> Iterator[tuple[int, int, Passage]]:
    """Each paragraph, with the number of its text and of its first word."""
    for number, text in enumerate(texts):
        starts = [bisect_left(text.offsets, (start, start)) for start, _ in layout.blocks(text.text, False)]
        for first, end in pairwise([*dict.fromkeys([*starts, len(text)])]):
            left, right = text.offsets[first][0], text.offsets[end - 1][1]
            offsets = [(a - left, b - left) for a, b in text.offsets[first:end]]
            yield number, first, Passage(text.words[first:end], text.text[left:right], offsets)
