import json

import pytest

from nlpstruct import InputError, Sentence, Span


def texts(sentence):
    return {name: [(s.label, s.text) for s in spans] for name, spans in sentence.spans.items()}


def rows(*notes):
    return "".join(f"{i}\tw{i}" + "\t_" * 7 + f"\t{note}\n" for i, note in enumerate(notes, 1)) + "\n"


@pytest.mark.parametrize("format", ["conllu", "jsonl"])
def test_layers_are_read_back(parsed, written, format):
    s = Sentence(["Kim", "Lee", "Ada", "left"])
    s.spans = {
        "entities": [Span(s, 0, 2, "PER"), Span(s, 2, 3, "PER")],
        "a|b =c]": [Span(s, 1, 4, "x|y=z w", 0.5)],
        "none": [],
    }
    again, plain = parsed(written([s, Sentence(["Hi"])], format), format)
    assert (again.spans, again.spans["a|b =c]"][0].confidence, plain.spans) == (s.spans, 0.5, {})


def test_a_word_without_the_item_is_outside(parsed, written):
    text = rows("_", "Span[e]=B-PER|Note=1", "Span[e]=I-PER")
    [sentence] = parsed(text)
    assert texts(sentence) == {"e": [("PER", "w2 w3")]}
    assert written([sentence]) == text
    sentence.spans["e"].pop()
    assert written([sentence]) == rows("Span[e]=O", "Note=1|Span[e]=O", "Span[e]=O")
    sentence.spans = {}
    assert written([sentence]) == rows("_", "Note=1", "_")


@pytest.mark.parametrize("note", ["Span[e]=PER", "Span[e]=", "Span[e]=O|Span[e]=B-X"])
def test_a_bad_item_is_named(parsed, note):
    with pytest.raises(InputError, match=r"in.txt:2: MISC: .*Span\[e\]"):
        parsed(rows("_", note))


def test_overlapping_spans(parsed, written):
    s = Sentence(["Bank", "of", "Oslo"])
    s.spans = {"entities": [Span(s, 0, 3, "ORG"), Span(s, 2, 3, "LOC")]}
    with pytest.raises(InputError, match=r"overlapping spans of 'entities'.*jsonl"):
        written([s])
    assert parsed(written([s], "jsonl"), "jsonl")[0].spans == s.spans
    shown = " ".join(written([s], "pretty").split())
    assert shown.endswith("entities [ORG Bank of Oslo] entities Bank of [LOC Oslo]")
    assert written([s], "html").count(">entities<") == 2


def test_a_span_of_characters_keeps_its_sentence_whole(parsed, nlp):
    text = "We saw Stop! It Is Late there. It was long."
    assert len(nlp.split(text)) == 3
    line = json.dumps({"text": text, "spans": {"titles": [{"start": 7, "end": 23}, [0, 2, "WHO"]]}})
    first, second = parsed(line, "jsonl", split=nlp.split)
    assert texts(first) == {"titles": [("WHO", "We"), ("SPAN", "Stop! It Is Late")]}
    assert (second.spans, second.frames) == ({"titles": []}, None)


@pytest.mark.parametrize(
    ("spans", "cause"),
    [({"e": 3}, "should be a list"), ({"": []}, "empty"), ({"e": [{"start": 0, "end": 2}]}, "outside")],
)
def test_a_bad_layer_is_named(parsed, spans, cause):
    with pytest.raises(InputError, match=f"in.txt:1: .*{cause}"):
        parsed(json.dumps({"tokens": ["a"], "spans": spans}), "jsonl")
