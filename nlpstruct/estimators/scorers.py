"""F1 over the labels or the spans of structured outputs, which scikit-learn's own scorers cannot read."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from statistics import fmean
from typing import Any

from sklearn.metrics import make_scorer

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.estimators.examples import read_labels
from nlpstruct.formats.schemes import is_tag, spans_from_tags

_AVERAGES = ("micro", "macro", "weighted")


def f1_score(y_true: Any, y_pred: Any, *, over: str = "labels", average: str = "macro") -> float:
    """Return the F1 from 0 to 1. Unknown labels do not count, and nor do spans that touch them.

    Args:
        y_true: the gold labels of each example.
        y_pred: the predicted ones.
        over: labels, or spans for tags such as B-PER, which are read as `conlleval` reads them.
        average: micro, macro, or weighted by each type's number in the gold.

    Examples:
        >>> f1_score([["B-PER", "I-PER", "B-LOC"]], [["B-PER", "O", "B-LOC"]], over="spans", average="micro")
        0.5
    """
    _check_options(over, average)
    gold_labels = read_labels(y_true, name="y_true")
    gold, found, right = (Counter[Hashable]() for _ in range(3))
    for expected, predicted in zip(gold_labels, read_labels(y_pred, len(gold_labels), "y_pred"), strict=True):
        if len(expected) != len(predicted):
            raise InputError(
                f"an example has {len(expected)} gold labels, but {len(predicted)} predicted ones"
            )
        in_gold, in_system = (set(_items(labels, expected, over)) for labels in (expected, predicted))
        for counts, items in ((gold, in_gold), (found, in_system), (right, in_gold & in_system)):
            counts.update(label for label, _, _ in items)
    if not right:
        return 0.0
    if average == "micro":
        return 2 * right.total() / (gold.total() + found.total())
    kinds = list(gold | found)
    weights = [gold[kind] for kind in kinds] if average == "weighted" else None
    return fmean([2 * right[kind] / (gold[kind] + found[kind]) for kind in kinds], weights)


def f1_scorer(over: str = "labels", average: str = "macro") -> Any:
    """Return `f1_score` as a scorer, for the argument `scoring` of `GridSearchCV` and the like."""
    _check_options(over, average)
    return make_scorer(f1_score, over=over, average=average)


def _check_options(over: str, average: str) -> None:
    if over not in ("labels", "spans") or average not in _AVERAGES:
        raise UsageError(f"`over=` is labels or spans, and `average=` is one of {', '.join(_AVERAGES)}")


def _items(labels: Sequence[Any], gold: Sequence[Any], over: str) -> Iterator[tuple[Hashable, int, int]]:
    if over == "labels":
        yield from ((label, i, i + 1) for i, label in enumerate(labels) if gold[i] is not None)
        return
    tags = [(i, label) for i, label in enumerate(labels) if label is not None]
    for _, tag in tags:
        if not (isinstance(tag, str) and is_tag(tag)):
            raise InputError(f"spans need tags such as B-PER and O, not {tag!r}")
    for span in spans_from_tags(Sentence(["_"] * len(labels)), tags):
        if None not in gold[max(span.start - 1, 0) : span.end + 1]:
            yield span.label, span.start, span.end
