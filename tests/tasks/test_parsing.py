"""The second-order parser's pruning must never stand in the way of what is given."""

import random

import pytest

import nlpstruct
from nlpstruct import InputError, Sentence, UsageError
from nlpstruct.task import task_class


@pytest.mark.parametrize("seed", range(5))
def test_any_given_heads_stand_even_if_they_cross(nlp, seed):
    chance = random.Random(seed)
    sentences = [Sentence("A hearing is scheduled on the issue today .".split()) for _ in range(8)]  # noqa: SIM905
    for sentence in sentences:
        order = chance.sample(range(9), 9)
        for place in chance.sample(range(1, 9), 4):
            sentence.heads[order[place]] = chance.choice(order[:place])
    for given, found in zip(sentences, nlp.annotate(sentences, "parsing"), strict=True):
        assert all(old in (None, new) for old, new in zip(given.heads, found.heads, strict=True))
        assert None not in found.heads and not any(task_class("parsing").violations(found))


def test_crossing_heads_are_refused_only_if_projective_trees_were_asked_for(nlp):
    sentence = Sentence(list("abcd"))
    sentence.heads = [2, 3, None, None]
    found = next(nlpstruct.Pipeline(nlp.model, confidence=True).annotate(sentence, "parsing"))
    assert found.heads[:2] == [2, 3] and all(0 < confidence <= 1 for confidence in found.confidences)
    with pytest.raises(InputError, match="word 1 'a' depends on word 3; word 2 'b' depends on word 4"):
        list(nlpstruct.Pipeline(nlp.model, decoder="eisner").annotate(sentence, "parsing"))


@pytest.mark.parametrize(
    ("order", "decoder", "crosses"), [(1, None, True), (2, "cle", True), (2, None, False)]
)
def test_the_decoder_decides_whether_crossing_arcs_are_learned(order, decoder, crosses):
    sentence = Sentence(list("abcde"))
    sentence.upos, sentence.heads, sentence.deprels = (
        list("ABCDE"),
        [2, 3, -1, 2, 3],
        ["x", "y", "root", "z", "x"],
    )
    model = nlpstruct.train(
        ["parsing"], [sentence] * 8, [sentence], order=order, decoder=decoder, epochs=3, keep=["tagging"]
    )
    assert (next(model.annotate(sentence, "tagging")).heads == sentence.heads) == crosses


def test_a_crf_over_crossing_second_order_trees_is_refused(toy):
    with pytest.raises(UsageError, match='`order=1` or `decoder="eisner"`'):
        nlpstruct.train(["parsing"], toy(4), trainer="crf", decoder="cle", keep=["tagging"], epochs=1)


def test_a_tree_does_not_depend_on_the_other_sentences_of_its_batch(nlp):
    chance = random.Random(0)
    words = "the old man who we met in town said that prices , as ever , will rise and fall".split()  # noqa: SIM905
    sentences = [Sentence(chance.sample(words, len(words))) for _ in range(30)]
    for sentence in sentences[::3]:
        sentence.heads[2] = 9
    alone = [next(nlp.annotate(sentence, "parsing")).heads for sentence in sentences]
    assert [sentence.heads for sentence in nlp.annotate(sentences, "parsing")] == alone


def test_crossing_trees_come_best_first_and_their_roots_can_be_doubtful(nlp):
    crossing = nlpstruct.Pipeline(nlp.model, ["parsing"], decoder="cle", confidence=True)
    found = list(crossing.k_best(Sentence("A la guerre c'est comme a la guerre !".split()), 5))  # noqa: SIM905
    assert [s.score for s in found] == sorted((s.score for s in found), reverse=True)
    shuffled = [Sentence(random.Random(seed).sample(found[0].words, len(found[0]))) for seed in range(10)]
    assert min(s.confidences[s.heads.index(-1)] for s in crossing.annotate(shuffled)) < 0.9
