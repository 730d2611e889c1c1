import numpy as np
import pytest

from nlpstruct import Sentence
from nlpstruct.scoring import Block, Items, LinearScorer, Problem, code, word_table
from nlpstruct.structures import Choice

SENTENCES = [Sentence("a b a c".split()), Sentence("b a".split())]  # noqa: SIM905


def problem_for(sentences, labels=1, **fields):
    table = word_table(sentences)
    items = Items.of(table, {"here": np.arange(len(table)), **{k: np.array(v) for k, v in fields.items()}})
    return Problem(Choice(np.arange(len(table) + 1), labels), {"options": items})


def learn(scorer, problem, part):
    where, values = scorer.gradient(problem, np.array([part]), np.ones(1, np.float32))
    scorer.weights[where] += values


def shared_features(templates, part, labels=1, **fields):
    """How many features each part has in common with `part`."""
    scorer = LinearScorer({"options": Block({"all": templates}, labels, bits=20)})
    problem = problem_for(SENTENCES, scorer.blocks["options"].labels, **fields)
    learn(scorer, problem, part)
    return scorer.score(problem).tolist()


def test_a_template_fires_where_all_its_atoms_agree():
    assert shared_features(["bias"], 0) == [1] * 6
    assert shared_features(["here.word"], 0) == [1, 0, 1, 0, 0, 1]
    assert shared_features(["here.word + here[-1].word"], 2) == [0, 0, 1, 0, 0, 1]
    assert shared_features(["here.word + size"], 0, size=[7, 7, 8, 8, 7, 7]) == [1, 0, 0, 0, 0, 1]


def test_templates_never_look_into_the_next_sentence():
    assert shared_features(["here[1].word"], 0) == [1, 0, 0, 0, 0, 0]
    assert shared_features(["here[1].word"], 3) == [0, 0, 0, 1, 0, 1]


def test_a_pointer_to_nothing_is_a_value_of_its_own():
    assert shared_features(["head.word"], 0, head=[-1, 0, 2, -1, 5, 99]) == [1, 0, 0, 1, 0, 1]


def test_each_fires_once_for_every_bit():
    sets = [0b1011, 0b0011, 0b0100, 0, 0b1000, -1]
    assert shared_features(["each(set)"], 0, set=sets) == [3, 2, 0, 0, 1, 3]


def test_labels_share_the_weights_of_their_facets():
    assert shared_features(["bias"], 0, labels=[["x", "y"], ["x"], ["z"]])[:3] == [2, 1, 0]


def test_scoring_is_the_transpose_of_the_gradient():
    rng = np.random.default_rng(0)
    sentences = [Sentence([str(word) for word in rng.choice(list("abcdefg"), 50)]) for _ in range(3)]
    problem = problem_for(sentences, 3, set=rng.integers(0, 64, 150))
    block = Block({"all": ["here.word + here[1].word", "here.word + each(set)"]}, [[0], [0, 1], [2]], bits=6)
    scorer = LinearScorer({"options": block}, rng.normal(size=block.size).astype(np.float32))
    amounts, gradient = rng.normal(size=450).astype(np.float32), np.zeros(block.size, np.float32)
    where, values = scorer.gradient(problem, np.arange(450), amounts)
    gradient[where] = values
    assert gradient @ scorer.weights == pytest.approx(amounts @ scorer.score(problem), rel=1e-3)


def test_hashes_are_part_of_the_model_format():
    scorer = LinearScorer({"options": Block({"all": ["here.shape + here[-1].suffix2", "each(set)"]}, 1, 22)})
    problem = problem_for([Sentence(["Café’s"])], set=[5])
    learn(scorer, problem, 0)
    assert code("123456789") == 0xCBF43926  # The published check value of CRC-32.
    assert np.flatnonzero(scorer.weights).tolist() == [2246113, 3090405, 3607718]


def test_an_unknown_atom_is_named():
    with pytest.raises(ValueError, match=r"here\.colour"):
        shared_features(["here.colour"], 0)


@pytest.mark.parametrize("labels", [1, 3, 16, 37])
def test_quantised_weights_score_as_the_floats_that_they_stand_for(labels):
    rng = np.random.default_rng(labels)
    problem = problem_for(
        [Sentence([str(w) for w in rng.integers(0, 9, 70)])] * 2, labels, set=rng.integers(0, 64, 140)
    )
    facets = 1 if labels == 1 else [[label, "all"] for label in range(labels)]
    block = Block({"all": ["here.word + each(set)", "here.form + here[-2].form", "set"]}, facets, bits=5)
    packed = LinearScorer({"options": block}, rng.normal(size=block.size).astype(np.float32)).quantised()
    assert packed.score(problem) == pytest.approx(packed.pruned(0).score(problem), abs=1e-4)
