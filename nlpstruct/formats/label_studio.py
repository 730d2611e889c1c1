"""Label Studio's tasks, with the roles and the names filled in. `jsonl.label_studio` reads its exports."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from nlpstruct.document import Sentence, Span
from nlpstruct.formats.jsonl.label_studio import NAMES, ROLES
from nlpstruct.formats.meta import plain_meta


@contextmanager
def writer(stream: TextIO) -> Iterator[Callable[[Iterable[Sentence]], None]]:
    """Yield a function that adds a task for each sentence to a JSON array."""
    separator = "\n"

    def write(sentences: Iterable[Sentence]) -> None:
        nonlocal separator
        for sentence in sentences:
            stream.write(separator + json.dumps(_task(sentence), ensure_ascii=False))
            separator = ",\n"

    stream.write("[")
    yield write
    stream.write("\n]\n")


def _task(sentence: Sentence) -> dict[str, Any]:
    regions: dict[tuple[str, int, int], dict[str, Any]] = {}

    def region(span: Span, control: str, label: str) -> dict[str, Any]:
        """Return the region of these words, which all frames share. It keeps its first label."""
        start, end = (edge - sentence.start_char for edge in (span.start_char, span.end_char))
        value = {"start": start, "end": end, "text": sentence.text[start:end], "labels": [label]}
        new = {"id": f"r{len(regions)}", "from_name": control, "to_name": "text", "type": "labels"}
        return regions.setdefault((control, start, end), new | {"value": value})

    frames, relations = sentence.frames or [], []
    predicates = [region(Span(sentence, f.predicate, f.predicate + 1, "V"), ROLES, "V") for f in frames]
    for frame, predicate in zip(frames, predicates, strict=True):
        if frame.roleset:
            predicate["meta"] = {"text": [frame.roleset]}
        particles = [Span(sentence, i, i + 1, "C-V") for i in frame.predicate_tokens if i != frame.predicate]
        for argument in (*frame.arguments, *particles):
            ends = {"from_id": predicate["id"], "to_id": region(argument, ROLES, "ARG")["id"]}
            relations.append(ends | {"type": "relation", "direction": "right", "labels": [argument.label]})
    for name in sentence.spans.get("entities", ()):
        region(name, NAMES, name.label)
    place = {"source": sentence.source, "sentence_id": sentence.id}
    prediction = {"model_version": "nlpstruct", "result": [*regions.values(), *relations]}
    return {"data": plain_meta(sentence.meta) | place | {"text": sentence.text}, "predictions": [prediction]}
