"""The destinations of `tag`: one stream, or a folder with an output file for each input."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from nlpstruct.cli import folders, streams
from nlpstruct.cli.folders import Journal
from nlpstruct.cli.terminal import progress_bar
from nlpstruct.errors import InputError, UsageError
from nlpstruct.files import DISK_FULL, atomic_text_file, file_digest, remove_unfinished
from nlpstruct.inference.job import Job
from nlpstruct.inference.stream import tag_files
from nlpstruct.inference.workers import Executor
from nlpstruct.output import FORMATS, Write, Writer, ending_for, writer_for

logger = logging.getLogger(__name__)


def is_folder(output: str, inputs: Sequence[str]) -> bool:
    """Return whether `-o` names a folder.

    It does if the folder exists, if the name ends in a slash, or if it is a new name without an extension and
    an input is a folder.
    """
    if output.endswith(("/", os.sep)) or os.path.isdir(output):
        return True
    return not os.path.lexists(output) and not Path(output).suffix and any(map(os.path.isdir, inputs))


class SingleOutput:
    """Writes to standard output or one file. A bad input among several is reported and skipped."""

    def __init__(self, inputs: list[str] | None, output: Path | None, to: str | None) -> None:
        self.to = streams.output_format(to, output)
        self.paths = streams.input_paths(inputs, output)
        self._output = output
        self._failures = 0

    def write(self, job: Job, executor: Executor, writer: Writer | None = None) -> None:
        """`writer` replaces the output format's own."""
        if "-" in self.paths and sys.stdin.isatty():
            print("Type or paste text, and end with Ctrl-D on a line of its own.", file=sys.stderr)
        # Results on the same terminal, even through a pager, would garble a progress bar.
        size = _total_bytes(self.paths) if self._output or os.path.isfile("/dev/stdout") else 0
        with (
            progress_bar("tagging", size) as advance,
            streams.open_output(self._output, self.to) as self._file,
            (writer or writer_for(self.to, job.events))(self._file) as self._write,
        ):
            tag_files(job, self.paths, executor, self, advance)

    @contextmanager
    def open(self, input: int) -> Iterator[Write]:
        yield self._write if self._output else self._write_at_once

    def _write_at_once(self, drafts: Sequence[Any]) -> None:
        self._write(drafts)
        self._file.flush()

    def fail(self, input: int, error: InputError | OSError) -> None:
        self._failures += 1
        if isinstance(error, OSError) or self._failures == len(self.paths):
            raise error
        logger.error("%s", error)


class FolderOutput:
    """Writes to a folder that mirrors the inputs. A bad input is reported, and gets no output file."""

    def __init__(self, inputs: list[str], folder: Path, to: str | None, resume: bool) -> None:
        self.to = streams.validate_format(to or "conllu", FORMATS)
        if os.path.lexists(folder) and not folder.is_dir():
            raise UsageError(f"{folder}: this is a file, not a folder")
        pairs = folders.pair_with_outputs(inputs, folder, ending_for(self.to))
        existing = next((pair.output for pair in pairs if pair.output.exists()), None)
        if existing and not resume and folders.is_inside(folder, inputs):
            cause = "this lies within the input, and would be replaced"
            raise UsageError(f"{existing}: {cause}; pass --resume, or remove the earlier output")
        self._folder, self._resume = folder, resume
        self._pairs = pairs
        self.paths = [pair.input for pair in pairs]
        self._failures = 0

    def write(self, job: Job, executor: Executor) -> None:
        self._writer = writer_for(self.to, job.events)
        self._journal = journal = Journal(self._folder, job.settings())
        self._pairs = [pair for pair in self._pairs if not (self._resume and journal.is_done(*pair))]
        paths = [pair.input for pair in self._pairs]
        self._keys = list(map(journal.key, paths))
        self._folder.mkdir(parents=True, exist_ok=True)
        if self._resume:
            for folder in {pair.output.parent for pair in self._pairs}:
                remove_unfinished(folder)
        with progress_bar(f"tagging {len(paths):,} files", _total_bytes(paths)) as advance:
            tag_files(job, paths, executor, self, advance)
        summary = f"{len(paths) - self._failures:,} tagged"
        if done_before := len(self.paths) - len(paths):
            summary += f", {done_before:,} done before"
        if self._failures:
            summary += f", {self._failures:,} failed"
        logger.info("%s: %s", self._folder, summary)

    @contextmanager
    def open(self, input: int) -> Iterator[Write]:
        output = self._pairs[input].output
        output.parent.mkdir(parents=True, exist_ok=True)
        with atomic_text_file(output) as file:
            with self._writer(file) as write:
                yield write
            file.flush()
            self._journal.record(output, self._keys[input], file_digest(file.name))

    def fail(self, input: int, error: InputError | OSError) -> None:
        self._failures += 1
        if isinstance(error, InputError):
            logger.error("%s", error)
        elif error.errno in DISK_FULL or error.filename is None:
            raise error
        else:
            logger.error("%s: %s", self._pairs[input].output, error.strerror)


def _total_bytes(paths: Sequence[Path | str]) -> int:
    total = 0
    for path in paths:
        if path != "-":
            with suppress(OSError):
                total += os.path.getsize(path)
    return total
