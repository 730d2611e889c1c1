"""The description of a head: the small network that scores one array from an encoder's word vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from nlpstruct.arrays import Codes, Indices
from nlpstruct.compiling import kernel
from nlpstruct.scoring.items import Items
from nlpstruct.scoring.words import code

_MANY_FEATURES = 8


@dataclass(frozen=True)
class Head:
    """How an encoder scores one array of a structure.

    Each of an item's words, and its features together, are projected to `width + product` numbers. With a
    for the first word's and b for the sum of the others, the labels' scores are linear in the first `width`
    of relu(a + b), and in the last `product` of a·b. For an arc that is Dozat and Manning's (2017) biaffine
    form at a low rank, beside a hidden layer. A head with no words learns one score for each label.

    Attributes:
        words: the fields that point at words.
        features: templates, without offsets or sets. Each value is hashed to one of 2**bits embeddings.
        label_classes: pairs of a label and a field. The field gives each item one of `classes` classes for
            that label, and the class's output weights are added to the label's. So ARG2 where it is a goal
            shares weights with ARG4 where that is one.
        embedding: the size of a feature's embedding.
    """

    words: Sequence[str] = ()
    features: Sequence[str] = ()
    width: int = 192
    product: int = 0
    bits: int = 8
    label_classes: Sequence[tuple[int, str]] = ()
    classes: int = 0
    embedding: int = 16

    def narrowed(self) -> "Head":
        """Return the head for the small encoder: a third of the size, in multiples of 32."""
        width, product = (-(-size // 96) * 32 for size in (self.width, self.product))
        embedding = self.embedding // 2 if len(self.features) > _MANY_FEATURES else self.embedding
        return replace(self, width=width, product=product, embedding=embedding)

    def shapes(self, labels: int, inputs: int) -> dict[str, tuple[int, ...]]:
        """Return the shapes of the weights, given the number of labels and the size of a word vector."""
        words, size = len(self.words), self.width + self.product
        shapes: dict[str, tuple[int, ...]] = {"bias": (labels,)}
        if words:
            shapes |= {"words": (words, size, inputs), "output": (labels, size)}
            shapes |= {"shift": (words, size), "nothing": (words, size)}
        if words and self.label_classes:
            shapes["classes"] = (self.classes, size)
        if words and self.features:
            shapes |= {
                "vectors": (1 << self.bits, self.embedding),
                "features": (size, len(self.features) * self.embedding),
            }
        return shapes

    def pointers(self, items: Items) -> Indices:
        """Return the table rows (words, items) that the items point at. A negative one means no word."""
        return items.values.take([items.fields.index(name) for name in self.words], 0).astype(np.int64)

    def slots(self, items: Items) -> Indices:
        """Return the embedding indices (items, features). Model files depend on this hash."""
        slots = np.empty((len(items), len(self.features)), np.int64)
        if self.features:
            seeds, atoms = _atoms(tuple(self.features), items.fields, items.table.columns)
            if not _hash(seeds, atoms, items.values, items.table.codes, self.bits, slots):
                raise ValueError("a head's feature reads a field that does not point at words")
        return slots

    def class_numbers(self, items: Items) -> Indices:
        """Return each item's class for each of `label_classes`, as (items, label_classes)."""
        fields = [items.fields.index(name) for _, name in self.label_classes]
        if not fields:
            return np.empty((len(items), 0), np.int64)
        return items.values[fields].T.astype(np.int64, order="C")


@lru_cache(maxsize=64)
def _atoms(
    templates: tuple[str, ...], fields: tuple[str, ...], columns: tuple[str, ...]
) -> tuple[Codes, Indices]:
    """Return each template's initial hash, and a row (template, field, column or -1) for each atom."""
    atoms = []
    for number, template in enumerate(templates):
        for atom in template.split(" + "):
            field, _, column = atom.partition(".")
            atoms.append((number, fields.index(field), columns.index(column) if column else -1))
    return np.array(list(map(code, templates)), np.uint32), np.array(atoms, np.int64).reshape(-1, 3)


@kernel
def _hash(seeds: Codes, atoms: Indices, values: Any, table: Codes, bits: int, slots: Indices) -> bool:
    """Mix each atom into its template's hash, and fill `slots`. Return whether every pointer is in range."""
    hashes = np.empty((len(seeds), len(slots)), np.uint32)
    for template in range(len(seeds)):
        hashes[template] = seeds[template]
    for atom in range(len(atoms)):
        row, field, column = hashes[atoms[atom, 0]], values[atoms[atom, 1]], atoms[atom, 2]
        if column < 0:
            for item in range(len(row)):
                row[item] ^= np.uint32(field[item])
        else:
            for item in range(len(row)):
                if field[item] >= len(table):
                    return False
                if field[item] >= 0:
                    row[item] ^= table[field[item], column]
        for item in range(len(row)):
            mixed = np.uint32(row[item] * np.uint32(0x9E3779B1))
            row[item] = mixed ^ (mixed >> np.uint32(15))
    for item in range(len(slots)):
        for template in range(len(seeds)):
            slots[item, template] = np.uint32(hashes[template, item] * np.uint32(0x85EBCA6B)) >> (32 - bits)
    return True
