"""Scoring a pipeline on an annotated corpus."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError, UsageError
from nlpstruct.formats.corpus_readers import CorpusFiles
from nlpstruct.formats.in_memory import Files, Sentences
from nlpstruct.inference.markup import with_marks, without_marks
from nlpstruct.inference.pipeline import Pipeline
from nlpstruct.metrics.confidence import summarise_confidence
from nlpstruct.options import parse_names
from nlpstruct.spelling import space_after
from nlpstruct.task import Run, corpus_reader, has_layer, scores_of, task_class, with_requirements


@dataclass
class Evaluation:
    """The result of `evaluate`.

    Attributes:
        scores: each task's scores, from 0 to 100.
        given: what the model was given.
        predicted: what it predicted.
        system: the annotated sentences.
        outputs: the sentences that each task was scored on. They are `system`, unless inference was off.
        gold: the sentences that they were scored against.
    """

    scores: dict[str, dict[str, Any]]
    given: list[str]
    predicted: list[str]
    system: list[Sentence]
    outputs: dict[str, list[Sentence]]
    gold: list[Sentence] = field(default_factory=list)

    def __repr__(self) -> str:
        rows = (
            (task, key, row.get(key))
            for task, row in self.scores.items()
            for key in ("upos", "las", "f1", "conll")
        )
        headlines = ", ".join(f"{task} {key} {value:.2f}" for task, key, value in rows if value is not None)
        return f"<Evaluation {headlines}; given {', '.join(self.given)}>"


def evaluate(
    pipeline: Pipeline,
    gold: Sentences | Files | CorpusFiles,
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
        pipeline: the model, from `load` or `train`.
        gold: annotated sentences, or for records the paths of pages.
        tasks: the tasks to score; by default all that are both predicted and annotated.
        keep: the layers to give to the model, beside the tokens.
        raw: start from the text, with its paragraphs, in place of the gold tokens and sentences.
        gold_predicates: give the predicates' words. Their rolesets are still predicted.
        inference: if false, each task makes its decisions one by one, and counts its `illegal` sentences.
            It still reads the legal output of the tasks before it.
        spurious: whether the arguments of a predicate that the gold lacks count as wrong.

    Examples:
        >>> gold = nlpstruct.load("en-standard")("Kim sold the boat.")
        >>> evaluate(nlpstruct.load("en-fast"), gold).scores["parsing"]["las"]
        100.0
    """
    reader, kept = corpus_reader(pipeline.tasks), parse_names(keep)
    for keyword, value in {
        "`keep=`": kept,
        "`raw=True`": raw,
        "`gold_predicates=True`": gold_predicates,
    }.items():
        if value:
            reader.require_sentences(keyword)
    if raw and (kept or gold_predicates):
        raise UsageError("starting from raw text leaves no annotation to keep")
    run = pipeline.run([*kept, "predicates"] if gold_predicates else kept)
    if run.confidence and (raw or not inference):
        raise UsageError("confidence is scored on given tokens, and with inference")
    examples = list(reader.read(gold))
    if not examples:
        source = ", ".join(map(str, gold.paths[:3])) if isinstance(gold, CorpusFiles) else None
        raise InputError(f"there are no {task_class(pipeline.tasks[0]).units[0]} to score", source)
    scored = _tasks_to_score(
        pipeline, examples, tasks, [*kept, "predicates"] if gold_predicates else kept, run
    )
    # A plug-in may predict the spans that must stay whole.
    inputs = [
        *(pipeline.span_layers.get(layer) for layer in run.whole),
        *pipeline.optional_inputs(scored, run.options),
    ]
    order = with_requirements([*(name for name in pipeline.tasks if name in inputs), *scored])
    predicted = [name for name in order if name not in kept]
    if raw:
        system = [without_marks(sentence, run) for sentence in _split_anew(pipeline, examples)]
        given, predicted = ["text and paragraphs"], [*reader.given, *predicted]
    else:
        system = [pipeline.erased(example, run) for example in examples]
        given = [*reader.given, *kept, *(name for name in order if name in run.keep and name not in kept)]
    given += [name for task in map(pipeline.model.task, order) for name in task.given_inputs()]
    if gold_predicates and "predicates" not in kept:
        given.append("predicate words")
        for frame in (frame for sentence in system for frame in sentence.frames or ()):
            frame.roleset = None

    outputs = {name: system if inference else [] for name in order if name in scored}
    illegal = dict.fromkeys(outputs, 0)
    running = [pipeline.model.task(name) for name in order]
    for batch in reader.batches(system):
        for name, task in zip(order, running, strict=True):
            if inference:
                task.annotate(batch, run)
                continue
            is_input = any(
                name in (*later.requires, *later.optional_inputs(run.options)) for later in running
            )
            if name in outputs:
                output = [example.copy() for example in batch] if is_input else batch
                illegal[name] += task.annotate(output, replace(run, inference=False)) or 0
                outputs[name] += output
            if is_input:
                task.annotate(batch, task.run_for_inputs(run, pipeline.model.trainer(name)))

    if raw:
        system = [with_marks(sentence, in_place=False) for sentence in system]
        for name, output in outputs.items():
            outputs[name] = (
                system if inference else [with_marks(sentence, in_place=False) for sentence in output]
            )
    scores = {}
    for name, output in outputs.items():
        task = pipeline.model.task(name)
        scores[name] = scores_of(type(task), examples, output, spurious)
        if not inference:
            scores[name] |= {"illegal": illegal[name], "outputs": len(output)}
        if run.confidence:
            judged = task.judge_confidences(examples, output)
            summaries = {
                kind: summarise_confidence(decisions) for kind, (_, decisions) in judged.items() if decisions
            }
            if summaries:
                scores[name]["confidence"] = summaries
        if not raw and (recall := task.candidate_recall(examples, system)) is not None:
            scores[name]["ceiling"] = recall
    return Evaluation(scores, given, predicted, system, outputs, examples)


def _tasks_to_score(
    pipeline: Pipeline, gold: Sequence[Any], tasks: Iterable[str] | None, kept: Iterable[str], run: Run
) -> list[str]:
    def is_annotated(name: str) -> bool:
        return any(has_layer(name, example) for example in gold)

    asked = [] if tasks is None else parse_names(tasks)
    for name in [*asked, *kept]:
        if not is_annotated(name):
            raise InputError(f"there is no annotation for {name}", gold[0].source)
    pipeline.model.require(asked)
    scored = [name for name in asked or pipeline.tasks if name not in run.keep and is_annotated(name)]
    if asked and not scored:
        raise UsageError("every task to be scored is also kept")
    if not scored:
        raise InputError(f"nothing to score: the model predicts {', '.join(pipeline.tasks)}", gold[0].source)
    return scored


def _split_anew(pipeline: Pipeline, gold: Sequence[Sentence]) -> list[Sentence]:
    """Return the model's own sentences of the gold text, which keeps its paragraphs and documents."""
    text, document_starts = "", set()
    for sentence in gold:
        if text:
            text += "\n\n" if sentence.new_document or sentence.new_paragraph else space_after(text)
        if sentence.new_document:
            document_starts.add(len(text))
        text += sentence.text
    sentences = pipeline.split(text)
    for sentence in sentences:
        sentence.new_document |= sentence.start_char in document_starts
    return sentences
