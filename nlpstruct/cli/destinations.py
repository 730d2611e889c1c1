"""Where `tag` writes: one stream, or a folder with a file for each input."""

import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from nlpstruct import formats
from nlpstruct.bulk import mirror
from nlpstruct.bulk.job import Job
from nlpstruct.bulk.stream import Stream
from nlpstruct.cli import streams
from nlpstruct.cli.terminal import progress_bar
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.corpus_readers import report_skipped
from nlpstruct.runtime.files import DISK_FULL, atomic_text_file, remove_unfinished
from nlpstruct.runtime.workers import Executor

logger = logging.getLogger(__name__)


def is_folder(output: str, inputs: Sequence[str]) -> bool:
    """Whether `-o` names a folder: one that exists, has a slash, or has no ending when a folder is read."""
    if output.endswith(("/", os.sep)) or os.path.isdir(output):
        return True
    return not os.path.lexists(output) and not Path(output).suffix and any(map(os.path.isdir, inputs))


class Single:
    """Standard output or one file. A bad input among several is reported, and the others go on."""

    def __init__(
        self, inputs: list[str] | None, output: Path | None, to: str | None, others: list[str]
    ) -> None:
        self.to = streams.output_format(to, output)
        self.paths = streams.input_paths(inputs, output, *others)
        self._output = output

    def write(self, job: Job, workers: Executor) -> None:
        if "-" in self.paths and sys.stdin.isatty():
            print("Type or paste text, and end with Ctrl-D on a line of its own.", file=sys.stderr)
        # A bar would be torn by results on the same terminal, as also after a pipe into a pager.
        size = _size(self.paths) if self._output or os.path.isfile("/dev/stdout") else 0
        with progress_bar("tagging", size) as advance, streams.open_output(self._output, self.to) as file:
            stream = Stream(job, self.paths, workers, advance)

            def drafts() -> Iterator[Any]:
                failures = 0
                for _ in self.paths:
                    try:
                        yield from stream.next_input(
                            before_waiting=(lambda: None) if self._output else file.flush
                        )
                    except InputError as error:
                        failures += 1
                        if failures == len(self.paths):
                            raise
                        logger.error("%s", error)

            formats.write_drafts(drafts(), file, self.to)
        report_skipped(stream.skipped, "document" if job.reading.text_field else "sentence")


class Folder:
    """A folder that mirrors the inputs. A bad input gets no output, and the others go on."""

    def __init__(
        self, inputs: list[str], folder: Path, to: str | None, others: list[str], resume: bool
    ) -> None:
        self.to = streams.checked_format(to or "conllu", formats.OUTPUT_FORMATS)
        if os.path.lexists(folder) and not folder.is_dir():
            raise UsageError(f"{folder}: this is a file, not a folder")
        pairs = mirror.mirror(inputs, folder, formats.ending_for(self.to), others)
        existing = next((pair.output for pair in pairs if pair.output.exists()), None)
        if existing and not resume and mirror.is_inside(folder, inputs):
            cause = "this lies within the input, and would be replaced"
            raise UsageError(f"{existing}: {cause}; pass --resume, or remove the earlier output")
        self._folder, self._resume = folder, resume
        self._pairs = [pair for pair in pairs if not (resume and pair.is_done())]
        self._done = len(pairs) - len(self._pairs)
        self.paths = [pair.input for pair in self._pairs]

    def write(self, job: Job, workers: Executor) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        if self._resume:
            for folder in {pair.output.parent for pair in self._pairs}:
                remove_unfinished(folder)
        failures = 0
        with progress_bar(f"tagging {len(self.paths):,} files", _size(self.paths)) as advance:
            stream = Stream(job, self.paths, workers, advance)
            for pair in self._pairs:
                drafts = stream.next_input()
                try:
                    pair.output.parent.mkdir(parents=True, exist_ok=True)
                    with atomic_text_file(pair.output) as file:
                        formats.write_drafts(drafts, file, self.to)
                except InputError as error:
                    failures += 1
                    logger.error("%s", error)
                except OSError as error:
                    if error.errno in DISK_FULL or error.filename is None:
                        raise
                    failures += 1
                    logger.error("%s: %s", pair.output, error.strerror)
        report_skipped(stream.skipped, "document" if job.reading.text_field else "sentence")
        counts = {"tagged": len(self._pairs) - failures, "done before": self._done, "failed": failures}
        told = ", ".join(f"{n:,} {what}" for what, n in counts.items() if n or what == "tagged")
        logger.info("%s: %s", self._folder, told)


def _size(paths: Sequence[Path | str]) -> int:
    total = 0
    for path in paths:
        with suppress(OSError):
            total += os.path.getsize(path) if path != "-" else 0
    return total
