"""Count the sentences of each kind in plain_sentences.txt that a model gets wholly right from raw text.

A sentence is right if each expected frame is there with exactly its arguments, and no other word that the
model tags as a main verb has a frame. Rolesets are not scored, nor are the frames of nouns, adjectives and
auxiliaries.

Usage: python benchmarks/plain_sentences.py [--quick] [--errors] [MODEL...]

The scores of the bundled models are recorded, and those of others only printed.
"""

import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import nlpstruct
from nlpstruct.roles import AUXILIARIES

Arguments = dict[str, list[str]]
"""For the text of each argument, the labels that are accepted."""


class Case(NamedTuple):
    """A test sentence. `frames` maps each predicate's text to its arguments, or to None if not scored."""

    kind: str
    text: str
    frames: dict[str, Arguments | None]


def read_cases() -> list[Case]:
    cases: list[Case] = []
    kind = ""
    for line in Path(__file__).with_suffix(".txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            kind = line.strip("[]")
        elif line.startswith(" "):
            predicate, _, listed = line.strip().partition(": ")
            pairs = (argument.split(" ", 1) for argument in listed.split("; "))
            cases[-1].frames[predicate] = (
                {text: labels.split("/") for labels, text in pairs} if listed else None
            )
        elif line and not line.startswith("#"):
            cases.append(Case(kind, line, {}))
    return cases


def is_main_verb(frame: nlpstruct.Frame) -> bool:
    return frame.sentence.upos[frame.predicate] == "VERB" and frame.roleset not in AUXILIARIES


def is_right(case: Case, frames: list[nlpstruct.Frame]) -> bool:
    missing = {predicate for predicate, arguments in case.frames.items() if arguments is not None}
    for frame in frames:
        if frame.text in missing:
            missing.remove(frame.text)
            expected = case.frames[frame.text] or {}
            if sorted(argument.text for argument in frame.arguments) != sorted(expected):
                return False
            if any(argument.label not in expected[argument.text] for argument in frame.arguments):
                return False
        elif frame.text not in case.frames and is_main_verb(frame):
            return False
    return not missing


def percentages(nlp: nlpstruct.Pipeline, show_errors: bool = False) -> dict[str, float]:
    """Return the percentage of sentences that are right, for each kind and under "all"."""
    cases, results = read_cases(), defaultdict(list)
    for case, document in zip(cases, nlp.pipe(case.text for case in cases), strict=True):
        frames = [frame for sentence in document for frame in sentence.frames or ()]
        results[case.kind].append(is_right(case, frames))
        if show_errors and not results[case.kind][-1]:
            print(case.text, *frames, file=sys.stderr)
    results["all"] = [right for outcomes in results.values() for right in outcomes]
    return {kind: 100 * sum(outcomes) / len(outcomes) for kind, outcomes in results.items()}


def main() -> None:
    from common import QUICK
    from recording import record
    from tables import markdown

    bundled = ["en-fast", "en-standard", "en-accurate", "en-large"]
    models = [name for name in sys.argv[1:] if not name.startswith("--")] or bundled[: 1 if QUICK else None]
    kinds = [case.kind for case in read_cases()]
    for model in models:
        name, table = Path(model).stem, [["Kind", "Sentences", f"`{Path(model).stem}`"]]
        for kind, share in percentages(nlpstruct.load(model), "--errors" in sys.argv).items():
            table.append([kind, str(kinds.count(kind) or len(kinds)), f"{share:.0f}"])
        if model in bundled:
            record(f"plain-{name}", {"scores": table})
        else:
            print(markdown(table))


if __name__ == "__main__":
    main()
