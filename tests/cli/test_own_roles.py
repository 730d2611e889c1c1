import json
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples" / "own-roles"


def test_own_labels_without_trees_or_rolesets(cli, tmp_path):
    model = tmp_path / "deals.model"
    trained = cli(
        "train",
        "srl",
        "--train",
        EXAMPLE / "train.jsonl",
        "--core",
        "BUYER,GOODS",
        "--margin",
        1.5,
        "-o",
        model,
    )
    assert "parsing: copied from en-fast" in trained.err
    assert "the candidates reach" in trained.err
    assert json.loads(cli("info", model, "--json").out)["tasks"]["srl"]["labels"]["core roles"] == [
        "BUYER",
        "GOODS",
    ]
    assert json.loads(cli("evaluate", EXAMPLE / "test.jsonl", "-m", model, "--json").out)["srl"]["f1"] > 85


def test_wrong_choices_are_refused_before_training(cli, tmp_path):
    for flags, cause in [
        ("--core BYER", "'BYER' is not in the data"),
        ("--lang zz", "no language"),
        ("--lang de", "--base"),
    ]:
        result = cli("train", "srl", "--train", EXAMPLE / "train.jsonl", *flags.split(), "-o", tmp_path / "m")
        assert result.status == 2
        assert cause in result.err
