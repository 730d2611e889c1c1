"""The command `nlpstruct distill`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.declared_options import distillation_options
from nlpstruct.cli.terminal import interruption_status, track


def distill(
    teacher: Annotated[str, typer.Option(metavar="MODEL", help="The slow model that labels the text.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model file to write.")],
    text: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER", help="A file or folder of text to label; may be repeated."),
    ] = None,
    labels: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="Where the labelled text is kept. Without --text, the student learns from the CoNLL-U "
            "files that are already there. Default: the output's name with .labels added.",
        ),
    ] = None,
    train: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Annotated data to learn from too; may be repeated."),
    ] = None,
    dev: Annotated[
        str | None, typer.Option(metavar="FILE", help="Held-out annotated data, for scores and calibration.")
    ] = None,
    encoding: options.Encoding = None,
    jobs: Annotated[
        int, typer.Option(min=1, metavar="N", help="The number of processes that label the text.")
    ] = 1,
    **keywords: Annotated[Any, distillation_options],
) -> None:
    """Train a fast model on text that a slow one labels. Run the same command again to resume."""
    from nlpstruct import api
    from nlpstruct.cli import streams
    from nlpstruct.formats.corpus_readers import CorpusFiles

    train_files, dev_files = train or [], [dev] if dev else []
    streams.check_output(output, [teacher, *(text or ())])
    reading = streams.read_options(options.CorpusFlags(encoding=encoding), None, teacher, need_words=True)
    try:
        api.distill(
            teacher,
            text,
            output=output,
            labels=labels,
            train=CorpusFiles(train_files, reading),
            dev=CorpusFiles(dev_files, reading),
            encoding=encoding,
            jobs=jobs,
            track=track,
            **keywords,
        )
    except (KeyboardInterrupt, SystemError) as error:
        if interruption_status(error) != 130:
            raise
        print("interrupted; run the same command again to resume", file=sys.stderr)
        raise typer.Exit(130) from None
    print(f"wrote {output}", file=sys.stderr)
