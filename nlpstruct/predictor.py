"""Predicting with one step: scoring, constrained search, k-best lists and confidences."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Generic, NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores, apply_mask
from nlpstruct.errors import Infeasible, InputError, OutOfTime
from nlpstruct.label_rules import LabelRule, matching
from nlpstruct.scoring import Block, NeuralScorer, Problem, Scorer
from nlpstruct.scoring.hidden_states import blocks_with_states, problem_with_states
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.step import Example, Run, Step
from nlpstruct.structures import Hidden, Limit, Search

logger = logging.getLogger(__name__)


class _SearchResult(NamedTuple):
    problem: Problem
    scores: Scores
    outputs: list[tuple[Indices, float]]
    optimal: bool


class Predictor(Generic[Example]):
    """A step, with all that training or a model file gives it.

    Attributes:
        scorer: what scores the parts. It is missing until the step is trained or loaded.
        hidden: the number of hidden sub-states of each label.
        averages_states: whether an output scores its expectation over the hidden states, as in PoMEN.
        calibration: how the scores become probabilities.
    """

    scorer: Scorer

    def __init__(self, step: Step[Example]) -> None:
        self.step = step
        self.hidden = 1
        self.averages_states = False
        self.calibration = Calibration()

    @property
    def has_confidences(self) -> bool:
        return type(self.step).set_confidences is not Step.set_confidences and not self.step.prunes

    def with_hidden_states(self, blocks: dict[str, Block]) -> dict[str, Block]:
        """Add the feature blocks of the hidden states, if there are any."""
        if self.hidden > 1 and self.step.refined in blocks:
            return blocks_with_states(blocks, self.step.refined, self.hidden)
        return blocks

    def build_problem(self, examples: Sequence[Example], run: Run) -> Problem:
        """Return the step's problem, with the hidden states and without the labels that rules forbid."""
        step, scorer = self.step, getattr(self, "scorer", None)
        if isinstance(scorer, NeuralScorer) and scorer.linear is None:
            problem = step.problem_for_heads(examples, run)
        else:
            problem = step.build_problem(examples, run)
        forbidden = [label for rule in run.rules.get(step, ()) if rule.most == 0 for label in rule.labels]
        if forbidden and step.columns:
            array, scopes, _ = step.rule_scopes(examples, problem)
            if problem.compatible is None:
                problem.compatible = np.ones(problem.structure.size, np.bool_)
            labels = problem.structure.view(problem.compatible, array)
            labels[scopes >= 0] &= ~matching(forbidden, step.columns)
        return problem_with_states(problem, self.hidden) if self.hidden > 1 else problem

    def score(self, problem: Problem, scorer: Scorer | None = None) -> Scores:
        """Return the scores of the parts, as prediction uses them."""
        scores = (scorer or self.scorer).score(problem)
        if self.averages_states and isinstance(problem.structure, Hidden):
            return problem.structure.averaged_scores(scores)
        return scores

    def masked_scores(self, problem: Problem, scorer: Scorer | None = None) -> Scores:
        """Score the parts, and forbid those that are pruned or that contradict the annotation."""
        scores = self.score(problem, scorer)
        if problem.bias is not None:
            scores = scores + problem.bias / np.float32(self.calibration.inverse_temperature)
        return apply_mask(problem.compatible, apply_mask(problem.allowed, scores))

    def marginals(self, problem: Problem, scores: Scores, inverse_temperature: float) -> Reals:
        """Return each part's marginal. It is exactly 1 only for a local decision that is given."""
        marginals = np.minimum(problem.structure.marginals(inverse_temperature * scores)[1], 1 - 1e-9)
        if problem.compatible is not None:
            options = np.flatnonzero(problem.compatible)
            first, end = np.searchsorted(options, problem.structure.groups())
            marginals[options[first[end - first == 1]]] = 1
        return marginals

    def predict(self, examples: Sequence[Example], run: Run) -> int:
        """Annotate the examples in place. Return how many outputs are illegal, which with inference is 0."""
        if not run.inference:
            return self._predict_locally(examples, run) if examples else 0
        if examples:
            self._predict_batch(examples, run)
        return 0

    def k_best(self, example: Any, k: int, run: Run) -> Iterator[tuple[Example, float]]:
        """Yield a copy of the example with each of its k best outputs, and that output's score."""
        problem, scores, outputs, _ = self._search_or_explain(example, replace(run, alternatives=True), k)
        for parts, score in sorted(outputs, key=lambda output: -output[1]):  # A decoder may be inexact.
            copy = example.copy()
            self._write([copy], problem, scores, parts, run)
            yield copy, self.calibration.inverse_temperature * score

    def search(self, example: Example, problem: Problem, run: Run) -> Search:
        """Return the search for one example's outputs under the user's rules and the step's limits."""

        def broken_limits(parts: Indices) -> list[Limit]:
            return [limit for _, limit in self._broken_limits([example], problem, parts, run)]

        return Search(problem.structure, broken_limits, run.time_limit)

    def _predict_locally(self, examples: Sequence[Example], run: Run) -> int:
        """Make each decision independently, and return how many of the outputs are illegal."""
        problem = self.build_problem(examples, run)
        scores = self.masked_scores(problem)
        parts = problem.structure.best_locally(scores)
        is_legal = problem.structure.is_legal(parts)
        if not is_legal and len(examples) > 1:
            return sum(self._predict_locally([example], run) for example in examples)
        self._write(examples, problem, scores, parts, run)
        return int(not is_legal)

    def _predict_batch(self, examples: Sequence[Example], run: Run) -> None:
        """Decode a batch at once. Only the examples that break a limit need a search of their own."""
        problem = self.build_problem(examples, run)
        scores = self.masked_scores(problem)
        try:
            parts = problem.structure.best(self.step.decoding_scores(problem, scores, self.calibration))
        except (Infeasible, OutOfTime):
            # Bisect, until the example at fault is alone and can be retried or named.
            if len(examples) == 1:
                self._predict_by_search(examples[0], run)
            else:
                self._predict_batch(examples[: len(examples) // 2], run)
                self._predict_batch(examples[len(examples) // 2 :], run)
            return
        failed = {number for number, _ in self._broken_limits(examples, problem, parts, run)}
        if not failed:
            self._write(examples, problem, scores, parts, run)
            return
        self.predict([example for number, example in enumerate(examples) if number not in failed], run)
        for number in sorted(failed):
            self._predict_by_search(examples[number], run)

    def _predict_by_search(self, example: Example, run: Run) -> None:
        problem, scores, [(parts, _)], _ = self._search_or_explain(example, run, 1)
        self._write([example], problem, scores, parts, run)

    def _broken_limits(
        self, examples: Sequence[Example], problem: Problem, parts: Indices, run: Run
    ) -> Iterator[tuple[int, Limit]]:
        step = self.step
        rules = [rule for rule in run.rules.get(step, ()) if rule.most != 0]
        if rules and step.columns:
            array, scopes, owners = step.rule_scopes(examples, problem)
            labels, start = problem.structure.labels(parts, array), problem.structure.starts[array]
            for rule in rules:
                for row, (plus, minus, most) in rule.limits(labels, scopes, step.columns):
                    yield owners[row], Limit(start + plus, start + minus, most)
        yield from step.limits(examples, problem, parts, run)

    def _write(
        self, examples: Sequence[Example], problem: Problem, scores: Scores, parts: Indices, run: Run
    ) -> None:
        self.step.write(examples, problem, parts)
        if run.confidence and self.has_confidences:
            marginals = self.marginals(problem, scores, self.calibration.inverse_temperature)
            self.step.set_confidences(examples, problem, parts, marginals, self.calibration, run)

    def _search_or_explain(self, example: Example, run: Run, k: int) -> _SearchResult:
        """Find up to k outputs, or raise an `InputError` that says why there is none."""
        place = getattr(example, "source", None), getattr(example, "line", None)
        timeout = f"the solver ran into its time limit of {run.time_limit:g} s on the {self.step.name}"
        try:
            result = self._search(example, run, k)
            if not result.outputs:
                raise InputError(self._explain_conflict(example, run), *place)
        except OutOfTime:
            cause = f"{timeout}, and found none that obey the rules; raise the limit"
            raise InputError(cause, *place) from None
        if not result.optimal:
            cause = f"{timeout}; they obey the rules, but better ones may exist"
            if len(result.outputs) < k:
                cause += f", and only {len(result.outputs)} of the {k} best were found"
            logger.warning("%s", InputError(cause, *place))
        return result

    def _search(self, example: Example, run: Run, k: int) -> _SearchResult:
        """Find up to k outputs. If pruning has left none, search again without it."""

        def attempt(problem: Problem) -> _SearchResult:
            search, scores = self.search(example, problem, run), self.masked_scores(problem)
            outputs = search.k_best(self.step.decoding_scores(problem, scores, self.calibration))
            return _SearchResult(problem, scores, list(islice(outputs, k)), search.proven)

        result = attempt(self.build_problem([example], run))
        if result.outputs:
            return result
        unpruned = self.step.unpruned_problem(example, result.problem, run)
        return result if unpruned is None else attempt(unpruned)

    def _explain_conflict(self, example: Any, run: Run) -> str:
        """Name a minimal contradictory set, by dropping each annotation and rule that it can do without."""
        step, example = self.step, example.copy()
        rules = list(run.rules.get(step, ()))

        def is_infeasible(
            example: Example, rules: Sequence[LabelRule], options: Mapping[str, Any] = run.options
        ) -> bool:
            try:
                return not self._search(
                    example, replace(run, rules={step: rules}, options=options), 1
                ).outputs
            except OutOfTime:
                return False

        causes = []
        for description, remove in list(step.given_annotation(example, run)):
            trial = example.copy()
            remove(trial)
            if is_infeasible(trial, rules):
                example = trial
            else:
                causes.append(description)
        for rule in list(rules):
            others = [other for other in rules if other is not rule]
            if is_infeasible(example, others):
                rules = others
        for rule in rules:
            causes.append(f"the rule '{rule}'" if rule.most == 0 else f"the rule '{rule}' {step.scope}")
        for name, value in run.options.items():
            if value and not is_infeasible(example, rules, {**run.options, name: None}):
                causes.append(
                    f'the option `{name}="{value}"`' if isinstance(value, str) else f"the option `{name}=`"
                )
        if not causes:
            return f"no legal {step.name} agree with what is given"
        return f"no legal {step.name} agree with all of: {'; '.join(causes)}"
