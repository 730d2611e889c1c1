"""Training the bundled models further, and the guide that does so."""

import json
import re
import shlex
from pathlib import Path

import pytest

import nlpstruct
from nlpstruct import UsageError

ROOT = Path(__file__).parents[3]
TEXT = "Kim gave Lee a book. The old council did not sell the hall."


def analysis(nlp):
    return [(s.words, s.xpos, s.heads, s.deprels, s.chunks, s.frames) for s in nlp(TEXT)]


@pytest.mark.parametrize("name", ["en-standard", "en-accurate"])
def test_without_a_step_the_model_is_as_it_was(name, toy, monkeypatch):
    monkeypatch.setattr("nlpstruct.training.encoder.learner.NetworkLearner.update", lambda self, batch: None)
    nlp = nlpstruct.train("parsing", toy(5), init=name, epochs=1)
    assert analysis(nlp) == analysis(nlpstruct.load(name))


def test_the_graph_of_a_fine_tuned_encoder_learns(toy):
    old, new = nlpstruct.load("en-accurate"), nlpstruct.train("parsing", toy(5), init="en-accurate", epochs=1)
    graphs = [
        m.encoder_arrays(m.conditions["srl"]["encoder"]["key"])["graph"] for m in (old.model, new.model)
    ]
    assert graphs[0].tobytes() != graphs[1].tobytes() and analysis(new) == analysis(old)


@pytest.mark.parametrize("name", ["en-standard", "en-accurate"])
def test_a_model_learns_a_new_label_and_keeps_its_other_tasks(name, toy, tmp_path):
    sentences = toy(150)
    for sentence in sentences:
        sentence.deprels = ["obl:place" if label == "obl" else label for label in sentence.deprels]
    nlpstruct.train("parsing", sentences, init=name, output=tmp_path / "new")
    nlp = nlpstruct.load(tmp_path / "new", confidence=True)
    assert nlp("The pilot painted a boat in the garden.").sentences[0].deprels[-2] == "obl:place"
    assert repr(nlp(TEXT).sentences[0].frames) == "[<Frame give.01 ARG0='Kim' ARG2='Lee' ARG1='a book'>]"
    assert len({conditions["encoder"]["key"] for conditions in nlp.model.conditions.values()}) == 1
    assert nlp.tasks == nlpstruct.load(name).tasks


def test_replay_needs_a_model(toy):
    with pytest.raises(UsageError, match="with `init=`"):
        nlpstruct.train("parsing", toy(5), replay="a.txt")


def test_the_guide_to_corrections(cli, tmp_path, monkeypatch):
    """Between its commands, every prediction is accepted as it stands."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    blocks = re.findall(
        r"^```(\w+)\n(.*?)^```", (ROOT / "docs" / "adapting.md").read_text("utf-8"), re.M | re.S
    )
    for language, block in blocks:
        if language == "python":
            exec(block, {})
        for line in block.splitlines() if language == "sh" else ():
            result = cli(*shlex.split(line, comments=True)[1:])
            assert result.status == 0, result.err
            if Path("tasks.json").exists():
                tasks = json.loads(Path("tasks.json").read_text("utf-8"))
                Path("export.json").write_text(
                    json.dumps([t | {"annotations": t["predictions"]} for t in tasks])
                )
    assert all(nlpstruct.load(name)(TEXT).sentences[0].frames for name in ("trees.model", "roles.model"))
    assert '<Relation value="ARG0"/>' in Path("config.xml").read_text("utf-8")
