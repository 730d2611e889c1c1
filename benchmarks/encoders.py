"""Compare local with global training on an encoder, for docs/experiments.md."""

import random

from common import ENCODER, WORK, ewt, print_row

import nlpstruct
from nlpstruct.metrics import paired_test
from nlpstruct.task import task_class

SENTENCES, EPOCHS = 2000, 5
PAIRS = {
    "margin": ({"trainer": "local"}, {"trainer": "ibt"}),
    "likelihood": ({"trainer": "local", "scores": "softmax"}, {"trainer": "crf"}),
}
SCORED = {
    "chunking": ("f1", []),
    "parsing": ("uas", []),
    "srl": ("f1", ["tagging", "parsing", "predicates"]),
}
"""For each task, the name of its score and the gold layers that it is given."""


def train_or_load(options: dict[str, str]) -> nlpstruct.Pipeline:
    """Train all tasks jointly. Without dev data, every run has the same examples and number of updates."""
    path = WORK / "experiments" / f"encoder-{'-'.join(options.values())}.model"
    if not path.exists():
        sample = random.Random(0).sample(nlpstruct.read(ewt("train")), SENTENCES)
        shared = {"keep": "tagging,parsing", "encoder": ENCODER, "epochs": EPOCHS}
        nlpstruct.train("chunking,srl", sample, **shared, **options).save(path)
    nlp = nlpstruct.load(path)
    # Leave out the linear weights, which are always trained with inference. Decode by MAP, since a model
    # trained on the hinge loss has no meaningful marginals.
    predicates, arguments = nlp.model.task("srl").predictors
    predicates.scorer.linear = arguments.scorer.linear = arguments.step.threshold = None
    return nlp


def main() -> None:
    gold = nlpstruct.read(ewt("test"))
    print_row("objective", "task", "κ", "LO", "L+I", "trained with inference", "p against L+I")
    for objective, pair in PAIRS.items():
        local, with_inference = map(train_or_load, pair)
        for task, (key, keep) in SCORED.items():
            results = [
                nlpstruct.evaluate(nlp, gold, tasks=[task], keep=keep, inference=inference)
                for nlp, inference in ((local, False), (local, True), (with_inference, True))
            ]
            independent = results[0].scores[task]
            test = paired_test(
                *(task_class(task).example_counts(gold, result.system)[key] for result in results[1:])
            )
            scores = (result.scores[task][key] for result in results)
            print_row(
                objective,
                task,
                f"{independent['illegal'] / independent['outputs']:.2f}",
                *scores,
                f"{test.p:.3f}",
            )
