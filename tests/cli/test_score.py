import json
import subprocess
import sys
from pathlib import Path

import pytest

COUNTS = ("correct", "gold", "system")


def chunk_file(folder, name, tags):
    path = folder / name
    path.write_text("".join(f"w{i} X {tag}\n" for i, tag in enumerate(tags.split())))
    return path


def counts(result):
    return [json.loads(result.out)[key] for key in COUNTS]


def test_the_same_spans_score_the_same_in_every_scheme(cli, tmp_path):
    gold = chunk_file(tmp_path, "gold", "B-NP I-NP B-NP O B-VP")
    for tags in ("I-NP I-NP B-NP O I-VP", "B-NP E-NP S-NP O S-VP"):
        for flags in ([], ["--strict"]):
            assert counts(
                cli("score", "chunking", gold, chunk_file(tmp_path, "system", tags), "--json", *flags)
            ) == [3, 3, 3]


def test_strict_scoring_drops_ill_formed_chunks(cli, tmp_path):
    gold = chunk_file(tmp_path, "gold", "B-NP I-NP O B-VP B-NP")
    system = chunk_file(tmp_path, "system", "I-NP I-NP O B-VP B-NP")
    assert counts(cli("score", "chunking", gold, system, "--json")) == [3, 3, 3]
    assert counts(cli("score", "chunking", gold, system, "--json", "--strict")) == [2, 3, 2]


def test_both_conventions_for_spurious_predicates(cli, tmp_path):
    gold, system = tmp_path / "gold.props", tmp_path / "system.props"
    gold.write_text("-\t(A0*)\nrun\t(V*)\n-\t*\n")
    system.write_text("-\t(A0*)\t(A0*)\nrun\t(V*)\t*\nfast\t*\t(V*)\n")
    assert counts(cli("score", "srl", gold, system, "--json")) == [1, 1, 1]
    assert counts(cli("score", "srl", gold, system, "--json", "--end-to-end")) == [1, 1, 2]
    assert "srl-eval.pl" in cli("score", "srl", gold, system).out
    system.write_text("-\t(A0*)\nrun\t(V*)\n")
    assert "system.props:1: this sentence has 2 words, but 3" in cli("score", "srl", gold, system).err


def test_two_systems_and_their_confusions(cli, tmp_path):
    gold, other = chunk_file(tmp_path, "gold", "B-NP B-VP O"), chunk_file(tmp_path, "other", "B-NP B-PP O")
    assert "VP -> PP" in cli("score", "chunking", gold, other).out
    assert f"\n\nagainst {other} (paired" in cli("score", "chunking", gold, gold, "--against", other).out
    test = json.loads(cli("score", "chunking", gold, gold, "--against", other, "--json").out)["against"]["f1"]
    assert (test["difference"], test["p"]) == (50, 1)  # One sentence can prove nothing.


def test_texts_that_differ_are_shown(cli, tmp_path):
    gold, system = chunk_file(tmp_path, "gold", "B-NP B-VP O"), tmp_path / "system"
    system.write_text("w0 X B-NP\nzebra X B-VP\nw2 X O\n")
    result = cli("score", "chunking", gold, system)
    assert result.status == 1
    assert "zebra" in result.err
    assert "no annotation for parsing" in cli("score", "parsing", gold, gold).err


@pytest.mark.parametrize(("task", "ending"), [("chunking", "txt"), ("srl", "props")])
def test_the_shared_tasks_counts(cli, corpora, task, ending):
    folder = corpora / "scorer-cases"
    expected = json.loads((folder / "expected.json").read_text())[task]
    found = json.loads(
        cli("score", task, *(folder / f"{task}.{side}.{ending}" for side in COUNTS[1:]), "--json").out
    )
    assert {label: {key: row[key] for key in COUNTS} for label, row in found["labels"].items()} == {
        label if label in found["labels"] else long_form(label): row
        for label, row in expected.pop("labels").items()
    }
    del expected["reference"]
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=0.005)


def long_form(label):
    prefix, role = (label[:2], label[2:]) if label[:2] in ("R-", "C-") else ("", label)
    return f"{prefix}ARG{role[1:]}"


def test_raw_text_scores_as_udeval_does(cli, corpora, tmp_path):
    gold, text, system = (
        corpora / "ud-english-ewt" / "en_ewt-ud-dev.conllu",
        tmp_path / "t.txt",
        tmp_path / "s.conllu",
    )
    text.write_text(
        " ".join(line[9:] for line in gold.read_text("utf-8").split("\n") if line.startswith("# text = "))
    )
    cli("tag", text, "--tasks", "parsing", "-o", system)
    table = subprocess.check_output([Path(sys.executable).with_name("udeval"), "-v", gold, system], text=True)
    expected = {
        row[0].strip().lower(): row[3] for line in table.splitlines() if len(row := line.split("|")) > 3
    }
    found = {
        k: v
        for task in ("tagging", "parsing")
        for k, v in json.loads(cli("score", task, gold, system, "--json").out).items()
    }
    for name in ("tokens", "sentences", "upos", "xpos", "lemmas", "uas", "las"):
        assert found[name] == pytest.approx(float(expected[name]), abs=0.005)
