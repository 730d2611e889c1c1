"""A user's own rules on labels, from a TOML file or a dictionary. See docs/constraints.md."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np

from nlpstruct.arrays import Indices, Mask
from nlpstruct.errors import InputError
from nlpstruct.formats import Source, open_source
from nlpstruct.structures import Limit

Constraints = str | Path | Mapping[str, Any]

_EXAMPLES = {"forbid": '["X", "Y"]', "at_most": "{ X = 1 }", "requires": '{ X = "Y" }'}
_NO_PARTS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class LabelRule:
    """In each scope there are at most `most` of `labels`, or else any of them needs one of `needs`."""

    labels: tuple[str, ...]
    most: int | None = None
    needs: tuple[str, ...] = ()

    def __str__(self) -> str:
        labels = " or ".join(self.labels)
        if self.needs:
            return f"{labels} requires {' or '.join(self.needs)}"
        return f"at most {self.most} {labels}" if self.most else f"no {labels}"

    def limits(
        self, labels: Indices, scopes: Indices, columns: Sequence[Collection[str]]
    ) -> Iterator[tuple[int, Limit]]:
        """The limits that the rows' chosen `labels` break, each with a row at fault.

        Their parts count from the start of the labels' array. A row of the scope -1 is in none.
        """
        bound, needed = matching(self.labels, columns), matching(self.needs, columns)
        rows = np.flatnonzero(bound[labels] & (scopes >= 0))
        counts = np.bincount(scopes[rows])

        def parts(rows: Indices, chosen: Mask) -> Indices:
            return np.add.outer(len(columns) * rows, np.flatnonzero(chosen)).ravel()

        if self.most is not None:
            for scope in np.flatnonzero(counts > self.most).tolist():
                within = np.flatnonzero(scopes == scope)
                yield within[0], Limit(parts(within, bound), _NO_PARTS, self.most)
            return
        met = np.isin(scopes[rows], scopes[needed[labels]])
        for row in rows[~met].tolist():
            others = np.flatnonzero(scopes == scopes[row])
            yield row, Limit(parts(np.array([row]), bound & ~needed), parts(others[others != row], needed), 0)


def can_obey(rules: Sequence[LabelRule], given: Sequence[set[str]], free: int) -> bool:
    """Whether a scope with these labels, each by all its names, can obey the rules with `free` more."""

    def count(labels: Sequence[str]) -> int:
        return sum(not names.isdisjoint(labels) for names in given)

    if any(rule.most is not None and count(rule.labels) > rule.most for rule in rules):
        return False
    unmet = next(
        (rule.needs for rule in rules if rule.needs and count(rule.labels) and not count(rule.needs)), None
    )
    return unmet is None or (
        free > 0 and any(can_obey(rules, [*given, names_for(x)], free - 1) for x in unmet)
    )


def names_for(label: str) -> set[str]:
    """What a rule may call a label: `nsubj` also means `nsubj:pass`."""
    return {label, label.partition(":")[0]}


def matching(labels: Collection[str], columns: Sequence[Collection[str]]) -> Mask:
    """Which columns go by one of these names."""
    return np.array([any(name in labels for name in names) for names in columns], np.bool_)


class RuleBook:
    """The rules of a file or a dictionary, task by task. Every fault is an `InputError`."""

    def __init__(self, constraints: Constraints | Source) -> None:
        self._source, self._text = "the constraints", ""
        if not isinstance(constraints, Mapping):
            source = constraints if isinstance(constraints, Source) else open_source(constraints, None)
            self._source, self._text = source.name, source.text
            try:
                constraints = tomllib.loads(source.text.replace("\r\n", "\n").replace("\r", "\n"))
            except tomllib.TOMLDecodeError as error:
                line = re.search(r"at line (\d+)", str(error))
                raise InputError(f"not TOML: {error}", source.name, int(line[1]) if line else None) from None
            except (RecursionError, ValueError):
                raise InputError("a value is too long or nested too deeply", source.name) from None
        self.rules = {task: list(self._read(task, table)) for task, table in constraints.items()}

    def check(self, known: Mapping[str, Collection[str]]) -> None:
        """Refuse a task or a label that is not `known`, since its rule would silently do nothing."""
        for task, rules in self.rules.items():
            if task not in known:
                raise self._error(f"the model has no task {task!r}: choose from {', '.join(known)}", task)
            for label in (label for rule in rules for label in (*rule.labels, *rule.needs)):
                if label not in known[task]:
                    names = sorted(known[task])
                    near = [name for name in names if name.lower() == label.lower()] or get_close_matches(
                        label, names, 1
                    )
                    hint = (
                        f"did you mean {near[0]}?" if near else f"rules can name {', '.join(names) or 'none'}"
                    )
                    raise self._error(f"{task} has no label {label!r} for a rule; {hint}", task, label)

    def _read(self, task: str, table: Any) -> Iterator[LabelRule]:
        if not isinstance(table, Mapping) or task in _EXAMPLES:
            raise self._error(f"{task} must stand under the name of a task, such as [parsing]", task)
        for kind, value in table.items():
            if kind not in _EXAMPLES:
                raise self._error(f"unknown rule {kind!r}: choose from {', '.join(_EXAMPLES)}", task, kind)
            try:
                yield from _rules(kind, value)
            except TypeError:
                raise self._error(f"write this rule as {kind} = {_EXAMPLES[kind]}", task, kind) from None

    def _error(self, cause: str, *words: str) -> InputError:
        """At the line where the last of the words follows the others. TOML readers keep no positions."""
        position = None
        text = re.sub(r"(?m)^[ \t]*#.*", "", self._text)
        for word in words:
            if found := re.compile(rf"(?<![\w:-]){re.escape(str(word))}(?![\w:-])").search(
                text, position or 0
            ):
                position = found.start()
        return InputError(
            cause, self._source, None if position is None else text.count("\n", 0, position) + 1
        )


def _rules(kind: str, value: Any) -> Iterator[LabelRule]:
    if kind == "forbid":
        if not isinstance(value, str | list | tuple | set):
            raise TypeError
        yield from (LabelRule(_either(text), 0) for text in ([value] if isinstance(value, str) else value))
        return
    if not isinstance(value, Mapping):
        raise TypeError
    for labels, wanted in value.items():
        if kind == "requires":
            each = wanted if isinstance(wanted, list | tuple) else [wanted]
            yield from (LabelRule(_either(labels), None, _either(needs)) for needs in each)
        elif type(wanted) is int and wanted >= 0:
            yield LabelRule(_either(labels), wanted)
        else:
            raise TypeError


def _either(text: Any) -> tuple[str, ...]:
    if not isinstance(text, str):
        raise TypeError
    return tuple(label.strip() for label in text.split("|"))
