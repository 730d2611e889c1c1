import io
import subprocess
import sys
from itertools import combinations
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import nlpstruct
from nlpstruct import Frame, InputError, Sentence, Span, output

STORY = (Path(__file__).parents[2] / "examples" / "story.txt").read_text()
PIECES = [
    *STORY.split(),
    *"\n\r\t .!?\"'(-#_|\u2028\x85\xa0\ufeff\u200b\u0301",
    "\n\n",
    "don't",
    "👍🏽",
    "[/red]",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=40).flatmap(
    lambda pieces: st.sampled_from([" ".join(pieces), "".join(pieces)])
)


def analysis(document):
    return [(s.tokens, s.chunks, s.frames) for s in document.sentences]


def test_who_did_what_to_whom(nlp):
    (sentence,) = nlp("Kim gave Lee a book.").sentences
    (frame,) = sentence.frames
    assert frame.roleset == "give.01"
    assert [(a.label, a.text) for a in frame.arguments] == [
        ("ARG0", "Kim"),
        ("ARG2", "Lee"),
        ("ARG1", "a book"),
    ]
    assert [(t.lemma, t.head, t.deprel) for t in sentence.tokens[:2]] == [
        ("Kim", 1, "nsubj"),
        ("give", None, "root"),
    ]
    assert [(chunk.label, chunk.text) for chunk in sentence.chunks[:2]] == [("NP", "Kim"), ("VP", "gave")]


@settings(max_examples=150)
@given(texts)
def test_any_text_gets_a_legal_analysis_with_true_offsets(nlp, text):
    sentences = nlp(text).sentences
    tokens = [token for sentence in sentences for token in sentence.tokens]
    assert all(text[token.start_char : token.end_char] == token.text for token in tokens)
    assert "".join(t.text for t in tokens) == "".join(
        text.replace("\ufeff", "").replace("\u200b", "").split()
    )
    for sentence in sentences:
        assert None not in [*sentence.heads, *sentence.deprels, *sentence.upos, *sentence.lemmas]
        assert not [v for name in nlp.tasks for v in nlp.model.task(name).violations(sentence)]
        for span in [*sentence.chunks, *(a for frame in sentence.frames for a in frame.arguments)]:
            assert text[span.start_char : span.end_char] == span.text


def test_output_passes_the_validator(nlp, tmp_path):
    awkward = "I can't\u00a0go — cafe\u0301 #1 _ 👍🏽!\r\nShe'd've\u2028gone\u200bthere.\n\n\x1b[1m | \u0301"
    stream = io.StringIO()
    output.write((s for document in nlp.pipe([STORY, awkward]) for s in document.sentences), stream, "conllu")
    (tmp_path / "out.conllu").write_text(stream.getvalue(), encoding="utf-8")
    command = [
        Path(sys.executable).with_name("udvalidate"),
        "--lang",
        "en",
        "--level",
        "2",
        tmp_path / "out.conllu",
    ]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr


def test_a_batch_changes_no_member(nlp):
    batch = [STORY, "", "🙂", " \n", "Dogs bark", STORY[:90]]
    assert [analysis(document) for document in nlp.pipe(batch)] == [analysis(nlp(text)) for text in batch]


def test_only_the_tasks_asked_for_run():
    (sentence,) = nlpstruct.load(tasks=["chunking"])("Dogs bark.").sentences
    assert sentence.chunks
    assert sentence.frames is None
    assert set(sentence.heads) == {None}


def test_eisner_gives_no_crossing_arcs():
    for sentence in nlpstruct.load(tasks="parsing", decoder="eisner")(" ".join(reversed(STORY.split()))):
        arcs = sorted(sorted(arc) for arc in enumerate(sentence.heads))
        assert not any(a < c < b < d for (a, b), (c, d) in combinations(arcs, 2))


def test_kept_annotation_stands_and_its_gaps_are_filled(nlp):
    given = Sentence(["Kim", "gave", "Lee", "a", "book"])
    given.upos[4], given.xpos[0], given.heads[1] = "VERB", "MY-TAG", 4
    given.frames, given.partial_roles = [Frame(given, 1, (1,), "give.01", [Span(given, 2, 4, "ARG0")])], True
    (sentence,) = nlp.annotate([given], keep=["tagging", "parsing", "srl"])
    assert (sentence.upos[4], sentence.xpos[4][:2], sentence.xpos[0], sentence.heads[1]) == (
        "VERB",
        "VB",
        "MY-TAG",
        4,
    )
    assert [a.text for a in sentence.frames[0].arguments if a.label == "ARG0"] == ["Lee a"]
    assert not [v for name in nlp.tasks for v in nlp.model.task(name).violations(sentence)]
    assert given.heads.count(None) == 4


def test_annotation_that_no_tree_fits_is_named(nlp):
    given = Sentence(["a", "b", "c"], source="two-roots.conllu", line=7)
    given.heads[:2] = -1, -1
    with pytest.raises(InputError, match=r"two-roots\.conllu:7: .* the tree has 2 roots"):
        list(nlp.annotate([Sentence(["Fine"]), given], keep=["parsing"]))


def test_very_long_input_stays_bounded(nlp, caplog):
    assert max(map(len, nlp("and the dog ran " * 300).sentences)) <= 40
    assert "runs on" in caplog.text
    whole, refused = nlp.annotate([Sentence(["very"] * 600), Sentence(["very"] * 1001)])
    assert (whole.heads.count(-1), set(refused.heads)) == (1, {None})
    assert "1,001 words" in caplog.text
