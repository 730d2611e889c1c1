"""`nlpstruct calibrate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nlpstruct.cli import options


def calibrate(
    dev: Annotated[str, typer.Argument(metavar="DEV", help="Annotated data that the model has not seen.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    model: options.Model = "en-fast",
    keep: Annotated[
        str,
        typer.Option(metavar="TASKS", help="The layers that will be given when tagging, and not predicted."),
    ] = "",
    source_format: options.From = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    words: options.Words = None,
    skip_bad: options.SkipBad = False,
) -> None:
    """Fit a model's confidences to your own held-out data. Its predictions stay the same."""
    from nlpstruct.cli import streams
    from nlpstruct.errors import InputError
    from nlpstruct.formats.corpus_readers import CorpusFiles
    from nlpstruct.inference.pipeline import load
    from nlpstruct.task import corpus_reader
    from nlpstruct.training import calibration

    streams.check_output(output, [dev])
    pipeline = load(model)
    kept = pipeline.run(keep).keep
    reading = streams.reading(source_format, encoding, columns, words, skip_bad, model, need_words=True)
    if not calibration.calibrate(
        pipeline.model, corpus_reader(pipeline.tasks).read(CorpusFiles([dev], reading)), kept
    ):
        raise InputError(f"there is no annotation on which to calibrate {', '.join(pipeline.tasks)}", dev)
    pipeline.save(output)
    print(f"wrote {output}", file=sys.stderr)
