"""What holds for each bundled model."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nlpstruct

STORY = (Path(__file__).parents[2] / "examples" / "story.txt").read_text("utf-8")
MEGABYTES = {"en-standard": 18, "en-fast": 15, "en-accurate": 36}
DEV_FLOORS = {"en-standard": (96.3, 88.5), "en-fast": (95.9, 86.0), "en-accurate": (96.3, 89.3)}
"""The least UPOS accuracy and LAS on EWT's dev split."""


def analysis(sentence):
    return sentence.xpos, sentence.feats, sentence.heads, sentence.deprels, sentence.chunks, sentence.frames


def test_the_model_is_small_and_has_a_card(either):
    assert either.model.card.with_suffix(".model").stat().st_size < 1e6 * MEGABYTES[either.model.name]
    assert "CC BY-SA 4.0" in either.model.card.read_text(encoding="utf-8")


def test_a_plain_sentence(either):
    [sentence] = either("Kim gave Lee a book.").sentences
    assert sentence.deprels == ["nsubj", "root", "iobj", "det", "obj", "punct"]
    assert [chunk.text for chunk in sentence.chunks] == ["Kim", "gave", "Lee", "a book"]
    assert repr(sentence.frames) == "[<Frame give.01 ARG0='Kim' ARG2='Lee' ARG1='a book'>]"


def test_the_weights_still_fit_the_features(either, corpora):
    """A change in what a template's atom means would show here as a fall."""
    step = 5 if either.model.name == "en-accurate" else 1
    gold = nlpstruct.read(corpora / "ud-english-ewt" / "en_ewt-ud-dev.conllu")[::step]
    result = nlpstruct.evaluate(nlpstruct.Pipeline(either.model, confidence=True), gold)
    upos, las = DEV_FLOORS[either.model.name]
    assert result.scores["tagging"]["upos"] > upos
    assert result.scores["parsing"]["las"] > las
    assert result.scores["parsing"]["confidence"]["arcs"]["calibration_error"] < 0.03
    system = list(either.annotate(result.system))
    assert not [v for name in either.tasks for s in system for v in either.model.task(name).violations(s)]


def test_a_sentence_does_not_depend_on_its_neighbours_or_its_thread(either):
    together = either(STORY).sentences
    with ThreadPoolExecutor(3) as pool:
        alone = pool.map(lambda sentence: either(sentence.words).sentences[0], together)
        assert list(map(analysis, alone)) == list(map(analysis, together))
