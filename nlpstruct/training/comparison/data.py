"""The corpus of a comparison: its splits, its nested subsets and its fingerprint."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from nlpstruct.batching import batches
from nlpstruct.errors import InputError
from nlpstruct.model import Model
from nlpstruct.options import TaskOptions
from nlpstruct.task import Run, Task, task_class, with_requirements


@dataclass
class Data:
    """A task's annotated examples, which have every layer that it requires.

    Attributes:
        options: the values of the task's training options.
        base_state: the base model's state for this task, such as its inventory of rolesets.
        inputs: where each required layer came from, in words.
    """

    task: str
    options: Mapping[str, Any]
    base_state: dict[str, Any] | None
    train: list[Any] = field(default_factory=list)
    dev: list[Any] = field(default_factory=list)
    test: list[Any] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)

    @property
    def unit(self) -> str:
        return task_class(self.task).units[0]

    def subset(self, size: int, seed: int) -> list[Any]:
        """Return a random part of the training data. With one seed, a smaller part lies within a larger."""
        chosen = np.random.default_rng(seed).permutation(len(self.train))[:size]
        return [self.train[i] for i in sorted(chosen)]

    def new_task(self, examples: Sequence[Any], rich: bool = False) -> Task[Any]:
        """Return an untrained task that knows the labels and words of these examples alone."""
        task = task_class(self.task)
        options = TaskOptions(self.options, local_only=not rich, inherited=lambda: self.base_state)
        return task(task.build_state(examples, options))

    def fingerprint(self) -> str:
        """Hash the data and the feature templates, which a plug-in may change at any time."""
        task = self.new_task(self.train)
        templates = {name: block.description() for name, block in task.main_step.blocks().items()}
        conditions = self.task, self.options, self.base_state, templates
        return task.corpus_reader().fingerprint(conditions, self.train, self.dev, self.test)


def prepare(
    task: str,
    train: Sequence[Any],
    dev: Sequence[Any] | None,
    test: Sequence[Any],
    base: str | Path,
    options: Mapping[str, Any] | None = None,
) -> Data:
    """Keep the examples that the task's main step can learn from.

    Without `dev`, the last tenth of `train` is held out, unless the task has too few examples to spare any.
    """
    cls, model = task_class(task), Model.open(base)
    data = Data(task, options or {}, model.description(task)["state"] if task in model.tasks else None)
    cls.check_options(TaskOptions(data.options), train)
    untrained = data.new_task(_annotated(task, train, "training"))
    step = untrained.main_step

    def usable(examples: Sequence[Any], split: str) -> list[Any]:
        copies = [example.copy() for example in _annotated(task, examples, split)]
        return _annotated(task, step.training_examples(copies), split)

    data.train, data.test = usable(train, "training"), usable(test, "test")
    if dev is not None:
        data.dev = usable(dev, "dev")
    elif not cls.corpus_reader().few_examples:
        if len(data.train) < 2:
            raise InputError("one sentence cannot be split into training and dev data", data.train[0].source)
        cut = len(data.train) - max(len(data.train) // 10, 1)
        data.train, data.dev = data.train[:cut], data.train[cut:]
    data.inputs = _predict_missing(
        [*data.train, *data.dev, *data.test], with_requirements(cls.requires), model
    )
    data.inputs |= dict.fromkeys(untrained.given_inputs(), "given by the corpus")
    return data


def _annotated(task: str, examples: Sequence[Any], split: str) -> list[Any]:
    annotated = [example for example in examples if len(example) and task_class(task).is_annotated(example)]
    if not annotated:
        sources = ", ".join(dict.fromkeys(example.source for example in examples if example.source))
        raise InputError(f"the {split} data has no annotation for {task}", sources or None)
    return annotated


def _predict_missing(sentences: list[Any], layers: list[str], model: Model) -> dict[str, str]:
    """Predict the layers that sentences lack, and say where each layer came from."""
    lacking = {name: {s for s in sentences if not task_class(name).is_annotated(s)} for name in layers}
    inputs = {}
    for position, name in enumerate(layers):
        # A predicted layer needs all of the earlier ones, so their gaps are filled too.
        incomplete = set().union(*(lacking[later] for later in layers[position:]))
        for batch in batches([s for s in sentences if s in incomplete], len):
            model.task(name).annotate(batch, Run(frozenset(layers)))
        count = len(lacking[name])
        if count == len(sentences):
            inputs[name] = f"predicted by {model.name}"
        elif count:
            inputs[name] = f"predicted by {model.name} for {count:,} sentences, and otherwise given"
        else:
            inputs[name] = "given by the corpus"
    return inputs
