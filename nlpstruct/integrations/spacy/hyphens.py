"""Analysing as one word what spaCy cuts at a hyphen: "re-elected", or a word that runs over two lines."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from nlpstruct.document import ROOT, Sentence, Span
from nlpstruct.inference.pipeline import Pipeline

_HYPHENS = frozenset("-‐‑")
_HYPHEN = re.compile("[-‐‑\xad]")
_HYPHENATED = re.compile(r"\b\w++(?:[-‐‑\xad](?:[ \t]*[\r\n]+[ \t]*)?\w++)+")


class JoinedWords:
    """The sentences to analyse, and the way back from their words to the tokens.

    A sentence that has annotation to keep stays as it is, since that annotation is about its tokens.
    """

    def __init__(self, pipeline: Pipeline, originals: Sequence[Sentence]) -> None:
        self._originals = originals
        self.sentences = list(originals)
        self._starts: dict[int, list[int]] = {}
        """For each sentence that changed, the first token of each word, and then the number of tokens."""
        runs = [
            (number, start, end)
            for number, sentence in enumerate(originals)
            if _HYPHEN.search(sentence.text) and not sentence.is_annotated and sentence.mentions is None
            for start, end in _hyphenated_runs(sentence)
        ]
        texts = [Span(originals[number], start, end, "").text for number, start, end in runs]
        inner: dict[int, set[int]] = {}
        for (number, start, end), words in zip(runs, pipeline.tokenise(texts), strict=True):
            boundaries = set(accumulate(len("".join(word.split())) for word in words))
            token_ends = accumulate(map(len, originals[number].words[start : end - 1]))
            if joined := {
                token for token, offset in enumerate(token_ends, start + 1) if offset not in boundaries
            }:
                inner.setdefault(number, set()).update(joined)
        for number, joined in inner.items():
            starts = [token for token in range(len(originals[number]) + 1) if token not in joined]
            self.sentences[number], self._starts[number] = _join(originals[number], starts), starts

    def onto_tokens(self, analysed: Sequence[Sentence]) -> list[Sentence]:
        """Return the analyses of `sentences` as analyses of the original tokens."""
        results = list(analysed)
        for number, starts in self._starts.items():
            results[number] = _spread(results[number], self._originals[number].copy(), starts)
        return results


def _hyphenated_runs(sentence: Sentence) -> Iterator[tuple[int, int]]:
    """Yield the ranges of tokens that hyphens link, with no space or with a line break after them."""
    token_starts = [start for start, _ in sentence.offsets]
    for run in _HYPHENATED.finditer(sentence.text):
        start, end = bisect_right(token_starts, run.start()) - 1, bisect_left(token_starts, run.end())
        if start >= 0 and end - start > 1:
            yield start, end


def _join(sentence: Sentence, starts: list[int]) -> Sentence:
    words = [Span(sentence, start, end, "").text for start, end in pairwise(starts)]
    joined = Sentence(words, sentence.text, start_char=sentence.start_char)
    word_of = [word for word, (start, end) in enumerate(pairwise(starts)) for _ in range(start, end)]
    for name, spans in sentence.spans.items():
        joined.spans[name] = [Span(joined, word_of[s.start], word_of[s.end - 1] + 1, s.label) for s in spans]
    return joined


def _spread(analysed: Sentence, tokens: Sentence, starts: list[int]) -> Sentence:
    """Give each word's analysis to its last token, and attach the others to that one."""
    for word, (first, end) in enumerate(pairwise(starts)):
        last, head, lemma = end - 1, analysed.heads[word], analysed.lemmas[word]
        tokens.upos[last], tokens.xpos[last] = analysed.upos[word], analysed.xpos[word]
        tokens.feats[last], tokens.deprels[last] = analysed.feats[word], analysed.deprels[word]
        tokens.heads[last] = head if head is None or head == ROOT else starts[head + 1] - 1
        prefix = "".join(tokens.words[first:last])
        tokens.lemmas[last] = (
            lemma[len(prefix) :] if lemma and lemma.lower().startswith(prefix.lower()) else lemma
        )
        for token in range(first, last):
            is_hyphen = tokens.words[token] in _HYPHENS
            if analysed.xpos[word] or analysed.upos[word]:
                tokens.upos[token], tokens.xpos[token] = ("PUNCT", "HYPH") if is_hyphen else ("X", "AFX")
                tokens.lemmas[token], tokens.feats[token] = tokens.words[token].lower(), ""
            if head is not None:
                tokens.heads[token], tokens.deprels[token] = last, "punct" if is_hyphen else "compound"
    if analysed.confidences:
        pairs = zip(analysed.confidences, pairwise(starts), strict=True)
        tokens.confidences = [
            p for word_p, (first, end) in pairs for p in [*[1.0] * (end - first - 1), word_p]
        ]

    def widened(spans: list[Span]) -> list[Span]:
        return [Span(tokens, starts[s.start], starts[s.end], s.label, s.confidence) for s in spans]

    tokens.spans = {name: widened(spans) for name, spans in analysed.spans.items()} | tokens.spans
    if analysed.mentions is not None:
        tokens.mentions = [
            replace(
                m,
                sentence=tokens,
                start=starts[m.start],
                end=starts[m.end],
                head_word=None if m.head_word is None else starts[m.head_word + 1] - 1,
            )
            for m in analysed.mentions
        ]
    if analysed.chunks is not None:
        tokens.chunks = widened(analysed.chunks)
    if analysed.frames is not None:
        tokens.frames = [
            replace(
                frame,
                sentence=tokens,
                predicate=starts[frame.predicate + 1] - 1,
                predicate_tokens=tuple(
                    t for w in frame.predicate_tokens for t in range(starts[w], starts[w + 1])
                ),
                arguments=widened(frame.arguments),
            )
            for frame in analysed.frames
        ]
    return tokens
