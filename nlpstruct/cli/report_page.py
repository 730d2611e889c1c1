"""The page of `evaluate --html`: the scores, and the wrong sentences with gold beside prediction."""

import io
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from html import escape
from typing import Any, TextIO, cast

from nlpstruct.cli.scores import print_labels, print_scores
from nlpstruct.document import Sentence
from nlpstruct.formats.render import html_arcs, html_page, html_rows
from nlpstruct.formats.render.html_page import safe
from nlpstruct.inference.evaluation import Evaluation
from nlpstruct.metrics import AttachmentMetric, Metric, RoleMetric, SpanMetric, TaggingMetric, spans, words
from nlpstruct.metrics.alignment import Alignment, Side
from nlpstruct.metrics.counts import Item, Items
from nlpstruct.task import task_class

_COLUMNS = ("upos", "xpos", "feats", "lemmas")
_LEGEND = "A dashed red line and &times; mark what the other side lacks. Predicates that agree are left out."


def write(
    stream: TextIO, conditions: Sequence[str], gold: Sequence[Sentence], result: Evaluation, spurious: bool
) -> None:
    """`conditions` are the lines that head the scores, and `spurious` is as for `evaluate`."""
    title, *others = conditions
    stream.write(html_page.opening(title) + f"<h1>{safe(title)}</h1>")
    stream.writelines(f"<p>{safe(line)}</p>" for line in others)
    for task, scores in result.scores.items():
        stream.write(_scores(task, scores))
    stream.write(f"<h2>Wrong sentences</h2><p>{_LEGEND}</p>\n")
    for task, system in result.outputs.items():
        metric = task_class(task).evaluation_metric()
        if not isinstance(metric, TaggingMetric | AttachmentMetric | RoleMetric | SpanMetric):
            continue
        counts = metric.counts(gold, system, spurious)
        flaws = {name: (part != part[:, :1]).any(axis=1) for name, part in counts.items()}
        flaws = {
            name: flags
            for name, flags in flaws.items()
            if name in result.scores[task].get("intervals", flaws)
        }
        wrong = sum(map(any, zip(*flaws.values(), strict=True)))
        stream.write(f'<details id="{safe(task)}"{" open" if len(result.scores) == 1 else ""}>')
        stream.write(f"<summary>{safe(task)}: {wrong:,} of {len(gold):,} sentences</summary>\n")
        for ours, theirs in _passages(gold, system):
            if names := [name for name, flags in flaws.items() if flags[ours].any()]:
                heads = "".join(html_rows.heading(s, i) for i, s in enumerate(gold[ours], ours.start + 1))
                pair = _pair(metric, gold[ours], system[theirs], names, spurious)
                stream.write(f"<section>{heads}{pair}</section>\n")
        stream.write("</details>\n")
    stream.write(html_page.CLOSING)


def _scores(task: str, scores: Mapping[str, Any]) -> str:
    """The terminal's own tables, so that the two cannot disagree."""
    with redirect_stdout(io.StringIO()) as main:
        print_scores(task, scores)
    with redirect_stdout(io.StringIO()) as labels:
        print_labels(scores)

    def block(text: str) -> str:
        lines = escape(text.strip("\n")).encode("utf-8", "backslashreplace").decode()
        return f"<pre>{lines}</pre>"

    tables = block(main.getvalue().lstrip().partition("\n")[2])
    if labels.getvalue():
        tables += f"<details><summary>labels and confusions</summary>{block(labels.getvalue())}</details>"
    return f"<h2>{safe(task)}</h2>{tables}\n"


def _passages(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Iterator[tuple[slice, slice]]:
    """The shortest runs of sentences that hold the same text on both sides."""
    alignment = Alignment(gold, system)
    ends = {alignment.system.positions[start]: i for i, start in enumerate(alignment.system.starts)}
    g = s = 0
    for i, start in enumerate(alignment.gold.starts[1:], 1):
        if (j := ends.get(alignment.gold.positions[start])) is not None:
            yield slice(g, i), slice(s, j)
            g, s = i, j


def _pair(
    metric: Metric, gold: Sequence[Sentence], system: Sequence[Sentence], flaws: list[str], spurious: bool
) -> str:
    alignment = Alignment(gold, system)
    if isinstance(metric, TaggingMetric):
        sides = _tags(alignment, [name for name in _COLUMNS if name in flaws])
    elif isinstance(metric, AttachmentMetric):
        sides = _trees(alignment, "las" in flaws)
    elif isinstance(metric, SpanMetric):
        sides = _spans(alignment, metric)
    else:
        sides = _frames(alignment, spurious)
    titled = zip(("gold", "predicted"), sides, strict=True)
    halves = "".join(f"<div><p><b>{title}</b></p>{side}</div>" for title, side in titled)
    # Half a page would cut most trees into many lines, so long ones stand one above the other.
    style = "n-pair n-trees" if isinstance(metric, AttachmentMetric) else "n-pair"
    return f'<div class="{style}">{halves}</div>'


def _unmatched(items: Items) -> tuple[Counter[Item], Counter[Item]]:
    gold, system = map(Counter, items)
    return gold - system, system - gold


def _partners(alignment: Alignment) -> tuple[dict[int, int], dict[int, int]]:
    """For the gold words and for the system's, the word on the other side."""
    backward = {s: g for s, g in enumerate(alignment.gold_word) if g is not None}
    return {g: s for s, g in backward.items()}, backward


def _tags(alignment: Alignment, columns: list[str]) -> Iterator[str]:
    sides = (alignment.gold, alignment.system)
    values = [{c: [v for s in side.sentences for v in getattr(s, c)] for c in columns} for side in sides]

    def differences(own: int, word: int, partner: int) -> Iterator[str]:
        for column in columns:
            ours, theirs = values[own][column][word] or "", values[1 - own][column][partner] or ""
            if column == "feats":
                own_set, other_set = (set(filter(None, feats.split("|"))) for feats in (ours, theirs))
                yield from sorted(own_set - other_set) or [f"no {x}" for x in sorted(other_set - own_set)]
            elif ours != theirs and (theirs if own else ours) not in ("", "_"):
                yield f"lemma {ours}" if column == "lemmas" else ours

    for own, (side, partners) in enumerate(zip(sides, _partners(alignment), strict=True)):
        rows = []
        for sentence, start in side:
            labels = (
                ", ".join(differences(own, i, partners[i])) if i in partners else "token"
                for i in range(start, start + len(sentence))
            )
            boxes = (html_rows.Box(i, i + 1, label, wrong=True) for i, label in enumerate(labels) if label)
            rows.append(html_rows.row("", "sentence", sentence, boxes))
        yield "".join(rows)


def _trees(alignment: Alignment, labelled: bool) -> Iterator[str]:
    items = words.relation_items(alignment.gold.sentences, alignment.system.sentences)
    if not labelled:
        items = Items(*([item._replace(label="") for item in side] for side in items))
    missed = {cast(tuple[int, Hashable], item.place)[0] for item in _unmatched(items)[0]}
    extra = {s for s, g in enumerate(alignment.gold_word) if g is None or g in missed}
    for side, wrong in ((alignment.gold, missed), (alignment.system, extra)):
        yield "".join(html_arcs.draw(s, html_page.WIDTH, {i - start for i in wrong}) for s, start in side)


def _spans(alignment: Alignment, metric: SpanMetric) -> Iterator[str]:
    items = metric.items(alignment.gold.sentences, alignment.system.sentences)
    for side, unmatched in zip((alignment.gold, alignment.system), _unmatched(items), strict=True):
        places = {item.place for item in unmatched}
        rows = []
        for s, i in side:
            layer = metric.spans_of(s)
            wrong = [span for span in layer or () if side.place(i + span.start, i + span.end) in places]
            rows.append(html_rows.span_row(metric.layer, s, layer or (), wrong))
        yield "".join(rows)


def _frames(alignment: Alignment, spurious: bool) -> Iterator[str]:
    items = spans.role_items(alignment.gold.sentences, alignment.system.sentences, spurious=spurious)
    arguments = [
        [cast(tuple[Hashable, ...], item.place) for item in side] for side in _unmatched(items.arguments)
    ]
    predicates = {item.place for part in items[1:] for side in _unmatched(part) for item in side}
    shown = predicates | {place[0] for side in arguments for place in side}

    def rows(side: Side, pieces: set[tuple[Hashable, Hashable]]) -> Iterator[str]:
        for sentence, i in side:
            for frame in sentence.frames or ():
                if (at := side.place(i + frame.predicate, i + frame.predicate + 1)) in shown:
                    wrong = [a for a in frame.arguments if (at, side.place(i + a.start, i + a.end)) in pieces]
                    yield html_rows.frame_row(frame, wrong, at in predicates)

    for side, places in zip((alignment.gold, alignment.system), arguments, strict=True):
        pieces = {(place[0], piece) for place in places for piece in place[1:]}
        yield "".join(rows(side, pieces)) or '<p class="n-note">no such predicate</p>'
