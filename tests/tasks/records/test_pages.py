import gzip
import random

import pytest

import nlpstruct
from nlpstruct import InputError
from nlpstruct.tasks.records import saved, tree
from nlpstruct.tasks.records.page import read_annotated, read_page

RUSSIAN = "Настольная лампа из латуни с зелёным абажуром и длинным шнуром для чтения по вечерам"


def leaves(path, data, encoding=None):
    path.write_bytes(data)
    found = read_page(path, encoding).tree(tree.TreeOptions())
    return [text for text, kind in zip(found.texts, found.kinds, strict=True) if kind == tree.TEXT]


@pytest.mark.parametrize(
    ("head", "text", "encoding"),
    [
        ("", "Café “crème”", "utf-8"),
        ("\ufeff", "Café “crème”", "utf-16-le"),
        ('<meta charset="ISO-8859-1">', "Café “crème” €", "cp1252"),
        ('<meta charset="ISO-8859-1">', "Café “crème” €", "utf-8"),
        ("", "Café crème", "cp1252"),
        (
            "<!--<meta charset=koi8-r>--><meta http-equiv=Content-Type content='text/html;charset=cp1251'>",
            "Лампа",
            "cp1251",
        ),
        ("<meta charset=Shift_JIS>", "机の上のランプ①", "cp932"),
        ("<meta charset=iso-2022-jp>", "机の上のランプ", "iso-2022-jp"),
        ("", RUSSIAN, "cp1251"),
        ("", "½ price", "cp1252"),
        pytest.param("<!-- padding -->" * 20_000, RUSSIAN, "cp1251", id="late text"),
        ("<meta charset=gb2312>", "台灯 €😀", "gb18030"),
        ("<meta charset=iso-8859-15>", "5 €", "iso-8859-15"),
        ('<?xml version="1.0" encoding="iso-8859-2"?>', "żółw", "iso-8859-2"),
        ('<?xml version="1.0" encoding="iso-8859-1"?><meta charset=cp1251>', "Лампа", "cp1251"),
        ('<?xml version="1.0" encoding="utf-8"?><meta charset=koi8-r>', "Лампа", "koi8-r"),
        ('<meta name=about content="charset=koi8-r"><meta charset=cp1251>', "Лампа", "cp1251"),
        pytest.param(f"<style>{'a{}' * 3000}</style><meta charset=koi8-r>", "я", "koi8-r", id="late meta"),
    ],
)
def test_the_encoding_is_declared_or_detected(tmp_path, head, text, encoding):
    assert leaves(tmp_path / "a.html", f"{head}<p>{text}</p>".encode(encoding)) == [text]


def test_a_named_encoding_wins_and_a_stray_byte_spoils_only_itself(tmp_path, caplog):
    assert leaves(tmp_path / "a.html", "<meta charset=cp1252>żółw".encode("iso-8859-2"), "iso-8859-2") == [
        "żółw"
    ]
    assert leaves(tmp_path / "a.html", "éééé\n".encode() + b"\xff", "utf-8") == ["éééé \ufffd"]
    assert "a.html:2: bytes that are not valid" in caplog.text


@pytest.mark.parametrize("text", ["Café", "Café “crème” €", "机の上のランプ", RUSSIAN])
def test_a_page_with_broken_bytes_is_read_once_it_is_named_utf8(tmp_path, caplog, text):
    data = f"<meta charset=utf-8><p>{text}<p>cut ".encode() + b"\xe2\x80<p>stray \xa3<p>\xff"
    assert leaves(tmp_path / "a.html", data, "utf-8") == [text, "cut \ufffd", "stray \ufffd", "\ufffd"]
    assert "a.html:1: bytes that are not valid utf-8" in caplog.text


@pytest.mark.parametrize(
    "data",
    [
        '<meta charset="utf-8">Café crème'.encode("cp1252"),
        "<meta charset=utf-8>Café".encode() + b"<p>stray \xa3",
        "éééé\n".encode() + b"\xff",
    ],
)
def test_bytes_that_do_not_decode_are_refused(tmp_path, data):
    with pytest.raises(InputError, match=r"a.html: some bytes are not valid utf-8; .*`encoding=`"):
        leaves(tmp_path / "a.html", data)


def test_only_a_guessed_encoding_gets_a_warning(tmp_path, caplog):
    leaves(tmp_path / "a.html", b"<meta charset=latin1>caf\xe9")
    assert not caplog.text
    leaves(tmp_path / "a.html", b"<p>caf\xe9")
    assert "a.html: not UTF-8, so read as cp1252" in caplog.text


def test_plain_ascii_is_no_cause_for_a_warning(tmp_path, caplog):
    assert leaves(tmp_path / "a.html", b"<meta charset=utf-8>Lamp") == ["Lamp"]
    assert not caplog.text


def test_markup_is_mended_as_browsers_do(tmp_path):
    markup = b"<table>before<tr><td>a &amp; b<td><b>c<p>d</b>e</table><script>x</script><!-- y --><p>f<br>g"
    assert leaves(tmp_path / "a.html.gz", gzip.compress(markup)) == [
        "before",
        "a & b",
        "c",
        "d",
        "e",
        "f",
        "g",
    ]
    assert read_page(tmp_path / "a.html.gz").tree(tree.TreeOptions()).texts[-3] == "f g"


@pytest.mark.parametrize(
    "tag", ["<div>", "<b>x", "<ul><li>", "<table><td>", "<span></i>", "<a><div>", "<span><div></span>"]
)
@pytest.mark.parametrize("depth", [10_000, 100_000])
def test_a_deep_page_is_refused(tmp_path, tag, depth):
    with pytest.raises(InputError, match=r"a.html: .* deeper than the limit of 1,000"):
        leaves(tmp_path / "a.html", (tag * depth + "x").encode())


def test_missing_end_tags_are_no_depth(tmp_path):
    assert len(leaves(tmp_path / "a.html", b"<ul>" + b"<li><p><span>a" * 8000)) == 8000


def test_other_limits(tmp_path, monkeypatch):
    (tmp_path / "a.html").write_bytes(gzip.compress(b"a" * 10_000_000) * 1000)
    with pytest.raises(InputError, match="larger than the limit of 20 MB"):
        saved.read_markup(tmp_path / "a.html")
    for data in (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", random.Random(0).randbytes(9000)):
        with pytest.raises(InputError, match="binary"):
            leaves(tmp_path / "a.html", data)
    monkeypatch.setattr(tree, "MAX_NODES", 10)
    with pytest.raises(InputError, match="more texts and images than the limit of 10"):
        leaves(tmp_path / "a.html", b"<p>a" * 11)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("[\n{]", "a.json:2: not JSON"),
        ('{"name": "a"}', "expected a list of records"),
        ('[{}, "a"]', "record 2: expected an object"),
        ('[{"name": ["a"]}]', "record 1: name should be one text or number"),
        ('[{"source": "a"}]', "cannot be called 'source'"),
    ],
)
def test_wrong_records_are_named(tmp_path, given, cause):
    (tmp_path / "a.html").write_text("a")
    (tmp_path / "a.json").write_text(given)
    with pytest.raises(InputError, match=cause):
        read_annotated(tmp_path / "a.html")


def test_numbers_keep_their_digits(tmp_path):
    (tmp_path / "a.html").write_text("a")
    (tmp_path / "a.json").write_text('[{"price": 9.50, "size": 3, "note": null}]')
    assert read_annotated(tmp_path / "a.html").records == [{"price": "9.50", "size": "3"}]


def test_mangled_pages_give_legal_records(shop):
    path, chance = shop("a")[0], random.Random(0)
    nlp, markup = nlpstruct.train("records", path), path.read_text()
    for size in [0, 1, *range(2, 60)]:
        cuts = (chance.randrange(len(markup)) for _ in range(size))
        path.write_text(text := "".join(markup[at : at + chance.randrange(200)] for at in cuts))
        for record in nlp.extract(path):
            assert record["title"] or record["cost"] or record["picture"]
            assert (record["picture"] or "") in text
