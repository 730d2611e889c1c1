"""Running `nlpstruct compare` for an experiment, and reading its rows."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from common import QUICK, conll2000, ewt, run
from seeds import FOLDER, JOBS, SEEDS

import nlpstruct

TOLERANCE = 0.5 if QUICK else 0.05


def compare(name: str, task: str, *flags: object) -> Any:
    """Run `nlpstruct compare`, and return its rows as a DataFrame."""
    limits = ["--epochs", 1] if QUICK else []
    run("compare", task, *flags, *limits, "--seeds", SEEDS, "--jobs", JOBS, "-o", FOLDER / name)
    return pd.read_csv(FOLDER / name / "results.csv")


def select(rows: Any, column: str = "score", **conditions: object) -> list[float]:
    """Return a column of the rows that meet the conditions, in the order of their seeds."""
    for name, value in conditions.items():
        rows = rows[rows[name] == value]
    return list(rows.sort_values("seed")[column])


def measurements(rows: Any, columns: Sequence[str]) -> list[list[Any]]:
    return [list(columns), *rows[list(columns)].astype(object).fillna("").to_numpy().tolist()]


def corpus_flags(task: str) -> list[object]:
    if task == "chunking":
        return ["--train", conll2000("train"), "--test", conll2000("test")]
    return ["--train", ewt("train"), "--dev", ewt("dev"), "--test", ewt("test")]


def noun_phrases(split: str) -> Path:
    sentences = nlpstruct.read(conll2000(split))
    for sentence in sentences:
        sentence.chunks = [chunk for chunk in sentence.chunks or () if chunk.label == "NP"]
    path = FOLDER / f"np-{split}.conll2000"
    nlpstruct.write(sentences, path)
    return path
