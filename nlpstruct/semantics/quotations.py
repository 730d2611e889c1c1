"""Finding the words that lie within double quotation marks."""

from nlpstruct.document import Sentence

_OPENING, _CLOSING = ("“", "``", "«"), ("”", "''", "»")

SPEECH_VERBS = frozenset({
    "say", "tell", "ask", "add", "reply", "answer", "cry", "write", "state", "explain", "declare", "note",
    "continue", "exclaim", "insist", "claim", "announce", "comment", "remark", "argue", "warn", "admit",
    "think", "whisper", "shout", "recall",
})  # fmt: skip
"""The commonest verbs whose subject utters a quotation."""

Marks = dict[int, bool | None]
"""For each mark's position, whether it opens a quotation, or None if its spacing does not say."""


def quotation_marks(sentence: Sentence) -> Marks:
    marks: Marks = {}
    for i, word in enumerate(sentence.words):
        if word == '"':
            start, end = sentence.offsets[i]
            is_spaced_before = not sentence.text[start - 1 : start].strip("([— \t\r\n")
            is_spaced_after = not sentence.text[end : end + 1].isalnum()
            marks[i] = None if is_spaced_before == is_spaced_after else is_spaced_before
        elif word in _OPENING or word in _CLOSING:
            marks[i] = word in _OPENING
    return marks


def quoted_words(sentence: Sentence) -> list[bool]:
    """Return whether each word, and then the end of the sentence, lies within a quotation."""
    inside, marks, quoted = sentence.starts_in_quotation, quotation_marks(sentence), []
    for word in range(len(sentence)):
        if word in marks:
            inside = not inside if marks[word] is None else bool(marks[word])
        quoted.append(inside)
    return [*quoted, inside]
