import pytest

import nlpstruct
from nlpstruct import Frame, Span
from nlpstruct.task import Run


@pytest.fixture(scope="module")
def models(toy):
    options = {"epochs": 3, "keep": "tagging,parsing"}
    return [
        nlpstruct.train("srl", toy(300), candidates=kind, **options) for kind in ("dependencies", "shortlist")
    ]


def test_a_shortlist_has_fewer_candidates_and_gives_the_same_roles(models, toy):
    counts = []
    for nlp in models:
        found = list(nlp.annotate(toy(30, 1), keep="tagging,parsing"))
        assert [s.frames for s in found] == [s.frames for s in toy(30, 1)]
        step = nlp.model.task("srl").main_step
        for sentence in found:
            step.erase(sentence)
        counts.append(len(step.build_problem(found, Run()).items["labels"]))
    assert counts[1] < counts[0]


def test_a_given_argument_is_never_pruned(models, toy):
    [sentence] = toy(1)
    verb, odd = sentence.frames[0].predicate, Span(sentence, 0, 1, "ARG1")
    sentence.frames, sentence.partial_roles = [Frame(sentence, verb, (verb,), None, [odd])], True
    [found] = models[1].annotate([sentence], keep="tagging,parsing,srl")
    assert odd in found.frames[0].arguments
