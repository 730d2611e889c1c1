"""Mentions in JSON Lines."""

from typing import Any

from nlpstruct.document import Mention, Referent, Span
from nlpstruct.formats.jsonl.fields import check_type, optional
from nlpstruct.formats.scores import rounded


def are_ours(value: Any) -> bool:
    """Posts have a key of this name too, for the users whom they mention."""
    return isinstance(value, list) and all(isinstance(item, dict) and "chain" in item for item in value)


def to_json(mention: Mention) -> dict[str, Any]:
    fields = {
        name: getattr(mention, name) for name in ("start", "end", "text", "start_char", "end_char", "chain")
    }
    if mention.label:
        fields["label"] = mention.label
    if mention.head_word is not None:
        fields["head_word"] = mention.head_word
    confidence = None if mention.confidence is None else rounded(mention.confidence)
    return fields | {"confidence": confidence, "referent": mention.referent and mention.referent._asdict()}


def from_json(item: dict[str, Any], span: Span) -> Mention:
    """Read a mention, given the span that the same object describes."""
    chain, referent = check_type(item["chain"], int, "a mention's chain"), None
    if not 0 <= chain < 2**32:
        raise ValueError(f"a mention's chain should be a number from 0, found {chain}")
    if (named := optional(item, "referent", dict)) is not None:
        start, end = (check_type(named.get(key), int, f"a referent's {key}") for key in Referent._fields[1:])
        referent = Referent(check_type(named.get("text"), str, "a referent's text"), start, end)
    label = optional(item, "label", str) or ""
    return Mention(
        span.sentence,
        span.start,
        span.end,
        label,
        span.confidence,
        span.head_word,
        chain=chain,
        referent=referent,
    )
