"""Local against global training on an encoder, for docs/experiments.md."""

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
"""Each task's score, and what is given."""


def trained(options: dict[str, str]) -> nlpstruct.Pipeline:
    """All tasks together, with no dev data: every run has the same examples, order and number of steps."""
    path = WORK / "experiments" / f"encoder-{'-'.join(options.values())}.model"
    if not path.exists():
        sample = random.Random(0).sample(nlpstruct.read(ewt("train")), SENTENCES)
        given = {"keep": "tagging,parsing", "encoder": ENCODER, "epochs": EPOCHS}
        nlpstruct.train("chunking,srl", sample, **given, **options).save(path)
    nlp = nlpstruct.load(path)
    # The linear weights are always trained with inference, and a hinge has no marginals to decode by.
    predicates, arguments = nlp.model.task("srl").predictors
    predicates.scorer.linear = arguments.scorer.linear = arguments.step.threshold = None
    return nlp


def main() -> None:
    gold = nlpstruct.read(ewt("test"))
    print_row("objective", "task", "κ", "LO", "L+I", "trained with inference", "p against L+I")
    for objective, pair in PAIRS.items():
        local, joint = map(trained, pair)
        for task, (key, keep) in SCORED.items():
            results = [
                nlpstruct.evaluate(nlp, gold, tasks=[task], keep=keep, inference=inference)
                for nlp, inference in ((local, False), (local, True), (joint, True))
            ]
            alone = results[0].scores[task]
            test = paired_test(
                *(task_class(task).example_counts(gold, result.system)[key] for result in results[1:])
            )
            scores = (result.scores[task][key] for result in results)
            print_row(objective, task, f"{alone['illegal'] / alone['outputs']:.2f}", *scores, f"{test.p:.3f}")
