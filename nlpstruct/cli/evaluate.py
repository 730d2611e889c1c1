"""`nlpstruct evaluate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from nlpstruct.cli import options
from nlpstruct.cli.scores import print_labels, print_scores
from nlpstruct.cli.terminal import printable


def evaluate(
    files: Annotated[list[str], typer.Argument(metavar="GOLD...", help="Annotated files or folders.")],
    model: options.Model = "en-fast",
    tasks: options.Tasks = None,
    keep: options.Keep = "",
    raw: Annotated[
        bool, typer.Option("--raw", help="Start from the text, not from the gold tokens.")
    ] = False,
    gold_predicates: Annotated[
        bool, typer.Option("--gold-predicates", help="Give the predicates' words.")
    ] = False,
    no_inference: Annotated[
        bool, typer.Option("--no-inference", help="Make each decision alone, and count the illegal outputs.")
    ] = False,
    end_to_end: options.EndToEnd = True,
    details: options.Details = False,
    as_json: options.Json = False,
    html: Annotated[
        Path | None,
        typer.Option("--html", metavar="PATH", help="Also write a page of the scores and wrong sentences."),
    ] = None,
    decoder: options.Decoder = None,
    constraints: options.Constraints = None,
    keep_whole: options.KeepWhole = "",
    joint: options.Joint = False,
    time_limit: options.TimeLimit = 10.0,
    confidence: Annotated[
        bool,
        typer.Option(
            "--confidence", help="Also score the confidences: calibration, and precision when sure."
        ),
    ] = False,
    source_format: options.From = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    words: options.Words = None,
    skip_bad: options.SkipBad = False,
) -> None:
    """Score a model on the layers that GOLD has."""
    from nlpstruct.cli import report_page, streams
    from nlpstruct.errors import InputError, UsageError
    from nlpstruct.inference import evaluation
    from nlpstruct.inference.pipeline import load
    from nlpstruct.task import Task, file_task

    gold, paths = ", ".join(files[:3]), streams.input_paths(files, html, words)
    if len(files) > 3:
        gold += ", …"
    pipeline = load(
        model,
        decoder=decoder,
        constraints=constraints,
        keep_whole=keep_whole,
        joint=joint,
        time_limit=time_limit,
        confidence=confidence,
    )
    if kind := file_task(pipeline.tasks):
        if html or keep or raw or gold_predicates or confidence or tasks not in (None, kind.name):
            raise UsageError(
                f"for the task {kind.name}, the options are --json, --no-inference and --encoding"
            )
        examples = kind.corpus(files, encoding)
        result = evaluation.evaluate_files(pipeline, examples, not no_inference)
    else:
        reading = streams.reading(source_format, encoding, columns, words, skip_bad, model, need_words=True)
        if not (examples := streams.read_corpus(paths, reading)):
            raise InputError("there are no sentences to score", gold)
        result = evaluation.evaluate(
            pipeline,
            examples,
            tasks=tasks,
            keep=keep,
            raw=raw,
            gold_predicates=gold_predicates,
            inference=not no_inference,
            spurious=end_to_end,
        )
    units = (kind or Task).units
    heading = [
        f"{model} on {gold}: {len(examples):,} {units[0]}, {sum(map(len, examples)):,} {units[1]}",
        f"given:      {', '.join(result.given)}",
        f"predicted:  {', '.join(result.predicted)}{', without inference' if no_inference else ''}",
    ]
    if html is not None:
        with streams.open_output(html, "html") as stream:
            report_page.write(stream, heading, examples, result, end_to_end)
    if as_json:
        conditions = {"given": result.given, "predicted": result.predicted, "inference": not no_inference}
        print(
            json.dumps(
                {name: scores | {"conditions": conditions} for name, scores in result.scores.items()},
                indent=2,
            )
        )
        return
    print(*map(printable, heading), sep="\n")
    for name, scores in result.scores.items():
        print_scores(name, scores)
        if details and not kind:
            print_labels(scores)
