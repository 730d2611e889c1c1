"""The command `nlpstruct search`."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from nlpstruct.cli import options
from nlpstruct.errors import UsageError
from nlpstruct.options import parse_names
from nlpstruct.pretrained import DEFAULT_MODEL
from nlpstruct.roles import PREDICATE_CLASSES


def search(
    pattern: Annotated[
        str,
        typer.Argument(
            metavar="PATTERN",
            help="A lemma, a roleset or *, then any number of LABEL or LABEL=lemma, as in "
            "'attack.01 ARG0=rebel'. Separate alternatives with |.",
        ),
    ],
    inputs: options.Inputs = None,
    count: Annotated[
        str | None,
        options.output_option(
            metavar="COLUMNS",
            help="Print how often each value of these columns occurs, as in agent_key or year,relation.",
        ),
    ] = None,
    output: Annotated[
        Path | None,
        options.output_option(
            "--output", "-o", help="The CSV or .graphml file to write. Default: standard output."
        ),
    ] = None,
    model: options.Model = DEFAULT_MODEL,
    predicate_classes: Annotated[
        str | None,
        options.events_option(
            metavar="CLASSES", help="Any of verbs, nouns, adjectives and auxiliaries. Default: all."
        ),
    ] = None,
    min_confidence: options.MinConfidence = None,
    split_coordination: options.SplitCoordination = False,
    negated: options.Negated = None,
    status: options.Status = None,
    aliases: options.Aliases = None,
    pronouns: options.Pronouns = False,
    *,
    flags: options.TextFlags,
    jobs: options.Jobs = 1,
) -> None:
    """Find and count events. Raw text is tagged first, and files that have roles are used as they are."""
    from nlpstruct.cli import destinations, streams
    from nlpstruct.formats.tables.event_options import event_options
    from nlpstruct.formats.tables.events import count_writer
    from nlpstruct.inference.job import Job
    from nlpstruct.model import Model
    from nlpstruct.output import format_for

    if not inputs and Path(pattern).suffix and os.path.isfile(pattern):
        raise UsageError(f"the pattern comes first, as in: nlpstruct search 'attack ARG0=rebel' {pattern}")
    events = event_options(
        pattern,
        predicate_classes=predicate_classes or PREDICATE_CLASSES,
        min_confidence=min_confidence,
        split_coordination=split_coordination,
        negated=negated,
        status=status,
        aliases=aliases,
        pronouns=pronouns,
    )
    executor_factory = streams.executor_factory_for(jobs, None, fork=True)
    reading = streams.read_options(flags, inputs, need_words=True)
    to = "graphml" if output and not count and format_for(output) == "graphml" else "events"
    if output and to == "events":
        streams.refuse_foreign_ending(output, ["csv"], "name a .csv file, or without --count a .graphml file")
    destination = destinations.SingleOutput(inputs, output, to)
    opened = Model.open(model)
    tasks = ["srl", *(name for name in ("ner", "coref") if name in opened.tasks)]
    prediction = {"tasks": tasks, "confidence": min_confidence is not None}
    job = Job(opened, prediction, replace(reading, split=None), to, events=events, reuse_roles=True)
    job.validate()
    if jobs > 1:
        job.warm_up()
    writer = partial(count_writer, options=events, columns=parse_names(count)) if count else None
    with executor_factory(job) as executor:
        destination.write(job, executor, writer)
