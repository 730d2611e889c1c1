"""The command `nlpstruct extract`."""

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
        list[str],
        typer.Argument(metavar="PAGE...", help="Saved web pages, folders of them, or - for standard input."),
    ],
    model: Annotated[
        str,
        typer.Option(
            "--model", "-m", metavar="MODEL", help="A model file written by `nlpstruct train records`."
        ),
    ],
    to: Annotated[
        str | None,
        options.output_option(
            "--to", metavar="FORMAT", help="The output format: jsonl (the default) or csv."
        ),
    ] = None,
    output: options.Output = None,
    encoding: options.Encoding = None,
) -> None:
    """Extract records from saved web pages. A record is, for example, a product in a listing."""
    from nlpstruct.cli import streams
    from nlpstruct.formats.tables.records import FORMATS, write_rows
    from nlpstruct.inference.pipeline import load
    from nlpstruct.output import format_for

    default_format = "csv" if output and format_for(output) == "csv" else "jsonl"
    if output and to is None:
        streams.refuse_foreign_ending(output, FORMATS, "name a .jsonl or a .csv file")
    to = streams.validate_format(to or default_format, FORMATS)
    if output:
        streams.check_output(output)
    pipeline = load(model)
    task = pipeline.extractor()
    paths = list(task.files(pages))

    def rows() -> Iterator[dict[str, str | None]]:
        """A bad page is reported and skipped, unless all of them are bad."""
        failures = 0
        for path in track(paths, "extracting") if output else paths:
            try:
                records = pipeline.extract(path, encoding)
            except InputError as error:
                failures += 1
                if failures == len(paths):
                    raise
                logger.error("%s", error)
                continue
            if not records:
                logger.warning("%s: no records were found", path)
            yield from records

    with streams.open_output(output, to) as stream:
        write_rows(rows(), task.labels()["fields"], stream, to)
