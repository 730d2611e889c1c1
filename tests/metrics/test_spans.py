import json

import pytest

from nlpstruct import formats
from nlpstruct.document import Frame, Sentence, Span
from nlpstruct.formats.columns.brackets import read_brackets
from nlpstruct.metrics import score_chunking, score_roles


def sentence(text, chunks=None, frames=None):
    """`frames` holds a (predicate, roleset, arguments...) for each frame."""
    made = Sentence(text.split())
    if chunks is not None:
        made.chunks = [Span(made, *chunk) for chunk in chunks]
    if frames is not None:
        made.frames = [
            Frame(made, predicate, (predicate,), roleset, [Span(made, *span) for span in spans])
            for predicate, roleset, *spans in frames
        ]
    return made


def counts(scores):
    return scores["correct"], scores["gold"], scores["system"]


def test_a_chunk_needs_both_ends_and_its_type():
    gold = [sentence("a b c d", [(0, 2, "NP"), (2, 3, "VP"), (3, 4, "NP")]), sentence("e"), sentence("f", [])]
    system = [
        sentence("a b c d", [(0, 1, "NP"), (2, 3, "PP"), (3, 4, "NP")]),
        sentence("e", [(0, 1, "NP")]),
        sentence("f", [(0, 1, "NP")]),
    ]
    scores = score_chunking(gold, system)
    assert (scores["precision"], scores["recall"], scores["f1"]) == pytest.approx((25, 100 / 3, 200 / 7))
    labels = {label: counts(part) for label, part in scores["labels"].items()}
    assert labels == {"NP": (1, 2, 3), "PP": (0, 0, 1), "VP": (0, 1, 0)}
    assert json.loads(json.dumps(scores)) == scores


def test_nothing_to_score_is_no_error():
    assert score_chunking([], [])["f1"] == score_roles([], [])["f1"] == 0


def test_spans_match_by_characters_when_tokens_and_sentences_differ():
    gold = [
        sentence("Hi", [(0, 1, "INTJ")], []),
        sentence("e - mail came", [(0, 3, "NP"), (3, 4, "VP")], [(3, "come.01", (0, 3, "ARG1"))]),
    ]
    system = [sentence("Hi e-mail came", [(0, 2, "NP"), (2, 3, "VP")], [(2, "come.01", (1, 2, "ARG1"))])]
    assert counts(score_chunking(gold, system)) == (1, 3, 2)
    assert counts(score_roles(gold, system)) == (1, 1, 1)


@pytest.mark.parametrize(("token", "words"), [("cannot", "can not"), ("du", "de le")])
def test_words_within_a_multiword_token_keep_their_own_places(token, words):
    gold = sentence(f"{words} ab", [(0, 1, "X"), (1, 3, "Y")])
    system = sentence(f"{words} a b", [(0, 2, "X"), (1, 4, "Y")])
    gold.extra_rows = system.extra_rows = [(0, ["1-2", token, *"________"])]
    assert counts(score_chunking([gold], [system])) == (1, 2, 2)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([(0, 1, "ARG1"), (2, 3, "C-ARG1")], (1, 1, 1)),
        ([(0, 1, "C-ARG1"), (2, 3, "C-ARG1")], (1, 1, 1)),
        ([(0, 1, "ARG1"), (1, 2, "V"), (2, 3, "C-ARG1")], (1, 1, 1)),
        ([(0, 1, "ARG1")], (0, 1, 1)),
        ([(0, 1, "ARG1"), (2, 3, "ARG1")], (0, 1, 2)),
        ([(0, 1, "ARG1"), (2, 3, "R-ARG1")], (0, 1, 2)),
    ],
)
def test_continuations_are_one_argument(arguments, expected):
    gold = sentence("a b c", frames=[(1, None, (0, 1, "ARG1"), (2, 3, "C-ARG1"))])
    assert counts(score_roles([gold], [sentence("a b c", frames=[(1, None, *arguments)])])) == expected


def test_spurious_predicates_and_unknown_or_partial_gold():
    gold = [sentence("a b c", frames=[(1, "b.01", (0, 1, "ARG0"))]), sentence("d e")]
    system = [
        sentence("a b c", frames=[(1, "b.02", (0, 1, "ARG0"), (2, 3, "ARG1")), (2, "c.01", (0, 1, "ARG0"))]),
        sentence("d e", frames=[(1, "e.01", (0, 1, "ARG0"))]),
    ]
    scores = score_roles(gold, system)
    assert counts(scores) == (1, 1, 3)
    assert (counts(scores["predicates"]), counts(scores["rolesets"])) == ((1, 1, 2), (0, 1, 2))
    assert counts(score_roles(gold, system, spurious=False)) == (1, 1, 2)
    gold[0].partial_roles = True
    assert counts(score_roles(gold, system)) == (1, 1, 1)


def read_props(path):
    for block in path.read_text().strip().split("\n\n"):
        lemmas, *columns = zip(*(row.split() for row in block.split("\n")), strict=True)
        predicates = [i for i, lemma in enumerate(lemmas) if lemma != "-"]
        spans = ([bracket[:3] for bracket in read_brackets(column)] for column in columns)
        yield sentence(
            "w " * len(lemmas), frames=[(i, None, *s) for i, s in zip(predicates, spans, strict=True)]
        )


@pytest.mark.parametrize("task", ["chunking", "srl"])
def test_counts_equal_those_of_the_shared_tasks_scripts(corpora, task):
    cases = corpora / "scorer-cases"
    sides = ("gold", "system")
    if task == "chunking":
        scores = score_chunking(*(list(formats.read(cases / f"chunking.{side}.txt")) for side in sides))
    else:
        scores = score_roles(
            *(list(read_props(cases / f"srl.{side}.props")) for side in sides), spurious=False
        )
    expected = json.loads((cases / "expected.json").read_text())[task]
    assert counts(scores) == counts(expected)
    assert round(scores["f1"], 2) == expected["f1"]
    for label, part in expected["labels"].items():
        assert counts(scores["labels"][label]) == counts(part)
