"""The learned tokeniser: a chain that labels each unit with its position in a token."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask
from nlpstruct.batching import batches
from nlpstruct.document import Sentence
from nlpstruct.metrics.counts import f1_of_sets
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import Block, Head, Items, Problem, code, codes, word_table
from nlpstruct.scoring.words import flatten
from nlpstruct.spelling import space_after
from nlpstruct.structures import Chain
from nlpstruct.task import Run, Step

from . import features, units
from .passage import Passage, passages
from .surface import surface_tokens, with_usual_spacing

_LABELS = [["alone", "opens", "closes"], ["first", "opens"], ["middle"], ["last", "closes"]]
_OPENS, _CLOSES = (np.array([facet in label for label in _LABELS]) for facet in ("opens", "closes"))
_LEGAL_TRANSITIONS = (_CLOSES[:, None] == _OPENS).ravel()
_SENTENCES_IN_A_PASSAGE = 3
_FOLDS = 10
_LONGEST_ENTRY = 12
"""The most units that a word of the lexicon may have."""
_MIN_WORDS_WITH_SPACES = 5


@dataclass(slots=True)
class UnitPassage(Passage):
    """A passage whose words are units, and whose `ends` say where the tokens end.

    Attributes:
        unseen: the words of the lexicon that count as unknown here.
    """

    unseen: Set[str] = frozenset()


def build_state(sentences: Sequence[Sentence]) -> dict[str, Any]:
    """Return the units' state, the `lexicon` of tokens with their commonest tags, and `inner_spaces`."""
    state = units.build_state(sentences)
    split = units.Units(state)
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    with_spaces = 0
    for sentence in sentences:
        for start, end, first, _ in surface_tokens(sentence):
            token = sentence.text[start:end]
            with_spaces += len(token.split()) > 1
            if len(pieces := split(token)) <= _LONGEST_ENTRY:
                tags[_entry(pieces)][sentence.upos[first] or sentence.xpos[first] or "X"] += 1
    lexicon = {entry: counts.most_common(1)[0][0] for entry, counts in tags.items()}
    return state | {"lexicon": lexicon, "inner_spaces": with_spaces >= _MIN_WORDS_WITH_SPACES}


def _entry(pieces: Sequence[str]) -> str:
    return " ".join(map(units.key, pieces))


class Tokens(Step[UnitPassage]):
    name = "tokens"
    metric = "F1"
    cross_validated = False

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._units = units.Units(state)
        self._inner_spaces: bool = state["inner_spaces"]
        self._lexicon = {entry: code(tag) for entry, tag in state["lexicon"].items()}
        self._prefixes = {
            entry[:end] for entry in self._lexicon for end, letter in enumerate(entry) if letter == " "
        }

    def blocks(self) -> dict[str, Block]:
        return {
            "labels": Block(features.TOKENS, _LABELS, bits=22),
            "transitions": Block(features.TRANSITIONS, len(_LABELS) ** 2, bits=1),
        }

    def heads(self) -> dict[str, Head]:
        """Use no encoder, since it reads words only after this step has found them."""
        return {}

    def unit_passages(self, texts: Sequence[str]) -> list[UnitPassage]:
        return [UnitPassage(p.words, p.text, p.char_offsets) for p in passages(texts, self._units)]

    def training_examples(self, examples: Sequence[Sentence]) -> list[UnitPassage]:
        """Run the sentences together, so that the end of one is no more certain than it is in use."""
        examples = with_usual_spacing(examples)
        texts, token_starts = [], []
        for first in range(0, len(examples), _SENTENCES_IN_A_PASSAGE):
            text, starts = "", set[int]()
            for sentence in examples[first : first + _SENTENCES_IN_A_PASSAGE]:
                starts.update(len(text) + token.start for token in surface_tokens(sentence))
                text += sentence.text + space_after(sentence.text)
            texts.append(text)
            token_starts.append(starts)
        results = self.unit_passages(texts)
        for passage, starts in zip(results, token_starts, strict=True):
            passage.ends = [start in starts for start in passage.char_offsets[0, 1:].tolist()] + [True]
        return [passage for passage in results if passage.words]

    def split_examples(self, examples: Sequence[UnitPassage]) -> list[UnitPassage]:
        """Hide from each fold the words that no other has, or training would trust the lexicon too much."""
        folds = [number * _FOLDS // len(examples) for number in range(len(examples))]
        entries: list[set[str]] = [set() for _ in range(_FOLDS)]
        for fold, passage in zip(folds, examples, strict=True):
            entries[fold].update(_entry(passage.words[start:end]) for start, end in passage.cuts())
        counts = Counter(flatten(entries))
        unseen = [{entry for entry in own if counts[entry] == 1} for own in entries]
        return [replace(passage, unseen=unseen[fold]) for fold, passage in zip(folds, examples, strict=True)]

    def build_problem(self, examples: Sequence[UnitPassage], run: Run) -> Problem:
        table = word_table(examples)
        starts, ends = np.concatenate([passage.char_offsets for passage in examples], axis=1)
        gaps = np.append(starts[1:] - ends[:-1], 0)
        last = table.offsets[1:] - 1
        gaps[last] = 1
        matches = np.array(flatten(map(self._match_lexicon, examples)), np.int64).reshape(-1, 5).T
        table = table.extended(
            gap=gaps > 0,
            script=codes(units.script(unit[0]) for unit in flatten(table.words)),
            **dict(zip(("alone", "begins", "ends", "continues", "longest"), matches, strict=True)),
        )
        must_end = gaps > (2 if self._inner_spaces else 0)  # A line may end with two characters.
        must_end[last] = True
        if self._inner_spaces:
            is_address = np.fromiter(map(units.is_address, flatten(table.words)), np.bool_)
            must_end |= (gaps > 0) & (is_address | np.roll(is_address, -1))
        items = {
            "labels": Items.of(table, {"here": np.arange(len(table))}),
            "transitions": Items.single(table),
        }
        problem = Problem(Chain(table.offsets, len(_LABELS)), items)
        may_continue = ~must_end
        if all(passage.ends is not None for passage in examples):
            gold = np.array(flatten(passage.ends or () for passage in examples), np.bool_)
            problem.compatible = _mask(gold, ~gold)
            may_continue |= ~gold
        problem.allowed = _mask(np.ones(len(table), np.bool_), may_continue)
        return problem

    def _match_lexicon(self, passage: UnitPassage) -> list[list[int]]:
        """Return each unit's attributes from the lexicon, which `features.TOKENS` explains."""
        keys, unseen = list(map(units.key, passage.words)), passage.unseen
        rows = [[0 if key in unseen else self._lexicon.get(key, 0), 0, 0, 0, 0] for key in keys]
        for start, entry in enumerate(keys):
            end = start
            while entry in self._prefixes and end + 1 < len(keys):
                end += 1
                entry = f"{entry} {keys[end]}"
                if entry in self._lexicon and entry not in unseen:
                    length = 1 << min(end - start, 3)
                    rows[start][1] |= length
                    rows[end][2] |= length
                    for row in rows[start:end]:
                        row[3] |= length
                    rows[start][4] = self._lexicon[entry]
        return rows

    def write(self, examples: Sequence[UnitPassage], problem: Problem, parts: Indices) -> None:
        ends = _CLOSES[problem.structure.labels(parts, "labels")].tolist()
        offsets = problem.structure.offsets.tolist()
        for passage, first, end in zip(examples, offsets, offsets[1:], strict=False):
            passage.ends = ends[first:end]

    def erase(self, example: UnitPassage) -> None:
        example.ends = None

    def measure(self, gold: Sequence[UnitPassage], system: Sequence[UnitPassage]) -> float:
        expected, predicted = (
            {(number, cut) for number, passage in enumerate(side) for cut in passage.cuts()}
            for side in (gold, system)
        )
        return f1_of_sets(expected, predicted)


def _mask(may_end: Mask, may_continue: Mask) -> Mask:
    """Return the parts that remain, given whether a token may end at each unit and whether it may go on."""
    closing = np.where(_CLOSES, may_end[:, None], may_continue[:, None])
    opening = np.where(_OPENS, np.roll(may_end, 1)[:, None], np.roll(may_continue, 1)[:, None])
    return np.concatenate([(closing & opening).ravel(), _LEGAL_TRANSITIONS])


class TokenPredictor(Predictor[UnitPassage]):
    step: Tokens

    def tokenise(self, texts: Sequence[str]) -> list[Passage]:
        results = self.step.unit_passages(texts)
        for batch in batches([passage for passage in results if passage.words], len):
            self.predict(batch, Run())
        tokenised = []
        for passage in results:
            continuations = {unit + 1 for unit, ends in enumerate(passage.ends or ()) if not ends}
            tokenised.append(Passage(passage.words, passage.text, passage.char_offsets).joined(continuations))
        return tokenised
