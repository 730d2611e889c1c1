"""Analysing a sentence without its marks, such as `<b>` and `[13]`, and then attaching them to the result."""

from dataclasses import replace
from typing import TypeVar

from nlpstruct.document import ROOT, Sentence, Span
from nlpstruct.step import Run

_Span = TypeVar("_Span", bound=Span)

_MARK, _ADDRESSEE = ("PUNCT", "NFP", "punct"), ("PROPN", "NNP", "vocative")


class _PlainSentence(Sentence):
    """The words of `original` that are language. `places` has the position of each among all its words."""

    original: Sentence
    places: list[int]


def without_marks(sentence: Sentence, run: Run) -> Sentence:
    """Return the sentence to analyse. The marks stay if given annotation or a rule may be about them."""
    if (
        not getattr(sentence, "markup", None)
        or sentence.is_annotated
        or sentence.spans
        or sentence.partial_spans
        or sentence.mentions is not None
    ):
        return sentence
    ruled = {label for rules in run.rules.values() for rule in rules for label in (*rule.labels, *rule.needs)}
    places = sorted(set(range(len(sentence))).difference(sentence.markup))
    if not places or not ruled.isdisjoint({*_MARK, *_ADDRESSEE}):
        return sentence
    words, offsets = [sentence.words[i] for i in places], [sentence.offsets[i] for i in places]
    plain = _PlainSentence(words, sentence.text, offsets, source=sentence.source, line=sentence.line)
    plain.original, plain.places = sentence, places
    plain.start_char, plain.document, plain.new_text = (
        sentence.start_char,
        sentence.document,
        sentence.new_text,
    )
    plain.new_document, plain.new_paragraph = sentence.new_document, sentence.new_paragraph
    return plain


def with_marks(plain: Sentence, in_place: bool = True) -> Sentence:
    """Give an analysis to the sentence that `without_marks` took, or to a copy of it."""
    if not isinstance(plain, _PlainSentence):
        return plain
    sentence, places = plain.original if in_place else plain.original.copy(), plain.places
    for name in ("lemmas", "upos", "xpos", "feats", "deprels"):
        for place, value in zip(places, getattr(plain, name), strict=True):
            getattr(sentence, name)[place] = value
    for place, head in zip(places, plain.heads, strict=True):
        sentence.heads[place] = head if head is None or head == ROOT else places[head]
    if plain.confidences is not None:
        known = dict(zip(places, plain.confidences, strict=True))
        sentence.confidences = [known.get(word, 1.0) for word in range(len(sentence))]
    _attach_marks(sentence, places)

    def moved(spans: list[_Span]) -> list[_Span]:
        return [
            replace(
                span,
                sentence=sentence,
                start=places[span.start],
                end=places[span.end - 1] + 1,
                head_word=None if span.head_word is None else places[span.head_word],
            )
            for span in spans
        ]

    sentence.mentions = None if plain.mentions is None else moved(plain.mentions)
    sentence.chunks = None if plain.chunks is None else moved(plain.chunks)
    sentence.spans = {name: moved(spans) for name, spans in plain.spans.items()}
    if plain.frames is not None:
        sentence.frames = [
            replace(
                frame,
                sentence=sentence,
                predicate=places[frame.predicate],
                predicate_tokens=tuple(places[word] for word in frame.predicate_tokens),
                arguments=moved(frame.arguments),
            )
            for frame in plain.frames
        ]
    sentence.rank, sentence.score, sentence.partial_roles = plain.rank, plain.score, plain.partial_roles
    sentence.new_document, sentence.new_paragraph = plain.new_document, plain.new_paragraph
    return sentence


def _attach_marks(sentence: Sentence, places: list[int]) -> None:
    """A mark depends on the word before it, or on the root if it comes before all words."""
    root = sentence.heads.index(ROOT) if ROOT in sentence.heads else places[0]
    words, neighbour = set(places), root
    for i, word in enumerate(sentence.words):
        if i in words:
            neighbour = i
            continue
        labels = _ADDRESSEE if word.startswith("@") else _MARK
        values = {"lemmas": word, "upos": labels[0], "xpos": labels[1], "feats": "", "deprels": labels[2]}
        for name, value in (values | {"heads": neighbour}).items():
            column = getattr(sentence, name)
            if column[neighbour] is not None:  # Otherwise the model does not predict this column.
                column[i] = value
