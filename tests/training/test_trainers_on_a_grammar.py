"""Every trainer learns every task on an ambiguous grammar, which a weak trainer does not."""

import random

import pytest

import nlpstruct
from nlpstruct import Frame, Sentence, Span

pytestmark = pytest.mark.slow

# These are nouns and verbs alike, and nouns form compounds, so only the context tells them apart.
WORDS = ["guard", "cook", "watch", "train", "judge", "guide"]
# A phrase with "with" belongs to the verb if its noun is a tool, and otherwise to the object.
TOOLS, POSSESSIONS = ["hammer", "whistle", "rope"], ["beard", "limp", "hat", "scar", "cough", "cape"]
# These verbs' subjects are no agents.
EXPERIENCED = {"watch"}


def ambiguous_sentence(rng):
    """Return a sentence such as "The [train] cook[s] watch[es] [the] [guard] judge[s] [with a rope] ."."""
    rows, chunks = [], []

    def noun_phrase(noun, determiner, relation):
        start = len(rows)
        words = [(determiner, "DET", "DT", "det")] if determiner else []
        if noun.removesuffix("s") in WORDS and rng.random() < 0.35:
            words.append((rng.choice(WORDS), "NOUN", "NN", "compound"))
        head = start + len(words)
        rows.extend([word, upos, xpos, head, label] for word, upos, xpos, label in words)
        rows.append([noun, "NOUN", "NNS" if noun.endswith("s") else "NN", None, relation])
        chunks.append((start, len(rows), "NP"))
        return start, head

    _, subject = noun_phrase(rng.choice(WORDS) + "s", rng.choice(["the", None]), "nsubj")
    verb, lemma = len(rows), rng.choice(WORDS)
    rows.append([lemma, "VERB", "VBP", -1, "root"])
    chunks.append((verb, verb + 1, "VP"))
    plural = rng.choice(["s", ""])
    start, head = noun_phrase(rng.choice(WORDS) + plural, None if plural else "a", "obj")
    rows[subject][3] = rows[head][3] = verb
    labels = ("ARG1", "ARG2") if lemma in EXPERIENCED else ("ARG0", "ARG1")
    roles = [[0, verb, labels[0]], [start, len(rows), labels[1]]]
    if rng.random() < 0.7:
        preposition, noun = len(rows), rng.choice(TOOLS + POSSESSIONS)
        rows.append(["with", "ADP", "IN", preposition + 2, "case"])
        chunks.append((preposition, preposition + 1, "PP"))
        noun_phrase(noun, "a", "obl" if noun in TOOLS else "nmod")
        rows[-1][3] = verb if noun in TOOLS else head
        if noun in TOOLS:
            roles.append([preposition, len(rows), "ARGM-MNR"])
        else:
            roles[1][1] = len(rows)
    rows.append([".", "PUNCT", ".", verb, "punct"])
    words, *columns = map(list, zip(*rows, strict=True))
    s = Sentence(words, " ".join(words))
    s.upos, s.xpos, s.heads, s.deprels = columns
    s.lemmas = [word.removesuffix("s") for word in words]
    s.feats = ["Number=Plur" if tag == "NNS" else "" for tag in s.xpos]
    s.chunks = [Span(s, *chunk) for chunk in chunks]
    s.frames = [Frame(s, verb, (verb,), f"{lemma}.01", [Span(s, *role) for role in roles])]
    return s


def scores_with(**options):
    rng = random.Random(0)
    train, test = ([ambiguous_sentence(rng) for _ in range(count)] for count in (150, 100))
    scores = nlpstruct.evaluate(
        nlpstruct.train("chunking,srl", train, epochs=4, folds=2, **options), test
    ).scores
    tagging = (scores["tagging"][key] for key in ("upos", "lemmas", "feats"))
    return min(tagging), scores["chunking"]["f1"], scores["parsing"]["las"], scores["srl"]["f1"]


@pytest.mark.parametrize("trainer", ["ibt", "local", "crf", "m3n", "maxendnet", "softmax"])
def test_every_task_learns_with_every_trainer(trainer):
    options = {"trainer": "local", "scores": trainer} if trainer == "softmax" else {"trainer": trainer}
    assert min(scores_with(**options)) > 95


def test_a_weak_trainer_fails():
    # With so small a C no margin is ever met, and the weights are little more than counts.
    assert min(scores_with(trainer="m3n", c=1e-6)) < 80
