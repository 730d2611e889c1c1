"""Training from files into a file, so that neither Ctrl-C nor a full disk loses the work."""

import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import typer

from nlpstruct import formats
from nlpstruct.cli.streams import report_skipped
from nlpstruct.cli.terminal import printable, stopped_with
from nlpstruct.document import Sentence
from nlpstruct.errors import ModelError
from nlpstruct.model import Model
from nlpstruct.task import file_task
from nlpstruct.training import Training, train_model
from nlpstruct.training.checkpoints import remove_checkpoints, saved_stages


def train_to_file(
    training: Training,
    tasks: Sequence[str],
    train: Sequence[str],
    dev: Sequence[str],
    auxiliary: Sequence[str],
    reading: formats.Reading,
    output: Path,
) -> None:
    folder = training.checkpoint
    try:
        kind = file_task(tasks)
        train_data, dev_data = (
            kind.corpus(paths, reading.encoding) if kind else _sentences(paths, reading)
            for paths in (train, dev)
        )
        auxiliary_data = _sentences(auxiliary, reading) if auxiliary else None
        model = train_model(training, tasks, train_data, dev_data, auxiliary_data)
        if folder:
            _save(model, output, folder)
        else:
            model.save(output)
    except (KeyboardInterrupt, SystemError) as error:
        if stopped_with(error) != 130:
            raise
        saved = folder and saved_stages(folder)
        advice = f"run the same command again to resume from {folder}" if saved else "no epoch had been saved"
        print(printable(f"interrupted; {advice}"), file=sys.stderr)
        raise typer.Exit(130) from None
    if folder:
        remove_checkpoints(folder)
    print(f"wrote {output}", file=sys.stderr)


def _sentences(paths: Sequence[str], reading: formats.Reading) -> Iterator[Sentence]:
    """One at a time, since training keeps smaller copies of its own."""
    before = reading.skipped
    for path in formats.find_files(paths):
        yield from formats.read(path, reading)
    report_skipped(reading.skipped - before)


def _save(model: Model, output: Path, folder: Path) -> None:
    try:
        model.save(output)
    except OSError as error:
        if elsewhere := _rescue(model, output.name):
            remove_checkpoints(folder)
            advice = f"it was written to {elsewhere} instead"
        else:
            advice = "mend that, and run the same command again"
            advice += f" to resume from {folder}" if saved_stages(folder) else ""
        raise ModelError(f"{output}: cannot write the model ({error.strerror}); {advice}") from None


def _rescue(model: Model, name: str) -> Path | None:
    """Write the model among the temporary files, which may be on another disk."""
    with suppress(OSError):
        folder = Path(tempfile.mkdtemp(prefix="nlpstruct-"))
        try:
            model.save(folder / name)
            return folder / name
        except OSError:
            shutil.rmtree(folder)
    return None
