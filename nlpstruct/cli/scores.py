"""Scores as tables."""

from collections.abc import Mapping
from typing import Any

from .terminal import print_table

_COUNTS = ("precision", "recall", "f1", "correct", "gold", "system")
_NAMES = {"upos": "UPOS", "xpos": "XPOS", "uas": "UAS", "las": "LAS", "f1": "F1"}


def print_scores(task: str, scores: Mapping[str, Any]) -> None:
    print(f"\n{task}")
    if "f1" in scores:
        rows = {
            "all": scores,
            **{name: scores[name] for name in ("predicates", "rolesets") if name in scores},
        }
        header = ["", *(_NAMES.get(key, key) for key in _COUNTS)]
        print_table([header, *([name, *(row[key] for key in _COUNTS)] for name, row in rows.items())], "  ")
    else:
        shown = {key: value for key, value in scores.items() if isinstance(value, float)}
        print_table([[_NAMES.get(key, key), value] for key, value in shown.items()], "  ")
    if "ceiling" in scores:
        print(f"  the candidates reach {scores['ceiling']:.2f}% of the gold")
    if "illegal" in scores:
        print(f"  illegal outputs: {scores['illegal']:,} of {scores['outputs']:,} sentences")
