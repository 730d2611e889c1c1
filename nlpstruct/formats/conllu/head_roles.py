"""Head-word roles in CoNLL-U's MISC column: `HeadRoles=2:ARG0,5:ARG1` on the arguments' head word."""

from collections.abc import Sequence

from nlpstruct.document import Frame, Span
from nlpstruct.formats.conllu.misc import MiscError, escape, unescape

KEY = "HeadRoles="


def decode(frames: Sequence[Frame], value: str, position: int) -> None:
    """Make the word the head of the span with that role, or an argument by itself if there is none."""
    by_id = {str(frame.predicate + 1): frame for frame in frames}
    for entry in value.split(","):
        number, _, label = entry.partition(":")
        if number not in by_id or not label:
            raise MiscError(
                f"{entry!r} in HeadRoles is not a predicate's ID and a role, as in 2:ARG0", position
            )
        frame, label = by_id[number], unescape(label)
        for argument in frame.arguments:
            if argument.label == label and argument.start <= position < argument.end:
                argument.head_word = position
                break
        else:
            frame.arguments.append(Span(frame.sentence, position, position + 1, label, head_word=position))
            frame.arguments.sort(key=lambda argument: argument.start)


def encode(frames: Sequence[Frame]) -> dict[int, str]:
    """Return the item of each word that heads an argument."""
    entries: dict[int, list[str]] = {}
    for frame in frames:
        for argument in frame.arguments:
            if argument.head_word is not None:
                entry = f"{frame.predicate + 1}:{escape(argument.label)}"
                entries.setdefault(argument.head_word, []).append(entry)
    return {word: KEY + ",".join(own) for word, own in entries.items()}
