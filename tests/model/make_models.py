"""Writes the files that a new format needs here: `pytest tests/model/make_models.py`. It replaces none."""

import json
import random
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import nlpstruct
from nlpstruct.model import FORMAT_VERSION
from nlpstruct.options import TaskOptions
from nlpstruct.scoring import Block
from nlpstruct.semantics.head_words import with_heads
from nlpstruct.task import task_class
from nlpstruct.training.calibration import calibrate

HERE = Path(__file__).parent
TASKS = ("tagging", "chunking", "parsing", "srl")
tiny_encoder = runpy.run_path(str(HERE.parent / "training" / "encoder" / "conftest.py"))["tiny_encoder"]


@pytest.fixture(autouse=True)
def small(monkeypatch):
    """A file carries the sizes of its tables and heads, so these can be far smaller than usual."""
    make = Block.__init__

    def block(self, templates, labels, bits, columns=()):
        make(self, templates, labels, min(bits, 11), columns)

    def narrowed(heads):
        return lambda step: {
            name: replace(head, width=12, product=min(head.product, 8), bits=5, features=head.features[:2])
            for name, head in heads(step).items()
        }

    monkeypatch.setattr(Block, "__init__", block)
    blank = {"tags": [["X", "X"]], "bundles": {"X\tX": [""]}}
    tasks = [
        task_class(name)(task_class(name).build_state([], TaskOptions({"order": n})) | blank)
        for name in TASKS
        for n in (1, 2)
    ]
    for kind, heads in {type(step): type(step).heads for task in tasks for step in task.steps}.items():
        monkeypatch.setattr(kind, "heads", narrowed(heads))


@pytest.fixture
def rolesets(tmp_path, monkeypatch):
    """Without an inventory, a model would take over the bundled one's large lexicon."""
    monkeypatch.chdir(tmp_path)
    roleset = {"roles": {"ARG0": "PAG", "ARG1": "PPT"}, "aliases": [["lift", "v"], ["lift_up", "v"]]}
    roleset["thematic_roles"] = {"ARG1": "theme"}
    Path("rolesets.json").write_text(json.dumps({"lift.01": roleset}), "utf-8")
    return "rolesets.json"


def keep(nlp, kind, toy, more=""):
    path = HERE / f"format{FORMAT_VERSION}-{kind}.model"
    if not path.exists():
        nlp.save(path)
        text = " ".join(sentence.text for sentence in toy(4, 9)) + more
        nlpstruct.write(nlpstruct.load(path, confidence=True)(text), path.with_suffix(".jsonl"))


def test_linear(toy, rolesets, monkeypatch):
    """With clusters, hidden states, a shortlist, arcs ruled out, a start from a model, and calibration."""
    monkeypatch.setattr("nlpstruct.tasks.parsing.cascade.RARE", 0.05)
    words = sorted({word for sentence in toy(200) for word in sentence.words})
    Path("clusters").write_text("".join(f"{len(word):08b}\t{word}\n" for word in words), "utf-8")
    options = {"epochs": 3, "folds": 2, "hidden": 2, "trainer": "crf", "rolesets": rolesets}
    first = toy(40)
    for letter in "bcdfghjklmnp":  # Enough verbs for rival endings.
        first.append(verb := nlpstruct.Sentence([f"{letter}olded"]))
        verb.upos, verb.xpos, verb.lemmas = ["VERB"], ["VBD"], [f"{letter}old"]
    nlpstruct.train(TASKS, first, clusters="clusters", **options).save("first.model")
    nlp = nlpstruct.train(TASKS, toy(40, 1), toy(10, 2), init="first.model", **options)
    calibrate(nlp.model, toy(10, 3))
    # Strange sentences make the probabilities telling. An encoder's answers to them would vary by processor.
    keep(
        nlp,
        "linear",
        toy,
        " A child lifted the robot up, and singers wanted cake. Folded often boats the in.",
    )


def test_stops(toy):
    """With the features that decide whether a full stop belongs to its word, on text that needs them."""
    rng, sentences = random.Random(0), toy(150)
    for sentence in sentences[::2]:
        title = rng.choice(["Dr.", "Prof.", "Bldg.", "Sgt.", "J.", "Capt."])
        sentence.words[0] = title
        sentence.words[1] = sentence.words[1].title()
    stopped = []
    for sentence in sentences:
        copy = nlpstruct.Sentence(sentence.words, " ".join(sentence.words[:-1]) + ".")
        copy.upos, copy.xpos, copy.lemmas = sentence.upos, sentence.xpos, sentence.lemmas
        stopped.append(copy)
    more = (
        " Lt. Pilot lifted a cake. Brg. Robot wanted a boat.The child painted a B. Singer cleaned a lamp."
        " Dept. Baker wanted a 3. The farmer lifted a Mr. A child cleaned a etc. K. Farmer painted a book."
    )
    keep(nlpstruct.train("tagging", stopped, epochs=5, tokeniser="rules"), "stops", toy, more)


def test_encoder(toy, rolesets, tiny_encoder, monkeypatch):
    monkeypatch.setattr("nlpstruct.training.joint._WEIGHTS", (0.5,))
    nlp = nlpstruct.train(
        TASKS, toy(300), toy(20, 1), encoder=tiny_encoder(), epochs=10, learning_rate=5e-3, rolesets=rolesets
    )
    keep(nlp, "encoder", toy)


def test_adapters(toy, rolesets, tiny_encoder, monkeypatch, tmp_path):
    """With heads in int8. The frozen weights are kept beside the model, which looks for them in ~/tiny."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr("nlpstruct.model.packing._LARGE_ARRAY", 256)
    monkeypatch.setattr("nlpstruct.training.joint._WEIGHTS", (0.5,))
    folder = shutil.copytree(tiny_encoder("roberta", layers=3), tmp_path / "tiny")
    options = {"adapter": 4, "layers": 2, "frozen_layers": 1, "learning_rate": 5e-3, "rolesets": rolesets}
    nlp = nlpstruct.train(TASKS, toy(600), toy(20, 1), encoder=folder, epochs=10, **options)
    kept = HERE / f"format{FORMAT_VERSION}-adapter"
    if not kept.exists():
        kept.mkdir()
        shutil.copy(folder / "model.safetensors", kept)
    keep(nlp, "adapter", toy)


def test_small_encoder(toy, rolesets, monkeypatch):
    monkeypatch.setattr("nlpstruct.training.encoder.small._EMBEDDING", 8)
    monkeypatch.setattr("nlpstruct.training.encoder.small._STATE", 8)
    monkeypatch.setattr("nlpstruct.training.encoder.small.SmallNetwork.size", 16)
    options = {"epochs": 10, "learning_rate": 1e-2, "dropout": 0, "rolesets": rolesets}
    nlp = nlpstruct.train(TASKS, toy(1000), toy(20, 1), encoder="small", **options)
    keep(nlp, "small", toy, " A child lifted the robot.")


def test_treebank(toy, rolesets, monkeypatch):
    """With a learned tokeniser, factored tags, the parser's optional groups, and roles on head words."""
    monkeypatch.setattr("nlpstruct.tasks.tagging.fine_tags.MAX_JOINT_PAIRS", 1)
    monkeypatch.setattr(
        "nlpstruct.tasks.parsing.attributes.build_state",
        lambda _: {"groups": ["inflection", "postpositions"]},
    )
    languages = runpy.run_path(str(HERE.parent / "tasks" / "test_learned_tokeniser.py"))
    sentences = list(map(with_heads, toy(60)))
    for name in ("contracting", "unspaced", "syllabic"):
        sentences += languages["treebank"](languages[name], Path(f"{name}.conllu"), 40)
    random.Random(0).shuffle(sentences)  # Each fold needs every language.
    for sentence in sentences:
        sentence.feats = [f"Case=C{len(word) % 2}" for word in sentence.words]
        sentence.xpos = [f"{upos}|{feats}" for upos, feats in zip(sentence.upos, sentence.feats, strict=True)]
    options = {"epochs": 5, "folds": 2, "tokeniser": "learned", "rolesets": rolesets}
    nlp = nlpstruct.train(["tagging", "parsing", "srl"], sentences, **options)
    keep(nlp, "treebank", toy, " Ko zanzanir-se du vi. ba sal xem ko vi. 山川が花草をみる。")


def test_records():
    """With hidden states. Its scores for a page are kept, since they depend on every feature."""
    path, shop = HERE / "records" / f"format{FORMAT_VERSION}.model", HERE.parents[1] / "examples" / "shop"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        nlpstruct.train("records", shop / "lamps.html", hidden=2).save(path)
        path.with_suffix(".html").write_bytes((shop / "chairs.html").read_bytes())
        found = runpy.run_path(str(HERE / "test_old_models.py"))["records_and_scores"](path)
        path.with_suffix(".json").write_text(json.dumps(found) + "\n", "utf-8")
