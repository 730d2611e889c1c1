"""`nlpstruct corpus`."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from ..errors import UsageError

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Prepare public corpora.")


@app.command()
def build(
    name: Annotated[str, typer.Argument(metavar="NAME", help="ewt: UD English EWT with PropBank's roles.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    corpora: Annotated[
        Path | None,
        typer.Option(envvar="NLPSTRUCT_CORPORA", metavar="DIR", help="The folder of source corpora."),
    ] = None,
) -> None:
    """Join source corpora into train, dev and test files, and report what was left out."""
    if name != "ewt":
        raise UsageError(f"unknown corpus {name!r}: only ewt can be built")
    if corpora is None:
        raise UsageError("name the folder of source corpora with --corpora or NLPSTRUCT_CORPORA")
    for line in import_module("nlpstruct.corpora.ewt").build(corpora, output).lines():
        print(line)
