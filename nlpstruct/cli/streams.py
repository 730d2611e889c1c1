"""Where a command's sentences come from, and where they go."""

import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import typer

from nlpstruct import formats
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.runtime.files import atomic_text_file
from nlpstruct.runtime.workers import ExecutorFactory, local_executor

if TYPE_CHECKING:
    from nlpstruct.inference.pipeline import Pipeline

logger = logging.getLogger(__name__)


def reading(
    source_format: str | None = None,
    encoding: str | None = None,
    columns: str | None = None,
    words: str | Path | None = None,
    skip_bad: bool = False,
    model: str = "en-fast",
    *,
    need_words: bool = False,
) -> formats.ReadOptions:
    """A command's choices for its input. The model is loaded only if a text has to be split."""
    if source_format is not None:
        checked_format(source_format, formats.INPUT_FORMATS)

    def split(text: str) -> list[Sentence]:
        return splitter(model).split(text)

    return formats.ReadOptions(source_format, encoding, columns, words, skip_bad, split, need_words)


@lru_cache(maxsize=1)
def splitter(model: str) -> "Pipeline":
    from nlpstruct.inference.pipeline import load

    return load(model, "tagging")


def input_paths(inputs: list[str] | None, output: Path | None, *others: str | None) -> list[Path | str]:
    """The files to read, without an earlier output that lies in one of their folders."""
    paths = list(formats.find_files(inputs or ["-"]))
    if output is None:
        return paths
    check_output(output, [*(inputs or ()), *filter(None, others)])
    return [path for path in paths if not is_same_file(output, path)]


def check_output(output: Path, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse now what would fail, or destroy an input, after the work is done."""
    if output.is_dir():
        raise UsageError(f"{output}: this is a folder; name a file for the output")
    if not output.parent.is_dir():
        raise InputError("no such folder for the output", str(output.parent))
    if not os.access(output if output.exists() else output.parent, os.W_OK):
        raise InputError("the output cannot be written: permission denied", str(output))
    if any(is_same_file(output, path) for path in inputs):
        raise UsageError(f"{output}: the output would overwrite an input")


def is_same_file(output: Path, path: str | Path) -> bool:
    return output.is_file() and os.path.isfile(path) and output.samefile(path)


def output_format(to: str | None, output: Path | None) -> str:
    if to == "spacy" and output is None and sys.stdout.isatty():
        raise UsageError("spacy is a binary format; name a file with -o, or redirect the output")
    if to is not None:
        return checked_format(to, formats.OUTPUT_FORMATS)
    if output is not None:
        if (format := formats.format_for(output)) is None and output.suffix:
            logger.warning("%s: no output format has this ending, so it gets conllu; see --to", output)
        return format or "conllu"
    return "pretty" if sys.stdout.isatty() else "conllu"


def checked_format(name: str, known: Sequence[str]) -> str:
    if name not in known:
        raise UsageError(f"unknown format {name!r}: choose from {', '.join(known)}")
    return name


@contextmanager
def open_output(output: Path | None, format: str) -> Iterator[TextIO]:
    """Standard output, or a file that appears only once it is whole."""
    if output is not None:
        with atomic_text_file(output) as stream:
            yield stream
        return
    if format != "pretty" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    try:
        yield sys.stdout
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`: the reader has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit from None


def executor_factory_for(jobs: int, scheduler: str | None, fork: bool = False) -> ExecutorFactory:
    """The workers of `--jobs` or `--scheduler`. Only Linux's system libraries are safe to fork."""
    if jobs < 1:
        raise UsageError("--jobs must be at least 1")
    if scheduler is None:
        return partial(local_executor, jobs, fork=fork and sys.platform == "linux")
    from nlpstruct.integrations.dask import cluster

    return partial(cluster, scheduler)
