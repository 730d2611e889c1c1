"""What is unknown stays unknown in every format."""

import json

import pytest

from nlpstruct import Frame, InputError, Sentence, Span, formats

TAGS = [None, "B-NP", None, "O", "U-VP", None, None]


def partly_chunked():
    sentence = Sentence(list("abcdefg"))
    sentence.partial_chunks = list(TAGS)
    return sentence


@pytest.mark.parametrize("format", ["conllu", "jsonl", "conll2000"])
def test_partial_chunks_are_read_back(parsed, written, format):
    sentence, unknown, empty = partly_chunked(), Sentence(["a", "b"]), Sentence(["a", "b"])
    sentence.frames, empty.chunks = [Frame(sentence, 0, (0,), None)], []
    copies = parsed(written([unknown, sentence, empty], format), None)
    assert [(s.chunks, s.partial_chunks) for s in copies] == [(None, None), (None, TAGS), ([], None)]
    assert "partial chunks" not in formats.losses(copies, format)
    assert "partial chunks" in formats.losses(copies, "spacy")
    copies[1].chunks = [Span(copies[1], 1, 3, "NP")]
    again = parsed(written(copies, format), format)[1]
    assert (again.chunks, again.partial_chunks) == (copies[1].chunks, None)


def test_two_columns_that_are_mostly_open(parsed):
    [sentence] = parsed("".join(f"w {tag or '_'}\n" for tag in TAGS), None)
    assert (sentence.partial_chunks, any(sentence.xpos)) == (TAGS, False)


def test_a_word_without_a_chunk_item_is_open(parsed, written):
    notes = ["Chunk=B-NP", "_", "Chunk=_"]
    text = "".join(f"{i}\tw" + "\t_" * 7 + f"\t{note}\n" for i, note in enumerate(notes, 1)) + "\n"
    [sentence] = parsed(text)
    assert (sentence.chunks, sentence.partial_chunks) == (None, ["B-NP", None, None])
    assert written([sentence]) == text


@pytest.mark.parametrize(
    "row",
    [
        {
            "tokens": ["The", "old", "zoo", "bought", "food"],
            "chunks": [{"label": "NP", "start": 0, "end": 3}, {"label": "NP", "start": 4, "end": 5}],
        },
        {
            "text": "The old zoo bought food",
            "chunks": [{"label": "NP", "start": 0, "end": 11}, {"label": "NP", "start": 19, "end": 23}],
        },
    ],
)
def test_listed_chunks_can_leave_the_rest_open(parsed, nlp, row):
    [sentence] = parsed(json.dumps(row | {"partial_chunks": True}), "jsonl", split=nlp.split)
    assert (sentence.chunks, sentence.partial_chunks) == (None, ["B-NP", "I-NP", "E-NP", None, "S-NP"])


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"partial_chunks": ["O"]}, "2 tokens but 1"),
        ({"partial_chunks": ["NP", None]}, "not a chunk tag"),
        ({"partial_chunks": "yes"}, "should be a list"),
        ({"partial_chunks": ["O", None], "chunks": [{"label": "X", "start": 0, "end": 1}]}, "should be null"),
        ({"partial_chunks": True, "chunks": [{"label": "X", "start": 0, "end": 1}] * 2}, "overlaps"),
        ({"root": 2}, "root should be a token"),
    ],
)
def test_bad_partial_annotation_is_named(parsed, keys, cause):
    with pytest.raises(InputError, match=f"in.txt:1: .*{cause}"):
        parsed(json.dumps({"tokens": ["a", "b"], **keys}), "jsonl")


@pytest.mark.parametrize("format", ["conllu", "jsonl"])
@pytest.mark.parametrize(
    ("heads", "labels"),
    [
        ([1, None, None], [None, None, "obj"]),
        ([None, -1, None], ["nsubj", None, None]),
        ([None, -1, 1], [None, "root", None]),
        ([None, None, None], ["nsubj", None, "obj"]),
    ],
)
def test_partial_trees_and_roles_are_read_back(parsed, written, format, heads, labels):
    s = Sentence(["Kim", "ate", "figs"])
    s.heads, s.deprels = heads, labels
    s.frames, s.partial_roles = [Frame(s, 1, (1,), None, [Span(s, 2, 3, "ARG1")])], True
    [again] = parsed(written([s], format), format)
    assert (again.heads, again.deprels, again.frames, again.partial_roles) == (heads, labels, s.frames, True)


def test_the_views_show_known_tags(written):
    assert "a/_ b/B-NP c/_ d/O" in written([partly_chunked()], "pretty")
    assert written([partly_chunked()], "html").count('class="n-span"') == 3
