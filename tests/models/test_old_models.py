"""Each model file here was written by earlier code, together with what it predicted then."""

from pathlib import Path

import pytest

import nlpstruct


@pytest.mark.parametrize("path", sorted(Path(__file__).parent.glob("*.model")), ids=lambda path: path.stem)
def test_an_old_model_loads_and_predicts_as_it_did(path, tmp_path):
    expected = path.with_suffix(".jsonl")
    text = " ".join(sentence.text for sentence in nlpstruct.read(expected))
    nlpstruct.write(nlpstruct.load(path)(text), tmp_path / "now.jsonl")
    assert (tmp_path / "now.jsonl").read_text("utf-8") == expected.read_text("utf-8")
