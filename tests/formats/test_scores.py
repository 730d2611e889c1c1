"""Confidences, ranks and scores in every format."""

import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import conllu
import numpy as np
import pytest

import nlpstruct
from nlpstruct import InputError, Span, formats

ROW = "{}\tw\tw\tX\t_\t_\t{}\tdep\t_\t{}\n"


def holders(s):
    return [*s.chunks, *s.frames, *(a for f in s.frames for a in f.arguments), *s.spans["entities"]]


def unrate(sentence):
    sentence.confidences = None
    for holder in holders(sentence):
        holder.confidence = None
    return sentence


def ranked(sentence, scores):
    copies = [sentence.copy() for _ in scores]
    for rank, (copy, score) in enumerate(zip(copies, scores, strict=True), 1):
        copy.rank, copy.score = rank, score
        copy.new_document &= rank == 1
        copy.new_paragraph &= rank == 1
    return copies


@pytest.mark.parametrize("format", ["conllu", "jsonl"])
def test_confidences_are_read_back(parsed, written, rated, format):
    rated.confidences = list(np.float32(rated.confidences))
    output = written(ranked(rated, [np.float32(-1.25), -30.123456]), format)
    first, second = parsed(output, format)
    assert first.confidences == [0.93, 0.1235, 1, 0, 0.85, 0.97]
    assert [h.confidence for h in holders(second)] == [0.99, 0.5, 0.98, 0.7, 0.81, 0.9, 0.4, 0.66]
    assert [(s.rank, s.score) for s in (first, second)] == [(1, -1.25), (2, -30.1235)]
    assert format == "jsonl" or written([first, second]) == output
    assert formats.losses([first, second], "jsonl") == []


def test_the_items_as_another_reader_sees_them(written, rated):
    [tokens] = conllu.parse(written([rated]))
    assert tokens[0]["misc"] == {
        "Chunk": "B-NP",
        "Roles": "3:B-ARG0,5:B-ARG0",
        "Span[entities]": "B-PER",
        "Confidence": "0.93",
        "ChunkConfidence": "0.99",
        "RolesConfidence": "3:0.81,5:0.4",
        "SpanConfidence[entities]": "0.66",
    }
    assert tokens[4]["misc"]["PredicateConfidence"] == "0.7"


def test_stale_confidences_are_removed_although_the_analysis_is_the_same(parsed, written, rated):
    [again] = parsed(written(ranked(rated, [-1.0])))
    again.chunks[0].confidence, again.score = 0.25, -2.0
    output = written([again])
    assert re.findall("ChunkConfidence=([0-9.]+)", output) == ["0.25", "0.5"]
    assert re.findall("# score = (.*)", output) == ["-2.0"]
    again.rank = again.score = None
    assert written([unrate(again)]) == written([unrate(rated)])


@pytest.mark.parametrize("notes", [("high", "low"), ("7", "nan"), ("0.50", "high")])
def test_other_tools_items_pass_through(parsed, written, notes):
    rows = "".join(ROW.format(i + 1, i, f"Confidence={note}") for i, note in enumerate(notes))
    text = f"# score = 12\n# rank = captain\n{rows}\n"
    [sentence] = parsed(text)
    assert (sentence.confidences, sentence.rank, sentence.score) == (None, None, None)
    assert written([sentence]) == text
    assert {"comments", "other MISC items"} <= set(formats.losses([sentence], "jsonl"))
    sentence.confidences, sentence.rank, sentence.score = [0.25, 0.75], 1, -3.0
    output = written([sentence])
    assert f"Confidence={notes[1]}|Confidence=0.75" in output and "# score = 12\n" in output
    [again] = parsed(output)
    assert (again.confidences, again.score) == ([0.25, 0.75], -3)


def test_k_best_output_is_valid(parsed, written, sample, rated, tmp_path):
    output = written([*ranked(parsed(sample)[0], [-1, -2, -3]), *ranked(rated, [0.5, 0.25])])
    assert (output.count("# newdoc"), output.count("# newpar"), output.count("a remark")) == (1, 1, 3)
    (tmp_path / "out.conllu").write_text(output, encoding="utf-8")
    command = [Path(sys.executable).with_name("udvalidate"), "--lang", "en", "--level", "2", "out.conllu"]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("value", ["high", 1.5, True, float("nan")])
def test_a_bad_confidence_in_json_is_named(parsed, value):
    with pytest.raises(InputError, match=r"in.txt:1: confidence should be a number from 0 to 1"):
        parsed(json.dumps({"tokens": [{"text": "a", "confidence": value}]}), "jsonl")


def test_csv_has_the_columns_only_when_they_say_something(written, rated):
    def table(sentences):
        return list(csv.DictReader(io.StringIO(written(sentences, "csv")[1:], newline="")))

    want, go = table(ranked(rated, [-1.5]))
    assert list(go.items())[-5:] == [
        ("rank", "1"),
        ("score", "-1.5"),
        ("confidence", "0.7"),
        ("ARG0 confidence", "0.4"),
        ("ARG1 confidence", ""),
    ]
    assert [a["confidence"] for a in json.loads(want["arguments"])] == [0.81, 0.9]
    assert list(table([unrate(rated)])[0])[-1] == "arguments"


def test_the_views_show_the_confidences(written, rated):
    sentences = ranked(rated, [-1.5])
    text, page = " ".join(written(sentences, "pretty").split()), written(sentences, "html")
    for part in ["(go.02) 0.70", "ARG0 0.40 Kim Lee", "[NP Kim Lee 0.99]", "Lee flat PROPN 0.12"]:
        assert part in text
    assert "rank 1, score -1.500" in text and "rank 1, score -1.500" in page
    tooltips = {float(figure) for figure in re.findall(r"confidence ([0-9.]+)", page)}
    assert tooltips == {round(p, 2) for p in [*rated.confidences, *(h.confidence for h in holders(rated))]}
    assert ">flat 0.12<" in page and ">nsubj<" in page
    assert page.count("opacity:") == 4


def test_losses(rated):
    sentences = ranked(rated, [-1.0])
    new = {"confidences", "confidences of arcs and chunks", "span layers", "ranks and scores"}
    lost = {to: new.intersection(formats.losses(sentences, to)) for to in ("conllu", "spacy", "csv", "props")}
    assert lost == {
        "conllu": set(),
        "spacy": {"ranks and scores"},
        "csv": {"confidences of arcs and chunks", "span layers"},
        "props": {"confidences", "span layers", "ranks and scores"},
    }


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"confidences": [0.5]}, "6 words but 1 confidences"),
        ({"confidences": [float("nan")] * 6}, "nan is not a number from 0 to 1"),
        ({"chunks": [Span(None, 0, 1, "NP", 93)]}, "93 is not a number"),
        ({"partial_chunks": [None]}, "6 words but 1 partial_chunks"),
        ({"partial_chunks": ["NP"] * 6}, "'NP' is not a chunk tag"),
        ({"spans": {"entities": [Span(None, 5, 7, "X")]}}, "outside the 6 words"),
        ({"spans": {"entities": [(0, 1)]}}, "list of Spans"),
        ({"spans": {"": []}}, "needs a name"),
        ({"rank": 0}, "whole number from 1"),
        ({"score": 1.0}, "no rank"),
        ({"rank": 1, "score": float("-inf")}, "finite"),
    ],
)
def test_values_from_python_are_checked(rated, fields, cause, tmp_path):
    vars(rated).update(fields)
    with pytest.raises(InputError, match=cause):
        nlpstruct.write([rated], tmp_path / "out.jsonl")
