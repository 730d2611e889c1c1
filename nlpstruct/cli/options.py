"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

INPUT = "Reading the input"

Model = Annotated[
    str, typer.Option("--model", "-m", metavar="MODEL", help="A model file, en-fast or en-accurate.")
]
Tasks = Annotated[
    str | None,
    typer.Option(
        "--tasks",
        metavar="TASKS",
        help="Comma-separated: tagging, chunking, parsing, srl, or a plug-in's. Default: all.",
    ),
]
Keep = Annotated[
    str,
    typer.Option(
        "--keep",
        metavar="TASKS",
        show_default=False,
        help="Tasks (or 'predicates') whose annotation in the input stands; the gaps are predicted.",
    ),
]
From = Annotated[
    str | None,
    typer.Option(
        "--from",
        metavar="FORMAT",
        help="text, lines, tokens, conllu, conllx, conll2000, conll2012, props, jsonl or spacy. "
        "Default: detected.",
        rich_help_panel=INPUT,
    ),
]
To = Annotated[
    str | None,
    typer.Option(
        "--to",
        metavar="FORMAT",
        help="pretty (on a terminal), conllu (otherwise), jsonl, csv, html, spacy, "
        "conll2000, conll2012 or props.",
    ),
]
Inputs = Annotated[
    list[str] | None,
    typer.Argument(metavar="[INPUT]...", help="Files, folders or -. Default: standard input."),
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="The file to write; its ending chooses the format.")
]
Encoding = Annotated[
    str | None,
    typer.Option(
        "--encoding", metavar="NAME", help="The input's encoding. Default: detected.", rich_help_panel=INPUT
    ),
]
Columns = Annotated[
    str | None,
    typer.Option(
        "--columns",
        metavar="NAMES",
        help="The input's columns in their order, as in word,_,tag,chunk.",
        rich_help_panel=INPUT,
    ),
]
Words = Annotated[
    str | None,
    typer.Option(
        "--words",
        metavar="FILE",
        help="The words of a props or CoNLL-2012 file that lacks them.",
        rich_help_panel=INPUT,
    ),
]
SkipBad = Annotated[
    bool,
    typer.Option(
        "--skip-bad", help="Leave out malformed sentences, report them and go on.", rich_help_panel=INPUT
    ),
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Details = Annotated[bool, typer.Option("--details", help="Show every label, and the commonest confusions.")]
EndToEnd = Annotated[
    bool, typer.Option("--end-to-end/--srl-eval", help="Whether a spurious predicate's arguments are wrong.")
]
