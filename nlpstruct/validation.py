"""Validation of a model file's JSON against type annotations, with pydantic.

pydantic is imported on first use, so that a command which loads no model does not pay for it.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any

from nlpstruct.errors import ModelError

MOST_LABELS = 20_000


@dataclass(frozen=True)
class Predicate:
    """A condition on a value, for use in `Annotated`. `wanted` completes the message "expected ..."."""

    wanted: str
    holds: Callable[[Any], object]

    def validate(self, value: Any) -> Any:
        if not self.holds(value):
            raise ValueError(f"expected {self.wanted}")
        return value

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(self.validate, handler(source))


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

    # A word or a file's name may hold half of a surrogate pair, which pydantic's JSON parser refuses.
    text = json.dumps(value, ensure_ascii=False).encode("utf-8", "replace")
    try:
        _adapter(schema).validate_json(text, strict=True)
    except ValidationError as error:
        deepest = max(error.errors(), key=lambda detail: len(detail["loc"]))
        # The path also names the member of a union, as in "list[str]".
        path = ".".join([place, *(step for step in map(str, deepest["loc"]) if not step.endswith("]"))])
        raise ValueError(f"{path}: {deepest['msg'].removeprefix('Value error, ')}") from None


@cache
def _adapter(schema: Any) -> Any:
    from pydantic import PydanticUserError, TypeAdapter

    try:
        return TypeAdapter(schema)
    except PydanticUserError as error:
        raise ModelError(f"pydantic cannot use the schema {schema}: {error.message}") from None
