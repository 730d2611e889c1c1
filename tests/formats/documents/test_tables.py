"""Tables of texts, as people save them, and the metadata that their other columns become."""

import csv
import datetime
import gzip
import io
import json
import random

import openpyxl
import pytest

import nlpstruct
from nlpstruct import InputError, formats
from nlpstruct.formats.io import feed
from nlpstruct.formats.pieces import pieces

EXPECTED = [
    ("a", "Kim slept, then left.", {"id": "a", "stars": "5"}),
    ("b", 'Lee said "no".\nIt rained.', {"id": "b", "stars": "-1"}),
]
PLAIN = 'id,text,stars\na,"Kim slept, then left.",5\nb,"Lee said ""no"".\nIt rained.",-1\n'
SEMICOLONS = 'id;text;stars\na;Kim slept, then left.;5\nb;"Lee said ""no"".\nIt rained.";-1\n'


def documents(path, **options):
    return [
        (t.id, t.text, t.meta)
        for piece in pieces(path, formats.ReadOptions(**options))
        for t in piece.documents
    ]


def saved(folder, content, name="table.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", PLAIN),
        ("a.CSV", SEMICOLONS),
        ("a.csv", "sep=;\n" + SEMICOLONS),
        ("a.tsv", SEMICOLONS.replace(";", "\t")),
        ("a.csv", SEMICOLONS.replace(";", "|")),
        ("a.csv", PLAIN.encode("utf-8-sig")),
        ("a.csv", PLAIN.encode("utf-16")),
        ("a.csv", PLAIN.replace("stars\n", "stars\r\n").replace("5\n", "5\r\n\r\n,,\r\n").rstrip()),
        ("a.csv", "Reviews of 2024\n\n" + PLAIN),
        ("a.csv", "Text,,\nExported,2024-03-01,\n,,\n" + PLAIN),
        ("a.csv", PLAIN.replace("text", " TEXT ")),
        ("a.csv", 'id, text, stars\na, "Kim slept, then left.", 5\nb, "Lee said ""no"".\nIt rained.", -1\n'),
        ("a.csv", PLAIN.replace("stars\n", "stars,\n").replace("5\n", "5,\nid,text,stars,\n")),
        pytest.param("a.csv.gz", gzip.compress(PLAIN.encode()), id="gzip"),
        ("export", PLAIN),
        ("a.json", json.dumps([{"Text": text, **meta} for _, text, meta in EXPECTED], indent=1)),
        ("export", json.dumps([{"text": text, **meta} for _, text, meta in EXPECTED])),
    ],
)
def test_every_way_of_saving_gives_the_same_documents(tmp_path, name, content):
    assert documents(saved(tmp_path, content, name)) == EXPECTED


@pytest.mark.parametrize("delimiter", ",;\t")
def test_what_the_csv_module_and_json_write_is_read_back_in_small_blocks(tmp_path, monkeypatch, delimiter):
    monkeypatch.setattr(feed, "_BLOCK", 37)
    chance = random.Random(0)
    cells = ["".join(chance.choices('ab ,;\t"\n\ré', k=chance.randrange(30))) for _ in range(6000)]
    rows = [{"id": str(n), "text": cells[n], "note": cells[-n]} for n in range(3000)]
    table = csv.DictWriter(stream := io.StringIO(), list(rows[0]), delimiter=delimiter)
    table.writeheader()
    table.writerows(rows)
    expected = [(row["id"], row["text"], {"id": row["id"], "note": row["note"]}) for row in rows]
    assert documents(saved(tmp_path, stream.getvalue())) == expected
    assert documents(saved(tmp_path, json.dumps(rows, indent=1), "a.json")) == expected


def test_odd_layouts(tmp_path):
    assert documents(saved(tmp_path, "text\nKim slept, then left.\n")) == [
        ("row-2", "Kim slept, then left.", {})
    ]
    assert documents(saved(tmp_path, ",text,a,a\n0,Hi.,1,2\n"))[0][2] == {
        "column_1": "0",
        "a": "1",
        "a_4": "2",
    }
    unquoted = saved(tmp_path, 'id\ttext\n1\t"Go," she said.\n2\t"Stop\n3\tFine.\n', "a.tsv")
    assert [text for _, text, _ in documents(unquoted)] == ['"Go," she said.', '"Stop', "Fine."]
    headless = saved(tmp_path, "7\tKim slept.\n8\tLee left.\n", "a.tsv")
    assert documents(headless, text_field="2")[0] == ("row-1", "Kim slept.", {"column_1": "7"})
    assert documents(saved(tmp_path, '["Hi.", "Bye."]', "a.json")) == [
        ("item-1", "Hi.", {}),
        ("item-2", "Bye.", {}),
    ]
    for empty in (
        saved(tmp_path, ""),
        saved(tmp_path, "id,text\n", "b.csv"),
        saved(tmp_path, "[ ]", "a.json"),
    ):
        assert documents(empty) == []


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "My reviews\nid;review;stars\n1;Fine, thanks.;5\n",
            "a.csv: no .* are 'id', 'review', 'stars'",
        ),
        ("a.csv", "id,type,body\n1,text,Hello.\n2,image,\n", "the columns are 'id', 'type', 'body'"),
        ("a.tsv", "1\tMon\tKim\tUK\ten\t5\t0\tweb\tno\tIt broke.\n", "give its number if there is no header"),
        ("a.csv", "text,text\na,b\n", "the columns 1 and 2 are both called 'text'"),
        (
            "a.csv",
            'id,text\n1,"Two\nlines."\n2,Fine, thanks.\n',
            "a.csv:4: this row has 3 cells, but the header has 2",
        ),
        ("a.csv", 'id,text\n1,"Fine, thanks.\n2,Good.\n', "a.csv:2: a quoted cell is not closed"),
        ("a.json", '[\n{"body": "Hi."}]', "a.json:2: item 1: there is no field 'text'; .* has body"),
        ("a.json", '[{"text": "Hi."},\n{"text": }]', "a.json:2: not JSON"),
        ("a.json", '[{"text": "Hi."}\n', "a.json:2: expected a comma"),
        ("a.xlsx", b"PK\x03\x04 cut short", "a.xlsx: this is not an Excel workbook, or it is damaged"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        documents(saved(tmp_path, content, name))


def test_a_corpus_that_is_called_tsv_is_still_a_corpus(tmp_path):
    (sentence,) = nlpstruct.read(saved(tmp_path, "Kim\tNNP\tB-NP\nslept\tVBD\tB-VP\n", "a.tsv"))
    assert [chunk.label for chunk in sentence.chunks] == ["NP", "VP"]


def test_workbooks(tmp_path, caplog):
    rows = [
        ["Reviews"],
        [],
        ["Day", "Text", "Stars"],
        [datetime.date(2024, 3, 1), "Hi._x000D_\nBye.", 5],
        [],
        [None, 42],
    ]
    assert documents(workbook(tmp_path, About=[["Made in March"]], Data=rows)) == [
        ("row-4", "Hi.\r\nBye.", {"Day": "2024-03-01", "Stars": 5}),
        ("row-6", "42", {"Day": "", "Stars": ""}),
    ]
    assert "the sheet 'About' has no column of text" in caplog.text
    both = workbook(tmp_path, A=[["text"], ["Hi."]], B=[["text"], ["Bye."]])
    assert documents(both) == [("A-row-2", "Hi.", {"sheet": "A"}), ("B-row-2", "Bye.", {"sheet": "B"})]
    with pytest.raises(InputError, match="the columns are 'Day', 'Text', 'Stars'"):
        documents(workbook(tmp_path, Data=rows[:4]), text_field="body")


@pytest.mark.parametrize("format", ["conllu", "jsonl", "spacy"])
def test_metadata_survives_in_tagged_files(cli, tmp_path, format):
    table = saved(tmp_path, PLAIN.replace("text", "Review"))
    output = tmp_path / f"tagged.{format}"
    assert cli("tag", table, "--text-field", "review", "-o", output).status == 0
    assert [s.meta for s in nlpstruct.read(output)] == [EXPECTED[0][2], EXPECTED[1][2], EXPECTED[1][2]]
    assert cli("convert", output, "--to", "conll2000").err.count("metadata") == 1
    if format == "conllu":
        assert "# meta::stars = -1\n" in output.read_text("utf-8")
        assert cli("convert", output, "--to", "conllu").out == output.read_text("utf-8")


def test_metadata_becomes_columns(cli):
    table = b"text,source,stars,note\nKim bought a boat.,Gazette,-1,=1+1\n"
    for format in ("csv", "events"):
        out = cli("tag", "--to", format, stdin=table).out.removeprefix("\ufeff")
        (row,) = csv.DictReader(io.StringIO(out))
        assert [row[name] for name in ("source", "meta_source", "stars", "note")] == [
            "<stdin>",
            "Gazette",
            "-1",
            "'=1+1",
        ]


def test_metadata_from_json_lines(cli):
    line = b'{"text": "Kim slept.", "year": 1990, "score": NaN, "meta": {"tags": ["a"]}}\n'
    for options in ([], ["--text-field", "text"]):
        out = cli("tag", "--to", "jsonl", *options, stdin=line).out
        assert json.loads(out)["meta"] == {"year": 1990, "score": None, "tags": ["a"]}


def test_bad_rows_are_skipped_on_request(cli, tmp_path):
    table = saved(tmp_path, "id,text\n1,Fine, thanks.\n2,Kim slept.\n")
    status, out, err = cli("tag", table, "--skip-bad", "--to", "jsonl")
    assert (status, json.loads(out)["document"]) == (0, "2")
    assert "table.csv:2: " in err and "skipped 1 malformed document" in err
    assert cli("tag", saved(tmp_path, "id,text\n1,Fine, thanks.\n"), "--skip-bad").status == 1


def test_a_table_is_read_in_python(nlp, tmp_path):
    sentences = nlpstruct.read(saved(tmp_path, "year,body\n1990,Kim bought a boat.\n"), text_field="body")
    (row,) = nlpstruct.events(nlp.annotate(sentences))
    assert (row["year"], row["sentence_id"], row["agent"]) == ("1990", "row-2-1", "Kim")
