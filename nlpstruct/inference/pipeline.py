"""Running a model's tasks in order."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, cast

from nlpstruct import formats
from nlpstruct.document import Document, Frame, Sentence
from nlpstruct.errors import InputError, ModelError, UsageError
from nlpstruct.formats.in_memory import Sentences, checked
from nlpstruct.inference import splitting
from nlpstruct.inference.k_best import ranked
from nlpstruct.label_rules import Constraints, RuleBook
from nlpstruct.model import DEFAULT_MODEL, Model
from nlpstruct.runtime.batching import batches, collector_paused, is_refused
from nlpstruct.structures.ilp import TIME_LIMIT
from nlpstruct.task import FileTask, Run, file_task, has_layer, task_class, with_requirements

logger = logging.getLogger(__name__)

_TURNS = {"chunking": 1, "parsing": 2, "srl": 3}
_THROUGHOUT = {"throughout": True}


class Pipeline:
    """Annotates text. Make one with `nlpstruct.load`."""

    def __init__(
        self,
        model: Model,
        tasks: Iterable[str] | None = None,
        *,
        decoder: str | None = None,
        predicates: Iterable[str] | None = None,
        predicate_classes: Iterable[str] | None = None,
        constraints: Constraints | formats.Source | None = None,
        keep_whole: Iterable[str] = (),
        joint: bool = False,
        time_limit: float = TIME_LIMIT,
        confidence: bool = False,
    ) -> None:
        self.model = model
        asked = model.tasks if tasks is None else names_of(tasks)
        if joint and "srl" not in asked:
            raise UsageError("joint decoding is for the task srl")
        needed = with_requirements([*asked, "chunking"] if joint and "chunking" in model.tasks else asked)
        # A plug-in may find the spans that must stay whole, and under joint decoding roles read the chunks.
        self.tasks = with_requirements(sorted(needed, key=lambda name: _TURNS.get(name, 0)))
        self._ranked = "parsing" if tasks is None and "parsing" in asked else next(reversed(asked), "")
        if not self.tasks:
            raise UsageError(f"name at least one task: {', '.join(model.tasks)}")
        model.require(self.tasks)
        self._options: dict[str, Any] = {"decoder": decoder, "joint": joint}
        for option, names in {"predicates": predicates, "predicate_classes": predicate_classes}.items():
            if names is not None and "srl" not in self.tasks:
                raise UsageError("choosing predicates needs the task srl")
            self._options[option] = None if names is None else names_of(names)
        for name in self.tasks:
            task_class(name).check(self._options)
            if "encoder" in model.conditions[name]:
                model.task(name)  # A missing extra is known before any input is read.
        if not 0 < time_limit < math.inf:
            raise UsageError("the time limit must be a number of seconds above 0")
        self._run = Run(
            options=self._options,
            whole=tuple(names_of(keep_whole)),
            time_limit=time_limit,
            confidence=confidence,
        )
        if constraints is not None:
            book = RuleBook(constraints)
            steps = {name: model.task(name).steps if name in book.rules else () for name in model.tasks}
            book.check(
                {name: {n for step in steps[name] for names in step.columns for n in names} for name in steps}
            )
            self._run.rules = {step: book.rules[name] for name in steps for step in steps[name]}
        if confidence:
            for name in self.tasks:
                if "calibration" not in model.conditions[name] and any(
                    step.weighs for step in model.task(name).steps
                ):
                    logger.warning(
                        "%s: the confidence for %s is not calibrated; see nlpstruct calibrate",
                        model.name,
                        name,
                    )

    def __call__(self, text: str | Sequence[str], predicates: Iterable[int] | None = None) -> Document:
        """Annotate a text, or one sentence as a list of words, of which `predicates` may name positions."""
        if isinstance(text, str):
            if predicates is not None:
                raise UsageError("positions need a list of words; for text, name predicates in `load`")
            return next(self.pipe([text]))
        if not isinstance(text, Sequence) or not all(isinstance(word, str) and word.strip() for word in text):
            raise TypeError("expected a text, or a list of words of which none is blank")
        sentence = Sentence(text, id="1")
        run = self.run(() if predicates is None else ["predicates"])
        if predicates is not None:
            chosen = sorted(set(predicates))
            if not all(isinstance(i, Integral) and 0 <= i < len(sentence) for i in chosen):
                raise UsageError(f"predicates are positions from 0 to {len(sentence) - 1}, not {chosen}")
            sentence.frames = [Frame(sentence, int(i), (int(i),), None) for i in chosen]
            sentence.partial_roles = True
        return Document(sentence.text, list(self.fill([sentence] if text else [], run)))

    def pipe(self, texts: Iterable[str]) -> Iterator[Document]:
        """A document for each text, in order. Short texts are batched, which is much faster."""
        if isinstance(texts, str):
            raise TypeError("pipe takes several texts; call the pipeline itself on one")
        for batch in batches(map(_text, texts), lambda text: len(text) // 4):
            with collector_paused():
                documents = [Document(text, []) for text in batch]
                for number, sentence in splitting.numbered(self._splitter(), batch):
                    documents[number].sentences.append(sentence)
                for _ in self.fill([s for document in documents for s in document.sentences], self.run()):
                    pass
            yield from documents

    def annotate(self, sentences: Sentences, keep: Iterable[str] = ()) -> Iterator[Sentence]:
        """Annotated copies of sentences whose words are given.

        The layers named in `keep` stand as they are, and only what they leave open is predicted.
        `keep` takes the names of tasks, and "predicates" for frames without their arguments.
        """
        run = self.run(keep)
        return self.fill((self.erased(sentence, run) for sentence in self._checked(sentences, run)), run)

    def k_best(
        self,
        sentences: Sentences,
        k: int,
        task: str | None = None,
        keep: Iterable[str] = (),
    ) -> Iterator[Sentence]:
        """For each sentence whose words are given, up to `k` annotated copies, with their `rank` and `score`.

        They differ in the trees, chunks, argument sets or tags of `task`, and later tasks follow from each.
        It is by default the last one named in `load`, or else parsing.
        """
        task, run = task or self._ranked, self.run(keep)
        if k < 1 or task not in self.tasks:
            raise UsageError(
                f"the k best need a k of at least 1, and one of the tasks {', '.join(self.tasks)}"
            )
        given = self._checked(sentences, run)
        tasks = [self.model.task(name) for name in self.tasks]
        return ranked(
            (self.erased(sentence, run) for sentence in given), k, tasks, self.tasks.index(task), run
        )

    def _checked(self, sentences: Sentences, run: Run) -> Iterator[Sentence]:
        """Pass the sentences on. Refuse contradictions, and warn of a layer to keep that none has."""
        kept = [task_class(name) for name in sorted(run.keep - {"predicates"})]
        absent, last = sorted(run.keep), None
        # A plug-in that runs here may write the spans itself.
        unseen = list(run.whole) if set(self.tasks) <= {"tagging", *_TURNS} else []
        for last in checked(sentences):
            absent = [name for name in absent if not has_layer(name, last)]
            unseen = [name for name in unseen if name not in last.spans]
            for cause in (cause for task in kept for cause in task.contradictions(last)):
                raise InputError(
                    f"the annotation to keep contradicts itself: {cause}", last.source, last.line
                )
            yield last
        if last is not None:
            source = last.source or "the input"
            for name in absent:
                logger.warning("%s has no %s to keep; it is predicted", source, name, extra=_THROUGHOUT)
            for name in unseen:
                logger.warning("%s has no spans called %s to keep whole", source, name, extra=_THROUGHOUT)

    def extract(self, page: str | Path, encoding: str | None = None) -> list[dict[str, str | None]]:
        """The records of a saved web page, each with the page's name under `source`."""
        task = self.model.task(self.tasks[0]) if file_task(self.tasks) else None
        if not isinstance(task, FileTask):
            raise ModelError(f"{self.model.name}: this model finds no records; make one with `train records`")
        return task.extract(page, encoding)

    def save(self, path: str | Path) -> None:
        """Write the whole model to a file that `load` opens."""
        self.model.save(path)

    def split(self, text: str, by_line: bool = False) -> list[Sentence]:
        """The sentences of raw text, with their words and no other annotation."""
        reading = formats.Reading("lines" if by_line else "text")
        return list(self.sentences(formats.Source("<text>", text), reading))

    def split_words(self, texts: Sequence[Sentence]) -> list[list[tuple[int, int]]]:
        """For each text whose words are given: its sentences, as ranges of words."""
        return self._splitter().split_words(texts)

    def sentences(self, source: formats.Source, reading: formats.Reading | None = None) -> Iterator[Sentence]:
        """The sentences of a source in any format. Raw text is split, and nothing else is predicted."""
        reading = reading or formats.Reading(split=self.split)
        if splitting.is_raw(source, reading):
            yield from splitting.sentences(self._splitter(), source, reading)
        else:
            yield from formats.parse(source, reading)

    def run(self, keep: Iterable[str] = ()) -> Run:
        """The conditions for a pass that keeps the named layers."""
        self._need_sentences()
        kept = frozenset(names_of(keep))
        for name in kept - {"predicates"}:
            task_class(name)
        return replace(self._run, keep=kept, illegal=set())

    def erased(self, sentence: Sentence, run: Run) -> Sentence:
        """A copy without the layers that this pipeline is to predict."""
        sentence = sentence.copy()
        sentence.rank = sentence.score = None
        for name in self.tasks:
            if name not in run.keep:
                task_class(name).erase(sentence, run)
        return sentence

    def fill(self, sentences: Iterable[Sentence], run: Run) -> Iterator[Sentence]:
        """Predict, in place, whatever the sentences leave open. One that is too long passes as it is."""
        for batch in batches(sentences, len):
            taken = [sentence for sentence in batch if not is_refused(sentence)]
            with collector_paused():
                if taken:
                    for name in self.tasks:
                        self.model.task(name).annotate(taken, run)
            yield from batch

    def _splitter(self) -> splitting.Splitter:
        self._need_sentences()
        return cast(splitting.Splitter, self.model.task("tagging"))

    def _need_sentences(self) -> None:
        if kind := file_task(self.tasks):
            raise ModelError(
                f"{self.model.name}: this model is for {kind.units[0]}, not for text; use `extract`"
            )

    def __repr__(self) -> str:
        return f"<Pipeline {self.model.name}: {', '.join(self.tasks)}>"


def load(
    model: str | Path = DEFAULT_MODEL,
    tasks: Iterable[str] | None = None,
    *,
    decoder: str | None = None,
    predicates: Iterable[str] | None = None,
    predicate_classes: Iterable[str] | None = None,
    constraints: Constraints | None = None,
    keep_whole: Iterable[str] = (),
    joint: bool = False,
    time_limit: float = TIME_LIMIT,
    confidence: bool = False,
) -> Pipeline:
    """Open a bundled model by its name, or a model file.

    Args:
        tasks: the tasks to run, with whatever they need; by default all that the model has.
        decoder: "cle" or "eisner", in place of the one that the parser was trained with.
        predicates: words or lemmas. Each occurrence is a predicate, and no other word is.
        predicate_classes: any of "verbs", "nouns", "adjectives" and "auxiliaries"; by default all.
        constraints: your own rules on labels: a TOML file, or the same as a dictionary.
        keep_whole: the layers of `Sentence.spans` whose spans no chunk, subtree or argument may cut.
        joint: decode a sentence's predicates together, and with its noun chunks.
        time_limit: the seconds that the solver has for one layer of one sentence.
        confidence: give each arc, chunk, predicate and argument its probability of being right.
    """
    return Pipeline(
        Model.open(model),
        tasks,
        decoder=decoder,
        predicates=predicates,
        predicate_classes=predicate_classes,
        constraints=constraints,
        keep_whole=keep_whole,
        joint=joint,
        time_limit=time_limit,
        confidence=confidence,
    )


def names_of(names: Iterable[str]) -> list[str]:
    """Names from a list, or from one string with commas."""
    return (
        [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else list(names)
    )


def _text(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"expected text as a str, got {type(text).__name__}")
    return text
