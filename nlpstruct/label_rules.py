"""A user's own rules on labels, and the linear constraints that enforce them. See docs/constraints.md."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nlpstruct.arrays import Indices, Mask
from nlpstruct.structures import Limit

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
