"""Tables of texts, as people save them, and the metadata that their other columns become."""

import csv
import datetime
import gzip
import io
import json
import random
import zipfile

import openpyxl
import pytest

import nlpstruct
from nlpstruct import InputError, formats
from nlpstruct.formats.documents import texts
from nlpstruct.formats.io import feed
from nlpstruct.formats.jsonl import layouts
from nlpstruct.formats.pieces import pieces

EXPECTED = [
    ("a", "Kim slept, then left.", {"id": "a", "stars": "5"}),
    ("b", 'Lee said "no".\nIt rained.', {"id": "b", "stars": "-1"}),
]
PLAIN = 'id,text,stars\na,"Kim slept, then left.",5\nb,"Lee said ""no"".\nIt rained.",-1\n'
SEMICOLONS = 'id;text;stars\na;Kim slept, then left.;5\nb;"Lee said ""no"".\nIt rained.";-1\n'


def documents(path, **options):
    reading = formats.ReadOptions(**options)
    return [
        (t.id, t.text, t.meta) for piece in pieces(path, reading) for t in texts(piece, piece.format, reading)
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
        ("a.csv", "kind,body\nvideo,Oars.\ntext,Sails.\nlink,Ropes.\n", "the columns are 'kind', 'body'"),
        ("a.csv", ",kind,body\n0,text,Oars.\n1,video,Sails.\n", "the columns are 'kind', 'body'"),
        ("a.csv", "n,text\n1,Oars.\ntext,n\nSails.,2\n", "a.csv:3: this row is a header with other columns"),
        ("a.csv", 'n,text\n1,"Say \\"row\\" now."\n', "a.csv:2: a quoted cell"),
        ("a.csv", 'n,text,year\n"1","Row." ,"1990"\n', "a.csv:2: a quoted cell has a space after it"),
        ("a.csv", "n,year,text\n1,1990,Oars.\n2,Sails.\n3,1991,Ropes.\n", "a.csv:3: this row ends before"),
        ("a.csv", 'n,text\n1,"Oars."\n2,"Sails and', "a.csv:3: a quoted cell is not closed"),
        ("a.csv", 'n,text\n1,"Oars."\n2,"Sails and\nropes', "a.csv:4: this row ends before"),
        ("a.csv", "text,text\na,b\n", "the columns 1 and 2 are both called 'text'"),
        (
            "a.csv",
            'id,text\n1,"Two\nlines."\n2,Fine, thanks.\n',
            "a.csv:4: this row has 3 cells, but the header has 2",
        ),
        ("a.csv", 'id,text\n1,"Fine, thanks.\n2,Good.\n', "a.csv:2: a quoted cell is not closed"),
        ("a.json", '[\n{"body": "Hi."}]', "a.json:1: item 1: there is no field 'text'; .* has body"),
        ("a.json", '[{"text": "Hi."},\n{"text": }]', "a.json:2: not JSON"),
        ("a.json", '[{"text": "Hi."}\n', "a.json:2: not JSON"),
        ("a.xlsx", b"PK\x03\x04 cut short", "a.xlsx: this is not a workbook, or it is damaged"),
    ],
)
def test_an_unclear_table_is_refused(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        documents(saved(tmp_path, content, name))


@pytest.mark.parametrize(
    ("name", "content", "field", "expected"),
    [
        ("a.csv", ",kind,text\n0,text,Oars.\n1,video,Sails.\n", None, ["Oars.", "Sails."]),
        ("a.csv", "Oars.,1\nSails.,0\n", "1", ["Oars.", "Sails."]),
        ("a.csv", "2,Oars.\n1,Sails.\n", "2", ["Oars.", "Sails."]),
        ("a.csv", "We row, then rest.\nThey sail.\n", "1", ["We row, then rest.", "They sail."]),
        ("a.csv", "We row, then rest.\nThey sail, too.\n", "1", ["We row, then rest.", "They sail, too."]),
        ("a.csv", "We row., 1\nThey sail., 0\n", "1", ["We row.", "They sail."]),
        ("a.tsv", 'n\ttext\na\t"Row\nb\tSail.\nc\tIt is 9"\n', None, ['"Row', "Sail.", 'It is 9"']),
        ("a.csv", 'n,text\n1,"Row\n2,Sail.\n3,It is 9"\n', None, ['"Row', "Sail.", 'It is 9"']),
        ("a.csv", 'n,text\n1,"Row.\nWell, sail."\n', None, ["Row.\nWell, sail."]),
        (
            "a.csv",
            'Day,Q1\nDay,Why?\n"{""ImportId"":""a""}","{""ImportId"":""b""}"\n1,Tides.\n',
            "Q1",
            ["Tides."],
        ),
        ("a.csv", "n,text\n1,We\0row.\n", None, ["We row."]),
        ("a.tsv", '"text"\t"year"\n"1"\t"Oars."\t1990\n', None, ["Oars."]),
        ("a.csv", '"text","year"\n"r1","Oars.",1990\n"r2","Sails.",1991\n', None, ["Oars.", "Sails."]),
        ("a.json", '{"total": 1, "posts": [{"text": "Oars."}]}', None, ["Oars."]),
        ("a.json", '{\n "posts": [\n  {"body": "Oars."}\n ]\n}', "body", ["Oars."]),
        ("a.json", '{\n "text": "Oars."\n}', None, ["Oars."]),
        (
            "a.json",
            '{"n": {"0": 1, "1": 2}, "text": {"0": "Oars.", "1": "Sails."}}',
            None,
            ["Oars.", "Sails."],
        ),
        ("a.json", '{"0": {"text": "Oars."}, "1": {"text": "Sails."}}', None, ["Oars.", "Sails."]),
        ("a.json", '{"columns": ["n", "text"], "index": [0], "data": [[1, "Oars."]]}', None, ["Oars."]),
        ("a.json", '{"text": ["Oars.", "Sails."]}', None, ["Oars.", "Sails."]),
    ],
)
def test_the_right_cells_are_read(tmp_path, name, content, field, expected):
    assert [text for _, text, _ in documents(saved(tmp_path, content, name), text_field=field)] == expected


def test_each_of_several_columns_of_text_is_a_document(tmp_path):
    expected = [
        ("7-good", "Oars.", {"id": "7", "field": "good"}),
        ("7-bad", "Leaks.", {"id": "7", "field": "bad"}),
    ]
    table = saved(tmp_path, "id,good,bad\n7,Oars.,Leaks.\n")
    lines = saved(tmp_path, '{"id": "7", "good": "Oars.", "bad": "Leaks."}', "a.jsonl")
    assert documents(table, text_field=["good", "bad"]) == expected
    assert documents(lines, text_field=["good", "bad"]) == expected


def test_a_wide_table_is_read_and_its_metadata_written_once(cli, small_pieces, tmp_path):
    names = [f"question_number_{n}" for n in range(4000)]
    table = saved(
        tmp_path, ",".join([*names, "text"]) + "\n" + "yes," * 4000 + "We row. They sail. It rains.\n"
    )
    output = tmp_path / "a.conllu"
    assert cli("tag", table, "--tasks", "tagging", "-o", output).status == 0
    assert output.read_text().count("# meta::question_number_7 = yes") == 1
    assert [s.meta for s in nlpstruct.read(output)] == [dict.fromkeys(names, "yes")] * 3
    in_pieces = cli("tag", output, "--tasks", "tagging", "--to", "jsonl").out.splitlines()
    assert [len(json.loads(line)["meta"]) for line in in_pieces] == [4000] * 3
    nlpstruct.write(nlpstruct.read(output)[1:], output)
    assert [len(s.meta) for s in nlpstruct.read(output)] == [4000] * 2


def test_a_sentence_without_metadata_inherits_none(tmp_path):
    first, second = nlpstruct.Sentence(["Row"]), nlpstruct.Sentence(["Sail"])
    first.meta, first.new_document = {"year": "1990"}, True
    nlpstruct.write([first, second, first], tmp_path / "a.conllu")
    assert [s.meta for s in nlpstruct.read(tmp_path / "a.conllu")] == [first.meta, {}, first.meta]


@pytest.mark.parametrize("rows_before", [1, 20_000])
def test_a_cell_past_the_limit_is_refused_at_once(tmp_path, caplog, rows_before):
    table = saved(
        tmp_path, "n,text\n" + "1,Row.\n" * rows_before + '2,"' + "We row and row.\n" * 400_000 + '"\n'
    )
    with pytest.raises(InputError, match="a cell is longer than the limit"):
        documents(table, skip_bad=True)
    assert not caplog.text


ROWS = [
    [{"Text": "We row.", "ID": 7}],
    [{"text": None}, {"text": ""}, {"text": "We row.", "tokens": 3, "labels": [{"name": "sport"}]}],
    [{"words": ["We", "row"], "ner": ["O", "O"]}],
    [{"text": "We row.", "spans": [[3, 6, "V"], [0, 2, "ARG0"]]}],
    [{"text": "We row. \ud83d", "score": float("nan")}],
]


@pytest.mark.parametrize("rows", ROWS)
def test_an_array_and_json_lines_agree(tmp_path, rows):
    array = saved(tmp_path, json.dumps(rows, indent=1), "a.json")
    lines = saved(tmp_path, "\n".join(map(json.dumps, rows)), "a.jsonl")
    first, second = ([(s.words, s.meta, repr(s.frames)) for s in nlpstruct.read(p)] for p in (array, lines))
    assert first == second and first[0][0][:2] == ["We", "row"]


def test_a_large_array_streams(tmp_path, monkeypatch):
    monkeypatch.setattr(layouts, "_SMALL_CHARS", 100)
    rows = [{"text": "We row.", "n": n / 2, "big": 10**30} for n in range(5000)]
    assert [meta["n"] for _, _, meta in documents(saved(tmp_path, json.dumps(rows), "a.json"))] == [
        row["n"] for row in rows
    ]
    with pytest.raises(InputError, match="not JSON after item 4999"):
        documents(saved(tmp_path, json.dumps(rows)[:-9], "a.json"))


def test_label_studio(tmp_path):
    def span(id, start, end, label):
        return {"id": id, "type": "labels", "value": {"start": start, "end": end, "labels": [label]}}

    link = {"type": "relation", "from_id": "a", "to_id": "v", "direction": "left", "labels": ["ROWER"]}
    result = [span("v", 4, 8, "V"), span("a", 0, 3, "X"), link]
    tasks = [{"id": 1, "data": {"text": "Ann rows."}, "annotations": [{"result": result}]}]
    (sentence,) = nlpstruct.read(saved(tmp_path, json.dumps(tasks), "a.json"))
    assert repr(sentence.frames) == "[<Frame rows ROWER='Ann'>]"


def test_sheets_as_people_leave_them(tmp_path, caplog):
    data = [
        ["year", "text"],
        [1990, "Oars."],
        [None, "Sails."],
        *[[1991, "Ropes."]] * 60,
        [1992, "Mast.", "odd"],
    ]
    codebook = [["name", "meaning"], ["year", "When"], ["text", "What"]]
    late = [[]] * 70 + [["text"], ["Keel."], ['=A72&"!"']]
    path = workbook(tmp_path, Data=data, Codebook=codebook, Old=[["text"], ["Secret."]], Late=late)
    book = openpyxl.load_workbook(path)
    book["Old"].sheet_state = "hidden"
    book["Data"].merge_cells("A2:A3")
    book["Data"]["XFD2"].font = openpyxl.styles.Font(bold=True)
    book.save(path)
    found = documents(path)
    assert [text for _, text, _ in found] == ["Oars.", "Sails.", *["Ropes."] * 60, "Mast.", "Keel."]
    assert (found[1][2]["year"], found[-2][2]["column_3"], found[-1][0]) == (1990, "odd", "Late-row-72")
    assert "formulas without a saved value" in caplog.text and "A73" in caplog.text


def test_an_open_document_spreadsheet(tmp_path):
    cells = "".join(
        f'<table:table-row><table:table-cell office:value-type="string"><text:p>{text}</text:p>'
        "</table:table-cell></table:table-row>"
        for text in ("text", "We row.")
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        file.writestr(
            "content.xml", f'<office:body><table:table table:name="A">{cells}</table:table></office:body>'
        )
    assert documents(tmp_path / "a.ods") == [("row-2", "We row.", {})]


def test_an_array_may_be_called_jsonl(tmp_path):
    array = saved(tmp_path, json.dumps([{"text": "We row."}], indent=2), "a.jsonl")
    assert documents(array) == [("item-1", "We row.", {})]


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
