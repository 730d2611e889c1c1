"""The arguments of each predicate."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Mask, owners_of
from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.metrics import score_roles
from nlpstruct.roles import split_label
from nlpstruct.scoring import Block, Items, Problem, code, codes
from nlpstruct.scoring.words import Memo
from nlpstruct.structures import Constrained, Rules, SpanSet
from nlpstruct.task import Run, Step

from . import candidates, constraints, features
from .lexicon import Lexicon
from .syntax import Forest

_TRANSITIVE = {"ARG0": "PAG", "ARG1": "PPT"}


class _Candidates(NamedTuple):
    """Each candidate's frame, and its words within the sentence."""

    frames: list[tuple[Sentence, Frame]]
    offsets: Indices
    starts: Indices
    ends: Indices


class Arguments(Step[Sentence]):
    name = "arguments"
    metric = "F1 with given predicates"

    def __init__(self, labels: Sequence[str], core: Collection[str], lexicon: Lexicon) -> None:
        self._labels = ["", *labels]
        self._numbers = {label: number for number, label in enumerate(self._labels)}
        self._rules = Rules(constraints.declare(labels, core)).numbered(self._numbers)
        self._lexicon = lexicon
        self._rolesets = Memo(self._describe_roleset)
        self._licences = Memo(self._license)

    def blocks(self) -> dict[str, Block]:
        # A label learns with all arguments, with its role, and with the other R- or C- labels.
        facets = [["argument", *filter(None, split_label(label))] for label in self._labels[1:]]
        return {"labels": Block(features.ARGUMENTS, [["none"], *facets], bits=22)}

    def lessons(self, examples: Sequence[Sentence]) -> list[Sentence]:
        return [sentence for sentence in examples if sentence.frames]

    def _describe_roleset(self, roleset: str | None) -> tuple[int, bytes]:
        """A code for its roles, and which labels it admits."""
        roles = self._lexicon.roles.get(roleset)
        # A roleset that the inventory lacks is scored as a plain transitive verb; a light verb as itself.
        typical = _TRANSITIVE if roles is None and not (roleset or "").endswith(".LV") else roles
        summary = None if typical is None else " ".join(f"{r}:{tag}" for r, tag in sorted(typical.items()))
        return code(summary), self._licences[None if roles is None else frozenset(roles)]

    def _license(self, roles: frozenset[str] | None) -> bytes:
        return bytes(constraints.is_licensed(label, roles) for label in self._labels)

    def pose(self, examples: Sequence[Sentence], run: Run) -> Problem:
        forest = Forest(examples)
        frames = [(sentence, frame) for sentence in examples for frame in sentence.frames or ()]
        bases = np.repeat(forest.table.offsets[:-1], [len(sentence.frames or ()) for sentence in examples])
        own, given = [], []
        for p, ((sentence, frame), base) in enumerate(zip(frames, bases.tolist(), strict=True)):
            _check(sentence, frame)
            own += [(p, base + word) for word in frame.predicate_tokens]
            given += [(p, base + argument.start, base + argument.end) for argument in frame.arguments]
        verbs = bases + np.array([frame.predicate for _, frame in frames], np.int64)
        own_rows, given_rows = (
            np.array(own, np.int64).reshape(-1, 2),
            np.array(given, np.int64).reshape(-1, 3),
        )
        offsets, starts, ends = candidates.propose(forest, verbs, own_rows, given_rows)
        owners = owners_of(offsets)
        rolesets = [self._rolesets[frame.roleset] for _, frame in frames]
        senses = codes(frame.roleset or sentence.lemmas[frame.predicate] for sentence, frame in frames)
        about = np.array([senses, [roles for roles, _ in rolesets], forest.passive[verbs]], np.int64)
        values = [candidates.describe(forest, verbs[owners], starts, ends), about.astype(np.int32)[:, owners]]
        items = Items(forest.table, (*candidates.FIELDS, "sense", "roles", "voice"), np.concatenate(values))
        licensed = np.frombuffer(b"".join([row for _, row in rolesets]), np.bool_).reshape(
            -1, len(self._labels)
        )
        legal = licensed[owners]
        notes = _Candidates(frames, offsets, starts - bases[owners], ends - bases[owners])
        annotated = given or not all(sentence.partial_roles for sentence in examples)
        compatible = self._compatible(notes, legal) if annotated else None
        structure = Constrained(SpanSet(offsets, starts, ends, len(self._labels)), self._rules, legal.ravel())
        return Problem(structure, {"labels": items}, compatible=compatible, notes=notes)

    def _compatible(self, spans: _Candidates, legal: Mask) -> Mask:
        """The annotation's mask. What it gives also becomes legal, whatever the roleset lists."""
        mask = np.ones_like(legal)
        for (sentence, frame), first, end in zip(
            spans.frames, spans.offsets, spans.offsets[1:], strict=False
        ):
            rows, starts, ends = mask[first:end], spans.starts[first:end], spans.ends[first:end]
            rows[:, 1:] = sentence.partial_roles
            for argument in frame.arguments:
                if argument.label not in self._numbers:  # The model cannot weigh it, and only keeps clear.
                    rows[(starts < argument.end) & (ends > argument.start), 1:] = False
                    continue
                row = np.flatnonzero((starts == argument.start) & (ends == argument.end))[0]
                rows[row] = False
                rows[row, self._numbers[argument.label]] = legal[
                    first + row, self._numbers[argument.label]
                ] = True
        return mask.ravel()

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        spans: _Candidates = problem.notes
        rows, labels = np.divmod(parts[parts % len(self._labels) > 0], len(self._labels))
        found = np.array([owners_of(spans.offsets)[rows], spans.starts[rows], spans.ends[rows], labels])
        for p, start, end, label in found.T.tolist():
            sentence, frame = spans.frames[p]
            argument = Span(sentence, start, end, self._labels[label])
            if argument not in frame.arguments:
                frame.arguments.append(argument)
        for _, frame in spans.frames if problem.compatible is not None else ():
            frame.arguments.sort(key=lambda argument: argument.start)
        for sentence in examples:
            sentence.partial_roles = False

    def erase(self, example: Sentence) -> None:
        for frame in example.frames or ():
            frame.arguments = []
        example.partial_roles = example.frames is not None

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        return float(score_roles(gold, system)["f1"])

    def reach(self, sentences: Sequence[Sentence]) -> tuple[int, int]:
        """How many of the sentences' arguments the candidates hold unaided, and how many there are."""
        bare = [sentence.copy() for sentence in sentences]
        for sentence in bare:
            self.erase(sentence)
        spans: _Candidates = self.pose(bare, Run()).notes
        offered = set(
            zip(owners_of(spans.offsets).tolist(), spans.starts.tolist(), spans.ends.tolist(), strict=True)
        )
        frames = [frame for sentence in sentences for frame in sentence.frames or ()]
        wanted = [(p, a.start, a.end) for p, frame in enumerate(frames) for a in frame.arguments]
        return sum(span in offered for span in wanted), len(wanted)


def _check(sentence: Sentence, frame: Frame) -> None:
    """The kernels trust these positions."""
    size = len(sentence.words)
    words = (
        frame.predicate in frame.predicate_tokens
        and 0 <= min(frame.predicate_tokens) <= max(frame.predicate_tokens) < size
    )
    if not words or (frame.arguments and not all(0 <= a.start < a.end <= size for a in frame.arguments)):
        raise InputError("a frame lies outside its sentence", sentence.source, sentence.line)
