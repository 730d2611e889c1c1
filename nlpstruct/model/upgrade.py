"""What the state of a built-in task lacks in older model files. No other module knows."""

from typing import Any

_MISSING: dict[str, dict[str, Any]] = {
    "tagging": {"learned_stops": False, "word_bundles": {}},
    "parsing": {"order": 1, "groups": []},
    "srl": {
        **dict.fromkeys(("focused", "wide", "constituents"), False),
        **dict.fromkeys(("head_words", "own_argument", "optional_verbs"), False),
        "whole_chunks": True,
        "threshold": None,
        "least_odds": None,
        "unlabelled_credit": 0.0,
        "verb_tags": [],
        "unlinked": [],
    },
}
"""For each key that a file may lack, the value with which its model predicts as it did when it was saved."""


def upgrade_state(task: str, state: dict[str, Any]) -> None:
    """Complete a task's state in place. It has not yet been checked against the task's schema."""
    for key, value in _MISSING.get(task, {}).items():
        state.setdefault(key, value)
    if task == "tagging" and isinstance(state.get("lemmas"), dict):
        state["lemmas"] = {"rivals": {}, "seen": {}} | state["lemmas"]
