"""The corpus of a comparison: its splits, its nested subsets and its digest."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from nlpstruct.document import Sentence
from nlpstruct.errors import InputError
from nlpstruct.formats.masked_words import required
from nlpstruct.metrics.report import TASKS
from nlpstruct.model import Model
from nlpstruct.runtime.batching import batches
from nlpstruct.task import FileTask, Run, Task, task_class, with_requirements


@dataclass
class Data:
    """Annotated examples that hold every earlier layer.

    Attributes:
        inherited: the base model's state for this task, such as its inventory of rolesets.
        inputs: where each earlier layer came from, in words.
        core: the roles that a predicate has at most once, if they are not PropBank's.
        inner: for records, the inner nodes that rules label.
    """

    task: str
    train: list[Any]
    dev: list[Any]
    test: list[Any]
    inherited: dict[str, Any] | None
    inputs: dict[str, str]
    core: list[str] | None = None
    inner: str | None = None

    @property
    def unit(self) -> str:
        return task_class(self.task).units[0]

    def subset(self, size: int, seed: int) -> list[Sentence]:
        """A random part of the training data. With one seed, a smaller part lies within a larger one."""
        chosen = np.random.default_rng(seed).permutation(len(self.train))[:size]
        return [self.train[i] for i in sorted(chosen)]

    def survey(self, examples: Sequence[Sentence], rich: bool = False) -> Task[Any]:
        """An untrained task that knows the labels and words of these examples alone."""
        kind = task_class(self.task)
        return kind(
            kind.survey(
                examples,
                {
                    "inherited": lambda: self.inherited,
                    "core": self.core,
                    "inner": self.inner,
                    "order": 1 + rich,
                },
            )
        )

    def digest(self) -> str:
        """Depends on the words and annotation of each split, and not on the files' names."""
        digest = hashlib.sha256(json.dumps([self.task, self.inherited, self.core, self.inner]).encode())
        if self.task not in TASKS:  # A plug-in's features change while nlpstruct's version stays.
            blocks = self.survey(self.train).main_step.blocks()
            digest.update(json.dumps({name: block.description() for name, block in blocks.items()}).encode())
        for split in (self.train, self.dev, self.test):
            for sentence in split:
                if not isinstance(sentence, Sentence):
                    digest.update(sentence.digest().encode())
                    continue
                content = {
                    k: v
                    for k, v in vars(sentence).items()
                    if k not in ("source", "line", "id", "_spelt", "offsets")
                }
                digest.update(json.dumps(content, default=_plain).encode())
            digest.update(b"\n")
        return digest.hexdigest()


def prepare(
    task: str,
    train: Sequence[Any],
    dev: Sequence[Any] | None,
    test: Sequence[Any],
    base: str | Path,
    core: list[str] | None = None,
    inner: str | None = None,
) -> Data:
    """Keep what the task's main step can learn from. Without `dev`, the last tenth of `train` serves.

    A `FileTask` has too few examples to spare any, and then runs all its epochs.
    """
    kind, model = task_class(task), Model.open(base)
    inherited = model.description(task)["state"] if task in model.tasks else None
    data = Data(task, [], [], [], inherited, {}, core)
    kind.check({"core": core, "inner": inner}, train)
    if issubclass(kind, FileTask):
        if not (train and test):
            raise InputError(f"there are no {kind.units[0]} to {'test' if train else 'train'} on")
        return Data(task, list(train), list(dev or ()), list(test), None, {}, None, inner)
    step = data.survey(_annotated(task, train, "training")).main_step

    def lessons(sentences: Sequence[Sentence], split: str) -> list[Sentence]:
        return _annotated(task, step.lessons(_annotated(task, sentences, split)), split)

    data.train, data.test = lessons(train, "training"), lessons(test, "test")
    if dev is not None:
        data.dev = lessons(dev, "dev")
    elif len(data.train) < 2:
        raise InputError("one sentence cannot be split into training and dev data", data.train[0].source)
    else:
        cut = len(data.train) - max(len(data.train) // 10, 1)
        data.train, data.dev = data.train[:cut], data.train[cut:]
    data.inputs = _complete([*data.train, *data.dev, *data.test], with_requirements(kind.requires), model)
    return data


def _annotated(task: str, sentences: Sequence[Sentence], split: str) -> list[Sentence]:
    found = [s.copy() for s in required(sentences) if s.words and task_class(task).is_annotated(s)]
    if not found:
        sources = ", ".join(dict.fromkeys(s.source for s in sentences if s.source)) or None
        raise InputError(f"the {split} data has no annotation for {task}", sources)
    return found


def _complete(sentences: list[Sentence], layers: list[str], model: Model) -> dict[str, str]:
    """Predict the layers that sentences lack, and say where each layer came from."""
    lacking = {name: {id(s) for s in sentences if not task_class(name).is_annotated(s)} for name in layers}
    inputs = {}
    for position, name in enumerate(layers):
        # A predicted layer needs all of the earlier ones, so their gaps are filled too.
        wanted = set().union(*(lacking[later] for later in layers[position:]))
        for batch in batches([s for s in sentences if id(s) in wanted], len):
            model.task(name).annotate(batch, Run(frozenset(layers)))
        count = len(lacking[name])
        if count == len(sentences):
            inputs[name] = f"predicted by {model.name}"
        elif count:
            inputs[name] = f"predicted by {model.name} for {count:,} sentences, and otherwise given"
        else:
            inputs[name] = "given by the corpus"
    return inputs


def _plain(value: Any) -> Any:
    """A span or a frame as JSON, without the way back to its sentence."""
    if isinstance(value, Sentence):
        return None
    return [getattr(value, field.name) for field in fields(value)] if is_dataclass(value) else vars(value)
