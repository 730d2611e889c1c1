import csv

import pytest

import nlpstruct
from nlpstruct.inference.workers import SERIAL
from nlpstruct.output import write as write_sentences
from nlpstruct.training.comparison import cells, summary
from nlpstruct.training.comparison.data import prepare
from nlpstruct.training.comparison.grid import Grid, Row


@pytest.fixture
def compare(cli, toy, tmp_path):
    """Runs a small comparison, and returns the command's result and the rows of its CSV file."""

    def run(task, *options, test_seed=1, output="out"):
        for name, sentences in (("train", toy(30)), ("test", toy(12, test_seed))):
            with (tmp_path / f"{name}.conllu").open("w", encoding="utf-8") as stream:
                write_sentences(sentences, stream, "conllu")
        files = ["--train", tmp_path / "train.conllu", "--test", tmp_path / "test.conllu"]
        small = ["--methods", "lo,l+i,ibt", "--sizes", "all", "--seeds", 1, "--epochs", 2, "--jobs", 1]
        result = cli("compare", task, *files, *small, *options, "-o", tmp_path / output)
        path = tmp_path / output / "results.csv"
        return result, list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []

    return run


@pytest.mark.parametrize("task", ["tagging", "chunking", "parsing", "srl"])
def test_a_regular_grammar_is_learnt_and_inference_is_legal(compare, task):
    result, (lo, li, ibt) = compare(task)
    assert result.status == 0
    assert "2 runs" in result.err
    assert "local scores: perceptron" in result.out
    assert min(float(li["score"]), float(ibt["score"])) > 90
    assert li["illegal"] == ibt["illegal"] == "0"
    assert lo["weights"] == li["weights"]
    assert lo["illegal"] == ibt["kappa"]
    assert lo["size"] == "27"


def test_an_interrupted_grid_resumes_and_a_changed_one_does_not(compare, monkeypatch):
    run_cell = cells.run_cell

    def interrupted(data, cell):
        if cell.settings.trainer == "ibt":
            raise KeyboardInterrupt
        return run_cell(data, cell)

    with monkeypatch.context() as patch:
        patch.setattr(cells, "run_cell", interrupted)
        assert compare("chunking")[0].status != 0
    assert "1 saved, 1 to do" in compare("chunking")[0].err
    assert "2 saved, 1 to do" in compare("chunking", "--methods", "ibt,ibt+rich")[0].err
    assert "0 saved" in compare("chunking", "--epochs", 1)[0].err
    assert "0 saved" in compare("chunking", test_seed=2)[0].err


@pytest.mark.slow
def test_processes_give_the_same_results_as_one(compare):
    one, two = (compare("chunking", "--jobs", n, output=f"jobs{n}")[1] for n in (1, 2))
    assert len(one) == 3
    assert [row | {"seconds": 0} for row in one] == [row | {"seconds": 0} for row in two]


def test_feature_sets_get_rows_and_a_plot(compare, tmp_path):
    _, rows = compare("chunking", "--methods", "l+i", "--features", "all", "--features", "-words")
    assert [row["features"] for row in rows] == ["all", "'-words"]
    assert int(rows[0]["weights"]) > int(rows[1]["weights"])
    for name in ("learning-curves.png", "features.png"):
        assert (tmp_path / "out" / name).read_bytes().startswith(b"\x89PNG")


def test_without_matplotlib_the_results_are_still_written(compare, monkeypatch):
    monkeypatch.setattr(summary, "find_spec", lambda name: None)
    result, rows = compare("chunking", "--methods", "lo")
    assert (result.status, len(rows)) == (0, 1)
    assert "pip install matplotlib" in result.err


@pytest.mark.parametrize(
    "option",
    [("--methods", "lo+rich"), ("--sizes", "0"), ("--features", "colour"), ("--scores", "odds")],
)
def test_a_bad_option_is_named(compare, option):
    result, rows = compare("chunking", *option)
    assert (result.status, rows) == (2, [])
    assert option[1] in result.err


def test_tuning_does_not_depend_on_the_test_data(toy, tmp_path):
    grid = Grid(["crf"], [8], [()], 1, 2, "perceptron", True)
    (first,), (second,) = (
        grid.run(prepare("chunking", toy(20), None, toy(5, seed), "en-fast"), tmp_path, SERIAL)
        for seed in (1, 2)
    )
    assert first.c > 0
    assert (first.c, first.epochs, first.weights) == (second.c, second.epochs, second.weights)


def test_subsets_are_nested_and_missing_layers_are_predicted(toy):
    train = toy(40)
    for sentence in train:
        sentence.upos = sentence.xpos = [None] * len(sentence)
    data = prepare("chunking", train, None, toy(3), "en-fast")
    small, large, other = ({id(s) for s in data.subset(*how)} for how in ((5, 0), (20, 0), (5, 1)))
    assert small < large
    assert small != other
    assert all(all(sentence.upos) for sentence in data.train)
    assert "predicted by en-fast for 40 sentences" in data.inputs["tagging"]


@pytest.mark.parametrize(
    ("wins", "ending"), [(3, ": not significant (p = 0.25)"), (7, ": significant (p = 0.016)")]
)
def test_the_significance_of_a_lead_matches_the_sign_test(wins, ending):
    def row(method, right, seed):
        counts = [[int(i < right), 1, 1] for i in range(10)]
        return Row("t", method, 1, "all", 1, seed, "F1", 10.0 * right, 0, 0, "", 0, 1, None, 0, 0, 0, counts)

    rows = [row(method, right, seed) for method, right in (("lo", 1), ("ibt", 1 + wins)) for seed in (0, 1)]
    assert summary.describe_lead(rows) == f"ibt leads lo by {10 * wins:.2f}{ending}"
    # Among three methods, the scores could have picked any of three pairs.
    corrected = f"(p = {3 * 2 / 2**wins:.2g}, corrected for 3 pairs)"
    assert summary.describe_lead([*rows, row("crf", 0, 0), row("crf", 0, 1)]).endswith(corrected)


def test_hidden_states_get_rows_of_their_own(cli, toy, tmp_path):
    for name, seed in (("train", 0), ("test", 1)):
        nlpstruct.write(toy(20, seed), tmp_path / f"{name}.conllu")
    files = "--train", tmp_path / "train.conllu", "--test", tmp_path / "test.conllu", "-o", tmp_path / "out"
    grid = "--hidden", "1,2", "--sizes", "all", "--seeds", 1, "--epochs", 3, "--jobs", 1
    result = cli("compare", "chunking", *files, *grid)
    rows = list(csv.DictReader((tmp_path / "out" / "results.csv").read_text().splitlines()))
    assert [(row["method"], row["hidden"]) for row in rows] == [
        (m, k) for m in ("crf", "m3n", "pomen") for k in "12"
    ]
    assert min(float(row["score"]) for row in rows) > 90 and "pomen, 2 states" in result.out
    assert "has no hidden states" in cli("compare", "parsing", *files, *grid).err
    assert cli("compare", "parsing", *files, *grid[2:], "--methods", "ibt,ibt+rich").status == 0
    plain, rich = csv.DictReader((tmp_path / "out" / "results.csv").read_text().splitlines())
    assert int(rich["weights"]) != int(plain["weights"]) and float(rich["score"]) > 90
