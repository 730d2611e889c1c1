"""The role labelling task: first the predicates, then their arguments."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, NotRequired

from typing_extensions import TypedDict

from nlpstruct.batching import batches, where
from nlpstruct.document import Frame, Sentence
from nlpstruct.errors import UsageError
from nlpstruct.metrics import Metric, RoleMetric
from nlpstruct.metrics.confidence import Judged, judge_frames
from nlpstruct.options import Option, TaskOptions, parse_names
from nlpstruct.predictor import Predictor
from nlpstruct.roles import check_classes, is_core, split_label
from nlpstruct.semantics import head_words
from nlpstruct.task import Fit, LabelSet, Run, Step, Task, Violation, between
from nlpstruct.whole import whole_spans

from . import constraints, joint, lexicon, meanings
from .arguments import Arguments
from .constituents import ConstituentArguments, read_tree
from .lexicon import read_rolesets
from .predicates import NamedPredicates, PredicatePredictor, Predicates
from .relaxation import Relaxed
from .shortlist import LEAST_ODDS, Shortlist

logger = logging.getLogger(__name__)

_CANDIDATES = ("dependencies", "shortlist", "constituents")
_THRESHOLD = 0.4
"""An argument raises the expected F1 if its probability is over half that F1. Only models with an encoder
use it, since marginals would dominate the cost of the others."""
_UNLABELLED_CREDIT = 0.15
"""Tuned on dev data: it raises exact match on short sentences, and larger values lower F1."""


class _State(TypedDict):
    labels: LabelSet
    core: LabelSet
    focused: bool
    wide: bool
    constituents: bool
    least_odds: Annotated[float, between(1e-9, 1)] | None
    whole_chunks: bool
    threshold: Annotated[float, between(0, 1)] | None
    unlabelled_credit: Annotated[float, between(0, 1)]
    thematic_roles: NotRequired[dict[str, dict[str, str]]]
    meanings: NotRequired[LabelSet]
    senses: dict[str, list[tuple[str, str, str]]]
    roles: dict[str, dict[str, str]]
    named: bool
    verb_tags: list[str]
    head_words: bool
    own_argument: bool
    optional_verbs: bool
    unlinked: list[str]


class RoleLabelling(Task[Sentence]):
    name = "srl"
    requires = ("parsing",)
    also_train_on_gold_inputs = True
    run_order = 3
    sublayers = ("predicates",)
    training_options: ClassVar = {
        "rolesets": Option(
            "The inventory of rolesets that `corpus build` writes.", "FILE", parse=read_rolesets
        ),
        "core": Option(
            "The roles that a predicate has at most once. Default: ARG0 to ARG9.", "LABELS", parse=parse_names
        ),
        "candidates": Option(
            "Where the candidate arguments come from: dependencies (the default), a learned shortlist of "
            "those, which is faster, or the constituents of the trees in CoNLL-2005 or CoNLL-2012 files.",
            "KIND",
        ),
    }
    prediction_options: ClassVar = {
        "predicates": Option(
            "The only predicates to label, separated by commas: words, lemmas, phrases such as "
            "'give up', or rolesets such as attack.01.",
            "NAMES",
            parse=parse_names,
        ),
        "predicate_classes": Option(
            "Any of verbs, nouns, adjectives and auxiliaries. Default: all.", "CLASSES", parse=parse_names
        ),
        "arguments": Option(
            "Give the arguments as heads or as spans. Default: as the model's training data has them.", "KIND"
        ),
        "joint": Option(
            "Decode a sentence's predicates together, and with its noun chunks.",
            type=bool,
            flag="--joint/--no-joint",
        ),
    }
    schema = _State

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self._lexicon = lexicon.Lexicon(state)
        step = ConstituentArguments if state["constituents"] else Arguments
        pruners = [Predictor(Shortlist(state["wide"]))] if state["least_odds"] else []
        self._arguments = step(state, self._lexicon, *pruners)
        self.predictors = [
            PredicatePredictor(Predicates(self._lexicon)),
            *pruners,
            Predictor(self._arguments),
        ]
        self.main = len(self.predictors) - 1
        self.steps = [predictor.step for predictor in self.predictors]
        self._checked_rolesets: set[str] = set()

    @classmethod
    def check_options(cls, options: TaskOptions, examples: Sequence[Sentence] = ()) -> None:
        check_classes(options.get("predicate_classes") or ())
        head_words.check_conversion(options.get("arguments"))
        if (candidates := options.get("candidates")) not in (None, *_CANDIDATES):
            raise UsageError(f"unknown candidates {candidates!r}: choose from {', '.join(_CANDIDATES)}")
        if candidates == "shortlist" and head_words.has_head_words(examples):
            raise UsageError("a shortlist is for spans, and the data has head words")
        if candidates and options.init:
            raise UsageError("a model that is trained further keeps its kind of candidates")
        seen = {a.label for sentence in examples for frame in sentence.frames or () for a in frame.arguments}
        if examples and (unknown := [label for label in options.get("core") or () if label not in seen]):
            raise UsageError(
                f"the core role {unknown[0]!r} is not in the data, which has {', '.join(sorted(seen))}"
            )

    @classmethod
    def choose_options(
        cls, train: Sequence[Sentence], dev: Sequence[Sentence], options: TaskOptions, fit: Fit
    ) -> dict[str, Any]:
        """Choose nothing, but check the trees before any step trains, and report the relaxed constraints."""
        if options.get("candidates") == "constituents":
            for sentence in (*train, *dev):
                if sentence.frames:
                    read_tree(sentence)
        for description in _relaxed(train, options).descriptions():
            logger.info("srl: a constraint is relaxed, since in the training data %s", description)
        return {}

    @classmethod
    def build_state(cls, examples: Sequence[Sentence], options: TaskOptions) -> dict[str, Any]:
        seen = {a.label for sentence in examples for frame in sentence.frames or () for a in frame.arguments}
        labels = sorted(seen | {split_label(label)[1] for label in seen})
        relaxed, named = _relaxed(examples, options), options.get("core")
        if named is None:
            named = set(filter(is_core, labels)) - set(relaxed.repeated)
        inherited = None if options.get("rolesets") else options.inherited()
        has_heads = head_words.has_head_words(examples)
        state = {
            "labels": labels,
            "core": [label for label in labels if label in named],
            "focused": True,
            "whole_chunks": not has_heads and joint.chunks_stay_whole(examples),
            "head_words": has_heads,
            "own_argument": relaxed.own_argument,
            "optional_verbs": relaxed.optional_verbs,
            "unlinked": relaxed.unlinked,
            "constituents": options.get("candidates") == "constituents",
            "least_odds": LEAST_ODDS if options.get("candidates") == "shortlist" else None,
            "wide": options.encoder,  # Beside an encoder, more candidates and richer features cost little.
            "threshold": _THRESHOLD if options.encoder else None,
            "unlabelled_credit": _UNLABELLED_CREDIT if options.encoder else 0.0,
            **lexicon.build_state(examples, options.get("rolesets"), inherited),
        }
        if options.encoder:
            state["thematic_roles"] = meanings.thematic_roles(options.get("rolesets"))
        return state

    @classmethod
    def merge_states(cls, old: dict[str, Any], new: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
        if new["head_words"] and not old["head_words"]:
            raise UsageError(
                "the model labels spans, and the data has head words; see convert --arguments spans"
            )
        keys = ("labels", "core", "verb_tags", "unlinked")
        merged = {key: sorted({*old[key], *new[key]}) for key in keys}
        if "thematic_roles" in old:
            merged["meanings"] = meanings.names_in_order(old)
        senses = {word: list(map(tuple, entries)) for word, entries in old["senses"].items()}
        for word, entries in new["senses"].items():
            senses[word] = list(dict.fromkeys([*senses.get(word, ()), *map(tuple, entries)]))
        return (
            old
            | merged
            | {
                "senses": senses,
                "roles": old["roles"] | new["roles"],
                "named": old["named"] or new["named"],
            }
        )

    @classmethod
    def student_state(cls, state: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
        if state["head_words"] or state["constituents"]:
            return state
        return state | {"focused": True, "least_odds": LEAST_ODDS}

    @staticmethod
    def is_annotated(example: Sentence) -> bool:
        return example.frames is not None

    @staticmethod
    def erase(example: Sentence, run: Run) -> None:
        if "predicates" not in run.keep:
            example.frames = None
        for frame in example.frames or ():
            frame.arguments, frame.confidence, frame.complete = [], None, False
        example.partial_roles = example.frames is not None

    @classmethod
    def evaluation_metric(cls) -> Metric:
        return RoleMetric()

    @classmethod
    def optional_inputs(cls, options: Mapping[str, Any]) -> tuple[str, ...]:
        return ("chunking",) if options.get("joint") else ()

    @staticmethod
    def violations(example: Sentence) -> Iterator[str]:
        return _by_frame(constraints.violations, example)

    @staticmethod
    def contradictions(example: Sentence) -> Iterator[str]:
        """Report only overlaps, since gold frames sometimes break the other constraints."""
        return _by_frame(constraints.overlaps, example)

    def judge_confidences(
        self, gold: Sequence[Sentence], system: Sequence[Sentence]
    ) -> dict[str, tuple[Step[Any], Judged]]:
        predicates, arguments = judge_frames(gold, system)
        return {"predicates": (self.steps[0], predicates), "arguments": (self._arguments, arguments)}

    def given_inputs(self) -> list[str]:
        return ["phrase-structure trees with their tags"] if self.state["constituents"] else []

    def labels(self) -> dict[str, list[str]]:
        return {"roles": self.state["labels"], "core roles": self.state["core"]}

    def candidate_recall(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float | None:
        if head_words.has_head_words(gold) and not self.state["head_words"]:
            return None
        examples = [sentence.copy() for sentence in system]
        for example, gold_sentence in zip(examples, gold, strict=True):
            example.frames = gold_sentence.frames
        counts = [self._arguments.count_recalled(batch) for batch in batches(examples, len)]
        total = sum(gold_count for _, gold_count in counts)
        return 100 * sum(reached for reached, _ in counts) / total if total else None

    def before_main_step(self, examples: Sequence[Sentence], run: Run) -> Sequence[Sentence]:
        for frame in (frame for sentence in examples for frame in sentence.frames or ()):
            frame.functions = self._lexicon.roles.get(frame.roleset, {})
        if run.confidence:
            for sentence in examples:
                for frame in sentence.frames or ():
                    frame.confidence = 1.0 if frame.roleset or not sentence.partial_roles else None
                    for argument in frame.arguments:
                        argument.confidence = 1.0
        self._find_predicates(where(examples, lambda s: s.frames is None or s.partial_roles), run)
        # Complete frames are decoded only to check them against the rules and the whole spans.
        return where(
            examples, lambda s: s.partial_roles or run.rules.get(self._arguments) or whole_spans(s, run)
        )

    def after_main_step(self, examples: Sequence[Sentence], run: Run) -> None:
        if kind := run.options.get("arguments"):
            for sentence in examples:
                head_words.CONVERSIONS[kind](sentence)

    def _find_predicates(self, sentences: Sequence[Sentence], run: Run) -> None:
        """Add the predicates that the options ask for. Given predicates always stay."""
        given = [{frame.predicate for frame in sentence.frames or ()} for sentence in sentences]
        names, classes = run.options.get("predicates"), run.options.get("predicate_classes")
        named = None if names is None else NamedPredicates(names)
        if named:
            self._warn_of_unknown(named.rolesets)
            if not named.rolesets and not named.phrases:
                run = replace(run, keep=run.keep | {"predicates"})
            for sentence in sentences:
                if sentence.frames is None:
                    named.mark_words(sentence)
        self.predictors[0].predict(sentences, run)
        if named is None and classes is None:
            return

        def is_wanted(frame: Frame) -> bool:
            return (classes is None or frame.predicate_class in classes) and (
                not named or named.selects(frame)
            )

        for sentence, kept in zip(sentences, given, strict=True):
            sentence.frames = [f for f in sentence.frames or () if f.predicate in kept or is_wanted(f)]

    def _warn_of_unknown(self, rolesets: set[str]) -> None:
        if unchecked := rolesets - self._checked_rolesets:
            self._checked_rolesets |= unchecked
            known = {entry[0].lower() for entries in self.state["senses"].values() for entry in entries}
            for roleset in sorted(unchecked - known):
                stem = roleset.rpartition(".")[0] + "."
                similar = ", ".join(sorted(name for name in known if name.startswith(stem)))
                message = "the model does not know the roleset %s%s"
                logger.warning(message, roleset, similar and f"; it has {similar}", extra={"once": True})


def _relaxed(examples: Sequence[Sentence], options: TaskOptions) -> Relaxed:
    """Return the constraints that the data does not obey. Core roles that the user names stay unique."""
    relaxed = Relaxed.in_corpus(examples)
    return relaxed if options.get("core") is None else relaxed._replace(repeated=[])


def _by_frame(check: Callable[[Frame], Iterator[str]], sentence: Sentence) -> Iterator[str]:
    for frame in sentence.frames or ():
        for violation in check(frame):
            place = f"{frame.roleset or frame.text} at word {frame.predicate + 1}"
            yield Violation.at(frame.predicate, f"{place}: {violation}")
