"""What the steps after the chain of tags share: each picks one of a word's candidate labels."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import compress, count
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np

from nlpstruct.arrays import Indices
from nlpstruct.document import Sentence
from nlpstruct.metrics import score_tagging
from nlpstruct.scoring import Items, Problem, Table
from nlpstruct.scoring.words import Memo, flatten, kept_tags
from nlpstruct.structures import Choice
from nlpstruct.task import Run, Step, fill


class Refinement(Step[Sentence]):
    """Fills the sentences' `column`. A word's candidates depend on its values in the columns `inputs`."""

    metric = "accuracy"
    column: ClassVar[str]
    inputs: ClassVar[tuple[str, ...]]

    def __init__(self, labels: list[str]) -> None:
        self.labels = labels
        self._label_ids = {label: number for number, label in enumerate(labels)}
        self._candidates = Memo(self._find_candidates)

    @abstractmethod
    def _find_candidates(self, word: tuple[Any, ...]) -> tuple[str | None, bytes]:
        """Return a word's first candidate and, if it has more, the masks of allowed and compatible labels.

        `word` has the values of `inputs`, and then the given label or None.
        """

    @abstractmethod
    def _table(self, examples: Sequence[Sentence]) -> Table: ...

    def widths(self) -> dict[str, int]:
        return {"options": len(self.labels)}

    def training_examples(self, examples: Sequence[Sentence]) -> list[Sentence]:
        return [s for s in examples if getattr(s, self.column).count(None) < len(s)]

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        """Score only the ambiguous words. `Problem.notes` holds every word's first candidate."""
        columns = (flatten(map(attrgetter(name), examples)) for name in (*self.inputs, self.column))
        candidates = list(map(self._candidates.__getitem__, zip(*columns, strict=True)))
        rows = [row for _, row in candidates]
        here = np.fromiter(compress(count(), rows), np.int64)
        masks = np.frombuffer(b"".join(rows), np.bool_).reshape(len(here), 2, len(self.labels))
        return Problem(
            Choice(np.arange(len(here) + 1), len(self.labels)),
            {"options": Items.of(self._table(examples), {"here": here})},
            allowed=masks[:, 0].flatten(),
            compatible=masks[:, 1].flatten(),
            notes=[first for first, _ in candidates],
            given_tags=kept_tags(examples, run.keep),
        )

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        values = list(problem.notes)
        words, labels = problem.items["options"].values[0].tolist(), (parts % len(self.labels)).tolist()
        for word, label in zip(words, labels, strict=True):
            values[word] = self.labels[label]
        fill(map(attrgetter(self.column), examples), values)

    def erase(self, example: Sentence) -> None:
        setattr(example, self.column, [None] * len(example))

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return score_tagging(gold, system)[self.column] or 0.0
