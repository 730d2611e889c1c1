import io
import json

import pytest

from nlpstruct import InputError, formats, output

TEXT = "Hi. The zoo bought 🦒 food."


@pytest.fixture
def read(nlp):
    def read(*rows, **choices):
        text = "\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows)
        return list(
            formats.parse(formats.Source("data", text), formats.ReadOptions(split=nlp.split, **choices))
        )

    return read


def roles(sentences):
    return [(f.text, [(a.label, a.text) for a in f.arguments]) for s in sentences for f in s.frames]


def test_our_own_output_reads_back(read, nlp):
    sentences = nlp('Intro\n\n"Kim\u2028gave it up," said Lee. Go!').sentences
    stream = io.StringIO()
    output.write(sentences, stream, "jsonl")
    again = read(stream.getvalue())
    assert [(s.text, s.tokens, s.heads, s.chunks, s.frames) for s in again] == [
        (s.text, s.tokens, s.heads, s.chunks, s.frames) for s in sentences
    ]


@pytest.mark.parametrize(
    "shape",
    [
        {"frames": [{"predicate": [12, 18], "arguments": [[19, 25, "WHAT"], [3, 12, "WHO"]]}]},
        {"label": [[4, 11, "WHO"], [12, 18, "V"], [19, 25, "WHAT"]]},
        {
            "entities": [
                {"id": i, "label": "X", "start_offset": start, "end_offset": end}
                for i, (start, end) in enumerate([(12, 18), (4, 11), (19, 25)])
            ],
            "relations": [
                {"from_id": 0, "to_id": 1, "type": "WHO"},
                {"from_id": 0, "to_id": 2, "type": "WHAT"},
            ],
        },
        {
            "spans": [],
            "tokens": [{"text": "ignored"}],
            "relations": [
                {"head_span": {"start": 12, "end": 18}, "child_span": {"start": a, "end": b}, "label": label}
                for a, b, label in [(4, 11, "WHO"), (19, 25, "WHAT")]
            ],
        },
    ],
)
def test_character_offsets_land_on_words(read, shape, caplog):
    sentences = read({"text": TEXT, **shape})
    assert [len(sentence.frames) for sentence in sentences] == [0, 1]
    assert roles(sentences) == [("bought", [("WHO", "The zoo"), ("WHAT", "🦒 food")])]
    assert "misses" not in caplog.text


def test_a_span_that_cuts_a_word_is_reported(read, caplog):
    sentences = read("", {"text": TEXT, "label": [[5, 10, "WHO"], [12, 18, "V"]]})
    assert roles(sentences) == [("bought", [("WHO", "The zoo")])]
    assert "data:2: WHO 'he zo' at 5-10 misses the word boundaries" in caplog.text


def test_a_frame_joins_the_sentences_that_it_crosses(read):
    (sentence,) = read({"text": TEXT, "label": [[0, 2, "HOW"], [12, 18, "V"]]})
    assert sentence.text == TEXT


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('{"text": "cut', "not JSON"),
        ({"text": 3}, "text should be a string"),
        ({"text": TEXT, "label": [[4, 99, "V"]]}, "covers no word"),
        ({"text": TEXT, "label": [[4, 11, "ARG0"]]}, "label V"),
        ({"text": TEXT, "spans": [{"start": 22, "end": 26, "text": "food", "label": "V"}]}, "code points"),
        ({"text": "x a", "tokens": [{"text": "a", "start_char": 0, "end_char": 1}]}, "not the token"),
        ({"tokens": [{"text": "a", "head": 5}]}, "head 5"),
        ({"tokens": [{"text": "a", "head": 1}, {"text": "b", "head": 0}]}, "cycle"),
        ({"tokens": ["a"], "chunks": [{"label": "NP", "start": 0, "end": 2}]}, "outside"),
        ({"tokens": ["a"], "frames": [{"predicate": 0}, {"predicate": 0}]}, "same predicate"),
    ],
)
def test_a_bad_line_is_named_or_skipped(read, row, cause):
    rows = [{"text": "Fine.", "id": 1}, row, {"tokens": ["Fine", "too"]}]
    with pytest.raises(InputError, match=f"data:2: .*{cause}"):
        read(*rows)
    assert len(read(*rows, skip_bad=True)) == 2
