"""The options that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

PREDICTION = "Prediction"


def under_heading(heading: str) -> Callable[..., Any]:
    """Return a `typer.Option` whose options `--help` lists under this heading."""
    return partial(typer.Option, rich_help_panel=heading)


input_option = under_heading("Reading the input")
output_option = under_heading("Output")
prediction_option = under_heading(PREDICTION)
events_option = under_heading("Events")
scoring_option = under_heading("Scoring")
parallel_option = under_heading("Parallel processing")

Model = Annotated[
    str,
    typer.Option(
        "--model",
        "-m",
        metavar="MODEL",
        help="The model to use: a model file, or the bundled en-standard, en-fast, en-accurate or en-large.",
    ),
]
Tasks = Annotated[
    str | None,
    prediction_option(
        "--tasks",
        metavar="TASKS",
        help="The tasks to run, separated by commas: tagging, chunking, parsing, srl, ner, coref or a "
        "plug-in's task. Default: all of the model's tasks.",
    ),
]
Keep = Annotated[
    str,
    prediction_option(
        "--keep",
        metavar="TASKS",
        show_default=False,
        help="The tasks, or 'predicates', whose annotation in the input is kept. Only its gaps are "
        "predicted.",
    ),
]
To = Annotated[
    str | None,
    output_option(
        "--to",
        metavar="FORMAT",
        help="The output format: pretty, conllu, jsonl, events, graphml, csv, html, spacy, allennlp, "
        "label-studio, conll2000, conll2009, conll2012, conllup, props, up1 or up2. Default: chosen by the "
        "extension of --output; pretty on a terminal; otherwise conllu.",
    ),
]
Inputs = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[INPUT]...", help="The files or folders to read, or - for standard input (the default)."
    ),
]
Output = Annotated[
    Path | None,
    output_option(
        "--output",
        "-o",
        help="The file to write. Its extension selects the format. Default: standard output.",
    ),
]
Encoding = Annotated[
    str | None,
    input_option(
        "--encoding", metavar="NAME", help="The character encoding of the input. Default: detected."
    ),
]
MinConfidence = Annotated[
    float | None,
    events_option(
        "--min-confidence", metavar="P", help="Leave out the events whose confidence is below P, from 0 to 1."
    ),
]
SplitCoordination = Annotated[
    bool, events_option("--split-coordination", help="Give each of 'rebels and soldiers' a row of its own.")
]
Negated = Annotated[
    bool | None,
    events_option("--negated/--no-negated", help="Keep only the negated events, or only the others."),
]
Status = Annotated[
    str | None,
    events_option(
        "--status",
        metavar="LIST",
        help="The statuses to keep: all, or any of asserted, reported, negated, future, possible, wanted, "
        "conditional, question and unclear. Default: the first two in counts and graphs, and otherwise all.",
    ),
]
Aliases = Annotated[
    Path | None,
    events_option(
        "--aliases", metavar="FILE", help="Merge keys. Each line has a variant and its key: Kremlin,Russia."
    ),
]
Pronouns = Annotated[bool, events_option("--pronouns", help="Keep unresolved pronouns in the graph.")]
Jobs = Annotated[int, parallel_option("--jobs", "-j", metavar="N", help="The number of worker processes.")]
Scheduler = Annotated[
    str | None,
    parallel_option(
        "--scheduler", metavar="ADDRESS", help="Run on the workers of the Dask scheduler at this address."
    ),
]
Json = Annotated[bool, output_option("--json", help="Print the results as JSON.")]
Details = Annotated[
    bool, output_option("--details", help="Show the scores of every label, and the commonest confusions.")
]
EndToEnd = Annotated[
    bool,
    scoring_option(
        "--end-to-end/--srl-eval",
        help="Count the arguments of a predicate that is not in the gold data as errors "
        "(--end-to-end), or ignore them as srl-eval.pl does (--srl-eval).",
    ),
]


@dataclass(frozen=True)
class CorpusFlags:
    """How to read annotated files. A command's parameter of this type stands for all of these flags."""

    format: Annotated[
        str | None,
        input_option(
            "--from",
            metavar="FORMAT",
            help="The input format: text, lines, tokens, markdown, csv, tsv, xlsx, json, jsonl, conllu, "
            "conllx, conll2000, conll2008, conll2009, conll2012, props, up1, up2 or spacy. "
            "Default: detected.",
        ),
    ] = None
    encoding: Encoding = None
    columns: Annotated[
        str | None,
        input_option(
            "--columns",
            metavar="NAMES",
            help="The names of the columns in order, with _ for one to ignore, as in word,_,tag,chunk.",
        ),
    ] = None
    words: Annotated[
        list[str] | None,
        input_option(
            "--words",
            metavar="FILE",
            help="The words for a props or CoNLL-2012 file that lacks them, or the treebank (a file or its "
            "folder) for Universal Propositions 2.0. May be given once for each input, in the order of the "
            "inputs: training files, then dev, then auxiliary or test files.",
        ),
    ] = None
    skip_bad: Annotated[
        bool, input_option("--skip-bad", help="Report and skip malformed sentences instead of stopping.")
    ] = False


@dataclass(frozen=True)
class TextFlags(CorpusFlags):
    """How to read any input, including a table of texts."""

    text_field: Annotated[
        list[str] | None,
        input_option(
            "--text-field",
            metavar="NAME",
            help="The column of a table, or the key in JSON, that has each document's text; or the column's "
            "number, if there is no header. May be repeated. Default: text.",
        ),
    ] = None
    id_field: Annotated[
        str | None,
        input_option(
            "--id-field", metavar="NAME", help="The column or key that has each document's id. Default: id."
        ),
    ] = None
