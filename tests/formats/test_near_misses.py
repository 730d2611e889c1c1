"""Inputs that resemble a format are read properly or refused, and are never tagged as prose in silence."""

import bz2
import csv
import io
import json
import lzma
import re

import pytest

import nlpstruct
from nlpstruct import Sentence, Span
from nlpstruct.errors import InputError
from nlpstruct.formats.tables.cells import row_writer

NOT_PROSE = {
    "a.html": ("an HTML page", "<!DOCTYPE html>\n<title>Tides</title><p>The tide turned.</p>"),
    "b.txt": ("HTML or XML", "<div>\n<p>The tide turned.</p>\n<p>We rowed.</p>\n</div>"),
    "a.xml": ("XML", '<?xml version="1.0"?>\n<s>The tide turned.</s>'),
    "a.srt": ("subtitles", "1\r\n00:01:02,000 --> 00:01:04,500\r\nThe tide turned.\r\n"),
    "a.vtt": ("subtitles", "WEBVTT\n\n01:02.000 --> 01:04.500\nThe tide turned.\n"),
    "a.ann": ("a brat annotation file", "T1\tPlace 0 4\tHull\nT2\tPlace 9 13\tYork\n"),
    "a.tsv": ("a WebAnno annotation file", "#FORMAT=WebAnno TSV 3.2\n\n\n#Text=Go\n1-1\t0-2\tGo\t_\n"),
    "a.mht": ("a saved page", "Subject: Tides\nMIME-Version: 1.0\nContent-Type: text/html\n\n<p>Go.</p>"),
    "a.tex": ("LaTeX", "% draft\n\\documentclass{article}\n"),
    "a.mrg": ("bracketed trees", "( (S (NP (NNS Tides)) (VP (VBP turn))))\n"),
    "k.txt": ("a PDF", "%PDF-1.7\nplain enough"),
    "a.js": ("program code", "window.posts = [{}]"),
    "a.pdf": ("a PDF", "The tide turned."),
    "c.txt": ("JSON", '{\n  "title": "Tides",\n  "pages": 3\n}\n'),
    "d.txt": ("tagged text", "Tides/NNS turn/VBP ./.\nWe/PRP row/VBP ./.\n"),
    "e.txt": ("a corpus with a word in each row", "Tides NNS\nturn VBP\n\nWe PRP\nrow VBP\n"),
    "b.tsv": ("a corpus with a word in each row", "Tides\tNNS\nturn\tVBP\n\nWe\tPRP\nrow\tVBP\n"),
    "f.txt": ("a table", "id;note;stars\n1;It leaks, badly.;1\n2;It floats.;5\n"),
    "g.txt": ("a table", 'id,note\n1,"It leaks, badly."\n2,It floats.\n'),
    "i.txt": ("a table", "1\tAnn\toar\tUK\tF\tnew\t0\tyes\n2\tBo\toar\tUK\tF\tnew\t1\tyes\n"),
    "j.txt": ("a table", "name, age, port\nAnn, 34, Hull\nBo, 45, York\nCy, 22, Deal\n"),
    "a.yml": ("YAML", "boat:\n  name: Tern\n  oars: 2\n"),
    "a.m2": ("an M2 file", "S She row .\nA 1 2|||R:VERB|||rows|||REQUIRED|||-NONE-|||0\n"),
    "a.amr": ("AMR graphs", "# ::snt Ann rows.\n(r / row-01\n  :ARG0 (a / Ann))\n"),
    "h.txt": ("a table", "1\tMay\tAnn\tUK\ten\t5\t0\tweb\t3\tIt leaks at the stern.\n" * 2),
}
PROSE = [
    "Maps, text, and charts\nWe draw them, fold them, and sell them.\nIt is slow, dull, and wet.\n",
    "Well, it leaks.\nStill, it floats.\nSo, we row.\n",
    "It cost 1,200 pounds.\nWe raised 3,400 more.\nThat left 2,200 over.\n",
    '"Row," said Ann, smiling.\n“No,” said Bo, frowning.\n"Row," she said, twice.\n',
    "\tThe tide turned.\n\tWe rowed home.\n",
    "1.\tCast off.\n2.\tRow.\n",
    "ANN:\tIt leaks.\nBO:\tIt floats.\n",
    "# Tides\n\nThe <b>tide</b> turned, and 2 < 3.\n",
    "[Laughter] The tide turned.\n",
    "From: Ann\nSubject: Tides\n\nThe tide turned.\n",
    "WE ROW\nTHEY SAIL\nYOU SWIM\n",
    "Call the BBC\nAsk the NHS\nTry the RNLI today\n",
]


@pytest.mark.parametrize("name", NOT_PROSE)
def test_what_is_not_prose_is_refused_unless_forced(cli, tmp_path, name):
    kind, text = NOT_PROSE[name]
    (path := tmp_path / name).write_text(text)
    status, out, err = cli("tag", path, "--tasks", "tagging")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert f"{name}: this looks like {kind}" in err and "--from text" in err
    forced = cli("tag", path, "--tasks", "tagging", "--from", "text")
    assert forced.status == 0 and "# text = " in forced.out


@pytest.mark.parametrize("text", PROSE)
def test_prose_with_commas_tabs_and_brackets_is_tagged(cli, text):
    status, out, _ = cli("tag", "--tasks", "tagging", stdin=text.encode())
    assert status == 0 and all(word in out for word in re.findall("[A-Za-z]{4,}", text))


def test_an_error_names_the_format_that_was_detected(parsed):
    text = "Tides NNS B-NP\nturn VBP B-VP\nfast RB what\n"
    with pytest.raises(InputError, match=r"in.txt:3: .*detected as conll2000"):
        parsed(text, None)
    with pytest.raises(InputError) as error:
        parsed(text, "conll2000")
    assert "detected" not in str(error.value)


def roles(sentence):
    return [(f.roleset, [(a.label, a.text) for a in f.arguments]) for f in sentence.frames]


def tabbed(*rows):
    return "".join((row if row[:1] in "#" else row.replace(" ", "\t")) + "\n" for row in rows)


def test_conll2003_without_chunks(parsed):
    (sentence,) = parsed("-DOCSTART- -X- O O\n\nAnn NNP _ B-PER\nrows VBZ _ O\n", None)
    assert (sentence.words, sentence.xpos, sentence.chunks) == (["Ann", "rows"], ["NNP", "VBZ"], None)


@pytest.mark.parametrize(
    "text",
    [
        "n 0 0 Ann NNP (S(NP*) - - - - * (A0) -\nn 0 1 rows VBZ (VP*)) row 01 - - * (V) -\n",
        "n 0 0 Ann NNP (S(NP*) - - (A0)\nn 0 1 rows VBZ (VP*)) row row.01 (V)\n",
        "Ann - (A0)\nrows row.01 (V)\n",
        tabbed("1 Ann _ _ NNP _ _ _ 2 _ SBJ _ _ _ A0", "2 rows _ _ VBZ _ _ _ 0 _ ROOT _ Y row.01 _"),
        tabbed("1 Ann _ _ _ _ 2 nsubj _ _ _ ARG0", "2 rows _ _ _ _ 0 root _ _ row.01 V"),
        tabbed("1 Ann _ _ _ _ 2 nsubj _ _ A0", "2 rows _ _ _ _ 0 root Y row.01 _"),
        tabbed("# global.columns = ID UP:PRED UP:ARGHEADS", "# text = Ann rows", "1 _ _", "2 row.01 A0:1"),
    ],
)
def test_role_columns_in_other_layouts(parsed, written, text):
    (sentence,) = parsed(text, None)
    assert roles(sentence) == [("row.01", [("ARG0", "Ann")])]
    assert roles(parsed(written([sentence]))[0]) == roles(sentence)


PLUS = tabbed("# global.columns = ID UPOS FORM MY:NOTE", "1 NOUN Tides x", "", "1 VERB", "", "1 VERB Row _")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_conllu_plus_keeps_its_columns_after_a_bad_sentence(parsed, written, line_end):
    with pytest.raises(InputError, match=r"in.txt:4: expected 4 columns"):
        parsed(PLUS, None)
    sentences = parsed(PLUS.replace("\n", line_end), None, skip_bad=True)
    assert [(s.words, s.upos) for s in sentences] == [(["Tides"], ["NOUN"]), (["Row"], ["VERB"])]
    assert "\tMY:NOTE=x\n" in written(sentences) and "global.columns" not in written(sentences)


def test_other_columns_later_in_a_file_are_an_error(parsed):
    with pytest.raises(InputError, match=r"in.txt:8: these columns differ"):
        parsed(PLUS + "\n# global.columns = ID FORM UPOS MY:NOTE\n1\tGo\tVERB\t_\n", None, skip_bad=True)


def test_the_real_universal_propositions(corpora):
    folder = corpora / "universal-propositions"
    english = nlpstruct.read(folder / "1.0-english-ewt" / "en_ewt-up-dev.conllu.gz")
    assert roles(english[0]) == [("come.03", [("ARG2", "AP"), ("ARG1", "story")])]
    assert any(sentence.frames is None for sentence in english)
    portuguese = nlpstruct.read(folder / "2.0-portuguese-bosque" / "pt_bosque-up-dev.conllup.gz")
    assert portuguese[1].frames[0].roleset == "think.01"


@pytest.mark.parametrize("key", ["label", "entities", "spans"])
def test_a_list_of_spans_without_predicates_is_entities(parsed, nlp, key):
    rows = [{"text": "Ann left Hull.", key: [[0, 3, " PER"], [9, 13, "LOC"]]}, {"text": "Go.", key: []}]
    first, second = parsed("\n".join(map(json.dumps, rows)), None, split=nlp.split)
    assert [(span.label, span.text) for span in first.spans["entities"]] == [("PER", "Ann"), ("LOC", "Hull")]
    assert (first.frames, second.frames, second.spans) == (None, None, {"entities": []})


@pytest.mark.parametrize(("ending", "module"), [("bz2", bz2), ("xz", lzma)])
def test_bz2_and_xz_open_like_gzip(cli, tmp_path, ending, module):
    data = module.compress(b"Ann rows.\n\n" * 9000) + module.compress(b"Bo sails.")
    (path := tmp_path / f"a.txt.{ending}").write_bytes(data)
    assert cli("convert", path, "-o", output := tmp_path / f"b.jsonl.{ending}").status == 0
    assert len(module.decompress(output.read_bytes()).splitlines()) == 9001
    assert nlpstruct.read(output)[-1].text == "Bo sails."
    for damaged in (data[:-9], data[:30] + b"damage" + data[36:]):
        status, _, err = cli("convert", stdin=damaged)
        assert status == 1 and "damaged or incomplete" in err


@pytest.mark.parametrize("format", ["conllu", "conll2000"])
def test_overlapping_chunks_are_not_shortened(written, format):
    sentence = Sentence(["the", "old", "boat"])
    sentence.chunks = [Span(sentence, 0, 3, "NP"), Span(sentence, 1, 2, "ADJP")]
    with pytest.raises(InputError, match=r"'old' overlaps another.*jsonl"):
        written([sentence], format)


def test_conll2012_keeps_document_ids_and_parts(parsed, written):
    places = [("nw/tide/00/t_1", 2), ("nw/tide/00/t_1", 2), ("nw/tide/00/t_1", 5), ("bc/x", 0)]
    text = "".join(f"{name} {part} 0 Go VB * - - - - * -\n\n" for name, part in places)
    output = written(parsed(text, "conll2012"), "conll2012")
    assert [line.split() for line in output.splitlines() if "Go" in line] == [
        line.split() for line in text.splitlines() if line
    ]
    assert output.count("#begin") == 3 and "#begin document (nw/tide/00/t_1); part 005\n" in output


def test_a_new_tree_drops_the_enhanced_dependencies(cli):
    text = tabbed(
        "1 Ann _ _ _ _ 0 root 0:root _", "1.1 is _ _ _ _ _ _ 1:cop _", "2 rows _ _ _ _ 1 dep 1:dep _"
    )
    status, out, err = cli("tag", stdin=text.encode())
    assert (status, err.count("DEPS and empty nodes are dropped")) == (0, 1)
    assert [line.split("\t")[8] for line in out.splitlines() if line[:1].isdigit()] == ["_", "_"]
    for options in (["--keep", "parsing"], ["--tasks", "chunking"]):
        _, out, err = cli("tag", *options, stdin=text.encode())
        assert "1:dep" in out and "1:cop" in out and "DEPS" not in err


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_whatever_the_spreadsheet_splits_at(separator):
    texts = ["x;=1+2;y", 'x";@SUM(1)', 'x;"+1+1', "x\t=1", "x\r\n-1+1", '",=1', " =1", "＝1", [{"a": "x;=1"}]]
    row_writer(stream := io.StringIO())(["first", *texts])
    (row,) = csv.reader(io.StringIO(stream.getvalue()), delimiter=separator)
    assert not [cell for cell in row if cell.strip().startswith(tuple("=+-@＝"))]


def test_ordinary_cells_keep_their_values():
    row_writer(stream := io.StringIO())(['a; "b", c', -1.5, None, True, [{"a": "x;=1  y"}]])
    *cells, nested = next(csv.reader(io.StringIO(stream.getvalue())))
    assert (cells, json.loads(nested)) == (['a; "b", c', "-1.5", "", "True"], [{"a": "x;=1  y"}])
