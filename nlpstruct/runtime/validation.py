"""Checking JSON from a model file against type annotations.

All the values that share a type are checked at once, so a lexicon costs milliseconds at start-up.
"""

import re
from collections.abc import Callable, Sequence
from itertools import chain
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NamedTuple,
    NotRequired,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

_NAMES = {
    str: "a string",
    int: "an integer",
    float: "a number",
    bool: "true or false",
    NoneType: "null",
    list: "a list",
    dict: "an object",
}
_SURROGATE = re.compile("[\ud800-\udfff]")
MOST_LABELS = 20_000


class Predicate(NamedTuple):
    """A further condition, for `Annotated`."""

    wanted: str
    holds: Callable[[Any], object]


def between(low: float, high: float) -> Predicate:
    return Predicate(f"from {low:g} to {high:g}", lambda value: low <= value <= high)


FILLED = Predicate("at least one entry", len)
FEW = Predicate(f"at most {MOST_LABELS:,} labels", lambda labels: len(labels) <= MOST_LABELS)
LabelSet = Annotated[
    list[str], FEW, Predicate("distinct labels", lambda labels: len(set(labels)) == len(labels))
]


def check(value: Any, kind: Any, place: str) -> None:
    """Raise `ValueError`, naming the place within `value`, unless it is of the type `kind`.

    Types are built from JSON's scalars, `list`, `tuple`, `dict`, `TypedDict`, `Literal`, `Annotated`,
    `Any`, and unions whose members differ in JSON. A `TypedDict` lets other keys pass.
    """
    _check_all([value], kind, place)


def _check_all(values: Sequence[Any], kind: Any, place: str, keys: bool = False) -> None:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return
    if not set(map(type, values)) <= set(_held_as(kind)):
        wanted = dict.fromkeys(_NAMES[held] for held in _held_as(kind) if held in _NAMES)
        raise ValueError(f"{place}: expected {' or '.join(wanted)}")
    if kind is str and not keys and _SURROGATE.search("".join(values)):  # It could not be written out.
        raise ValueError(f"{place}: expected whole characters, not half of a surrogate pair")
    if origin is Annotated:
        _check_all(values, arguments[0], place, keys)
        for such in arguments[1:]:
            if not all(map(such.holds, values)):
                raise ValueError(f"{place}: expected {such.wanted}")
    elif origin in (Union, UnionType):
        for member in arguments:
            held = _held_as(member)
            _check_all([value for value in values if type(value) in held], member, place)
    elif origin is Literal:
        if not set(values) <= set(arguments):
            raise ValueError(f"{place}: expected {' or '.join(map(repr, arguments))}")
    elif origin is list:
        _check_all(list(chain.from_iterable(values)), arguments[0], f"{place}[]")
    elif origin is dict:
        _check_all(list(chain.from_iterable(values)), arguments[0], f"the keys of {place}", keys=True)
        _check_all(list(chain.from_iterable(map(dict.values, values))), arguments[1], f"{place}.*")
    elif origin is tuple:
        if set(map(len, values)) - {len(arguments)}:
            raise ValueError(f"{place}: expected {len(arguments)} entries")
        for number, member in enumerate(arguments):
            _check_all([value[number] for value in values], member, f"{place}[{number}]")
    elif is_typeddict(kind):
        for key, member in get_type_hints(kind, include_extras=True).items():
            present = [value[key] for value in values if key in value]
            if key in kind.__required_keys__ and len(present) < len(values):
                raise ValueError(f"{place}.{key} is missing")
            bare = get_args(member)[0] if get_origin(member) is NotRequired else member
            _check_all(present, bare, f"{place}.{key}")


def _held_as(kind: Any) -> list[type]:
    """The Python types that JSON gives for a type."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        return _held_as(arguments[0])
    if origin in (Union, UnionType):
        return [held for member in arguments for held in _held_as(member)]
    if origin is Literal:
        return list(map(type, arguments))
    if is_typeddict(kind):
        return [dict]
    return [list] if origin is tuple else [float, int] if kind is float else [origin or kind]
