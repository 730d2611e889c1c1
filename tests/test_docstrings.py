"""The API reference describes every parameter, and its examples are right."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import nlpstruct

ROOT = Path(__file__).parents[1]
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for path in (ROOT / "nlpstruct").rglob("*.py")
    if ">>> " in path.read_text("utf-8")
)
METHODS = ("__call__", "pipe", "annotate", "k_best", "split", "extract", "save")
FUNCTIONS = [
    *filter(inspect.isfunction, (getattr(nlpstruct, name) for name in nlpstruct.__all__)),
    *(getattr(nlpstruct.Pipeline, name) for name in METHODS),
]


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_the_examples_give_what_they_show(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    failed, attempted = doctest.testmod(importlib.import_module(module), extraglobs={"nlpstruct": nlpstruct})
    assert attempted
    assert not failed


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_each_parameter_is_described(function):
    described = re.findall(r"(?m)^    (\w+): ", inspect.getdoc(function))
    assert described == [name for name in inspect.signature(function).parameters if name != "self"]
