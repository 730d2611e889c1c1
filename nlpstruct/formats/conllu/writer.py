"""Writing CoNLL-U: a sentence that came from it keeps all that did not change, any other is made valid."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain, pairwise
from pathlib import PurePath
from typing import TextIO
from unicodedata import is_normalized, normalize

from nlpstruct.document import Sentence
from nlpstruct.formats.conllu import confidence as conllu_confidence
from nlpstruct.formats.conllu import layers as conllu_layers
from nlpstruct.formats.conllu import ranks as conllu_ranks
from nlpstruct.formats.conllu import spans as conllu_spans
from nlpstruct.formats.conllu.reader import METADATA, Unparsed
from nlpstruct.formats.conllu.text import NO_SPACE
from nlpstruct.formats.figures import has_confidence
from nlpstruct.formats.io.feed import STDIN
from nlpstruct.formats.unique_names import Names

logger = logging.getLogger(__name__)

_ExtraRows = list[tuple[int, list[str]]]

_LOOKAHEAD = 200
_PART = 1000
# Nothing composes with the ASCII character after it, so only a part without one may stay short of NFC.
_PARTS = re.compile(rf"(?s).{{1,{_PART}}}(?![^\x00-\x7f])|.{{1,{_PART}}}")
_NOT_IN_NAMES = re.compile(r"[\s/\x00-\x1f]+")
# One no-break space is part of a word, as in "10 000".
_SPACE = re.compile(r"\s{2,}|[^\S\xa0\u2007\u202f]")


@dataclass
class Draft:
    """A sentence's rows, and what its comments are made from once the earlier sentences are known.

    Attributes:
        text: None if the given comments need no more beside them.
        roles: "unknown", "partial" or None.
        speaks_of_roles: whether a file that has this sentence must mark those whose roles are unknown.
    """

    rows: str
    comments: list[str]
    text: str | None
    roles: str | None
    speaks_of_roles: bool
    id: str | None
    source: str | None
    document: str | None
    new_document: bool
    new_paragraph: bool
    rank: int | None
    score: float | None


def write(drafts: Iterable[Draft], stream: TextIO) -> None:
    """Write each sentence as it arrives, with an id that no earlier one has."""
    with closing(Names()) as ids, closing(Names()) as documents:
        for draft, has_roles in _watch_roles(drafts):
            if draft.text is None:
                comments = _claim_id(draft.comments, ids)
            else:
                comments = _complete(draft, ids, documents)
            if draft.rank is not None or "rank" in "".join(draft.comments):
                comments = conllu_ranks.update(draft.rank, draft.score, comments)
            stream.write("\n".join([*(_state_roles(draft, comments) if has_roles else comments), draft.rows]))


def drafts(sentences: Iterable[Sentence]) -> Iterable[Draft]:
    made = (_draft(sentence) for sentence in sentences if sentence.words)
    return list(made) if isinstance(sentences, Sequence) else made


def _draft(sentence: Sentence) -> Draft:
    text: str | None
    if sentence.misc is None:
        forms, lemmas = _clean(sentence.words), _clean([lemma or "_" for lemma in sentence.lemmas])
        text, misc, extra_rows = _spell(sentence, forms)
    else:
        forms, lemmas = sentence.words, [lemma or "_" for lemma in sentence.lemmas]
        misc, extra_rows = conllu_layers.update(sentence, sentence.misc), sentence.extra_rows
        text = sentence.text if isinstance(sentence, Unparsed) and None not in sentence.heads else None
    rows = [*_rows(sentence, forms, lemmas, _with_extras(sentence, misc)), "\n"]
    for position, row in reversed(extra_rows):
        rows[position] = "\t".join(row) + "\n" + rows[position]
    return Draft(
        "\n".join(rows),
        sentence.comments,
        text,
        "unknown" if sentence.frames is None else "partial" if sentence.partial_roles else None,
        _speaks_of_roles(sentence),
        sentence.id,
        sentence.source,
        sentence.document,
        sentence.new_document,
        sentence.new_paragraph,
        sentence.rank,
        sentence.score,
    )


def _with_extras(sentence: Sentence, misc: Sequence[str]) -> Sequence[str]:
    """The MISC column with span layers and confidences, which most sentences neither have nor had."""
    before = "".join(sentence.misc) if sentence.misc else ""
    if sentence.spans or "Span[" in before:
        misc = conllu_spans.update(sentence, misc)
    if has_confidence(sentence) or "Confidence" in before:
        misc = conllu_confidence.update(sentence, misc)
    return misc


def _watch_roles(drafts: Iterable[Draft]) -> Iterator[tuple[Draft, bool]]:
    """Each sentence, and whether the output says anything about roles.

    A treebank without roles is written back without `# roles = unknown`, yet that comment is needed on its
    first sentences if later ones have roles. So those wait: in a stream not for long, from a pipe not at all.
    """
    limit = len(drafts) if isinstance(drafts, Sequence) else _LOOKAHEAD
    rest = iter(drafts)
    waiting = []
    has_roles = False
    for draft in rest:
        waiting.append(draft)
        has_roles = draft.speaks_of_roles
        if has_roles or len(waiting) > limit or (draft.source == STDIN and rest is drafts):
            break
    for count, draft in enumerate(chain(waiting, rest)):
        if not has_roles and draft.speaks_of_roles:
            logger.warning("the first %d sentences have unknown roles, but will read as having none", count)
            has_roles = True
        yield draft, has_roles


def _speaks_of_roles(sentence: Sentence) -> bool:
    if sentence.frames is not None or sentence.misc is None:
        return True
    return any(map(conllu_layers.ROLES_COMMENT.match, sentence.comments))


def _state_roles(draft: Draft, comments: list[str]) -> list[str]:
    state = draft.roles
    matches = [conllu_layers.ROLES_COMMENT.match(comment) for comment in comments]
    kept = [line for line, match in zip(comments, matches, strict=True) if not match or match[1] == state]
    if state and not any(match and match[1] == state for match in matches):
        kept.append(f"# roles = {state}")
    return kept


def _claim_id(comments: list[str], ids: Names) -> list[str]:
    """The comments, with a new `sent_id` if an earlier sentence has this one."""
    for i, comment in enumerate(comments):
        if "sent_id" in comment and (match := METADATA.match(comment)) and match[1] == "sent_id":
            wanted = match[2].strip()
            name = ids.claim(wanted)
            return comments if name == wanted else [*comments[:i], f"# sent_id = {name}", *comments[i + 1 :]]
    return comments


def _complete(draft: Draft, ids: Names, documents: Names) -> list[str]:
    """The given comments, and around them those that a valid file needs."""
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
        name = _name(draft.id or str(len(ids) + 1))
        # With the file's name in them, ids also stay apart when the outputs of several runs are joined.
        comments.append(f"# sent_id = {ids.claim(f'{stem}-{name}' if stem and name.isdecimal() else name)}")
    if "text" not in present:
        comments.append(f"# text = {draft.text}")
    return comments


@lru_cache(maxsize=16)
def _stem(source: str | None) -> str:
    return _name(PurePath(source.removesuffix(".gz")).stem.strip("<>")) if source else ""


def _name(text: str) -> str:
    return _NOT_IN_NAMES.sub("_", _composed(text))


def _composed(text: str) -> str:
    """NFC takes quadratic time on a run of accents, so a long text is composed in parts."""
    if len(text) <= _PART:
        return normalize("NFC", text)
    return "".join([normalize("NFC", part) for part in _PARTS.findall(text)])


def _clean(values: list[str]) -> list[str]:
    """The values in NFC, with no white space that a field may not have."""
    joined = "".join(values)
    if joined.isprintable() and " " not in joined and is_normalized("NFC", joined) and all(values):
        return values
    return [_SPACE.sub(" ", _composed(value).strip()) or "_" for value in values]


def _spell(sentence: Sentence, forms: list[str]) -> tuple[str, Sequence[str], _ExtraRows]:
    """The text, the MISC column and the extra rows. The text is built from the forms, so they agree."""
    glued = [left[1] >= right[0] for left, right in pairwise(sentence.offsets)]
    glued.append(False)
    tokens = list(forms)
    extra_rows = [(position, _clean(list(row))) for position, row in sentence.extra_rows]
    ranges = [(start, int(row[0].partition("-")[2]), row) for start, row in extra_rows if "-" in row[0]]
    for start, end, row in ranges:
        tokens[start:end] = [""] * (end - start - 1) + [row[1]]
        glued[start : end - 1] = [True] * (end - start - 1)
    text = "".join([token if glue else token + " " for token, glue in zip(tokens, glued, strict=True)])
    if not is_normalized("NFC", text):
        text = _part_combining(tokens, glued)
    for start, end, row in ranges:
        items = [item for item in row[9].split("|") if item not in ("_", NO_SPACE)]
        row[9] = "|".join([*items, NO_SPACE] if glued[end - 1] else items) or "_"
        glued[start:end] = [False] * (end - start)
    misc = [
        (f"{items}|{NO_SPACE}" if items else NO_SPACE) if glue else items or "_"
        for items, glue in zip(conllu_layers.encode(sentence), glued, strict=True)
    ]
    return text[:-1], misc, extra_rows


def _part_combining(tokens: list[str], glued: list[bool]) -> str:
    """The text with a space before each token that NFC would merge into the last; `glued` is updated."""
    text = ""
    last = 0
    for i, token in enumerate(tokens):
        if token:
            if not is_normalized("NFC", text[-32:] + token):
                glued[last] = False
                text += " "
            text += token if glued[i] else token + " "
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
