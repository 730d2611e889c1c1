"""The output of AllenNLP's semantic role labeller."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

from nlpstruct.document import Sentence, Span
from nlpstruct.formats.meta import plain_meta
from nlpstruct.formats.schemes import iob2_tags, spans_from_tags


def write(sentences: Iterable[Sentence], stream: TextIO) -> None:
    for sentence in sentences:
        prediction = to_prediction(sentence)
        if sentence.meta:
            prediction["meta"] = plain_meta(sentence.meta)
        stream.write(json.dumps(prediction) + "\n")


def to_prediction(sentence: Sentence) -> dict[str, Any]:
    """Return an entry for each verb and auxiliary, even one without arguments, as AllenNLP does."""
    verbs: dict[int, list[Span]] = {i: [] for i, upos in enumerate(sentence.upos) if upos in ("VERB", "AUX")}
    for frame in sentence.frames or ():
        if frame.predicate in verbs or (
            not sentence.upos[frame.predicate] and frame.predicate_class == "verbs"
        ):
            verbs[frame.predicate] = frame.arguments
    entries = []
    for verb, arguments in sorted(verbs.items()):
        spans = sorted([Span(sentence, verb, verb + 1, "V"), *arguments], key=lambda span: span.start)
        tags = iob2_tags(len(sentence), spans)
        entries.append(
            {"verb": sentence.words[verb], "description": describe(sentence.words, tags), "tags": tags}
        )
    return {"verbs": entries, "words": list(sentence.words)}


def describe(words: Sequence[str], tags: Sequence[str]) -> str:
    """Return the words with each tagged span in brackets, as in "[ARG0: Kim] [V: left] ."."""
    marked = list(words)
    for span in spans_from_tags(Sentence(words), enumerate(tags)):
        marked[span.start] = f"[{span.label}: {marked[span.start]}"
        marked[span.end - 1] += "]"
    return " ".join(marked)
