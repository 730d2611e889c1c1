import random

import numpy as np
import pytest

from nlpstruct import Frame, Sentence, Span
from nlpstruct.options import TaskOptions
from nlpstruct.scoring.probabilities import Calibration
from nlpstruct.task import Run, task_class
from nlpstruct.tasks.srl import candidates
from nlpstruct.tasks.srl.syntax import Forest


def frames_of(nlp, text):
    return {frame.roleset: frame for frame in nlp(text).sentences[0].frames}


def roles(frame):
    return {argument.label: argument.text for argument in frame.arguments}


def test_particles_belong_to_the_predicate(nlp):
    frame = frames_of(nlp, "She gave the job up.")["give_up.07"]
    assert frame.predicate_tokens == (1, 4)
    assert roles(frame) == {"ARG0": "She", "ARG1": "the job"}


def test_main_verb_be_and_have(nlp):
    assert roles(frames_of(nlp, "The soup is very cold.")["be.01"]) == {
        "ARG1": "The soup",
        "ARG2": "very cold",
    }
    assert roles(frames_of(nlp, "We have two cats.")["have.03"]) == {"ARG0": "We", "ARG1": "two cats"}


def test_nouns_and_adjectives_are_predicates(nlp):
    assert {"decide.01", "happy.01"} <= set(frames_of(nlp, "I am happy with your decision."))


def test_an_unseen_verb_gets_a_frame(nlp):
    assert roles(frames_of(nlp, "They have blicked the data.")["blick.01"]) == {
        "ARG0": "They",
        "ARG1": "the data",
    }


def random_tree(chance, start, end, head, heads):
    while start < end:
        stop = end if head < 0 else chance.randint(start + 1, end)
        node = chance.randrange(start, stop)
        heads[node] = head
        random_tree(chance, start, node, node, heads)
        random_tree(chance, node + 1, stop, node, heads)
        start = stop


@pytest.mark.parametrize("seed", range(30))
def test_candidates_are_subtrees_and_runs_around_each_ancestor(seed):
    chance = random.Random(seed)
    sentence = Sentence(["w"] * 9)
    heads = sentence.heads
    random_tree(chance, 0, 9, -1, heads)
    verb = chance.randrange(9)

    def subtree(node):
        return {node}.union(*(subtree(child) for child in range(9) if heads[child] == node))

    expected, node = set(), verb
    while node >= 0:
        units = sorted([{node}, *(subtree(child) for child in range(9) if heads[child] == node)], key=min)
        runs = [set().union(*units[a:b]) for a in range(len(units)) for b in range(a + 1, len(units) + 1)]
        expected |= {(min(r), max(r) + 1) for r in runs if verb not in r and (node in r or r in units)}
        node = heads[node]
    for top in (child for child in range(verb + 1, 9) if heads[child] == verb):
        node = top
        for _ in range(2):
            if later := [child for child in range(node + 1, 9) if heads[child] == node]:
                node = later[-1]
                expected |= {
                    (min(subtree(top)), min(subtree(node))),
                    (min(subtree(node)), max(subtree(node)) + 1),
                }
    nothing = np.zeros((0, 3), np.int64)
    _, starts, ends = candidates.propose(Forest([sentence]), np.array([verb]), nothing, nothing, False)
    assert list(zip(starts, ends, strict=True)) == sorted(expected)
    _, starts, ends = candidates.propose(Forest([sentence]), np.array([verb]), nothing, nothing, True)
    focused = list(zip(starts, ends, strict=True))
    dependents = [subtree(child) for child in range(9) if heads[child] == verb]
    assert focused == sorted(set(focused)) and all(0 <= a < b <= 9 and not a <= verb < b for a, b in focused)
    assert {(min(d), max(d) + 1) for d in dependents} | {
        (verb + 1, max(d) + 1) for d in dependents if min(d) > verb
    } <= set(focused)
    _, starts, ends = candidates.propose(Forest([sentence]), np.array([verb]), nothing, nothing, True, True)
    wide = list(zip(starts, ends, strict=True))
    assert wide == sorted(set(wide)) and all(0 <= a < b <= 9 and not a <= verb < b for a, b in wide)
    ancestors, parents = {i for i in range(9) if verb in subtree(i)}, {verb, heads[verb]} - {-1}
    tops = [i for i in range(9) if heads[i] in ancestors or (heads[i] >= 0 and heads[heads[i]] in parents)]
    phrases = {(min(subtree(i)), max(subtree(i)) + 1) for i in tops if i not in ancestors}
    assert phrases | set(focused) <= set(wide)


@pytest.mark.parametrize(
    ("text", "heads", "verb", "argument"),
    [
        ("Kim bought and ate ripe figs there", [1, -1, 3, 1, 5, 3, 3], "bought", "ripe figs"),
        ("Kim bought and ate ripe figs there", [1, -1, 3, 1, 5, 1, 1], "ate", "ripe figs"),
        ("We hope to try to start to learn to row", [1, -1, 3, 1, 5, 3, 7, 5, 9, 7], "row", "We"),
        ("Take a long look inside", [-1, 3, 3, 0, 0], "Take", "look"),
    ],
)
def test_wide_candidates_reach_shared_objects_controllers_and_light_verbs_nouns(text, heads, verb, argument):
    sentence, nothing = Sentence(text.split()), np.zeros((0, 3), np.int64)
    sentence.heads, verbs = heads, np.array([sentence.words.index(verb)])
    _, starts, ends = candidates.propose(Forest([sentence]), verbs, nothing, nothing, True, True)
    assert argument in [" ".join(sentence.words[a:b]) for a, b in zip(starts, ends, strict=True)]


def test_a_sure_argument_with_a_split_label_gets_its_likeliest_role(toy):
    [sentence] = toy(1)
    state = task_class("srl").build_state(toy(30), TaskOptions(encoder=True))
    step = task_class("srl")(state).main_step
    step.erase(sentence)
    problem = step.build_problem([sentence], Run())
    scores = np.full(problem.structure.size, -50, np.float32)
    table = problem.structure.view(scores, "labels")
    table[:, 0] = 0
    table[0] = np.log([0.02, 0.35, 0.33, 0.2, 0.1])

    def labels(credit):
        step.unlabelled_credit = credit
        return problem.structure.labels(
            problem.structure.best(step.decoding_scores(problem, scores, Calibration())), "labels"
        ).tolist()

    assert not any(labels(0))
    assert labels(state["unlabelled_credit"]) == [1] + [0] * (len(table) - 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([(0, 2, "ARG0"), (1, 2, "ARG1")], "overlap"),
        ([(2, 5, "ARG0")], "covers the predicate"),
        ([(0, 1, "ARG0"), (1, 2, "ARG0")], "at most once"),
        ([(0, 1, "R-ARG0")], "needs ARG0"),
        ([(0, 1, "C-ARG1"), (1, 2, "ARG1")], "earlier ARG1"),
        ([(0, 1, "ARG4")], "no ARG4"),
    ],
)
def test_each_constraint_is_reported(arguments, cause):
    sentence = Sentence(list("abcde"))
    spans = [Span(sentence, *argument) for argument in arguments]
    sentence.frames = [Frame(sentence, 4, (4,), "see.01", spans, {"ARG0": "PAG", "ARG1": "PPT"})]
    (violation,) = task_class("srl").violations(sentence)
    assert cause in violation
