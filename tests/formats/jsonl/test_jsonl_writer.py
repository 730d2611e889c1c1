import json

from hypothesis import given
from hypothesis import strategies as st

from nlpstruct.document import Sentence


def test_every_layer_is_written(parsed, written, sample):
    sentences = parsed(sample)
    sentences[0].start_char = 100
    first, second = map(json.loads, written(sentences, "jsonl").splitlines())
    assert list(first) == ["source", "id", "text", "start_char", "tokens", "chunks", "frames"]
    assert first["tokens"][0] == {
        "text": "Kim",
        "start_char": 100,
        "end_char": 103,
        "lemma": "Kim",
        "upos": "PROPN",
        "xpos": "NNP",
        "feats": "Number=Sing",
        "head": 3,
        "deprel": "nsubj",
    }
    assert first["tokens"][3]["head"] is None
    it = {"start": 4, "end": 5, "text": "it", "start_char": 116, "end_char": 118}
    assert first["chunks"][2] == {"label": "NP", **it}
    verb = first["frames"][1]
    assert verb.pop("arguments")[2] == {"label": "ARG1", **it}
    assert verb == {"predicate": 3, "predicate_tokens": [3, 5], "roleset": "give_up.07"}
    assert second["chunks"] is second["frames"] is None


@given(st.lists(st.text(min_size=1) | st.sampled_from('"\\\u2028\u2029\x85é'), min_size=1))
def test_any_text_gives_one_line_of_json(written, words):
    sentence = Sentence(words, source=words[0], id=words[0])
    sentence.lemmas = sentence.xpos = words
    [line] = written([sentence], "jsonl").splitlines()
    record = json.loads(line)
    assert [(t["text"], t["lemma"], t["xpos"]) for t in record["tokens"]] == [(w, w, w) for w in words]
    assert [record["text"][t["start_char"] : t["end_char"]] for t in record["tokens"]] == words
    assert ("é" in line) == ("é" in sentence.text)
