"""Validation of a model file's JSON against type annotations, with pydantic.

pydantic is imported on first use, so that a command which loads no model does not pay for it.
"""

from collections.abc import Callable
from functools import cache
from types import UnionType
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
)

from typing_extensions import TypedDict, is_typeddict

MOST_LABELS = 20_000
_UNION_TAG = "<union>"
"""Stands in for the names that pydantic gives to a union's members in the path of an error."""


class Predicate(NamedTuple):
    """A condition on a value, for use in `Annotated`. `wanted` completes the message "expected ..."."""

    wanted: str
    holds: Callable[[Any], object]

    def validate(self, value: Any) -> Any:
        if not self.holds(value):
            raise ValueError(f"expected {self.wanted}")
        return value


def between(low: float, high: float) -> Predicate:
    return Predicate(f"from {low:g} to {high:g}", lambda value: low <= value <= high)


FILLED = Predicate("at least one entry", len)
FEW = Predicate(f"at most {MOST_LABELS:,} labels", lambda labels: len(labels) <= MOST_LABELS)
LabelSet = Annotated[
    list[str], FEW, Predicate("distinct labels", lambda labels: len(set(labels)) == len(labels))
]


def check(value: Any, schema: Any, place: str) -> None:
    """Raise `ValueError` unless `value` has the type `schema`. The message extends `place` to the bad entry.

    Nothing is coerced, except that a list serves as a tuple. A `TypedDict` allows extra keys.
    """
    from pydantic import ValidationError

    try:
        _adapter(schema).validate_python(value)
    except ValidationError as error:
        deepest = max(error.errors(), key=lambda detail: len(detail["loc"]))
        path = ".".join([place, *(str(step) for step in deepest["loc"] if step != _UNION_TAG)])
        raise ValueError(f"{path}: {deepest['msg'].removeprefix('Value error, ')}") from None


@cache
def _adapter(schema: Any) -> Any:
    from pydantic import TypeAdapter

    return TypeAdapter(_strict_type(schema))


def _strict_type(schema: Any, is_key: bool = False) -> Any:
    """Rewrite a type in pydantic's terms. Before Python 3.12 it does not accept `typing.TypedDict`."""
    from pydantic import AfterValidator, Field, Strict, Tag

    origin, arguments = get_origin(schema), get_args(schema)
    if is_typeddict(schema):
        fields = {}
        for key, hint in get_type_hints(schema, include_extras=True).items():
            field = _strict_type(hint)
            fields[key] = field if key in schema.__required_keys__ else NotRequired[field]
        return TypedDict(schema.__name__, fields)  # type: ignore[operator]
    if schema is str and not is_key:
        # A length constraint also rejects lone surrogates, which could not be written out.
        return Annotated[str, Field(strict=True, min_length=0)]
    if schema in (str, int, float, bool):
        return Annotated[schema, Strict()]
    if origin is Annotated:
        validators = [AfterValidator(predicate.validate) for predicate in arguments[1:]]
        return Annotated[_strict_type(arguments[0], is_key), *validators]
    if origin is Literal:  # pydantic would take `True` or 1.0 for 1.
        options = [(type(option), option) for option in arguments]
        listed = Predicate(" or ".join(map(repr, arguments)), lambda value: (type(value), value) in options)
        return Annotated[Any, AfterValidator(listed.validate)]
    members = tuple(map(_strict_type, arguments))
    if origin in (Union, UnionType):
        return Union[*(Annotated[member, Tag(_UNION_TAG)] for member in members)]
    if origin is dict:
        return Annotated[origin[_strict_type(arguments[0], is_key=True), members[1]], Field(fail_fast=True)]
    if origin is list:
        return Annotated[origin[members], Field(fail_fast=True)]
    if origin is tuple:
        return origin[members]
    return origin[members[0]] if members else schema  # `NotRequired[...]`, or `Any` and `None`.
