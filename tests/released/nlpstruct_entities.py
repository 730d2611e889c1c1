"""Named entities for nlpstruct."""

import numpy as np

from nlpstruct import Span
from nlpstruct.metrics import score_spans
from nlpstruct.scoring import Block, Items, Problem, word_table
from nlpstruct.structures import Segmentation
from nlpstruct.task import SpanTask, Step

FEATURES = {
    "words": ["bias", "here.word", "here[-1].word", "here[1].word"],
    "spelling": ["here.suffix3", "here.shape", "here[-1].case + here.case + here[1].case"],
    "tags": ["here.tag", "here[-1].tag + here.tag", "here.tag + here[1].tag"],
}
ARRAYS = ("open", "close", "inside")  # For each word: the type that starts there, ends there, covers it.


class Mentions(Step):
    name = "mentions"
    metric = "F1"
    refined = "inside"

    def __init__(self, labels):
        self.types = ["", *labels]  # Column 0 is "no entity".
        self.columns = [[name] for name in self.types]

    def blocks(self):
        return {array: Block(FEATURES, self.columns, bits=18) for array in ARRAYS}

    def pose(self, examples, run):
        table = word_table(examples, "tag")
        structure = Segmentation(table.offsets, len(self.types), widths=1)
        compatible = np.ones(structure.size, bool)
        for number, sentence in enumerate(examples):
            if "entities" in sentence.spans:  # Of its parts, only those of the annotation remain.
                opens, closes, inside = known = np.zeros((3, len(sentence)), int)
                for span in sentence.spans["entities"]:
                    column = self.types.index(span.label)
                    opens[span.start] = closes[span.end - 1] = inside[span.start : span.end] = column
                for array, columns in zip(ARRAYS, known, strict=True):
                    chosen = columns[:, None] == np.arange(len(self.types))
                    structure.view(compatible, array)[structure.rows(number)] = chosen
        words = Items.of(table, {"here": np.arange(len(table))})
        return Problem(structure, dict.fromkeys(ARRAYS, words), compatible=compatible, notes=structure)

    def write(self, examples, problem, parts):
        for sentence, segments in zip(examples, problem.notes.segments(parts), strict=True):
            spans = [Span(sentence, start, end, self.types[column]) for start, end, column in segments]
            sentence.spans.setdefault("entities", spans)

    def erase(self, example):
        example.spans.pop("entities", None)

    def measure(self, gold, system):
        return score_spans(gold, system, "entities")["f1"]


class Entities(SpanTask):
    name = "entities"
    requires = ("tagging",)

    def __init__(self, state):
        super().__init__(state)
        self.steps = [Mentions(state["labels"])]
