"""Constraints on a tree from given heads and labels, from spans to keep whole, and from the user's rules."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from nlpstruct.arrays import Indices, Mask, Scores, owners_of
from nlpstruct.document import ROOT, Sentence
from nlpstruct.label_rules import LabelRule, can_obey, names_for
from nlpstruct.step import Given, Run
from nlpstruct.structures import Limit, Tree
from nlpstruct.whole import whole_spans

_PENALTY = 30
_NO_ARCS = np.zeros(0, np.int64)


class Attachments:
    """Finds the constraints that the predicted heads of one sentence violate, as limits on its arcs."""

    def __init__(self, sentence: Sentence, incoming: Indices, heads: Indices, chosen: list[int]) -> None:
        self._sentence, self._incoming, self._heads, self._chosen = sentence, incoming, heads, chosen

    def _arcs(self, words: Sequence[int], heads: Sequence[int], invert: bool = False) -> Indices:
        arcs = np.arange(self._incoming[0], self._incoming[-1])
        dependents = owners_of(self._incoming)
        return arcs[np.isin(dependents, words) & np.isin(self._heads[arcs], heads, invert=invert)]

    def split_spans(self, run: Run) -> Iterator[Limit]:
        """Yield a limit for each span to keep whole in which several words have their head outside it."""
        for span in whole_spans(self._sentence, run):
            words = range(span.start, span.end)
            if sum(self._chosen[word] not in words for word in words) > 1:
                yield Limit(self._arcs(words, words, invert=True), _NO_ARCS, 1)

    def broken_rules(self, rules: Sequence[LabelRule]) -> Iterator[Limit]:
        """Yield a limit for each head whose dependents cannot obey the rules, given their fixed labels.

        Labels are predicted after arcs, so the tree must leave room for a legal labelling.
        """
        labels = self._sentence.deprels
        if not rules or not any(labels):
            return
        for head in set(self._chosen) - {ROOT}:
            children = [word for word, chosen in enumerate(self._chosen) if chosen == head]
            given = {word: names_for(label) for word in children if (label := labels[word])}
            if not can_obey(rules, list(given.values()), len(children) - len(given)):
                # One of the labelled words must take another head, or another word must take this one.
                others = [word for word in range(len(labels)) if word not in children]
                helpful = others if can_obey(rules, list(given.values()), len(labels)) else []
                yield Limit(self._arcs(list(given), [head]), self._arcs(helpful, [head]), len(given) - 1)


def constrained_words(sentences: Sequence[Sentence], run: Run) -> Mask:
    """Return a mask of the words in sentences whose tree is constrained. Their arcs are pruned less."""
    bound = [
        s.heads.count(None) < len(s.words) or any(s.deprels) or bool(run.whole and whole_spans(s, run))
        for s in sentences
    ]
    return np.repeat(np.array(bound, np.bool_), [len(sentence.words) for sentence in sentences])


def whole_span_penalties(sentences: Sequence[Sentence], tree: Tree, run: Run) -> Scores | None:
    """Return a penalty for each arc that enters a span to keep whole, offset so that one such arc is free."""
    bias = np.zeros(tree.size, np.float32)
    for sentence, first in zip(sentences, tree.offsets.tolist(), strict=False):
        for span in whole_spans(sentence, run):
            start, second, end = tree.incoming[[first + span.start, first + span.start + 1, first + span.end]]
            heads = tree.heads[start:end]
            bias[start:end][(heads < span.start) | (heads >= span.end)] -= _PENALTY
            bias[start:second] += _PENALTY
    return bias if bias.any() else None


def given_heads(sentence: Sentence) -> Iterator[Given]:
    for i, head in enumerate(sentence.heads):
        if head is not None:
            place = "is the root" if head == ROOT else f"depends on word {head + 1}"
            yield f"word {i + 1} {sentence.words[i]!r} {place}", partial(_remove_annotation, "heads", i)


def given_labels(sentence: Sentence) -> Iterator[Given]:
    for i, label in enumerate(sentence.deprels):
        if label is not None:
            yield f"word {i + 1} {sentence.words[i]!r} is {label}", partial(_remove_annotation, "deprels", i)


def _remove_annotation(column: str, i: int, sentence: Sentence) -> None:
    getattr(sentence, column)[i] = None
