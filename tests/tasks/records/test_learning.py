import json
import re
import shutil

import numpy as np
import pytest

import nlpstruct
from nlpstruct.learning.settings import TRAINERS
from nlpstruct.options import TaskOptions
from nlpstruct.structures.hierarchy import FIRST_FIELD, RECORD
from nlpstruct.task import Run
from nlpstruct.tasks.records import Records
from nlpstruct.tasks.records.constraints import INNER
from nlpstruct.tasks.records.description import describe
from nlpstruct.tasks.records.tree import TreeOptions, tree_of


def found(nlp, path):
    return [{name: value for name, value in row.items() if name != "source"} for row in nlp.extract(path)]


@pytest.mark.parametrize(
    "options",
    [{"trainer": trainer, "epochs": 30} for trainer in TRAINERS]
    + [{"inner": inner} for inner in INNER[:-1]]
    + [{"trainer": trainer, "inner": "hidden", "hidden": 2} for trainer in ("crf", "m3n")]
    + [{"trainer": "pomen", "inner": inner, "hidden": 2, "prior": "gaussian"} for inner in INNER[:-1]],
    ids=str,
)
def test_one_page_teaches_the_site(shop, tmp_path, options):
    nlpstruct.train("records", shop("a", 20)[0], **options).save(tmp_path / "m")
    path, records = shop("b", 5)
    assert found(nlpstruct.load(tmp_path / "m"), path) == records


def test_the_features_tell_a_current_price_from_other_amounts_and_find_the_name():
    card = (
        '<li><a href="/p/{0}-oak-stool"><img src="{0}.jpg"></a><p>Ships today from {0}town</p>'
        "<p>Oak stool, {0}</p><p>Was £4{1}.00</p><del>£3{1}.00</del><p>Now £2{1}.00</p><p>£{1} tax</p></li>"
    )
    cards = (card.format(colour, n) for n, colour in enumerate(("red", "blue", "green")))
    tree = tree_of(f"<ul>{''.join(cards)}</ul>", "page", TreeOptions())
    fields = describe(tree)
    first = {name: [tree.texts[n] for n in np.flatnonzero(fields[name] == 1)] for name in fields}
    assert first["offer_rank"] == ["Now £20.00", "Now £21.00", "Now £22.00"]
    assert first["echo_rank"] == ["Oak stool, red", "Oak stool, blue", "Oak stool, green"]


LAYOUTS = {
    "rows": ("<tr><td>{title}<td>{cost}", "<table><tr><th>Item<th>Price{}</table>", ("title", "cost")),
    "two rows": ("<tr><th>{title}<tr><td>{cost}", "<table>{}</table>", ("title", "cost")),
    "wide": (
        "<tr>" + "<td>{picture}" * 5 + "<td>{link}" + "<td>/x/0" * 2 + "<td>{title}",
        "<table>{}</table>",
        ("link", "title"),
    ),
    "varying": ("<li><b>{link}</b><p>{title} costs {cost} at {title}</p>", "<ul>{}</ul>", ("link", "cost")),
    "runs": ("<dt>{title}</dt><dd>{cost}</dd>", "<dl>{}</dl>", ("title", "cost")),
    "one field": ("<li>{title}", "<ol>{}</ol>", ("title",)),
    "links": ('<p><a href="{link}">{title}</a><b>{cost}</b></p>', "<div>{}</div>", ("title", "link")),
    "affixes": ("<li><b>{title}</b><i>Price: {cost} (3 left)</i></li>", "<ul>{}</ul>", ("title", "cost")),
    "lazy": (
        '<li><img src="wait.gif" data-src="{picture}">{title}</li>',
        "<ul>{}</ul>",
        ("picture", "title"),
    ),
    "pieces": ("<li><b>{title}</b><p>{cost}</p></li>", "<ul>{}</ul>", ("title", "cost")),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_other_layouts(shop, caplog, layout):
    pages = [shop(name, count, *LAYOUTS[layout]) for name, count in (("a", 9), ("b", 4))]
    for path, _ in pages if layout == "pieces" else ():
        path.write_text(path.read_text().replace(".00</p></li>", "<sup>.00</sup></p></li>"))
    assert found(nlpstruct.train("records", pages[0][0]), pages[1][0]) == pages[1][1]
    assert "not on the page" not in caplog.text


def test_a_highlighted_word_does_not_cut_a_value(shop):
    nlp, (path, records) = nlpstruct.train("records", shop("a", 12)[0]), shop("b", 6)
    path.write_text(re.sub(r"<h3>(\w+)", r"<h3><b>\1</b>", path.read_text(), count=3))
    assert found(nlp, path) == records


def test_a_list_that_lacks_most_records_is_noticed(shop, caplog):
    path, records = shop("a", 12)
    path.with_suffix(".json").write_text(json.dumps(records[3:11:3]))
    nlpstruct.train("records", path)
    assert "fits its own pages badly" in caplog.text


def test_values_that_cannot_be_found_are_reported_and_the_rest_is_learned(shop, caplog):
    path, records = shop("a")
    records[1]["title"], records[2]["cost"], records[3]["colour"] = "A misspelt title", "Post", "mauve"
    path.with_suffix(".json").write_text(json.dumps(records))
    nlp = nlpstruct.train("records", path)
    assert "a.html: record 2: the title 'A misspelt title' is not on the page" in caplog.text
    assert "a.html: record 3: the cost 'Post' is on the page, but not beside" in caplog.text
    assert "the field colour is left out" in caplog.text
    assert found(nlp, path) == shop("a")[1]


@pytest.mark.parametrize("inner", INNER)
def test_a_value_in_two_places_is_one_of_them_and_never_neither(shop, inner):
    item = "<li><div><b>{title}</b><i>{cost}</i></div><p><u>{title}</u><em>New</em></p></li>"
    (page,) = Records.corpus_reader().read(shop("a", 3, item, fields=("title", "cost"))[0])
    task = Records(Records.build_state([page], TaskOptions({"inner": inner})))
    problem, tree = task.main_step.build_problem([page], Run()), page.tree(TreeOptions())
    scores = np.where(problem.compatible, np.float32(0), -np.inf)
    chances = problem.structure.view(problem.structure.marginals(scores)[1], "labels")
    assert chances[:, RECORD].sum() == pytest.approx(3)
    for record in page.records:
        places = [node for node, text in enumerate(tree.texts) if text == record["title"]]
        assert len(places) == 2
        assert chances[places, FIRST_FIELD].sum() == pytest.approx(1)
        assert chances[places, FIRST_FIELD].min() > 0.1
    # The footer's price is no record's, though it reads the same.
    assert chances[:, FIRST_FIELD + 1].sum() == pytest.approx(3)
    assert chances[-1, FIRST_FIELD + 1] == 0


def test_excerpts_hold_every_record_once(shop):
    (page,) = Records.corpus_reader().read(shop("a", 60)[0])
    step = Records(Records.build_state([page], TaskOptions())).main_step
    excerpts = step.split_examples([page])
    assert len(excerpts) > 4
    assert sum(excerpt.compatible.labels[:, RECORD].sum() for excerpt in excerpts) == 60


def test_a_model_goes_on_from_another_and_stops_by_dev_pages(shop, tmp_path):
    nlpstruct.train("records", shop("a")[0]).save(tmp_path / "m")
    rows = "<tr><td>{cost}<td><img src={picture} alt=x><td>{title}", "<table>{}</table>"
    nlp = nlpstruct.train("records", shop("b", 8, *rows)[0], shop("c", 4, *rows)[0], init=tmp_path / "m")
    assert nlp.model.conditions["records"]["steps"]["nodes"]["dev_score"] == 100
    assert nlpstruct.evaluate(nlp, [shop("d")[0], shop("e", 5, *rows)[0]]).scores["records"]["mean_f1"] == 100


def test_real_pages_of_a_site(corpora, tmp_path):
    shutil.unpack_archive(corpora / "shop-pages" / "shop-pages.tar.xz", tmp_path, filter="data")
    first, *others = sorted((tmp_path / "agoda").glob("*.html"))
    assert nlpstruct.evaluate(nlpstruct.train("records", first), others).scores["records"]["mean_f1"] > 95
