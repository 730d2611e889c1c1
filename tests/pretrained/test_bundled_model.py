from pathlib import Path

import nlpstruct
from nlpstruct import formats
from nlpstruct.inference.evaluation import evaluate


def test_the_model_is_small_and_has_a_card(nlp):
    assert (Path(nlpstruct.__file__).parent / "pretrained" / "en-fast.model").stat().st_size < 20e6
    assert "CC BY-SA 4.0" in nlp.model.card.read_text(encoding="utf-8")


def test_the_weights_still_fit_the_features(nlp, corpora):
    """A change in what a template's atom means would show here as a fall."""
    gold = list(formats.read(corpora / "ud-english-ewt" / "en_ewt-ud-dev.conllu"))
    result = evaluate(nlp, gold)
    assert result.scores["tagging"]["upos"] > 95.7
    assert result.scores["parsing"]["las"] > 84.7
    rated = evaluate(nlpstruct.Pipeline(nlp.model, confidence=True), gold, tasks=["parsing"])
    assert rated.scores["parsing"]["confidence"]["arcs"]["calibration_error"] < 0.03
    system = list(nlp.annotate(result.system))
    assert not [v for name in nlp.tasks for s in system for v in nlp.model.task(name).violations(s)]
