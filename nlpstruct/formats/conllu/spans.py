"""Named layers of spans in CoNLL-U's MISC column: `Span[entities]=B-PER`."""

import re
from collections.abc import Sequence

from nlpstruct.document import Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.formats.conllu.misc import MiscError, append_items, escape, escape_key, remove_items, unescape
from nlpstruct.formats.schemes import iob2_tags, is_tag, spans_from_tags, tiers

ITEM = re.compile(r"Span\[([^=]+)\]=(.*)", re.DOTALL)


def decode(sentence: Sentence, misc: Sequence[str]) -> dict[str, list[Span]]:
    """Return each layer that some word has an item for. A word without one is outside the layer's spans."""
    layers: dict[str, dict[int, str]] = {}
    for position, field in enumerate(misc):
        for match in filter(None, map(ITEM.match, field.split("|"))):
            key, tags = f"Span[{match[1]}]", layers.setdefault(unescape(match[1]), {})
            if not is_tag(match[2]):
                raise MiscError(f"{match[0]!r} is not a tag such as {key}=B-PER or {key}=O", position)
            if position in tags:
                raise MiscError(f"a word can have only one {key}", position)
            tags[position] = unescape(match[2])
    return {name: spans_from_tags(sentence, tags.items()) for name, tags in layers.items()}


def update(sentence: Sentence, misc: Sequence[str]) -> Sequence[str]:
    """Return the column with exactly the sentence's span layers. It is untouched if they did not change."""
    if decode(sentence, misc) == sentence.spans:
        return misc
    misc = remove_items(misc, ITEM.match)
    for name, spans in sentence.spans.items():
        if len(tiers(spans)) > 1:
            cause = f"CoNLL-U cannot hold the overlapping spans of {name!r}; use --to jsonl"
            raise InputError(cause, sentence.source, sentence.line)
        key = f"Span[{escape_key(name)}]="
        misc = append_items(misc, [key + escape(tag) for tag in iob2_tags(len(misc), spans)])
    return misc
