"""Scores for the records of pages. White space and Unicode normalisation are ignored."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any
from unicodedata import normalize

from nlpstruct.metrics.counts import Counts, Item, count_by_label, count_matches, summarise

Pages = Sequence[Sequence[Mapping[str, str]]]
"""The records of each page."""


def normalise_value(value: str) -> str:
    return normalize("NFC", "".join(value.split()))


def score_records(gold: Pages, system: Pages) -> dict[str, Any]:
    """Return F1 for each gold field over each page's values, and the exact match rate of records."""
    names = _field_names(gold)
    counts = count_by_label(len(gold), _values(gold, names), _values(system, names))
    labels = {name: summarise(counts[name]) for name in names}
    exact = summarise(count_matches(len(gold), _records(gold, names), _records(system, names)))
    return {
        **summarise(*counts.values()),
        "mean_f1": fmean(row["f1"] for row in labels.values()) if labels else 0.0,
        "wholly_right": exact["recall"],
        "records": exact,
        "labels": labels,
    }


def page_counts(gold: Pages, system: Pages) -> Counts:
    """Return per-page counts over all fields, for significance tests."""
    names = _field_names(gold)
    return count_matches(len(gold), _values(gold, names), _values(system, names))


def _field_names(pages: Pages) -> list[str]:
    return list(dict.fromkeys(name for page in pages for record in page for name in record))


def _values(pages: Pages, names: list[str]) -> list[Item]:
    rows = ((number, record) for number, page in enumerate(pages) for record in page)
    return [
        Item(number, normalise_value(record[name]), name)
        for number, record in rows
        for name in names
        if name in record
    ]


def _records(pages: Pages, names: list[str]) -> list[Item]:
    rows = ((number, record) for number, page in enumerate(pages) for record in page)
    keys = (
        (number, tuple(normalise_value(record.get(name, "")) for name in names)) for number, record in rows
    )
    return [Item(number, key) for number, key in keys if any(key)]
