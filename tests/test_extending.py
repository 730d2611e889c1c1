"""docs/extending.md: its package, installed from the page's own code, and its commands."""

import csv
import json
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

import nlpstruct
from nlpstruct import task

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
TRAIN, TEST = "examples/entities/train.jsonl", "examples/entities/test.jsonl"

# The same step under a plain `Task`, with scores of a shape that the engine has never seen.
OWN_SCORES = """
from nlpstruct.task import Task
from nlpstruct_entities import Mentions

class Counting(Task):
    name = "counting"
    requires = ("tagging",)

    def __init__(self, state):
        super().__init__(state)
        self.steps = [Mentions(["LOC", "ORG", "PER"])]

    build_state = classmethod(lambda cls, examples, options: {})
    is_annotated = staticmethod(lambda example: "entities" in example.spans)
    erase = staticmethod(lambda example, run: example.spans.pop("entities", None))
    labels = lambda self: {}

    @staticmethod
    def score(gold, system):
        return {"expected": sum(len(s.spans["entities"]) for s in gold), "f1": 12.5, "labels": {"PER": 1}}
"""

# A task with options of its own.
OWN_OPTIONS = """
from nlpstruct.options import Option, parse_names
from nlpstruct_entities import Entities

class Choosy(Entities):
    name = "choosy"
    training_options = {"min_count": Option("Ignore labels that are rarer than this.", "N", int)}
    prediction_options = {"types": Option("Keep only these types.", "LABELS", parse=parse_names)}
    is_annotated = staticmethod(lambda example: "entities" in example.spans)
    erase = staticmethod(lambda example, run: example.spans.pop("entities", None))

    @classmethod
    def build_state(cls, examples, options):
        labels = sorted({span.label for s in examples for span in s.spans["entities"]})
        return {"labels": labels, "min_count": options.get("min_count")}

    def after_main_step(self, examples, run):
        for s in examples:
            s.spans["entities"] = [x for x in s.spans["entities"] if x.label in run.options["types"]]
"""


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    """Lays out what pip would. Spawned workers inherit `sys.path`."""
    (project, rules), [code] = blocks("toml"), blocks("python")
    project, folder = tomllib.loads(project)["project"], tmp_path / "site"
    [(group, entries)] = project["entry-points"].items()
    record = folder / f"nlpstruct_entities-{project['version']}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {project['name']}\n")
    more = {"counting": "nlpstruct_counting:Counting", "misnamed": entries["entities"]}
    more["choosy"] = "nlpstruct_counting:Choosy"
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in (entries | more).items())]
    (record / "entry_points.txt").write_text("\n".join(lines))
    (folder / "nlpstruct_entities.py").write_text(code)
    (folder / "nlpstruct_counting.py").write_text(OWN_SCORES + OWN_OPTIONS)
    (tmp_path / "rules.toml").write_text(rules)
    shutil.copytree(ROOT / "examples" / "entities", tmp_path / "examples" / "entities")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(folder)
    task._entry_points.cache_clear()
    yield
    task._entry_points.cache_clear()
    task._load.cache_clear()
    for module in ("nlpstruct_entities", "nlpstruct_counting"):
        sys.modules.pop(module, None)


@pytest.fixture
def run(cli):
    def succeed(line):
        result = cli(*shlex.split(line))
        assert result.status == 0, (line, result.err)
        return result.out

    return succeed


def entities(sentence):
    return [(span.text, span.label) for span in sentence.spans["entities"]]


def annotated(path):
    rows = map(json.loads, Path(path).read_text().splitlines())
    return [[(row["text"][a:b], label) for a, b, label in row["spans"]["entities"]] for row in rows]


def f1(path):
    """Counted here, apart from the engine's scorer."""
    gold, system = (
        {(number, entity) for number, found in enumerate(side) for entity in found}
        for side in (annotated(TEST), map(entities, nlpstruct.read(path)))
    )
    return 200 * len(gold & system) / (len(gold) + len(system))


def test_the_example_is_short_and_the_test_entities_are_new():
    assert len([line for line in blocks("python")[0].splitlines() if line]) <= 60
    seen, new = ({entity for found in annotated(path) for entity in found} for path in (TRAIN, TEST))
    assert not seen & new


@pytest.mark.slow
def test_the_commands_of_the_page(run):
    lines = [line for block in blocks("sh") for line in block.splitlines() if not line.startswith("pip ")]
    said = {line.split()[1]: run(line.removeprefix("nlpstruct ")) for line in lines}

    assert re.search(r"labels +LOC ORG PER", said["info"])
    assert f1("found.conllu") > 75
    for command in ("evaluate", "score"):
        assert re.search(rf"all +\S+ +\S+ +{f1('found.conllu'):.2f}", said[command])

    best = [entities(sentence) for sentence in nlpstruct.read("found.conllu")]
    ranked = list(nlpstruct.read("ranked.jsonl"))
    assert [sentence.rank for sentence in ranked] == [1, 2, 3] * len(best)
    assert list(map(entities, ranked[::3])) == best
    for three in zip(ranked[::3], ranked[1::3], ranked[2::3], strict=True):
        assert len({tuple(entities(sentence)) for sentence in three}) == 3
        assert three[0].score >= three[1].score >= three[2].score

    def obeys(found):
        labels = [label for _, label in found]
        return "ORG" not in labels and labels.count("LOC") <= 1

    assert any([label for _, label in found].count("LOC") > 1 for found in best)
    for before, after in zip(best, map(entities, nlpstruct.read("ruled.jsonl")), strict=True):
        assert obeys(after)
        assert after == before or not obeys(before)

    with open("comparison/results.csv") as stream:
        scores = {row["method"]: float(row["score"]) for row in csv.DictReader(stream)}
    assert set(scores) == {"lo", "l+i", "ibt", "crf", "m3n", "maxendnet"}
    assert min(scores["ibt"], scores["crf"], scores["m3n"], scores["maxendnet"]) > 60
    assert re.search(r"\(p = | tie", said["compare"])

    whole = list(nlpstruct.read("whole.jsonl"))
    assert list(map(entities, whole)) == best
    assert all(sentence.chunks and sentence.frames is not None for sentence in whole)


@pytest.mark.parametrize(
    "options",
    [
        *("local", "ibt", "crf", "m3n", "maxendnet", "pomen"),
        *(f"{trainer} --hidden 2" for trainer in ("crf", "m3n", "pomen")),
    ],
)
@pytest.mark.slow
def test_every_trainer_learns_names_that_it_has_not_seen(run, options):
    run(f"train entities --train {TRAIN} --trainer {options} -o entities.model")
    run(f"tag {TEST} -m entities.model -o found.jsonl")
    assert f1("found.jsonl") > 60


def test_the_bundled_parser_keeps_predicted_entities_whole(run):
    """An entity that is no phrase is one that the parser would otherwise cut."""
    text = "The baker sold a cake."
    Path("odd.jsonl").write_text(
        (json.dumps({"text": text, "spans": {"entities": [[4, 16, "X"]]}}) + "\n") * 5
    )
    run("train entities --train odd.jsonl --copy parsing -o odd.model")

    def heads_outside(sentence):
        assert entities(sentence) == [("baker sold a", "X")]
        return sum(head not in (1, 2, 3) for head in sentence.heads[1:4])

    [free], [whole] = (nlpstruct.load("odd.model", keep_whole=names)(text) for names in ("", "entities"))
    assert (heads_outside(free), heads_outside(whole)) == (2, 1)
    scored = nlpstruct.evaluate(nlpstruct.load("odd.model", keep_whole="entities"), [free], tasks="parsing")
    assert scored.system[0].heads == whole.heads


def test_training_goes_on_with_a_new_label_and_given_spans_stand(run, cli):
    row = {"text": "We met on Monday.", "spans": {"entities": [[10, 16, "DAY"]]}}
    Path("days.jsonl").write_text(json.dumps(row))
    run(f"train entities --train {TRAIN} --trainer crf -o old.model")
    assert "B-DAY" in run("tag days.jsonl -m old.model --keep entities --to conllu")
    refused = cli("tag", "days.jsonl", "-m", "old.model", "--keep", "entities", "--constraints", "rules.toml")
    assert "lacks the label 'DAY'" in refused.err
    run("train entities --train days.jsonl --trainer crf --init old.model -o new.model")
    assert "DAY LOC ORG PER" in run("info new.model")
    labels = json.loads(run(f"evaluate {TEST} -m new.model --json"))["entities"]["labels"]
    assert labels["ORG"]["correct"]  # Only the old weights know any.


def test_wrong_entities_are_shown_and_two_systems_are_tested(run):
    Path("few.jsonl").write_text("".join(Path(TRAIN).read_text().splitlines(keepends=True)[:2]))
    run("train entities --train few.jsonl -o weak.model")
    run(f"tag {TEST} -m weak.model -o weak.jsonl")
    wrong = sum(a != entities(b) for a, b in zip(annotated(TEST), nlpstruct.read("weak.jsonl"), strict=True))
    run(f"evaluate {TEST} -m weak.model --html page.html")
    assert f"entities: {wrong} of 20 sentences" in Path("page.html").read_text(encoding="utf-8")
    test = json.loads(run(f"score entities {TEST} {TEST} --against weak.jsonl --json"))["against"]["f1"]
    assert test["difference"] == pytest.approx(100 - f1("weak.jsonl"))
    assert test["p"] < 0.05


def test_compare_does_not_reuse_the_runs_of_other_templates(run):
    line = f"compare entities --train {TRAIN} --test {TEST} --methods lo --sizes 9 --seeds 1 --jobs 1 -o out"
    counts = []
    for change in ({}, {}, {"more": ["here.prefix2"]}):
        __import__("nlpstruct_entities").FEATURES.update(change)
        run(line)
        counts.append(len(list(Path("out/runs").iterdir())))
    assert counts == [1, 1, 2]


def test_a_task_may_have_scores_of_its_own(run, cli):
    run(f"train counting --train {TRAIN} --epochs 1 -o own.model")
    for line in (f"evaluate {TEST} -m own.model --details --html own.html", f"score counting {TEST} {TEST}"):
        assert re.search(rf"expected +{sum(map(len, annotated(TEST)))}\n +F1 +12.50", run(line))
    assert "no significance test" in cli("score", "counting", TEST, TEST, "--against", TEST).err


def test_a_task_may_have_options_of_its_own(run, cli):
    assert re.search(r"Task choosy:\s+--min-count N", run("train --help"))
    run(f"train choosy --train {TRAIN} --trainer crf --min-count 2 -o own.model")
    assert nlpstruct.load("own.model").model.task("choosy").state["min_count"] == 2
    run(f"tag {TEST} -m own.model --types LOC,ORG -o found.jsonl")
    from_python = nlpstruct.load("own.model", types=["LOC", "ORG"]).annotate(nlpstruct.read(TEST))
    found = list(map(entities, nlpstruct.read("found.jsonl")))
    assert found == list(map(entities, from_python))
    assert {label for spans in found for _, label in spans} == {"LOC", "ORG"}
    refused = cli("train", "entities", "--train", TRAIN, "--min-count", 2, "-o", "never.model")
    assert "--min-count is for the task choosy" in refused.err
    with pytest.raises(TypeError, match="min_cuont"):
        nlpstruct.train("choosy", nlpstruct.read(TRAIN), min_cuont=2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (
            "names",
            "counting, entities, misnamed, ner, parsing, records, srl, tagging, or install the package",
        ),
        ("misnamed", "nlpstruct_entities:Entities must be a Task whose name is 'misnamed'"),
        ("entities --copy entities", "cannot be both trained and copied"),
        ("entities --copy counting", "this model has no counting"),
    ],
)
def test_mistakes_are_named(cli, arguments, cause):
    result = cli("train", *arguments.split(), "--train", TRAIN, "-o", "never.model")
    assert result.status
    assert cause in result.err
