"""The command `nlpstruct tag`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from nlpstruct.cli import options
from nlpstruct.cli.declared_options import prediction_options
from nlpstruct.cli.terminal import report
from nlpstruct.errors import UsageError
from nlpstruct.pretrained import DEFAULT_MODEL

_WITHOUT_RANKS = ("conll2000", "conll2009", "conll2012", "props", "spacy", "allennlp", "graphml")


def tag(
    inputs: options.Inputs = None,
    model: options.Model = DEFAULT_MODEL,
    tasks: options.Tasks = None,
    keep: options.Keep = "",
    *,
    flags: options.TextFlags,
    to: options.To = None,
    output: Annotated[
        str | None,
        options.output_option(
            "--output",
            "-o",
            metavar="PATH",
            help="The file to write, whose extension selects the format; or a folder, to write one file "
            "for each input. Default: standard output.",
        ),
    ] = None,
    resume: Annotated[
        bool,
        options.output_option(
            "--resume", help="Skip the inputs that the same model and options have tagged into the folder."
        ),
    ] = False,
    jobs: options.Jobs = 1,
    scheduler: options.Scheduler = None,
    min_confidence: options.MinConfidence = None,
    split_coordination: options.SplitCoordination = False,
    negated: options.Negated = None,
    status: options.Status = None,
    aliases: options.Aliases = None,
    pronouns: options.Pronouns = False,
    uncertain: Annotated[
        int | None,
        options.output_option(
            metavar="N",
            min=1,
            help="Write only the N sentences with the most expected errors, to be corrected.",
        ),
    ] = None,
    k_best: Annotated[
        int | None,
        options.prediction_option(
            metavar="N", help="Write each sentence's N best analyses, with their scores."
        ),
    ] = None,
    rank: Annotated[
        str | None,
        options.prediction_option(
            metavar="TASK",
            help="The task whose outputs --k-best ranks. Default: the last of --tasks, or parsing.",
        ),
    ] = None,
    **keywords: Annotated[Any, prediction_options],
) -> None:
    """Annotate text with tags, chunks, trees, semantic roles, and any other layers of the model."""
    from nlpstruct import formats, overwriting
    from nlpstruct.cli import destinations, streams
    from nlpstruct.formats.tables.event_options import event_options
    from nlpstruct.inference import uncertainty
    from nlpstruct.inference.job import Job
    from nlpstruct.model import Model
    from nlpstruct.output import EVENT_FORMATS

    # PyTorch's threads and devices do not survive a fork.
    executor_factory = streams.executor_factory_for(jobs, scheduler, fork=keywords["device"] is None)
    if scheduler and jobs > 1:
        raise UsageError(
            "--jobs is for this machine; with --scheduler, all of the cluster's workers are used"
        )
    if rank and k_best is None:
        raise UsageError("--rank goes with --k-best")
    reading = streams.read_options(flags, inputs, need_words=True)
    reading = replace(reading, split=None)
    constraints = keywords["constraints"]
    destination: destinations.FolderOutput | destinations.SingleOutput
    if output is not None and destinations.is_folder(output, inputs or []):
        destination = destinations.FolderOutput(inputs or ["-"], Path(output), to, resume)
    elif resume:
        raise UsageError("--resume is for an output folder, as in -o tagged/")
    else:
        destination = destinations.SingleOutput(inputs, None if output is None else Path(output), to)
    for path in reading.word_files:
        overwriting.check_input(path)
    if constraints:  # A worker on another machine could not read the file.
        keywords["constraints"] = formats.open_source(constraints)
    events = event_options(
        min_confidence=min_confidence,
        split_coordination=split_coordination,
        negated=negated,
        status=status,
        aliases=aliases,
        pronouns=pronouns,
    )
    if events != event_options() and destination.to not in EVENT_FORMATS:
        raise UsageError(
            "--min-confidence, --split-coordination, --negated, --status, --aliases and --pronouns "
            "go with --to events or --to graphml"
        )
    if uncertain and (
        k_best or isinstance(destination, destinations.FolderOutput) or destination.to in EVENT_FORMATS
    ):
        raise UsageError("--uncertain writes one file of sentences, without --k-best")
    if min_confidence is not None or uncertain:
        keywords["confidence"] = True
    job = Job(
        Model.open(model), {"tasks": tasks, **keywords}, reading, destination.to, keep, k_best, rank, events
    )
    job.validate()
    if k_best is not None and job.to in _WITHOUT_RANKS:
        report(
            f"{job.to} cannot hold ranks and scores; each sentence's analyses follow one another, best first",
            "warning",
        )
    if job.to in ("csv", "allennlp", *EVENT_FORMATS) and "srl" not in job.pipeline.tasks:
        raise UsageError(f"{job.to} is made from the frames, so it needs the task srl")
    if jobs > 1 and destination.paths:
        job.warm_up()
    if uncertain and isinstance(destination, destinations.SingleOutput):
        job.to = "pretty"  # Its drafts are the sentences themselves.
        with executor_factory(job) as executor:
            destination.write(
                job, executor, partial(uncertainty.writer, count=uncertain, format=destination.to)
            )
        return
    with executor_factory(job) as executor:
        destination.write(job, executor)
