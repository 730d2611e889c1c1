"""The tagging task: from raw text to tagged words."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, pairwise
from operator import eq
from typing import Any, ClassVar

import numpy as np

from nlpstruct.document import Sentence
from nlpstruct.metrics import Metric, TaggingMetric
from nlpstruct.options import Option
from nlpstruct.predictor import Predictor
from nlpstruct.runtime.batching import batches, gc_paused
from nlpstruct.scoring.linear import clusters
from nlpstruct.scoring.words import flatten
from nlpstruct.task import Run, Task

from . import english, layout, lemmas, morphology, stops, tags
from .breaks import BreakPredictor, Breaks
from .hyphenation import Hyphenation
from .irregular import irregular_forms
from .passage import Passage, passages
from .state import State, check_language
from .tokeniser import tokeniser

logger = logging.getLogger(__name__)


class Tagging(Task[Sentence]):
    name = "tagging"
    schema = State
    splits_text = True
    has_constraints = False
    training_options: ClassVar = {
        "language": Option(
            "The language of spaCy's tokeniser, or xx for none in particular. Default: en.",
            "CODE",
            keyword="lang",
        )
    }
    main = 1

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self._language: str = state["language"]
        self._break_step = Breaks(state)
        self._breaks = BreakPredictor(self._break_step)
        self._hyphenation = Hyphenation(state)
        self._tags = tags.Tags(state)
        self._morphology = [morphology.Morphology(state)] if state["bundles"] else []
        self._lemmatiser = (
            lemmas.Lemmatiser(state["lemmas"], clusters.vocabulary(state)) if state["lemmas"] else None
        )
        self.predictors = [self._breaks, tags.TagPredictor(self._tags), *map(Predictor, self._morphology)]
        self.steps = [predictor.step for predictor in self.predictors]

    @classmethod
    def check_options(cls, options: Mapping[str, Any], examples: Sequence[Sentence] = ()) -> None:
        if options.get("language"):
            tokeniser(options["language"])
            check_language(options["language"])

    @classmethod
    def build_state(cls, examples: Sequence[Sentence], options: Mapping[str, Any]) -> dict[str, Any]:
        state: dict[str, Any] = {"language": options.get("language") or "en", "learned_stops": True}
        state |= clusters.state_from(options)
        aliases = (
            alias for roleset in (options.get("rolesets") or {}).values() for alias in roleset["aliases"]
        )
        verbs = {alias for alias, word_class in aliases if word_class == "v" and alias.isalpha()}
        irregular = irregular_forms() if state["language"] == "en" else {}
        return (
            state
            | tags.build_state(examples)
            | morphology.build_state(examples)
            | lemmas.build_state(examples, clusters.vocabulary(state), verbs, irregular)
        )

    @classmethod
    def merge_states(
        cls, old: dict[str, Any], new: dict[str, Any], options: Mapping[str, Any]
    ) -> dict[str, Any]:
        def joined(name: str) -> dict[str, list[str]]:
            before = old.get(name, {})
            return {k: sorted({*before.get(k, ()), *new[name].get(k, ())}) for k in before | new[name]}

        edits = old["lemmas"] or new["lemmas"]
        if old["lemmas"] and new["lemmas"]:
            edits = edits | {"words": old["lemmas"]["words"] | new["lemmas"]["words"]}
        return old | {
            "language": options.get("language") or old["language"],
            "tags": tags.label_set({(upos, xpos) for upos, xpos in [*old["tags"], *new["tags"]]}),
            "usual": new["usual"] | old["usual"],  # The weights were trained on the old values.
            "bundles": joined("bundles"),
            "word_bundles": joined("word_bundles"),
            "lemmas": edits,
        }

    @classmethod
    def copy_conflict(cls, state: dict[str, Any], options: Mapping[str, Any]) -> str | None:
        if options.get("language") in (None, state["language"]):
            return None
        return f"is for {state['language']!r}: name a model of your language with --base"

    @staticmethod
    def is_annotated(example: Sentence) -> bool:
        return any(example.upos) or any(example.xpos)

    @staticmethod
    def erase(example: Sentence, run: Run) -> None:
        for column in (example.upos, example.xpos, example.feats, example.lemmas):
            column[:] = [None] * len(example)

    @classmethod
    def evaluation_metric(cls) -> Metric:
        return TaggingMetric()

    def labels(self) -> dict[str, list[str]]:
        upos, xpos = ({pair[i] or "" for pair in self._tags.pairs} - {""} for i in (0, 1))
        feats = {f for step in self._morphology for bundle in step.bundles for f in bundle.split("|") if f}
        return {"upos": sorted(upos), "xpos": sorted(xpos), "feats": sorted(feats)}

    def before_main_step(self, examples: Sequence[Sentence], run: Run) -> Sequence[Sentence]:
        """Skip the sentence break step, which `split` has already run."""
        return examples

    def after_main_step(self, examples: Sequence[Sentence], run: Run) -> None:
        super().after_main_step(examples, run)
        if self._lemmatiser:
            self._lemmatiser.annotate(examples)

    def split(self, texts: Sequence[str], by_line: bool = False) -> Iterator[tuple[int, Sentence, bool]]:
        """Yield (text index, sentence, whether its end was forced) for each sentence of raw texts."""
        blocks = (
            (number, *block) for number, text in enumerate(texts) for block in layout.blocks(text, by_line)
        )
        for batch in batches(blocks, lambda block: len(block[2]) // 4):
            with gc_paused():
                results = self._split_blocks([text for _, _, text in batch], by_line)
                sentences = [
                    (number, *sentence)
                    for (number, start, _), passage in zip(batch, results, strict=True)
                    if passage.words
                    for sentence in self._sentences(passage, start, by_line)
                ]
            yield from sentences

    def _split_blocks(self, texts: list[str], by_line: bool) -> list[Passage]:
        results = list(map(self._hyphenation.rejoin, passages(texts, self._break_step.tokenise)))
        if by_line:
            for passage in results:
                passage.unbroken = range(len(passage) - 1)
        self._breaks.find([passage for passage in results if passage.words])
        return [passage.joined(passage.attached) for passage in results]

    def split_words(self, texts: Sequence[Sentence]) -> list[list[tuple[int, int]]]:
        """Return the sentences of pre-tokenised texts, as ranges of words."""
        results: list[list[tuple[int, int]]] = [[] for _ in texts]
        forced_break = False
        for batch in batches(_paragraphs(texts), lambda entry: len(entry[2])):
            prepared = [
                stops.detached(passage) if self._break_step.stops else (passage, range(len(passage)))
                for _, _, passage in batch
            ]
            for passage, _ in prepared:
                cut_words = (word - 1 for word in self._hyphenation.continuations(passage))
                passage.unbroken = [*passage.unbroken, *cut_words]
            self._breaks.find([passage for passage, _ in prepared])
            for (number, first, _), (passage, given) in zip(batch, prepared, strict=True):
                results[number] += [(first + given[a], first + given[b - 1] + 1) for a, b in passage.cuts()]
                forced_break = forced_break or bool(passage.forced)
        if forced_break:
            logger.warning("a text runs on without a sentence end, and is split at the likeliest points")
        return results

    def _sentences(self, passage: Passage, start_char: int, by_line: bool) -> Iterator[tuple[Sentence, bool]]:
        starts, ends = passage.char_offsets.tolist()
        for start, end in passage.cuts():
            words, text = passage.words[start:end], passage.text[starts[start] : ends[end - 1]]
            sentence = Sentence(words, text, start_char=start_char + starts[start])
            sentence.new_paragraph = start == 0 and not by_line
            if self._language == "en":
                touching = compress(range(1, len(words)), map(eq, starts[start + 1 : end], ends[start:end]))
                if joined := [
                    i
                    for i in touching
                    if words[i] not in ".," and english.is_contracted(words[i - 1], words[i])
                ]:
                    sentence.extra_rows = list(_multiword_tokens(words, joined))
            yield sentence, end - 1 in passage.forced


def _multiword_tokens(words: list[str], joined: list[int]) -> Iterator[tuple[int, list[str]]]:
    """Yield CoNLL-U multiword token rows. Each word in `joined` attaches to the one before."""
    inner = set(joined)
    for opening in (i - 1 for i in joined if i - 1 not in inner):
        closing = next(i for i in range(opening + 1, len(words) + 1) if i not in inner)
        yield opening, [f"{opening + 1}-{closing}", "".join(words[opening:closing]), *"_" * 8]


def _paragraphs(texts: Sequence[Sentence]) -> Iterator[tuple[int, int, Passage]]:
    """Yield (text index, index of the first word, passage) for each paragraph."""
    for number, text in enumerate(texts):
        if not text.words:
            continue
        char_offsets = np.array(flatten(text.offsets)).reshape(-1, 2).T
        starts = (
            char_offsets[0].searchsorted([start for start, _ in layout.blocks(text.text, False)]).tolist()
        )
        for first, end in pairwise([*dict.fromkeys([*starts, len(text)])]):
            left, right = char_offsets[0, first], char_offsets[1, end - 1]
            yield (
                number,
                first,
                Passage(text.words[first:end], text.text[left:right], char_offsets[:, first:end] - left),
            )
