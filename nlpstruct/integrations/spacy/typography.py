"""Teaching spaCy's tokeniser the typography that would otherwise hide a word or its negation."""

import re
from typing import Any

from spacy.symbols import ORTH
from spacy.tokenizer import Tokenizer

from nlpstruct.spelling import APOSTROPHES

_Rules = dict[str, list[dict[Any, str]]]

_EDGE_MARKS = "[\x91-\x94\u200b\u200e\u200f\u2060\ufeff]"
"""Invisible marks, and Windows-1252's quotes in text that was read as Latin-1."""


def extend_tokenizer(tokenizer: Tokenizer) -> None:
    """Add rules that affect only the words that have such typography."""
    rules = tokenizer.rules or {}
    tokenizer.rules = {}  # Each change below would otherwise load all the special cases again.
    for name, addition in (("prefix_search", f"|^{_EDGE_MARKS}"), ("suffix_search", f"|{_EDGE_MARKS}$")):
        rule = getattr(getattr(tokenizer, name), "__self__", None)
        if isinstance(rule, re.Pattern) and addition not in rule.pattern:
            setattr(tokenizer, name, re.compile(rule.pattern + addition, rule.flags).search)
    tokenizer.rules = _negations_with_lookalikes(rules) | rules


def _negations_with_lookalikes(rules: _Rules) -> _Rules:
    """Return a copy of each special case such as "didn't" for every look-alike apostrophe."""
    return {
        text.replace("'", mark): [piece | {ORTH: piece[ORTH].replace("'", mark)} for piece in pieces]
        for text, pieces in rules.items()
        if "n't" in text and all(ORTH in piece for piece in pieces)
        for mark in APOSTROPHES
    }
