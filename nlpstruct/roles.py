"""What PropBank's role labels mean."""

import gzip
import json
import re
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

from nlpstruct.errors import UsageError

AUXILIARIES = frozenset({"be.03", "have.01", "do.01", "get.03"})
"""The rolesets of auxiliary verbs, whose frames are nearly always empty."""
PREDICATE_CLASSES = ("verbs", "nouns", "adjectives", "auxiliaries")
DESCRIPTIONS_FILE = "role-descriptions.json.gz"

_CORE = re.compile(r"(?:ARG|A)[0-9A](?:-DSP)?")
_CLASS_BY_TAG = {"NOUN": "nouns", "PROPN": "nouns", "NN": "nouns", "ADJ": "adjectives", "JJ": "adjectives"}

_GLOSSES = {
    "PAG": "agent",
    "PPT": "patient",
    "GOL": "goal",
    "PRD": "attribute",
    "MNR": "manner",
    "DIR": "direction",
    "VSP": "participant",
    "LOC": "place",
    "EXT": "extent",
    "CAU": "cause",
    "COM": "companion",
    "PRP": "purpose",
    "PNC": "purpose",
    "TMP": "time",
    "ADJ": "description",
    "ADV": "circumstance",
    "REC": "reciprocal",
    "MOD": "modal",
    "NEG": "negation",
    "DIS": "connective",
    "PRR": "event",
    "LVB": "support",
    "CXN": "construction",
    "DSP": "speech",
}
LABELS = (*(f"ARG{number}" for number in "0123456A"), *(f"ARGM-{tag}" for tag in _GLOSSES), "ARG1-DSP")
_DEFAULT_FUNCTIONS = {"ARG0": "PAG", "ARGA": "PAG", "ARG1": "PPT"}


def split_label(label: str) -> tuple[str, str]:
    """Split a label into its prefix (`R-` for a reference, `C-` for a continuation, or "") and its role."""
    return (label[:2], label[2:]) if label.startswith(("R-", "C-")) else ("", label)


def is_core(label: str) -> bool:
    return bool(_CORE.fullmatch(label))


def predicate_class(roleset: str | None, upos: str | None, xpos: str | None) -> str:
    if roleset in AUXILIARIES:
        return "auxiliaries"
    return _CLASS_BY_TAG.get(upos or (xpos or "")[:2], "verbs")


def check_classes(names: Iterable[str]) -> None:
    for name in names:
        if name not in PREDICATE_CLASSES:
            raise UsageError(f"unknown class {name!r}: choose from {', '.join(PREDICATE_CLASSES)}")


def gloss(label: str, functions: Mapping[str, str]) -> str:
    """Return a plain word for a role, given the frame's function tags, or "" if it is not PropBank's."""
    role = split_label(label)[1]
    if not role.startswith("ARG"):
        return ""
    function = role.partition("-")[2] or functions.get(role) or _DEFAULT_FUNCTIONS.get(role, "VSP")
    return _GLOSSES.get(function, "participant")


@cache
def rolesets() -> Mapping[str, Mapping[str, str]]:
    """Return each of PropBank's rolesets, with the frame file's own words for its numbered roles."""
    content = (files("nlpstruct.pretrained") / DESCRIPTIONS_FILE).read_bytes()
    described: dict[str, dict[str, str]] = json.loads(gzip.decompress(content))
    return described


def describe(roleset: str | None, label: str) -> str:
    """Return a numbered role's description, such as "giver", or "" if PropBank has none."""
    return rolesets().get(roleset or "", {}).get(split_label(label)[1].removesuffix("-DSP"), "")
