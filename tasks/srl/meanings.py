"""What a roleset's numbered roles mean, as fields that an encoder's head can read.

ARG2 is the seller of "buy", the recipient of "give" and the instrument of "hit". PropBank's function tags and
VerbNet's thematic roles say so, which lets a rare roleset learn from common ones with the same kind of role.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nlpstruct.scoring.words import Coder, pack_codes

from .constraints import numbered_role

_NUMBERS = range(6)
_ROLES = [f"ARG{number}" for number in _NUMBERS]
FIELDS = tuple(f"{kind}{number}" for kind in ("function", "thematic") for number in _NUMBERS)
"""Each field holds the id of a function tag or thematic role, or 0 if the roleset has none for that role."""


def thematic_roles(rolesets: Mapping[str, Any] | None) -> dict[str, dict[str, str]]:
    """Return the thematic roles of each roleset that has any, for the model's state."""
    return {name: roles for name, entry in (rolesets or {}).items() if (roles := entry.get("thematic_roles"))}


def names_in_order(state: Mapping[str, Any]) -> list[str]:
    """Return the function tags and thematic roles. Those of the model that training began from come first."""
    tables = state["roles"], state["thematic_roles"]
    names = {name for table in tables for roles in table.values() for name in roles.values()}
    return list(dict.fromkeys([*state.get("meanings", ()), *sorted(names)]))


class RoleMeanings:
    """Gives an id to each function tag and thematic role. `count` is the number of ids, including 0."""

    def __init__(self, state: Mapping[str, Any]) -> None:
        self._tables = state["roles"], state["thematic_roles"]
        names = names_in_order(state)
        self._ids = {name: number for number, name in enumerate(names, 1)}
        self._rows = Coder(self._row, len(FIELDS))
        self.count = len(names) + 1

    def _row(self, roleset: str | None) -> bytes:
        tables = (table.get(roleset, {}) for table in self._tables)
        return pack_codes(*[self._ids.get(roles.get(role), 0) for roles in tables for role in _ROLES])

    def values(self, rolesets: Sequence[str | None]) -> NDArray[np.int32]:
        """Return the ids as an array of shape (fields, rolesets)."""
        return self._rows(list(rolesets)).view(np.int32).T

    @staticmethod
    def label_classes(labels: Sequence[str]) -> list[tuple[int, str]]:
        """Return a (label index, field) pair for each field that describes a label such as ARG2."""
        return [
            (position, field)
            for position, label in enumerate(labels)
            for field in FIELDS
            if label == numbered_role(label) and field[-1] == label[-1]
        ]
