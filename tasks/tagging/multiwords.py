"""Deciding which tokens are multiword tokens, and which words they stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, offsets_of, owners_of
from nlpstruct.batching import batches
from nlpstruct.document import Sentence
from nlpstruct.metrics.counts import f1_of_sets
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import Block, Head, Items, Problem, code, word_table
from nlpstruct.scoring.words import Memo, flatten, pack_codes
from nlpstruct.structures import Choice
from nlpstruct.task import Run, Step

from . import features
from .multiword_rules import MultiwordRules, folded
from .surface import surface_tokens
from .tags import usual_tags

_FIELDS = ("rule", "expands", "host_tag", "host_suffix2", "host_suffix3", "own_tag")


@dataclass(slots=True)
class TokenSequence:
    """A sentence's tokens, and the words of its multiword tokens by position, or None if they are unknown."""

    words: list[str]
    expansions: dict[int, Sequence[str]] | None = None

    def __len__(self) -> int:
        return len(self.words)

    def copy(self) -> "TokenSequence":
        return replace(self)


class _Options(NamedTuple):
    """A token's possible words, of which the first is the token itself, and their packed `_FIELDS`."""

    words: list[Sequence[str]]
    rows: bytes


class Multiwords(Step[TokenSequence]):
    name = "multiwords"
    metric = "F1"
    cross_validated = False

    def __init__(self, state: Mapping[str, Any], usual: Mapping[str, str]) -> None:
        self._rules, self._usual = MultiwordRules(state), usual_tags(usual)
        self._known: Mapping[str, str] = state["known"]
        self._options = Memo(self._find_options)

    def blocks(self) -> dict[str, Block]:
        return {"options": Block(features.MULTIWORDS, 1, bits=20)}

    def heads(self) -> dict[str, Head]:
        """Use no encoder, since it reads words only after this step has found them."""
        return {}

    def _find_options(self, token: str) -> _Options | None:
        expansions = self._rules.expansions(token)
        if not expansions:
            return None
        own_tag = code(self._known.get(folded([token])))
        rows = [pack_codes(0, False, 0, 0, 0, own_tag)]
        for _, rule, host in expansions:
            described = map(code, (self._known.get(host), host[-2:], host[-3:]))
            rows.append(pack_codes(code(rule), True, *described, own_tag))
        return _Options([(token,), *(expansion.words for expansion in expansions)], b"".join(rows))

    def training_examples(self, examples: Sequence[Sentence]) -> list[TokenSequence]:
        sequences = []
        for sentence in examples:
            tokens = surface_tokens(sentence)
            forms = [sentence.text[token.start : token.end] for token in tokens]
            expansions: dict[int, Sequence[str]] = {
                position: sentence.words[token.first : token.last]
                for position, token in enumerate(tokens)
                if token.last - token.first > 1
            }
            if expansions or any(map(self._options.__getitem__, forms)):
                sequences.append(TokenSequence(forms, expansions))
        return sequences

    def build_problem(self, examples: Sequence[TokenSequence], run: Run) -> Problem:
        """Score only the tokens that have an expansion. `Problem.notes` has their places and options."""
        table = word_table(examples)
        table = table.extended(usual=self._usual(flatten(table.words))[:, 0])
        ambiguous = [
            (number, position, options)
            for number, example in enumerate(examples)
            for position, options in enumerate(map(self._options.__getitem__, example.words))
            if options
        ]
        offsets = offsets_of(len(options.words) for _, _, options in ambiguous)
        here = np.array([table.offsets[number] + position for number, position, _ in ambiguous], np.int64)
        rows = np.frombuffer(b"".join(options.rows for _, _, options in ambiguous), np.int32)
        values = np.vstack([here[owners_of(offsets)], rows.reshape(-1, len(_FIELDS)).T])
        items = Items(table, ("here", *_FIELDS), values)
        problem = Problem(Choice(offsets, 1), {"options": items}, notes=ambiguous)
        if all(example.expansions is not None for example in examples):
            masks = (_compatible(examples[number], at, options) for number, at, options in ambiguous)
            problem.compatible = np.array(flatten(masks), np.bool_)
        return problem

    def write(self, examples: Sequence[TokenSequence], problem: Problem, parts: Indices) -> None:
        expansions: list[dict[int, Sequence[str]]] = [{} for _ in examples]
        chosen = (parts - problem.structure.offsets[:-1]).tolist()
        for (number, position, options), option in zip(problem.notes, chosen, strict=True):
            if option:
                expansions[number][position] = options.words[option]
        for example, own in zip(examples, expansions, strict=True):
            example.expansions = own

    def erase(self, example: TokenSequence) -> None:
        example.expansions = None

    def measure(self, gold: Sequence[TokenSequence], system: Sequence[TokenSequence]) -> float:
        expected, predicted = (
            {(n, at, folded(words)) for n, s in enumerate(side) for at, words in (s.expansions or {}).items()}
            for side in (gold, system)
        )
        return f1_of_sets(expected, predicted)


def _compatible(example: TokenSequence, position: int, options: _Options) -> list[bool]:
    gold = folded((example.expansions or {}).get(position, [example.words[position]]))
    mask = [folded(words) == gold for words in options.words]
    return mask if any(mask) else [True] * len(mask)


class MultiwordPredictor(Predictor[TokenSequence]):
    def expand(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Return each unannotated sentence with its multiword tokens expanded, or itself if it has none."""
        sequences = [TokenSequence(sentence.words) for sentence in sentences]
        for batch in batches(sequences, len):
            self.predict(batch, Run())
        return [
            _expanded(sentence, sequence.expansions) if sequence.expansions else sentence
            for sentence, sequence in zip(sentences, sequences, strict=True)
        ]


def _expanded(tokens: Sentence, expansions: Mapping[int, Sequence[str]]) -> Sentence:
    """Words that do not spell their token share its offsets, as they do when CoNLL-U is read."""
    words: list[str] = []
    offsets, ranges = [], []
    for position, (token, (start, end)) in enumerate(zip(tokens.words, tokens.offsets, strict=True)):
        own = expansions.get(position, [token])
        if len(own) > 1:
            ranges.append((len(words), range_row(len(words), len(words) + len(own), token)))
        words += own
        if "".join(own) != token:
            offsets += [(start, end)] * len(own)
            continue
        for word in own:
            offsets.append((start, start + len(word)))
            start += len(word)
    sentence = Sentence(words, tokens.text, offsets, start_char=tokens.start_char)
    sentence.new_paragraph, sentence.extra_rows = tokens.new_paragraph, ranges
    return sentence


def range_row(first: int, end: int, token: str) -> list[str]:
    """Return the CoNLL-U row of the multiword token whose words are `first` to `end` (exclusive)."""
    return [f"{first + 1}-{end}", token, *"_" * 8]
