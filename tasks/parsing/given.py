"""What given heads and labels, whole spans and the user's rules demand of a tree."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from nlpstruct.arrays import Indices, Mask, Scores, owners_of
from nlpstruct.document import ROOT, Sentence
from nlpstruct.label_rules import LabelRule, can_obey, names_for
from nlpstruct.step import Given, Run
from nlpstruct.structures import Limit, Tree
from nlpstruct.whole import whole_spans

_TOLL = 30
_NO_ARCS = np.zeros(0, np.int64)


class Attachments:
    """One sentence's candidate arcs, and the heads that an output chose."""

    def __init__(self, sentence: Sentence, incoming: Indices, heads: Indices, chosen: list[int]) -> None:
        self._sentence, self._incoming, self._heads, self._chosen = sentence, incoming, heads, chosen

    def _arcs(self, words: Sequence[int], heads: Sequence[int], invert: bool = False) -> Indices:
        arcs = np.arange(self._incoming[0], self._incoming[-1])
        dependents = owners_of(self._incoming)
        return arcs[np.isin(dependents, words) & np.isin(self._heads[arcs], heads, invert=invert)]

    def split_spans(self, run: Run) -> Iterator[Limit]:
        """Only one word of a whole span has its head outside it."""
        for span in whole_spans(self._sentence, run):
            words = range(span.start, span.end)
            if sum(self._chosen[word] not in words for word in words) > 1:
                yield Limit(self._arcs(words, words, invert=True), _NO_ARCS, 1)

    def broken_rules(self, rules: Sequence[LabelRule]) -> Iterator[Limit]:
        """Labels come after arcs, so the tree must leave a way for the given ones to obey the rules."""
        labels = self._sentence.deprels
        if rules and any(labels):
            for head in set(self._chosen) - {ROOT}:
                children = [word for word, chosen in enumerate(self._chosen) if chosen == head]
                given = {word: names_for(label) for word in children if (label := labels[word])}
                if not can_obey(rules, list(given.values()), len(children) - len(given)):
                    # One of the labelled words must leave, or another word must join them.
                    others = [word for word in range(len(labels)) if word not in children]
                    helpful = others if can_obey(rules, list(given.values()), len(labels)) else []
                    yield Limit(self._arcs(list(given), [head]), self._arcs(helpful, [head]), len(given) - 1)


def bound_words(sentences: Sequence[Sentence], run: Run) -> Mask:
    """The words of the sentences of whose tree something is known. Those are pruned less."""
    bound = [
        s.heads.count(None) < len(s.words) or any(s.deprels) or bool(run.whole and whole_spans(s, run))
        for s in sentences
    ]
    return np.repeat(np.array(bound, np.bool_), [len(sentence.words) for sentence in sentences])


def whole_bias(sentences: Sequence[Sentence], tree: Tree, run: Run) -> Scores | None:
    """A toll on each arc into a whole span, and a refund for the one that every tree must have."""
    bias = np.zeros(tree.size, np.float32)
    for sentence, first in zip(sentences, tree.offsets.tolist(), strict=False):
        for span in whole_spans(sentence, run):
            start, second, end = tree.incoming[[first + span.start, first + span.start + 1, first + span.end]]
            bias[start:end] -= _TOLL * (
                (tree.heads[start:end] < span.start) | (tree.heads[start:end] >= span.end)
            )
            bias[start:second] += _TOLL
    return bias if bias.any() else None


def given_heads(sentence: Sentence) -> Iterator[Given]:
    for i, head in enumerate(sentence.heads):
        if head is not None:
            place = "is the root" if head == ROOT else f"depends on word {head + 1}"
            yield f"word {i + 1} {sentence.words[i]!r} {place}", partial(_forget, "heads", i)


def given_labels(sentence: Sentence) -> Iterator[Given]:
    for i, label in enumerate(sentence.deprels):
        if label is not None:
            yield f"word {i + 1} {sentence.words[i]!r} is {label}", partial(_forget, "deprels", i)


def _forget(column: str, i: int, sentence: Sentence) -> None:
    getattr(sentence, column)[i] = None
