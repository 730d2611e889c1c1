"""Programs that use the names of the first release keep working."""

import runpy
from importlib.metadata import EntryPoint
from pathlib import Path

import numpy as np
import pytest

import nlpstruct
from nlpstruct import metrics, task
from nlpstruct.arrays import within
from nlpstruct.step import Labelled, Run
from nlpstruct.structures import Chain, Hidden
from nlpstruct.task import Such, file_task, has_counts, task_class

ROOT = Path(__file__).parents[1]
RELEASED = runpy.run_path(str(ROOT / "tests" / "released" / "nlpstruct_entities.py"))
TRAIN, TEST = (nlpstruct.read(ROOT / "examples" / "entities" / f"{name}.jsonl") for name in ("train", "test"))


@pytest.fixture
def called(monkeypatch):
    """Install a task that overrides the old hooks, and return the set of those that get called."""
    calls = set()

    def spy(name):
        def hook(self, *arguments):
            calls.add(name)
            return getattr(super(Mentions if isinstance(self, Mentions) else Entities, self), name)(
                *arguments
            )

        return hook

    class Mentions(RELEASED["Mentions"]):
        lessons, labelled, givens, gains = map(spy, ["lessons", "labelled", "givens", "gains"])

        def weigh(self, examples, problem, parts, chances, run):
            assert run.confidence and self.scorer.score(problem).shape == chances.shape
            opens = problem.structure.view(chances, "open")
            for sentence, first in zip(examples, problem.structure.offsets, strict=False):
                for span in sentence.spans["entities"]:
                    span.confidence = float(
                        self.curve(opens[first + span.start, self.types.index(span.label)])
                    )

    class Entities(task.SpanTask):
        name, requires, twice = "entities", ("tagging",), True
        before, after, ceiling = map(spy, ["before", "after", "ceiling"])

        def __init__(self, state):
            super().__init__(state)
            self.steps = [Mentions(state["labels"])]

        @classmethod
        def check(cls, options, examples=()):
            calls.add("check")

        @classmethod
        def survey(cls, examples, options):
            calls.add("survey")
            return super().survey(examples, options)

        @classmethod
        def merge(cls, old, new, options):
            calls.add("merge")
            return super().merge(old, new, options)

        def judge(self, gold, system):
            pairs = zip(gold, system, strict=True)
            judged = [(x.confidence, x in g.spans["entities"]) for g, s in pairs for x in s.spans["entities"]]
            return {"entities": (self.main_step, judged)}

    monkeypatch.setitem(globals(), "Entities", Entities)
    monkeypatch.setitem(task._entry_points(), "entities", EntryPoint("entities", f"{__name__}:Entities", ""))
    yield calls
    task._load.cache_clear()


def test_the_engine_calls_the_old_hooks(called, tmp_path):
    nlpstruct.train("entities", TRAIN, TEST, trainer="crf", epochs=2).save(tmp_path / "model")
    nlpstruct.train("entities", TRAIN[:5], init=tmp_path / "model", epochs=1)
    nlp = nlpstruct.load(tmp_path / "model", confidence=True, constraints={"entities": {"forbid": ["ORG"]}})
    spans = [span for sentence in nlp.annotate(TEST) for span in sentence.spans["entities"]]
    assert spans and all(0 < span.confidence < 1 and span.label != "ORG" for span in spans)
    assert nlp.model.conditions["entities"]["calibration"]["mentions"]["curve"] != [1, 1, 0]
    with pytest.raises(nlpstruct.InputError, match="the rule 'no ORG'"):
        list(nlp.annotate(TEST, keep="entities"))
    assert called == {
        "lessons",
        "labelled",
        "givens",
        "gains",
        "before",
        "after",
        "ceiling",
        "check",
        "survey",
        "merge",
    }
    assert task_class("entities").also_train_on_gold_inputs


def test_a_step_still_predicts(nlp, toy):
    [gold], step = toy(1), nlp.model.task("chunking").main_step
    step.erase(sentence := gold.copy())
    assert step.pose([sentence], Run()).compatible is None
    step.predict([sentence], Run())
    assert sentence.chunks == gold.chunks
    assert step.sharpness == nlp.model.conditions["chunking"]["calibration"]["brackets"]["sharpness"]


def test_metrics_are_still_found_by_name(toy):
    gold, system = toy(3), toy(3)
    system[0].heads[0] = 2
    words = sum(map(len, gold))
    assert metrics.full_scores("parsing", gold, system)["uas"] == pytest.approx(100 * (words - 1) / words)
    assert metrics.sentence_counts("srl", gold, system, spurious=False).keys() == {
        "f1",
        "predicates",
        "rolesets",
    }
    assert metrics.full_scores("entities", TEST, TEST)["f1"] == 100


def test_renamed_functions_and_members():
    assert within(np.array([True, False]), np.ones(2, np.float32)).tolist() == [1, -np.inf]
    assert Labelled("labels", None, None).array == "labels"
    assert Such("even", lambda n: n % 2 == 0).holds(2)
    assert (has_counts("srl"), has_counts("records")) == (True, False)
    assert (file_task(["srl"]), file_task(["records"]).trainer) == (None, "crf")
    assert len(file_task(["records"]).corpus(ROOT / "examples" / "shop")) == 2
    hidden = Hidden(Chain(np.array([0, 2]), 2), 2)
    assert hidden.believe == hidden.posterior


def test_compare_still_ignores_core_roles_for_other_tasks(cli, toy, tmp_path):
    nlpstruct.write(toy(20), corpus := tmp_path / "toy.conllu")
    options = "--methods", "ibt", "--sizes", "10", "--seeds", "1", "--epochs", "1", "--jobs", "1"
    files = "--train", corpus, "--test", corpus, "-o", tmp_path / "out"
    result = cli("compare", "chunking", *files, *options, "--core", "ARG0")
    assert result.status == 0
    assert (tmp_path / "out" / "results.csv").is_file()
