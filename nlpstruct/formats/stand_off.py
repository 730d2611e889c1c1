"""Joining stand-off roles, such as those of Universal Propositions 2.0, to their treebank by sentence id."""

import logging
from collections.abc import Iterable, Iterator

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError

logger = logging.getLogger(__name__)

_MAX_UNJOINED_SHARE = 0.05
"""A treebank changes a few sentences between its versions. More than this share means the wrong file."""


def join(roles: Iterable[Sentence], treebank: Iterable[Sentence], name: str) -> Iterator[Sentence]:
    """Yield the treebank's sentence for each sentence of `roles`, with that one's frames."""
    by_id = {sentence.id: sentence for sentence in treebank}
    joined, failures = [], []
    for sentence in roles:
        other = by_id.get(sentence.id)
        if other is not None and len(other) == len(sentence):
            joined.append((sentence, other))
            continue
        cause = f"{name} has no sentence with the id {sentence.id}"
        if other is not None:
            place = f"{other.source}:{other.line}"
            cause = f"the sentence has {len(sentence)} rows, but {len(other)} words at {place}"
        failures.append(InputError(cause, sentence.source, sentence.line))
    if len(failures) > _MAX_UNJOINED_SHARE * (len(joined) + len(failures)):
        first = failures[0]
        advice = "--words must name the matching file of the treebank, or its folder"
        raise InputError(f"{first.cause}; {advice}", first.source, first.line)
    for failure in failures:
        logger.warning("%s (skipped)", failure)
    for sentence, other in joined:
        result = other.copy()
        result.frames, result.partial_roles = sentence.frames, sentence.partial_roles
        for frame in result.frames or ():
            frame.sentence = result
            for argument in frame.arguments:
                argument.sentence = result
        result.source, result.line = sentence.source, sentence.line
        yield result
