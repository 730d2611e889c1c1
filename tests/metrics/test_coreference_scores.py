"""The reference is scorch, which follows the CoNLL-2012 scorer."""

import random

import pytest
from scorch import scores as scorch

from nlpstruct import Mention, Referent, Sentence
from nlpstruct.metrics.coreference import CoreferenceMetric, cluster_scores


def clusters(rng):
    chains = {}
    for mention in rng.sample(range(40), 28):
        chains.setdefault(rng.randrange(9), set()).add(mention)
    return [frozenset(chain) for chain in chains.values() if len(chain) > 1]


@pytest.mark.parametrize("seed", range(20))
def test_the_scores_are_those_of_scorch(seed):
    rng = random.Random(seed)
    gold, system = clusters(rng), clusters(rng)
    for name, scores in cluster_scores(gold, system).items():
        expected = getattr(scorch, name)(list(map(set, gold)), list(map(set, system)))
        assert [scores[key] / 100 for key in ("recall", "precision", "f1")] == pytest.approx(expected)


def document(chains, referents=()):
    sentence = Sentence(["Ola", "met", "Tom", "and", "she", "told", "him", "that", "it", "rained"])
    sentence.new_document = True
    sentence.mentions = [Mention(sentence, word, word + 1, chain=chain) for word, chain in chains.items()]
    for mention in sentence.mentions:
        if mention.text in referents:
            mention.referent = Referent(referents[mention.text], 0, 3)
    return [sentence]


GOLD = document({0: 1, 2: 2, 4: 1, 6: 2})


def test_chains_do_not_join_documents():
    system = document({0: 1, 2: 2, 4: 1, 6: 2}) + document({0: 2, 2: 1, 4: 2, 6: 1})
    assert CoreferenceMetric().scores(GOLD + document({0: 1, 2: 2, 4: 1, 6: 2}), system)["conll"] == 100


@pytest.mark.parametrize(
    ("chains", "referents", "expected"),
    [
        ({0: 1, 2: 2, 4: 1, 6: 2}, {}, (100, 100)),
        ({0: 1, 2: 2, 4: 1, 6: 2}, {"she": "Ola"}, (100, 50)),
        ({0: 1, 2: 2, 4: 1, 6: 1}, {"she": "Ola", "him": "Ola"}, (50, 50)),
        ({0: 1, 2: 2, 4: 1, 8: 2}, {"she": "Ola", "it": "Tom"}, (50, 50)),
    ],
    ids=["no referents", "one withheld", "one wrong", "one that refers to nothing"],
)
def test_the_precision_and_recall_of_pronouns(chains, referents, expected):
    scores = CoreferenceMetric().scores(GOLD, document(chains, referents))["pronouns"]
    assert (scores["precision"], scores["recall"]) == expected
