import numpy as np

from nlpstruct import Span
from nlpstruct.task import task_class
from nlpstruct.training.augmentation import vary


def test_variants_keep_a_legal_annotation_and_leave_the_original_alone(toy):
    [sentence], random = toy(1), np.random.default_rng(0)
    variants = [vary(sentence, random) for _ in range(1000)]
    text = " ".join(toy(1)[0].words)
    assert {text, text.lower(), text.upper(), text.removesuffix(" ."), f"- {text}"} < {
        " ".join(s.words) for s in variants
    }
    assert " ".join(sentence.words) == text and sentence.heads == toy(1)[0].heads
    for variant in variants:
        shift = int(not variant.words[0].isalpha())
        heads = [head - shift if head >= 0 else head for head in variant.heads[shift:]]
        assert heads == sentence.heads[: len(heads)]
        assert variant.frames[0].arguments[0] == Span(variant, shift, shift + 2, "ARG0")
        assert not any(task_class("parsing").contradictions(variant))


def test_a_stop_within_a_span_is_never_removed(toy):
    [sentence], random = toy(1), np.random.default_rng(0)
    sentence.chunks.append(Span(sentence, len(sentence) - 1, len(sentence), "NP"))
    assert {len(vary(sentence, random)) for _ in range(200)} == {len(sentence)}
