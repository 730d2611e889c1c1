"""What a sentence needs to know of the document before it."""

from collections.abc import Iterable

from nlpstruct.document import Sentence
from nlpstruct.semantics.quotations import quoted_words

WINDOW = 5
"""A mention's antecedent is looked for in its own sentence, and in this many before it."""


class Window:
    """The latest sentences of the document that is being read."""

    def __init__(self) -> None:
        self._sentences: tuple[Sentence, ...] = ()
        self._in_quotation = False

    def give_context(self, sentences: Iterable[Sentence]) -> None:
        """Set the `context` of each sentence that has none yet."""
        for sentence in sentences:
            last = self._sentences[-1] if self._sentences else None
            if last is None or begins_text(sentence) or _origin(sentence) != _origin(last):
                self._sentences, self._in_quotation = (), False
            if sentence.context is None:
                sentence.context = self._sentences
                sentence.starts_in_quotation = self._in_quotation and not sentence.new_paragraph
            self._in_quotation = quoted_words(sentence)[-1]
            self._sentences = (*self._sentences, sentence)[-WINDOW:]


def begins_text(sentence: Sentence) -> bool:
    return sentence.new_document or sentence.new_text


def _origin(sentence: Sentence) -> tuple[str | None, str | None]:
    return sentence.source, sentence.document
