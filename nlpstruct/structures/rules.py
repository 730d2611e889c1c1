"""Declared constraints on which labels an output holds, and in what order."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from nlpstruct.structures.ilp import Program


@dataclass(frozen=True)
class Rule(ABC):
    """A constraint that applies whenever `label` is used.

    Labels are names where a task declares a rule, and column numbers where a structure obeys it.
    """

    label: Hashable

    @property
    def labels(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))

    @abstractmethod
    def holds(self, labels: Sequence[Hashable]) -> bool:
        """Return whether a sequence of labels that contains `label` obeys the rule."""

    @abstractmethod
    def formulate(self, program: Program, *columns: Sequence[Any]) -> None:
        """Add the rule to the program. `columns` has each row's variable for each of the rule's `labels`."""


@dataclass(frozen=True)
class AtMostOne(Rule):
    def holds(self, labels: Sequence[Hashable]) -> bool:
        return labels.count(self.label) <= 1

    def formulate(self, program: Program, *columns: Sequence[Any]) -> None:
        program.require(program.sum(columns[0]) <= 1)

    def __str__(self) -> str:
        return f"{self.label} appears at most once"


@dataclass(frozen=True)
class Implies(Rule):
    other: Hashable

    def holds(self, labels: Sequence[Hashable]) -> bool:
        return self.other in labels

    def formulate(self, program: Program, *columns: Sequence[Any]) -> None:
        for use in columns[0]:
            program.require(use <= program.sum(columns[1]))

    def __str__(self) -> str:
        return f"{self.label} needs {self.other}"


@dataclass(frozen=True)
class RequiresEarlier(Rule):
    other: Hashable

    def holds(self, labels: Sequence[Hashable]) -> bool:
        return self.other in labels[: labels.index(self.label)]

    def formulate(self, program: Program, *columns: Sequence[Any]) -> None:
        for row, use in enumerate(columns[0]):
            program.require(use <= program.sum(columns[1][:row]))

    def __str__(self) -> str:
        return f"{self.label} needs an earlier {self.other}"


@dataclass(frozen=True)
class Excludes(Rule):
    other: Hashable

    def holds(self, labels: Sequence[Hashable]) -> bool:
        return self.other not in labels

    def formulate(self, program: Program, *columns: Sequence[Any]) -> None:
        used = program.amount(1)
        for use, other_use in zip(*columns, strict=True):
            program.require(use <= used)
            program.require(other_use + used <= 1)

    def __str__(self) -> str:
        return f"{self.label} excludes {self.other}"


class Rules:
    """A set of rules, indexed so that checking an output looks only at the labels it uses."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self.rules = tuple(rules)
        self._by_label: dict[Hashable, list[Rule]] = defaultdict(list)
        for rule in self.rules:
            self._by_label[rule.label].append(rule)

    def broken(self, labels: Sequence[Hashable]) -> list[Rule]:
        """Return the rules that a sequence of labels violates."""
        applicable = (rule for label in dict.fromkeys(labels) for rule in self._by_label.get(label, ()))
        return [rule for rule in applicable if not rule.holds(labels)]

    def numbered(self, columns: Mapping[Any, int]) -> "Rules":
        """Return the same rules, with each label's name replaced by its column."""
        return Rules(type(rule)(*(columns[label] for label in rule.labels)) for rule in self.rules)
