"""Teaching spaCy's tokeniser the typography that would otherwise hide a word or its negation."""

import re
from typing import Any

from spacy.symbols import ORTH
from spacy.tokenizer import Tokenizer

from nlpstruct.document import Sentence
from nlpstruct.spelling import APOSTROPHES, TAG, find_markup

_Rules = dict[str, list[dict[Any, str]]]

_EDGE_MARKS = "[\x91-\x94\u200b\u200e\u200f\u2060\ufeff]"
"""Invisible marks, and Windows-1252's quotes in text that was read as Latin-1."""
_TAG = re.sub(r"\?P<\w+>", "?:", TAG)
_PREFIXES = rf"^(?:{_TAG}|&#?\w{{2,7}};)|^{_EDGE_MARKS}|"
_SUFFIXES = rf"(?:{_TAG}|&#?\w{{2,7}};|\[\d{{1,3}}\]|(?<=[.,])\[[a-z]{{3,15}})$|{_EDGE_MARKS}$|"
_INFIXES = rf"{_TAG}|(?<=[a-z])[.?!](?=--[A-Z])|(?<=[a-z][.?!])--(?=[A-Z])|"
_REFERENCES = ("&#39;", "&#039;", "&#x27;", "&apos;", "&rsquo;", "&#8217;")
"""The usual character references for an apostrophe."""


def extend_tokenizer(tokenizer: Tokenizer) -> None:
    """Add rules that affect only the words that have such typography."""
    rules = tokenizer.rules or {}
    tokenizer.rules = {}  # Each change below would otherwise load all the special cases again.
    additions = {"prefix_search": _PREFIXES, "suffix_search": _SUFFIXES, "infix_finditer": _INFIXES}
    for name, addition in additions.items():
        rule = getattr(getattr(tokenizer, name), "__self__", None)
        if isinstance(rule, re.Pattern) and addition not in rule.pattern:
            extended = re.compile(addition + rule.pattern, rule.flags)
            setattr(tokenizer, name, getattr(extended, name.partition("_")[2]))
    tokenizer.rules = _negations_with_lookalikes(rules) | rules


def _negations_with_lookalikes(rules: _Rules) -> _Rules:
    """Return a copy of each special case such as "didn't" for every look-alike apostrophe."""
    return {
        text.replace("'", mark): [piece | {ORTH: piece[ORTH].replace("'", mark)} for piece in pieces]
        for text, pieces in rules.items()
        if "n't" in text and all(ORTH in piece for piece in pieces)
        for mark in (*APOSTROPHES, *_REFERENCES)
    }


def note_markup(sentence: Sentence) -> None:
    """Tell a sentence which of its tokens lie within markup."""
    if marks := [mark for mark in find_markup(sentence.text) if not mark.reading.strip()]:
        sentence.markup = [
            word
            for word, (start, end) in enumerate(sentence.offsets)
            if any(mark.start <= start and end <= mark.end for mark in marks)
        ]
