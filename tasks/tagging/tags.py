"""Parts of speech, as one chain over the (UPOS, XPOS) pairs, or for a large tag set over the UPOS alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.metrics import score_tagging
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import Block, Items, LinearScorer, Problem, Table, code, word_table
from nlpstruct.scoring.linear.clusters import Clusters
from nlpstruct.scoring.words import Coder, Memo, kept_tags, normalise_with_placeholders, pack_codes, words_of
from nlpstruct.step import Given
from nlpstruct.structures import Chain
from nlpstruct.task import Run, Step, fill

from . import features

Pair = tuple[str | None, str | None]

_MIN_WORD_COUNT = 5
"""Rarer words stay out of the lexicon, so that training learns to tag words that it does not know."""


def label_set(seen: set[Pair]) -> list[Pair]:
    """Return the tag pairs. A lone UPOS or XPOS is kept only if no complete pair contains it."""
    covered = {half for upos, xpos in seen if upos and xpos for half in ((upos, None), (None, xpos))}
    return sorted(seen - covered - {(None, None)}, key=str)


def build_state(sentences: Sequence[Sentence]) -> dict[str, Any]:
    pairs = label_set(
        {pair for sentence in sentences for pair in zip(sentence.upos, sentence.xpos, strict=True)}
    )
    return {"tags": pairs, "usual": ambiguity_classes(sentences)}


def ambiguity_classes(sentences: Sequence[Sentence], coarse: bool = False) -> dict[str, str]:
    """Return the frequent tags of each frequent word: its XPOS, or if `coarse` its UPOS."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in sentences:
        for word, upos, xpos in zip(sentence.words, sentence.upos, sentence.xpos, strict=True):
            if tag := (upos or xpos) if coarse else (xpos or upos):
                counts[normalise_with_placeholders(word).lower()][tag] += 1
    return {
        word: " ".join(sorted(tag for tag, count in tags.items() if count >= 0.1 * tags.total()))
        for word, tags in counts.items()
        if tags.total() >= _MIN_WORD_COUNT
    }


def usual_tags(usual: Mapping[str, str]) -> Coder[str]:
    """Return a coder of each word's frequent tags, which gives 0 for a rare word."""
    packed = {word: pack_codes(code(tags)) for word, tags in usual.items()}
    return Coder(lambda word: packed.get(normalise_with_placeholders(word).lower(), bytes(4)))


class Tags(Step[Sentence]):
    name = "tags"
    metric = "accuracy"
    refined = "labels"

    def __init__(self, state: dict[str, Any]) -> None:
        self._seen: list[Pair] = [(upos, xpos) for upos, xpos in state["tags"]]
        self._is_factored = "fine_tags" in state
        self.pairs = list(dict.fromkeys(map(self._label, self._seen)))
        self._usual = usual_tags(state["usual"])
        self._names = np.array(self.pairs, object).T
        self._clusters = Clusters(state)
        self.columns = [set(filter(None, pair)) for pair in self.pairs]
        self._compatible_rows = Memo(self._compatible_labels, 5000)

    def _label(self, pair: Pair) -> Pair:
        return (pair[0], None) if self._is_factored and pair[0] else pair

    def blocks(self) -> dict[str, Block]:
        facets = [[f"{kind}:{tag}" for kind, tag in enumerate(pair) if tag] for pair in self.pairs]
        steps = [
            [f"{a}>{b}" for a, b in zip(left, right, strict=False)] for left in facets for right in facets
        ]
        return {
            "labels": Block(self._clusters.usable(features.TAGS), facets, bits=22),
            "transitions": Block(features.TRANSITIONS, steps, bits=1),
        }

    def widths(self) -> dict[str, int]:
        return {"labels": len(self.pairs), "transitions": len(self.pairs) ** 2}

    def augment(self, examples: Sequence[Sentence]) -> list[Sentence]:
        """Return recased copies and list items, which are common in real text but rare in treebanks."""
        short = [sentence for sentence in examples if len(sentence) < 14]
        changes = [(examples[::7], str.lower), (examples[3::14], str.upper), (short[::14], _titled)]
        augmented = [_recased(sentence, change) for sentences, change in changes for sentence in sentences]
        for number, sentence in enumerate(short[5::10]):
            augmented.append(item := Sentence(["-*"[number % 2], *sentence.words]))
            item.upos, item.xpos = ["PUNCT", *sentence.upos], [None, *sentence.xpos]
        return augmented

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        table = word_table(examples)
        table = table.extended(usual=self._usual(words_of(examples))[:, 0], style=_styles(table))
        return self._problem(examples, run, self._clusters.extend(table, examples))

    def problem_for_heads(self, examples: Sequence[Sentence], run: Run) -> Problem:
        return self._problem(examples, run, word_table(examples))

    def _problem(self, examples: Sequence[Sentence], run: Run, table: Table) -> Problem:
        structure = Chain(table.offsets, len(self.pairs))
        items = {
            "labels": Items.of(table, {"here": np.arange(len(table))}),
            "transitions": Items.single(table),
        }
        problem = Problem(structure, items)
        if any(any(sentence.upos) or any(sentence.xpos) for sentence in examples):
            given = chain.from_iterable(zip(s.upos, s.xpos, strict=True) for s in examples)
            rows = (
                bytearray().join(map(self._compatible_rows.__getitem__, given)) + b"\1" * len(self.pairs) ** 2
            )
            problem.compatible = np.frombuffer(rows, np.bool_)
            problem.given_tags = kept_tags(examples, run.keep)
        return problem

    def _compatible_labels(self, given: Pair) -> bytes:
        """Return a mask of the labels that agree with the given tags, ignoring unknown tags."""
        for upos, xpos in (given, (given[0], None), (None, given[1])):
            fitting = {self._label(p) for p in self._seen if upos in (None, p[0]) and xpos in (None, p[1])}
            if fitting and (upos or xpos):
                return bytes(pair in fitting for pair in self.pairs)
        return b"\1" * len(self.pairs)

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        upos, xpos = self._names[:, problem.structure.labels(parts, "labels")].tolist()
        fill([sentence.upos for sentence in examples], upos)
        fill([sentence.xpos for sentence in examples], xpos)

    def given_annotation(self, example: Sentence, run: Run) -> Iterator[Given]:
        for i, pair in enumerate(zip(example.upos, example.xpos, strict=True)):
            if any(pair):
                yield (
                    f"word {i + 1} {example.words[i]!r} is {' '.join(filter(None, pair))}",
                    partial(_remove_tags, i),
                )

    def erase(self, example: Sentence) -> None:
        example.upos, example.xpos = [None] * len(example), [None] * len(example)

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        scores = score_tagging(gold, system)
        names = ["upos"] if self._is_factored else ["upos", "xpos"]
        return fmean([score for name in names if (score := scores[name]) is not None] or [0])


class TagPredictor(Predictor[Sentence]):
    """Lower-cases headlines, if the weights were also trained on text without capitals."""

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        scorer = getattr(self, "scorer", None)
        if isinstance(scorer, LinearScorer) and any(
            "style" in b.templates.groups for b in scorer.blocks.values()
        ):
            examples = [_recased(s, str.lower) if _is_headline(s) else s for s in examples]
        return super().build_problem(examples, run)


def _is_headline(sentence: Sentence) -> bool:
    """Return whether the sentence is untagged and in title case, where capitals would mislead."""
    for word in sentence.words:
        if len(word) > 3 and word.isalpha() and not word.istitle():
            return False
    words = list(filter(str.isalpha, sentence.words))
    return len(words) >= 5 and sum(map(str.istitle, words)) >= 4 and not any(sentence.upos + sentence.xpos)


def _titled(word: str) -> str:
    return word[0].upper() + word[1:] if len(word) > 3 else word


def _recased(sentence: Sentence, change: Callable[[str], str]) -> Sentence:
    recased = Sentence(list(map(change, sentence.words)))
    recased.upos, recased.xpos = sentence.upos, sentence.xpos
    return recased


def _styles(table: Table) -> Indices:
    """Return, for each word, its sentence's casing: normal (0), lower (1), upper (2) or title (3)."""
    case, size = table["case"], len(table.offsets) - 1
    lower, titled, capitals = (
        np.bincount(table.owners, case == code(kind), size) for kind in ("x", "X", "XX")
    )
    styles: Indices = np.select(
        [titled + capitals == 0, capitals > lower + titled, titled > lower], [1, 2, 3]
    )[table.owners]
    return styles


def _remove_tags(i: int, sentence: Sentence) -> None:
    sentence.upos[i] = sentence.xpos[i] = None
