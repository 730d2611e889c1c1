"""The frames of a batch, with their positions among all its words."""

from collections.abc import Sequence

import numpy as np

from nlpstruct.arrays import Indices, offsets_of
from nlpstruct.document import Frame, Sentence
from nlpstruct.errors import InputError

Frames = list[tuple[Sentence, Frame]]


def frames_of(sentences: Sequence[Sentence]) -> Frames:
    return [(sentence, frame) for sentence in sentences for frame in sentence.frames or ()]


class BatchFrames:
    """The frames of some sentences, in order.

    Attributes:
        examples, bases: each frame's sentence, by its number and by its first word.
        predicates: each frame's predicate.
        tokens: rows of (frame, word), for the predicates that have several words.
        given: rows of (frame, start, end), for the arguments that the frames already have.
    """

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self.sentences, self.frames = sentences, frames_of(sentences)
        self.examples = np.repeat(np.arange(len(sentences)), [len(s.frames or ()) for s in sentences])
        self.bases: Indices = offsets_of(map(len, sentences))[self.examples]
        tokens, given = [], []
        for number, (sentence, frame) in enumerate(self.frames):
            in_range = 0 <= frame.predicate < len(sentence.words)
            if frame.arguments or frame.predicate_tokens != (frame.predicate,) or not in_range:
                _check_bounds(sentence, frame)
                base = int(self.bases[number])
                tokens += [(number, base + word) for word in frame.predicate_tokens]
                given += [(number, base + span.start, base + span.end) for span in frame.arguments]
        self.predicates: Indices = self.bases + np.array([f.predicate for _, f in self.frames], np.int64)
        self.tokens: Indices = np.array(tokens, np.int64).reshape(-1, 2)
        self.given: Indices = np.array(given, np.int64).reshape(-1, 3)


def _check_bounds(sentence: Sentence, frame: Frame) -> None:
    """Raise `InputError` for positions out of range, since the kernels do not check bounds."""
    size = len(sentence.words)
    words = (
        frame.predicate in frame.predicate_tokens
        and 0 <= min(frame.predicate_tokens) <= max(frame.predicate_tokens) < size
    )
    if not words or (frame.arguments and not all(0 <= a.start < a.end <= size for a in frame.arguments)):
        raise InputError("a frame lies outside its sentence", sentence.source, sentence.line)
