"""`en-large`. No test downloads its encoder, so those that run it need that in Hugging Face's cache."""

import pytest

import nlpstruct
from nlpstruct import ModelError
from nlpstruct.model import Model


@pytest.fixture(scope="module")
def large():
    try:
        return nlpstruct.load("en-large", confidence=True)
    except ModelError as error:
        if "HF_HUB_OFFLINE" not in str(error):
            raise
        pytest.skip("run `nlpstruct tag -m en-large` once, to download its encoder")


def test_the_model_is_small_and_its_card_credits_the_encoder():
    card = Model.open("en-large").card
    assert card.with_suffix(".model").stat().st_size < 20e6
    assert all(name in card.read_text("utf-8") for name in ("CC BY-SA 4.0", "RoBERTa large", "MIT"))


@pytest.mark.slow
def test_a_plain_sentence(large):
    [sentence] = large("Kim gave Lee a book.").sentences
    assert sentence.deprels == ["nsubj", "root", "iobj", "det", "obj", "punct"]
    assert repr(sentence.frames) == "[<Frame give.01 ARG0='Kim' ARG2='Lee' ARG1='a book'>]"


@pytest.mark.slow
def test_the_first_word_of_a_short_sentence(large):
    texts = ["Kim slept.", "Anna left.", "Dan left.", "Kim saw the man with a telescope.", "He left."]
    assert [large(text).sentences[0].upos[0] for text in texts] == [*["PROPN"] * 4, "PRON"]


def test_the_weights_still_fit_the_features(large, corpora):
    gold = nlpstruct.read(corpora / "ud-english-ewt" / "en_ewt-ud-dev.conllu")[::5]
    scores = nlpstruct.evaluate(large, gold).scores
    assert scores["tagging"]["upos"] > 97 and scores["parsing"]["las"] > 92
    assert scores["parsing"]["confidence"]["arcs"]["calibration_error"] < 0.03
