"""Keeping a model that is trained further from forgetting, by training it on its own labels too."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, product

from nlpstruct.batching import sentence_batches
from nlpstruct.document import Sentence
from nlpstruct.inference.pipeline import Pipeline
from nlpstruct.learning import Track
from nlpstruct.model import Model
from nlpstruct.task import Run, sentence_level, task_class, with_requirements
from nlpstruct.training.base_model import BaseModel
from nlpstruct.training.config import TrainingConfig

_MOST_NEW_LABELS = 1 / 3


def _usual_text(
    init: Model, config: TrainingConfig, train: Sequence[Sentence], track: Track
) -> list[Sentence]:
    """Return everyday sentences as a bundled model labels them, or none for another model.

    A task is left out if the data has its own set of labels, which these would contradict.
    """
    if init.card is None:
        return []
    tasks = []
    for name in (name for name in sentence_level(config.order) if name in init.tasks):
        kind = task_class(name)
        in_data = kind(kind.build_state(list(filter(kind.is_annotated, train)), config.state_options))
        own, known = ({*chain(*task.labels().values())} for task in (in_data, init.task(name)))
        if len(own - known) <= _MOST_NEW_LABELS * len(own):
            tasks.append(name)
    text = init.card.with_name("rehearsal.txt").read_text("utf-8")
    return _own_labels(init, tasks, Pipeline(init, "tagging").split(text, by_line=True), (), track)


def _own_labels(
    model: Model, tasks: Sequence[str], sentences: Iterable[Sentence], known: Sequence[str], track: Track
) -> list[Sentence]:
    """Return copies of the sentences that have only the layers of `tasks`, as the model predicts them.

    The annotation of the `known` tasks constrains those predictions.
    """
    order = [name for name in with_requirements(tasks) if name in model.tasks]
    copies, run = [sentence.copy() for sentence in sentences], Run(frozenset(known))
    for batch in track(list(sentence_batches(copies)), "labelling for rehearsal"):
        for name in order:
            model.task(name).reannotate(batch, run)
    for name in {*order, *known} - set(tasks):
        for sentence in copies:
            task_class(name).erase(sentence, Run())
    return copies


def add_rehearsals(
    base: BaseModel,
    train: list[Sentence],
    auxiliary: list[Sentence],
    replay: Sequence[Sentence],
    track: Track,
) -> list[str]:
    """Add the labels of `init` to the data, and return the tasks that are to learn from those alone.

    They are its other tasks on the encoder, which must keep up with it as it changes.
    """
    init, config = base.init, base.config
    if init is None:
        return []
    known = [
        name
        for name in config.order
        if name in config.tasks or any(map(task_class(name).is_annotated, train))
    ]
    rehearsed = [
        name for name in sentence_level(base.tasks_on_encoder()) if name not in (*known, *config.copy)
    ]
    config = replace(config, tasks=[*config.tasks, *rehearsed])
    if rehearsed:
        for sentence, name in product([*train, *auxiliary], rehearsed):
            task_class(name).erase(sentence, Run())
        train += _own_labels(init, rehearsed, train, known, track)
    if config.encoder:
        train += _usual_text(init, config, train, track)
    if replay:
        tasks = [name for name in sentence_level(config.order) if name in init.tasks]
        (auxiliary if config.encoder else train).extend(_own_labels(init, tasks, replay, (), track))
    return rehearsed
