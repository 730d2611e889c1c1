"""The spelling in which every model sees a word. The text itself, and the offsets into it, never change."""

import re
import unicodedata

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
_LINE_BREAK = re.compile(r"(?<=[^\W\d_])[-\xad\u2010¬]\s+(?=[^\W\d_])")
_WRAP = re.compile(r"\r\n|[\r\n]| [\r\n]")
_UNSPACED = re.compile("[\u3001-\u30ff\u4e00-\u9fff\uff01-\uff65]")
_PUNCTUATION = str.maketrans(
    dict.fromkeys("‘’‚ʼ", "'") | dict.fromkeys("“”„«»", '"') | {"—": "--", "–": "-", "…": "..."}
)


def plain_letters(text: str) -> str:
    """Return text in NFC, without invisible marks or ligatures, and with plain apostrophes in its words."""
    if len(text) <= _LONGEST_COMPOSED:
        text = unicodedata.normalize("NFC", text)
    return _APOSTROPHE.sub("'", _JOINER.sub("", text.translate(_PLAIN)))


def normalise(word: str) -> str:
    """Spell a word as training corpora do: in plain letters and ASCII punctuation, and on one line."""
    if word.isascii() and word.isalnum():
        return word
    return plain_letters(_WRAP.sub(" ", _LINE_BREAK.sub("", word))).translate(_PUNCTUATION) or word


def space_after(sentence: str) -> str:
    """Return what stands between a sentence and the next: a space, except in Chinese and Japanese."""
    return " " if sentence and not _UNSPACED.match(sentence[-1]) else ""
