"""The k best analyses of one task, each completed by the later tasks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from nlpstruct.batching import report_if_too_long, where
from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.task import Run, Task


def k_best_analyses(
    batch: Sequence[Sentence], k: int, tasks: Sequence[Task[Any]], position: int, run: Run
) -> Iterator[Sentence]:
    """Yield up to k annotated copies of each sentence, which differ in the main step of `tasks[position]`."""
    earlier, remaining = tasks[:position], tasks[position:]
    accepted = where(batch, lambda sentence: not report_if_too_long(sentence))
    refused = set(batch).difference(accepted)
    undecided: set[Sentence] = set()
    if accepted:
        for task in earlier:
            task.annotate(accepted, run)
        undecided.update(remaining[0].before_main_step(accepted, run))
    for sentence in batch:
        if sentence in refused:
            yield sentence
            continue
        sentence.score = 0.0
        if sentence in undecided:
            analyses = _search(sentence, k, remaining, run)
        else:
            analyses = _complete_feasible([sentence], remaining, run)
        for rank, analysis in enumerate(analyses, 1):
            analysis.rank = rank
            if rank > 1:
                analysis.new_document = analysis.new_paragraph = False
            yield analysis


def _search(sentence: Sentence, k: int, tasks: Sequence[Task[Any]], run: Run) -> list[Sentence]:
    """Decode more than k outputs if some are duplicates, or contradict the annotation of a later layer."""
    for count in (k, 4 * k, 16 * k):
        outputs = list(tasks[0].main_predictor.k_best(sentence, count, run))
        distinct: dict[str, Sentence] = {}
        for analysis, score in outputs:
            # A given label that the model lacks is decoded once for each label that it has.
            distinct.setdefault(repr(vars(analysis)), analysis)
            analysis.score = score
        analyses = _complete_feasible(list(distinct.values()), tasks, run)
        if len(analyses) >= k or len(outputs) < count:
            break
    return analyses[:k]


def _complete_feasible(analyses: list[Sentence], tasks: Sequence[Task[Any]], run: Run) -> list[Sentence]:
    """Complete those analyses that the remaining steps can. If there is none, raise the first one's error."""

    def complete(batch: list[Sentence]) -> list[Sentence]:
        copies = [analysis.copy() for analysis in batch]
        tasks[0].after_main_step(copies, run)
        for later in tasks[1:]:
            later.annotate(copies, run)
        return copies

    with suppress(InputError):
        return complete(analyses)
    completed, errors = [], []
    for analysis in analyses:
        try:
            completed += complete([analysis])
        except InputError as error:
            errors.append(error)
    if not completed:
        raise errors[0]
    return completed
