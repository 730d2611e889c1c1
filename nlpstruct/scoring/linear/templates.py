"""Feature templates, and their translation into the integer tables that the kernels read."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nlpstruct.arrays import Codes, Indices, offsets_of
from nlpstruct.scoring.items import Items
from nlpstruct.scoring.words import code

_ATOM = re.compile(r"(?P<field>\w+)(?:(?:\[(?P<shift>[+-]?\d{1,9})\])?\.(?P<column>\w+))?")
_EACH = re.compile(r"each\((.+)\)")
_MOST_ATOMS = 4096
"""The limit on an array's atoms, since each needs scratch space for every word of a batch."""


class Compiled(NamedTuple):
    """Templates compiled to integer tables.

    Attributes:
        columns: (shift, table column) for each distinct attribute.
        atoms: (field, row of `columns` or -1) for each distinct atom, in the order of the fields.
        offsets, members: the atoms that each template joins.
        sets: for each template, the atom whose bits it fires on, or -1. Those with one come last.
        seeds: each template's first hash value.
    """

    columns: Indices
    atoms: Indices
    offsets: Indices
    members: Indices
    sets: Indices
    seeds: Codes


class Templates:
    """Named groups of templates. A template joins atoms with ` + `:

    `distance`           a field of the item
    `head.word`          an attribute of the unit that the field `head` points at
    `head[-1].word`      the same, of the unit before it
    `each(between)`      fires once for each bit that is set in the value; at most one to a template
    `bias`               always fires
    """

    def __init__(self, groups: Mapping[str, Sequence[str]]) -> None:
        self.groups = {name: list(group) for name, group in groups.items()}
        self._templates = list(dict.fromkeys(template for group in groups.values() for template in group))
        if sum(template.count(" + ") + 1 for template in self._templates) > _MOST_ATOMS:
            raise ValueError(f"an array's templates may have {_MOST_ATOMS:,} atoms in all")
        self._templates.sort(key=lambda template: "each(" in template)
        self.set_count = sum("each(" in template for template in self._templates)
        self._compiled: dict[tuple[tuple[str, ...], tuple[str, ...]], Compiled] = {}

    def __len__(self) -> int:
        return len(self._templates)

    @property
    def pointers(self) -> list[str]:
        """The fields through which the templates read the table."""
        atoms = (match for template in self._templates for match in _ATOM.finditer(template))
        return list(dict.fromkeys(atom["field"] for atom in atoms if atom["column"]))

    def compiled_for(self, items: Items) -> Compiled:
        names = (items.fields, items.table.columns)
        if names not in self._compiled:
            self._compiled[names] = self._compile(*names)
        return self._compiled[names]

    def _compile(self, fields: tuple[str, ...], columns: tuple[str, ...]) -> Compiled:
        atoms: dict[tuple[int, int, int], int] = {}

        def atom_index(atom: str) -> int:
            match = _ATOM.fullmatch(atom)
            if not match or match["field"] not in fields or match["column"] not in (*columns, None):
                known = f"the fields are {', '.join(fields)}; the attributes are {', '.join(columns)}"
                raise ValueError(f"unknown atom {atom!r} in a template: {known}")
            column = columns.index(match["column"]) if match["column"] else -1
            key = (fields.index(match["field"]), int(match["shift"] or 0), column)
            return atoms.setdefault(key, len(atoms))

        members, sets = [], []
        for template in self._templates:
            names = [name.strip() for name in template.split(" + ") if name != "bias"]
            set_atoms = [atom_index(match[1]) for name in names if (match := _EACH.fullmatch(name))]
            if len(set_atoms) > 1:
                raise ValueError(f"the template {template!r} has more than one each()")
            sets.append(set_atoms[0] if set_atoms else -1)
            members.append([atom_index(name) for name in names if not _EACH.fullmatch(name)])
        attributes = sorted({atom[1:] for atom in atoms if atom[2] >= 0})
        order = sorted(atoms)
        places = {atoms[atom]: place for place, atom in enumerate(order)} | {-1: -1}
        atom_rows = [(atom[0], attributes.index(atom[1:]) if atom[2] >= 0 else -1) for atom in order]
        return Compiled(
            np.array(attributes, np.int64).reshape(-1, 2),
            np.array(atom_rows, np.int64).reshape(-1, 2),
            offsets_of(map(len, members)),
            np.array([places[atom] for template in members for atom in template], np.int64),
            np.array([places[atom] for atom in sets], np.int64),
            np.array([code(template) for template in self._templates], np.uint32),
        )
