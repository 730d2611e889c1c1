"""`nlpstruct tag`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.declared_options import prediction_options
from nlpstruct.cli.terminal import report
from nlpstruct.errors import UsageError


def tag(
    inputs: options.Inputs = None,
    model: options.Model = "en-fast",
    tasks: options.Tasks = None,
    keep: options.Keep = "",
    source_format: options.From = None,
    to: options.To = None,
    output: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file, whose ending chooses the format; or a folder, for a file for each input.",
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Skip the inputs that are already done in the output folder.")
    ] = False,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", metavar="N", help="How many processes tag at once.")
    ] = 1,
    scheduler: options.Scheduler = None,
    text_field: Annotated[
        str | None,
        typer.Option(
            metavar="KEY",
            help="Read JSON Lines with a document's raw text under this key.",
            rich_help_panel=options.INPUT,
        ),
    ] = None,
    id_field: Annotated[
        str | None,
        typer.Option(
            metavar="KEY", help="The key of such a document's id. Default: id.", rich_help_panel=options.INPUT
        ),
    ] = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    words: options.Words = None,
    skip_bad: options.SkipBad = False,
    k_best: Annotated[
        int | None,
        typer.Option(metavar="N", help="Write each sentence's N best analyses, with their scores."),
    ] = None,
    rank: Annotated[
        str | None,
        typer.Option(metavar="TASK", help="The task of --k-best. Default: the last of --tasks, or parsing."),
    ] = None,
    **keywords: Annotated[Any, prediction_options],
) -> None:
    """Annotate text with tags, chunks, a dependency tree and semantic roles."""
    from nlpstruct import formats
    from nlpstruct.bulk.job import Job
    from nlpstruct.cli import destinations, streams
    from nlpstruct.model import Model

    executor_factory = streams.executor_factory_for(jobs, scheduler, fork=True)
    if scheduler and jobs > 1:
        raise UsageError(
            "--jobs is for this machine; with --scheduler, all of the cluster's workers are used"
        )
    if rank and k_best is None:
        raise UsageError("--rank goes with --k-best")
    if id_field is not None and text_field is None:
        raise UsageError("--id-field goes with --text-field")
    if text_field is not None and (
        not text_field or source_format not in (None, "jsonl") or columns or words
    ):
        raise UsageError("--text-field names a key in JSON Lines, and goes with no other --from or --columns")
    reading = streams.reading(source_format, encoding, columns, words, skip_bad, need_words=True)
    reading = replace(reading, split=None, text_field=text_field, id_field=id_field)
    constraints = keywords["constraints"]
    others = [path for path in (words, constraints, model) if path]
    destination: destinations.Folder | destinations.Single
    if output is not None and destinations.is_folder(output, inputs or []):
        destination = destinations.Folder(inputs or ["-"], Path(output), to, others, resume)
    elif resume:
        raise UsageError("--resume is for an output folder, as in -o tagged/")
    else:
        destination = destinations.Single(inputs, None if output is None else Path(output), to, others)
    if constraints:  # A worker on another machine could not read the file.
        keywords["constraints"] = formats.open_source(constraints)
    job = Job(Model.open(model), {"tasks": tasks, **keywords}, reading, destination.to, keep, k_best, rank)
    job.check()
    if k_best is not None and job.to in ("conll2000", "conll2012", "props", "spacy"):
        report(
            f"{job.to} cannot hold ranks and scores; each sentence's analyses follow one another, best first",
            "warning",
        )
    if job.to == "csv" and "srl" not in job.pipeline.tasks:
        raise UsageError("csv has a row for each frame, so it needs the task srl")
    if jobs > 1 and destination.paths:
        job.warm_up()
    with executor_factory(job) as workers:
        destination.write(job, workers)
