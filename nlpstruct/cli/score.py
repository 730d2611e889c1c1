"""The command `nlpstruct score`."""

import json
import logging
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from nlpstruct.cli import options
from nlpstruct.cli.scores import print_comparison, print_labels, print_scores
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError


def score(
    task: Annotated[
        str,
        typer.Argument(
            metavar="TASK",
            help="The task to score: tagging, chunking, parsing, srl, ner, coref, records or a plug-in's.",
        ),
    ],
    gold: Annotated[str, typer.Argument(metavar="GOLD", help="The file or folder with the gold annotation.")],
    system: Annotated[str, typer.Argument(metavar="SYSTEM", help="A system's output for the same text.")],
    against: Annotated[
        str | None,
        options.scoring_option(
            metavar="OTHER", help="Another system's output, to compare with in a paired significance test."
        ),
    ] = None,
    strict: Annotated[
        bool,
        options.scoring_option(
            "--strict",
            help="For chunking: ignore tag sequences that are invalid in their scheme, instead of "
            "repairing them as conlleval does.",
        ),
    ] = False,
    scheme: Annotated[
        str | None,
        options.scoring_option(
            metavar="NAME",
            help="The tagging scheme for --strict: IOB2, IOB1, BIOES, IOE2 or IOE1. Default: detected.",
        ),
    ] = None,
    end_to_end: options.EndToEnd = False,
    details: options.Details = False,
    as_json: options.Json = False,
    *,
    flags: options.CorpusFlags,
) -> None:
    """Score a system's output against gold annotation. The scores match the shared tasks' scripts."""
    from nlpstruct.cli import streams
    from nlpstruct.formats.corpus_readers import CorpusFiles
    from nlpstruct.formats.schemes import drop_ill_formed
    from nlpstruct.metrics.report import ChunkMetric, compare_systems
    from nlpstruct.task import scores_of, task_class

    task_type = task_class(task)
    metric, reader = task_type.evaluation_metric(), task_type.corpus_reader()
    if against and metric is None:
        cause = "since it defines no evaluation_metric"
        raise UsageError(f"the task {task} has no significance test for --against, {cause}")
    if (strict or scheme) and not isinstance(metric, ChunkMetric):
        raise UsageError("--strict and --scheme are for chunking")
    paths = {"gold": gold, "system": system}
    if against:
        paths["other"] = against
    reading = streams.read_options(flags, list(paths.values()))
    corpora: dict[str, list[Any]] = {}
    schemes = {}
    for name, path in paths.items():
        corpora[name] = examples = reader.read_for_scoring(CorpusFiles([path], reading), corpora.get("gold"))
        if not examples:
            raise InputError(f"there is no annotation for {task}", path)
        annotated = metric.can_score(examples) if metric else any(map(task_type.is_annotated, examples))
        if not annotated:
            if name == "gold":
                raise InputError(f"there is no annotation for {task}", path)
            logging.getLogger(__name__).warning("%s has no annotation for %s", path, task)
        if strict or scheme:
            schemes[name] = drop_ill_formed([(s, _chunk_tags(s)) for s in examples if s.chunks], scheme)
    if isinstance(corpora["gold"][0], Sentence):
        _fill_masked_words(list(corpora.values()))
    scores = scores_of(task_type, corpora["gold"], corpora["system"], end_to_end)
    if schemes:
        scores["schemes"] = schemes
    if against and metric:
        counts = (metric.counts(corpora["gold"], corpora[name], end_to_end) for name in ("system", "other"))
        scores["against"] = compare_systems(*counts)
    if as_json:
        print(json.dumps(scores, indent=2))
        return
    print_scores(task, scores)
    print_labels(scores, None if details else 12)
    if against:
        print_comparison(against, scores["against"])


def _chunk_tags(sentence: Sentence) -> list[str]:
    """Return the chunk tags exactly as the file had them."""
    if sentence.chunk_tags is not None:
        return sentence.chunk_tags
    if sentence.misc is None:
        raise InputError("--strict needs a format with a chunk tag on each word", sentence.source)
    return [next((i[6:] for i in misc.split("|") if i.startswith("Chunk=")), "O") for misc in sentence.misc]


def _fill_masked_words(corpora: Sequence[list[Sentence]]) -> None:
    """Copy words into the corpora that lack them. Sentences must match in number and length."""
    from nlpstruct.formats import is_masked

    with_words = next((corpus for corpus in corpora if not any(map(is_masked, corpus))), corpora[0])
    for corpus in corpora:
        if corpus is with_words or not any(map(is_masked, corpus)):
            continue
        for sentence, other in zip(corpus, with_words, strict=False):
            if len(sentence) != len(other):
                place = f"{other.source}:{other.line}"
                cause = f"this sentence has {len(sentence)} words, but {len(other)} at {place}"
                raise InputError(cause, sentence.source, sentence.line)
            sentence.words, sentence.text, sentence.offsets = other.words, other.text, other.offsets
            sentence.extra_rows = other.extra_rows
        if len(corpus) != len(with_words):
            shorter, longer = sorted((corpus, with_words), key=len)
            extra = longer[len(shorter)]
            raise InputError(f"{shorter[0].source} ends before this sentence", extra.source, extra.line)
