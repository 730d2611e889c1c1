"""Picking uncertain sentences, and the way to Label Studio and back."""

import json
from pathlib import Path

import nlpstruct
from nlpstruct.inference.uncertainty import expected_errors

STORY = Path(__file__).parents[2] / "examples" / "story.txt"


def exported(tasks):
    """Return what Label Studio exports once every prediction has been accepted."""
    return [
        task | {"id": n, "annotations": [{"result": task["predictions"][0]["result"]}]}
        for n, task in enumerate(tasks)
    ]


def test_the_least_sure_sentences_are_written_once_and_in_order(cli, tmp_path):
    sentences = nlpstruct.load(confidence=True)(STORY.read_text("utf-8")).sentences
    least_sure = sorted(sentences, key=expected_errors)[-2:]
    (twice := tmp_path / "twice.txt").write_text(STORY.read_text("utf-8") + "\n\n" + STORY.read_text("utf-8"))
    assert cli("tag", twice, "--uncertain", "2", "-o", tmp_path / "picked.conllu").status == 0
    picked = nlpstruct.read(tmp_path / "picked.conllu")
    assert [s.text for s in picked] == [" ".join(s.text.split()) for s in sentences if s in least_sure]
    assert cli("tag", twice, "--uncertain", "2", "--k-best", "2").status == 2


def test_roles_and_names_come_back_from_label_studio(nlp, tmp_path):
    document = nlp("It rained. Café owners who came gave the plan up, and wanted to leave Oslo.")
    sentence = document.sentences[1]
    sentence.spans["entities"] = [nlpstruct.Span(sentence, 13, 14, "LOC")]
    nlpstruct.write([sentence], tmp_path / "tasks.json", "label-studio")
    tasks = json.loads((tmp_path / "tasks.json").read_text("utf-8"))
    for result in tasks[0]["predictions"][0]["result"]:
        if value := result.get("value"):
            assert tasks[0]["data"]["text"][value["start"] : value["end"]] == value["text"]
    assert [s.frames for s in nlpstruct.read(tmp_path / "tasks.json")] == [None]
    (tmp_path / "export.json").write_text(json.dumps(exported(tasks)), "utf-8")
    [read] = nlpstruct.read(tmp_path / "export.json")
    assert (read.frames, read.spans) == (sentence.frames, sentence.spans)
    assert any(len(frame.predicate_tokens) > 1 for frame in read.frames)
