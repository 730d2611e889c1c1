"""Features of a single node's markup and text. Model files depend on these codes, so never change them."""

import re
from itertools import groupby
from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple
from zlib import crc32

from nlpstruct.scoring.words import Memo, code

from .tree import Element

_TAGS = (
    *("a", "h1", "h2 h3", "h4 h5 h6", "b strong", "del s strike", "li", "p", "span", "div", "button label"),
    *("td th", "tr", "nav", "header", "footer", "aside", "form", "article", "figure", "small sup", "i em"),
    *("ul ol", "dt", "dd", "main", "#run"),
)
_TAG_BITS = {tag: 1 << bit for bit, tags in enumerate(_TAGS) for tag in tags.split()}
LINKED, CELL, HIDDEN = _TAG_BITS["a"], _TAG_BITS["td"], 1 << len(_TAGS)
STRUCK, HEADING = _TAG_BITS["del"], _TAG_BITS["h1"] | _TAG_BITS["h2"] | _TAG_BITS["h4"]
# Words that are common in class names and ids. Each group of alternatives is one bit of `hints`.
_HINTS = r"""
    title|heading|headline  name  pric|cost|amount  desc|summary|snippet|subtitle
    im(?:age|g)|thumb|photo|pic|cover  prod|goods|offer  item|entry|listing  result|search
    card|tile|cell|grid  old|was\b|strike|reg|orig|list\b|rrp|before|compare
    sale|current|now\b|final|special|actual  rating|review|star  ship|deliver|stock|avail
    nav|menu|crumb|tab\b|pagin  foot  header|banner  filter|facet|refine|sort|side  ads?\b|sponsor|promo
    hidden|hide|screen|sr\b|visually|tooltip|popup|modal  brand|author|seller|vendor|publisher|store
    logo|icon|badge|flag|sprite  button|btn|cart|add\b|buy  info|detail|content|body
    related|recommend|carousel|recent|similar|slide  sav(?:e|ing)|discount|off\b
    swatch|colou?r|variant|alt\b|hover  link  main|primary  unit|currency|symbol|fraction|cents  date|time
"""
_HINT = re.compile("|".join(rf"\b({hint})" for hint in _HINTS.split()))
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_COUNTER = re.compile(r"\d{3,}|(?<=[-_a-z])\d+\b")
_CURRENCY = r"[$£€¥₹₩₽₺₪]|\b(?:USD|CAD|EUR|GBP|AUD|CHF|JPY|INR|Rs|kr|zł)\b"
_MONEY = re.compile(rf"(?:{_CURRENCY})\.? ?\d|\d ?(?:{_CURRENCY})", re.IGNORECASE)
_AMOUNT = re.compile(rf"(?:\b[A-Z]{{1,3}} ?(?=\$))?(?:{_CURRENCY})|[\d.,]+|\b(?:to|ea|each)\b", re.IGNORECASE)
_CURRENT = re.compile(r"\b(?:sale|now|price|from|only|our|your|special)\b", re.IGNORECASE)
_NOT_CURRENT = re.compile(
    r"\b(?:was|reg|orig|list|rrp|msrp|retail|compare|sav[ei]|off\b|ship|postage|deliver|rebate|over\b|tax|per\b)",
    re.IGNORECASE,
)
NO_PRICE, BARE_PRICE, CURRENT_PRICE, OTHER_AMOUNT, PRICE_IN_TEXT = range(5)
_LOWER, _UPPER, _NUMERALS = (letters.encode() for letters in (ascii_lowercase, ascii_uppercase, digits))
_NORMALISE = bytes.maketrans(_UPPER + _NUMERALS, _LOWER + b"0" * 10)
_SHAPES = bytes.maketrans(_LOWER + _UPPER + _NUMERALS, b"x" * 26 + b"X" * 26 + b"0" * 10)
_NOT_SHOWN = re.compile(r"display:\s*none|visibility:\s*hidden")


class Markup(NamedTuple):
    """The features of a node's elements. `kind` hashes each one's first class, and `classes` all of them."""

    tag: int
    top: int
    route: int
    kind: int
    classes: int
    inner: int
    outer: int
    first_name: int
    last_name: int
    tags: int
    hints: int
    own_hints: int


class Wording(NamedTuple):
    """The features of a text. `money` is 0 without a price, 1 with one, and 2 if there is little else."""

    text: int
    phrase: int
    shape: int
    opening: int
    closing: int
    length: int
    casing: int
    money: int
    price_type: int


def _element_features(key: tuple[str, str, str]) -> tuple[str, str, str, int]:
    """Return an element's tag with its first class and with all classes, its names' words, and its hints."""
    tag, classes, others = key
    names = _COUNTER.sub("0", classes).split()
    words = " ".join(_WORDS.findall(f"{classes} {others}")).lower()
    hints = {1 << match.lastindex - 1 for match in _HINT.finditer(words) if match.lastindex}
    return f"{tag}.{''.join(names[:1])}", f"{tag}.{'.'.join(names)}", words, sum(hints)


def _markup(chain: tuple[str, ...]) -> Markup:
    """`chain` has three strings for each element: its tag, its classes, and its itemprop or id."""
    tags = chain[::3] or ("#text",)
    looks = [_ELEMENT_CACHE[key] for key in zip(chain[::3], chain[1::3], chain[2::3], strict=True)]
    kinds, classes, words, hints = zip(*looks or [("", "", "", 0)], strict=True)
    named = next((i for i, text in enumerate(words) if text), 0)
    names = words[named].split() or [""]
    all_hints = 0
    for bits in hints:
        all_hints |= bits
    texts = tags[0], tags[-1], " ".join(tags), " ".join(kinds), " ".join(classes), classes[named], kinds[-1]
    bits = sum({_TAG_BITS.get(tag, 0) for tag in tags})
    return Markup(*map(code, (*texts, names[0], names[-1])), bits, all_hints, hints[named])  # type: ignore[call-arg]


def _wording(text: str) -> Wording:
    """Compute the features on bytes, for speed. Only ASCII letters count as upper or lower case."""
    data = text.encode("utf-8", "replace")
    words = data[:80].translate(_NORMALISE).split(b" ", 8)
    kinds = data[:60].translate(_SHAPES)
    has_price = (b"0" in kinds and _MONEY.search(text, 0, 100) is not None) or words == [b"free"]
    money_level = 0
    if has_price:
        money_level = 2 if len(text) < 25 else 1
    capitals = kinds.startswith(b"X") + kinds.count(b" X")
    return Wording(
        crc32(data),
        crc32(data.translate(_NORMALISE, _NUMERALS)) if len(data) < 30 else 0,
        crc32(bytes([kind for kind, _ in groupby(kinds[:14])][:7])),
        crc32(words[0].strip(b"0")),
        crc32(data[-20:].rpartition(b" ")[2].translate(_NORMALISE, _NUMERALS)),
        len(text),
        3 * capitals // (kinds.count(b" ") + 1) + 4 * min(len(words), 4),
        money_level,
        _price_type(text[:100]) if has_price else NO_PRICE,
    )


def _price_type(text: str) -> int:
    """Classify a text with an amount of money by its other words, as in "Now $5" and "$5 shipping"."""
    if _NOT_CURRENT.search(text):
        return OTHER_AMOUNT
    words = _AMOUNT.sub(" ", text)
    if any(map(str.isalpha, _CURRENT.sub("", words))):
        return PRICE_IN_TEXT
    return CURRENT_PRICE if _CURRENT.search(words) else BARE_PRICE


_ELEMENT_CACHE, _MARKUP_CACHE, _WORDING_CACHE = (
    Memo(_element_features, 20_000),
    Memo(_markup, 20_000),
    Memo(_wording, 20_000),
)
wording = _WORDING_CACHE.__getitem__


def markup(elements: list[Element]) -> Markup:
    chain: list[str] = []
    is_hidden = False
    for tag, attributes in elements[:12]:
        get = attributes.get
        name = get("itemprop") or get("id")
        chain += tag, (get("class") or "")[:300], _COUNTER.sub("", name[:60]) if name else ""
        if "style" in attributes or "hidden" in attributes or "aria-hidden" in attributes:
            is_hidden |= (
                "hidden" in attributes
                or get("aria-hidden") == "true"
                or bool(_NOT_SHOWN.search(get("style") or ""))
            )
    features = _MARKUP_CACHE[tuple(chain)]
    return features._replace(tags=features.tags | HIDDEN) if is_hidden else features
