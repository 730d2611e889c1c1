"""`nlpstruct score`."""

import json
import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.scores import print_comparison, print_labels, print_scores
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError

if TYPE_CHECKING:
    from nlpstruct.task import Task


def score(
    task: Annotated[
        str,
        typer.Argument(metavar="TASK", help="tagging, chunking, parsing, srl, records or a plug-in's task."),
    ],
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="The annotated file or folder.")],
    system: Annotated[str, typer.Argument(metavar="SYSTEM", help="A system's output for the same text.")],
    against: Annotated[
        str | None,
        typer.Option(metavar="OTHER", help="Another system's output, for a paired significance test."),
    ] = None,
    strict: Annotated[bool, typer.Option("--strict", help="Ill-formed chunk tags make no chunk.")] = False,
    scheme: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For --strict: IOB2, IOB1, BIOES, IOE2 or IOE1. Default: detected."
        ),
    ] = None,
    end_to_end: options.EndToEnd = False,
    details: options.Details = False,
    as_json: options.Json = False,
    source_format: options.From = None,
    encoding: options.Encoding = None,
    columns: options.Columns = None,
    words: options.Words = None,
    skip_bad: options.SkipBad = False,
) -> None:
    """Score a system's output as the shared tasks' own scripts do."""
    from nlpstruct.cli import streams
    from nlpstruct.metrics import report
    from nlpstruct.metrics.strict import drop_ill_formed

    plugin = _own_scorer(task)
    if plugin and against:
        raise UsageError(f"the task {task} has no significance test for --against")

    if plugin and (found := _of_files(task, gold, system, encoding)):
        if as_json:
            print(json.dumps(found, indent=2))
        else:
            print_scores(task, found)
        return

    def annotated(sentences: Sequence[Sentence]) -> bool:
        return any(map(plugin.is_annotated, sentences)) if plugin else report.has_layer(task, sentences)

    if (strict or scheme) and task != "chunking":
        raise UsageError("--strict and --scheme are for chunking")
    reading = streams.reading(source_format, encoding, columns, words, skip_bad)
    paths = {"gold": gold, "system": system} | ({"other": against} if against else {})
    sides = {name: streams.read_corpus([path], reading) for name, path in paths.items()}
    schemes = {}
    for name, sentences in sides.items():
        if not sentences or (name == "gold" and not annotated(sentences)):
            raise InputError(f"there is no annotation for {task}", paths[name])
        if name != "gold" and not annotated(sentences):
            logging.getLogger(__name__).warning("%s has no annotation for %s", paths[name], task)
        if strict or scheme:
            schemes[name] = drop_ill_formed([(s, _chunk_tags(s)) for s in sentences if s.chunks], scheme)
    _share_words(list(sides.values()))
    pair = sides["gold"], sides["system"]
    scores = plugin.score(*pair) if plugin else report.full_scores(task, *pair, spurious=end_to_end)
    if schemes:
        scores["schemes"] = schemes
    if against:
        counts = (
            report.sentence_counts(task, sides["gold"], sides[n], spurious=end_to_end)
            for n in ("system", "other")
        )
        scores["against"] = report.compare_systems(*counts)
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    print_scores(task, scores)
    print_labels(scores, None if details else 12)
    if against:
        print_comparison(against, scores["against"])


def _own_scorer(name: str) -> "type[Task[Any]] | None":
    """The plug-in, if it scores in a way of its own. The built-in tasks are scored without the engine."""
    from nlpstruct.metrics.report import TASKS

    if name in TASKS:
        return None
    from nlpstruct.task import has_counts, task_class

    return None if has_counts(name) else task_class(name)


def _of_files(task: str, gold: str, system: str, encoding: str | None) -> dict[str, Any] | None:
    """For a `FileTask`: the scores of what `extract` wrote."""
    from nlpstruct.formats.tables.records import read_rows
    from nlpstruct.task import file_task

    if (kind := file_task([task])) is None:
        return None
    examples = kind.corpus(gold, encoding)
    rows = read_rows(system, [example.source for example in examples])
    return kind.score(examples, list(map(kind.with_output, examples, rows)))


def _chunk_tags(sentence: Sentence) -> list[str]:
    """The tags as they were written."""
    if sentence.chunk_tags is not None:
        return sentence.chunk_tags
    if sentence.misc is None:
        raise InputError("--strict needs a format with a chunk tag on each word", sentence.source)
    return [next((i[6:] for i in misc.split("|") if i.startswith("Chunk=")), "O") for misc in sentence.misc]


def _share_words(sides: Sequence[list[Sentence]]) -> None:
    """Files without words line up by position, so their sentences must be equally many and equally long."""
    from nlpstruct.formats import is_masked

    worded = next((side for side in sides if not any(map(is_masked, side))), sides[0])
    for side in sides:
        if side is worded or not any(map(is_masked, side)):
            continue
        for sentence, other in zip(side, worded, strict=False):
            if len(sentence) != len(other):
                place = f"{other.source}:{other.line}"
                cause = f"this sentence has {len(sentence)} words, but {len(other)} at {place}"
                raise InputError(cause, sentence.source, sentence.line)
            sentence.words, sentence.text, sentence.offsets = other.words, other.text, other.offsets
            sentence.extra_rows = other.extra_rows
        if len(side) != len(worded):
            shorter, longer = sorted((side, worded), key=len)
            extra = longer[len(shorter)]
            raise InputError(f"{shorter[0].source} ends before this sentence", extra.source, extra.line)
