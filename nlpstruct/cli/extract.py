"""`nlpstruct extract`."""

import logging
from collections.abc import Iterator
from typing import Annotated

import typer

from nlpstruct.cli import options
from nlpstruct.cli.terminal import track
from nlpstruct.errors import InputError

logger = logging.getLogger(__name__)


def extract(
    pages: Annotated[
        list[str], typer.Argument(metavar="PAGE...", help="Saved pages, folders of them, or -.")
    ],
    model: Annotated[
        str, typer.Option("--model", "-m", metavar="MODEL", help="A model from `train records`.")
    ],
    to: Annotated[
        str | None, typer.Option("--to", metavar="FORMAT", help="jsonl (the default) or csv.")
    ] = None,
    output: options.Output = None,
    encoding: options.Encoding = None,
) -> None:
    """Print the records of saved web pages, such as the products of a listing."""
    from nlpstruct import formats
    from nlpstruct.cli import streams
    from nlpstruct.formats.tables.records import FORMATS, write_rows
    from nlpstruct.inference.pipeline import load

    by_ending = "csv" if output and formats.format_for(output) == "csv" else "jsonl"
    to = streams.checked_format(to or by_ending, FORMATS)
    pipeline = load(model)
    task = pipeline.extractor()
    paths = list(task.files(pages))
    if output:
        streams.check_output(output, [*paths, model])

    def rows() -> Iterator[dict[str, str | None]]:
        """One bad page among several is reported, and the others go on."""
        failures = 0
        for path in track(paths, "extracting") if output else paths:
            try:
                found = pipeline.extract(path, encoding)
            except InputError as error:
                if (failures := failures + 1) == len(paths):
                    raise
                logger.error("%s", error)
                continue
            if not found:
                logger.warning("%s: no records were found", path)
            yield from found

    with streams.open_output(output, to) as stream:
        write_rows(rows(), task.labels()["fields"], stream, to)
