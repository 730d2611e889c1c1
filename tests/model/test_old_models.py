"""Each model file here was written by earlier code, together with what it predicted then."""

import json
from pathlib import Path

import pytest

import nlpstruct
from nlpstruct.model import FORMAT_VERSION, Model
from nlpstruct.task import Run
from nlpstruct.tasks.records.page import read_page

PATHS = sorted(Path(__file__).parent.glob("*.model"))


def rows(path):
    """The JSON of each line without its probabilities, and those. A tree's follows from its arcs'."""
    figures = []
    objects = map(json.loads, path.read_text("utf-8").splitlines())
    lines = (json.dumps({key: row[key] for key in row if key != "confidence"}) for row in objects)
    return [json.loads(line, parse_float=lambda text: figures.append(float(text))) for line in lines], figures


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.stem)
def test_an_old_model_loads_and_predicts_as_it_did(path, tmp_path):
    expected, figures = rows(path.with_suffix(".jsonl"))
    text = ""
    for sentence in expected:
        text = text.ljust(sentence["start_char"]) + sentence["text"]
    folder = path.with_suffix("") if "adapter" in path.stem else None
    nlpstruct.write(
        nlpstruct.load(path, confidence=bool(figures), encoder=folder)(text), tmp_path / "now.jsonl"
    )
    # Processors round an encoder's arithmetic differently.
    near = pytest.approx(figures, abs=0.02 if "encoder" in path.stem or folder else 0.001)
    assert rows(tmp_path / "now.jsonl") == (expected, near)


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_each_format_has_files_with_every_kind_of_content(version):
    """For a new format, run make_models.py."""
    found = set()
    for model in (model for model in map(Model.open, PATHS) if model.format == version):
        for name, conditions in model.conditions.items():
            described = model.description(name)
            found |= {*conditions, *described, *described["steps"]}
            found |= {key for key, value in described["state"].items() if value}
            found |= {key for key, value in (described["state"].get("lemmas") or {}).items() if value}
            found |= {key for key, value in conditions.get("encoder", {}).items() if value}
            for arrays in described["steps"].values():
                found |= {*arrays, *(key for block in arrays.values() for key in block)}
                found |= {group for block in arrays.values() for group in block["templates"]}
    assert found >= {"calibration", "clusters", "columns", "encoder", "gates", "heads"}
    assert found >= {"rivals", "ruled_out", "shortlist", "siblings", "threshold"}
    assert version < 2 or found >= {"thematic_roles", "unlabelled_credit", "wide"}
    assert version < 2 or found >= {"fine_tags", "groups", "multiwords", "tokeniser"}
    assert version < 2 or found >= {"learned_stops", "stops"}
    assert version < 3 or found >= {"adapter", "layers"}


def records_and_scores(path):
    nlp, page = nlpstruct.load(path), path.with_suffix(".html")
    predictor = nlp.model.task("records").main_predictor
    problem = predictor.build_problem([read_page(page)], Run())
    scores = problem.structure.view(predictor.scorer.score(problem), "labels").max(1)
    return [[row | {"source": ""} for row in nlp.extract(page)], [round(x, 4) for x in scores.tolist()]]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_old_model_of_records_scores_a_page_as_it_did(version):
    path = Path(__file__).parent / "records" / f"format{version}.model"
    records, scores = json.loads(path.with_suffix(".json").read_text("utf-8"))
    assert records_and_scores(path) == [records, pytest.approx(scores, abs=1e-3)]
    assert len(records) == 4
