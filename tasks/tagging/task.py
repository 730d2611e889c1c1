"""The tagging task: from raw text to tagged words."""

import logging
from collections.abc import Iterator, Sequence
from itertools import compress, pairwise
from operator import eq
from typing import Any, ClassVar

import numpy as np

from nlpstruct.batching import batches, gc_paused
from nlpstruct.document import Sentence
from nlpstruct.errors import UsageError
from nlpstruct.metrics import Metric, TaggingMetric
from nlpstruct.options import Option, TaskOptions
from nlpstruct.predictor import Predictor
from nlpstruct.scoring.linear import clusters
from nlpstruct.scoring.words import flatten
from nlpstruct.spelling import find_markup, without_markup
from nlpstruct.task import Fit, Run, Step, Task

from . import english, fine_tags, layout, learned, lemmas, morphology, selection, stops, tags
from .breaks import BreakPredictor, Breaks
from .hyphenation import Hyphenation
from .irregular import irregular_forms
from .markup import with_marks
from .multiwords import range_row
from .passage import Passage
from .state import State, check_language
from .tokeniser import has_language, tokeniser

logger = logging.getLogger(__name__)


class Tagging(Task[Sentence]):
    name = "tagging"
    schema = State
    splits_text = True
    has_constraints = False
    training_options: ClassVar = {
        "language": Option(
            "The language, or xx for none in particular. Default: that in a UD file's name, or else en.",
            "CODE",
            keyword="lang",
        ),
        "tokeniser": Option("Either rules (spaCy's) or learned. Default: chosen on held-out data."),
    }

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self._language: str = state["language"]
        self._learned = None
        if "tokeniser" in state:
            self._learned = learned.LearnedTokeniser(state["tokeniser"], state["usual"])
        elif tokeniser(self._language).lacks_package:
            message = "spaCy's tokeniser for %r needs another package; using the multilingual one"
            logger.warning(message, self._language, extra={"once": True})
        self.expands_tokens = bool(self._learned and state["tokeniser"]["multiwords"])
        # The marks come back with the labels of Universal Dependencies.
        is_universal = any(upos == "PUNCT" for upos, _ in state["tags"])
        self.hides_markup = self._language == "en" and is_universal and not self._learned
        self._break_step = Breaks(state, self._learned)
        self._breaks = BreakPredictor(self._break_step)
        self._hyphenation = Hyphenation(state)
        self._tags = tags.Tags(state)
        self._morphology = [morphology.Morphology(state)] if state["bundles"] else []
        self._lemmatiser = (
            lemmas.Lemmatiser(state["lemmas"], clusters.vocabulary(state)) if state["lemmas"] else None
        )
        splitters = [*(self._learned.predictors if self._learned else ()), self._breaks]
        refiners: list[Step[Any]] = [fine_tags.FineTags(state)] if "fine_tags" in state else []
        refiners += self._morphology
        self.main = len(splitters)
        self.predictors = [*splitters, tags.TagPredictor(self._tags), *map(Predictor, refiners)]
        self.steps = [predictor.step for predictor in self.predictors]

    @classmethod
    def check_options(cls, options: TaskOptions, examples: Sequence[Sentence] = ()) -> None:
        if options.get("language"):
            if options.get("tokeniser") != "learned" and not has_language(options["language"]):
                raise UsageError(
                    f"spaCy has no language {options['language']!r}; give a code such as 'fr', "
                    "or 'xx' for its multilingual rules, or add `tokeniser=\"learned\"`"
                )
            check_language(options["language"])
        if options.get("tokeniser") not in (None, "rules", "learned"):
            raise UsageError(f"unknown tokeniser {options['tokeniser']!r}: choose from rules, learned")
        if options.get("tokeniser") and options.init:
            raise UsageError("a model that is trained further keeps its tokeniser")

    @classmethod
    def choose_options(
        cls, train: Sequence[Sentence], dev: Sequence[Sentence], options: TaskOptions, fit: Fit
    ) -> dict[str, Any]:
        return {} if options.init else selection.choose(train, dev, options, fit)

    @classmethod
    def build_state(cls, examples: Sequence[Sentence], options: TaskOptions) -> dict[str, Any]:
        state: dict[str, Any] = {"language": options.get("language") or "en", "learned_stops": True}
        state |= clusters.state_from(options)
        aliases = (
            alias for roleset in (options.get("rolesets") or {}).values() for alias in roleset["aliases"]
        )
        verbs = {alias for alias, word_class in aliases if word_class == "v" and alias.isalpha()}
        irregular = irregular_forms() if state["language"] == "en" else {}
        state |= tags.build_state(examples)
        is_learned, is_factored = options.get("tokeniser") == "learned", fine_tags.is_large(state["tags"])
        # A model that is trained further keeps its steps.
        if options.init and (old := options.inherited()):
            is_learned, is_factored = "tokeniser" in old, "fine_tags" in old
        if is_learned:
            state["tokeniser"] = learned.build_state(examples)
        if is_factored:
            state["fine_tags"] = fine_tags.build_state(examples, state["usual"])
            state["usual"] = tags.ambiguity_classes(examples, coarse=True)
        return (
            state
            | morphology.build_state(examples)
            | lemmas.build_state(examples, clusters.vocabulary(state), verbs, irregular)
        )

    @classmethod
    def merge_states(cls, old: dict[str, Any], new: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
        def joined(name: str) -> dict[str, list[str]]:
            before = old[name]
            return {k: sorted({*before.get(k, ()), *new[name].get(k, ())}) for k in before | new[name]}

        edits = old["lemmas"] or new["lemmas"]
        if old["lemmas"] and new["lemmas"]:
            edits = edits | {"words": old["lemmas"]["words"] | new["lemmas"]["words"]}
        if "tokeniser" in old:
            old = old | {"tokeniser": learned.merge_states(old["tokeniser"], new["tokeniser"])}
        if "fine_tags" in old:
            old = old | {"fine_tags": fine_tags.merge_states(old["fine_tags"], new["fine_tags"])}
        return old | {
            "language": options.get("language") or old["language"],
            "tags": tags.label_set({(upos, xpos) for upos, xpos in [*old["tags"], *new["tags"]]}),
            "usual": new["usual"] | old["usual"],  # The weights were trained on the old values.
            "bundles": joined("bundles"),
            "word_bundles": joined("word_bundles"),
            "lemmas": edits,
        }

    @classmethod
    def copy_conflict(cls, state: dict[str, Any], options: TaskOptions) -> str | None:
        if options.get("language") in (None, state["language"]):
            return None
        return f"is for {state['language']!r}: name a model of your language with `base=`"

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
        upos, xpos = ({pair[i] or "" for pair in self.state["tags"]} - {""} for i in (0, 1))
        feats = {f for step in self._morphology for bundle in step.labels for f in bundle.split("|") if f}
        return {"upos": sorted(upos), "xpos": sorted(xpos), "feats": sorted(feats)}

    def before_main_step(self, examples: Sequence[Sentence], run: Run) -> Sequence[Sentence]:
        """Skip the steps that find words and sentences, which `split` has already run."""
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
                expanded = self.expand([sentence for _, sentence, _ in sentences])
            for (number, _, is_forced), sentence in zip(sentences, expanded, strict=True):
                yield number, sentence, is_forced

    def split_tokens(self, texts: Sequence[str]) -> list[list[str]]:
        """Return each text's tokens as they are written, with a multiword token as one unless it is spelt."""
        tokens: list[list[str]] = [[] for _ in texts]
        for number, sentence, _ in self.split(texts):
            if self._learned:
                tokens[number] += [sentence.text[start:end] for start, end in dict.fromkeys(sentence.offsets)]
            else:
                tokens[number] += sentence.words
        return tokens

    def expand(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Return each unannotated sentence with its multiword tokens expanded, or itself if it has none."""
        return self._learned.expand(sentences) if self._learned else list(sentences)

    def _split_blocks(self, texts: list[str], by_line: bool) -> list[Passage]:
        marks = [find_markup(text) if self.hides_markup else [] for text in texts]
        plain = list(map(without_markup, texts, marks))
        results = list(map(self._hyphenation.rejoin, self._break_step.tokenise(plain)))
        if by_line:
            for passage in results:
                passage.unbroken = range(len(passage) - 1)
        self._breaks.find([passage for passage in results if passage.words])
        results = [passage.joined(passage.attached) for passage in results]
        return [
            with_marks(passage, text, own, by_line) if own else passage
            for passage, text, own in zip(results, texts, marks, strict=True)
        ]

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
            sentence = passage.sentence(start, end, start_char)
            sentence.new_paragraph = start == 0 and not by_line
            if self._language == "en" and not self._learned:
                words = sentence.words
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
        yield opening, range_row(opening, closing, "".join(words[opening:closing]))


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
