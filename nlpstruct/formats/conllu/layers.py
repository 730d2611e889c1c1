"""Chunks and frames in CoNLL-U's MISC column: `Chunk=B-NP`, `Roleset=sleep.01`, `Roles=2:B-ARG0,5:V`."""

import re
from collections.abc import Sequence
from itertools import filterfalse

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.formats.conllu import head_roles
from nlpstruct.formats.conllu.misc import MiscError, append_items, escape, remove_items, unescape
from nlpstruct.formats.schemes import chunks_from_tags, is_tag, require_disjoint_chunks, spans_from_tags
from nlpstruct.semantics.head_words import is_only_head_word

ROLES_COMMENT = re.compile(r"#\s*roles\s*=\s*(unknown|partial|none)\s*$")

_COMPLETE = "AllArguments=Yes"
KEYS = ("Chunk=", "Roles=", "Roleset=", head_roles.KEY, _COMPLETE)
_PREDICATE_TAGS = ("V", "C-V")


def decode(
    sentence: Sentence, misc: Sequence[str]
) -> tuple[list[Span] | None, list[str | None] | None, list[Frame]]:
    """Return the chunks, the partial chunks and the frames that a MISC column holds."""
    chunk_tags: dict[int, str | None] = {}
    rolesets: dict[int, str] = {}
    roles: dict[int, dict[int, str]] = {}
    complete: set[int] = set()
    heads = []
    for position, field in enumerate(misc):
        for item in field.split("|"):
            if not item.startswith(KEYS):
                continue
            key, _, value = item.partition("=")
            if key == "Chunk":
                if not is_tag(value) and value != "_":
                    raise MiscError(
                        f"{item!r} is not a chunk tag such as B-NP, O, or _ for unknown", position
                    )
                if position in chunk_tags:
                    raise MiscError("a word can have only one Chunk", position)
                chunk_tags[position] = None if value == "_" else unescape(value)
            elif key == "Roles":
                _add_roles(roles, value, position, len(misc))
            elif key == "HeadRoles":
                heads.append((value, position))
            elif key == "AllArguments":
                complete.add(position)
            elif value and position not in rolesets:
                rolesets[position] = unescape(value)
            else:
                raise MiscError("a predicate has one Roleset, such as Roleset=sleep.01", position)
    frames = [
        _build_frame(sentence, predicate, rolesets.get(predicate), roles.get(predicate, {}))
        for predicate in sorted(rolesets.keys() | roles.keys())
    ]
    for frame in frames:
        frame.complete = frame.predicate in complete
    for value, position in heads:
        head_roles.decode(frames, value, position)
    return *chunks_from_tags(sentence, list(map(chunk_tags.get, range(len(misc))))), frames


def _add_roles(roles: dict[int, dict[int, str]], value: str, position: int, size: int) -> None:
    for entry in value.split(","):
        number, _, tag = entry.partition(":")
        if not (number.isdecimal() and len(number) < 10 and (is_tag(tag) or tag in _PREDICATE_TAGS)):
            raise MiscError(f"{entry!r} in Roles is not a predicate's ID and a tag, as in 2:B-ARG0", position)
        predicate = int(number) - 1
        if not 0 <= predicate < size:
            raise MiscError(f"Roles names predicate {number}, but the words are 1 to {size}", position)
        tags = roles.setdefault(predicate, {})
        if position in tags:
            raise MiscError(f"Roles gives this word two tags for predicate {number}", position)
        tags[position] = "V" if tag in _PREDICATE_TAGS or tag[2:] in _PREDICATE_TAGS else unescape(tag)


def _build_frame(sentence: Sentence, predicate: int, roleset: str | None, tags: dict[int, str]) -> Frame:
    if tags.setdefault(predicate, "V") != "V":
        raise MiscError(f"Roles makes predicate {predicate + 1} its own argument; it should be V", predicate)
    predicate_words = tuple(sorted(position for position, tag in tags.items() if tag == "V"))
    arguments = spans_from_tags(sentence, [entry for entry in tags.items() if entry[1] != "V"])
    return Frame(sentence, predicate, predicate_words, roleset, arguments)


def encode(sentence: Sentence) -> list[str]:
    """Return each word's MISC items for chunks and roles, joined with `|`, or "" if it has none."""
    size = len(sentence.words)
    items = [""] * size
    if sentence.chunks is not None:
        require_disjoint_chunks(sentence)
        items = ["Chunk=O"] * size
        for chunk in sentence.chunks:
            label = escape(chunk.label)
            items[chunk.start] = "Chunk=B-" + label
            for i in range(chunk.start + 1, chunk.end):
                items[i] = "Chunk=I-" + label
    elif sentence.partial_chunks:
        items = ["Chunk=" + escape(tag or "_") for tag in sentence.partial_chunks]
    if not sentence.frames:
        return items
    roles = [""] * size
    for frame in sentence.frames:
        _mark_roles(roles, frame)
    for frame in sentence.frames:
        if frame.roleset:
            roles[frame.predicate] += "|Roleset=" + escape(frame.roleset)
        if frame.complete:
            roles[frame.predicate] += "|" + _COMPLETE
    key = "|Roles=" if items[0] else "Roles="
    items = [f"{item}{key}{tags[1:]}" if tags else item for item, tags in zip(items, roles, strict=True)]
    for word, item in head_roles.encode(sentence.frames).items():
        items[word] = f"{items[word]}|{item}" if items[word] else item
    return items


def _mark_roles(roles: list[str], frame: Frame) -> None:
    """Append `,ID:tag` to the entries of the frame's words."""
    number = f",{frame.predicate + 1}:"
    predicate_words = {frame.predicate, *frame.predicate_tokens}
    taken = 0  # A bit mask of the words that have a tag.
    for i in predicate_words:
        is_contiguous = i == frame.predicate or predicate_words.issuperset(
            range(*sorted((i, frame.predicate)))
        )
        roles[i] += number + ("V" if is_contiguous else "C-V")
        taken |= 1 << i
    for argument in filterfalse(is_only_head_word, frame.arguments):
        words = (1 << argument.end) - (1 << argument.start)
        if taken & words:
            cause = f"CoNLL-U cannot hold the overlapping roles of {frame.text!r}; write jsonl instead"
            raise InputError(cause, frame.sentence.source, frame.sentence.line)
        taken |= words
        label = escape(argument.label)
        roles[argument.start] += f"{number}B-{label}"
        inside = f"{number}I-{label}"
        for i in range(argument.start + 1, argument.end):
            roles[i] += inside


def update(sentence: Sentence, misc: Sequence[str]) -> Sequence[str]:
    """Update a MISC column that was read from a file to the sentence's present chunks and frames."""
    joined = "|".join(misc)
    if any(key in joined for key in KEYS):
        # Layers that did not change keep their order and spelling.
        partial = sentence.partial_chunks if sentence.chunks is None else None
        chunks, partial_chunks, frames = decode(sentence, misc)
        is_equal = (chunks, partial_chunks, frames) == (sentence.chunks, partial, sentence.frames or [])
        if is_equal and head_roles.encode(frames) == head_roles.encode(sentence.frames or ()):
            return misc
        misc = remove_items(misc, lambda item: item.startswith(KEYS))
    return append_items(misc, encode(sentence))
