"""`nlpstruct tag`."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from ..document import Sentence
from ..errors import InputError
from . import options
from .terminal import report, track


def tag(
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="[INPUT]...", help="Files, folders or -. Default: standard input."),
    ] = None,
    model: options.Model = "en-fast",
    tasks: options.Tasks = None,
    keep: options.Keep = "",
    source_format: options.From = None,
    to: Annotated[
        str | None,
        typer.Option("--to", metavar="FORMAT", help="pretty (on a terminal), conllu (otherwise) or jsonl."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file to write; its ending chooses the format.")
    ] = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    words: options.Words = None,
    skip_bad: options.SkipBad = False,
    decoder: options.Decoder = None,
) -> None:
    """Annotate text with tags, chunks, a dependency tree and semantic roles."""
    from .. import formats
    from ..pipeline import load
    from . import streams

    to = streams.output_format(to, output)
    reading = streams.reading(source_format, encoding, columns, words, skip_bad, model, need_words=True)
    paths = list(formats.find_files(inputs or ["-"]))
    if output is not None:
        streams.check_output(output, inputs or ())
        paths = [path for path in paths if not streams.is_same_file(output, path)]
    pipeline = load(model, tasks, decoder=decoder)
    if "-" in paths and sys.stdin.isatty():
        print("Type or paste text, then press Ctrl-D on a line of its own.", file=sys.stderr)
    failures = 0

    def sentences() -> Iterator[Sentence]:
        """One bad file among several is reported, and the others go on."""
        nonlocal failures
        quiet = len(paths) < 2 or (output is None and sys.stdout.isatty())
        for path in paths if quiet else track(paths, "tagging"):
            try:
                yield from pipeline.sentences(formats.open_source(path, encoding), reading)
            except InputError as error:
                failures += 1
                if failures == len(paths):
                    raise
                report(error)

    with streams.open_output(output, to) as stream:
        formats.write(pipeline.annotate(sentences(), keep), stream, to)
    streams.report_skipped(reading.skipped)
    if failures:
        raise typer.Exit(1)
