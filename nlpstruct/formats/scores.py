"""Round and format confidences, ranks and scores."""

from nlpstruct.document import Sentence

LOW_CONFIDENCE = 0.8
"""The terminal and HTML views highlight confidences below this."""


def rounded(value: float) -> float:
    """Round a number to the precision that files hold."""
    return round(float(value), 4) or 0.0  # never -0.0


def format_confidence(confidence: float | None) -> str:
    """Format a confidence for display, or return "" if there is none."""
    return "" if confidence is None else f"{confidence:.2f}"


def rank_suffix(sentence: Sentence) -> str:
    """Return the rank and score for the heading of a k-best analysis, or "" for any other sentence."""
    if sentence.rank is None:
        return ""
    return f", rank {sentence.rank}" + ("" if sentence.score is None else f", score {sentence.score:.3f}")


def has_confidence(sentence: Sentence) -> bool:
    """Return whether anything in the sentence has a confidence. Plain loops keep this hot path fast."""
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
