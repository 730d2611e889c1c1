"""Which labels may follow each other under a tagging scheme such as IOB or BIOES."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from nlpstruct.arrays import Mask
from nlpstruct.errors import InputError, UsageError

_PREFIXES = {
    **dict.fromkeys(("iob", "iob2", "bio", "iob1"), "BI"),
    **dict.fromkeys(("bioes", "iobes"), "BIES"),
    "bilou": "BILU",
}


class Grammar(NamedTuple):
    """The labels that may come first, the pairs that may be neighbours, and the labels that may come last."""

    first: Mask
    pairs: Mask
    last: Mask


def grammar(scheme: str, labels: Sequence[Any]) -> Grammar:
    name = str(scheme).lower()
    if name not in _PREFIXES:
        raise UsageError(f"unknown scheme {scheme!r}: choose from {', '.join(_PREFIXES)}")
    prefixes = list(_PREFIXES[name])
    for label in labels:
        if label != "O" and not (isinstance(label, str) and label[:1] in prefixes and label[1:2] in "-_"):
            forms = ", ".join(f"{prefix}-TYPE" for prefix in prefixes)
            raise InputError(f"y has the label {label!r}, but the scheme {scheme} has only {forms} and O")

    def may_follow(before: str, after: str) -> bool:
        continues = before[0] in "BI" and before[2:] == after[2:]
        if name == "iob1":  # B only separates two neighbouring spans of one type.
            return continues or after[0] != "B"
        if after[0] in "IEL":
            return continues
        return len(prefixes) == 2 or before[0] not in "BI"

    table = np.array([[may_follow(before, after) for after in ("O", *labels)] for before in ("O", *labels)])
    return Grammar(table[0, 1:], table[1:, 1:], table[1:, 0])
