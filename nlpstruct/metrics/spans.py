"""Chunk scores as conlleval counts them, and role scores as srl-eval.pl does."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from nlpstruct.document import Frame, Sentence
from nlpstruct.metrics.alignment import Alignment, Side
from nlpstruct.metrics.counts import Counts, Item, count_by_label, count_matches, summarise
from nlpstruct.roles import split_label

_Place = tuple[float, float]


class RoleCounts(NamedTuple):
    labels: dict[str, Counts]
    predicates: Counts
    rolesets: Counts


class _Proposition(NamedTuple):
    """A frame in terms that both sides share. An argument is its label and the places of its pieces."""

    predicate: Item
    roleset: str | None
    arguments: list[tuple[str, list[_Place]]]


def score_chunking(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Any]:
    """`precision`, `recall`, `f1`, `correct`, `gold` and `system`; under `labels`, the same for each type."""
    return _summarise_labels(count_chunking(gold, system))


def score_roles(
    gold: Sequence[Sentence], system: Sequence[Sentence], *, spurious: bool = True
) -> dict[str, Any]:
    """The scores of `score_chunking` for arguments, and the same six for `predicates` and `rolesets`.

    An argument is correct with the right predicate, label and words, all its `C-` pieces included.
    The arguments of a predicate that the gold data lacks are wrong; with `spurious=False` they are
    left out, as srl-eval.pl leaves them out. Where the gold roles are partial, only the predicates
    that they name count, and only the system's arguments that overlap theirs.
    """
    counts = count_roles(gold, system, spurious=spurious)
    scores = _summarise_labels(counts.labels)
    return {**scores, "predicates": summarise(counts.predicates), "rolesets": summarise(counts.rolesets)}


def count_chunking(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Counts]:
    """The counts behind `score_chunking`, by chunk type."""
    alignment = Alignment(gold, system)

    def chunks(side: Side) -> list[Item]:
        items = (
            Item(alignment.home(side, start + c.start), side.place(start + c.start, start + c.end), c.label)
            for sentence, start in side
            for c in sentence.chunks or ()
        )
        return [item for item in items if gold[item.sentence].chunks is not None]

    return count_by_label(len(gold), chunks(alignment.gold), chunks(alignment.system))


def count_roles(gold: Sequence[Sentence], system: Sequence[Sentence], *, spurious: bool = True) -> RoleCounts:
    """The counts behind `score_roles`."""
    alignment = Alignment(gold, system)
    expected = list(_propositions(alignment, alignment.gold))
    partners = {proposition.predicate: proposition for proposition in expected}
    found = []
    for proposition in _propositions(alignment, alignment.system):
        sentence, partner = gold[proposition.predicate.sentence], partners.get(proposition.predicate)
        if sentence.frames is None or (sentence.partial_roles and partner is None):
            continue
        if partner is None and not spurious:
            proposition = proposition._replace(arguments=[])
        elif partner is not None and sentence.partial_roles:
            proposition = proposition._replace(arguments=_overlapping(proposition, partner))
        found.append(proposition)

    def arguments(side: list[_Proposition]) -> list[Item]:
        return [
            Item(p.predicate.sentence, (p.predicate.place, *pieces), label)
            for p in side
            for label, pieces in p.arguments
        ]

    def rolesets(side: list[_Proposition]) -> list[Item]:
        # Where the gold predicate has no roleset, the system's is neither right nor wrong.
        named = (p for p in side if partners.get(p.predicate, p).roleset)
        return [p.predicate._replace(label=p.roleset) for p in named if p.roleset]

    return RoleCounts(
        count_by_label(len(gold), arguments(expected), arguments(found)),
        count_matches(len(gold), [p.predicate for p in expected], [p.predicate for p in found]),
        count_matches(len(gold), rolesets(expected), rolesets(found)),
    )


def _propositions(alignment: Alignment, side: Side) -> Iterator[_Proposition]:
    for sentence, start in side:
        for frame in sentence.frames or ():
            word = start + frame.predicate
            predicate = Item(alignment.home(side, word), side.place(word, word + 1))
            yield _Proposition(predicate, frame.roleset, _joined_arguments(frame, side, start))


def _joined_arguments(frame: Frame, side: Side, start: int) -> list[tuple[str, list[_Place]]]:
    """Join each `C-X` to the latest `X` before it. Without one, it is an `X` itself."""
    arguments = []
    latest: dict[str, list[_Place]] = {}
    for span in sorted(frame.arguments, key=lambda span: span.start):
        prefix, role = split_label(span.label)
        label = role if prefix == "C-" else span.label
        if prefix != "C-" or label not in latest:
            latest[label] = []
            arguments.append((label, latest[label]))
        latest[label].append(side.place(start + span.start, start + span.end))
    return [(label, pieces) for label, pieces in arguments if label != "V"]


def _overlapping(system: _Proposition, gold: _Proposition) -> list[tuple[str, list[_Place]]]:
    annotated = [piece for _, pieces in gold.arguments for piece in pieces]
    return [
        (label, pieces)
        for label, pieces in system.arguments
        if any(start < right and left < end for start, end in pieces for left, right in annotated)
    ]


def _summarise_labels(counts: dict[str, Counts]) -> dict[str, Any]:
    return {
        **summarise(*counts.values()),
        "labels": {label: summarise(part) for label, part in counts.items()},
    }
