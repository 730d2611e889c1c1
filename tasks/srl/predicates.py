"""Predicate identification and roleset disambiguation."""

import re
from collections.abc import Collection, Sequence
from itertools import compress, count
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from nlpstruct.arrays import Indices, Reals, Scores, apply_mask, owners_of
from nlpstruct.batching import shared
from nlpstruct.document import Frame, Sentence
from nlpstruct.metrics import score_roles
from nlpstruct.predictor import Predictor
from nlpstruct.scoring import Block, Head, Items, Problem, Table
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.scoring.words import flatten, kept_tags
from nlpstruct.structures import Choice
from nlpstruct.task import Run, Step

from . import features
from .lexicon import NO_PREDICATE, Lexicon, Readings, key
from .syntax import Forest

_MAX_PARTICLE_DISTANCE = 7

_ROLESET = re.compile(r".+\.(?:\d+|lv)").fullmatch


class _Candidates(NamedTuple):
    """The possible predicates: each one's sentence, its position there, and its readings."""

    sentences: Indices
    positions: Indices
    readings: list[Readings]


class Predicates(Step[Sentence]):
    name = "predicates"
    metric = "roleset F1"
    blended = True

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon

    def blocks(self) -> dict[str, Block]:
        return {"options": Block(features.PREDICATES, 1, bits=21)}

    def heads(self) -> dict[str, Head]:
        return {
            "options": Head(["here", "particle", "object"], features.EMBEDDED_PREDICATES, 96, 96, bits=16)
        }

    def _readings(self, examples: Sequence[Sentence], table: Table) -> list[Readings | None]:
        """Return the readings of each word in the batch, or None if it cannot be a predicate."""
        words, lemmas, upos, xpos = (
            flatten(map(attrgetter(name), examples)) for name in ("words", "lemmas", "upos", "xpos")
        )
        readings = list(map(self._lexicon.readings.__getitem__, zip(words, lemmas, upos, xpos, strict=True)))
        offsets, owners, lower = table.offsets.tolist(), table.owners.tolist(), list(map(str.lower, words))
        for sentence, first in zip(examples, offsets, strict=False):
            for frame in sentence.frames or ():  # A given predicate has a reading, whatever the lexicon says.
                at = first + frame.predicate
                known = readings[at]
                if known is None or len(known.senses) < 2:
                    senses_alone = NO_PREDICATE, self._lexicon.guess(lemmas[at] or words[at])
                    readings[at] = Readings(senses_alone, known.with_particle if known else {}, False)
        for at, reading in compress(enumerate(readings), readings):
            if reading and reading.with_particle:
                following = lower[at + 1 : min(at + 1 + _MAX_PARTICLE_DISTANCE, offsets[owners[at] + 1])]
                if not reading.with_particle.keys().isdisjoint(following):
                    readings[at] = reading.before(enumerate(following, at + 1 - offsets[owners[at]]))
        return readings

    def build_problem(self, examples: Sequence[Sentence], run: Run) -> Problem:
        forest = shared(examples, Forest)
        word_readings = self._readings(examples, forest.table)
        indices, readings = (
            np.fromiter(compress(count(), word_readings), np.int64),
            list(filter(None, word_readings)),
        )
        owners = forest.table.owners[indices]
        starts = forest.table.offsets[owners]
        words = _Candidates(owners, indices - starts, readings)
        sense, kind, possible = (
            np.frombuffer(b"".join([r.rows for r in readings]), np.uint32).reshape(-1, 3).T
        )
        offsets = np.append(np.flatnonzero(kind == 0), len(kind))
        here, allowed = indices[owners_of(offsets)], possible > 0
        particle = _particle_positions(readings, offsets, starts)
        fields = {
            "here": here,
            "head": forest.shape[0, here],
            **dict(
                zip(("subject", "object", "complement", "oblique"), forest.dependents[:, here], strict=True)
            ),
            "sense": sense,
            "kind": kind,
            "yes": kind > 0,
            "particle": particle,
            "attached": (particle >= 0) & (forest.shape[0, particle] == here),
            "gap": np.where(particle < 0, 0, particle - here),
        }
        problem = Problem(
            Choice(offsets, 1), {"options": Items.of(forest.table, fields)}, allowed, notes=words
        )
        problem.given_tags = kept_tags(examples, run.keep)
        if any(sentence.frames is not None for sentence in examples):
            rows = flatten(
                _compatible(examples[number], at, reading, run)
                for number, at, reading in zip(*words, strict=True)
            )
            problem.compatible = np.array(rows, np.bool_)
            # An annotator's "not a predicate" overrules the rule for unseen verbs.
            allowed[offsets[:-1]] |= np.bincount(owners_of(offsets), problem.compatible) == 1
        return problem

    def write(self, examples: Sequence[Sentence], problem: Problem, parts: Indices) -> None:
        frames = [{frame.predicate: frame for frame in sentence.frames or ()} for sentence in examples]
        options = parts - problem.structure.offsets[:-1]
        words: _Candidates = problem.notes
        chosen = np.flatnonzero(options)
        rows = np.array([chosen, words.sentences[chosen], words.positions[chosen], options[chosen]])
        for word, number, at, option in rows.T.tolist():
            reading = words.readings[word]
            roleset = reading.senses[option].roleset
            tokens = (at, reading.particles[option]) if option in reading.particles else (at,)
            frame = frames[number].get(at)
            if frame is None:
                frame = frames[number][at] = Frame(examples[number], at, tokens, roleset)
            elif frame.roleset is None:
                frame.roleset = roleset
                frame.predicate_tokens = tuple(sorted({*frame.predicate_tokens, *tokens}))
            frame.functions = self._lexicon.roles.get(frame.roleset, {})
        for sentence, by_position in zip(examples, frames, strict=True):
            sentence.frames = (
                [by_position[at] for at in sorted(by_position)]
                if sentence.frames
                else list(by_position.values())
            )
            sentence.partial_roles = True  # The arguments are still to come.

    def set_confidences(
        self,
        examples: Sequence[Sentence],
        problem: Problem,
        parts: Indices,
        marginals: Reals,
        calibration: Calibration,
        run: Run,
    ) -> None:
        frames = {
            (number, f.predicate): f
            for number, sentence in enumerate(examples)
            for f in sentence.frames or ()
        }
        words: _Candidates = problem.notes
        confidences = calibration.curve(marginals[parts]).tolist()
        for number, position, confidence in zip(words.sentences, words.positions, confidences, strict=True):
            frame = frames.get((number, position))
            if frame and frame.confidence is None:
                frame.confidence = confidence

    def erase(self, example: Sentence) -> None:
        example.frames = None

    def measure(self, gold: Sequence[Sentence], system: Sequence[Sentence]) -> float:
        scores = score_roles(gold, system)
        return float(scores["rolesets"]["f1"] or scores["predicates"]["f1"])


class PredicatePredictor(Predictor[Sentence]):
    def marginals(self, problem: Problem, scores: Scores, inverse_temperature: float) -> Reals:
        """Ignore the rule that makes an unseen verb a predicate, which is no evidence for its roleset."""
        unpruned = apply_mask(problem.compatible, self.scorer.score(problem))
        return super().marginals(problem, unpruned, inverse_temperature)


def _particle_positions(readings: list[Readings], offsets: Indices, starts: Indices) -> Indices:
    """Return the position in the batch of each option's particle, or -1 if it has none."""
    rows = [(word, *entry) for word, r in enumerate(readings) if r.particles for entry in r.particles.items()]
    words, options, positions = np.array(rows, np.int64).reshape(-1, 3).T
    particles = np.full(offsets[-1], -1)
    particles[offsets[words] + options] = starts[words] + positions
    return particles


def _compatible(sentence: Sentence, position: int, word: Readings, run: Run) -> list[bool]:
    """Return a mask of the word's senses that agree best with the annotation."""
    options = range(len(word.senses))
    frame = next((frame for frame in sentence.frames or () if frame.predicate == position), None)
    if frame is None:
        closed = sentence.frames is not None and (not sentence.partial_roles or "predicates" in run.keep)
        return [option == 0 or not closed for option in options]
    argument_words = {i for argument in frame.arguments for i in range(argument.start, argument.end)}
    free = [option > 0 and word.particles.get(option) not in argument_words for option in options]
    same_roleset = [
        fits and frame.roleset in (None, word.senses[option].roleset) for option, fits in enumerate(free)
    ]
    same_tokens = [
        fits and word.particles.get(option, position) in frame.predicate_tokens
        for option, fits in enumerate(same_roleset)
    ]
    if any(same_tokens) and (frame.roleset or not sentence.partial_roles):
        return same_tokens
    return same_roleset if any(same_roleset) else free


class NamedPredicates:
    """Each of the `words` is always a predicate. `rolesets` and `phrases` filter what the model finds."""

    def __init__(self, names: Collection[str]) -> None:
        keys = {"_".join(map(key, name.split())) for name in names}
        self.rolesets = set(filter(_ROLESET, keys))
        self.phrases = {name for name in keys - self.rolesets if "_" in name}
        self.words = keys - self.rolesets

    def mark_words(self, sentence: Sentence) -> None:
        """Make a predicate of each word whose form or lemma is named."""
        chosen = [i for i in range(len(sentence)) if not self.words.isdisjoint(_keys(sentence, i))]
        sentence.frames = [Frame(sentence, i, (i,), None) for i in chosen]
        sentence.partial_roles = True

    def selects(self, frame: Frame) -> bool:
        sentence, roleset = frame.sentence, key(frame.roleset or "")
        own = _keys(sentence, frame.predicate)
        if roleset in self.rolesets or not self.words.isdisjoint(own):
            return True
        # A phrase continues with the particle, or with the next words, as in "depend on".
        particles = [sentence.words[i] for i in frame.predicate_tokens if i != frame.predicate]
        following = sentence.words[frame.predicate + 1 :]
        endings = ("_".join(map(key, words)) for words in (particles, following[:1], following[:2]))
        phrases = {f"{word}_{ending}" for ending in endings for word in own}
        return not self.phrases.isdisjoint({roleset.rpartition(".")[0], *phrases})


def _keys(sentence: Sentence, position: int) -> tuple[str, str]:
    word = sentence.words[position]
    return key(word), key(sentence.lemmas[position] or word)
