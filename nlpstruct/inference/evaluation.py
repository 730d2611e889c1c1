"""Scoring a pipeline on an annotated corpus."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.in_memory import Files, Sentences, checked
from nlpstruct.formats.masked_words import required
from nlpstruct.inference.pipeline import Pipeline, names_of
from nlpstruct.metrics.confidence import summarise_confidence
from nlpstruct.metrics.report import TASKS, full_scores
from nlpstruct.runtime.batching import batches
from nlpstruct.task import Run, file_task, has_layer, with_requirements


@dataclass
class Evaluation:
    """Scores from 0 to 100 for each task, and what the model was given and what it predicted.

    `outputs` holds the sentences that each task was scored on: `system`, unless inference was off.
    """

    scores: dict[str, dict[str, Any]]
    given: list[str]
    predicted: list[str]
    system: list[Sentence]
    outputs: dict[str, list[Sentence]]

    def __repr__(self) -> str:
        rows = (
            (task, key, row.get(key)) for task, row in self.scores.items() for key in ("upos", "las", "f1")
        )
        headlines = ", ".join(f"{task} {key} {value:.2f}" for task, key, value in rows if value is not None)
        return f"<Evaluation {headlines}; given {', '.join(self.given)}>"


def evaluate(
    pipeline: Pipeline,
    gold: Sentences | Files,
    *,
    tasks: Iterable[str] | None = None,
    keep: Iterable[str] = (),
    raw: bool = False,
    gold_predicates: bool = False,
    inference: bool = True,
    spurious: bool = True,
) -> Evaluation:
    """Predict all that is not given, and score the layers that `gold` has.

    Args:
        tasks: the tasks to score; by default all that are both predicted and annotated.
        keep: the layers to give to the model, beside the tokens.
        raw: start from the text, with its paragraphs, in place of the gold tokens and sentences.
        gold_predicates: give the predicates' words. Their rolesets are still predicted.
        inference: if false, each task makes its decisions one by one, and counts its `illegal` sentences.
            It still reads the legal output of the tasks before it.
        spurious: whether the arguments of a predicate that the gold lacks count as wrong.
    """
    if kind := file_task(pipeline.tasks):
        if keep or raw or gold_predicates:
            raise UsageError(f"the task {kind.name} starts from its files, and keeps nothing")
        return evaluate_files(pipeline, kind.corpus(gold), inference)
    truth = list(required(checked(cast(Sentences, gold))))
    kept = names_of(keep)
    if raw and (kept or gold_predicates):
        raise UsageError("starting from raw text leaves no annotation to keep")
    run = pipeline.run([*kept, "predicates"] if gold_predicates else kept)
    if run.confidence and (raw or not inference):
        raise UsageError("confidence is scored on given tokens, and with inference")
    scored = _scored_tasks(pipeline, truth, tasks, run)
    system = pipeline.split(_text(truth)) if raw else [pipeline.erased(sentence, run) for sentence in truth]
    if gold_predicates and "predicates" not in kept:
        for sentence in system:
            for frame in sentence.frames or ():
                frame.roleset = None
    # Joint decoding reads the chunks, and a plug-in may find the spans that must stay whole.
    read = list(run.whole)
    if run.options.get("joint") and "srl" in scored:
        read.append("chunking")
    order = with_requirements([*(name for name in pipeline.tasks if name in read), *scored])
    outputs = {name: system if inference else [] for name in order if name in scored}
    local = {name: replace(run, inference=False, illegal=set()) for name in outputs if not inference}
    for batch in batches(system, len):
        for name in order:
            if name in local:
                outputs[name] += (copies := [sentence.copy() for sentence in batch])
                pipeline.model.task(name).annotate(copies, local[name])
            pipeline.model.task(name).annotate(batch, run)
    scores = {}
    for name, output in outputs.items():
        task = pipeline.model.task(name)
        scores[name] = (
            full_scores(name, truth, output, spurious=spurious)
            if name in TASKS
            else task.score(truth, output)
        )
        if not inference:
            scores[name] |= {"illegal": len(local[name].illegal), "outputs": len(output)}
        if run.confidence and (judged := {k: j for k, (_, j) in task.judge(truth, output).items() if j}):
            scores[name]["confidence"] = {kind: summarise_confidence(j) for kind, j in judged.items()}
        if not raw and (ceiling := task.ceiling(truth, system)) is not None:
            scores[name]["ceiling"] = ceiling
    given = ["text and paragraphs"] if raw else ["tokens", "sentences", *kept]
    if gold_predicates and "predicates" not in kept:
        given.append("predicate words")
    predicted = ["tokens", "sentences"] if raw else []
    predicted += [name for name in order if name not in kept]
    return Evaluation(scores, given, predicted, system, outputs)


def evaluate_files(pipeline: Pipeline, gold: Sequence[Any], inference: bool = True) -> Evaluation:
    """`evaluate` for a `FileTask`, on its annotated examples."""
    task, run = pipeline.model.task(pipeline.tasks[0]), Run(inference=inference)
    if not gold:
        raise InputError(f"there are no {task.units[0]} to score")
    system = [example.copy() for example in gold]
    task.redo(system, run)
    scores = task.score(gold, system) | (
        {} if inference else {"illegal": len(run.illegal), "outputs": len(gold)}
    )
    return Evaluation({task.name: scores}, [task.units[0]], [task.name], system, {task.name: system})


def _scored_tasks(
    pipeline: Pipeline, gold: Sequence[Sentence], tasks: Iterable[str] | None, run: Run
) -> list[str]:
    source = gold[0].source if gold else None
    if not gold:
        raise InputError("there are no sentences to score")

    def annotated(name: str) -> bool:
        return any(has_layer(name, sentence) for sentence in gold)

    asked = [] if tasks is None else names_of(tasks)
    for name in [*asked, *sorted(run.keep)]:
        if not annotated(name):
            raise InputError(f"there is no annotation for {name}", source)
    pipeline.model.require(asked)
    scored = [name for name in asked or pipeline.tasks if name not in run.keep and annotated(name)]
    if asked and not scored:
        raise UsageError("every task to be scored is also kept")
    if not scored:
        raise InputError(f"nothing to score: the model predicts {', '.join(pipeline.tasks)}", source)
    return scored


def _text(sentences: Sequence[Sentence]) -> str:
    pieces = (("\n\n" if s.new_document or s.new_paragraph else " ") + s.text for s in sentences)
    return "".join(pieces).lstrip()
