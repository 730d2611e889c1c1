"""Declaring an option once, for both the Python functions and the commands."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, get_type_hints

_KEYWORD = re.compile(r'`([a-z_]+)=(?:"([^"`]*)"|(\w*))`')
_IRREGULAR_FLAGS = {"format": "--from", "laplace": "--lambda", "n_process": "--jobs"}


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
    return _IRREGULAR_FLAGS.get(keyword) or "--" + keyword.replace("_", "-")


def with_flags(message: str) -> str:
    """Rewrite a message for the command line, so that `skip_bad=True` becomes --skip-bad.

    Messages name options as Python's keywords, in backticks: `encoding=`, `format="text"` or `hidden=2`.
    """

    def as_flag(match: re.Match[str]) -> str:
        keyword, value = match[1], match[2] or match[3]
        if value == "False":
            return flag_for(f"no_{keyword}")
        return flag_for(keyword) if value in ("", None, "True") else f"{flag_for(keyword)} {value}"

    return _KEYWORD.sub(as_flag, message)


def options_of(config: type) -> dict[str, Option]:
    """Return the options of a dataclass: its fields whose type is `Annotated` with an `Option`."""
    hints = get_type_hints(config, include_extras=True)
    return {
        own.name: replace(option, default=own.default)
        for own in fields(config)
        for option in getattr(hints[own.name], "__metadata__", ())
    }


def pop_values(options: Mapping[str, Option], keywords: dict[str, Any]) -> dict[str, Any]:
    """Remove these options from `keywords`, and return the parsed values of those that are not None."""
    values = {}
    for name, option in options.items():
        value = keywords.pop(option.keyword or name, None)
        if value is not None:
            values[name] = option.parse(value) if option.parse else value
    return values


@dataclass(frozen=True)
class TaskOptions(Mapping[str, Any]):
    """What a task is told when it is built. `options["name"]` gives a declared option, or an attribute.

    Attributes:
        declared: the values that the user gave to the options which the tasks declare.
        clusters: word clusters, as each bit path with its tab-joined words.
        encoder: whether the task is trained on an encoder.
        init: whether a saved model is being trained further.
        fine_tuning: whether this task object is used while the encoder trains. The saved one is built anew.
        local_only: whether only the parts that one local decision scores will be trained, as in `compare`.
        inherited: a function that returns the base model's state for this task, or None.
    """

    declared: Mapping[str, Any] = field(default_factory=dict)
    clusters: Mapping[str, str] | None = None
    encoder: bool = False
    init: bool = False
    fine_tuning: bool = False
    local_only: bool = False
    inherited: Callable[[], dict[str, Any] | None] = lambda: None

    def _items(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "declared"} | {**self.declared}

    def __getitem__(self, name: str) -> Any:
        return self._items()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items())

    def __len__(self) -> int:
        return len(self._items())
