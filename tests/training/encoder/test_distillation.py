"""The small encoder, trained on a corpus or on a teacher's labels."""

import json

import pytest

import nlpstruct
from nlpstruct import UsageError
from nlpstruct.training.distillation import labels, student


@pytest.fixture
def text(toy, tmp_path, monkeypatch):
    """A folder of text that makes several files of labels, and a few shards of large batches."""
    monkeypatch.setattr(labels, "PART_WORDS", 400)
    monkeypatch.setattr(student, "_FILES_AT_ONCE", 2)
    folder = tmp_path / "text"
    folder.mkdir()
    for seed in range(2):
        (folder / f"{seed}.txt").write_text(" ".join(s.text for s in toy(120, seed)), "utf-8")
    return folder


def test_train_makes_a_small_encoder_from_scratch(toy, cli, tmp_path):
    train, dev, model = tmp_path / "train.conllu", tmp_path / "dev.conllu", tmp_path / "my.model"
    nlpstruct.write(toy(300), train)
    nlpstruct.write(toy(20, 1), dev)
    options = "--encoder", "small", "--epochs", 8, "--train", train, "--dev", dev
    assert cli("train", "chunking,srl", *options, "-o", model).status == 0
    scores = json.loads(cli("evaluate", dev, "-m", model, "--raw", "--json").out)
    assert min(scores["parsing"]["las"], scores["chunking"]["f1"], scores["srl"]["f1"]) > 90
    assert nlpstruct.load(model).model.conditions["srl"]["encoder"]["agreement"] > 0.999


def test_a_student_learns_to_agree_with_its_teacher(text, toy, fast, cli, tmp_path):
    model = tmp_path / "student.model"
    assert cli("distill", "--teacher", "en-fast", "--text", text, "--jobs", 2, "-o", model).status == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "student.model",
        "student.model.labels",
        "text",
    ]
    scores = nlpstruct.evaluate(nlpstruct.load(model), list(fast.annotate(toy(40, 5)))).scores
    assert min(scores["parsing"]["las"], scores["chunking"]["f1"]) > 90 and scores["srl"]["f1"] > 80
    assert "en-fast" in cli("info", model).out


def test_a_student_goes_on_from_an_earlier_one_and_learns_names_and_pronouns(stories, tmp_path):
    (tmp_path / "text").write_text("\n\n".join(s.text for s in stories(40)), "utf-8")
    options = {"init": "en-standard", "epochs": 1, "train": stories(40, 1), "output": tmp_path / "model"}
    nlp = nlpstruct.distill("en-standard", tmp_path / "text", tasks="ner,coref", **options)
    first, second = nlp("Mia Lund bought the old mill from a baker. She repaired it.")
    assert first.heads == [2, 0, -1, 5, 5, 2, 8, 8, 2, 2]
    assert [name.text for name in first.spans["entities"]] == ["Mia Lund"]
    assert second.mentions[0].chain == first.mentions[0].chain


def test_an_interrupted_run_resumes_to_the_same_bytes(text, toy, tmp_path, monkeypatch):
    def run(name, track=lambda items, title: items):
        options = {"tasks": "parsing", "epochs": 2, "train": toy(10), "dev": toy(5, 1), "track": track}
        nlpstruct.distill("en-fast", text, output=tmp_path / name, labels=tmp_path / "labels", **options)
        return (tmp_path / name).read_bytes()

    def stopping(items, title):
        yield from items[:1] if title.endswith("epoch 2") else items
        if title.endswith("epoch 2"):
            raise KeyboardInterrupt

    monkeypatch.setattr("nlpstruct.learning.loop.CHECKPOINT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        run("resumed", stopping)
    first, second, *_ = sorted((tmp_path / "labels").glob("*.conllu"))
    written = first.stat().st_mtime_ns
    second.unlink()
    titles = []
    assert run("resumed", lambda items, title: titles.append(title) or items) == run("whole")
    assert titles == ["encoder, epoch 2"]
    assert first.stat().st_mtime_ns == written and second.exists()


def test_labels_of_other_text_are_not_mixed_in(text, tmp_path):
    options = {"output": tmp_path / "model", "tasks": "tagging", "epochs": 1}
    nlpstruct.distill("en-fast", text, **options)
    (text / "more.txt").write_text("Kim left.", "utf-8")
    with pytest.raises(UsageError, match="labels of other text"):
        nlpstruct.distill("en-fast", text, **options)
    assert nlpstruct.distill("en-fast", **options).tasks == ["tagging"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "name the text to label with --text"),
        ("--text absent", "absent"),
        ("--text text --device abacus", "cannot be used"),
        ("--text text --tasks records", "reads pages, not sentences"),
        ("--text text --dropout 1", "dropout rate"),
        ("--text text --epochs 0", "epochs"),
        ("--text text --init en-fast", "no small encoder"),
    ],
)
def test_a_mistake_is_reported_before_any_text_is_labelled(text, cli, monkeypatch, options, cause):
    monkeypatch.chdir(text.parent)
    result = cli("distill", "--teacher", "en-fast", "-o", "model", *options.split())
    assert result.status and cause in result.err
    assert not list(text.parent.glob("**/*.conllu"))
