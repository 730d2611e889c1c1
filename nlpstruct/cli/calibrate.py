"""The command `nlpstruct calibrate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from nlpstruct.cli import options
from nlpstruct.pretrained import DEFAULT_MODEL


def calibrate(
    dev: Annotated[
        str, typer.Argument(metavar="DEV", help="Annotated data that the model was not trained on.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    model: options.Model = DEFAULT_MODEL,
    keep: Annotated[
        str,
        typer.Option(
            metavar="TASKS", help="The tasks whose annotation will be given, not predicted, when you tag."
        ),
    ] = "",
    *,
    flags: options.CorpusFlags,
) -> None:
    """Calibrate a model's confidences on your own held-out data. Its predictions stay the same."""
    from nlpstruct.cli import streams
    from nlpstruct.errors import InputError
    from nlpstruct.formats.corpus_readers import CorpusFiles
    from nlpstruct.inference.pipeline import load
    from nlpstruct.task import corpus_reader
    from nlpstruct.training import calibration

    streams.check_output(output, is_model=True)
    pipeline = load(model)
    kept = pipeline.run(keep).keep
    reading = streams.read_options(flags, [dev], model, need_words=True)
    examples = corpus_reader(pipeline.tasks).read(CorpusFiles([dev], reading))
    if not calibration.calibrate(pipeline.model, examples, kept):
        raise InputError(f"there is no annotation on which to calibrate {', '.join(pipeline.tasks)}", dev)
    pipeline.save(output)
    print(f"wrote {output}", file=sys.stderr)
