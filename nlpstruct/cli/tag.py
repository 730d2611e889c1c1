"""`nlpstruct tag`."""

import sys
from collections.abc import Iterator
from typing import Annotated

import typer

from ..document import Sentence
from ..errors import InputError, UsageError
from . import options
from .terminal import report, track


def tag(
    inputs: options.Inputs = None,
    model: options.Model = "en-fast",
    tasks: options.Tasks = None,
    keep: options.Keep = "",
    source_format: options.From = None,
    to: options.To = None,
    output: options.Output = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    words: options.Words = None,
    skip_bad: options.SkipBad = False,
    decoder: options.Decoder = None,
    predicates: Annotated[
        str | None,
        typer.Option(metavar="WORDS", help="Comma-separated words or lemmas: the only predicates."),
    ] = None,
    predicate_classes: Annotated[
        str | None,
        typer.Option(metavar="CLASSES", help="Any of verbs, nouns, adjectives, auxiliaries. Default: all."),
    ] = None,
    constraints: options.Constraints = None,
    keep_whole: options.KeepWhole = "",
    joint: options.Joint = False,
    time_limit: options.TimeLimit = 10.0,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Give each arc, chunk, predicate and argument a probability.")
    ] = False,
    k_best: Annotated[
        int | None,
        typer.Option(metavar="N", help="Write each sentence's N best analyses, with their scores."),
    ] = None,
    rank: Annotated[
        str | None,
        typer.Option(metavar="TASK", help="The task of --k-best. Default: the last of --tasks, or parsing."),
    ] = None,
) -> None:
    """Annotate text with tags, chunks, a dependency tree and semantic roles."""
    from .. import formats
    from ..pipeline import load
    from . import streams

    to = streams.output_format(to, output)
    reading = streams.reading(source_format, encoding, columns, words, skip_bad, model, need_words=True)
    paths = streams.input_paths(inputs, output, words)
    if output and constraints:
        streams.check_output(output, [constraints])
    pipeline = load(
        model,
        tasks,
        decoder=decoder,
        predicates=predicates,
        predicate_classes=predicate_classes,
        constraints=constraints,
        keep_whole=keep_whole,
        joint=joint,
        time_limit=time_limit,
        confidence=confidence,
    )
    if rank and k_best is None:
        raise UsageError("--rank goes with --k-best")
    if k_best is not None and to in ("conll2000", "conll2012", "props", "spacy"):
        report(
            f"{to} cannot hold ranks and scores; each sentence's analyses follow one another, best first",
            "warning",
        )
    if to == "csv" and "srl" not in pipeline.tasks:
        raise UsageError("csv has a row for each frame, so it needs the task srl")
    reading.split = pipeline.split
    if "-" in paths and sys.stdin.isatty():
        print("Type or paste text, then press Ctrl-D on a line of its own.", file=sys.stderr)
    failures = 0

    def sentences() -> Iterator[Sentence]:
        """One bad file among several is reported, and the others go on."""
        nonlocal failures
        quiet = len(paths) < 2 or (output is None and sys.stdout.isatty())
        for path in paths if quiet else track(paths, "tagging"):
            try:
                source = formats.open_source(path, encoding)
                if k_best is None:
                    yield from pipeline.tag(source, reading, keep)
                else:
                    yield from pipeline.k_best(pipeline.sentences(source, reading), k_best, rank, keep)
            except InputError as error:
                failures += 1
                if failures == len(paths):
                    raise
                report(error)

    with streams.open_output(output, to) as stream:
        formats.write(sentences(), stream, to)
    streams.report_skipped(reading.skipped)
    if failures:
        raise typer.Exit(1)
