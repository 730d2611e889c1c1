"""The spelling in which every model sees a word. The text itself, and the offsets into it, never change."""

import html
import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

APOSTROPHES = "‘’‛ʼʹ´`′＇\x91\x92"
"""What people type for an apostrophe. The last two are Windows-1252's, in text that was read as Latin-1."""

_LONGEST_COMPOSED = 300
"""Longer words are not normalised to NFC, which takes quadratic time on a run of accents."""

_INVISIBLE = "\xad\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff"
_PLAIN = str.maketrans(
    dict.fromkeys(_INVISIBLE, "")
    | {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆ"}
    | dict(zip("\x91\x92\x93\x94\x96\x97\u2010\u2011", "‘’“”–—--", strict=True))
)
# Joiners mean nothing in the Latin script, but are part of the spelling in others, and of emoji.
_JOINER = re.compile("(?<=[A-Za-z])[\u200c\u200d]+")
_APOSTROPHE = re.compile(
    rf"(?<=[^\W_])[{APOSTROPHES}](?=[^\W\d_])|^[{APOSTROPHES}](?=(?:s|m|d|re|ve|ll)$)", re.IGNORECASE
)
_IS_PLAIN = re.compile(r"[!-%'-;=-_a-~]*").fullmatch
"""ASCII without spaces, markup and grave accents."""
_LINE_BREAK = re.compile(r"(?<=[^\W\d_])[-\xad\u2010¬]\s+(?=[^\W\d_])")
_WRAP = re.compile(r"\r\n|[\r\n]| [\r\n]")
_UNSPACED = re.compile("[\u3001-\u30ff\u4e00-\u9fff\uff01-\uff65]")
_PUNCTUATION = str.maketrans(
    dict.fromkeys("‘’‚ʼ", "'") | dict.fromkeys("“”„«»", '"') | {"—": "--", "–": "-", "…": "..."}
)

_REFERENCE = re.compile(r"&(?:amp;){0,3}(#\d{1,7};|#[xX][\da-fA-F]{1,6};|[A-Za-z][A-Za-z\d]{1,30};)")
_BLOCK_TAGS = "p|div|li|ul|ol|h[1-6]|hr|blockquote|pre|center|table|tr|td|th"
_INLINE_TAGS = "a|b|i|u|s|q|em|strong|span|font|code|small|sub|sup|mark|del|strike|cite|img"
TAG = (
    rf"(?i:</?(?:(?P<block>{_BLOCK_TAGS})|(?P<line>br)|{_INLINE_TAGS})(?:\s+[\w-]+\s*=[^<>]{{0,500}})?\s*/?>)"
)
_NOTES = (
    r"\[(?:[a-z]{3,15} needed|edit|(?:when|who|by whom)\?|\^\w{1,20})\]"
    r"|(?:(?<=[^\W\d]{2})|(?<=\d{4})|(?<=[.,;:!?\"”’)\]]))\[(?:note )?[1-9]\d{0,2}(?:[,–-] ?\d{1,3}){0,5}\]"
    r"|(?<=[.,;:\]])\[[a-z]\](?!\w)|(?:(?<=[a-z]{4})|(?<=[a-z][.,;]))[¹²³⁰⁴-⁹]+"
)
_SINGLE_MARK = re.compile(
    rf"{TAG}|{_NOTES}|<!--.{{0,500}}?-->|!\[[^\[\]]{{0,300}}\]\([^()]{{1,500}}\)|(?m:^>(?: ?>)*(?=\s))"
)
_PAIRS = (
    re.compile(r"(?P<open>\[)[^\[\]]{1,300}(?P<close>\]\((?:https?:|[./#]|[\w/-]+\.)[^()]{1,500}\))"),
    re.compile(
        r"(?<![^\W_])(?<![/\\])(?=(?P<open>(?<!\*)\*{1,3}+|(?<!_)_{1,3}+|`|~~)"
        r"(?=[^\s\w*]{0,3}_{0,3}[^\W_])"
        r"(?s:.{1,300}?)(?<=\S)(?P<close>(?P=open))(?![^\W_]))"
    ),
)
"""A link in Markdown, and emphasis."""
_OPENING_WORDS = (
    "the|an?|i|you|we|s?he|it|they|this|that|these|those|there|my|y?our|his|her|their|what|wh[oy]|when|how|if"
    "|yes|no|so|but|thanks|please"
)
_ADDRESSEES = re.compile(rf"\s*(?:RT |@\w+:?\s+)+(?=@\w|[A-Z\"“]|(?:{_OPENING_WORDS})\b)")
"""The @names that open a reply. The last of them stays if the sentence may be about it."""
_MAY_HAVE_MARKUP = re.compile(r"[<>&*_`~\[@¹²³⁰⁴-⁹]")


class Mark(NamedTuple):
    """Markup in a text. `reading` is what stands in its place, and `opens` ties it to what follows."""

    start: int
    end: int
    reading: str = ""
    opens: bool = False


def find_markup(text: str) -> list[Mark]:
    """Return the character references, tags, emphasis, footnote marks and addressees in a paragraph."""
    if not _MAY_HAVE_MARKUP.search(text):
        return []
    taken, marks = bytearray(len(text)), []
    for group in _candidate_marks(text):
        if not any(any(taken[mark.start : mark.end]) for mark in group):
            for mark in group:
                taken[mark.start : mark.end] = b"\1" * (mark.end - mark.start)
                marks.append(mark)
    return sorted(marks)


def _candidate_marks(text: str) -> Iterator[list[Mark]]:
    """Yield marks that belong together. Where two overlap, the earlier one counts."""
    if (names := _ADDRESSEES.match(text)) and "@" in names[0]:
        yield [Mark(*name.span(), opens=True) for name in re.finditer(r"RT|@\w+|:", names[0])]
    for match in _PAIRS[0].finditer(text):
        if text[match.start() - 1 : match.start()] != "!":
            yield [Mark(*match.span("open"), opens=True), Mark(*match.span("close"))]
    for match in _SINGLE_MARK.finditer(text):
        reading = "\n\n" if match["block"] else "\n" if match["line"] else ""
        is_opening = match[0][0] in "<>" and not (match[0].startswith("</") or match["line"])
        yield [Mark(*match.span(), reading, is_opening)]
    for match in _PAIRS[1].finditer(text):
        yield [Mark(*match.span("open"), opens=True), Mark(*match.span("close"))]
    for match in _REFERENCE.finditer(text):
        character = html.unescape(f"&{match[1]}")
        if len(character) == 1:
            yield [Mark(*match.span(), character)]


def without_markup(text: str, marks: list[Mark]) -> str:
    pieces, end = [], 0
    for mark in marks:
        pieces += [text[end : mark.start], mark.reading]
        end = mark.end
    return "".join(pieces) + text[end:]


def plain_letters(text: str) -> str:
    """Return text in NFC, without invisible marks or ligatures, and with plain apostrophes in its words."""
    if _IS_PLAIN(text):
        return text
    if len(text) <= _LONGEST_COMPOSED:
        text = unicodedata.normalize("NFC", text)
    return _APOSTROPHE.sub("'", _JOINER.sub("", text.translate(_PLAIN)))


def normalise(word: str) -> str:
    """Spell a word as corpora do: in plain letters and ASCII punctuation, on one line, without markup."""
    if (word.isascii() and word.isalnum()) or _IS_PLAIN(word):
        return word
    if "&" in word or "<" in word:
        word = without_markup(word, find_markup(word)).strip() or word
    return plain_letters(_WRAP.sub(" ", _LINE_BREAK.sub("", word))).translate(_PUNCTUATION) or word


def space_after(sentence: str) -> str:
    """Return what stands between a sentence and the next: a space, except in Chinese and Japanese."""
    return " " if sentence and not _UNSPACED.match(sentence[-1]) else ""
