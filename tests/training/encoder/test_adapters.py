"""Training adapters, and running them with and without PyTorch. The reference is transformers."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch

import nlpstruct
from nlpstruct import ModelError, Span, UsageError
from nlpstruct.model.encoders import EncoderOptions, open_encoder
from nlpstruct.model.packing import unpacked
from nlpstruct.scoring import word_table
from nlpstruct.scoring.encoder.adapters import Adapters
from nlpstruct.task import Run
from nlpstruct.training.config import EncoderConfig
from nlpstruct.training.encoder.adapted import AdaptedTransformer

TASKS = "tagging,chunking,parsing,srl"
OLD_MODELS = Path(__file__).parents[2] / "model"


def layers(sentences):
    return [(s.upos, s.feats, s.heads, s.deprels, s.chunks, s.frames) for s in sentences]


@pytest.fixture(scope="module")
def folder(tiny_encoder):
    return tiny_encoder("roberta", layers=3)


@pytest.fixture(scope="module")
def trained(folder, toy, tmp_path_factory):
    path = tmp_path_factory.mktemp("adapters") / "my.model"
    rolesets = path.with_name("rolesets.json")
    roles = {"roles": {"ARG0": "PAG", "ARG1": "PPT"}, "thematic_roles": {"ARG1": "theme"}}
    rolesets.write_text(json.dumps({"lift.01": {"aliases": [["lift", "v"]], **roles}}), "utf-8")
    options = {"adapter": 4, "layers": 2, "frozen_layers": 1, "learning_rate": 5e-3, "rolesets": rolesets}
    nlpstruct.train(TASKS, toy(500), encoder=folder, epochs=6, output=path, **options)
    return path


@pytest.mark.parametrize("family", ["bert", "camembert", "distilbert", "roberta", "xlm-roberta"])
def test_both_runtimes_give_the_vectors_of_transformers(tiny_encoder, toy, family):
    config = EncoderConfig(name=str(tiny_encoder(family, layers=3)), adapter=4, layers=2)
    network = AdaptedTransformer(config, seed=0).eval()
    sentences = [*toy(20), nlpstruct.Sentence([word for sentence in toy(9) for word in sentence.words])]
    with torch.no_grad():
        for weights in network.parameters():
            if weights.requires_grad:
                weights.normal_(std=0.15)
        expected = network.word_vectors(sentences).numpy()
        arrays = unpacked(next(network.export(toy(20, 1))))
        continued = AdaptedTransformer(config, 1, Adapters(arrays)).eval().word_vectors(sentences).numpy()
    assert np.linalg.norm(continued - expected) < 0.02 * np.linalg.norm(expected - expected.mean(0))
    for device, tolerance in (("cpu", 0.02), (None, 0.04)):
        found = open_encoder(arrays, "it", EncoderOptions(device))(word_table(sentences))
        assert np.linalg.norm(found - expected) < tolerance * np.linalg.norm(expected - expected.mean(0))


def test_the_file_holds_only_adapters_and_runs_without_pytorch(trained, toy):
    nlp = nlpstruct.load(trained)
    scores = nlpstruct.evaluate(nlp, toy(30, 1)).scores
    assert min(scores["parsing"]["las"], scores["srl"]["f1"], scores["chunking"]["f1"]) > 90
    arrays = nlp.model.encoder_arrays(nlp.model.conditions["srl"]["encoder"]["key"])
    adapters = {key: array for key, array in arrays.items() if key.endswith((".up", ".down"))}
    assert len(adapters) == 12 and all(
        key[0] == "1" and len(a) == 4 and a.any() for key, a in adapters.items()
    )
    code = "import sys; sys.modules['torch'] = None; import nlpstruct; nlpstruct.load(sys.argv[1])('A cake.')"
    subprocess.run([sys.executable, "-c", code, trained], check=True)


@pytest.mark.parametrize("name", [None, "format1-encoder.model", "format2-encoder.model"])
def test_a_device_gives_the_same_analyses(trained, toy, name):
    path = OLD_MODELS / name if name else trained
    on_device, quantised = (nlpstruct.load(path, device=device) for device in ("cpu", None))
    assert layers(on_device.annotate(toy(40, 2))) == layers(quantised.annotate(toy(40, 2)))


def test_pytorch_runs_the_graph_of_en_accurate_as_onnx_runtime_does(accurate, toy):
    on_device = nlpstruct.Pipeline(accurate.model, device="cpu")
    found, expected = (
        nlp.model.task("srl").main_predictor.scorer.encoder(word_table(toy(20)))
        for nlp in (on_device, accurate)
    )
    assert 0 < np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)


def test_workers_run_on_the_device_too(trained, toy, cli, tmp_path):
    (path := tmp_path / "text.txt").write_text("\n\n".join(s.text for s in toy(20)), "utf-8")
    on_device = cli("tag", path, "-m", trained, "--device", "cpu", "--jobs", 2)
    assert (on_device.status, on_device.out) == (0, cli("tag", path, "-m", trained).out)
    refused = cli("tag", path, "-m", trained, "--device", "abacus")
    assert refused.status == 2 and "the device 'abacus' cannot be used" in refused.err


def with_new_labels(sentences):
    """Give the sentences a tag, a chunk type, a relation and a role that sort before the known ones."""
    for sentence in sentences:
        sentence.xpos[0], sentence.deprels[0] = "AT", "article"
        sentence.chunks[0] = Span(sentence, 0, 2, "ACTOR")
        sentence.frames[0].arguments[0].label = "AGENT"
    return sentences


def test_training_continues_from_the_saved_weights(trained, toy, monkeypatch, tmp_path):
    """With no step taken, the old labels score as they did, although new ones have shifted them."""
    monkeypatch.setattr(torch.optim.AdamW, "step", lambda self: None)
    roleset = {"aliases": [["paint", "v"]], "roles": {"ARG0": "AAA", "ARG1": "PPT"}}
    (rolesets := tmp_path / "rolesets.json").write_text(json.dumps({"paint.09": roleset}), "utf-8")
    new = nlpstruct.train(TASKS, with_new_labels(toy(5)), init=trained, epochs=1, rolesets=rolesets)
    sentences = [sentence for sentence in toy(30, 3) if "lifted" in sentence.words]

    def label_scores(nlp, task, position):
        predictor = nlp.model.task(task).predictors[position]
        problem = predictor.build_problem(sentences, Run())
        array = next(iter(problem.structure.shapes))
        columns = problem.structure.view(predictor.scorer.score(problem), array).T
        return dict(
            zip(map(tuple, predictor.step.blocks()[array].description()["labels"]), columns, strict=True)
        )

    for task, position in (("tagging", 1), ("chunking", 0), ("parsing", 1), ("srl", 1)):
        before, after = (label_scores(nlp, task, position) for nlp in (nlpstruct.load(trained), new))
        assert before.keys() < after.keys()
        for label, scores in before.items():
            assert np.abs(after[label] - scores).max() < 0.03 * np.abs(list(before.values())).max(), label


def test_a_model_that_is_trained_further_learns_new_labels(trained, folder, toy, cli, tmp_path):
    nlpstruct.write(with_new_labels(toy(300, 4)), data := tmp_path / "data.conllu")
    (only_weights := tmp_path / "weights").mkdir()
    shutil.copy(folder / "model.safetensors", only_weights)
    flags = "--init", trained, "--encoder", only_weights, "--epochs", 4, "--train", data
    assert cli("train", TASKS, *flags, "-o", tmp_path / "new").status == 0
    [sentence] = nlpstruct.load(tmp_path / "new")("The baker lifted a cake.").sentences
    assert (sentence.xpos[0], sentence.deprels[0], sentence.chunks[0].label) == ("AT", "article", "ACTOR")
    assert [argument.label for argument in sentence.frames[0].arguments] == ["AGENT", "ARG1"]


def test_a_model_with_copied_tasks_can_be_continued_again(trained, toy, tmp_path):
    nlpstruct.train("parsing", toy(10), init=trained, copy="tagging", epochs=1, output=tmp_path / "parser")
    nlp = nlpstruct.train("parsing", toy(10), init=tmp_path / "parser", epochs=1)
    assert nlpstruct.evaluate(nlp, toy(20, 1)).scores["parsing"]["las"] > 90


def test_roberta_reads_a_full_stop_before_the_first_word(folder, tiny_encoder):
    def window(encoder):
        pieces = AdaptedTransformer(EncoderConfig(name=str(encoder), adapter=2), seed=0)._pieces
        layout, ids = pieces.lay_out([["cake"]]), {pieces.piece_ids(word)[0]: word for word in (".", "cake")}
        return [ids.get(piece) for piece in layout.windows[0][0]], layout.ends.ravel().tolist()

    assert window(folder) == ([None, ".", "cake", None], [2, 2])
    assert window(tiny_encoder("bert")) == ([None, "cake", None], [1, 1])


def test_a_folder_without_a_tokenizer_is_refused(folder, toy, tmp_path):
    for name in ("config.json", "model.safetensors"):
        shutil.copy(folder / name, tmp_path)
    with pytest.raises(ModelError, match="tokenizer"):
        nlpstruct.train("tagging", toy(5), encoder=tmp_path, adapter=2)


def test_mixed_precision_and_fewer_layers_without_adapters(folder, toy):
    adapted = nlpstruct.train("tagging", toy(20), encoder=folder, adapter=2, bfloat16=True, epochs=1)
    assert adapted.model.conditions["tagging"]["encoder"]["agreement"] > 0.999
    shallow = nlpstruct.train("tagging", toy(20), encoder=folder, layers=1, epochs=1).model
    graph = shallow.encoder_arrays(shallow.conditions["tagging"]["encoder"]["key"])["graph"].tobytes()
    assert [node.op_type for node in onnx.load_from_string(graph).graph.node].count("Softmax") == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"adapter": 0}, "at least 1"),
        ({"layers": 4}, "cannot keep 4 layers: this encoder has 3"),
        ({"frozen_layers": 3}, "leaves none for the adapters"),
        ({"encoder": "small"}, "for a pretrained encoder"),
        ({"encoder": None}, "`adapter=` is for `encoder=`"),
    ],
)
def test_refusals(folder, toy, options, cause):
    with pytest.raises(UsageError, match=cause):
        nlpstruct.train("tagging", toy(5), **{"encoder": folder, "adapter": 4} | options)


def test_what_cannot_be_continued_or_adapted_is_refused(trained, tiny_encoder, toy):
    with pytest.raises(UsageError, match="keeps its encoder, so leave out `adapter=`"):
        nlpstruct.train("tagging", toy(5), init=trained, adapter=8)
    with pytest.raises(ModelError, match="these are not the weights"):
        nlpstruct.train("tagging", toy(5), init=trained, encoder=tiny_encoder())
    with pytest.raises(UsageError, match="not electra"):
        nlpstruct.train("tagging", toy(5), encoder=tiny_encoder("electra"), adapter=4)


def test_coreference_learns_on_the_finished_encoder(folder, stories, tmp_path):
    options = {"adapter": 4, "layers": 2, "learning_rate": 5e-3, "output": tmp_path / "my.model"}
    nlpstruct.train("ner,coref", stories(150), stories(10, 1), encoder=folder, epochs=6, **options)
    nlp = nlpstruct.load(tmp_path / "my.model")
    scores = nlpstruct.evaluate(nlp, stories(15, 2)).scores
    assert scores["ner"]["f1"] > 95 and scores["coref"]["conll"] > 80
    assert len({conditions["encoder"]["key"] for conditions in nlp.model.conditions.values()}) == 1

    further = nlpstruct.train("ner", stories(10, 3), init=tmp_path / "my.model", epochs=1)
    assert len({conditions["encoder"]["key"] for conditions in further.model.conditions.values()}) == 1
    assert nlpstruct.evaluate(further, stories(15, 2)).scores["coref"]["conll"] > 80
