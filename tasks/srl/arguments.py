"""The arguments of each predicate."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Mask, Reals, Scores, owners_of
from nlpstruct.batching import shared
from nlpstruct.decoders.roles import role_constraints
from nlpstruct.document import Sentence, Span
from nlpstruct.errors import Infeasible
from nlpstruct.metrics import score_roles
from nlpstruct.predictor import Predictor
from nlpstruct.roles import split_label
from nlpstruct.scoring import Block, Head, Items, Problem, code
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.scoring.words import Memo, kept_tags
from nlpstruct.semantics.head_words import with_heads
from nlpstruct.step import Given, RuleScopes
from nlpstruct.structures import Constrained, Limit, Rules, SpanSet
from nlpstruct.task import Run, Step
from nlpstruct.whole import given_whole, joined_words

from . import candidates, constraints, features, gains, head_candidates, joint, meanings
from .frames import BatchFrames, Frames, frames_of
from .lexicon import Lexicon
from .meanings import RoleMeanings
from .shortlist import are_complete, are_given, are_plausible
from .syntax import Forest

_TRANSITIVE = {"ARG0": "PAG", "ARG1": "PPT"}


class _Candidates(NamedTuple):
    """The candidate spans, grouped by frame, with positions relative to their sentence.

    `examples` and `bases` give each frame's sentence by its number, and by its first word in the batch.
    """

    frames: Frames
    offsets: Indices
    starts: Indices
    ends: Indices
    examples: Indices
    bases: Indices


class Arguments(Step[Sentence]):
    name = "arguments"
    metric = "F1 with given predicates"
    scope = "for a predicate"
    blended = True

    def __init__(
        self, state: Mapping[str, Any], lexicon: Lexicon, shortlist: Predictor[Sentence] | None = None
    ) -> None:
        self._shortlist, self._least_odds = shortlist, state["least_odds"]
        labels, core = state["labels"], state["core"]
        self.columns = [(), *((label,) for label in labels)]
        self._whole_chunks, self._focused = state["whole_chunks"], state["focused"]
        self._wide = state["wide"]
        self._labels_heads: bool = state["head_words"]
        self._own_argument: bool = state["own_argument"]
        self.threshold: float | None = state["threshold"]
        self.unlabelled_credit: float = state["unlabelled_credit"]
        self._meanings = RoleMeanings(state) if "thematic_roles" in state else None
        self._labels = ["", *labels]
        self._label_ids = {label: number for number, label in enumerate(self._labels)}
        self._rules = Rules(role_constraints(labels, core, state["unlinked"])).numbered(self._label_ids)
        self._lexicon = lexicon
        self._rolesets = Memo(self._describe_roleset, 10_000)
        self._licences = Memo(self._license, 1000)

    def blocks(self) -> dict[str, Block]:
        # A label shares weights with all arguments, with its role, and with the other R- or C- labels.
        facets = [["argument", *filter(None, split_label(label))] for label in self._labels[1:]]
        templates = features.HEAD_ARGUMENTS if self._labels_heads else features.ARGUMENTS
        return {"labels": Block(templates, [["none"], *facets], bits=22)}

    def heads(self) -> dict[str, Head]:
        words, embedded = ["verb", "head", "first", "last"], features.EMBEDDED_ARGUMENTS
        if self._meanings is None:
            return {"labels": Head(words, embedded, 256, 128, bits=16)}
        classes = self._meanings.label_classes(self._labels)
        embedded = [*embedded, *features.EMBEDDED_MEANINGS]
        return {"labels": Head(words, embedded, 256, 128, 17, classes, self._meanings.count)}

    def training_examples(self, examples: Sequence[Sentence]) -> list[Sentence]:
        with_frames = [sentence for sentence in examples if sentence.frames]
        return list(map(with_heads, with_frames)) if self._labels_heads else with_frames

    def _describe_roleset(self, roleset: str | None) -> tuple[int, bytes]:
        """Return a hash of the roleset's roles, and a mask of the labels that it allows."""
        roles = self._lexicon.roles.get(roleset)
        # A roleset that the inventory lacks is scored as a plain transitive verb; a light verb as itself.
        typical = _TRANSITIVE if roles is None and not (roleset or "").endswith(".LV") else roles
        summary = None if typical is None else " ".join(f"{r}:{tag}" for r, tag in sorted(typical.items()))
        return code(summary), self._licences[None if roles is None else frozenset(roles)]

    def _license(self, roles: frozenset[str] | None) -> bytes:
        return bytes(constraints.is_licensed(label, roles) for label in self._labels)

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        return self._problem(examples, run, prune=True)

    def unpruned_problem(self, example: Sentence, problem: Problem, run: Run) -> Problem | None:
        if self._shortlist:
            problem = self._problem([example], run, prune=False)
            return replace(problem, allowed=None)
        return super().unpruned_problem(example, problem, run)

    def _problem(self, examples: Sequence[Sentence], run: Run, prune: bool) -> Problem:
        batch = BatchFrames(examples)
        frames, bases = batch.frames, batch.bases
        offsets, starts, ends, items = self.propose(batch, prune)
        owners = owners_of(offsets)
        licensed = b"".join([self._rolesets[frame.roleset][1] for _, frame in frames])
        legal = np.frombuffer(licensed, np.bool_).reshape(-1, len(self._labels)).take(owners, 0)
        notes = _Candidates(
            frames, offsets, starts - bases[owners], ends - bases[owners], batch.examples, bases
        )
        joined = joined_words(examples, run)
        complete_roles = not all(s.partial_roles for s in examples) or any(
            frame.complete for _, frame in frames
        )
        compatible = None
        if len(batch.given) or joined is not None or complete_roles:
            compatible = self._compatible(notes, legal)
            if joined is not None:
                compatible.reshape(legal.shape)[joined[starts] | joined[ends], 1:] = False
        allowed = None
        if run.options.get("joint") and self._whole_chunks:
            allowed = np.ones_like(legal)
            allowed[joint.cuts_chunk(examples, batch.predicates[owners], starts, ends), 1:] = False
            if compatible is not None:  # Given arguments are never pruned.
                allowed[~compatible.reshape(legal.shape)[:, 0]] = True
            allowed = allowed.ravel()
        spans = SpanSet(offsets, starts, ends, len(self._labels))
        structure = Constrained(spans, self._rules, legal.ravel(), run.time_limit)
        tags = kept_tags(examples, run.keep)
        return Problem(structure, {"labels": items}, allowed, compatible, notes, given_tags=tags)

    def propose(self, batch: BatchFrames, prune: bool) -> tuple[Indices, Indices, Indices, Items]:
        """Return the offsets of each frame's candidates, and their starts, ends and feature values."""
        if self._labels_heads:
            forest = shared(batch.sentences, Forest)
            offsets, starts, ends = head_candidates.propose(
                forest, batch.predicates, batch.tokens, batch.given, self._own_argument
            )
        else:
            offsets, starts, ends = candidates.of_batch(batch, batch.given, self._focused, self._wide)
        owners = owners_of(offsets)
        items = candidates.items(batch, owners, starts, ends)
        values = items.values
        if self._shortlist and prune:
            is_kept = are_plausible(self._shortlist, items, self._least_odds)
            if len(batch.given):
                is_kept |= are_given(batch, owners, starts, ends)
            if not self._wide:  # Linear weights are better for having seen the easy negatives in training.
                is_kept |= are_complete(batch)[owners]
            kept = np.flatnonzero(is_kept)
            offsets, starts, ends, owners = kept.searchsorted(offsets), starts[kept], ends[kept], owners[kept]
            values = values.take(kept, 1)
        rolesets = [frame.roleset for _, frame in batch.frames]
        of_frames = [np.array([[self._rolesets[name][0] for name in rolesets]], np.int64).astype(np.int32)]
        fields = [*items.fields, "roles"]
        if self._meanings:
            of_frames.append(self._meanings.values(rolesets))
            fields += meanings.FIELDS
        values = np.concatenate([values, *(rows.take(owners, 1) for rows in of_frames)])
        return offsets, starts, ends, Items(items.table, fields, values)

    def decoding_scores(self, problem: Problem, scores: Scores, calibration: Calibration) -> Scores:
        """With a threshold, score each argument by its expected gain (minimum Bayes risk)."""
        structure = problem.structure
        if self.threshold is None:
            return scores
        assert isinstance(structure, Constrained)
        try:
            table = gains.argument_marginals(structure, scores, calibration.decoding_inverse_temperature)
        except Infeasible:
            return scores
        constants = self.threshold, self.unlabelled_credit, 1 / calibration.inverse_temperature
        gains.to_gains(table, structure.view(scores, "labels"), *map(np.float32, constants))
        return table.ravel()

    def rule_scopes(self, examples: Sequence[Sentence], problem: Problem) -> RuleScopes:
        frames = owners_of(problem.notes.offsets)
        return RuleScopes("labels", frames, problem.notes.examples[frames])

    def limits(
        self, examples: Sequence[Sentence], problem: Problem, parts: Indices, run: Run
    ) -> Iterator[tuple[int, Limit]]:
        if run.options.get("joint"):
            spans: _Candidates = problem.notes
            size, frames = len(self._labels), owners_of(spans.offsets)
            starts, ends = spans.starts + spans.bases[frames], spans.ends + spans.bases[frames]
            for pair in joint.crossing_pairs(parts[parts % size > 0] // size, starts, ends):
                unused = size * np.array(pair)
                # One of the two must be no argument, unless both are given.
                if problem.compatible is None or problem.compatible[unused].any():
                    yield spans.examples[frames[pair[0]]], Limit(unused[:0], unused, -1)

    def given_annotation(self, example: Sentence, run: Run) -> Iterator[Given]:
        if not example.partial_roles or any(frame.complete for frame in example.frames or ()):
            yield "the given roles are all that there are", _mark_partial
        for number, frame in enumerate(example.frames or ()):
            for argument in frame.arguments:
                yield (
                    f"{argument.text!r} is {argument.label} of {frame.text!r}",
                    partial(_remove_argument, number, argument),
                )
        yield from given_whole(example, run)

    def set_confidences(
        self,
        examples: Sequence[Sentence],
        problem: Problem,
        parts: Indices,
        marginals: Reals,
        calibration: Calibration,
        run: Run,
    ) -> None:
        """Scale each predicted argument's marginal by its predicate's confidence."""
        spans: _Candidates = problem.notes
        used = parts[parts % len(self._labels) > 0]
        rows = used // len(self._labels)
        frames = owners_of(spans.offsets)[rows]
        predicates = np.array([1 if f.confidence is None else f.confidence for _, f in frames_of(examples)])
        values = calibration.curve(
            np.where(marginals[used] == 1, 1, marginals[used] * predicates[frames])
        ).tolist()
        predicted = dict(
            zip(zip(frames.tolist(), spans.starts[rows].tolist(), strict=True), values, strict=True)
        )
        for number, (_, frame) in enumerate(frames_of(examples)):
            for argument in frame.arguments:
                if argument.confidence is None:
                    argument.confidence = predicted.get((number, argument.start), 1.0)

    def _compatible(self, spans: _Candidates, legal: Mask) -> Mask:
        """Return the mask of parts that agree with the annotation, and add given labels to `legal`."""
        mask = np.ones_like(legal)
        for (sentence, frame), first, end in zip(
            spans.frames, spans.offsets, spans.offsets[1:], strict=False
        ):
            rows, starts, ends = mask[first:end], spans.starts[first:end], spans.ends[first:end]
            rows[:, 1:] = sentence.partial_roles and not frame.complete
            for argument in frame.arguments:
                if argument.label not in self._label_ids:  # Unknown label: only forbid overlaps.
                    rows[(starts < argument.end) & (ends > argument.start), 1:] = False
                    continue
                row = np.flatnonzero((starts == argument.start) & (ends == argument.end))[0]
                rows[row] = False
                label = self._label_ids[argument.label]
                rows[row, label] = legal[first + row, label] = True
        return mask.ravel()

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        spans: _Candidates = problem.notes
        rows, labels = np.divmod(np.sort(parts[parts % len(self._labels) > 0]), len(self._labels))
        frames = frames_of(examples)
        predicted = np.array([owners_of(spans.offsets)[rows], spans.starts[rows], spans.ends[rows], labels])
        for p, start, end, label in predicted.T.tolist():
            sentence, frame = frames[p]
            argument = Span(sentence, start, end, self._labels[label])
            if self._labels_heads:
                argument.head_word = start
            if problem.compatible is None or argument not in frame.arguments:
                frame.arguments.append(argument)
        if problem.compatible is not None:
            for _, frame in frames:
                frame.arguments.sort(key=lambda argument: argument.start)
                frame.complete = False  # The mark is for partial annotation, which this no longer is.
        for sentence in examples:
            sentence.partial_roles = False

    def erase(self, example: Sentence) -> None:
        for frame in example.frames or ():
            frame.arguments, frame.complete = [], False
        example.partial_roles = example.frames is not None

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return float(score_roles(gold, system)["f1"])

    def count_recalled(self, sentences: Sequence[Sentence]) -> tuple[int, int]:
        """Return how many gold arguments are among the candidates, and how many there are."""
        unlabelled = [sentence.copy() for sentence in sentences]
        for sentence in unlabelled:
            self.erase(sentence)
        is_trained = hasattr(self._shortlist, "scorer")
        spans: _Candidates = self._problem(unlabelled, Run(), prune=is_trained).notes
        proposed = set(
            zip(owners_of(spans.offsets).tolist(), spans.starts.tolist(), spans.ends.tolist(), strict=True)
        )
        if self._labels_heads:
            sentences = list(map(with_heads, sentences))
        frames = [frame for sentence in sentences for frame in sentence.frames or ()]
        gold = [(p, a.start, a.end) for p, frame in enumerate(frames) for a in frame.arguments]
        return sum(span in proposed for span in gold), len(gold)


def _mark_partial(sentence: Sentence) -> None:
    sentence.partial_roles = True
    for frame in sentence.frames or ():
        frame.complete = False


def _remove_argument(number: int, argument: Span, sentence: Sentence) -> None:
    (sentence.frames or [])[number].arguments.remove(argument)
    _mark_partial(sentence)
