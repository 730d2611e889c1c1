"""`nlpstruct score`."""

import json
import logging
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.scores import print_comparison, print_labels, print_scores
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError


def score(
    task: Annotated[
        str,
        typer.Argument(metavar="TASK", help="tagging, chunking, parsing, srl, records or a plug-in's task."),
    ],
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="The annotated file or folder.")],
    system: Annotated[str, typer.Argument(metavar="SYSTEM", help="A system's output for the same text.")],
    against: Annotated[
        str | None,
        typer.Option(metavar="OTHER", help="Another system's output, for a paired significance test."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Ill-formed chunk tags make no chunk.")] = False,
    scheme: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For --strict: IOB2, IOB1, BIOES, IOE2 or IOE1. Default: detected."
        ),
    ] = None,
    end_to_end: options.EndToEnd = False,
    details: options.Details = False,
    as_json: options.Json = False,
    source_format: options.From = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    words: options.Words = None,
    skip_bad: options.SkipBad = False,
) -> None:
    """Score a system's output as the shared tasks' own scripts do."""
    from nlpstruct.cli import streams
    from nlpstruct.formats.corpus_readers import CorpusFiles
    from nlpstruct.metrics.report import ChunkMetric, compare_systems
    from nlpstruct.metrics.strict import drop_ill_formed
    from nlpstruct.task import task_class

    scorer = task_class(task)
    metric, reader = scorer.evaluation_metric(), scorer.corpus_reader()
    if against and metric is None:
        raise UsageError(f"the task {task} has no significance test for --against")
    if (strict or scheme) and not isinstance(metric, ChunkMetric):
        raise UsageError("--strict and --scheme are for chunking")
    reading = streams.reading(source_format, encoding, columns, words, skip_bad)
    paths = {"gold": gold, "system": system}
    if against:
        paths["other"] = against
    sides: dict[str, list[Any]] = {}
    schemes = {}
    for name, path in paths.items():
        sides[name] = examples = reader.read_for_scoring(CorpusFiles([path], reading), sides.get("gold"))
        if not examples or not (
            metric.can_score(examples) if metric else any(map(scorer.is_annotated, examples))
        ):
            if name == "gold" or not examples:
                raise InputError(f"there is no annotation for {task}", path)
            logging.getLogger(__name__).warning("%s has no annotation for %s", path, task)
        if strict or scheme:
            schemes[name] = drop_ill_formed([(s, _chunk_tags(s)) for s in examples if s.chunks], scheme)
    if isinstance(sides["gold"][0], Sentence):
        _share_words(list(sides.values()))
    scores = scorer.score_by_convention(sides["gold"], sides["system"], end_to_end)
    if schemes:
        scores["schemes"] = schemes
    if against:
        counts = (
            scorer.example_counts(sides["gold"], sides[name], end_to_end) for name in ("system", "other")
        )
        scores["against"] = compare_systems(*counts)
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    print_scores(task, scores)
    print_labels(scores, None if details else 12)
    if against:
        print_comparison(against, scores["against"])


def _chunk_tags(sentence: Sentence) -> list[str]:
    """The tags as they were written."""
    if sentence.chunk_tags is not None:
        return sentence.chunk_tags
    if sentence.misc is None:
        raise InputError("--strict needs a format with a chunk tag on each word", sentence.source)
    return [next((i[6:] for i in misc.split("|") if i.startswith("Chunk=")), "O") for misc in sentence.misc]


def _share_words(sides: Sequence[list[Sentence]]) -> None:
    """Files without words line up by position, so their sentences must be equally many and equally long."""
    from nlpstruct.formats import is_masked

    worded = next((side for side in sides if not any(map(is_masked, side))), sides[0])
    for side in sides:
        if side is worded or not any(map(is_masked, side)):
            continue
        for sentence, other in zip(side, worded, strict=False):
            if len(sentence) != len(other):
                place = f"{other.source}:{other.line}"
                cause = f"this sentence has {len(sentence)} words, but {len(other)} at {place}"
                raise InputError(cause, sentence.source, sentence.line)
            sentence.words, sentence.text, sentence.offsets = other.words, other.text, other.offsets
            sentence.extra_rows = other.extra_rows
        if len(side) != len(worded):
            shorter, longer = sorted((side, worded), key=len)
            extra = longer[len(shorter)]
            raise InputError(f"{shorter[0].source} ends before this sentence", extra.source, extra.line)
