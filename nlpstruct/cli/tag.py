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
) -> None:
    """Annotate text with tags, chunks, a dependency tree and semantic roles."""
    from .. import formats
    from ..pipeline import load
    from . import streams

    to = streams.output_format(to, output)
    reading = streams.reading(source_format, encoding, columns, words, skip_bad, model, need_words=True)
    paths = streams.input_paths(inputs, output, words)
    pipeline = load(model, tasks, decoder=decoder, predicates=predicates, predicate_classes=predicate_classes)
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
                given = pipeline.sentences(formats.open_source(path, encoding), reading)
                yield from pipeline.annotate(given, keep)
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
