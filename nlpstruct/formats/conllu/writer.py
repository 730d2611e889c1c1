"""Write CoNLL-U. A sentence that was read from it keeps whatever did not change; any other is made valid."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby, pairwise
from operator import attrgetter
from pathlib import PurePath
from typing import TextIO
from unicodedata import is_normalized, normalize

from nlpstruct.document import Sentence
from nlpstruct.files import without_compression
from nlpstruct.formats.conllu import confidence, layers, mentions, meta, ranks, spans
from nlpstruct.formats.conllu.reader import METADATA, UnparsedSentence
from nlpstruct.formats.conllu.text import NO_SPACE
from nlpstruct.formats.io.feed import STDIN
from nlpstruct.formats.scores import has_confidence
from nlpstruct.formats.unique_names import UniqueNames

logger = logging.getLogger(__name__)

_ExtraRows = list[tuple[int, list[str]]]

_LOOKAHEAD = 200
_NFC_PART_CHARS = 1000
# Nothing composes with the ASCII character after it, so parts end before one where they can.
_NFC_PARTS = re.compile(rf"(?s).{{1,{_NFC_PART_CHARS}}}(?![^\x00-\x7f])|.{{1,{_NFC_PART_CHARS}}}")
_NOT_IN_NAMES = re.compile(r"[\s/\x00-\x1f]+")
# One no-break space is part of a word, as in "10 000".
_SPACE = re.compile(r"\s{2,}|[^\S\xa0\u2007\u202f]")


@dataclass
class Draft:
    """A sentence's formatted rows, and the data for its comments, which depend on earlier sentences.

    Attributes:
        meta: the comments on its metadata, for which `comments` may have the placeholder `meta.SAME`.
        text: the value for `# text`, or None if the given comments are already complete.
        roles: "unknown", "partial" or None.
        mentions_roles: whether a file that has this sentence must mark those whose roles are unknown.
        mentions: "unknown", "partial" or None.
        has_new_mentions: whether its mentions are in our own layout, and not as they were read.
    """

    rows: str
    comments: list[str]
    meta: list[str]
    text: str | None
    roles: str | None
    mentions_roles: bool
    mentions: str | None
    has_new_mentions: bool
    id: str | None
    source: str | None
    document: str | None
    new_document: bool
    new_paragraph: bool
    rank: int | None
    score: float | None


@contextmanager
def writer(stream: TextIO) -> Iterator[Callable[[Sequence[Draft]], None]]:
    """Yield a function that writes drafts, each with an id that no earlier one has."""
    with closing(UniqueNames()) as ids, closing(UniqueNames()) as documents:
        output = _Output(stream, ids, documents)
        yield output.add
        output.flush()


class _Output:
    """Holds the first sentences back until it is clear whether the output annotates roles.

    A treebank without roles is written back without `# roles = unknown`, yet its first sentences need that
    comment if later ones have roles. Sentences from standard input do not wait for more to arrive.
    """

    def __init__(self, stream: TextIO, ids: UniqueNames, documents: UniqueNames) -> None:
        self._stream, self._ids, self._documents = stream, ids, documents
        self._waiting: list[Draft] = []
        self._written = 0
        self._has_roles = False
        self._last_meta: list[str] = []
        self._has_mentions = self._has_header = False
        self._document = 0

    def add(self, drafts: Sequence[Draft]) -> None:
        self._waiting += drafts
        if not self._has_roles and any(draft.mentions_roles for draft in drafts):
            self._has_roles = True
            if self._written:
                message = "the first %d sentences have unknown roles, but will read as having none"
                logger.warning(message, self._written)
        is_piped = any(draft.source == STDIN for draft in drafts)
        if self._has_roles or self._written or is_piped or len(self._waiting) > _LOOKAHEAD:
            self.flush()

    def flush(self) -> None:
        for draft in self._waiting:
            if draft.text is None:
                comments = _claim_id(draft.comments, self._ids)
            else:
                comments = _complete_comments(draft, self._ids, self._documents)
            if draft.rank is not None or "rank" in "".join(draft.comments):
                comments = ranks.update(draft.rank, draft.score, comments)
            if self._has_roles:
                comments = _update_state(comments, layers.ROLES_COMMENT, "roles", draft.roles)
            if draft.meta:
                if meta.SAME in comments and (draft.new_document or draft.meta != self._last_meta):
                    place = comments.index(meta.SAME)
                    comments = [*comments[:place], *draft.meta, *comments[place + 1 :]]
                self._last_meta = draft.meta
            if draft.new_document or not self._document:
                self._document, self._has_header = self._document + 1, False
            self._has_mentions |= draft.mentions != "unknown"
            if self._has_mentions:
                comments = self._with_comments_on_mentions(draft, comments)
                draft.rows = draft.rows.replace(mentions.DOCUMENT, f"d{self._document}.")
            self._stream.write("\n".join([*comments, draft.rows]))
        self._written += len(self._waiting)
        self._waiting = []

    def _with_comments_on_mentions(self, draft: Draft, comments: list[str]) -> list[str]:
        if draft.has_new_mentions:
            comments = [comment for comment in comments if not mentions.ANY_HEADER.match(comment)]
            if not self._has_header:
                place = next((i + 1 for i, comment in enumerate(comments) if "newdoc" in comment[:9]), 0)
                comments.insert(place, mentions.HEADER)
                self._has_header = True
        return _update_state(comments, mentions.COMMENT, "mentions", draft.mentions)


def drafts(sentences: Iterable[Sentence]) -> list[Draft]:
    results = []
    for metadata, group in groupby(filter(len, sentences), attrgetter("meta")):
        comments = meta.formatted(metadata)
        results += [_draft(sentence, comments) for sentence in group]
    return results


def _draft(sentence: Sentence, meta_comments: list[str]) -> Draft:
    text: str | None
    if sentence.misc is None:
        forms, lemmas = _clean(sentence.words), _clean([lemma or "_" for lemma in sentence.lemmas])
        text, misc, extra_rows = _rebuild_text(sentence, forms)
    else:
        forms, lemmas = sentence.words, [lemma or "_" for lemma in sentence.lemmas]
        misc, extra_rows = layers.update(sentence, sentence.misc), sentence.extra_rows
        text = (
            sentence.text if isinstance(sentence, UnparsedSentence) and None not in sentence.heads else None
        )
    misc, with_mentions = _add_spans_and_confidences(sentence, misc), None
    if sentence.mentions is not None or (sentence.misc and mentions.are_annotated("".join(sentence.misc))):
        with_mentions = mentions.update(sentence, misc)
    rows = [*_rows(sentence, forms, lemmas, with_mentions or misc), "\n"]
    for position, row in reversed(extra_rows):
        rows[position] = "\t".join(row) + "\n" + rows[position]
    return Draft(
        "\n".join(rows),
        meta.update(sentence.meta, sentence.comments),
        meta_comments,
        text,
        "unknown" if sentence.frames is None else "partial" if sentence.partial_roles else None,
        _mentions_roles(sentence),
        "unknown" if sentence.mentions is None else "partial" if sentence.partial_mentions else None,
        with_mentions is not None or (sentence.mentions is not None and sentence.misc is None),
        sentence.id,
        sentence.source,
        sentence.document,
        sentence.new_document,
        sentence.new_paragraph,
        sentence.rank,
        sentence.score,
    )


def _add_spans_and_confidences(sentence: Sentence, misc: Sequence[str]) -> Sequence[str]:
    """Update the span layers and confidences in MISC. Most sentences neither have nor had any."""
    before = "".join(sentence.misc) if sentence.misc else ""
    if sentence.spans or sentence.partial_spans or "Span[" in before:
        misc = spans.update(sentence, misc)
    if has_confidence(sentence) or "Confidence" in before:
        misc = confidence.update(sentence, misc)
    return misc


def _mentions_roles(sentence: Sentence) -> bool:
    if sentence.frames is not None or sentence.misc is None:
        return True
    return any(map(layers.ROLES_COMMENT.match, sentence.comments))


def _update_state(comments: list[str], pattern: re.Pattern[str], key: str, state: str | None) -> list[str]:
    """Return the comments, with one such as `# roles = partial` only if that is the layer's state."""
    matches = [pattern.match(comment) for comment in comments]
    kept = [line for line, match in zip(comments, matches, strict=True) if not match or match[1] == state]
    if state and not any(match and match[1] == state for match in matches):
        kept.append(f"# {key} = {state}")
    return kept


def _claim_id(comments: list[str], ids: UniqueNames) -> list[str]:
    """Return the comments, with a new `sent_id` if an earlier sentence has this one."""
    for i, comment in enumerate(comments):
        if "sent_id" in comment and (match := METADATA.match(comment)) and match[1] == "sent_id":
            wanted = match[2].strip()
            name = ids.claim(wanted)
            return comments if name == wanted else [*comments[:i], f"# sent_id = {name}", *comments[i + 1 :]]
    return comments


def _complete_comments(draft: Draft, ids: UniqueNames, documents: UniqueNames) -> list[str]:
    """Return the given comments, and around them those that a valid file needs."""
    present = {match[1] or match[3] for match in map(METADATA.match, draft.comments) if match}
    stem = _stem(draft.source)
    comments = []
    if draft.new_document and "newdoc" not in present:
        (name,) = _clean([draft.document or stem or "document"])
        comments.append(f"# newdoc id = {documents.claim(name)}")
    if draft.new_paragraph and "newpar" not in present:
        comments.append("# newpar")
    comments += _claim_id(draft.comments, ids)
    if "sent_id" not in present:
        name = _valid_id(draft.id or str(len(ids) + 1))
        # The file's name keeps ids unique even when the outputs of several runs are concatenated.
        comments.append(f"# sent_id = {ids.claim(f'{stem}-{name}' if stem and name.isdecimal() else name)}")
    if "text" not in present:
        comments.append(f"# text = {draft.text}")
    return comments


@lru_cache(maxsize=16)
def _stem(source: str | None) -> str:
    return _valid_id(without_compression(PurePath(source)).stem.strip("<>")) if source else ""


def _valid_id(text: str) -> str:
    return _NOT_IN_NAMES.sub("_", _to_nfc(text))


def _to_nfc(text: str) -> str:
    """Normalise to NFC. That takes quadratic time on a run of accents, so a long text is done in parts."""
    if len(text) <= _NFC_PART_CHARS:
        return normalize("NFC", text)
    return "".join([normalize("NFC", part) for part in _NFC_PARTS.findall(text)])


def _clean(values: list[str]) -> list[str]:
    """Return the values in NFC, without white space that a field may not have."""
    joined = "".join(values)
    if joined.isprintable() and " " not in joined and is_normalized("NFC", joined) and all(values):
        return values
    return [_SPACE.sub(" ", _to_nfc(value).strip()) or "_" for value in values]


def _rebuild_text(sentence: Sentence, forms: list[str]) -> tuple[str, Sequence[str], _ExtraRows]:
    """Return the text, the MISC column and the extra rows. The text is built from the forms, to agree."""
    no_space_after = [left[1] >= right[0] for left, right in pairwise(sentence.offsets)]
    no_space_after.append(False)
    tokens = list(forms)
    extra_rows = [(position, _clean(list(row))) for position, row in sentence.extra_rows]
    ranges = [(start, int(row[0].partition("-")[2]), row) for start, row in extra_rows if "-" in row[0]]
    for start, end, row in ranges:
        tokens[start:end] = [""] * (end - start - 1) + [row[1]]
        no_space_after[start : end - 1] = [True] * (end - start - 1)
    text = "".join(
        [token if no_space else token + " " for token, no_space in zip(tokens, no_space_after, strict=True)]
    )
    if not is_normalized("NFC", text):
        text = _separate_combining(tokens, no_space_after)
    for start, end, row in ranges:
        items = [item for item in row[9].split("|") if item not in ("_", NO_SPACE)]
        row[9] = "|".join([*items, NO_SPACE] if no_space_after[end - 1] else items) or "_"
        no_space_after[start:end] = [False] * (end - start)
    misc = [
        (f"{items}|{NO_SPACE}" if items else NO_SPACE) if no_space else items or "_"
        for items, no_space in zip(layers.encode(sentence), no_space_after, strict=True)
    ]
    return text[:-1], misc, extra_rows


def _separate_combining(tokens: list[str], no_space_after: list[bool]) -> str:
    """Return the text with a space before each token that NFC would merge into the previous one.

    `no_space_after` is updated to match.
    """
    text = ""
    last = 0
    for i, token in enumerate(tokens):
        if token:
            if not is_normalized("NFC", text[-32:] + token):
                no_space_after[last] = False
                text += " "
            text += token if no_space_after[i] else token + " "
            last = i
    return text


def _rows(sentence: Sentence, forms: list[str], lemmas: list[str], misc: Sequence[str]) -> list[str]:
    size = len(forms)
    numbers = _numerals(1 << size.bit_length())
    heads = ["_" if head is None else numbers[head + 1] for head in sentence.heads]
    tags = (sentence.upos, sentence.xpos, sentence.feats, sentence.deprels)
    upos, xpos, feats, deprels = ([value or "_" for value in column] for column in tags)
    deps = sentence.deps or ["_"] * size
    columns = (numbers[1 : size + 1], forms, lemmas, upos, xpos, feats, heads, deprels, deps, misc)
    return list(map("\t".join, zip(*columns, strict=True)))


@cache
def _numerals(count: int) -> list[str]:
    return [str(number) for number in range(count)]
