"""Printing scores as tables."""

from collections.abc import Mapping
from typing import Any

from nlpstruct.cli.terminal import print_table, printable

_COUNTS = ("precision", "recall", "f1", "correct", "gold", "system")
_HEADER = ("precision", "recall", "F1", "correct", "gold", "system")
_NAMES = {
    "upos": "UPOS",
    "xpos": "XPOS",
    "uas": "UAS",
    "las": "LAS",
    "f1": "F1",
    "muc": "MUC",
    "b_cubed": "B-cubed",
    "ceaf_e": "CEAF-e",
    "conll": "CoNLL",
    "conll_by_heads": "CoNLL, by heads",
    "labelled_f1": "senses and roles",
}
_CONVENTIONS = {
    "end-to-end": "end to end: the arguments of a spurious predicate are wrong (see --srl-eval)",
    "srl-eval.pl": "as by srl-eval.pl: the arguments of a spurious predicate are left out (see --end-to-end)",
    "eval09.pl": "as by eval09.pl: by head words, and the arguments of a spurious predicate are wrong",
}
_FOOTNOTES = ("ceiling", "illegal", "outputs")
_CONFUSIONS = 10


def print_scores(task: str, scores: Mapping[str, Any]) -> None:
    """Print the main scores of `Metric.report`, and how they were counted."""
    print(f"\n{task}")
    if "wholly_right" in scores:
        _print_records(scores)
        return
    intervals = {name: _format_interval(interval) for name, interval in scores.get("intervals", {}).items()}
    rows: list[list[object]]
    if not intervals:  # These are a plug-in's scores. Only --json shows those that are not numbers.
        numbers = {
            name: x for name, x in scores.items() if isinstance(x, int | float) and name not in _FOOTNOTES
        }
        rows = [["", "score"]]
        rows += [[_NAMES.get(name, name), value] for name, value in numbers.items()]
    elif "ceaf_e" in scores:
        rows = [["", *_HEADER[:3], "95% interval"]]
        for name in ("muc", "b_cubed", "ceaf_e", "conll", "conll_by_heads", "pronouns"):
            cells = (
                [scores[name][key] for key in _COUNTS[:3]] if "conll" not in name else ["", "", scores[name]]
            )
            rows.append([_NAMES.get(name, name), *cells, intervals.get(name, "")])
    elif "f1" in scores:
        rows = [["", *_HEADER, "95% interval"]]
        for name, interval in intervals.items():
            title, row = ("all", scores) if name == "f1" else (name, scores[name])
            if name == "labelled_f1":
                rows.append([_NAMES[name], "", "", row, "", "", "", interval])
            elif row is scores or row["gold"]:
                rows.append([title, *(row[key] for key in _COUNTS), interval])
    else:
        rows = [["", "score", "95% interval"]]
        rows += [[_NAMES.get(name, name), scores[name], interval] for name, interval in intervals.items()]
    print_table(rows, "  ")
    if "convention" in scores:
        print(
            "  {propositions:,} propositions, {perfect_propositions_percent:.2f}% perfect".format_map(scores)
        )
        print(f"  counted {_CONVENTIONS[scores['convention']]}")
    if scores.get("schemes"):
        schemes = ", ".join(f"{name} in {scheme}" for name, scheme in scores["schemes"].items())
        print(printable(f"  strict: ill-formed tags are no chunk ({schemes})"))
    if "ceiling" in scores:
        print(f"  the candidates reach {scores['ceiling']:.2f}% of the gold")
    if confidences := scores.get("confidence"):
        shares = next(iter(confidences.values()))["precision"]
        rows = [["confidence", "calibration error", *(f"precision, {share}% kept" for share in shares)]]
        rows += [
            [decision, f"{row['calibration_error']:.3f}", *row["precision"].values()]
            for decision, row in confidences.items()
        ]
        print_table(rows, "  ")
    if "illegal" in scores:
        print(f"  illegal outputs: {scores['illegal']:,} of {scores['outputs']:,} sentences")


def _print_records(scores: Mapping[str, Any]) -> None:
    rows = {**scores["labels"], "(all values)": scores, "(whole records)": scores["records"]}
    print_table(
        [["field", *_HEADER], *([name, *(row[key] for key in _COUNTS)] for name, row in rows.items())], "  "
    )
    print(f"  mean F1 of the fields: {scores['mean_f1']:.2f}")
    print(f"  wholly right records: {scores['wholly_right']:.2f}%")
    if "illegal" in scores:
        print(f"  illegal outputs: {scores['illegal']:,} of {scores['outputs']:,} pages")


def print_labels(scores: Mapping[str, Any], limit: int | None = None) -> None:
    """Print each label's scores, commonest first, and the commonest confusions. `limit` shortens both."""
    if "wholly_right" in scores:  # The main table of records already has a row for each field.
        return
    for prefix, title in (("", "label"), ("upos_", "UPOS"), ("xpos_", "XPOS")):
        labels = scores.get(f"{prefix}labels")
        if not isinstance(labels, Mapping) or not labels or not all(map(_has_counts, labels.values())):
            continue
        shown = sorted(labels, key=lambda label: -labels[label]["gold"])[:limit]
        print()
        print_table([[title, *_HEADER], *([x, *(labels[x][key] for key in _COUNTS)] for x in shown)], "  ")
        if len(shown) < len(labels):
            print(f"  and {len(labels) - len(shown)} more (see --details)")
        if confusions := scores.get(f"{prefix}confusions", ())[: limit // 2 if limit else _CONFUSIONS]:
            print()
            rows = ([f"{pair['gold']} -> {pair['system']}", pair["count"]] for pair in confusions)
            print_table([["gold -> system", "times"], *rows], "  ")


def print_comparison(other: str, tests: Mapping[str, Any]) -> None:
    print(f"\nagainst {printable(other)} (paired randomisation test, two-sided)")
    rows: list[list[object]] = [["", "system", "other", "difference", "95% interval", "p"]]
    for name, test in tests.items():
        statistics = [f"{test['difference']:+.2f}", _format_interval(test["interval"]), f"{test['p']:.4f}"]
        rows.append([_NAMES.get(name, name), test["system"], test["other"], *statistics])
    print_table(rows, "  ")


def _has_counts(row: object) -> bool:
    return isinstance(row, Mapping) and all(key in row for key in _COUNTS)


def _format_interval(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.2f} to {interval[1]:.2f}"
