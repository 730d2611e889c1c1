import json
import logging

import pytest
import safetensors.numpy

import nlpstruct
from nlpstruct import InputError, ModelError, Pipeline, UsageError, load
from nlpstruct.inference.evaluation import evaluate
from nlpstruct.learning import Settings
from nlpstruct.model import Model
from nlpstruct.task import Run, task_class
from nlpstruct.training.config import TrainingConfig
from nlpstruct.training.run import train_model


def train(tasks, sentences, dev=(), keep=(), **settings):
    config = TrainingConfig(tasks=tasks, settings=Settings(epochs=3, **settings), keep=keep, folds=2)
    return train_model(config, sentences, dev)


@pytest.fixture(scope="module")
def model(toy):
    return train(["chunking", "srl"], toy(40), toy(5, seed=2))


def test_the_seed_decides_the_model(toy):
    one, again, other = (train(["parsing"], toy(12), seed=seed).to_bytes() for seed in (1, 1, 2))
    assert one == again != other


def test_a_saved_model_predicts_the_same(model, toy, tmp_path):
    model.save(tmp_path / "toy.model")
    assert [path.name for path in tmp_path.iterdir()] == ["toy.model"]
    text = "A strange owl painted the lamp in Spain. Who wanted it?"
    before, after = (nlp(text).sentences for nlp in (Pipeline(model), load(tmp_path / "toy.model")))
    assert [(s.tokens, s.chunks, s.frames) for s in before] == [(s.tokens, s.chunks, s.frames) for s in after]


def test_a_model_carries_its_conditions_labels_and_templates(model):
    assert model.conditions["srl"]["inputs"] == dict.fromkeys(["tagging", "parsing"], "predicted, 2 folds")
    assert model.task("chunking").labels() == {"chunks": ["ADVP", "NP", "PP", "VP"]}
    assert "head.word + side" in model.description("parsing")["steps"]["arcs"]["arcs"]["templates"]["words"]


def test_damaged_and_newer_models_are_refused(model, tmp_path):
    path, data = tmp_path / "bad.model", model.to_bytes()
    newer = safetensors.numpy.save({}, {"nlpstruct": json.dumps({"format": 99})})
    cases = [(data[:-9], "cut short"), (data[:-1] + bytes([data[-1] ^ 1]), "damaged"), (newer, "upgrade")]
    for content, cause in [*cases, (safetensors.numpy.save({}), "not an nlpstruct model"), (b"", "not an")]:
        path.write_bytes(content)
        with pytest.raises(ModelError, match=cause):
            Model.open(path)


def tags_seen_by_the_chunker(monkeypatch, sentences, keep):
    seen, kind = [], task_class("chunking")
    build_state = kind.build_state
    monkeypatch.setattr(
        kind, "build_state", lambda data, options: seen.extend(data) or build_state(data, options)
    )
    train(["chunking"], sentences, keep=keep)
    return {tag for sentence in seen for tag in sentence.upos}


def test_later_tasks_learn_from_held_out_predictions(toy, monkeypatch):
    sentences = toy(10)
    sentences[0].upos[1] = "UNIQUE"  # A model that did not see this sentence cannot know the tag.
    assert "UNIQUE" not in tags_seen_by_the_chunker(monkeypatch, sentences, [])
    assert "UNIQUE" in tags_seen_by_the_chunker(monkeypatch, sentences, ["tagging"])
    assert sentences[0].upos[1] == "UNIQUE"


def test_unannotated_prerequisites_are_copied_from_the_base_model(toy, caplog):
    sentences = toy(30)
    for sentence in sentences:
        sentence.heads, sentence.deprels = [None] * len(sentence), [None] * len(sentence)
    with caplog.at_level(logging.INFO):
        model = train(["srl"], sentences)
    assert "parsing: copied from en-fast" in caplog.text
    assert [model.conditions[task].get("copied_from") for task in model.tasks] == ["en-fast", "en-fast", None]
    assert evaluate(Pipeline(model), toy(10, seed=1)).scores["srl"]["f1"] > 80
    with pytest.raises(InputError, match="no annotation for parsing"):
        train(["parsing"], sentences)


def test_without_inference_illegal_outputs_are_counted(nlp, toy):
    """The count agrees with NetworkX's reading of each sentence's heads."""
    local = Pipeline(train(["parsing"], toy(20), trainer="local"))
    gold = nlp("The pilot painted a boat and the child cleaned a lamp. The baker lifted a cake.").sentences
    parser, run = local.model.task("parsing"), Run(inference=False)
    system = list(Pipeline(local.model, ["tagging"]).annotate(gold))
    for sentence in system:
        parser.erase(sentence, run)
    parser.annotate(system, run)
    illegal = sum(any(parser.violations(sentence)) for sentence in system)
    assert 0 < illegal < len(gold)
    assert evaluate(local, gold, inference=False).scores["parsing"]["illegal"] == illegal


@pytest.mark.parametrize("trainer", ["ibt", "crf", "m3n"])
@pytest.mark.slow
def test_training_goes_on_from_a_model_with_new_labels(toy, trainer):
    sentences = toy(30)
    for sentence in sentences:  # New labels that sort first, so that every old one changes its number.
        sentence.xpos[0], sentence.deprels[0], sentence.chunks[0].label = "#A", "aaa", "AAA"
        sentence.frames[0].arguments[0].label = "ACTOR"
    tasks = ["chunking", "srl"]
    tuned = nlpstruct.train(
        tasks, sentences, trainer=trainer, init="en-fast", epochs=4, keep="tagging,parsing"
    )
    (new,), (old,) = (tuned(text).sentences for text in (sentences[0].text, "She will not sleep there."))
    assert (new.xpos[0], new.deprels[0], new.chunks[0].label) == ("#A", "aaa", "AAA")
    assert new.frames[0].arguments[0].label == "ACTOR"
    assert (old.xpos[:3], old.deprels[:3]) == (["PRP", "MD", "RB"], ["nsubj", "aux", "advmod"])
    assert (old.frames[0].roleset, old.frames[0].negated) == ("sleep.01", True)


def test_feature_groups_are_chosen_by_name(toy):
    def groups(features):
        model = nlpstruct.train("chunking", toy(5), epochs=1, keep="tagging", features=features).model
        return {
            array: list(b["templates"])
            for array, b in model.description("chunking")["steps"]["brackets"].items()
        }

    assert groups("brackets.tags") == {array: ["tags"] for array in ("open", "close", "inside")}
    assert groups("-mixed,-span")["open"] == ["words", "spelling", "tags"]
    with pytest.raises(UsageError, match=r"brackets\.spelling"):
        groups("speling")


def test_a_model_without_transition_features_opens_and_predicts(toy, tmp_path):
    nlpstruct.train("chunking", toy(20), keep="tagging", features="words", output=tmp_path / "model")
    assert evaluate(load(tmp_path / "model"), toy(5, 1), keep="tagging").scores["chunking"]["f1"] > 80


def test_pruning_drops_weights_and_bytes(toy):
    whole, pruned = (
        nlpstruct.train("tagging", toy(40), trainer="maxendnet", epochs=3, prune=p) for p in (0, 0.8)
    )
    assert pruned.model.weight_count("tagging") < 0.3 * whole.model.weight_count("tagging")
    assert len(pruned.model.to_bytes()) < len(whole.model.to_bytes())
    assert evaluate(pruned, toy(10, seed=1)).scores["tagging"]["upos"] > 95


def test_a_model_that_is_trained_further_keeps_its_other_tasks(toy, fast, tmp_path):
    (tmp_path / "a.txt").write_text("Kim left. Lee ran.")
    nlp = nlpstruct.train("parsing", toy(20), init="en-fast", epochs=1, folds=2, replay=tmp_path / "a.txt")
    assert nlp.tasks == fast.tasks
    assert (
        repr(nlp("Kim sold the boat.").sentences[0].frames) == "[<Frame sell.01 ARG0='Kim' ARG1='the boat'>]"
    )
