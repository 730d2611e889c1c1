"""The inputs, outputs and executors that the commands share."""

import io
import logging
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import typer

from nlpstruct import formats, overwriting
from nlpstruct.cli.options import CorpusFlags
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.files import atomic_text_file, ending_of, without_compression
from nlpstruct.formats.documents import TABLE_FORMATS
from nlpstruct.formats.io.endings import OTHER_KINDS, TEXT_FORMATS
from nlpstruct.formats.io.feed import feed
from nlpstruct.formats.reading import pair_words
from nlpstruct.inference.workers import ExecutorFactory, local_executor
from nlpstruct.output import FORMATS as OUTPUT_FORMATS
from nlpstruct.output import format_for
from nlpstruct.pretrained import DEFAULT_MODEL

if TYPE_CHECKING:
    from nlpstruct.inference.pipeline import Pipeline

logger = logging.getLogger(__name__)


def read_options(
    flags: CorpusFlags, inputs: Sequence[str] | None, model: str = DEFAULT_MODEL, need_words: bool = False
) -> formats.ReadOptions:
    """Check a command's input options. The model is loaded only if raw text has to be split.

    `inputs` are the command's files and folders, in the order in which several `--words` belong to them.
    """

    def split(text: str) -> list[Sentence]:
        return splitting_pipeline(model).split(text)

    given: dict[str, Any] = asdict(flags) | {"words": pair_words(flags.words or (), inputs or ())}
    reading = formats.ReadOptions(**given, split=split, need_words=need_words)
    if reading.format is not None:
        validate_format(reading.format, formats.INPUT_FORMATS)
    if reading.text_field is not None or reading.id_field is not None:
        is_table = reading.format in (None, "jsonl", *TABLE_FORMATS) and not (
            reading.columns or reading.words
        )
        if "" in (*(reading.text_field or ()), reading.id_field) or not is_table:
            raise UsageError(
                "--text-field and --id-field are for tables and JSON, not for other formats or --columns"
            )
        reading.text_field = reading.text_field or "text"
    return reading


@lru_cache(maxsize=1)
def splitting_pipeline(model: str) -> "Pipeline":
    from nlpstruct.inference.pipeline import load

    return load(model, "tagging")


def input_paths(inputs: list[str] | None, output: Path | None) -> list[Path | str]:
    """Return the files to read, leaving out an earlier output that lies in an input folder."""
    paths = list(formats.find_files(inputs or ["-"]))
    if output is None:
        return paths
    identity = overwriting.file_id(output)
    others = [path for path in paths if identity is None or overwriting.file_id(path) != identity]
    is_input = len(others) < len(paths) and not _is_made_from(output, others)
    check_output(output, [*(inputs or ()), *([output] if is_input else [])])
    return others


def _is_made_from(output: Path, inputs: Sequence[Path | str]) -> bool:
    """Return whether a file is an earlier output: it names one of the inputs, and is not of their kind."""
    files = list(map(Path, inputs))
    if any(file.suffix == output.suffix for file in files):
        return False
    opening = feed(output)[0].decode("utf-8", "replace")
    marks = (mark for file in files for mark in (file.name, f"_id = {without_compression(file).stem}-"))
    return any(mark in opening for mark in marks)


def check_output(output: Path, inputs: Iterable[str | Path] = (), is_model: bool = False) -> None:
    """Raise an error if the output is unwritable, and reserve it, so that it cannot replace what is read.

    Every file is checked when it is opened. Those in `inputs` are checked now, before any work is done.
    """
    if output.is_dir():
        raise UsageError(f"{output}: this is a folder; name a file for the output")
    if not output.parent.is_dir():
        raise InputError("no such folder for the output", str(output.parent))
    if not os.access(output if output.exists() else output.parent, os.W_OK):
        raise InputError("the output cannot be written: permission denied", str(output))
    overwriting.reserve(output, is_model)
    for path in inputs:
        overwriting.check_input(path)


def output_format(to: str | None, output: Path | None) -> str:
    if to == "spacy" and output is None and sys.stdout.isatty():
        raise UsageError("spacy is a binary format; name a file with -o, or redirect the output")
    if to is not None:
        return validate_format(to, OUTPUT_FORMATS)
    if output is not None:
        format = format_for(output)
        if format is None and output.suffix:
            refuse_foreign_ending(output, (), "name a file such as out.conllu or out.jsonl, or see --to")
            logger.warning("%s: no output format has this ending, so it gets conllu; see --to", output)
        return format or "conllu"
    return "pretty" if sys.stdout.isatty() else "conllu"


def refuse_foreign_ending(output: Path, own_formats: Sequence[str], advice: str) -> None:
    """Refuse a name whose ending promises another format than those that will be written."""
    ending = ending_of(output)
    promised = format_for(output) or TEXT_FORMATS.get(ending) or OTHER_KINDS.get(ending)
    if promised not in (None, "pretty", *own_formats):
        raise UsageError(f"{output}: this command writes no {ending} file; {advice}")


def validate_format(name: str, known: Sequence[str]) -> str:
    if name not in known:
        raise UsageError(f"unknown format {name!r}: choose from {', '.join(known)}")
    return name


@contextmanager
def open_output(output: Path | None, format: str) -> Iterator[TextIO]:
    """Open standard output, or a file that is written atomically."""
    if output is not None:
        with atomic_text_file(output) as stream:
            yield stream
        return
    if format != "pretty" and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")
    try:
        yield sys.stdout
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has closed the pipe, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise typer.Exit from None


def executor_factory_for(jobs: int, scheduler: str | None, fork: bool = False) -> ExecutorFactory:
    """Return the executor factory for --jobs or --scheduler. Forking is only safe on Linux."""
    if jobs < 1:
        raise UsageError("--jobs must be at least 1")
    if scheduler is None:
        return partial(local_executor, jobs, fork=fork and sys.platform == "linux")
    from nlpstruct.integrations.dask import cluster

    return partial(cluster, scheduler)
