"""Corpus statistics, and checks of a corpus against the tasks' constraints."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path

from nlpstruct import formats
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.model import Model
from nlpstruct.task import Violation, task_class

_TASKS = ("tagging", "chunking", "parsing", "srl")
_COLUMNS = ("lemmas", "upos", "xpos", "feats", "heads", "deprels")


@dataclass
class Counts:
    """The statistics of a corpus. `covered` counts, for each layer, the sentences that have it in full."""

    documents: int = 0
    sentences: int = 0
    words: int = 0
    predicates: int = 0
    trees: int = 0
    crossing_trees: int = 0
    crossing_arcs: int = 0
    covered: dict[str, int] = field(default_factory=lambda: dict.fromkeys((*_COLUMNS, "chunks", "roles"), 0))
    labels: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def add(self, sentence: Sentence) -> None:
        self.sentences += 1
        self.words += len(sentence)
        self.predicates += len(sentence.frames or ())
        for column in _COLUMNS:
            self.covered[column] += None not in getattr(sentence, column)
        self.covered["chunks"] += sentence.chunks is not None
        self.covered["roles"] += sentence.frames is not None and not sentence.partial_roles
        other_layers = [f"spans[{name}]" for name in sentence.spans]
        if sentence.chunks is None and sentence.partial_chunks:
            other_layers.append("partial chunks")
        for layer in other_layers:
            self.covered[layer] = self.covered.get(layer, 0) + 1
        for column in ("upos", "xpos", "deprels"):
            self.labels[column].update(filter(None, getattr(sentence, column)))
        self.labels["chunks"].update(chunk.label for chunk in sentence.chunks or ())
        self.labels["roles"].update(a.label for frame in sentence.frames or () for a in frame.arguments)
        crossing = _count_crossing_arcs(sentence.heads)
        self.trees += any(head is not None for head in sentence.heads)
        self.crossing_trees += crossing > 0
        self.crossing_arcs += crossing


@dataclass
class _CollectingReadOptions(formats.ReadOptions):
    """Collects the errors of malformed sentences instead of logging them."""

    errors: list[InputError] = field(default_factory=list)

    def skip_or_raise(self, error: InputError) -> None:
        self.skipped += 1
        self.errors.append(error)


class Checker:
    """Checks files one by one, and sums their counts. `model` supplies each roleset's roles."""

    def __init__(self, reading: formats.ReadOptions, model: str) -> None:
        self.counts = Counts()
        self._reading = reading
        self._model = model

    def check(self, path: str | Path) -> list[InputError]:
        """Return a file's errors, in line order."""
        reading = _CollectingReadOptions(**vars(self._reading))
        try:
            source = formats.open_input(path, reading)
            format = str(source.format)
            for number, sentence in enumerate(formats.parse(source, reading)):
                self.counts.documents += sentence.new_document or number == 0
                self.counts.add(sentence)
                for cause in self._violations(sentence):
                    line = _violation_line(sentence, cause, format)
                    reading.errors.append(InputError(cause, source.name, line))
        except InputError as error:
            reading.errors.append(error)
        return sorted(reading.errors, key=lambda error: error.line or 0)

    def _violations(self, sentence: Sentence) -> Iterator[str]:
        for frame in sentence.frames or ():
            if frame.roleset:
                frame.functions = self._rolesets.get(frame.roleset, {})
        for task in map(task_class, _TASKS):
            if task.is_annotated(sentence):
                yield from task.violations(sentence)

    @cached_property
    def _rolesets(self) -> Mapping[str, Mapping[str, str]]:
        model = Model.open(self._model)
        model.require(["srl"])
        rolesets: Mapping[str, Mapping[str, str]] = model.description("srl")["state"]["roles"]
        return rolesets


def _violation_line(sentence: Sentence, violation: str, format: str) -> int | None:
    """Return the line of the word at fault, or else that of the sentence."""
    if sentence.line is None or format == "jsonl" or not isinstance(violation, Violation):
        return sentence.line
    word = violation.word
    if format != "conllu":
        return sentence.line + word
    extra = sum(before <= word for before, _ in sentence.extra_rows)
    return sentence.line + len(sentence.comments) + extra + word


def _count_crossing_arcs(heads: Sequence[int | None]) -> int:
    """Count the arcs that cross another. The root's arc starts to the left of the first word."""
    arcs = sorted((min(i, head), max(i, head)) for i, head in enumerate(heads) if head is not None)
    crossing = set()
    for left, right in combinations(arcs, 2):
        if left[0] < right[0] < left[1] < right[1]:
            crossing |= {left, right}
    return len(crossing)
