"""The options that several commands share."""

from typing import Annotated

import typer

Model = Annotated[
    str, typer.Option("--model", "-m", metavar="MODEL", help="A model file, or a bundled model's name.")
]
Tasks = Annotated[
    str | None,
    typer.Option(
        "--tasks", metavar="TASKS", help="Comma-separated: tagging, chunking, parsing, srl. Default: all."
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
        "--from", metavar="FORMAT", help="text, lines, tokens, conllu or conll2000. Default: detected."
    ),
]
Encoding = Annotated[
    str | None, typer.Option("--encoding", metavar="NAME", help="The input's encoding. Default: detected.")
]
Decoder = Annotated[
    str | None,
    typer.Option(
        "--decoder", metavar="NAME", help="The parser's decoder: cle (any tree) or eisner (projective)."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
