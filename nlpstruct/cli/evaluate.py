"""The command `nlpstruct evaluate`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.declared_options import prediction_options
from nlpstruct.cli.scores import print_labels, print_scores
from nlpstruct.cli.terminal import printable
from nlpstruct.pretrained import DEFAULT_MODEL


def evaluate(
    files: Annotated[
        list[str], typer.Argument(metavar="GOLD...", help="The files or folders with the gold annotation.")
    ],
    model: options.Model = DEFAULT_MODEL,
    tasks: options.Tasks = None,
    keep: options.Keep = "",
    raw: Annotated[
        bool,
        options.prediction_option(
            "--raw", help="Start from the raw text, so that the model also splits sentences and words."
        ),
    ] = False,
    gold_predicates: Annotated[
        bool,
        options.prediction_option(
            "--gold-predicates",
            help="Give the model the gold predicates' positions. It still predicts their rolesets.",
        ),
    ] = False,
    no_inference: Annotated[
        bool,
        options.prediction_option(
            "--no-inference",
            help="Make each decision independently, without the constraints, and count the illegal outputs.",
        ),
    ] = False,
    end_to_end: options.EndToEnd = True,
    details: options.Details = False,
    as_json: options.Json = False,
    html: Annotated[
        Path | None,
        options.output_option(
            "--html",
            metavar="PATH",
            help="Also write an HTML page with the scores and the sentences that have errors.",
        ),
    ] = None,
    *,
    flags: options.CorpusFlags,
    **keywords: Annotated[Any, prediction_options],
) -> None:
    """Score a model on each layer that the gold data has."""
    import nlpstruct
    from nlpstruct.cli import report_page, streams
    from nlpstruct.formats.corpus_readers import CorpusFiles
    from nlpstruct.task import corpus_reader, task_class

    paths: Sequence[str | Path] = files if html is None else streams.input_paths(files, html)
    pipeline = nlpstruct.load(model, **keywords)
    if html is not None:
        corpus_reader(pipeline.tasks).require_sentences("--html")
    reading = streams.read_options(flags, files, model, need_words=True)
    result = nlpstruct.evaluate(
        pipeline,
        CorpusFiles(paths, reading),
        tasks=tasks,
        keep=keep,
        raw=raw,
        gold_predicates=gold_predicates,
        inference=not no_inference,
        spurious=end_to_end,
    )
    gold = ", ".join(files if len(files) <= 3 else [*files[:3], "…"])
    examples, units = result.gold, task_class(pipeline.tasks[0]).units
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
        report = {name: scores | {"conditions": conditions} for name, scores in result.scores.items()}
        print(json.dumps(report, indent=2))
        return
    print(*map(printable, heading), sep="\n")
    for name, scores in result.scores.items():
        print_scores(name, scores)
        if details:
            print_labels(scores)
