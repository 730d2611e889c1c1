"""The schema of the tagger's state in a model file."""

import re
from typing import Annotated, NotRequired

from typing_extensions import TypedDict

from nlpstruct.errors import UsageError
from nlpstruct.task import FEW, FILLED, Predicate, between

# spaCy imports a module of this name from among its languages.
_LANGUAGE = Predicate(
    "a language code, such as de or pt-BR", re.compile(r"[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8})*").fullmatch
)
_ENDING = Predicate("a short ending", lambda key: len(key.rpartition("\t")[2]) <= 64)
_ENTRY = Predicate("a token of a few units", lambda entry: entry.count(" ") < 64)

_Bundles = dict[str, Annotated[list[str], FILLED, FEW]]


class _Lemmas(TypedDict):
    endings: dict[Annotated[str, _ENDING], tuple[bool, Annotated[int, between(0, 64)], str]]
    words: dict[str, str]
    rivals: dict[str, Annotated[list[tuple[str, str]], FEW]]
    seen: dict[str, str]


class _Tokens(TypedDict):
    unspaced: list[str]
    cuts: dict[str, list[Annotated[int, between(1, 1e6)]]]
    lexicon: dict[Annotated[str, _ENTRY], str]
    inner_spaces: bool


class _Multiwords(TypedDict):
    rules: Annotated[list[tuple[str, str, str, str]], FEW]
    listed: dict[str, Annotated[list[str], FEW]]
    known: dict[str, str]


class _Tokeniser(TypedDict):
    tokens: _Tokens
    multiwords: _Multiwords | None


class _FineTags(TypedDict):
    frequent: _Bundles
    usual: dict[str, str]


class State(TypedDict):
    language: Annotated[str, _LANGUAGE]
    tags: Annotated[list[tuple[str | None, str | None]], FILLED, FEW]
    usual: dict[str, str]
    learned_stops: bool
    tokeniser: NotRequired[_Tokeniser]
    fine_tags: NotRequired[_FineTags]
    bundles: _Bundles
    word_bundles: _Bundles
    lemmas: _Lemmas | None
    clusters: NotRequired[dict[str, str]]


def check_language(language: str) -> None:
    if not _LANGUAGE.holds(language):
        raise UsageError(f"the language must be {_LANGUAGE.wanted}, not {language!r}")
