"""Declaring an option once, for both the Python functions and the commands."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, get_type_hints


def parse_names(names: Iterable[str]) -> list[str]:
    """Return the names in a list, or in one comma-separated string."""
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return list(names)


@dataclass(frozen=True)
class Option:
    """A keyword argument of `train` or `load`, which is also a flag of the matching commands.

    Attributes:
        help: the flag's description in `--help`.
        metavar: the placeholder for its value in `--help`.
        type: the type of that value on the command line: str, int, float, or bool for a switch.
        parse: a function that is applied to any value but None, for example to read a file.
        keyword: the name that users write, if it differs from the name under which it is declared.
        flag: the flag, if it is not the keyword with hyphens.
        needs_task: whether it is an error to give a task's option when that task does not run.
        default: the default that `--help` shows. A task's options always default to None.
    """

    help: str
    metavar: str = "NAME"
    type: type = str
    parse: Callable[[Any], Any] | None = None
    keyword: str | None = None
    flag: str | None = None
    needs_task: bool = True
    default: Any = None


def flag_for(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def options_of(config: type) -> dict[str, Option]:
    """Return the options of a dataclass: its fields whose type is `Annotated` with an `Option`."""
    hints = get_type_hints(config, include_extras=True)
    return {
        field.name: replace(option, default=field.default)
        for field in fields(config)
        for option in getattr(hints[field.name], "__metadata__", ())
    }


def pop_values(options: Mapping[str, Option], keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove these options from `keywords`, and return the parsed values of those that are not None."""
    values = {}
    for name, option in options.items():
        value = keywords.pop(option.keyword or name, None)
        if value is not None:
            values[name] = option.parse(value) if option.parse else value
    return values
