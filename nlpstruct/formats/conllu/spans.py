"""Named layers of spans in CoNLL-U's MISC column: `Span[entities]=B-PER`, or `=_` for an unknown tag."""

import re
from collections.abc import Sequence

from nlpstruct.document import Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.formats.conllu.misc import MiscError, append_items, escape, escape_key, remove_items, unescape
from nlpstruct.formats.schemes import chunks_from_tags, iob2_tags, is_tag, tiers

ITEM = re.compile(r"Span\[([^=]+)\]=(.*)", re.DOTALL)


def decode(
    sentence: Sentence, misc: Sequence[str]
) -> tuple[dict[str, list[Span]], dict[str, list[str | None]]]:
    """Return `spans` and `partial_spans`. A word without a layer's item is outside its spans."""
    layers: dict[str, dict[int, str | None]] = {}
    for position, field in enumerate(misc):
        for match in filter(None, map(ITEM.match, field.split("|"))):
            key, tags = f"Span[{match[1]}]", layers.setdefault(unescape(match[1]), {})
            if match[2] != "_" and not is_tag(match[2]):
                raise MiscError(f"{match[0]!r} is not a tag such as {key}=B-PER or {key}=O", position)
            if position in tags:
                raise MiscError(f"a word can have only one {key}", position)
            tags[position] = None if match[2] == "_" else unescape(match[2])
    complete, partial = {}, {}
    for name, tags in layers.items():
        spans, known = chunks_from_tags(sentence, [tags.get(word, "O") for word in range(len(misc))])
        if spans is not None:
            complete[name] = spans
        elif known:
            partial[name] = known
    return complete, partial


def update(sentence: Sentence, misc: Sequence[str]) -> Sequence[str]:
    """Return the column with exactly the sentence's span layers. It is untouched if they did not change."""
    if decode(sentence, misc) == (sentence.spans, sentence.partial_spans):
        return misc
    misc = remove_items(misc, ITEM.match)
    columns: dict[str, Sequence[str | None]] = dict(sentence.partial_spans)
    for name, spans in sentence.spans.items():
        if len(tiers(spans)) > 1:
            cause = f"CoNLL-U cannot hold the overlapping spans of {name!r}; write jsonl instead"
            raise InputError(cause, sentence.source, sentence.line)
        columns[name] = iob2_tags(len(misc), spans)
    for name, tags in columns.items():
        misc = append_items(misc, [f"Span[{escape_key(name)}]={escape(tag or '_')}" for tag in tags])
    return misc
