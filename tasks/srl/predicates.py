"""Which words are predicates, and of which roleset."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores, offsets_of, owners_of, within
from nlpstruct.document import Frame, Sentence
from nlpstruct.metrics import score_roles
from nlpstruct.scoring import Block, Items, Problem
from nlpstruct.structures import Choice
from nlpstruct.task import Run, Step

from . import features
from .lexicon import NO_PREDICATE, Lexicon, Readings, Sense
from .syntax import Forest

_PARTICLE_REACH = 7


class _Word(NamedTuple):
    """A possible predicate. `particles` gives the position of the particle of each sense that has one."""

    sentence: int
    position: int
    senses: Sequence[Sense]
    particles: dict[int, int]
    certain: bool


class Predicates(Step[Sentence]):
    name = "predicates"
    metric = "roleset F1"

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def blocks(self) -> dict[str, Block]:
        return {"options": Block(features.PREDICATES, 1, bits=21)}

    def _words(self, number: int, sentence: Sentence) -> list[_Word]:
        tagged = zip(sentence.words, sentence.lemmas, sentence.upos, sentence.xpos, strict=True)
        readings = list(map(self._lexicon.readings.__getitem__, tagged))
        for frame in sentence.frames or ():  # A given predicate has a reading, whatever the lexicon says.
            at = frame.predicate
            known = readings[at] or Readings((), {}, False)
            if len(known.alone) < 2:
                guess = self._lexicon.guess(sentence.lemmas[at] or sentence.words[at])
                readings[at] = known._replace(alone=(NO_PREDICATE, guess))
        words = []
        for at, reading in enumerate(readings):
            if reading is None:
                continue
            senses, particles = reading.alone, {}
            if reading.with_particle:
                for i, word in enumerate(sentence.words[at + 1 : at + 1 + _PARTICLE_REACH], at + 1):
                    for sense in reading.with_particle.get(word.lower(), ()):
                        particles[len(senses)] = i
                        senses = (*senses, sense)
            words.append(_Word(number, at, senses, particles, reading.certain))
        return words

    def pose(self, examples: Sequence[Sentence], run: Run) -> Problem:
        forest = Forest(examples)
        words = [word for number, sentence in enumerate(examples) for word in self._words(number, sentence)]
        offsets = offsets_of([len(word.senses) for word in words])
        starts = forest.table.offsets.tolist()
        here = np.array([starts[word.sentence] + word.position for word in words], np.int64)[
            owners_of(offsets)
        ]
        kind = np.array([sense.kind for word in words for sense in word.senses], np.int64)
        particle, allowed = np.full(len(here), -1), np.ones(len(here), np.bool_)
        for word, row in zip(words, offsets.tolist(), strict=False):
            for option, position in word.particles.items():
                particle[row + option] = starts[word.sentence] + position
            if word.certain:
                allowed[row] = False
        fields = {
            "here": here,
            "head": forest.shape[0, here],
            **dict(
                zip(("subject", "object", "complement", "oblique"), forest.dependents[:, here], strict=True)
            ),
            "sense": np.array([sense.code for word in words for sense in word.senses], np.int64),
            "kind": kind,
            "yes": kind > 0,
            "particle": particle,
            "attached": (particle >= 0) & (forest.shape[0, particle] == here),
            "gap": np.where(particle < 0, 0, particle - here),
        }
        problem = Problem(
            Choice(offsets, 1), {"options": Items.of(forest.table, fields)}, allowed, notes=words
        )
        if any(sentence.frames is not None for sentence in examples):
            rows = [fits for word in words for fits in _compatible(word, examples[word.sentence], run)]
            problem.compatible = np.array(rows, np.bool_)
            # An annotator's "not a predicate" overrules the rule for unseen verbs.
            allowed[offsets[:-1]] |= np.bincount(owners_of(offsets), problem.compatible) == 1
        return problem

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        frames = [{frame.predicate: frame for frame in sentence.frames or ()} for sentence in examples]
        word: _Word
        for word, option in zip(
            problem.notes, (parts - problem.structure.offsets[:-1]).tolist(), strict=True
        ):
            if not option:
                continue
            at, roleset = word.position, word.senses[option].roleset
            tokens = (at, word.particles[option]) if option in word.particles else (at,)
            frame = frames[word.sentence].get(at)
            if frame is None:
                frame = frames[word.sentence][at] = Frame(examples[word.sentence], at, tokens, roleset)
            elif frame.roleset is None:
                frame.roleset = roleset
                frame.predicate_tokens = tuple(sorted({*frame.predicate_tokens, *tokens}))
            frame.functions = self._lexicon.roles.get(frame.roleset, {})
        for sentence, found in zip(examples, frames, strict=True):
            sentence.frames = [found[at] for at in sorted(found)]
            sentence.partial_roles = True  # The arguments are still to come.

    def chances(self, problem: Problem, scores: Scores) -> Reals:
        """The rule that makes an unseen verb a predicate is no ground for confidence in its roleset."""
        return super().chances(problem, within(problem.compatible, self.scorer.score(problem)))

    def weigh(
        self, examples: Sequence[Sentence], problem: Problem, parts: Indices, chances: Reals, run: Run
    ) -> None:
        frames = {
            (number, f.predicate): f
            for number, sentence in enumerate(examples)
            for f in sentence.frames or ()
        }
        for word, confidence in zip(problem.notes, self.curve(chances[parts]).tolist(), strict=True):
            if (frame := frames.get(word[:2])) and frame.confidence is None:
                frame.confidence = confidence

    def erase(self, example: Sentence) -> None:
        example.frames = None

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        scores = score_roles(gold, system)
        return float(scores["rolesets"]["f1"] or scores["predicates"]["f1"])


def _compatible(word: _Word, sentence: Sentence, run: Run) -> list[bool]:
    """Which of a word's senses agree with the annotation, as closely as any of them does."""
    options = range(len(word.senses))
    frame = next((frame for frame in sentence.frames or () if frame.predicate == word.position), None)
    if frame is None:
        closed = sentence.frames is not None and (not sentence.partial_roles or "predicates" in run.keep)
        return [option == 0 or not closed for option in options]
    taken = {i for argument in frame.arguments for i in range(argument.start, argument.end)}
    free = [option > 0 and word.particles.get(option) not in taken for option in options]
    named = [
        fits and frame.roleset in (None, word.senses[option].roleset) for option, fits in enumerate(free)
    ]
    whole = [
        fits and word.particles.get(option, word.position) in frame.predicate_tokens
        for option, fits in enumerate(named)
    ]
    if any(whole) and (frame.roleset or not sentence.partial_roles):
        return whole
    return named if any(named) else free
