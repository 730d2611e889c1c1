"""However an input is cut, the output is that of the input read whole."""

import gc
import gzip
import io
import json
import random
import weakref

import pytest

import nlpstruct
from nlpstruct import formats, output
from nlpstruct.formats import pieces
from nlpstruct.formats.io import feed
from nlpstruct.inference.job import Job

WRITTEN = ["conllu", "jsonl", "conll2000", "conll2012"]


def whole(nlp, path, to, format=None):
    stream = io.StringIO()
    reading = formats.ReadOptions(format, split=nlp.split, skip_bad=True)
    output.write(nlp.annotate(nlp.sentences(formats.open_source(path), reading)), stream, to)
    return stream.getvalue()


@pytest.fixture
def documents(toy):
    sentences, chance = toy(60), random.Random(1)
    for i, sentence in enumerate(sentences):
        sentence.new_document = i == 0 or chance.random() < 0.3
        sentence.source = f"{i}.txt" if sentence.new_document else sentences[i - 1].source
    return sentences


@pytest.mark.parametrize("to", [name for name in output.FORMATS if name != "spacy"])
def test_text_gives_the_same_in_every_format(cli, nlp, prose, small_pieces, tmp_path, to):
    (path := tmp_path / "a.txt").write_text(prose(60))
    assert len(list(pieces.pieces(path, formats.ReadOptions()))) > 4
    assert cli("tag", path, "--to", to).out == whole(nlp, path, to)


@pytest.mark.parametrize("format", ["text", "lines"])
def test_pronouns_marks_and_quotations_carry_on(cli, nlp, small_pieces, tmp_path, format):
    story = "Mary Lund<sup>[3]</sup> opened the shop.\n\nShe <b>sold</b> bread to her brother.\n\n"
    speech = 'He said, "I like it.\n' + "We buy our bread here.\n" * 40 + 'It is good."\n\n'
    (path := tmp_path / "a.txt").write_text(story * 20 + speech + story)
    found = cli("tag", path, "--from", format, "--to", "jsonl").out
    assert found == whole(nlp, path, "jsonl", format)
    mentions = [mention for line in found.splitlines() for mention in json.loads(line)["mentions"]]
    assert len({mention["chain"] for mention in mentions if mention["text"] == "She"}) == 1


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("format", ["text", "lines", "tokens"])
def test_offsets_paragraphs_and_lines_carry_on(cli, nlp, prose, small_pieces, tmp_path, format, end):
    text = prose(40).replace(". ", ".\n") + "-DOCSTART-\n\n" + prose(20, 1)
    (path := tmp_path / "a.txt").write_bytes(("\n\n" + text).replace("\n", end).encode("utf-16"))
    for to in ("jsonl", "conllu"):
        assert cli("tag", path, "--from", format, "--to", to).out == whole(nlp, path, to, format)
    reading = formats.ReadOptions(format)
    lines = [s.line for piece in pieces.pieces(path, reading) for s in nlp.sentences(piece, reading)]
    assert lines == [s.line for s in nlp.sentences(formats.open_source(path), reading)]


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("format", WRITTEN)
def test_corpora_keep_their_ids_and_documents(cli, nlp, documents, small_pieces, tmp_path, format, end):
    nlpstruct.write(documents, path := tmp_path / "a.data", format)
    text = path.read_text()
    if format == "conll2000":
        text = "word tag chunk\n" + text.replace(
            "\n\nThe DT B-NP\nchild", "\n\n-DOCSTART-\n\nThe DT B-NP\nchild"
        )
    path.write_bytes(text.replace("\n", end).encode())
    for to in ("jsonl", "conllu"):
        assert cli("tag", path, "--to", to).out == whole(nlp, path, to)


def test_malformed_sentences_keep_their_lines_and_numbers(cli, nlp, documents, small_pieces, tmp_path):
    nlpstruct.write(documents, path := tmp_path / "a.conll2000")
    lines = path.read_text().replace("robot NN I-NP", "robot NN").split("\n")
    path.write_text("\n".join(lines))
    bad = [number for number, line in enumerate(lines, 1) if line == "robot NN"]
    status, out, err = cli("tag", path, "--skip-bad", "--to", "jsonl")
    assert (status, out) == (0, whole(nlp, path, "jsonl"))
    assert [int(line.split(":")[2]) for line in err.splitlines() if "(skipped)" in line] == bad
    assert f"skipped {len(bad)} malformed" in err
    status, out, err = cli("tag", path, "--to", "jsonl")
    assert (status, len(out.splitlines())) == (1, lines[: bad[0]].count(""))
    assert f"a.conll2000:{bad[0]}:" in err


def test_the_sentences_of_earlier_pieces_are_freed(cli, prose, small_pieces, monkeypatch, tmp_path):
    references, alive, finish = [], [], Job.finish

    def note(job, result, memory):
        alive.append(sum(reference() is not None for reference in references))
        references.extend(map(weakref.ref, result.sentences))
        return finish(job, result, memory)

    monkeypatch.setattr(Job, "finish", note)
    (path := tmp_path / "a.txt").write_text(prose(200))
    assert cli("tag", path).status == 0
    assert max(alive) < len(references) / 4 and not gc.get_freeze_count()


def test_a_layer_is_missed_only_if_no_piece_has_it(cli, documents, small_pieces, tmp_path):
    for sentence in documents:
        sentence.frames = None
    for sentence in documents[:30]:
        sentence.chunks = None
    nlpstruct.write(documents, path := tmp_path / "a.jsonl")
    err = cli("tag", path, "--keep", "chunking,srl").err
    assert (err.count("has no srl to keep"), err.count("chunking")) == (1, 0)


def test_an_endless_line_is_cut_where_sentences_end(cli, toy, small_pieces, tmp_path):
    texts = [sentence.text.replace("The pilot", "Dr. Lee") for sentence in toy(80)]
    (path := tmp_path / "a.txt").write_text(text := " ".join(texts))
    assert max(len(piece.text) for piece in pieces.pieces(path, formats.ReadOptions())) <= 400
    rows = [json.loads(line) for line in cli("tag", path, "--to", "jsonl").out.splitlines()]
    assert [row["text"] for row in rows] == texts
    assert [row["id"] for row in rows] == [str(n) for n in range(1, 81)]
    assert all(text.startswith(row["text"], row["start_char"]) for row in rows)
    assert cli("tag", path).out.count("# newpar") == 1


def test_characters_and_gzip_members_may_straddle_blocks(cli, monkeypatch, prose, tmp_path):
    data = prose(150).replace("cake", "crème ☕").encode()
    (tmp_path / "a.txt").write_bytes(data)
    expected = cli("tag", tmp_path / "a.txt").out
    members = [gzip.compress(data[at : at + 1001], mtime=0) for at in range(0, len(data), 1001)]
    (tmp_path / "a.txt.gz").write_bytes(b"".join(members) + b"\0" * 20)
    monkeypatch.setattr(feed, "_BLOCK", 7)
    assert cli("tag", tmp_path / "a.txt.gz").out == expected


def test_an_encoding_is_chosen_at_the_first_byte_beyond_ascii(tmp_path):
    path, plain = tmp_path / "a.txt", b"Plain.\n" * 30_000
    path.write_bytes(plain + b"caf\xe9\n" + plain + b"\x93")
    assert formats.open_source(path).text.replace("Plain.\n", "") == "café\n“"
    for mixture in (b"caf\xe9\n" + plain + "é".encode(), plain + "é\n".encode() + plain + b"\xe9 "):
        path.write_bytes(mixture)
        with pytest.raises(nlpstruct.InputError, match=r"a.txt:(1|60002): byte 0xE9"):
            formats.open_source(path)


def test_documents_keep_their_ids(cli, tmp_path):
    rows = [
        {"id": "post 1", "body": {"text": "Kim slept. Lee woke."}, "tokens": 4},
        {"id": 17, "body": {"text": ""}},
        {"body": {"text": "Dogs bark."}},
        {"id": {"$oid": "5f"}, "body": {"text": "Half an emoji \ud83d"}},
        {"id": 18, "body": {"text": None}},
    ]
    (path := tmp_path / "dump.json").write_text("\n".join(map(json.dumps, rows)))
    found = cli("tag", path, "--text-field", "body.text", "--to", "jsonl").out
    places = [(row["document"], row["id"], row["start_char"]) for row in map(json.loads, found.splitlines())]
    assert places == [
        ("post 1", "post 1-1", 0),
        ("post 1", "post 1-2", 11),
        ("line-3", "line-3-1", 0),
        ("5f", "5f-1", 0),
    ]
    conllu = cli("tag", path, "--text-field", "body.text").out
    assert [line for line in conllu.splitlines() if "id = " in line][:5] == [
        "# newdoc id = post 1",
        "# meta::id = post 1",
        "# sent_id = post_1-1",
        "# sent_id = post_1-2",
        "# newdoc id = line-3",
    ]
    assert "# newdoc id = line-3" in cli("convert", "--to", "conllu", stdin=found.encode()).out
    assert "post 1" in cli("tag", path, "--text-field", "body.text", "--to", "csv").out
    assert cli("tag", path, "--text-field", "content", "--skip-bad").status == 1
    assert "--text-field" in cli("tag", path, "--from", "jsonl", "--skip-bad").err
    status, _, err = cli("tag", path, "--text-field", "content")
    assert status == 1
    assert "dump.json:1: there is no field 'content'; this object has id, body, tokens" in err
    assert (
        "dump.json:3: there is no field 'id'"
        in cli("tag", path, "--text-field=body.text", "--id-field=id").err
    )
