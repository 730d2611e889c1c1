"""Reading a user's rules on labels from a TOML file or a dictionary. See docs/constraints.md."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from nlpstruct.errors import InputError
from nlpstruct.formats import Source, open_source
from nlpstruct.label_rules import LabelRule

Constraints = str | Path | Mapping[str, Any]

_EXAMPLES = {"forbid": '["X", "Y"]', "at_most": "{ X = 1 }", "requires": '{ X = "Y" }'}


class RuleBook:
    """The rules of a file or a dictionary. Any mistake in them raises `InputError`.

    Attributes:
        tables: the rules as a dictionary.
        rules: each task's parsed rules.
    """

    def __init__(self, constraints: Constraints | Source) -> None:
        self._source, self._text = "the constraints", ""
        if not isinstance(constraints, Mapping):
            source = constraints if isinstance(constraints, Source) else open_source(constraints, None)
            self._source, self._text = source.name, source.text
            try:
                constraints = tomllib.loads(source.text.replace("\r\n", "\n").replace("\r", "\n"))
            except tomllib.TOMLDecodeError as error:
                line = re.search(
                    r"line (\d+)", str(error)
                )  # It has no attribute for that before Python 3.14.
                raise InputError(f"not TOML: {error}", source.name, line and int(line[1])) from None
            except (RecursionError, ValueError):
                raise InputError("a value is too long or nested too deeply", source.name) from None
        self.tables = dict(constraints)
        self.rules = {task: list(self._parse_table(task, table)) for task, table in constraints.items()}

    def check(self, known: Mapping[str, Collection[str]]) -> None:
        """Refuse a task or a label that is not `known`, since its rule would silently do nothing."""
        for task, rules in self.rules.items():
            if task not in known:
                raise self._error(f"the model has no task {task!r}: choose from {', '.join(known)}", task)
            for label in (label for rule in rules for label in (*rule.labels, *rule.needs)):
                if label not in known[task]:
                    hint = _hint(label, sorted(known[task]))
                    raise self._error(f"{task} has no label {label!r} for a rule; {hint}", task, label)

    def _parse_table(self, task: str, table: Any) -> Iterator[LabelRule]:
        if not isinstance(table, Mapping) or task in _EXAMPLES:
            raise self._error(f"{task} must stand under the name of a task, such as [parsing]", task)
        for kind, value in table.items():
            if kind not in _EXAMPLES:
                raise self._error(f"unknown rule {kind!r}: choose from {', '.join(_EXAMPLES)}", task, kind)
            try:
                yield from _parse_rules(kind, value)
            except TypeError:
                raise self._error(f"write this rule as {kind} = {_EXAMPLES[kind]}", task, kind) from None

    def _error(self, cause: str, *keys: str) -> InputError:
        """Return an error at the line of a nested key. TOML parsers keep no positions."""
        position = None
        text = re.sub(r"(?m)^[ \t]*#.*", "", self._text)
        for key in keys:
            pattern = re.compile(rf"(?<![\w:-]){re.escape(str(key))}(?![\w:-])")
            if match := pattern.search(text, position or 0):
                position = match.start()
        line = None if position is None else text.count("\n", 0, position) + 1
        return InputError(cause, self._source, line)


def _hint(label: str, known: list[str]) -> str:
    similar = [name for name in known if name.lower() == label.lower()] or get_close_matches(label, known, 1)
    if similar:
        return f"did you mean {similar[0]}?"
    return f"rules can name {', '.join(known) or 'none'}"


def _parse_rules(kind: str, value: Any) -> Iterator[LabelRule]:
    """Yield the rules of one entry, or raise `TypeError` if its value has the wrong form."""
    if kind == "forbid":
        if not isinstance(value, str | list | tuple | set):
            raise TypeError
        for labels in [value] if isinstance(value, str) else value:
            yield LabelRule(_alternatives(labels), 0)
        return
    if not isinstance(value, Mapping):
        raise TypeError
    for labels, argument in value.items():
        if kind == "requires":
            for required in argument if isinstance(argument, list | tuple) else [argument]:
                yield LabelRule(_alternatives(labels), None, _alternatives(required))
        elif type(argument) is int and argument >= 0:
            yield LabelRule(_alternatives(labels), argument)
        else:
            raise TypeError


def _alternatives(text: Any) -> tuple[str, ...]:
    if not isinstance(text, str):
        raise TypeError
    return tuple(label.strip() for label in text.split("|"))
