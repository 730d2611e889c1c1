"""The parsing task: first the arcs, then their labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, ClassVar, Literal, NotRequired

from typing_extensions import TypedDict

from nlpstruct.batching import where
from nlpstruct.document import ROOT, Sentence
from nlpstruct.errors import UsageError
from nlpstruct.metrics import AttachmentMetric, Metric
from nlpstruct.metrics.confidence import Judged, judge_arcs
from nlpstruct.options import Option, TaskOptions
from nlpstruct.predictor import Predictor
from nlpstruct.scoring.linear import clusters
from nlpstruct.task import FILLED, LabelSet, Run, Step, Task, between
from nlpstruct.whole import whole_spans

from . import attributes, cascade, constraints, description
from .arcs import Arcs, erase_tree
from .labels import Labels

_DECODER_HELP = "The parser's decoder: eisner (projective trees) or cle (any tree)."


class _State(TypedDict):
    order: Annotated[int, between(1, 2)]
    decoder: Literal["cle", "eisner"]
    root: str
    labels: Annotated[LabelSet, FILLED]
    ruled_out: NotRequired[list[Annotated[int, between(0, description.ARC_TYPES - 1)]]]
    clusters: NotRequired[dict[str, str]]
    groups: list[str]


class Parsing(Task[Sentence]):
    name = "parsing"
    requires = ("tagging",)
    run_order = 2
    ranked_by_default = True
    training_options: ClassVar = {
        "decoder": Option(_DECODER_HELP),
        "order": Option(
            "Score single arcs (1), or pairs of arcs too (2). Default: 2, or with --encoder 1.", "N", int
        ),
    }
    prediction_options: ClassVar = {
        "decoder": Option(f"{_DECODER_HELP} Default: the one that it was trained with.", needs_task=False)
    }
    schema = _State

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        decoder, root, words = state["decoder"], state["root"], attributes.Attributes(state)
        predictors: list[Predictor[Any]]
        if state["order"] == 1:
            predictors = [Predictor(Arcs(decoder, root, words))]
        else:
            shortlist = cascade.Shortlist(root, words, state["ruled_out"])
            pruner = Predictor(shortlist)
            arcs = cascade.SecondOrderArcs(decoder, root, words, pruner, shortlist.plausible)
            predictors = [pruner, cascade.SecondOrderPredictor(arcs)]
        self.main = len(predictors) - 1
        self._labels = Labels(state["labels"], root, predictors[-1], words)
        self.predictors = [*predictors, Predictor(self._labels)]
        self.steps = [predictor.step for predictor in self.predictors]

    @classmethod
    def check_options(cls, options: TaskOptions, examples: Sequence[Sentence] = ()) -> None:
        constraints.tree_class(options.get("decoder") or "cle")
        if options.get("order") not in (None, 1, 2):
            raise UsageError("the parser's order is 1 or 2")
        if options.get("order") == 2 and options.encoder:
            raise UsageError("`order=2` is for linear features, and has no use with `encoder=`")
        if options.get("order") and options.init:
            raise UsageError("a model that is trained further keeps its order")

    @classmethod
    def build_state(cls, examples: Sequence[Sentence], options: TaskOptions) -> dict[str, Any]:
        order = options.get("order") or 2
        # An encoder's vectors already capture an arc's context, so the first order is enough.
        if options.encoder or options.local_only:
            order = 1
        decoder = options.get("decoder") or ("cle" if order == 1 else "eisner")
        if options.fine_tuning:  # Treebanks have crossing arcs, so the encoder trains over all trees.
            decoder = "cle"
        arcs = [arc for s in examples for arc in zip(s.heads, s.deprels, strict=True) if arc[1]]
        roots = Counter(label for head, label in arcs if head == ROOT)
        root = roots.most_common(1)[0][0] if roots else "root"
        labels = sorted({label for head, label in arcs if label and head != ROOT and label != root})
        state = {"order": order, "decoder": decoder, "root": root, "labels": labels or ["dep"]}
        return (
            state
            | clusters.state_from(options)
            | attributes.build_state(examples)
            | ({"ruled_out": cascade.rare_arc_types(examples)} if order == 2 else {})
        )

    @classmethod
    def merge_states(cls, old: dict[str, Any], new: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
        labels = sorted({*old["labels"], *new["labels"]} - {old["root"]})
        decoder = "cle" if options.fine_tuning else options.get("decoder") or old["decoder"]
        return old | {"labels": labels, "decoder": decoder}

    @classmethod
    def student_state(cls, state: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
        decoder = "cle" if options.fine_tuning else state["decoder"]
        return {
            "order": 1,
            "decoder": decoder,
            "root": state["root"],
            "labels": state["labels"],
            "groups": [],
        }

    @staticmethod
    def is_annotated(example: Sentence) -> bool:
        return any(head is not None for head in example.heads) or any(example.deprels)

    @classmethod
    def is_fully_annotated(cls, example: Sentence) -> bool:
        return None not in example.heads

    @staticmethod
    def erase(example: Sentence, run: Run) -> None:
        erase_tree(example)
        if example.deps:  # Enhanced dependencies, and their empty nodes, would contradict a new tree.
            example.deps = ["_"] * len(example)
            example.extra_rows = [(i, row) for i, row in example.extra_rows if "." not in row[0]]

    @classmethod
    def evaluation_metric(cls) -> Metric:
        return AttachmentMetric()

    @staticmethod
    def violations(example: Sentence) -> Iterator[str]:
        return constraints.violations(example)

    contradictions = violations

    def labels(self) -> dict[str, list[str]]:
        return {"relations": [self.state["root"], *self.state["labels"]]}

    def judge_confidences(
        self, gold: Sequence[Sentence], system: Sequence[Sentence]
    ) -> dict[str, tuple[Step[Any], Judged]]:
        return {"arcs": (self._labels, judge_arcs(gold, system))}

    def before_main_step(self, examples: Sequence[Sentence], run: Run) -> Sequence[Sentence]:
        """Decode a complete tree only to check it against the whole spans."""
        if run.confidence:
            for sentence in examples:
                sentence.confidences = None
        return where(examples, lambda sentence: None in sentence.heads or whole_spans(sentence, run))

    def after_main_step(self, examples: Sequence[Sentence], run: Run) -> None:
        decode_all = bool(run.rules.get(self._labels) or run.confidence)
        self.predictors[-1].predict(
            where(examples, lambda sentence: decode_all or None in sentence.deprels), run
        )
