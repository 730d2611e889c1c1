import gc
import tracemalloc
import unicodedata
from pathlib import Path

import pytest

import nlpstruct
from nlpstruct.scoring.encoder import pretrained
from nlpstruct.scoring.words import Memo, normalise

MODELS = Path(__file__).parents[1] / "model"


@pytest.mark.parametrize("length", [1, 100, 5000])
@pytest.mark.parametrize("key", [str, lambda word: (word, None, True)], ids=["words", "tuples"])
def test_a_memo_is_bounded_in_entries_and_in_characters(key, length):
    memo = Memo(str, 100)
    for number in range(500):
        word = str(number).ljust(length, "x")
        assert memo[key(word)] == str(key(word))
        assert len(memo) <= 100 and len(memo) * length <= 2400


@pytest.mark.parametrize("kind", ["linear", "encoder"])
def test_no_cache_holds_on_to_long_words(kind, monkeypatch):
    monkeypatch.setattr(pretrained, "_CACHED_NUMBERS", 0)
    monkeypatch.setattr(pretrained, "_FEWEST_CACHED_WORDS", 1000)
    nlp = nlpstruct.load(MODELS / f"format1-{kind}.model")
    nlp(["The", "baker", "lifted", "a", "cake"])
    tracemalloc.start()
    try:
        for letter in "abcdefghijklmnopqrst":
            nlp(["The", "baker", letter * 100_000 + "ed", "a", "cake"])
        gc.collect()
        assert tracemalloc.get_traced_memory()[0] < 1_000_000
    finally:
        tracemalloc.stop()


def test_an_endless_run_of_accents_is_not_sorted():
    """Composing it would take quadratic time."""
    word = "e" + "\u0301\u0316" * 1000
    assert normalise(word) == word
    assert normalise(word[:9]) == unicodedata.normalize("NFC", word[:9]) != word[:9]
