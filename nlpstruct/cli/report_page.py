"""The page that `evaluate --html` writes: the scores, and each error beside its gold annotation."""

import io
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from html import escape
from typing import Any, TextIO, cast

from nlpstruct.cli.scores import print_labels, print_scores
from nlpstruct.document import Sentence, Span
from nlpstruct.inference.evaluation import Evaluation
from nlpstruct.metrics import AttachmentMetric, Metric, RoleMetric, SpanMetric, TaggingMetric, spans, words
from nlpstruct.metrics.alignment import Alignment, Side
from nlpstruct.metrics.counts import Item, Items
from nlpstruct.render import html_arcs, html_page, html_rows
from nlpstruct.render.html_page import safe
from nlpstruct.semantics.head_words import head_of
from nlpstruct.task import task_class

_COLUMNS = ("upos", "xpos", "feats", "lemmas")
_LEGEND = "A dashed red line and &times; mark what the other side lacks. Predicates that agree are left out."


def write(
    stream: TextIO, conditions: Sequence[str], gold: Sequence[Sentence], result: Evaluation, spurious: bool
) -> None:
    """Write the page. `conditions` are the lines above the scores, and `spurious` is as for `evaluate`."""
    title, *others = conditions
    stream.write(html_page.opening(title) + f"<h1>{safe(title)}</h1>")
    stream.writelines(f"<p>{safe(line)}</p>" for line in others)
    for task, scores in result.scores.items():
        stream.write(_score_tables(task, scores))
    stream.write(f"<h2>Wrong sentences</h2><p>{_LEGEND}</p>\n")
    for task, system in result.outputs.items():
        metric = task_class(task).evaluation_metric()
        if not isinstance(metric, TaggingMetric | AttachmentMetric | RoleMetric | SpanMetric):
            continue
        counts = metric.counts(gold, system, spurious)
        reported = result.scores[task].get("intervals", counts)
        # A sentence has an error unless its counts of correct, gold and predicted items are all equal.
        has_error = {name: (c != c[:, :1]).any(axis=1) for name, c in counts.items() if name in reported}
        wrong = sum(map(any, zip(*has_error.values(), strict=True)))
        stream.write(f'<details id="{safe(task)}"{" open" if len(result.scores) == 1 else ""}>')
        stream.write(f"<summary>{safe(task)}: {wrong:,} of {len(gold):,} sentences</summary>\n")
        has_sources, source = len({sentence.source for sentence in gold}) > 1, None
        for in_gold, in_system in _aligned_passages(gold, system):
            if names := [name for name, flags in has_error.items() if flags[in_gold].any()]:
                headings = "".join(
                    html_rows.heading(s, i) for i, s in enumerate(gold[in_gold], in_gold.start + 1)
                )
                pair = _side_by_side(metric, gold[in_gold], system[in_system], names, spurious)
                if has_sources and gold[in_gold.start].source != source:
                    source = gold[in_gold.start].source
                    stream.write(f"<h2>{safe(source or '')}</h2>")
                stream.write(f"<section>{headings}{pair}</section>\n")
        stream.write("</details>\n")
    stream.write(html_page.CLOSING)


def _score_tables(task: str, scores: Mapping[str, Any]) -> str:
    """Render the tables that the terminal shows, so that the two cannot disagree."""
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


def _aligned_passages(gold: Sequence[Sentence], system: Sequence[Sentence]) -> Iterator[tuple[slice, slice]]:
    """Yield the shortest slices of gold and system sentences that cover the same text."""
    alignment = Alignment(gold, system)
    ends = {alignment.system.positions[start]: i for i, start in enumerate(alignment.system.starts)}
    g = s = 0
    for i, start in enumerate(alignment.gold.starts[1:], 1):
        if (j := ends.get(alignment.gold.positions[start])) is not None:
            yield slice(g, i), slice(s, j)
            g, s = i, j


def _side_by_side(
    metric: Metric, gold: Sequence[Sentence], system: Sequence[Sentence], errors: list[str], spurious: bool
) -> str:
    alignment = Alignment(gold, system)
    if isinstance(metric, TaggingMetric):
        sides = _render_tags(alignment, [name for name in _COLUMNS if name in errors])
    elif isinstance(metric, AttachmentMetric):
        sides = _render_trees(alignment, "las" in errors)
    elif isinstance(metric, SpanMetric):
        sides = _render_spans(alignment, metric)
    else:
        sides = _render_frames(alignment, spurious)
    titled = zip(("gold", "predicted"), sides, strict=True)
    halves = "".join(f"<div><p><b>{title}</b></p>{side}</div>" for title, side in titled)
    # Most trees would wrap at half the page's width, so wide ones are stacked instead.
    style = "n-pair n-trees" if isinstance(metric, AttachmentMetric) else "n-pair"
    return f'<div class="{style}">{halves}</div>'


def _unmatched(items: Items) -> tuple[Counter[Item], Counter[Item]]:
    """Return the items that only the gold has, and those that only the system has."""
    gold, system = map(Counter, items)
    return gold - system, system - gold


def _word_alignments(alignment: Alignment) -> tuple[dict[int, int], dict[int, int]]:
    """Return the maps from gold to system word indices, and from system to gold."""
    backward = {s: g for s, g in enumerate(alignment.gold_word) if g is not None}
    return {g: s for s, g in backward.items()}, backward


def _render_tags(alignment: Alignment, columns: list[str]) -> Iterator[str]:
    sides = (alignment.gold, alignment.system)
    values = [{c: [v for s in side.sentences for v in getattr(s, c)] for c in columns} for side in sides]

    def differences(side_index: int, word: int, partner: int) -> Iterator[str]:
        for column in columns:
            value = values[side_index][column][word] or ""
            other = values[1 - side_index][column][partner] or ""
            gold_value = value if side_index == 0 else other
            if column == "feats":
                features, other_features = (set(filter(None, feats.split("|"))) for feats in (value, other))
                extra, missing = sorted(features - other_features), sorted(other_features - features)
                yield from extra or [f"no {feature}" for feature in missing]
            elif value != other and gold_value not in ("", "_"):
                yield f"lemma {value}" if column == "lemmas" else value

    for side_index, (side, partners) in enumerate(zip(sides, _word_alignments(alignment), strict=True)):
        rows = []
        for sentence, start in side:
            labels = (
                ", ".join(differences(side_index, i, partners[i])) if i in partners else "token"
                for i in range(start, start + len(sentence))
            )
            boxes = (html_rows.Box(i, i + 1, label, wrong=True) for i, label in enumerate(labels) if label)
            rows.append(html_rows.row("", "sentence", sentence, boxes))
        yield "".join(rows)


def _render_trees(alignment: Alignment, labelled: bool) -> Iterator[str]:
    items = words.relation_items(alignment.gold.sentences, alignment.system.sentences)
    if not labelled:
        items = Items(*([item._replace(label="") for item in side] for side in items))
    missed = {cast(tuple[int, Hashable], item.place)[0] for item in _unmatched(items)[0]}
    extra = {s for s, g in enumerate(alignment.gold_word) if g is None or g in missed}
    for side, wrong in ((alignment.gold, missed), (alignment.system, extra)):
        yield "".join(html_arcs.draw(s, html_page.WIDTH, {i - start for i in wrong}) for s, start in side)


def _render_spans(alignment: Alignment, metric: SpanMetric) -> Iterator[str]:
    items = metric.items(alignment.gold.sentences, alignment.system.sentences)
    for side, unmatched in zip((alignment.gold, alignment.system), _unmatched(items), strict=True):
        places = {item.place for item in unmatched}
        rows = []
        for s, i in side:
            layer = metric.spans_of(s)
            wrong = [span for span in layer or () if side.place(i + span.start, i + span.end) in places]
            rows.append(html_rows.span_row(metric.layer, s, layer or (), wrong))
        yield "".join(rows)


def _render_frames(alignment: Alignment, spurious: bool) -> Iterator[str]:
    items = spans.role_items(alignment.gold.sentences, alignment.system.sentences, spurious=spurious)
    arguments = [
        [cast(tuple[Hashable, ...], item.place) for item in side] for side in _unmatched(items.arguments)
    ]
    predicates = {
        item.place
        for part in (items.predicates, items.rolesets)
        for side in _unmatched(part)
        for item in side
    }
    shown = predicates | {place[0] for side in arguments for place in side}

    def place_of(argument: Span, side: Side, first: int) -> Hashable:
        if items.senses is None:
            return side.place(first + argument.start, first + argument.end)
        return side.place(first + head_of(argument), first + head_of(argument) + 1)

    def rows(side: Side, pieces: set[tuple[Hashable, Hashable]]) -> Iterator[str]:
        for sentence, i in side:
            for frame in sentence.frames or ():
                if (at := side.place(i + frame.predicate, i + frame.predicate + 1)) in shown:
                    wrong = [a for a in frame.arguments if (at, place_of(a, side, i)) in pieces]
                    yield html_rows.frame_row(frame, wrong, at in predicates)

    for side, places in zip((alignment.gold, alignment.system), arguments, strict=True):
        pieces = {(place[0], piece) for place in places for piece in place[1:]}
        yield "".join(rows(side, pieces)) or '<p class="n-note">no such predicate</p>'
