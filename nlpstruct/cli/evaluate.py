"""`nlpstruct evaluate`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.declared_options import prediction_options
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
    source_format: options.From = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    words: options.Words = None,
    skip_bad: options.SkipBad = False,
    **keywords: Annotated[Any, prediction_options],
) -> None:
    """Score a model on the layers that GOLD has."""
    import nlpstruct
    from nlpstruct.cli import report_page, streams
    from nlpstruct.formats.corpus_readers import CorpusFiles
    from nlpstruct.task import corpus_reader, task_class

    pipeline = nlpstruct.load(model, **keywords)
    paths: Sequence[str | Path] = files
    if html is not None:
        corpus_reader(pipeline.tasks).require_sentences("--html")
        paths = streams.input_paths(files, html, words)
    reading = streams.reading(source_format, encoding, columns, words, skip_bad, model, need_words=True)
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
        if details:
            print_labels(scores)
