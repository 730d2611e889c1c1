"""The parsing task: first the arcs, then their labels."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Literal, NotRequired, TypedDict

from nlpstruct.document import ROOT, Sentence
from nlpstruct.errors import UsageError
from nlpstruct.metrics import score_parsing
from nlpstruct.metrics.confidence import Judged, judge_arcs
from nlpstruct.scoring.linear import clusters
from nlpstruct.task import FILLED, LabelSet, Run, Step, Task, between
from nlpstruct.whole import whole_spans

from . import cascade, constraints, description
from .arcs import Arcs, erase_tree
from .labels import Labels


class _State(TypedDict):
    order: NotRequired[Literal[1, 2]]
    decoder: Literal["cle", "eisner"]
    root: str
    labels: Annotated[LabelSet, FILLED]
    ruled_out: NotRequired[list[Annotated[int, between(0, description.KINDS - 1)]]]
    clusters: NotRequired[dict[str, str]]


class Parsing(Task[Sentence]):
    name = "parsing"
    requires = ("tagging",)
    schema = _State

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        decoder, root, words = state["decoder"], state["root"], clusters.Clusters(state)
        if state.get("order", 1) == 1:
            arcs = Arcs(decoder, root, words)
            self.steps = [arcs]
        else:
            shortlist = cascade.Shortlist(root, words, state["ruled_out"])
            arcs = cascade.SecondOrderArcs(decoder, root, words, shortlist)
            self.steps, self.main = [shortlist, arcs], 1
        self._labels = Labels(state["labels"], root, arcs, words)
        self.steps = [*self.steps, self._labels]

    @classmethod
    def check(cls, options: Mapping[str, Any], examples: Sequence[Sentence] = ()) -> None:
        constraints.tree_class(options.get("decoder") or "cle")
        if options.get("order") not in (None, 1, 2):
            raise UsageError("the parser's order is 1 or 2")

    @classmethod
    def survey(cls, examples: Sequence[Sentence], options: Mapping[str, Any]) -> dict[str, Any]:
        order = options.get("order") or 2
        decoder = options.get("decoder") or ("cle" if order == 1 else "eisner")
        arcs = [arc for s in examples for arc in zip(s.heads, s.deprels, strict=True) if arc[1]]
        roots = Counter(label for head, label in arcs if head == ROOT)
        root = roots.most_common(1)[0][0] if roots else "root"
        labels = sorted({label for head, label in arcs if label and head != ROOT and label != root})
        state = {"order": order, "decoder": decoder, "root": root, "labels": labels or ["dep"]}
        return (
            state
            | clusters.state_from(options)
            | ({"ruled_out": cascade.survey(examples)} if order == 2 else {})
        )

    @classmethod
    def merge(cls, old: dict[str, Any], new: dict[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
        labels = sorted({*old["labels"], *new["labels"]} - {old["root"]})
        return old | {"labels": labels, "decoder": options.get("decoder") or old["decoder"]}

    @staticmethod
    def is_annotated(example: Sentence) -> bool:
        return any(head is not None for head in example.heads) or any(example.deprels)

    @staticmethod
    def erase(example: Sentence, run: Run) -> None:
        erase_tree(example)

    @staticmethod
    def score(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Any]:
        return score_parsing(gold, system)

    @staticmethod
    def violations(example: Sentence) -> Iterator[str]:
        return constraints.violations(example)

    contradictions = violations

    def labels(self) -> dict[str, list[str]]:
        return {"relations": [self.state["root"], *self.state["labels"]]}

    def judge(
        self, gold: Sequence[Sentence], system: Sequence[Sentence]
    ) -> dict[str, tuple[Step[Any], Judged]]:
        return {"arcs": (self._labels, judge_arcs(gold, system))}

    def before(self, examples: Sequence[Sentence], run: Run) -> Sequence[Sentence]:
        """A tree that is all given is decoded only to hold it against the whole spans."""
        if run.confidence:
            for sentence in examples:
                sentence.confidences = None
        return [sentence for sentence in examples if None in sentence.heads or whole_spans(sentence, run)]

    def after(self, examples: Sequence[Sentence], run: Run) -> None:
        checked = bool(run.rules.get(self._labels) or run.confidence)
        self._labels.predict([sentence for sentence in examples if checked or None in sentence.deprels], run)
