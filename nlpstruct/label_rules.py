"""A user's own rules on labels, and the linear constraints that enforce them. See docs/constraints.md."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from nlpstruct.arrays import Indices, Mask
from nlpstruct.structures import Limit

_NO_PARTS = np.zeros(0, np.int64)


@dataclass(frozen=True)
class LabelRule:
    """A rule per scope: at most `most` of `labels` occur, or any of `labels` requires one of `needs`."""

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
        """Yield (offending row, linear constraint) for each violation by the predicted `labels`.

        Part indices are relative to the labels' array. Rows whose scope is -1 are ignored.
        """
        restricted, needed = matching(self.labels, columns), matching(self.needs, columns)
        rows = np.flatnonzero(restricted[labels] & (scopes >= 0))
        counts = np.bincount(scopes[rows])

        def parts(rows: Indices, chosen: Mask) -> Indices:
            return np.add.outer(len(columns) * rows, np.flatnonzero(chosen)).ravel()

        if self.most is not None:
            for scope in np.flatnonzero(counts > self.most).tolist():
                within = np.flatnonzero(scopes == scope)
                yield within[0], Limit(parts(within, restricted), _NO_PARTS, self.most)
            return
        met = np.isin(scopes[rows], scopes[needed[labels]])
        for row in rows[~met].tolist():
            others = np.flatnonzero(scopes == scopes[row])
            yield (
                row,
                Limit(parts(np.array([row]), restricted & ~needed), parts(others[others != row], needed), 0),
            )


def can_obey(rules: Sequence[LabelRule], given: Sequence[set[str]], free: int) -> bool:
    """Return whether `free` more labels can make a scope obey the rules. `given` has each label's names."""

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
    """Return the names by which a rule can match a label: `nsubj` also matches `nsubj:pass`."""
    return {label, label.partition(":")[0]}


def matching(labels: Collection[str], columns: Sequence[Collection[str]]) -> Mask:
    """Return a mask of the columns that have one of these names."""
    return np.array([any(name in labels for name in names) for names in columns], np.bool_)
