"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import os
import signal
import sys
from typing import Annotated

import typer

from nlpstruct.cli import calibrate, compare, convert, corpus, evaluate, extract, info, score, tag, train
from nlpstruct.cli.terminal import report, show_log, stopped_with
from nlpstruct.errors import NlpstructError, UsageError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(tag.tag)
app.command()(train.train)
app.command()(calibrate.calibrate)
app.command()(evaluate.evaluate)
app.command()(score.score)
app.command()(compare.compare)
app.command()(convert.convert)
app.command()(extract.extract)
app.command()(info.info)
app.add_typer(corpus.app, name="corpus")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"nlpstruct {version('nlpstruct')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Chunks, dependency trees, semantic roles and records from web pages. Start with: nlpstruct tag FILE"""


def main() -> None:
    # Imports and corpora make millions of objects that live on; the collector need not keep visiting them.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    # A plain `kill` then clears up as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    with show_log():
        try:
            app(prog_name="nlpstruct")
        except NlpstructError as error:
            report(error)
            sys.exit(2 if isinstance(error, UsageError) else 1)
        except SystemError as error:
            if (status := stopped_with(error)) is None:
                raise
            sys.exit(status)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except OSError as error:
            report(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
            sys.exit(1)
