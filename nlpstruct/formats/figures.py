"""Confidences, ranks and scores, as the formats write them."""

from nlpstruct.document import Sentence

DOUBTFUL = 0.8
"""The views set apart what has a lower confidence."""


def rounded(value: float) -> float:
    """The figure that a file holds."""
    return round(float(value), 4) or 0.0  # never -0.0


def shown(confidence: float | None) -> str:
    """The figure that a person sees; empty if there is none."""
    return "" if confidence is None else f"{confidence:.2f}"


def ranking(sentence: Sentence) -> str:
    """The end of the heading over one of the k best analyses; empty for any other sentence."""
    if sentence.rank is None:
        return ""
    return f", rank {sentence.rank}" + ("" if sentence.score is None else f", score {sentence.score:.3f}")


def has_confidence(sentence: Sentence) -> bool:
    """Whether anything in the sentence has one. Writers ask this of every sentence, hence the plain loops."""
    for chunk in sentence.chunks or ():
        if chunk.confidence is not None:
            return True
    for frame in sentence.frames or ():
        if frame.confidence is not None:
            return True
        for argument in frame.arguments:
            if argument.confidence is not None:
                return True
    if sentence.spans and any(s.confidence is not None for spans in sentence.spans.values() for s in spans):
        return True
    return sentence.confidences is not None
