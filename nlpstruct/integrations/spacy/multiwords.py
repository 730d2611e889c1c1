"""Analysing a multiword token such as "du" as its words, although a Doc has it as one token."""

from collections.abc import Sequence
from dataclasses import replace

from nlpstruct.document import ROOT, Sentence, Span
from nlpstruct.inference.pipeline import Pipeline


class ExpandedWords:
    """The sentences to analyse, and the way back from their words to the tokens.

    A sentence that has annotation or spans to keep stays as it is, since those are about its tokens.
    """

    def __init__(self, pipeline: Pipeline, originals: Sequence[Sentence]) -> None:
        self._originals = originals
        self.sentences = list(originals)
        if pipeline.expands_tokens:
            free = [
                number for number, s in enumerate(originals) if not (s.is_annotated or s.spans or s.mentions)
            ]
            for number, words in zip(free, pipeline.expand([originals[n] for n in free]), strict=True):
                self.sentences[number] = words

    def onto_tokens(self, analysed: Sequence[Sentence]) -> list[Sentence]:
        """Return the analyses of `sentences` as analyses of the original tokens."""
        return [
            words if len(words) == len(tokens) else _merge(words, tokens.copy())
            for words, tokens in zip(analysed, self._originals, strict=True)
        ]


def _merge(words: Sentence, tokens: Sentence) -> Sentence:
    """Give each token the analysis of its highest word, and the lemmas of all its words."""
    sizes = {first: int(row[0].partition("-")[2]) - first for first, row in words.extra_rows}
    token_of: list[int] = []
    highest = []
    for token in range(len(tokens)):
        first = len(token_of)
        end = first + sizes.get(first, 1)
        token_of += [token] * (end - first)
        head = Span(words, first, end, "").head if end - first > 1 else None
        highest.append(head.i if head else first)
        tokens.lemmas[token] = " ".join(filter(None, words.lemmas[first:end])) or None
    for column in ("upos", "xpos", "feats", "deprels", "confidences"):
        if values := getattr(words, column):
            setattr(tokens, column, [values[word] for word in highest])
    heads = (words.heads[word] for word in highest)
    tokens.heads = [head if head is None or head == ROOT else token_of[head] for head in heads]

    def merged(spans: list[Span], predicate: int | None = None) -> list[Span]:
        """A token belongs to the span that has its highest word."""
        results = []
        for span in spans:
            inside = [token_of[word] for word in highest if span.start <= word < span.end]
            if inside and (predicate not in inside or span.head_word is not None):
                results.append(Span(tokens, inside[0], inside[-1] + 1, span.label, span.confidence))
        return results

    tokens.spans = {name: merged(spans) for name, spans in words.spans.items()}
    if words.mentions is not None:
        tokens.mentions = [
            replace(m, sentence=tokens, start=token_of[m.start], end=token_of[m.end - 1] + 1, head_word=None)
            for m in words.mentions
        ]
    if words.chunks is not None:
        tokens.chunks = merged(words.chunks)
    if words.frames is not None:
        by_token = {token_of[frame.predicate]: frame for frame in words.frames[::-1]}
        tokens.frames = [
            replace(
                frame,
                sentence=tokens,
                predicate=token,
                predicate_tokens=tuple(
                    sorted({token, *(token_of[word] for word in frame.predicate_tokens if word in highest)})
                ),
                arguments=merged(frame.arguments, token),
            )
            for token, frame in sorted(by_token.items())
        ]
    return tokens
