"""The k best analyses of one task, each with what the later tasks make of it."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.runtime.batching import batches, is_refused
from nlpstruct.task import Run, Task


def ranked(
    sentences: Iterable[Sentence], k: int, tasks: Sequence[Task[Any]], turn: int, run: Run
) -> Iterator[Sentence]:
    """Up to k annotated copies of each sentence, which differ in the main step of `tasks[turn]`."""
    for batch in batches(sentences, lambda sentence: k * len(sentence)):
        taken = [sentence for sentence in batch if not is_refused(sentence)]
        if taken:
            for earlier in tasks[:turn]:
                earlier.annotate(taken, run)
        undecided = set(map(id, tasks[turn].before(taken, run) if taken else ()))
        refused = set(map(id, batch)) - set(map(id, taken))
        for sentence in batch:
            if id(sentence) in refused:
                yield sentence
                continue
            sentence.score = 0.0
            found = (
                _best(sentence, k, tasks[turn:], run)
                if id(sentence) in undecided
                else _completed([sentence], tasks[turn:], run)
            )
            for rank, twin in enumerate(found, 1):
                twin.rank = rank
                twin.new_document &= rank == 1
                twin.new_paragraph &= rank == 1
                yield twin


def _best(sentence: Sentence, k: int, tasks: Sequence[Task[Any]], run: Run) -> list[Sentence]:
    """Draw more than k where some answers read alike, or leave no room for what is given of a later layer."""
    for count in (k, 4 * k, 16 * k):
        answers = list(tasks[0].main_step.k_best(sentence, count, run))
        distinct: dict[str, Sentence] = {}
        for twin, score in answers:
            # A given label that the model lacks is scored as each label that it has.
            distinct.setdefault(repr(vars(twin)), twin)
            twin.score = score
        found = _completed(list(distinct.values()), tasks, run)
        if len(found) >= k or len(answers) < count:
            break
    return found[:k]


def _completed(analyses: list[Sentence], tasks: Sequence[Task[Any]], run: Run) -> list[Sentence]:
    """Those that the remaining steps can finish. If none can be, the first one's error stands."""
    finished, errors = [], []
    for group in [analyses, *([one] for one in analyses)]:
        try:
            tasks[0].after(copies := [analysis.copy() for analysis in group], run)
            for later in tasks[1:]:
                later.annotate(copies, run)
        except InputError as error:
            errors.append(error)
            continue
        finished += copies
        if group is analyses:
            break
    if not finished:
        raise errors[1]
    return finished
