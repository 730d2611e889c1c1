"""The command `nlpstruct corpus`."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from nlpstruct import formats
from nlpstruct.cli import options, streams
from nlpstruct.cli.declared_options import GroupedCommand, with_declared_options
from nlpstruct.cli.terminal import print_table, printable
from nlpstruct.errors import UsageError
from nlpstruct.pretrained import DEFAULT_MODEL

logger = logging.getLogger(__name__)
app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Fetch, build and check corpora.")

_BUILDERS = {
    "ewt": "ewt",
    "ewt-constituents": "ewt_constituents",
    "masc-roles": "masc_roles",
    "frame-examples": "frame_examples",
    "atis": "spoken",
    "eslspok": "spoken",
    **{name: name for name in ("uner", "gum", "litbank", "gap")},
    "open-text": "open_text",
    "masc": "masc",
    "clusters": "word_clusters",
    "factuality": "it_happened",
    "role-descriptions": "role_descriptions",
}
"""For each name that `build` accepts, the module of `nlpstruct.corpora` that builds it."""

_Corpora = Annotated[
    Path | None,
    typer.Option(
        "--corpora",
        metavar="DIR",
        help="The folder that holds the corpora. Default: $NLPSTRUCT_CORPORA, or else a folder in your user "
        "data directory.",
    ),
]


@app.command("list")
def list_corpora(corpora: _Corpora = None) -> None:
    """List the available corpora, and which of them are present."""
    catalogue = import_module("nlpstruct.corpora.catalogue")
    folder = catalogue.corpora_folder(corpora)
    rows = [("name", "what", "licence", "use", "present")]
    for corpus in catalogue.CORPORA.values():
        missing = len(corpus.missing(folder))
        present = "no" if missing == len(corpus.files) else "partly" if missing else "yes"
        rows.append((corpus.name, corpus.description, corpus.licence, corpus.use, present))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    print(f"\nThe folder of corpora is {printable(folder)}")


@app.command()
def fetch(
    names: Annotated[
        list[str],
        typer.Argument(metavar="NAME...", help="The corpora to download, as `corpus list` names them."),
    ],
    corpora: _Corpora = None,
    mirror: Annotated[
        str | None,
        typer.Option(metavar="URL", help="The URL of a mirror to use instead of https://github.com."),
    ] = None,
) -> None:
    """Download corpora. Each is verified against its pinned checksum."""
    catalogue = import_module("nlpstruct.corpora.catalogue")
    fetching = import_module("nlpstruct.corpora.fetching")
    folder = catalogue.corpora_folder(corpora)
    for corpus in [catalogue.find_corpus(name) for name in names]:
        print(
            f"{corpus.name}: {corpus.description}, by {corpus.credit}\n  licence: {corpus.licence}",
            flush=True,
        )
        for file in corpus.files:
            target = folder / file.path
            if fetching.is_intact(file, folder):
                print(f"  already there: {printable(target)}", flush=True)
                continue
            if target.exists():
                logger.warning("%s: this differs from the pinned file, which will replace it", target)
            with _download_bar(target.name) as progress:
                fetching.fetch(file, folder, catalogue.GITHUB if mirror is None else mirror, progress)
            print(f"  fetched: {printable(target)}", flush=True)


@contextmanager
def _download_bar(title: str) -> Iterator[Callable[[int, int | None], None]]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TransferSpeedColumn

    columns = (f"  {title}", BarColumn(), DownloadColumn(), TransferSpeedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@app.command()
def build(
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="The corpus to build. ewt: UD English EWT with PropBank's roles. "
            "ewt-constituents: the same with Penn trees, in CoNLL-2012's columns. "
            "masc-roles, frame-examples: more roles. "
            "atis, eslspok: more trees. uner: EWT with names. gum, litbank, gap: coreference. "
            "open-text: your own text, labelled by a teacher model. "
            "masc: MASC's text, labelled by en-accurate. clusters: clusters of English words. "
            "factuality, role-descriptions: the bundled files of those names.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    corpora: _Corpora = None,
    text: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="For open-text: a folder with one .txt file for each genre, and one paragraph on each line.",
        ),
    ] = None,
    teacher: Annotated[
        str, typer.Option(metavar="MODEL", help="For open-text: the model that labels the text.")
    ] = "en-accurate",
    words: Annotated[
        int, typer.Option(min=1, metavar="N", help="For open-text: the number of words to label.")
    ] = 4_000_000,
    jobs: Annotated[
        int, typer.Option(min=1, metavar="N", help="For open-text: the number of worker processes.")
    ] = 1,
) -> None:
    """Build training files from source corpora. Whatever is left out is reported."""
    if name not in _BUILDERS:
        raise UsageError(f"unknown corpus {name!r}: choose from {', '.join(_BUILDERS)}")
    if (name == "open-text") != (text is not None):
        raise UsageError("open-text needs --text, and no other corpus takes it")
    folder = import_module("nlpstruct.corpora.catalogue").corpora_folder(corpora)
    builder = import_module(f"nlpstruct.corpora.{_BUILDERS[name]}").build
    if name == "ewt":
        lines = builder(folder, output).lines()
    elif name == "clusters":
        lines = builder(output)
    elif name == "open-text":
        lines = builder(folder, output, text, teacher, words, jobs)
    elif name in ("atis", "eslspok"):
        lines = builder(name, folder, output)
    else:
        lines = builder(folder, output)
    for line in lines:
        print(printable(line))


def check(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="The annotated files or folders to check.")
    ],
    *,
    flags: options.CorpusFlags,
    model: options.Model = DEFAULT_MODEL,
) -> None:
    """Validate a corpus, and print its statistics.

    Every malformed sentence and broken constraint is listed. The exit status is 1 if there are any.
    """
    reading = streams.read_options(replace(flags, skip_bad=True), files, model)
    checker = import_module("nlpstruct.corpora.checks").Checker(reading, model)
    problems = [problem for path in list(formats.find_files(files)) for problem in checker.check(path)]
    _print_counts(checker.counts)
    print()
    for problem in problems:
        print(printable(problem))
    print(f"{len(problems):,} problem{'' if len(problems) == 1 else 's'}")
    if problems:
        raise typer.Exit(1)


app.command(cls=GroupedCommand)(with_declared_options(check, False))


def _print_counts(counts: Any) -> None:
    sizes = [("documents", counts.documents), ("sentences", counts.sentences), ("words", counts.words)]
    if counts.predicates:
        sizes.append(("predicates", counts.predicates))
    if counts.trees:
        sizes += [("crossing arcs", counts.crossing_arcs), ("trees with them", counts.crossing_trees)]
    print_table(sizes)
    if not counts.sentences:
        return
    print()
    layers = [(layer, n, 100 * n / counts.sentences) for layer, n in counts.covered.items()]
    print_table([("layer", "sentences", "%"), *layers])
    for layer, labels in counts.labels.items():
        if labels:
            print(f"\n{layer}: {labels.total():,} in {len(labels):,} label{'' if len(labels) == 1 else 's'}")
            cells = [f"{printable(label)} {count:,}" for label, count in labels.most_common()]
            width = max(map(len, cells)) + 2
            per_line = max(1, 78 // width)
            for start in range(0, len(cells), per_line):
                print("  " + "".join(cell.ljust(width) for cell in cells[start : start + per_line]).rstrip())
