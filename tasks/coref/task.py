"""The coreference task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from nlpstruct.batching import Batch, Memory, sentence_batches
from nlpstruct.document import Sentence
from nlpstruct.metrics import Metric
from nlpstruct.metrics.confidence import Judged
from nlpstruct.metrics.coreference import CoreferenceMetric, judge_pronouns
from nlpstruct.options import TaskOptions
from nlpstruct.task import Run, Step, Task

from .antecedents import Antecedents
from .chains import Chains
from .context import Window


class Coreference(Task[Sentence]):
    name = "coref"
    requires = ("parsing",)
    run_order = 4
    reads_documents = True
    default_trainer = "crf"
    default_c = 0.1

    def __init__(self, state: dict[str, Any]) -> None:
        super().__init__(state)
        self.steps = [Antecedents()]

    @classmethod
    def build_state(cls, examples: Sequence[Sentence], options: TaskOptions) -> dict[str, Any]:
        return {}

    @classmethod
    def merge_states(cls, old: dict[str, Any], new: dict[str, Any], options: TaskOptions) -> dict[str, Any]:
        return old

    @classmethod
    def optional_inputs(cls, options: Mapping[str, Any]) -> tuple[str, ...]:
        return ("ner",)

    @staticmethod
    def is_annotated(example: Sentence) -> bool:
        return example.mentions is not None

    @staticmethod
    def erase(example: Sentence, run: Run) -> None:
        example.mentions, example.partial_mentions = None, False

    def labels(self) -> dict[str, list[str]]:
        return {}

    @classmethod
    def evaluation_metric(cls) -> Metric:
        return CoreferenceMetric()

    def judge_confidences(
        self, gold: Sequence[Sentence], system: Sequence[Sentence]
    ) -> dict[str, tuple[Step[Any], Judged]]:
        return {"pronouns": (self.main_step, judge_pronouns(gold, system))}

    def annotate(self, examples: Sequence[Sentence], run: Run) -> int:
        memory = examples.memory if isinstance(examples, Batch) else {}
        memory.setdefault(Window, Window()).give_context(examples)
        illegal = self._link(examples, run)
        for sentence in examples:
            sentence.context = None  # Otherwise each sentence would keep all earlier ones in memory.
        self.join_sentences(examples, memory)
        return illegal

    def _link(self, examples: Sequence[Sentence], run: Run) -> int:
        # A referent is given only where the model is sure, so the probabilities are always needed.
        return super().annotate(examples, replace(run, confidence=run.inference))

    def join_sentences(self, sentences: Sequence[Sentence], memory: Memory) -> None:
        memory.setdefault(Chains, Chains(self.main_predictor.calibration)).extend(sentences)

    def join_piece(self, sentences: Sequence[Sentence], memory: Memory, run: Run) -> None:
        """Link again the sentences whose true context differs from the one that the piece gave them."""
        assumed = {s: s.starts_in_quotation for s in sentences if s.mentions is not None}
        memory.setdefault(Window, Window()).give_context(assumed)
        outdated = []
        for sentence in assumed:
            window = (*(sentence.context or ()), sentence)
            is_linked = any(mention.link for mention in sentence.mentions or ())
            if is_linked and any(assumed.get(other) != other.starts_in_quotation for other in window):
                _unlink(sentence)
                outdated.append(sentence)
        for batch in sentence_batches(outdated):
            self._link(batch, run)
        for sentence in assumed:
            sentence.context = None
        self.join_sentences(sentences, memory)


def _unlink(sentence: Sentence) -> None:
    """Leave a sentence only the mentions that were given, in their given chains."""
    mentions = sentence.mentions or []
    sentence.mentions = [replace(m, chain=m.link.given) for m in mentions if m.link.given is not None]
    sentence.partial_mentions = len(sentence.mentions) < len(mentions)
