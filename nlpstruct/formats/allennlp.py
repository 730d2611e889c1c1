"""The output of AllenNLP's semantic role labeller."""

import json
from collections.abc import Iterable
from typing import Any, TextIO

from nlpstruct.document import Sentence, Span
from nlpstruct.formats.meta import plain_meta
from nlpstruct.formats.schemes import iob2_tags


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
        description = _describe(sentence.words, spans)
        entries.append(
            {
                "verb": sentence.words[verb],
                "description": description,
                "tags": iob2_tags(len(sentence), spans),
            }
        )
    return {"verbs": entries, "words": list(sentence.words)}


def _describe(words: list[str], spans: list[Span]) -> str:
    marked = list(words)
    for span in spans:
        marked[span.start] = f"[{span.label}: {marked[span.start]}"
        marked[span.end - 1] += "]"
    return " ".join(marked)
