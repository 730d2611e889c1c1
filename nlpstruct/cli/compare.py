"""The command `nlpstruct compare`."""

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
from nlpstruct.pretrained import DEFAULT_BASE
from nlpstruct.training.comparison.methods import DEFAULT_METHODS

if TYPE_CHECKING:
    from nlpstruct.inference.workers import ExecutorFactory
    from nlpstruct.training.comparison.data import Data
    from nlpstruct.training.comparison.grid import Row

_HIDDEN_METHODS = "crf,m3n,pomen"
_data_option = options.under_heading("Data")
_grid_option = options.under_heading("What to compare")
_training_option = options.under_heading("Training")


def compare(
    task: Annotated[
        str,
        typer.Argument(
            metavar="TASK",
            help="The task to train: tagging, chunking, parsing, srl, ner, coref, records or a plug-in's. "
            "Or synthetic, for experiments on generated data.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The folder for the results and plots.")
    ],
    train: Annotated[
        list[str] | None, _data_option(metavar="FILE", help="Annotated training data. May be repeated.")
    ] = None,
    test: Annotated[
        list[str] | None, _data_option(metavar="FILE", help="Annotated test data. May be repeated.")
    ] = None,
    dev: Annotated[
        str | None,
        _data_option(
            metavar="FILE",
            help="Held-out data for early stopping and --tune. Default: the last tenth of --train.",
        ),
    ] = None,
    methods: Annotated[
        str | None,
        _grid_option(
            metavar="NAMES",
            help="The training methods, separated by commas. Add +rich to a global method, as in "
            f"ibt+rich, to include the non-local parts. Default: {DEFAULT_METHODS}; with --hidden, "
            f"{_HIDDEN_METHODS}.",
        ),
    ] = None,
    hidden: Annotated[
        str, _grid_option(metavar="K,...", help="The numbers of hidden sub-states to try for each label.")
    ] = "1",
    prior: Annotated[
        str,
        _training_option(
            metavar="NAME", help="The prior on the weights for maxendnet and pomen: laplace or gaussian."
        ),
    ] = "laplace",
    sizes: Annotated[
        str | None,
        _grid_option(
            metavar="N,...",
            help="The numbers of training sentences or pages to try. Default: 100,1000,all; for records, "
            "all.",
        ),
    ] = None,
    features: Annotated[
        list[str] | None,
        _grid_option(
            metavar="SET",
            help="A feature set to try: all, the groups to use (words,tags), or a group to drop "
            "(-words). May be repeated.",
        ),
    ] = None,
    seeds: Annotated[
        int,
        _grid_option(
            metavar="N", help="The number of random seeds. Each draws its own training subset and order."
        ),
    ] = 3,
    epochs: Annotated[
        int | None,
        _training_option(
            metavar="N",
            help="The maximum number of passes over the training data. Default: 10, and 300 for the methods "
            "that --tolerance applies to.",
        ),
    ] = None,
    tolerance: Annotated[
        float | None,
        _training_option(
            metavar="SHARE",
            help="Train m3n, maxendnet and pomen until the duality gap is this share of the objective.",
        ),
    ] = None,
    scores: Annotated[
        str,
        _training_option(
            metavar="KIND", help="How lo and l+i train their local classifiers: perceptron or softmax."
        ),
    ] = "perceptron",
    tune: Annotated[
        bool,
        _training_option(
            "--tune", help="Choose the inverse regularisation strength c from three values, on the dev data."
        ),
    ] = False,
    jobs: Annotated[
        int,
        options.parallel_option(metavar="N", help="The number of training runs to carry out in parallel."),
    ] = min(os.cpu_count() or 1, 2),
    scheduler: options.Scheduler = None,
    base: Annotated[
        str,
        _data_option(
            metavar="MODEL",
            help="The model that predicts prerequisite layers, such as tags, where the data lacks them.",
        ),
    ] = DEFAULT_BASE,
    *,
    flags: options.CorpusFlags,
    **keywords: Annotated[Any, task_training_options],
) -> None:
    """Compare training methods on your corpus. If it stops, run the same command again to resume."""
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
        if train or test or dev or features or tune or methods or tolerance or prior != "laplace":
            raise UsageError("synthetic has its own data and methods; it takes --seeds, --sizes and --hidden")
        _run_synthetic(output, states, seeds, sizes, executor_factory)
        return

    from nlpstruct.formats.corpus_readers import CorpusFiles
    from nlpstruct.options import parse_names
    from nlpstruct.task import task_class, task_option_values
    from nlpstruct.training.comparison import summary
    from nlpstruct.training.comparison.data import prepare
    from nlpstruct.training.comparison.grid import Grid

    reader = task_class(task).corpus_reader()
    task_options = task_option_values([task], keywords, training=True)
    if not train or not test:
        raise UsageError(f"comparing on {task} needs --train and --test")
    feature_sets = [() if text == "all" else tuple(parse_names(text)) for text in features or ["all"]]
    if sizes is None:
        sizes = "all" if reader.few_examples else "100,1000,all"
    names = parse_names(_HIDDEN_METHODS if max(states) > 1 else DEFAULT_METHODS)
    if methods is not None:
        names = parse_names(methods.lower())
    elif task_class(task).compares_rich_models:
        names = [name if name in ("lo", "l+i") else f"{name}+rich" for name in names]
    grid = Grid(
        names, _parse_sizes(sizes), feature_sets, seeds, epochs, scores, tune, states, prior, tolerance
    )
    inputs = [*train, *([dev] if dev else ()), *test]
    reading = streams.read_options(flags, inputs, base, need_words=True)

    def read(paths: list[str]) -> list[Any]:
        return list(reader.read(CorpusFiles(paths, reading)))

    data = prepare(task, read(train), read([dev]) if dev else None, read(test), base, task_options)
    rows = grid.run(data, output / "runs", executor_factory)
    summary.write_csv(rows, output / "results.csv")
    _print_results(data, rows, seeds, dev)
    for path in [output / "results.csv", *summary.draw(rows, output)]:
        print(f"wrote {printable(path)}", file=sys.stderr)


def _run_synthetic(
    output: Path, states: list[int], seeds: int, sizes: str | None, executor_factory: "ExecutorFactory"
) -> None:
    from nlpstruct.training.comparison import hidden_states, synthetic

    numbers = [] if sizes is None else _parse_sizes(sizes)
    if None in numbers:
        raise UsageError("synthetic data has no size 'all': give numbers")
    output.mkdir(parents=True, exist_ok=True)
    counts = sorted(set(filter(None, numbers)))
    if states == [1]:
        lines = synthetic.run(output, seeds, counts, executor_factory)
    else:
        lines = hidden_states.run(output, states, seeds, counts or [hidden_states.SIZE], executor_factory)
    print(*lines, sep="\n")


def _parse_sizes(text: str) -> list[int | None]:
    """Parse --sizes. In the result, None stands for `all`."""
    parts = [part.strip() for part in text.split(",")]
    for part in parts:
        if part != "all" and not (part.isdecimal() and int(part)):
            raise UsageError(f"{part!r} is not a size: give numbers above 0 or all, as in 100,1000,all")
    return [None if part == "all" else int(part) for part in parts]


def _print_results(data: "Data", rows: Sequence["Row"], seeds: int, dev: str | None) -> None:
    from nlpstruct.training.comparison.summary import describe_lead, group_by, mean, method_table

    print(f"{data.task}: {rows[0].metric} on {len(data.test):,} test {data.unit}")
    if data.dev:
        print(f"dev: {len(data.dev):,} {data.unit}, from {printable(dev or 'the end of the training data')}")
    for layer, origin in data.inputs.items():
        print(f"{layer}: {printable(origin)}")
    print(f"local scores: {rows[0].local_scores}")
    print(f"seeds: {seeds}; ± is the standard deviation over them")
    for features, feature_rows in group_by(rows, "features").items():
        for size, runs in group_by(feature_rows, "size").items():
            print(f"\n{size:,} {data.unit}, features: {features}, κ = {mean(runs, 'kappa'):.3f}")
            print_table(method_table(runs), "  ")
            if lead := describe_lead(runs):
                print(f"  {lead}")
