"""`nlpstruct compare`."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.declared_options import task_training_options
from nlpstruct.cli.terminal import print_table, printable
from nlpstruct.errors import UsageError

if TYPE_CHECKING:
    from nlpstruct.comparison.data import Data
    from nlpstruct.comparison.grid import Row
    from nlpstruct.runtime.workers import ExecutorFactory

_METHODS = "lo,l+i,ibt,crf,m3n,maxendnet"
_HIDDEN_METHODS = "crf,m3n,pomen"


def compare(
    task: Annotated[
        str,
        typer.Argument(
            metavar="TASK", help="tagging, chunking, parsing, srl, records, a plug-in's; or synthetic."
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for results, plots and runs.")
    ],
    train: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Annotated data; may be repeated.")
    ] = None,
    test: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="The data that is only scored; may be repeated.")
    ] = None,
    dev: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Picks the epoch and c. Default: the last tenth of --train."),
    ] = None,
    methods: Annotated[
        str | None,
        typer.Option(
            metavar="NAMES",
            help=f"Default: {_METHODS}; with --hidden, {_HIDDEN_METHODS}. "
            "ibt+rich and the like add the richer parts.",
        ),
    ] = None,
    hidden: Annotated[
        str, typer.Option(metavar="K,...", help="Numbers of hidden sub-states for each tag or chunk type.")
    ] = "1",
    prior: Annotated[
        str, typer.Option(metavar="NAME", help="For maxendnet and pomen: laplace or gaussian.")
    ] = "laplace",
    sizes: Annotated[
        str | None,
        typer.Option(metavar="N,...", help="Numbers of training sentences or pages. Default: 100,1000,all."),
    ] = None,
    features: Annotated[
        list[str] | None,
        typer.Option(metavar="SET", help="Feature groups: all, words,tags or -words; may be repeated."),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Runs with other subsets and orders.")] = 3,
    epochs: Annotated[int, typer.Option(metavar="N", help="The most passes over the data.")] = 10,
    scores: Annotated[
        str, typer.Option(metavar="KIND", help="The local scores of lo and l+i: perceptron or softmax.")
    ] = "perceptron",
    tune: Annotated[
        bool, typer.Option("--tune", help="Choose c from three values, on the dev data.")
    ] = False,
    jobs: Annotated[int, typer.Option(metavar="N", help="How many runs go on at once.")] = min(
        os.cpu_count() or 1, 2
    ),
    scheduler: options.Scheduler = None,
    base: Annotated[
        str, typer.Option(metavar="MODEL", help="Supplies the earlier layers that the data lacks.")
    ] = "en-fast",
    source_format: options.From = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    words: options.Words = None,
    skip_bad: options.SkipBad = False,
    **keywords: Annotated[Any, task_training_options],
) -> None:
    """Compare ways of training on your corpus. Run it again to resume."""
    from nlpstruct.cli import streams

    if seeds < 1:
        raise UsageError("--seeds must be at least 1")
    executor_factory = streams.executor_factory_for(jobs, scheduler)
    if output.exists() and not output.is_dir():
        raise UsageError(f"{output}: this is a file; name a folder for the output")
    if not all(part.strip().isdecimal() for part in hidden.split(",")):
        raise UsageError(f"{hidden!r} is not a number of states: give one or several, as in 1,3")
    states = [int(part) for part in hidden.split(",")]
    if task == "synthetic":
        if train or test or dev or features or tune or methods or prior != "laplace":
            raise UsageError("synthetic has its own data and methods; it takes --seeds, --sizes and --hidden")
        _synthetic(output, states, seeds, sizes, executor_factory)
        return

    from nlpstruct.comparison import plots, summary
    from nlpstruct.comparison.data import prepare
    from nlpstruct.comparison.grid import Grid
    from nlpstruct.formats.corpus_readers import CorpusFiles
    from nlpstruct.options import parse_names
    from nlpstruct.task import task_class, task_option_values

    reader = task_class(task).corpus_reader()
    task_options = task_option_values([task], keywords, training=True)
    if not train or not test:
        raise UsageError(f"comparing on {task} needs --train and --test")
    feature_sets = [() if text == "all" else tuple(parse_names(text)) for text in features or ["all"]]
    if sizes is None:
        sizes = "all" if reader.few_examples else "100,1000,all"
    names = parse_names(_HIDDEN_METHODS if max(states) > 1 else _METHODS)
    if methods is not None:
        names = parse_names(methods.lower())
    elif task_class(task).compares_rich_models:
        names = [name if name in ("lo", "l+i") else f"{name}+rich" for name in names]
    grid = Grid(names, _sizes(sizes), feature_sets, seeds, epochs, scores, tune, states, prior)
    reading = streams.reading(source_format, encoding, columns, words, skip_bad, base, need_words=True)

    def read(paths: list[str]) -> list[Any]:
        return list(reader.read(CorpusFiles(paths, reading)))

    data = prepare(task, read(train), read([dev]) if dev else None, read(test), base, task_options)
    rows = grid.run(data, output / "runs", executor_factory)
    summary.write_csv(rows, output / "results.csv")
    _show(data, rows, seeds, dev)
    for path in [output / "results.csv", *plots.draw(rows, output)]:
        print(f"wrote {printable(path)}", file=sys.stderr)


def _synthetic(
    output: Path, states: list[int], seeds: int, sizes: str | None, executor_factory: "ExecutorFactory"
) -> None:
    from nlpstruct.comparison import hidden_states, synthetic

    numbers = [] if sizes is None else _sizes(sizes)
    if None in numbers:
        raise UsageError("synthetic data has no size 'all': give numbers")
    output.mkdir(parents=True, exist_ok=True)
    counts = sorted(set(filter(None, numbers)))
    if states == [1]:
        print(*synthetic.run(output, seeds, counts or None, executor_factory), sep="\n")
        return
    print(
        *hidden_states.run(output, states, seeds, counts or [hidden_states.SIZE], executor_factory), sep="\n"
    )


def _sizes(text: str) -> list[int | None]:
    """None stands for `all`."""
    parts = [part.strip() for part in text.split(",")]
    for part in parts:
        if part != "all" and not (part.isdecimal() and int(part)):
            raise UsageError(f"{part!r} is not a size: give numbers above 0 or all, as in 100,1000,all")
    return [None if part == "all" else int(part) for part in parts]


def _show(data: "Data", rows: Sequence["Row"], seeds: int, dev: str | None) -> None:
    from nlpstruct.comparison.summary import grouped, mean, table, verdict

    print(f"{data.task}: {rows[0].metric} on {len(data.test):,} test {data.unit}")
    if data.dev:
        print(f"dev: {len(data.dev):,} {data.unit}, from {printable(dev or 'the end of the training data')}")
    for layer, origin in data.inputs.items():
        print(f"{layer}: {printable(origin)}")
    print(f"local scores: {rows[0].local_scores}")
    print(f"seeds: {seeds}; ± is the standard deviation over them")
    for features, part in grouped(rows, "features").items():
        for size, runs in grouped(part, "size").items():
            print(f"\n{size:,} {data.unit}, features: {features}, κ = {mean(runs, 'kappa'):.3f}")
            print_table(table(runs), "  ")
            if lead := verdict(runs):
                print(f"  {lead}")
