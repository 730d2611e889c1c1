"""Chunk scores as conlleval counts them, and role scores as srl-eval.pl and eval09.pl do."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.metrics.alignment import Alignment, Side
from nlpstruct.metrics.counts import Item, Items, count_by_label, count_matches, summarise
from nlpstruct.roles import split_label
from nlpstruct.semantics.head_words import has_head_words, head_of

_Layer = Sequence[list[Span] | None]
"""Each sentence's spans, or None where it is not annotated."""
_Place = tuple[float, float]


class RoleItems(NamedTuple):
    """The place of an argument is that of its predicate, followed by those of its pieces."""

    arguments: Items
    predicates: Items
    rolesets: Items
    senses: Items | None = None
    """For head-word roles, the predicates with the numbers of their rolesets, as eval09.pl compares them."""


class _Proposition(NamedTuple):
    """A frame in aligned positions. An argument is its label and the positions of its pieces."""

    predicate: Item
    roleset: str | None
    arguments: list[tuple[str, list[_Place]]]
    complete: bool


def score_chunking(gold: Sequence[Sentence], system: Sequence[Sentence]) -> dict[str, Any]:
    """Return `precision`, `recall`, `f1`, `correct`, `gold` and `system`, and per type under `labels`."""
    return _summarise_labels(len(gold), chunk_items(gold, system))


def score_spans(gold: Sequence[Sentence], system: Sequence[Sentence], layer: str) -> dict[str, Any]:
    """Return the scores of `score_chunking` for a layer of `Sentence.spans`, such as "entities"."""
    return _summarise_labels(len(gold), span_items(gold, system, layer))


def score_roles(
    gold: Sequence[Sentence], system: Sequence[Sentence], *, spurious: bool = True
) -> dict[str, Any]:
    """Return the scores of `score_chunking` for arguments, and the same for `predicates` and `rolesets`.

    An argument is correct with the right predicate, label and words, all its `C-` pieces included.
    The arguments of a predicate that the gold data lacks are wrong; with `spurious=False` they are
    left out, as srl-eval.pl leaves them out. Where the gold roles are partial, only the predicates
    that they name count, and only the system's arguments that overlap theirs.

    If either side has head-word roles, the arguments are compared by their heads, as eval09.pl does. A
    spurious predicate's arguments are then always wrong, and there are the further keys `senses` and
    `labelled_f1`, which counts the senses and the arguments together.
    """
    roles = role_items(gold, system, spurious=spurious)
    scores = _summarise_labels(len(gold), roles.arguments) | {
        "predicates": summarise(count_matches(len(gold), *roles.predicates)),
        "rolesets": summarise(count_matches(len(gold), *roles.rolesets)),
    }
    if roles.senses is not None:
        senses, arguments = (count_matches(len(gold), *items) for items in (roles.senses, roles.arguments))
        scores |= {"senses": summarise(senses), "labelled_f1": summarise(senses, arguments)["f1"]}
    return scores


def percent_perfect(roles: RoleItems, *, spurious: bool = True) -> float:
    """Return the percentage of gold predicates with no argument missed and none added.

    For srl-eval.pl (spans, and `spurious=False`), that includes a missed predicate that has no arguments.
    """
    gold, system = map(Counter, roles.arguments)
    with_errors = {cast(tuple[_Place, ...], item.place)[0] for item in (gold - system) + (system - gold)}
    expected, predicted = roles.predicates.gold, set(roles.predicates.system)
    may_be_missed = not spurious and roles.senses is None
    perfect = sum(p.place not in with_errors and (p in predicted or may_be_missed) for p in expected)
    return 100 * perfect / len(expected) if expected else 0.0


def chunk_items(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Items:
    """Return the chunks that `score_chunking` counts.

    Of partial gold, only the chunks whose every tag and whose end are known count, and only the system's
    chunks that have a word in one of those, or a word known to be outside.
    """
    if not any(sentence.chunks is None and sentence.partial_chunks for sentence in gold):
        return _layer_items(gold, system, [s.chunks for s in gold], [s.chunks for s in system])
    known = list(map(_known_chunks, gold))
    is_known = [flag for _, flags in known for flag in flags]
    partners, counted, start = Alignment(gold, system).gold_word, [], 0
    for sentence in system:
        judged = [g is not None and is_known[g] for g in partners[start : start + len(sentence)]]
        counted.append([c for c in sentence.chunks or () if any(judged[c.start : c.end])])
        start += len(sentence)
    return _layer_items(gold, system, [chunks for chunks, _ in known], counted)


def _known_chunks(sentence: Sentence) -> tuple[list[Span] | None, list[bool]]:
    """Return the fully annotated chunks, and for each word whether it is in one or known to be outside."""
    if sentence.chunks is not None or not (tags := sentence.partial_chunks):
        return sentence.chunks, [sentence.chunks is not None] * len(sentence)
    chunks, is_known, padded = [], [tag == "O" for tag in tags], [*tags, "O"]
    for start, tag in enumerate(tags):
        if not tag or tag[0] not in "BSU":
            continue
        end, last = start + 1, tag
        while last[0] in "BI" and (after := padded[end]) and after[0] in "IEL" and after[2:] == tag[2:]:
            end, last = end + 1, after
        if last[0] not in "BI" or padded[end]:
            chunks.append(Span(sentence, start, end, tag[2:]))
            is_known[start:end] = [True] * (end - start)
    return chunks, is_known


def span_items(gold: Sequence[Sentence], system: Sequence[Sentence], layer: str) -> Items:
    """Return the spans that `score_spans` counts."""
    gold_spans, system_spans = ([s.spans.get(layer) for s in side] for side in (gold, system))
    return _layer_items(gold, system, gold_spans, system_spans)


def _layer_items(
    gold: Sequence[Sentence], system: Sequence[Sentence], gold_spans: _Layer, system_spans: _Layer
) -> Items:
    alignment = Alignment(gold, system)

    def spans(side: Side, layer: _Layer) -> list[Item]:
        items = (
            Item(
                alignment.sentence_index(side, start + c.start),
                side.place(start + c.start, start + c.end),
                c.label,
            )
            for (_, start), sentence_spans in zip(side, layer, strict=True)
            for c in sentence_spans or ()
        )
        return [item for item in items if gold_spans[item.sentence] is not None]

    return Items(spans(alignment.gold, gold_spans), spans(alignment.system, system_spans))


def role_items(gold: Sequence[Sentence], system: Sequence[Sentence], *, spurious: bool = True) -> RoleItems:
    """Return the arguments, predicates and rolesets that `score_roles` counts."""
    alignment = Alignment(gold, system)
    by_heads = has_head_words(gold) or has_head_words(system)
    expected = list(_propositions(alignment, alignment.gold, by_heads))
    partners = {proposition.predicate: proposition for proposition in expected}
    predicted = []
    for proposition in _propositions(alignment, alignment.system, by_heads):
        sentence, partner = gold[proposition.predicate.sentence], partners.get(proposition.predicate)
        if sentence.frames is None or (sentence.partial_roles and partner is None):
            continue
        if partner is None and not (spurious or by_heads):
            proposition = proposition._replace(arguments=[])
        elif partner is not None and sentence.partial_roles and not partner.complete:
            proposition = proposition._replace(arguments=_overlapping(proposition, partner))
        predicted.append(proposition)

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

    def senses(side: list[_Proposition]) -> list[Item]:
        return [p.predicate._replace(label=_sense(p.roleset)) for p in side]

    return RoleItems(
        Items(arguments(expected), arguments(predicted)),
        Items([p.predicate for p in expected], [p.predicate for p in predicted]),
        Items(rolesets(expected), rolesets(predicted)),
        Items(senses(expected), senses(predicted)) if by_heads else None,
    )


def _sense(roleset: str | None) -> str:
    """Return a roleset without its lemma, and a number without its leading zeros."""
    parts = (roleset or "").split(".")
    sense = parts[1] if len(parts) == 2 else roleset or ""
    return sense.lstrip("0") if sense.isdecimal() else sense


def _propositions(alignment: Alignment, side: Side, by_heads: bool) -> Iterator[_Proposition]:
    for sentence, start in side:
        for frame in sentence.frames or ():
            word = start + frame.predicate
            predicate = Item(alignment.sentence_index(side, word), side.place(word, word + 1))
            arguments = (_head_arguments if by_heads else _joined_arguments)(frame, side, start)
            yield _Proposition(predicate, frame.roleset, arguments, frame.complete)


def _head_arguments(frame: Frame, side: Side, start: int) -> list[tuple[str, list[_Place]]]:
    """Return each argument's head word. A continuation is an argument of its own."""
    heads = (start + head_of(argument) for argument in frame.arguments)
    return [(a.label, [side.place(head, head + 1)]) for a, head in zip(frame.arguments, heads, strict=True)]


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


def _summarise_labels(size: int, items: Items) -> dict[str, Any]:
    counts = count_by_label(size, *items)
    return {
        **summarise(*counts.values()),
        "labels": {label: summarise(part) for label, part in counts.items()},
    }
