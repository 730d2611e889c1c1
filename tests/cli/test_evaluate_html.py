import io
import json
import re
from html import unescape
from xml.etree import ElementTree

import pytest

from nlpstruct import Sentence, Span, output
from nlpstruct.cli import report_page
from nlpstruct.inference.evaluation import Evaluation
from nlpstruct.task import task_class


def comparisons(task, gold, system):
    """For each passage on the page, what is marked in the gold and in the prediction."""
    stream = io.StringIO()
    result = Evaluation({task: task_class(task).score(gold, system)}, [], [], system, {task: system})
    report_page.write(stream, ["title"], gold, result, True)

    def marked(side):
        parts = (" ".join(e.itertext()) for e in side.iter() if "n-wrong" in e.get("class", ""))
        return [" ".join(part.replace("\xd7", "").split()) for part in parts if part]

    sections = re.findall("<section>.*</section>", stream.getvalue().replace("&times;", ""))
    return [[marked(side) for side in ElementTree.fromstring(section)[-1]] for section in sections]


@pytest.mark.parametrize("task", ["tagging", "chunking", "parsing", "srl"])
def test_only_the_differences_are_marked(toy, task):
    gold, system = toy(3), toy(3)
    s = system[1]
    s.upos[0], s.deprels[0], s.chunks[0].label, s.frames[0].arguments[0].label = "X", "amod", "ADJP", "OWNER"
    subject = s.chunks[0].text
    expected = {
        "tagging": [["The DET"], ["The X"]],
        "chunking": [[f"{subject} NP"], [f"{subject} ADJP"]],
        "parsing": [["det"], ["amod"]],
        "srl": [[f"{subject} ARG0 cleaner, agent"], [f"{subject} OWNER"]],
    }
    assert comparisons(task, gold, system) == [expected[task]]


def test_other_tokens_and_sentences_are_lined_up():
    def chunked(text, *chunks):
        s = Sentence(text.split())
        s.chunks = [Span(s, *chunk, "NP") for chunk in chunks]
        return s

    gold = [chunked("e - mail came", (0, 3)), chunked("Dogs bark", (0, 1)), chunked("Cats nap", (0, 1))]
    system = [chunked("e-mail came", (0, 1)), chunked("Dogs bark Cats nap", (0, 1), (1, 3))]
    assert comparisons("chunking", gold, system) == [[["Cats NP"], ["bark Cats NP"]]]


@pytest.mark.parametrize("flags", [[], ["--raw"], ["--no-inference"]])
def test_the_page_has_the_scores_and_keeps_text_as_text(cli, toy, tmp_path, flags):
    gold, path, page = toy(4), tmp_path / "a&b's.jsonl", tmp_path / "report.html"
    gold[0].chunks[0].label = gold[0].frames[0].roleset = "<script>"
    with path.open("w", encoding="utf-8") as stream:
        output.write(gold, stream, "jsonl")
    result = cli("evaluate", path, "--json", "--html", page, *flags)
    markup = page.read_text(encoding="utf-8")
    assert f"{json.loads(result.out)['chunking']['f1']:.2f}" in markup
    assert "<script" not in markup
    assert all(text in unescape(markup) for text in ("<script>", path.name, "given: ", gold[0].text))


@pytest.mark.parametrize(("name", "cause"), [("no/r.html", "no such folder"), ("gold", "overwrite an input")])
def test_the_output_is_checked_first(cli, tmp_path, name, cause):
    (tmp_path / "gold").write_text("not a corpus")
    result = cli("evaluate", tmp_path / "gold", "--html", tmp_path / name)
    assert result.status
    assert cause in result.err
    assert (tmp_path / "gold").read_text() == "not a corpus"
