import json
import subprocess
import sys
from collections import Counter
from copy import deepcopy
from unittest.mock import Mock

import numpy as np
import pytest
import torch

import nlpstruct
from nlpstruct import ModelError, UsageError
from nlpstruct.learning import Settings, untracked
from nlpstruct.model import Model
from nlpstruct.model.encoders import EncoderOptions
from nlpstruct.options import TaskOptions
from nlpstruct.scoring import NeuralScorer
from nlpstruct.scoring.words import words_of
from nlpstruct.task import Run, task_class
from nlpstruct.training.checkpoints import Checkpoints
from nlpstruct.training.config import EncoderConfig
from nlpstruct.training.encoder import export, fine_tuning
from nlpstruct.training.encoder.small import SmallNetwork
from nlpstruct.training.encoder.trainer import Trainer
from nlpstruct.training.encoder.transformer import Transformer

TASKS = ("tagging", "chunking", "parsing", "srl")


@pytest.fixture(scope="module")
def folder(tiny_encoder):
    return tiny_encoder()


@pytest.fixture(params=["transformer", "small"])
def encoder(request, folder):
    """The value of --encoder for each kind of encoder."""
    return folder if request.param == "transformer" else "small"


def trainer_for(encoder, sentences, settings, rate=1e-3, **options):
    roles = {"roles": {"ARG0": "PAG", "ARG1": "PPT"}, "thematic_roles": {"ARG1": "theme"}}
    declared = {"order": 1, "rolesets": {"lift.01": {"aliases": [("lift", "v")], **roles}}}
    choices = TaskOptions(declared, encoder=True)
    tasks = [task_class(name)(task_class(name).build_state(sentences, choices)) for name in TASKS]
    predictors = [predictor for task in tasks for predictor in task.predictors if predictor.step.heads()]
    config = EncoderConfig(name=str(encoder), learning_rate=rate, **options)
    small = encoder == "small"
    network = SmallNetwork(Counter(words_of(sentences)), seed=0) if small else Transformer(config)
    return Trainer(network, tasks, predictors, settings=settings, config=config)


def fit(trainer, train, auxiliary=(), dev=(), checkpoint=None, track=untracked):
    return trainer.fit(trainer.schedule(train, auxiliary), dev, checkpoint, track)


def pytorch_scores(trainer, predictor, problem):
    """Score every part by the networks themselves, in floating point."""
    scores = np.zeros(problem.structure.size, np.float32)
    for name, network in trainer.networks[predictor].arrays.items():
        items, head, result = problem.items[name], network.head, network.bias
        if head.words:
            projected, rows = trainer._batch.projected(network, items)
            result = network(
                projected, *map(torch.as_tensor, (rows, head.slots(items), head.class_numbers(items)))
            )
        problem.structure.view(scores, name)[:] = result.detach().numpy()
    return scores


def layers(sentences):
    return [(s.upos, s.feats, s.heads, s.deprels, s.chunks, s.frames) for s in sentences]


@pytest.mark.parametrize(
    "settings",
    [Settings("crf", 5), Settings("local", 5, scores="softmax"), Settings("local", 5), Settings("m3n", 5)],
    ids=lambda settings: f"{settings.trainer}-{settings.scores}",
)
def test_each_objective_learns_every_layer(folder, toy, settings):
    trainer = trainer_for(folder, toy(300), settings, 3e-3)
    dev = toy(20, 1)
    assert min(trainer.measure(dev).values()) < 50
    progress = fit(trainer, toy(300), dev=dev)
    assert len(progress.best_scores) == 7
    assert min(progress.best_scores.values()) > 80


def test_the_gradient_is_that_of_the_structures_likelihood(folder, toy):
    """Against finite differences of log p(annotation), through the encoder's own weights."""
    gold = toy(3)
    trainer = trainer_for(folder, toy(30), Settings("crf", 2))
    fit(trainer, toy(30))
    trainer.module.eval()
    weights = trainer.encoder.shapes

    def likelihood(predictor, problem):
        trainer._batch.set_vectors([s.words for s in gold], trainer.encoder.word_vectors(gold))
        scores = pytorch_scores(trainer, predictor, problem)
        free = scores if problem.allowed is None else np.where(problem.allowed, scores, -np.inf)
        totals, marginals = zip(
            *map(problem.structure.marginals, (np.where(problem.compatible, free, -np.inf), free)),
            strict=True,
        )
        return (totals[0] - totals[1]).sum(), (marginals[0] - marginals[1]).astype(np.float32)

    for predictor, network in trainer.networks.items():
        problem = predictor.build_problem(gold, Run())
        if not (abs(amounts := likelihood(predictor, problem)[1]) > 1e-6).any():
            continue
        (gradient,) = torch.autograd.grad(
            sum(network.weighted_scores(problem, np.arange(len(amounts)), amounts)), weights
        )
        nudge, values = 1e-4 * gradient / gradient.norm(), []
        for sign in (1, -2, 1):
            weights.data += sign * nudge
            values.append(likelihood(predictor, problem)[0])
        assert (values[0] - values[1]) / 2e-4 == pytest.approx(float(gradient.norm()), rel=0.05), (
            predictor.step.name
        )


def encoder_of(vectors):
    return Mock(return_value=vectors, bits=16)


def test_a_saved_model_and_the_trainer_score_as_pytorch_does(encoder, toy):
    gold = toy(40)
    trainer = trainer_for(encoder, gold, Settings("crf", 2))
    fit(trainer, gold)
    trainer.module.eval()
    vectors = trainer.encoder.word_vectors(gold).detach()
    trainer._batch.set_vectors([s.words for s in gold], vectors)
    for predictor, network in trainer.networks.items():
        problem = predictor.build_problem(gold, Run())
        weights = {name: head.weights() for name, head in network.arrays.items()}
        saved = NeuralScorer(network.heads, weights, encoder_of(vectors.numpy()))
        expected = pytorch_scores(trainer, predictor, problem)
        for scorer in (saved, network):
            np.testing.assert_allclose(scorer.score(problem), expected, atol=3e-3, rtol=1e-3)


def test_a_resumed_run_ends_with_the_same_weights(encoder, toy, tmp_path):
    def interrupting(items, title):
        if title.endswith("3"):
            raise KeyboardInterrupt
        return items

    def run(checkpoint, track):
        trainer = trainer_for(encoder, toy(40), Settings("crf", 3))
        fit(trainer, toy(40), checkpoint=checkpoint, track=track)
        return trainer.module.state_dict()

    checkpoint, titles = Checkpoints(tmp_path / "checkpoint", "key").stage("encoder"), []
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint, interrupting)
    resumed, whole = run(checkpoint, lambda items, title: titles.append(title) or items), run(None, untracked)
    assert titles == ["encoder, epoch 3"]
    assert all(torch.equal(resumed[name], whole[name]) for name in whole)


def test_a_run_that_stops_within_an_epoch_goes_on_from_there(folder, toy, tmp_path, monkeypatch):
    def stopping(batches, title):
        yield from batches[:2]
        raise KeyboardInterrupt

    def run(checkpoint, track):
        trainer = trainer_for(folder, toy(40), Settings("crf", 2))
        fit(trainer, toy(40), toy(150, 1), checkpoint=checkpoint, track=track)
        return trainer.module.state_dict()

    def counting(batches, title):
        counts.append(len(batches))
        return batches

    monkeypatch.setattr("nlpstruct.learning.loop.CHECKPOINT_SECONDS", 0)
    checkpoint, counts = Checkpoints(tmp_path / "checkpoint", "key").stage("encoder"), []
    with pytest.raises(KeyboardInterrupt):
        run(checkpoint, stopping)
    resumed, whole = run(checkpoint, counting), run(None, counting)
    assert counts[:2] == [counts[2] - 2, counts[3]] and counts[0] > 0
    assert all(torch.equal(resumed[name], whole[name]) for name in whole)


def test_auxiliary_data_teaches_what_the_training_data_is_too_small_for(folder, toy):
    def score(auxiliary):
        nlp = nlpstruct.train("parsing", toy(8), encoder=folder, epochs=2, learning_rate=3e-3, **auxiliary)
        return nlpstruct.evaluate(nlp, toy(20, 2)).scores["parsing"]["las"]

    # After so few updates, the score with auxiliary data varies with the seed, from about 75 to 90.
    assert score({"auxiliary": toy(1500, 1), "bfloat16": True}) > score({}) + 35


def test_frozen_layers_keep_their_pretrained_weights(tiny_encoder, toy):
    trainer = trainer_for(tiny_encoder(layers=2), toy(20), Settings("crf", 1), frozen_layers=1)
    before = deepcopy(trainer.encoder.state_dict())
    fit(trainer, toy(20))
    changed = [
        name for name, now in trainer.encoder.state_dict().items() if not torch.equal(now, before[name])
    ]
    assert changed and all(".layer.1." in name for name in changed)


@pytest.mark.parametrize("dropout", [0, None])
def test_only_without_dropout_are_two_training_passes_alike(encoder, toy, dropout):
    network = trainer_for(encoder, toy(5), Settings("crf", 1), dropout=dropout).encoder.train()
    assert torch.equal(network.word_vectors(toy(1)), network.word_vectors(toy(1))) == (dropout == 0)


def test_the_linear_scores_are_dropped_where_the_encoder_does_as_well_alone(folder, toy):
    def linear_steps(dev):
        nlp = nlpstruct.train("srl", toy(300), dev, encoder=folder, epochs=5, learning_rate=3e-3)
        return set(nlp.model.description("srl")["steps"])

    assert (linear_steps(toy(20, 1)), linear_steps([])) == (set(), {"predicates", "arguments"})


def test_a_role_is_scored_by_what_it_means_in_its_roleset(folder, toy):
    gold = toy(20)
    trainer = trainer_for(folder, gold, Settings("crf", 1))
    predictor, network = next(pair for pair in trainer.networks.items() if pair[0].step.name == "arguments")
    problem, head = predictor.build_problem(gold, Run()), predictor.step.heads()["labels"]
    weights, vectors = network.arrays["labels"].weights(), np.ones((sum(map(len, gold)), 32), np.float32)

    def scores():
        return NeuralScorer({"labels": head}, {"labels": weights}, encoder_of(vectors)).score(problem)

    before = scores()
    weights["classes"][sorted(["PAG", "PPT", "theme"]).index("theme") + 1] = 1
    rows, labels = np.nonzero(problem.structure.view(scores() - before, "labels"))
    frames = np.searchsorted(problem.notes.offsets, rows, "right") - 1
    assert {predictor.step.columns[label] for label in labels} == {("ARG1",)}
    assert {problem.notes.frames[number][1].roleset for number in frames} == {"lift.01"}


def test_the_command_writes_a_model_that_agrees_with_the_trained_one(folder, toy, cli, tmp_path, monkeypatch):
    train, dev, model = tmp_path / "train.conllu", tmp_path / "dev.conllu", tmp_path / "my.model"
    nlpstruct.write(toy(300), train)
    nlpstruct.write(toy(20, 1), dev)
    trainers = []
    monkeypatch.setattr(
        fine_tuning, "Trainer", lambda *a, **k: trainers.append(Trainer(*a, **k)) or trainers[0]
    )
    options = "--encoder", folder, "--epochs", 5, "--learning-rate", 3e-3, "--train", train, "--dev", dev
    assert cli("train", "chunking,srl", *options, "-o", model).status == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dev.conllu", "my.model", "train.conllu"]
    exported = nlpstruct.load(model)
    *_, trained = trainers[0].predict(toy(30, 2)).values()
    assert layers(exported.annotate(toy(30, 2))) == layers(trained)
    batched = Model.open(model).with_encoder_options(EncoderOptions(batched=True))
    assert layers(nlpstruct.Pipeline(batched).annotate(toy(30, 2))) == layers(exported.annotate(toy(30, 2)))
    assert json.loads(cli("evaluate", dev, "-m", model, "--raw", "--json").out)["srl"]["f1"] > 80
    assert "tiny, learning rate 0.003" in cli("info", model).out
    key = exported.model.conditions["srl"]["encoder"]["key"]
    assert b".py" not in exported.model.encoder_arrays(key)["graph"].tobytes()
    [long] = exported([word for s in toy(12) for word in s.words]).sentences
    assert long.upos.count("VERB") and long.heads.count(-1) == 1 and None not in long.heads
    code = "import sys; sys.modules['torch'] = None; import nlpstruct; nlpstruct.load(sys.argv[1])('A cake.')"
    subprocess.run([sys.executable, "-c", code, model], check=True)


def test_another_architecture_trains_beside_copied_tasks(tiny_encoder, toy, tmp_path):
    roles = toy(100)
    for sentence in roles:
        task_class("parsing").erase(sentence, Run())
    nlp = nlpstruct.train("srl", roles, encoder=tiny_encoder("roberta"), epochs=8)
    nlp.save(tmp_path / "model")
    conditions = Model.open(tmp_path / "model").conditions
    assert (conditions["parsing"]["copied_from"], "encoder" in conditions["srl"]) == ("en-fast", True)
    [frame] = nlpstruct.load(tmp_path / "model")("The baker lifted a cake.").sentences[0].frames
    assert [(a.label, a.text) for a in frame.arguments] == [("ARG0", "The baker"), ("ARG1", "a cake")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"trainer": "maxendnet"}, "needs linear weights"),
        ({"trainer": "pomen"}, "needs linear weights"),
        ({"hidden": 2}, "`hidden=` is for linear features"),
        ({"order": 2}, "`order=2` is for linear features"),
        ({"init": "en-fast"}, "`init=` needs a model with an encoder"),
        ({"device": "abacus"}, "device 'abacus' cannot be used"),
        ({"encoder": "en-accurate"}, "a folder or a Hugging Face name"),
        ({"learning_rate": -1}, "learning rate"),
        ({"encoder": None, "device": "cpu"}, "is for `encoder=`"),
        ({"encoder": None, "bfloat16": True}, "is for `encoder=`"),
        ({"encoder": None, "auxiliary": []}, "`auxiliary=` is for `encoder=`"),
        ({"dropout": 1}, "dropout rate"),
        ({"frozen_layers": 2}, "cannot freeze 2 layers: this encoder has 1"),
        ({"encoder": "small", "frozen_layers": 1}, "no pretrained layers"),
    ],
)
def test_refusals(folder, toy, options, cause):
    with pytest.raises(UsageError, match=cause):
        nlpstruct.train("parsing", toy(5), **{"encoder": folder} | options)


def test_a_folder_without_an_encoder_is_named(toy, tmp_path):
    with pytest.raises(ModelError, match="cannot open this encoder"):
        nlpstruct.train("tagging", toy(5), encoder=tmp_path)
    with pytest.raises(ModelError, match="no such folder"):
        nlpstruct.train("tagging", toy(5), encoder=tmp_path / "absent")


def test_without_the_extra_the_error_gives_the_command(folder, toy, monkeypatch):
    monkeypatch.setitem(sys.modules, "nlpstruct.training.encoder.fine_tuning", None)
    with pytest.raises(ModelError, match=r'pip install "nlpstruct\[encoder-training\]"'):
        nlpstruct.train("tagging", toy(5), encoder=folder)


def test_an_encoder_that_bytes_would_spoil_keeps_its_floats(folder, toy, monkeypatch, caplog):
    def spoiled(model, quantised=export._quantise):
        model = deepcopy(model)
        for weights in model.graph.initializer:
            if len(weights.dims) == 2 and weights.data_type == weights.FLOAT:
                noise = np.random.default_rng(0).normal(size=list(weights.dims)).astype(np.float32)
                weights.raw_data = noise.tobytes()
        return quantised(model)

    monkeypatch.setattr(export, "_quantise", spoiled)
    nlp = nlpstruct.train("tagging", toy(20), encoder=folder, epochs=1)
    assert "keeping its weights as floats" in caplog.text
    assert nlp.model.conditions["tagging"]["encoder"]["agreement"] > 0.999


def test_local_training_calls_no_decoder_and_leaves_the_other_heads_silent(
    cli, toy, forbid_decoders, tmp_path
):
    nlpstruct.write(toy(20), data := tmp_path / "data.conllu")
    forbid_decoders()
    flags = "--encoder", "small", "--trainer", "local", "--keep", "parsing", "--epochs", 2
    trained = cli("train", "chunking,srl", "--train", data, "--dev", data, *flags, "-o", tmp_path / "model")
    assert trained.status == 0, trained.err
    chunker = nlpstruct.load(tmp_path / "model").model.task("chunking").main_predictor
    problem = chunker.build_problem(toy(2), Run())
    scores = chunker.scorer.score(problem)
    assert scores[: problem.structure.starts["inside"]].any()
    assert not scores[problem.structure.starts["inside"] :].any()
