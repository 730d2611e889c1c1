"""One learned decision of a task, and how it predicts under what the user knows."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores, owners_of, within
from nlpstruct.errors import Infeasible, InputError, OutOfTime
from nlpstruct.label_rules import LabelRule, matching
from nlpstruct.learning import Settings
from nlpstruct.scoring import Block, Head, Problem, Scorer
from nlpstruct.scoring.calibration_curve import Curve
from nlpstruct.scoring.hidden_states import blocks_with_states, problem_with_states
from nlpstruct.structures import Limit, Search
from nlpstruct.structures.ilp import TIME_LIMIT

Example = TypeVar("Example")
logger = logging.getLogger(__name__)


@dataclass
class Run:
    """The conditions of one pass of prediction.

    Attributes:
        keep: the layers whose annotation in the input stands.
        options: choices that only a task understands, such as the parser's decoder.
        inference: whether decoders enforce the constraints. Without it, each decision is made alone.
        illegal: the `id` of each example whose output broke a constraint, without inference.
        rules: for each step, the user's rules for its task.
        whole: the layers of `Sentence.spans` whose spans must stay whole.
        time_limit: the seconds that the solver has for one step of one example.
        confidence: whether to give each decision its probability.
        alternatives: whether runners-up are wanted, so that pruning should leave more.
    """

    keep: frozenset[str] = frozenset()
    options: Mapping[str, Any] = field(default_factory=dict)
    inference: bool = True
    illegal: set[int] = field(default_factory=set)
    rules: Mapping["Step[Any]", Sequence[LabelRule]] = field(default_factory=dict)
    whole: tuple[str, ...] = ()
    time_limit: float = TIME_LIMIT
    confidence: bool = False
    alternatives: bool = False


class Labelled(NamedTuple):
    """Where rules apply: the array of labels, and for each row its scope (or -1) and its example."""

    array: str
    scopes: Indices
    examples: Indices


Given = tuple[str, Callable[[Any], None]]
"""Something that an example says, in words, and a function that takes it out of a copy."""


class Step(ABC, Generic[Example]):
    """One learned decision of a task, such as the arcs of a tree, or their labels.

    Attributes:
        name: its key in a model file.
        metric: what `measure` measures.
        cross_validated: whether later tasks read what it writes.
        prunes: whether it only serves another step, by its log-odds. It is then a local softmax.
        blended: whether an encoder's scores have those of the linear features added.
        refined: the array of a chain, a segmentation or a hierarchy whose labels may have `hidden` states.
        columns: for each column of labels, the names by which rules know it. Empty if they do not apply.
        scope: where a rule counts labels, in words.
        sharpness: the factor that makes scores into log-probabilities.
        trained_sharpness: that factor as training left it, for `gains`: calibrating again changes no answer.
        curve: what calibrates those probabilities.
    """

    name: ClassVar[str]
    metric: ClassVar[str]
    cross_validated: ClassVar[bool] = True
    prunes: ClassVar[bool] = False
    blended: ClassVar[bool] = False
    refined: ClassVar[str | None] = None
    scope: ClassVar[str] = "in a sentence"
    columns: Sequence[Collection[str]] = ()
    scorer: Scorer
    hidden = 1
    sharpness = trained_sharpness = 1.0
    curve = Curve()

    @abstractmethod
    def blocks(self) -> dict[str, Block]:
        """The features of a new model, for each array of the structure."""

    def widths(self) -> dict[str, int]:
        """How many labels each array has, to check a model file. Override it where `blocks` is slow."""
        return {name: block.labels for name, block in self.blocks().items()}

    def heads(self) -> dict[str, Head]:
        """How an encoder scores each array. By default it reads the words that the templates point at.

        A step without heads keeps its linear features.
        """
        pointers = {name: block.templates.pointers for name, block in self.blocks().items()}
        return {name: Head(words, product=64 * (len(words) > 1)) for name, words in pointers.items()}

    @abstractmethod
    def pose(self, examples: Sequence[Example], run: Run) -> Problem:
        """The problem for a batch. Annotation that the examples hold is compatible, and never pruned."""

    @abstractmethod
    def write(self, examples: Sequence[Example], problem: Problem, parts: Indices) -> None:
        """Fill in what the examples leave open. They may be copies of those that were posed."""

    @abstractmethod
    def erase(self, example: Example) -> None:
        """Take out what this step writes."""

    @abstractmethod
    def measure(self, gold: Sequence[Example], system: Sequence[Example]) -> float:
        """A score that rises with quality, for early stopping."""

    def lessons(self, examples: Sequence[Any]) -> Sequence[Example]:
        """What this step can learn from, given the task's annotated examples."""
        return examples

    def exercises(self, lessons: Sequence[Example]) -> Sequence[Example]:
        """What the updates are made on, where a lesson is too large for one."""
        return lessons

    def variations(self, lessons: Sequence[Example]) -> Sequence[Example]:
        """Altered copies of the training lessons, to be learned beside them."""
        return ()

    def settings(self, settings: Settings) -> Settings:
        """How this step is trained, when its task is trained so."""
        if self.prunes:
            return Settings(
                "local", min(settings.epochs, 2), seed=settings.seed, scores="softmax", batch=settings.batch
            )
        return settings

    def unpruned(self, example: Example, problem: Problem, run: Run) -> Problem | None:
        """A wider problem for an example whose search came up empty, or None if there is none."""
        return None if problem.allowed is None else replace(problem, allowed=None)

    def labelled(self, examples: Sequence[Example], problem: Problem) -> Labelled:
        """By default the labels are the first array's, and each member is an example and a scope."""
        members = owners_of(problem.structure.offsets)
        return Labelled(next(iter(problem.structure.shapes)), members, members)

    def limits(
        self, examples: Sequence[Example], problem: Problem, parts: Indices, run: Run
    ) -> Iterator[tuple[int, Limit]]:
        """Constraints beyond the structure's that an output breaks, each with the number of its example."""
        if self.columns and (rules := [rule for rule in run.rules.get(self, ()) if rule.most != 0]):
            array, scopes, owners = self.labelled(examples, problem)
            labels, start = problem.structure.labels(parts, array), problem.structure.starts[array]
            for rule in rules:
                for row, (plus, minus, most) in rule.limits(labels, scopes, self.columns):
                    yield owners[row], Limit(start + plus, start + minus, most)

    def givens(self, example: Example, run: Run) -> Iterator[Given]:
        """What binds this step, so that a contradiction can be named. The example is a copy."""
        return iter(())

    def gains(self, problem: Problem, scores: Scores) -> Scores:
        """What prediction maximises, given the masked scores. By default it is the likeliest output."""
        return scores

    def weigh(
        self, examples: Sequence[Example], problem: Problem, parts: Indices, chances: Reals, run: Run
    ) -> None:
        """Give what `write` wrote its confidence. `chances` has each part's probability, 1 if given."""

    @property
    def weighs(self) -> bool:
        return type(self).weigh is not Step.weigh and not self.prunes

    def with_states(self, blocks: dict[str, Block]) -> dict[str, Block]:
        """The blocks, and those of the hidden states."""
        if self.hidden > 1 and self.refined in blocks:
            return blocks_with_states(blocks, self.refined, self.hidden)
        return blocks

    def problem(self, examples: Sequence[Example], run: Run) -> Problem:
        """`pose`, with the hidden states and without the labels that rules forbid."""
        problem = self.pose(examples, run)
        forbidden = [label for rule in run.rules.get(self, ()) if rule.most == 0 for label in rule.labels]
        if forbidden and self.columns:
            array, scopes, _ = self.labelled(examples, problem)
            mask = (
                np.ones(problem.structure.size, np.bool_)
                if problem.compatible is None
                else problem.compatible
            )
            problem.structure.view(mask, array)[scopes >= 0] &= ~matching(forbidden, self.columns)
            problem.compatible = mask
        return problem_with_states(problem, self.hidden) if self.hidden > 1 else problem

    def answer(self, problem: Problem, scorer: Scorer, inference: bool = True) -> Indices:
        """The best output that agrees with the annotation."""
        decode = problem.structure.best if inference else problem.structure.best_locally
        return decode(self._masked(problem, scorer.score(problem)))

    def predict(self, examples: Sequence[Example], run: Run) -> None:
        """Annotate the examples in place."""
        alone = examples
        if len(examples) > 1 and run.inference:
            problem = self.problem(examples, run)
            scores = self._masked(problem, self.scorer.score(problem))
            try:
                parts = problem.structure.best(self.gains(problem, scores))
            except (Infeasible, OutOfTime):
                # Alone, the example at fault can be retried or named.
                self.predict(examples[: len(examples) // 2], run)
                return self.predict(examples[len(examples) // 2 :], run)
            if not (faulty := {number for number, _ in self.limits(examples, problem, parts, run)}):
                return self._finish(examples, problem, scores, parts, run)
            alone = [examples[number] for number in sorted(faulty)]
            self.predict([one for number, one in enumerate(examples) if number not in faulty], run)
        for example in alone:
            if run.inference:
                problem, scores, [(parts, _)] = self._search(example, run, 1)
            else:
                problem = self.problem([example], run)
                parts = problem.structure.best_locally(
                    scores := self._masked(problem, self.scorer.score(problem))
                )
                if not problem.structure.is_legal(parts):
                    run.illegal.add(id(example))
            self._finish([example], problem, scores, parts, run)
        return None

    def k_best(self, example: Any, count: int, run: Run) -> Iterator[tuple[Example, float]]:
        """Copies of an example with each of its best answers, and their scores."""
        problem, scores, answers = self._search(example, replace(run, alternatives=True), count)
        for parts, score in sorted(answers, key=lambda answer: -answer[1]):  # A decoder may be inexact.
            self._finish([twin := example.copy()], problem, scores, parts, run)
            yield twin, self.sharpness * score

    def search(self, example: Example, problem: Problem, run: Run) -> Search:
        """The search for one example's outputs within the step's limits."""

        def broken(parts: Indices) -> list[Limit]:
            return [limit for _, limit in self.limits([example], problem, parts, run)]

        return Search(problem.structure, broken, run.time_limit)

    def chances(self, problem: Problem, scores: Scores) -> Reals:
        """Each part's marginal. It is exactly 1 only for a local decision that is given."""
        chances = np.minimum(problem.structure.marginals(self.sharpness * scores)[1], 1 - 1e-9)
        if problem.compatible is not None:
            options = np.flatnonzero(problem.compatible)
            first, end = np.searchsorted(options, problem.structure.groups())
            chances[options[first[end - first == 1]]] = 1
        return chances

    def _masked(self, problem: Problem, scores: Scores) -> Scores:
        if problem.bias is not None:
            scores = scores + problem.bias / np.float32(self.sharpness)
        return within(problem.compatible, within(problem.allowed, scores))

    def _finish(
        self, examples: Sequence[Example], problem: Problem, scores: Scores, parts: Indices, run: Run
    ) -> None:
        self.write(examples, problem, parts)
        if run.confidence and self.weighs:
            self.weigh(examples, problem, parts, self.chances(problem, scores), run)

    def _search(
        self, example: Example, run: Run, count: int
    ) -> tuple[Problem, Scores, list[tuple[Indices, float]]]:
        place = getattr(example, "source", None), getattr(example, "line", None)
        late = f"the solver ran into its time limit of {run.time_limit:g} s on the {self.name}"
        try:
            problem, scores, answers, proven = self._attempt(example, run, count)
            if not answers:
                raise InputError(self._conflict(example, run), *place)
        except OutOfTime:
            raise InputError(f"{late}, and found none that obey the rules; raise the limit", *place) from None
        if not proven:
            logger.warning(
                "%s", InputError(f"{late}; they obey the rules, but better ones may exist", *place)
            )
        return problem, scores, answers

    def _attempt(
        self, example: Example, run: Run, count: int
    ) -> tuple[Problem, Scores, list[tuple[Indices, float]], bool]:
        problem = self.problem([example], run)
        for attempt in range(2):
            search, scores = (
                self.search(example, problem, run),
                self._masked(problem, self.scorer.score(problem)),
            )
            answers = list(islice(search.k_best(self.gains(problem, scores)), count))
            if answers or attempt or (wider := self.unpruned(example, problem, run)) is None:
                break
            problem = wider
        return problem, scores, answers, search.proven

    def _conflict(self, example: Any, run: Run) -> str:
        """Drop each given fact and rule that the contradiction can do without, and name the rest."""
        example, rules, named = example.copy(), list(run.rules.get(self, ())), []

        def contradicts(
            one: Example, some: Sequence[LabelRule], options: Mapping[str, Any] = run.options
        ) -> bool:
            try:
                return not self._attempt(one, replace(run, rules={self: some}, options=options), 1)[2]
            except OutOfTime:
                return False

        for words, drop in list(self.givens(example, run)):
            drop(trial := example.copy())
            if contradicts(trial, rules):
                example = trial
            else:
                named.append(words)
        for rule in list(rules):
            if contradicts(example, fewer := [other for other in rules if other is not rule]):
                rules = fewer
        for rule in rules:
            named.append(f"the rule '{rule}'" if rule.most == 0 else f"the rule '{rule}' {self.scope}")
        for name, value in run.options.items():
            if value and not contradicts(example, rules, {**run.options, name: None}):
                option = f"--{name} {value}" if isinstance(value, str) else f"--{name}"
                named.append(f"the option {option}")
        return f"no legal {self.name} agree with " + (
            "all of: " + "; ".join(named) if named else "what is given"
        )
