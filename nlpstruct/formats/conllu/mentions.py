"""Mentions in CoNLL-U's MISC column, as CorefUD has them: `Entity=(d1.e7-person-2` … `Entity=d1.e7)`.

The fields are the chain's id, the kind of thing, the head's position in the mention, and other attributes.
Other layouts, such as GUM's, also begin with the first two.
"""

import re
from collections.abc import Sequence
from unicodedata import normalize
from urllib.parse import unquote
from zlib import crc32

from nlpstruct.document import Mention, Referent, Sentence
from nlpstruct.formats import mention_brackets
from nlpstruct.formats.conllu.misc import append_items, remove_items
from nlpstruct.formats.scores import rounded

KEY = "Entity="
HEADER = "# global.Entity = eid-etype-head-other"
ANY_HEADER = re.compile(r"#\s*global\.Entity\s*=")
COMMENT = re.compile(r"#\s*mentions\s*=\s*(unknown|partial)\s*$")
DOCUMENT = "d\t\t."
"""Stands for the document's part of an id until the writer knows its number. No row has an empty cell."""

_LINKS = ("Bridge=", "SplitAnte=")
_NUMBERED = re.compile(r"(?:d\d+\.)?[a-z]?([0-9]{1,9})")
_CONFIDENCE = re.compile(r"(?:^|,)Confidence:(0(?:\.[0-9]+)?|1(?:\.0+)?)(?:,|$)")
_REFERENT = re.compile(r"(?:^|,)Referent:(?:_|([0-9]{1,15}):([0-9]{1,15}):([^,]*))(?:,|$)")
_RESERVED = re.compile(r"[-%(),|=\s\x00-\x1f]")


def are_annotated(text: str) -> bool:
    return "Entity=(" in text or "global.Entity" in text


def decode(sentence: Sentence, misc: Sequence[str]) -> list[Mention]:
    """Return the mentions. Of one in several parts, such as `e7[1/2]`, only the first is read."""
    cells = [
        next((item[len(KEY) :] for item in field.split("|") if item.startswith(KEY)), "") for field in misc
    ]
    mentions = []
    for start, end, fields in mention_brackets.read(cells):
        name, kind, head, other, *_ = *fields, "", "", ""
        name, _, part = name.partition("[")
        if part and not part.startswith("1/"):
            continue
        numbered = _NUMBERED.fullmatch(name)
        chain = int(numbered[1]) if numbered else crc32(name.encode())
        mention = Mention(sentence, start, end, unquote(kind), chain=chain)
        if head in map(str, range(1, end - start + 1)):
            mention.head_word = start + int(head) - 1
        if confidence := _CONFIDENCE.search(other):
            mention.confidence = float(confidence[1])
        if referent := _REFERENT.search(other):
            first, last, text = referent.groups()
            mention.referent = Referent(unquote(text), int(first), int(last)) if first else _itself(mention)
        mentions.append(mention)
    return mention_brackets.in_order(mentions)


def update(sentence: Sentence, misc: Sequence[str]) -> Sequence[str] | None:
    """Return the column with exactly the sentence's mentions, or None if it has them already."""
    mentions = mention_brackets.in_order(sentence.mentions or ())
    before = decode(sentence, misc)
    if before == mentions and list(map(_fields, before)) == list(map(_fields, mentions)):
        return None
    misc = remove_items(misc, lambda item: item.startswith((KEY, *_LINKS)))  # The links name the old chains.
    brackets = mention_brackets.write(len(misc), mentions, lambda m: f"{DOCUMENT}e{m.chain}", _fields)
    return append_items(misc, [KEY + "".join(own) if own else "" for own in brackets])


def _itself(mention: Mention) -> Referent:
    return Referent(mention.text, mention.start_char, mention.end_char)


def _fields(mention: Mention) -> str:
    other = []
    if mention.confidence is not None:
        other.append(f"Confidence:{rounded(mention.confidence)}")
    if mention.referent == _itself(mention):
        other.append("Referent:_")
    elif mention.referent:
        text, start, end = mention.referent
        other.append(f"Referent:{start}:{end}:{_quote(text)}")
    head = "" if mention.head_word is None else mention.head_word - mention.start + 1
    return f"-{_quote(mention.label)}-{head}-{','.join(other)}".rstrip("-")


def _quote(text: str) -> str:
    text = normalize("NFC", text)
    return _RESERVED.sub(lambda match: "".join(f"%{byte:02X}" for byte in match[0].encode()), text)
