"""Learning from partial annotation, and with hidden states, through the whole pipeline."""

import random

import pytest

import nlpstruct
from nlpstruct import Sentence, Span, UsageError
from nlpstruct.formats.schemes import iob2_tags
from nlpstruct.learning import TRAINERS
from nlpstruct.metrics import score_chunking

TASKS = ["chunking", "parsing", "srl"]


@pytest.mark.parametrize("trainer", TRAINERS)
@pytest.mark.slow
def test_every_trainer_learns_from_half_of_the_annotation(toy, trainer, tmp_path):
    """Were the gaps read as "nothing here", chunks and arguments would go missing."""
    chance, sentences = random.Random(0), toy(60)

    def thinned(column):
        return [value if chance.random() < 0.45 else None for value in column]

    for number, s in enumerate(sentences):
        s.chunks, s.partial_chunks = None, thinned(iob2_tags(len(s), s.chunks))
        s.heads, s.deprels = thinned(s.heads), thinned(s.deprels)
        if number % 5:
            s.frames[0].arguments, s.partial_roles = [chance.choice(s.frames[0].arguments)], True
    nlpstruct.write(sentences, tmp_path / "partial.conllu")
    model = nlpstruct.train(
        TASKS, nlpstruct.read(tmp_path / "partial.conllu"), trainer=trainer, epochs=4, keep="tagging,parsing"
    )
    scores = nlpstruct.evaluate(model, toy(30, seed=1)).scores
    assert min(scores["chunking"]["f1"], scores["parsing"]["las"], scores["srl"]["f1"]) > 95


@pytest.mark.parametrize("trainer", ["ibt", "crf", "m3n", "pomen"])
@pytest.mark.slow
def test_a_model_with_hidden_states_does_all_that_others_do(toy, trainer, tmp_path):
    trained = nlpstruct.train(
        ["chunking"], toy(30), toy(10, seed=2), trainer=trainer, hidden=2, epochs=3, folds=2
    )
    trained.save(tmp_path / "a.model")
    model, gold = nlpstruct.load(tmp_path / "a.model", confidence=True), toy(20, seed=1)
    assert [model.model.task(name).main_predictor.hidden for name in model.tasks] == [2, 2]
    scores = nlpstruct.evaluate(model, gold).scores
    assert scores["tagging"]["upos"] > 95 and scores["chunking"]["f1"] > 95
    assert len({repr(s.chunks) for s in model.k_best(gold[0], 5)}) == 5
    strict = nlpstruct.load(tmp_path / "a.model", constraints={"chunking": {"at_most": {"NP": 1}}})
    assert [chunk.label for chunk in next(strict.annotate(gold[:1])).chunks].count("NP") == 1
    with pytest.raises(UsageError, match="`hidden=2`"):
        nlpstruct.train(["chunking"], toy(5), init=tmp_path / "a.model")
    further = nlpstruct.train(["chunking"], toy(5), init=tmp_path / "a.model", hidden=2, epochs=1, folds=2)
    assert nlpstruct.evaluate(further, gold).scores["chunking"]["f1"] > 95


def test_local_training_has_no_hidden_states(toy):
    with pytest.raises(UsageError, match="no use here for `hidden=`"):
        nlpstruct.train(["chunking"], toy(5), trainer="local", hidden=2)


def test_scores_leave_the_gaps_in_chunk_tags_out():
    gold, system = Sentence(list("abcdefgh")), Sentence(list("abcdefgh"))
    gold.partial_chunks = ["B-NP", "I-NP", "O", "B-VP", None, "I-NP", "S-PP", None]
    system.chunks = [
        Span(system, *chunk) for chunk in [(0, 2, "NP"), (2, 3, "PP"), (3, 5, "VP"), (7, 8, "NP")]
    ]
    scores = score_chunking([gold], [system])
    assert (scores["correct"], scores["gold"], scores["system"]) == (1, 2, 2)
