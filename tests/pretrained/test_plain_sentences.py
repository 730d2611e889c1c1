"""Floors for the bundled models on the suite in benchmarks/plain_sentences.txt."""

import runpy
from pathlib import Path

import pytest

from nlpstruct import Frame, Sentence, Span

SUITE = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "plain_sentences.py"))
FLOORS = {"en-standard": (91, 70), "en-fast": (84, 50), "en-accurate": (92, 75)}
"""The percentage of all sentences, and of each kind. Close decisions vary by processor, so there is slack."""


def test_the_suite_is_large_and_quotes_its_own_sentences():
    cases = SUITE["read_cases"]()
    assert len({case.text for case in cases}) == len(cases) >= 300
    for case in cases:
        assert any(case.frames.values())
        for predicate, arguments in case.frames.items():
            assert all(text in case.text for text in (*predicate.split(), *(arguments or ())))


@pytest.mark.parametrize(
    ("arguments", "other_tag", "right"),
    [
        ([(0, 1, "ARG0"), (2, 3, "ARG1")], "NOUN", True),
        ([(0, 1, "ARG0"), (2, 3, "ARG2")], "NOUN", True),
        ([(0, 1, "ARG1"), (2, 3, "ARG2")], "NOUN", False),
        ([(0, 1, "ARG0")], "NOUN", False),
        ([(0, 1, "ARG0"), (2, 4, "ARG1")], "NOUN", False),
        ([(0, 1, "ARG0"), (2, 3, "ARG1")], "VERB", False),
    ],
)
def test_a_sentence_is_right_only_with_exactly_its_frames(arguments, other_tag, right):
    case = SUITE["Case"]("kind", "Kim won races .", {"won": {"Kim": ["ARG0"], "races": ["ARG1", "ARG2"]}})
    s = Sentence(case.text.split())
    s.upos = ["PROPN", "VERB", other_tag, "PUNCT"]
    frames = [Frame(s, 1, (1,), "win.01", [Span(s, *a) for a in arguments]), Frame(s, 2, (2,), "race.02")]
    assert SUITE["is_right"](case, frames) == right
    assert not SUITE["is_right"](case, frames[1:])


def test_a_bundled_model_holds_its_floor(either):
    percentages = SUITE["percentages"](either)
    overall, each_kind = FLOORS[either.model.name]
    assert percentages["all"] >= overall
    assert min(percentages.values()) >= each_kind
