"""The destinations of `tag`: one stream, or a folder with an output file for each input."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from nlpstruct import formats
from nlpstruct.bulk import mirror
from nlpstruct.bulk.job import Job
from nlpstruct.bulk.journal import Journal
from nlpstruct.bulk.stream import TaggingStream
from nlpstruct.cli import streams
from nlpstruct.cli.terminal import progress_bar
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.corpus_readers import report_skipped
from nlpstruct.runtime.files import DISK_FULL, atomic_text_file, remove_unfinished
from nlpstruct.runtime.workers import Executor

logger = logging.getLogger(__name__)

DraftWriter = Callable[[Iterable[Any], TextIO], None]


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

    def write(self, job: Job, executor: Executor, writer: DraftWriter | None = None) -> None:
        """`writer` replaces the output format's own."""
        if "-" in self.paths and sys.stdin.isatty():
            print("Type or paste text, and end with Ctrl-D on a line of its own.", file=sys.stderr)
        # Results on the same terminal, even through a pager, would garble a progress bar.
        size = _total_bytes(self.paths) if self._output or os.path.isfile("/dev/stdout") else 0
        with progress_bar("tagging", size) as advance, streams.open_output(self._output, self.to) as file:
            stream = TaggingStream(job, self.paths, executor, advance)
            flush = None if self._output else file.flush
            drafts = streams.skipping_bad_inputs(
                self.paths, len(self.paths), lambda _: stream.next_input(flush)
            )
            (writer or partial(formats.write_drafts, format=self.to))(drafts, file)
        report_skipped(stream.skipped, stream.unit)


class FolderOutput:
    """Writes to a folder that mirrors the inputs. A bad input is reported, and gets no output file."""

    def __init__(self, inputs: list[str], folder: Path, to: str | None, resume: bool) -> None:
        self.to = streams.validate_format(to or "conllu", formats.OUTPUT_FORMATS)
        if os.path.lexists(folder) and not folder.is_dir():
            raise UsageError(f"{folder}: this is a file, not a folder")
        pairs = mirror.pair_with_outputs(inputs, folder, formats.ending_for(self.to))
        existing = next((pair.output for pair in pairs if pair.output.exists()), None)
        if existing and not resume and mirror.is_inside(folder, inputs):
            cause = "this lies within the input, and would be replaced"
            raise UsageError(f"{existing}: {cause}; pass --resume, or remove the earlier output")
        self._folder, self._resume = folder, resume
        self._pairs = pairs
        self.paths = [pair.input for pair in pairs]

    def write(self, job: Job, executor: Executor) -> None:
        journal = Journal(self._folder, job.settings())
        pairs = [pair for pair in self._pairs if not (self._resume and journal.is_done(*pair))]
        paths, done_before = [pair.input for pair in pairs], len(self._pairs) - len(pairs)
        keys = list(map(journal.key, paths))
        self._folder.mkdir(parents=True, exist_ok=True)
        if self._resume:
            for folder in {pair.output.parent for pair in pairs}:
                remove_unfinished(folder)
        failures = 0
        with progress_bar(f"tagging {len(paths):,} files", _total_bytes(paths)) as advance:
            stream = TaggingStream(job, paths, executor, advance)
            for pair, key in zip(pairs, keys, strict=True):
                drafts = stream.next_input()
                try:
                    pair.output.parent.mkdir(parents=True, exist_ok=True)
                    journal.record(pair.output, None)
                    with atomic_text_file(pair.output) as file:
                        formats.write_drafts(drafts, file, self.to)
                    journal.record(pair.output, key)
                except InputError as error:
                    failures += 1
                    logger.error("%s", error)
                except OSError as error:
                    if error.errno in DISK_FULL or error.filename is None:
                        raise
                    failures += 1
                    logger.error("%s: %s", pair.output, error.strerror)
        report_skipped(stream.skipped, stream.unit)
        summary = f"{len(pairs) - failures:,} tagged"
        if done_before:
            summary += f", {done_before:,} done before"
        if failures:
            summary += f", {failures:,} failed"
        logger.info("%s: %s", self._folder, summary)


def _total_bytes(paths: Sequence[Path | str]) -> int:
    total = 0
    for path in paths:
        if path != "-":
            with suppress(OSError):
                total += os.path.getsize(path)
    return total
