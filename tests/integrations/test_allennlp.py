import json

import pytest
import spacy

from nlpstruct import ModelError
from nlpstruct.integrations.allennlp import Predictor

SLEPT = {
    "verbs": [{"verb": "slept", "description": "[ARG0: Kim] [V: slept] .", "tags": ["B-ARG0", "B-V", "O"]}],
    "words": ["Kim", "slept", "."],
}


@pytest.fixture(scope="module")
def predictor():
    return Predictor.from_path("en-standard", cuda_device=-1)


def test_the_four_methods_and_the_command_agree(predictor, cli):
    assert (
        predictor.predict(sentence="Kim slept.")
        == predictor.predict_json({"sentence": "Kim slept."})
        == SLEPT
    )
    assert predictor.predict_tokenized(["Kim", "slept", "."]) == SLEPT
    batch = predictor.predict_batch_json([{"sentence": text} for text in ("", "Oh!", "Kim\n\nslept.")])
    assert batch == [{"verbs": [], "words": []}, {"verbs": [], "words": ["Oh", "!"]}, SLEPT]
    assert json.loads(cli("tag", "--to", "allennlp", stdin=b"Kim slept.").out) == SLEPT


def test_every_verb_and_auxiliary_has_an_entry_and_no_noun_has(predictor):
    will, give = predictor.predict("They will give the investigation up.")["verbs"]
    assert will["description"] == "They [V: will] give the investigation up ."
    assert give["tags"] == ["B-ARG0", "B-ARGM-MOD", "B-V", "B-ARG1", "I-ARG1", "O", "O"]


def test_an_input_is_one_sentence(predictor):
    assert predictor.predict("Kim slept. Lee left.")["words"] == ["Kim", "slept", ".", "Lee", "left", "."]


def test_an_archive_gets_advice():
    with pytest.raises(ModelError, match="name an nlpstruct model instead"):
        Predictor.from_path("srl-model.tar.gz")


def test_the_rest_of_allennlps_interface():
    predictor = Predictor.from_path("en-standard", frozen=True, import_plugins=False, overrides={})
    words = [token.text for token in spacy.blank("en")("The  crew \n rowed.")]
    prediction = predictor.predict_tokenized(words)
    [verb] = prediction["verbs"]
    assert (prediction["words"], verb["tags"]) == (words, ["B-ARG0", "I-ARG0", "I-ARG0", "O", "B-V", "O"])
    assert (
        predictor.make_srl_string(["We", "all", "row"], ["B-ARG0", "I-ARG0", "B-V"])
        == "[ARG0: We all] [V: row]"
    )
    line = predictor.dump_line(prediction)
    assert line.endswith("}\n") and predictor.load_line(line) == prediction
