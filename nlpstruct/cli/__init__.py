"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import atexit
import gc
import io
import os
import signal
import sys
from typing import Annotated

import typer

from nlpstruct.cli import (
    calibrate,
    compare,
    convert,
    corpus,
    distill,
    evaluate,
    extract,
    info,
    score,
    search,
    serve,
    tag,
    train,
)
from nlpstruct.cli.declared_options import GroupedCommand, with_declared_options
from nlpstruct.cli.terminal import interruption_status, report, show_log
from nlpstruct.errors import NlpstructError, UsageError
from nlpstruct.overwriting import guarded

_COMMANDS = (
    tag.tag,
    search.search,
    serve.serve,
    train.train,
    distill.distill,
    calibrate.calibrate,
    evaluate.evaluate,
    score.score,
    compare.compare,
    convert.convert,
    extract.extract,
    info.info,
)
_THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def build_app(arguments: list[str]) -> typer.Typer:
    """Build the command line. Only the invoked command imports the tasks, for their options."""
    if arguments[:1] in (["tag"], ["search"], ["serve"]):
        for variable in _THREAD_VARIABLES:  # Each job uses one core. NumPy reads these when it is imported.
            os.environ.setdefault(variable, "1")
    app = typer.Typer(
        callback=_options,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in _COMMANDS:
        invoked = command.__name__ in arguments[:1]
        app.command(cls=GroupedCommand)(with_declared_options(command, invoked))
    app.add_typer(corpus.app, name="corpus")
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"nlpstruct {version('nlpstruct')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Annotate text with chunks, dependency trees and semantic roles, and extract records from web pages.

    To get started, run: nlpstruct tag FILE
    """


def main() -> None:
    # Imports and corpora create millions of long-lived objects, so garbage collection should run rarely.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    # SIGTERM and a closed terminal clean up temporary files and workers, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # nohup ignores it.
        signal.signal(signal.SIGHUP, signal.getsignal(signal.SIGTERM))
    if isinstance(sys.stdout, io.TextIOWrapper):  # Reports have signs that a legacy encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    with show_log(), guarded():
        try:
            build_app(sys.argv[1:])(prog_name="nlpstruct")
        except NlpstructError as error:
            report(error)
            sys.exit(2 if isinstance(error, UsageError) else 1)
        except SystemError as error:
            if (status := interruption_status(error)) is None:
                raise
            sys.exit(status)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except OSError as error:
            report(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
            sys.exit(1)
