from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from nlpstruct import Sentence
from nlpstruct.learning import Settings, compact, fit
from nlpstruct.scoring import Block, Items, LinearScorer, Problem, word_table
from nlpstruct.scoring.hidden_states import blocks_with_states, problem_with_states
from nlpstruct.structures import Chain
from nlpstruct.training.checkpoints import Checkpoints

BLOCKS = {"labels": Block({"all": ["here.word"]}, 3, 6), "transitions": Block({"all": ["bias"]}, 9, 1)}


def noisy_problems(hidden):
    """Labels that mostly follow the letters, with gaps, so that every trainer goes on changing."""
    random, problems = np.random.default_rng(0), []
    for _ in range(30):
        letters = random.integers(6, size=random.integers(2, 6))
        labels = np.where(random.random(len(letters)) < 0.8, letters, letters + 1) % 3
        table = word_table([Sentence(["abcdef"[letter] for letter in letters])])
        items = {
            "labels": Items.of(table, {"here": np.arange(len(table))}),
            "transitions": Items.single(table),
        }
        known = (np.eye(3)[labels] > 0) | (random.random((len(labels), 1)) < 0.15)
        problem = Problem(Chain(table.offsets, 3), items, compatible=np.r_[known.ravel(), [True] * 9])
        problems.append(problem_with_states(problem, hidden) if hidden > 1 else problem)
    return problems


@pytest.mark.parametrize(
    "dev", [None, [3, 5, 4, 6, 1], [3, 5, 4, 4, 9]], ids=["no dev", "dev", "stops early"]
)
@pytest.mark.parametrize(
    "settings",
    [
        Settings("local"),
        Settings("local", scores="softmax"),
        *(Settings(t, hidden=k) for t in ("ibt", "crf", "m3n", "maxendnet", "pomen") for k in (1, 2)),
        Settings("pomen", hidden=2, prior="gaussian", state_prior="uniform"),
    ],
    ids=lambda settings: f"{settings.trainer}-{settings.family}-{settings.hidden}",
)
def test_stopping_in_every_epoch_changes_nothing(tmp_path, settings, dev):
    settings, epochs = replace(settings, epochs=5, patience=2), []
    untrained = LinearScorer(blocks_with_states(BLOCKS, "labels", 2) if settings.hidden > 1 else BLOCKS)

    def run(checkpoint):
        before = len(epochs)

        def track(problems, title):
            yield from problems[:9]
            if checkpoint and len(epochs) > before:
                raise KeyboardInterrupt
            yield from problems[9:]
            epochs.append(int(title.split()[-1]))

        measure = dev and (lambda scorer: dev[epochs[-1] - 1])
        outcome = fit(untrained, noisy_problems(settings.hidden), settings, measure, track, "it", checkpoint)
        return replace(outcome, scorer=outcome.scorer.weights.tobytes(), seconds=0)

    whole, expected = run(None), epochs.copy()
    epochs.clear()
    for _ in expected[1:]:
        with pytest.raises(KeyboardInterrupt):
            run(Checkpoints(tmp_path, "key").stage("it"))
    for _ in range(2):
        assert run(Checkpoints(tmp_path, "key").stage("it")) == whole
    assert epochs == expected


@pytest.mark.parametrize("trainer", ["m3n", "maxendnet"])
def test_a_run_to_a_tolerance_resumes_within_an_epoch(tmp_path, monkeypatch, trainer):
    monkeypatch.setattr("nlpstruct.learning.loop.CHECKPOINT_SECONDS", 0)
    settings = Settings(trainer, 50, c=2, tolerance=0.1)

    def run(checkpoint, stop=None):
        def track(problems, title):
            yield from problems[:9]
            if title.endswith(f"epoch {stop}"):
                raise KeyboardInterrupt
            yield from problems[9:]

        outcome = fit(LinearScorer(BLOCKS), noisy_problems(1), settings, None, track, "it", checkpoint)
        return outcome.scorer.weights.tobytes(), outcome.epochs, outcome.gap

    with pytest.raises(KeyboardInterrupt):
        run(Checkpoints(tmp_path, "key").stage("it"), stop=3)
    for _ in range(2):
        assert run(Checkpoints(tmp_path, "key").stage("it")) == run(None)


@pytest.mark.parametrize("trainer", ["m3n", "pomen"])
def test_a_run_with_hidden_states_reaches_its_tolerance(trainer):
    untrained = LinearScorer(blocks_with_states(BLOCKS, "labels", 2))
    outcome = fit(untrained, noisy_problems(2), Settings(trainer, 300, c=0.5, hidden=2, tolerance=0.02))
    assert outcome.gap <= 0.02 and outcome.epochs < 300


@pytest.mark.parametrize("trainer", ["crf", "pomen"])
def test_a_checkpoint_within_an_epoch_changes_nothing(tmp_path, monkeypatch, trainer):
    def stopping(batches, title):
        yield from batches[:20]
        if len(batches) > 20:
            raise KeyboardInterrupt

    monkeypatch.setattr("nlpstruct.learning.loop.CHECKPOINT_SECONDS", 0)
    untrained = LinearScorer(blocks_with_states(BLOCKS, "labels", 2))
    run = partial(fit, untrained, noisy_problems(2), Settings(trainer, epochs=2, hidden=2))
    checkpoint = Checkpoints(tmp_path, "key").stage("it")
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            run(track=stopping, checkpoint=checkpoint)
    assert np.array_equal(run(track=stopping, checkpoint=checkpoint).scorer.weights, run().scorer.weights)


@pytest.mark.parametrize("extreme", [-(2**15) - 1, -(2**15), 2**15 - 1, 2**15])
def test_a_compact_problem_has_the_same_fields(extreme):
    table = word_table([Sentence(["a"] * 300)])
    items = Items.of(table, {"here": np.arange(300), "other": np.full(300, extreme)})
    compacted = compact(Problem(Chain(table.offsets, 2), {"labels": items}, notes="for writing"))
    assert compacted.notes is None and list(compacted.items) == ["labels"]
    assert compacted.items["labels"].values.tobytes() == items.values.tobytes()
